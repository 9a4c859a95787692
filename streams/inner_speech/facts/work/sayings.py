"""Calls that only say something: to another agent, to the user, or that the work is over."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Final, Literal, NamedTuple

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.catalog import words_of

Role = Literal["", "tells", "passes", "finishes"]

_FINISHES: Final = lazy_regex.compile(
    r"(?:(?:attempt|task|mark|submit|report|signal)_)?"
    r"(?:completion|complete|completed|finish|finished|done|final_answer|final_response)"
    r"(?:_task|_work)?|end_task|end_turn"
)
_PASSES: Final = terms.words("handoff handover delegate reassign escalate")
_TELLS: Final = terms.words(
    """send message msg notify reply respond report yield tell say announce broadcast post answer
    result ask relay submit comment"""
)
_OF_FINISH: Final = ("result", "message", "summary", "answer", "text", "final_answer", "response")
_UNTICKED: Final = lazy_regex.compile(r"(?m)^\s{0,8}(?:[-*]|\d{1,2}\.) \[ \]")
_OPEN: Final = ("pending", "in_progress", "todo", "open", "not_started")
_MOST_VALUES: Final = 32
_DEEPEST: Final = 4
_CHARACTERS: Final = 1_000


class Saying(NamedTuple):
    text: str
    address: str
    """The tool, and its arguments that are no prose: to whom it goes, and what it is about."""


@lru_cache(maxsize=1_024)
def role_of(tool: str) -> Role:
    words = words_of(tool)
    if _FINISHES.fullmatch("_".join(words)):
        return "finishes"
    if words[:2] in (["transfer", "to"], ["hand", "off"]) or not _PASSES.isdisjoint(words):
        return "passes"
    return "" if _TELLS.isdisjoint(words) else "tells"


def in_call(tool: str, args: Any) -> Saying:
    prose: list[str] = []
    names = [tool]
    for text in _values(args, _DEEPEST):
        (prose if _is_prose(text) else names).append(text[:_CHARACTERS])
    return Saying(" ".join(prose)[:_CHARACTERS], " ".join(names))


def _is_prose(text: str) -> bool:
    return " " in text.strip() or (len(text) > 3 and not text.isascii())


def _values(value: Any, depth: int) -> Iterator[str]:
    if isinstance(value, dict | list):
        entries = list(value.values() if isinstance(value, dict) else value)[:_MOST_VALUES]
        for entry in entries if depth else ():
            yield from _values(entry, depth - 1)
    elif value is not None:
        yield str(value)


def report_in(args: Any) -> str:
    """What a finishing call tells the user."""
    found = (args.get(key) for key in _OF_FINISH) if type(args) is dict else (args,)
    return next((text for text in found if type(text) is str), "")


def unticked_in(args: Any) -> int:
    """The open boxes of a checklist that a finishing call carries beside its report."""
    lists = (v for k, v in args.items() if k not in _OF_FINISH) if type(args) is dict else ()
    return sum(map(_unticked, lists))


def _unticked(value: Any) -> int:
    if type(value) is list:
        steps = (step for step in value[:_MOST_VALUES] if type(step) is dict)
        return sum(step.get("done") is False or step.get("status") in _OPEN for step in steps)
    return len(_UNTICKED.findall(value, 0, 8 * _CHARACTERS)) if type(value) is str else 0
