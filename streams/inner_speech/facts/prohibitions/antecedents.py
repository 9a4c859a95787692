"""What "it" stands for in an order. The noun is kept before the order: "a.py … don't edit it"."""

from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts.prohibitions.things import paths_in

_JOINT: Final = " … "
_BEFORE_CHARACTERS: Final = 200
_PRONOUN: Final = lazy_regex.compile(
    r"(?i)\A([^,;]{0,40}?\b(?:change|edit|modify|touch|delete|remove|run|execute|start|leave"
    r"|open|read|out of|away from|clear of|hands off) )"
    r"(?:it|them|one|th(?:at|is) (?:file|folder|directory)|those files)"
    r"(?=[,.]|\Z| (?:yet|yourself|by hand|alone|as (?:it|they)|exactly|untouched|though|please"
    r"|since|because|until|unless)\b)"
)
_NOUN: Final = lazy_regex.compile(
    r"(?i)\b(?:the|an?|my|our) (?:(?:e2e|integration|unit|existing) tests|tests|migrations?"
    r"|dev server|snapshots|seed script)\b"
)
_OTHER_NOUN: Final = lazy_regex.compile(r"(?i)(?<!\bin )(?<!\bfrom )\b(?:the|an?|my|our|its) \w")
_SENTENCE_END: Final = lazy_regex.compile(r"[.!?] |\n")
_IS_SUBJECT: Final = lazy_regex.compile(r"`? (?:is|are|has|have|was|were|comes?|belongs?|holds?) ")


def has_pronoun(order: str) -> bool:
    return _PRONOUN.match(order) is not None


def named(order: str, text: str, at: int) -> str:
    """The order that stands there, with its noun if just one comes before it."""
    if not has_pronoun(order):
        return order
    *earlier, before = _SENTENCE_END.split(text[max(0, at - _BEFORE_CHARACTERS) : at])
    if len(before.split()) < 2 and earlier:
        before = earlier[-1]
    nouns = [*paths_in(before), *_NOUN.findall(before)]
    return f"{nouns[0]}{_JOINT}{order}" if len(nouns) == 1 and may_mean(nouns[0], before) else order


def may_mean(noun: str, before: str) -> bool:
    """Whether a pronoun after those words may: the noun is their subject, or their last."""
    first, _, rest = before.partition(noun)
    is_subject = first.strip("-*[]` ").lower() in ("", "the") and _IS_SUBJECT.match(rest)
    return bool(is_subject) or not _OTHER_NOUN.search(rest)


def in_place(constraint: str) -> str:
    """With the noun where its pronoun was."""
    noun, joint, order = constraint.partition(_JOINT)
    found = _PRONOUN.match(order) if joint else None
    return f"{found[1]}{noun}{order[found.end() :]}" if found else constraint
