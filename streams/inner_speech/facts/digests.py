"""Small digests that are the same in every process and release, since they are stored."""

from collections.abc import Iterable

from xxhash import xxh3_64_intdigest, xxh32_digest


def of_bytes(data: bytes) -> int:
    """Never 0, which stands for unknown. Thirty bits make CPython's smallest integer."""
    return xxh3_64_intdigest(data) & 0x3FFF_FFFF or 1


def of(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="replace")) & 0x3FFF_FFFF or 1


def pack(texts: Iterable[str]) -> bytes:
    """A set of texts, at four bytes each."""
    return b"".join(map(_entry, texts))


def _entry(text: str) -> bytes:
    return xxh32_digest(text.encode(errors="replace"))


def holds(packed: bytes, entry: bytes) -> bool:
    """Whether `entry` is one of the entries of its size in `packed`."""
    position = packed.find(entry)
    while position > 0 and position % len(entry):
        position = packed.find(entry, position + 1)
    return position >= 0


def has(packed: bytes, text: str) -> bool:
    return holds(packed, _entry(text))


def added(packed: bytes, texts: Iterable[str], most: int) -> bytes:
    """The set with these texts too, less its oldest entries past `most`."""
    old = entries(packed)
    new = b"".join([entry for entry in map(_entry, texts) if entry not in old])
    return (packed + new)[-4 * most :]


def without(packed: bytes, text: str) -> bytes:
    return b"".join(sorted(entries(packed) - {_entry(text)}))


def entries(packed: bytes) -> set[bytes]:
    return {packed[i : i + 4] for i in range(0, len(packed), 4)}


def missing(packed: bytes, texts: Iterable[str]) -> list[str]:
    old = entries(packed)
    return [text for text in texts if _entry(text) not in old]
