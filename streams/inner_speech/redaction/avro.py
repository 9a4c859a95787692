"""Finds the texts in an Avro record without its schema, which a refused record may well lack.

A record is a row of numbers, and a text is a number that gives the length of what follows. Read
with the rest, that length would pass for a letter of the text's first word.
"""

import re
from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction.scanning import Span

_HEADER: Final = lazy_regex.compile(rb"(?s)\xc3\x01.{8}|\0.{4}|")
"""Of single-object encoding, or of a schema registry."""
_NUMBER: Final = lazy_regex.compile(rb"[\x80-\xff]*+[\0-\x7f]?")
_TEXT: Final = lazy_regex.compile(rb"[^\0-\x06]*+")
_SHORTEST: Final = 4
"""Smaller numbers are more often a union's branch, or the size of a list."""
_LENGTH_BYTES: Final = 4


def texts(data: bytes) -> Iterator[Span]:
    """The last may be cut short, as in a record that was too large to keep."""
    position, text_ends = _end(_HEADER, data, 0), 0
    while position < len(data):
        number = data[position : (position := _end(_NUMBER, data, position))]
        if len(number) > _LENGTH_BYTES or number[0] & 1:
            continue
        length = sum((byte & 0x7F) << 7 * place for place, byte in enumerate(number)) // 2
        if text_ends <= position:
            text_ends = _end(_TEXT, data, position)
        if length >= _SHORTEST and (end := min(position + length, len(data))) <= text_ends:
            yield position, end
            position = end


def _end(pattern: re.Pattern[bytes], data: bytes, position: int) -> int:
    found = pattern.match(data, position)
    return found.end() if found else position
