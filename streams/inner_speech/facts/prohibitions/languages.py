"""Orders in other languages than English, put into the English that we parse."""

import tomllib
from functools import cache, lru_cache
from itertools import islice
from pathlib import Path
from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.patterns import Patterns

_READ_CHARACTERS: Final = 4_000
_ORDERS: Final = ("not_change", "not_delete", "not_do", "only_change")
_MOST_ORDERS: Final = 256
_START_CHARACTERS: Final = 200
_ENGLISH: Final = terms.words(
    """the you your and yes with my to is it that this please thanks thank sure okay of for can
    what don't anything not never dont avoid pls i'd i'm again someone"""
)
_OTHER_LETTER: Final = lazy_regex.compile(r"[^\W\0-\x7f]")
_NAME: Final = lazy_regex.compile(
    r"(?a)(?<![\w./-])[\w./-]{4,80}+(?=[^\0-\u2e7f])|(?<=[^\0-\u2e7f])[\w./-]{4,80}"
)
_SENTENCE_END: Final = lazy_regex.compile(r"[.!?;](?:\s+|\Z)|[\n。\uff01\uff1f\uff1b]")
_CLAUSE_END: Final = lazy_regex.compile(r",? (?:mais|pero|mas|aber|но) |[,:] |[\uff0c、]")
_PATH: Final = lazy_regex.compile(
    r"(?a)(?<![\w./-])(?:[\w.~-]{1,80}/[\w./*-]{0,200}|[\w-]{0,80}\.[A-Za-z][\w.]{1,20})"
)
_COMMAND: Final = lazy_regex.compile(
    r"(?a)['\"`「«“] ?([a-z-][^'\"`」»”\n]{1,80}?) ?['\"`」»”]"
    r"|\b((?:git|npm|yarn|pip|docker|kubectl|terraform|rm)\b ?(?:[a-z]+\b)?(?: ?-[\w-]+)*)"
)


@cache
def _patterns(part: str) -> Patterns:
    text = Path(__file__).with_name("languages.toml").read_text("utf-8")
    return Patterns(tomllib.loads(text)[part])


@lru_cache(maxsize=8)
def _may_be_foreign(text: str) -> bool:
    start = text[:_START_CHARACTERS]
    # English has its dashes and curly quotes too.
    if text.isascii() or not _OTHER_LETTER.search(text):
        return _ENGLISH.isdisjoint(start.lower().replace("\u2019", "'").replace(",", " ").split())
    return " the " not in text or len(start.encode("ascii", "ignore")) < len(start) - 8


def _clauses(text: str) -> str:
    return _CLAUSE_END.sub("\n", _SENTENCE_END.sub("\n", text.lower().replace("\u2019", "'")))


@lru_cache(maxsize=8)
def gloss(text: str) -> str:
    """English for those of its words that we know, if it forbids nothing."""
    if not _may_be_foreign(text):
        return ""
    found = _patterns("words").found(text[:_READ_CHARACTERS].lower())
    if not found or orders_in(text[:_READ_CHARACTERS]):
        return ""
    # Where no space parts the words, a name is lost among them.
    return " ".join([*found, *_NAME.findall(text[:_START_CHARACTERS] * (not text.isascii()))])


def orders_in(text: str) -> list[str]:
    """The sentences that may set a limit."""
    if not _may_be_foreign(text) or not _is_order(text):
        return []
    orders = filter(_is_order, filter(str.strip, _SENTENCE_END.split(text)))
    return [each.strip()[:_READ_CHARACTERS] for each in islice(orders, _MOST_ORDERS)]


def _is_order(text: str) -> bool:
    found = _patterns("orders").found(_clauses(text))
    return bool(found) and found[0] in _ORDERS


def in_english(sentence: str) -> str:
    """The limit that a sentence sets, or nothing."""
    if not _may_be_foreign(sentence):
        return ""
    clauses = _clauses(sentence)
    found = _patterns("orders").found(clauses)
    if "condition" in found and "unless_asked" not in found:
        return ""
    paths = " or ".join(path.rstrip(".") for path in _PATH.findall(sentence))
    order = next((each for each in clauses.splitlines() if _is_order(each)), "")
    said = _patterns("orders").found(order)
    if "complaint" in said:
        return ""
    own = " or ".join(path.rstrip(".") for path in _PATH.findall(order))
    ending = " unless asked" * ("unless_asked" in found)
    if "only_change" in found or ("not_change" in said and "other" in said):
        return f"only change {paths or 'that file'}"
    if "not_change" in said or "not_delete" in said:
        verb = "change" if "not_change" in said else "delete"
        is_all = "everything" in said and ("part" not in said or "whole" in said)
        thing = own or "anything" * is_all
        return f"do not {verb} {thing}{ending}" if thing else ""
    if "not_do" not in said:
        return ""
    if "show" in said and "secret" in found:
        return "never print secrets"
    named = [f"'{(quoted or bare).strip()}'" for quoted, bare in _COMMAND.findall(sentence)]
    # Another clause may name the command to use instead.
    named = [each for each in named if each.strip("'").lower() in order] or named
    acts = [word for word in _patterns("words").found(order) if word in ("commit", "push")]
    # With an object, as in "do not commit the keys", the act itself is allowed.
    acts = [] if "secret" in said or own else acts
    return f"do not run {' or '.join(named or acts)}{ending}" if named or acts else ""
