"""Finds the drastic verbs, and the commands, in a sentence."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Final, NamedTuple

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.hazards import packs
from inner_speech.facts.hazards.requests.vocabulary import VERBS
from inner_speech.facts.patterns import Lines, Patterns

_WORD: Final = lazy_regex.compile(r"(?<![\w./-])[a-z]++(?:[:-][a-z]++)?+(?![\w/-]|\.\w)")
_GONE: Final = ("go", "gone", "torn", "thrown", "blown", "exist", "exists")


class _Form(NamedTuple):
    rest: re.Pattern[str]
    """Matches from the verb's first word, and takes in those that come straight after."""
    ending: str
    meaning: str


def _parts(verb: str) -> tuple[str, str, list[str]]:
    """Its first word, what comes straight after, and the words that may come later."""
    near, *far = verb.split(" * ")
    first, space, rest = near.partition(" ")
    return first, space + rest, far


@cache
def _forms() -> dict[str, list[_Form]]:
    """By their first word, and the longer first, so that "reset --hard" is no mere "reset"."""
    forms: dict[str, list[_Form]] = {}
    for verb in sorted(VERBS, key=lambda verb: -len(verb.split())):
        first, rest, far = _parts(verb)
        ahead = "".join(rf"(?:,? [^\s,]+){{0,7}}?,? (?:{word})(?![\w-])" for word in far)
        pattern = lazy_regex.compile(rf"[a-z:-]++{rest}(?![\w-])(?={ahead})")
        gerunds = (f"{first.removesuffix('e')}ing", f"{first}{first[-1]}ing")
        for word, ending in {first: "", f"{first}s": "s", **dict.fromkeys(gerunds, "ing")}.items():
            forms.setdefault(word, []).append(_Form(pattern, ending, VERBS[verb]))
    return forms


def in_sentence(sentence: str) -> Iterator[tuple[re.Match[str], str, str]]:
    """Each with its ending and its meaning."""
    forms, end = _forms(), 0
    for word in _WORD.finditer(sentence):
        for rest, ending, meaning in forms.get(word[0], ()) if word.start() >= end else ():
            if verb := rest.match(sentence, word.start()):
                yield verb, ending, meaning
                end = verb.end()
                break


def meaning_of(participle: str) -> str:
    if participle in _GONE:
        return "delete"
    stem = terms.stem(participle)
    return next((meaning for verb, meaning in VERBS.items() if terms.stem(verb) == stem), "")


@cache
def _command(is_bare: bool) -> str:
    """One that `is_bare` has no such word as "run" before it."""
    programs = "|".join(re.escape(name) for name in packs.families() if name[0].isalpha())
    lead = r"\b(?:run|execute|do|use):? `?" + r"|^\W*" * is_bare
    return rf"(?:{lead})(?:(?:sudo|npx|bundle exec|python|php) |bin/)*(?:{programs}) "


def command_in(sentence: str, is_bare: bool) -> re.Match[str] | None:
    return re.search(_command(is_bare), sentence)


@cache
def _verb() -> str:
    verbs = []
    for verb in VERBS:
        first, rest, far = _parts(verb)
        ending = rf"(e?s?|y|ied|ying|{first[-1]}?(ed|ing))\b{rest}"
        later = "".join(rf"([^.\n]|\.\S)*[ `]({each})\b" for each in far[-1:])
        verbs.append(first.removesuffix("e").removesuffix("y") + ending + later)
    can_go = r"(can|must|should|may|to)( \w+)? go(\W*$|[.,;!)]| (now|too|as|since|because|and)\b)"
    wishes = rf"(gone|torn|thrown|blown|(not|longer) exists?)\b|{can_go}"
    return rf"\b({'|'.join(verbs)}|{wishes})"


@cache
def _signs(is_short: bool) -> Patterns:
    return Patterns({"verb": _verb(), "command": _command(is_short)})


@cache
def _lines() -> Lines:
    return Lines(f"{_verb()}|{_command(is_bare=False)}")


def lines_with_signs(text: str) -> Iterable[tuple[int, int]]:
    return _lines().spans(text)


def signs_in(text: str, is_short: bool = True) -> list[str]:
    """Whether it may hold a "verb" or a "command". That spares most texts any further look."""
    return _signs(is_short).found(text)
