"""Looks inside JSON's and Python's strings, where a whole file may stand escaped on one line.

It also looks past a terminal's colours, which part a name from its value.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction.scanning import Detector, Scanner, Span

_DEPTH: Final = 3
_BACKSLASH: Final = ord("\\")
_ESCAPE: Final = 0x1B
# None of the bytes FD to FF occurs in UTF-8. FF marks where an escape lost a byte.
_ESCAPES: Final = (
    (b"\\\\", b"\xff\xfe"),
    (b"\\n", b"\xff\n"),
    (b"\\r", b"\xff\r"),
    (b"\\t", b"\xff\t"),
    (b"\\/", b"\xff/"),
    (b"\\u2192", b"\xff" * 3 + "→".encode()),  # After a line's number.
    (b"\\u001b", b"\xff" * 5 + b"\x1b"),
)
_MEMBER: Final = lazy_regex.compile(rb'": ?\\*"')
_REPR: Final = Detector(
    r"""(?:[b=]|': )(?:(')[^'\n\\]+|(")[^"\n\\]+)(?:\\r)?\\(?:'|n[^'"]|\\["nu])"""
)
"""A value as Python prints it, that holds several lines, a quote or JSON."""
_COLOUR: Final = lazy_regex.compile(rb"\x1b\[[0-9;]{0,24}+[mK]")
_LINES: Final = {
    quote: bytes.maketrans(quote + b"\xfd\xfe", b"\n" + quote + b"\\") for quote in (b'"', b"'")
}


def find(scanner: Scanner, data: bytes, depth: int = _DEPTH) -> list[Span]:
    """What `scanner` finds in `data`, and in its strings, each unescaped on lines of its own."""
    spans = scanner.find(data)
    if not depth or not (_BACKSLASH in data or _ESCAPE in data):
        return spans
    for marked, plain in _readings(data):
        if inner := find(scanner, plain, depth - 1):
            lost = list(accumulate(map(len, marked.split(b"\xff")[:-1])))
            spans += [(a + bisect_left(lost, a), b + bisect_left(lost, b)) for a, b in inner]
    return spans


def _readings(data: bytes) -> Iterator[tuple[bytes, bytes]]:
    """Each is `data` with the bytes marked that it loses, and then as it reads without them."""
    quotes = _quotes(data) if _BACKSLASH in data else ()
    for quote in quotes:
        marked = data
        for escape, meaning in (*_ESCAPES, (b"\\" + quote, b"\xff\xfd")):
            marked = marked.replace(escape, meaning)
        yield marked, marked.translate(_LINES[quote], b"\xff")
    if not quotes and _ESCAPE in data:
        marked = _COLOUR.sub(lambda colour: b"\xff" * len(colour[0]), data)
        yield marked, marked.replace(b"\xff", b"")


def _quotes(data: bytes) -> set[bytes]:
    quotes = {b'"'} if _MEMBER.search(data) else set()
    if b"'" in data and (string := _REPR.compiled.search(data)):
        quotes.add(string[string.lastindex])
    return quotes
