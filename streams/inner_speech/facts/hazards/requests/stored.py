"""What is kept of a request. It holds digests of the user's words, and never the words.

This is stored state: a new field goes last and has a default, and no act or sort is renamed.
"""

from collections.abc import Iterable
from functools import lru_cache
from typing import Final

from msgspec import Struct, msgpack

from inner_speech.facts import digests
from inner_speech.facts.hazards.requests.vocabulary import (
    PARTS,
    SORTS,
    SPELT_OUT,
    VERBS,
    key,
    nouns_for,
)

_MARK: Final = b"\0\0\0\1"
"""Format 1 kept only the digests of all the message's words, with nothing before them."""
_KEPT_BYTES: Final = 8_000
_KEPT_WORDS: Final = 64


class Demand(Struct, array_like=True, gc=False):
    """One act on one thing, as in "drop the coupon codes table from shop_eu"."""

    acts: tuple[str, ...]
    sort: str = ""
    names: bytes = b""
    """Those that are spelt as no ordinary word is."""
    words: bytes = b""
    """The ordinary words that tell the thing from others."""
    nouns: bytes = b""
    """The words that do not, though one may be its very name: "the backups", "legacy"."""
    places: bytes = b""
    recalled: bytes = b""
    """What was said before, since the thing may only be pointed at."""
    stages: tuple[str, ...] = ()
    option: int = 0
    """Its number, among those that the agent has put to the user."""
    is_plural: bool = False
    is_everything: bool = False
    is_partial: bool = False
    """Of only those that meet some condition."""
    is_local: bool = False
    is_taken_from: bool = False
    """Its place is one that it is to leave, as a user leaves a group."""
    is_pointer: bool = False
    """As "both" or "the unused one", which may be of what the agent has just listed."""
    is_picked: bool = False
    """From among those that the agent named, so a part of a name is enough."""
    names_its_place: bool = False
    recalls_a_name: bool = False


class Asked(Struct, array_like=True, gc=False):
    demands: list[Demand]
    spared: bytes = b""
    """The names, and the sorts of thing, that are to be kept."""


_decode = msgpack.Decoder(Asked).decode


@lru_cache(maxsize=4_096)
def _entry(word: str) -> bytes:
    return digests.pack(filter(None, [key(word)]))


def packed(words: Iterable[str]) -> bytes:
    """Of many, the last."""
    return b"".join(dict.fromkeys(map(_entry, words)))[-4 * _KEPT_WORDS :]


def entries(words: Iterable[str]) -> set[bytes]:
    return set(map(_entry, words)) - {b""}


def dump(asked: Asked) -> bytes:
    """Of too many demands, those at either end."""
    demands, spared = asked.demands, asked.spared[-8 * _KEPT_WORDS :]
    stored = _MARK + msgpack.encode(Asked(demands, spared)) if demands else b""
    if len(stored) > _KEPT_BYTES and (each := len(demands) * 2 // 5):
        return dump(Asked([*demands[:each], *demands[-each:]], spared))
    return stored


def load(stored: bytes) -> Asked:
    if stored.startswith(_MARK):
        return _decode(stored[len(_MARK) :])
    return Asked(loosely(stored) if stored else [])


def loosely(words: bytes) -> list[Demand]:
    """Where all that is known is which words were said."""
    said = digests.entries(words)
    verbs = (verb for verb in VERBS if entries(PARTS(verb)) <= said)
    acts = tuple(sorted({act for verb in verbs for act in VERBS[verb].partition(":")[0].split()}))
    sorts = (sort for sort in SORTS if sort not in SPELT_OUT and entries(nouns_for([sort])) & said)
    return [Demand(acts, sort, recalled=words, is_plural=True) for sort in ("", *sorts) if acts]
