"""Looks inside the strings of JSON, where a whole file or command may stand escaped on one line."""

from bisect import bisect_left
from itertools import accumulate
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction.scanning import Scanner, Span

_DEPTH: Final = 3
_BACKSLASH: Final = ord("\\")
# None of the bytes FD to FF occurs in UTF-8. FF marks where an escape lost a byte.
_ESCAPES: Final = (
    (b"\\\\", b"\xff\xfe"),
    (b'\\"', b"\xff\xfd"),
    (b"\\n", b"\xff\n"),
    (b"\\r", b"\xff\r"),
    (b"\\t", b"\xff\t"),
    (b"\\/", b"\xff/"),
)
_MEMBER: Final = lazy_regex.compile(rb'": ?\\*"')
_LINES: Final = bytes.maketrans(b'"\xfd\xfe', b'\n"\\')


def find(scanner: Scanner, data: bytes, depth: int = _DEPTH) -> list[Span]:
    """What `scanner` finds in `data`, and in its strings, each unescaped on lines of its own."""
    spans = scanner.find(data)
    if not depth or _BACKSLASH not in data or not _MEMBER.search(data):
        return spans
    marked = data
    for escape, meaning in _ESCAPES:
        marked = marked.replace(escape, meaning)
    if inner := find(scanner, marked.translate(_LINES, b"\xff"), depth - 1):
        lost = list(accumulate(map(len, marked.split(b"\xff")[:-1])))
        spans += [(a + bisect_left(lost, a), b + bisect_left(lost, b)) for a, b in inner]
    return spans
