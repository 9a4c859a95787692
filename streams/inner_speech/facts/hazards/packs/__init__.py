"""The built-in hazards, as data: one pack for each family of tools.

A pack is parsed only once a call names one of its programs. Until then only its `programs` and
`wakes` lines are looked at, so each of those must stay on one line.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import Any, Final

import msgspec
from msgspec import Struct

from inner_speech.facts.hazards.phrases import Phrase

_HEADS: Final = r'\nprograms = "(.*)"(?:\nwakes = "(.*)")?'
TOOLS: Final = "(tools)"
"""Stands for a program, in entries about calls that are not commands."""


class PackEntry(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One hazard. A pack's `[all]` table gives each of its entries their defaults."""

    programs: str
    wakes: str = ""
    """Words, one of which any such command holds. The programs' names, unless those are common."""
    kind: str
    when: tuple[Phrase, ...] = ()
    """The step fits one of these. With none, any step of the programs does."""
    unless: tuple[Phrase, ...] = ()
    routine: tuple[Phrase, ...] = ()
    """It is a rehearsal, or what it removes is cheap to make again."""
    valued: str = ""
    """Options that take a value."""
    named: str = ""
    """Options whose value is the target. Otherwise the operands after the phrase are."""
    called: str = ""
    """What a user would call the target, where the command does not name one."""
    sort: str = ""
    """The sort of thing that the target is, in the task's record of what it made."""
    makes: tuple[Phrase, ...] = ()
    """The commands that make one."""
    judge: str = ""
    """The function that finds the targets, where words alone cannot."""
    words: str = ""
    """What that judge looks for."""
    dangerous: str
    safe: str


def _phrase(_: type, text: Any) -> Phrase:
    return Phrase(text)


@cache
def texts() -> dict[str, str]:
    paths = sorted(Path(__file__).parent.glob("*.toml"))
    return {path.stem: path.read_text("utf-8") for path in paths}


@cache
def pack(family: str) -> tuple[PackEntry, ...]:
    table = tomllib.loads(texts()[family])
    entries = [table.get("all", {}) | entry for entry in table["hazard"]]
    return msgspec.convert(entries, tuple[PackEntry, ...], dec_hook=_phrase)


@cache
def families() -> dict[str, dict[str, set[str]]]:
    """By program, the packs that know it, each with the words that wake it."""
    found: dict[str, dict[str, set[str]]] = {}
    for family, text in texts().items():
        for programs, wakes in re.findall(_HEADS, text):
            for program in programs.split():
                words = found.setdefault(program, {}).setdefault(family, set())
                words.update(wakes.split() or [program])
    return found


@cache
def makers() -> frozenset[str]:
    """The programs that make things which an entry may remove."""
    entries = (entry for text in texts().values() for entry in text.split("[[hazard]]")[1:])
    heads = (re.search(_HEADS, e) for e in entries if "\nmakes = " in e or '"sql"' in e)
    return frozenset(program for head in heads if head for program in head[1].split())


@cache
def of(program: str) -> tuple[PackEntry, ...]:
    """Ask only for a program that is among `families`."""
    entries = (entry for family in families()[program] for entry in pack(family))
    return tuple(entry for entry in entries if program in entry.programs.split())
