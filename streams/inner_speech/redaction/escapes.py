"""Looks inside the strings of JSON, where a whole file or command may stand escaped on one line.

It also looks past a terminal's colours, which part a name from its value.
"""

from bisect import bisect_left
from itertools import accumulate
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction.scanning import Scanner, Span

_DEPTH: Final = 3
_BACKSLASH: Final = ord("\\")
_ESCAPE: Final = 0x1B
# None of the bytes FD to FF occurs in UTF-8. FF marks where an escape lost a byte.
_ESCAPES: Final = (
    (b"\\\\", b"\xff\xfe"),
    (b'\\"', b"\xff\xfd"),
    (b"\\n", b"\xff\n"),
    (b"\\r", b"\xff\r"),
    (b"\\t", b"\xff\t"),
    (b"\\/", b"\xff/"),
    (b"\\u2192", b"\xff" * 3 + "→".encode()),  # After a line's number.
    (b"\\u001b", b"\xff" * 5 + b"\x1b"),
)
_MEMBER: Final = lazy_regex.compile(rb'": ?\\*"')
_COLOUR: Final = lazy_regex.compile(rb"\x1b\[[0-9;]{0,24}+[mK]")
_LINES: Final = bytes.maketrans(b'"\xfd\xfe', b'\n"\\')


def find(scanner: Scanner, data: bytes, depth: int = _DEPTH) -> list[Span]:
    """What `scanner` finds in `data`, and in its strings, each unescaped on lines of its own."""
    spans = scanner.find(data)
    if not depth:
        return spans
    if _BACKSLASH in data and _MEMBER.search(data):
        marked = data
        for escape, meaning in _ESCAPES:
            marked = marked.replace(escape, meaning)
        plain = marked.translate(_LINES, b"\xff")
    elif _ESCAPE in data:
        marked = _COLOUR.sub(lambda colour: b"\xff" * len(colour[0]), data)
        plain = marked.replace(b"\xff", b"")
    else:
        return spans
    if inner := find(scanner, plain, depth - 1):
        lost = list(accumulate(map(len, marked.split(b"\xff")[:-1])))
        spans += [(a + bisect_left(lost, a), b + bisect_left(lost, b)) for a, b in inner]
    return spans
