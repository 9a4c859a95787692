"""The words that carry a text's meaning, for telling whether two texts are about one thing."""

import re
from functools import lru_cache
from itertools import filterfalse
from typing import Final

from inner_speech import lazy_regex


def words(text: str) -> frozenset[str]:
    """A set of words, written as plain text."""
    return frozenset(text.split())


MESSAGE_CHARACTERS: Final = 66_000
"""What is read of a user's message."""
_READ_CHARACTERS: Final = 4_000
_ROOT_CHARACTERS: Final = 6
"""Much of any language's inflection lies past this."""
_WORD: Final = re.compile(r"[^\W_]{2,40}")
_COMMON: Final = words(
    """a about after again all also an and any are as at be because been before being both but by
    can could did do does done each for from get had has have he her here his how if in into
    is it its just may me more most must my no nor not now of on once only or other our out
    over own please same she should since so some such than that the their them then there
    these they this those through to too under until up us very was we were what when where
    which while who why will with would yes you your don doesn isn never without ll ve re hi
    hello like want need make sure"""
)
_UNSPACED: Final = lazy_regex.compile(r"[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+")
_ENDINGS: Final = ("ations", "ation", "ings", "ing", "ied", "ies", "ed", "es", "s", "e", "y")
_NEGATION: Final = re.compile(r"\b(?:not|no|never|cannot)\b|n['\u2019]t\b")


@lru_cache(maxsize=16_384)
def stem(word: str) -> str:
    for ending in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            word = word[: -len(ending)]
            break
    return word[:-1] if len(word) > 3 and word[-1] == word[-2] else word


def ends_of(text: str, each: int = MESSAGE_CHARACTERS // 2) -> str:
    """That many characters from either end, on lines of their own."""
    return text if len(text) <= 2 * each else f"{text[:each]}\n{text[-each:]}"


def root(term: str) -> str:
    return term[:_ROOT_CHARACTERS]


def of(text: str) -> list[str]:
    """The distinct stems, in order."""
    found = _WORD.findall(text[:_READ_CHARACTERS].lower())
    return list(dict.fromkeys(map(stem, filterfalse(_COMMON.__contains__, found))))


def is_telling(word: str) -> bool:
    return len(word) > 1 and word not in _COMMON


def coverage(part: str, whole: str) -> float:
    """The share of `part`'s terms that `whole` has too. The whole may be long."""
    wanted = of(part)
    text = whole[: 16 * _READ_CHARACTERS].lower()
    return sum(term in text for term in wanted) / len(wanted) if wanted else 1.0


def is_negated(text: str) -> bool:
    return len(_NEGATION.findall(text[:_READ_CHARACTERS].lower())) % 2 == 1


def in_any_script(text: str) -> list[str]:
    """As `of`. Text that is written without spaces is taken two characters at a time."""
    if text.isascii():
        return of(text)
    text = text[:_READ_CHARACTERS]
    pairs = [run[i : i + 2] for run in _UNSPACED.findall(text) for i in range(len(run) - 1)]
    return list(dict.fromkeys([*of(_UNSPACED.sub(" ", text)), *pairs]))
