"""Puts masks in the place of secrets, and a marker in the place of a huge text's middle.

Both are one shell word. Their digests are spelt in letters that are not hexadecimal, so that no
rule takes them for ids and treats two different ones as the same.
"""

import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from hashlib import blake2b
from typing import Final

from inner_speech.redaction.scanning import Span

Digest = Callable[[bytes], bytes]

MASK: Final = re.compile(rb"REDACTED_[g-z]{12}")
_OURS: Final = re.compile(MASK.pattern + rb"|TRIMMED_[0-9]{1,12}_BYTES_[g-z]{12}")
_LETTERS: Final = bytes.maketrans(b"0123456789abcdef", b"ghjkmnpqrstvwxyz")
_LINE_SLACK: Final = 4096


def digest(key: bytes, task_id: str, value: bytes) -> bytes:
    salt = blake2b(task_id.encode(errors="surrogatepass"), digest_size=16).digest()
    return (
        blake2b(value, digest_size=6, key=key, salt=salt).hexdigest().encode().translate(_LETTERS)
    )


def mask(data: bytes, spans: list[Span], digest: Digest) -> bytes:
    """`data` with `spans` masked. Masks and markers that it already holds stay as they are."""
    kept = [ours.span() for ours in _OURS.finditer(data)]
    pieces, position = [], 0
    for span in _merged(data, spans):
        for start, end in _outside(span, kept):
            pieces += [data[position:start], b"REDACTED_", digest(data[start:end])]
            position = end
    return b"".join([*pieces, data[position:]])


def trim(data: bytes, limit: int, digest: Digest) -> bytes:
    """`data` without its middle, if it is longer than `limit`. It tries to keep lines whole."""
    if len(data) <= limit:
        return data
    keep = limit * 3 // 8
    start = _cut(data, keep - _LINE_SLACK, keep)
    end = _cut(data, len(data) - keep, len(data) - keep + _LINE_SLACK)
    marker = b"\nTRIMMED_%d_BYTES_%b\n" % (end - start, digest(data[start:end]))
    return data[:start] + marker + data[end:].removeprefix(b"\n")


def without_digests(data: bytes) -> bytes:
    """What is the same in redacted text whichever key it was redacted with."""
    return _OURS.sub(lambda ours: ours[0][:-12], data)


def _cut(data: bytes, earliest: int, latest: int) -> int:
    for separator in (b"\n", b" "):
        if (position := data.find(separator, earliest, latest)) >= 0:
            return position
    return _character_start(data, earliest)


def _character_start(data: bytes, position: int) -> int:
    while position < len(data) and data[position] & 0xC0 == 0x80:
        position += 1
    return position


def _merged(data: bytes, spans: list[Span]) -> list[Span]:
    """Spans in order, whole characters each, with those that touch joined."""
    merged: list[Span] = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if merged and start <= merged[-1][1]:
            start, end = merged[-1][0], max(end, merged.pop()[1])
        merged.append((_character_start(data, start), _character_start(data, end)))
    return merged


def _outside(span: Span, kept: list[Span]) -> Iterator[Span]:
    """The parts of `span` that lie in none of the `kept` spans."""
    start, end = span
    index = bisect_right(kept, start, key=lambda ours: ours[1])
    while index < len(kept) and kept[index][0] < end:
        if start < kept[index][0]:
            yield start, kept[index][0]
        start = kept[index][1]
        index += 1
    if start < end:
        yield start, end
