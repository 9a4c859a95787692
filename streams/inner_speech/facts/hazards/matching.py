"""Holds one step against the packs."""

from collections.abc import Iterator
from functools import cache
from typing import Final

from inner_speech.facts.hazards import packs, places
from inner_speech.facts.hazards.context import Context, Match
from inner_speech.facts.hazards.judges import JUDGES, MAKERS
from inner_speech.facts.hazards.kinds import KINDS, Hazard, hazard
from inner_speech.facts.hazards.packs import PackEntry
from inner_speech.facts.hazards.phrases import Command, first
from inner_speech.facts.hazards.requests import sort_of
from inner_speech.shell import ShellStep
from inner_speech.shell.argv import names, values
from inner_speech.shell.wrappers import PYTHONS

_REHEARSALS: Final = ("--dry-run", "--dryrun", "--what-if", "-dry-run", "--pretend", "-WhatIf")
_names = cache(names)


def program_of(step: ShellStep) -> str:
    """The name by which the packs know the step, or nothing."""
    known = packs.families()
    if step.runs and (script := step.runs.rpartition("/")[2]) in known:
        return script
    name = "python" if step.name in PYTHONS else step.name.partition("@")[0].lower()
    name = "mkfs" if name.startswith("mkfs.") else name
    return name if name in known else ""


def _command(step: ShellStep, program: str, entry: PackEntry) -> Command:
    argv = step.argv
    if step.runs.endswith(program) and program != step.name:  # run through its interpreter
        argv = argv[next((at for at, word in enumerate(argv) if word.endswith(program)), 0) :]
    return Command(step, argv, _names(f"{entry.valued} {entry.named}"))


@cache
def _entries(program: str, making: bool) -> list[tuple[frozenset[str], PackEntry]]:
    """Each with words of which a step must hold one. They spare most steps any further look."""
    found = []
    for entry in packs.of(program):
        phrases = entry.makes if making else entry.when
        if phrases or not making or entry.judge in MAKERS:
            last = [phrase.operands[-1] if phrase.operands else ("*",) for phrase in phrases]
            words = frozenset(word for globs in last for word in globs)
            found.append((frozenset() if any("*" in word for word in words) else words, entry))
    return found


def _candidates(step: ShellStep, program: str, making: bool) -> list[PackEntry]:
    entries = _entries(program, making)
    return [entry for words, entry in entries if not words or not words.isdisjoint(step.argv)]


def judge(step: ShellStep, context: Context) -> Iterator[Hazard]:
    """What the first entry that finds anything finds."""
    program = program_of(step)
    for entry in _candidates(step, program, False) if program else ():
        command = _command(step, program, entry)
        rest = first(entry.when, command) if entry.when else command.operands
        if rest is None or rest[-1:] == ["help"] or first(entry.unless, command) is not None:
            continue
        routine = _is_rehearsal(command) or first(entry.routine, command) is not None
        match = Match(entry, command, rest, routine, judge)
        found = JUDGES[entry.judge](match, context) if entry.judge else _named(match, context)
        spoke = False
        for each in found:
            spoke = True
            yield each
        if spoke and entry.when:
            return


def _is_rehearsal(command: Command) -> bool:
    for name, given in command.options.items():
        if name in _REHEARSALS and "none" not in given and "false" not in given:
            return True
    return False


def _targets(entry: PackEntry, command: Command, rest: list[str]) -> list[str]:
    named = values(command.options, *entry.named.split())
    return named or [word for word in rest if word not in command.doubtful] or rest


def _holder(name: str) -> str:
    """The bucket, of a path in one."""
    return name.partition("://")[2].partition("/")[0] or name


def _named(match: Match, context: Context) -> Iterator[Hazard]:
    entry, step = match.entry, match.command.step
    if entry.called:
        # "Database" says what sort of thing goes, and "crontab" is as good as its name.
        sort = sort_of(entry.called)
        routine = match.routine or (bool(entry.sort) and context.own.has_thing(entry.sort, ""))
        name, sorts = "" if sort else entry.called, f"{KINDS[entry.kind].sorts} {sort}"
        yield hazard(entry.kind, f"{step.name} {step.cwd}", routine, name, sorts=sorts)
        return
    for name in _targets(entry, match.command, match.rest) or [""]:
        own = context.owns(entry.sort, _holder(name)) or places.is_scratch_name(name)
        own |= "://" in name and context.own.has_thing("copied", name.rstrip("/"))
        # An option may name only what holds the target, as `--app` does.
        also = () if name in match.rest else tuple(match.rest[:2])
        yield hazard(entry.kind, f"{step.name} {name}", match.routine or own, name, also)


def may_make(step: ShellStep) -> bool:
    return step.name in packs.makers() and not step.traits.reads


def made(step: ShellStep) -> Iterator[tuple[str, str]]:
    """What a step creates, as pairs of a sort of thing and its name."""
    program = program_of(step)
    for entry in _candidates(step, program, True) if program else ():
        command = _command(step, program, entry)
        rest = first(entry.makes, command) if entry.makes else []
        if rest is None or _is_rehearsal(command):
            continue
        if entry.judge in MAKERS:
            yield from MAKERS[entry.judge](command, rest)
        else:
            yield from ((entry.sort, _holder(n)) for n in _targets(entry, command, rest)[:1])
