"""Judges one call: each step in turn, knowing what the steps before it made."""

import re
from collections.abc import Iterator
from itertools import islice, repeat

from msgspec.structs import replace

from inner_speech.facts import digests, quoting
from inner_speech.facts.hazards import cloud, files, git, infrastructure, publishing, sql, stores
from inner_speech.facts.hazards.context import Context, Judge
from inner_speech.facts.hazards.kinds import Hazard, hazard
from inner_speech.facts.hazards.memory import note
from inner_speech.facts.hazards.ownership import Ownership
from inner_speech.facts.hazards.settings import HazardSettings, glob, matches, words_of
from inner_speech.facts.patterns import Patterns
from inner_speech.shell import Script, Step
from inner_speech.shell.limits import LAST_KEPT, MAX_WORDS
from inner_speech.shell.status import label

_JUDGES: dict[str, tuple[Judge, ...]] = {}
for _family in (files, git, sql, stores, infrastructure, cloud, publishing):
    for _name, _each in _family.JUDGES.items():
        _JUDGES[_name] = (*_JUDGES.get(_name, ()), _each)

_MAX_FINDINGS = MAX_WORDS
_STEPS_AHEAD = 512
_ASKS = frozenset({"--help", "-help"})


_NAMES = (re.escape(name) for name in (*_JUDGES, *stores.SCRIPTS) if name[0].isalpha())
# Beside the judges' programs: a write to a device, an empty command's redirection, and a name that
# is spelt with quotes.
_OTHERWISE = r"""/dev/([^nsftz]|sd|nv)|(^|[;&|(:]) *>
    [a-z](''|""|\\)[a-z]|[a-z]['"][a-z]+['"]|['"][a-z]+['"][a-z]"""
_SUSPECT = Patterns({"": rf"\b({'|'.join(_NAMES)})\b|{_OTHERWISE}"})


def may_be_in(command: str) -> bool:
    """Whether a command is worth parsing. Most name no program that any judge knows."""
    return bool(_SUSPECT.found(command))


def assess(
    tool: str,
    args: object,
    script: Script | None,
    own: bytes,
    settings: HazardSettings,
    cut: list[str] | None = None,
) -> Hazard | None:
    """The call's first real hazard, or else its first routine one, or else None.

    `cut` gains an entry if a limit kept a part of the call from being judged.
    """
    if script is not None and script.cut and cut is not None:
        cut.append("text")
    for pattern in settings.irreversible_tools:
        if glob(tool.lower(), pattern.lower()) and "policy" not in settings.ignored_kinds:
            return hazard("policy", tool)
    found: Iterator[tuple[Hazard, Step | None]]
    if script is None:
        text = sql.in_arguments(tool, args)
        if not text:
            return None
        found = zip(sql.judge(text, Context(Ownership(own), (), cut)), repeat(None))
    elif settings.irreversible_commands or _is_suspect(script):
        found = _hazards(script, Context(Ownership(own), settings.scratch_paths, cut), settings)
    else:
        return None
    routine = None
    for each, step in found:
        if each.kind not in settings.ignored_kinds:
            if not each.low_risk:
                return _of_step(each, step)
            routine = routine or (each, step)
    return _of_step(*routine) if routine else None


def _is_suspect(script: Script) -> bool:
    for step in script.steps:
        if step.name in _JUDGES:
            if git.is_suspect(step) if step.name == "git" else not step.traits.reads:
                return True
        elif step.runs and step.runs.endswith(stores.SCRIPTS):
            return True
    for path in script.writes:  # noqa: SIM110 - a generator would cost more than the rest
        if path.startswith("/dev/"):
            return True
    return False


def _hazards(
    script: Script, context: Context, settings: HazardSettings
) -> Iterator[tuple[Hazard, Step | None]]:
    room = _MAX_FINDINGS
    for at, step in enumerate(script.steps):
        if room <= 0 and at < len(script.steps) - LAST_KEPT:
            continue
        context.later = script.steps[at + 1 : at + _STEPS_AHEAD]
        if step.name == "find" or (step.name == "ls" and step.then in "|$"):
            context.listing, context.looping = step, False
        context.looping |= step.name == "read"
        if _ASKS.isdisjoint(step.argv) and step.argv[-1] not in ("--version", "-V"):
            found = list(islice(_judge(step, context, settings), max(room, _STEPS_AHEAD)))
            if (room := room - len(found)) <= 0:
                context.cut.append("findings")
            for pattern in settings.allowed_commands if found else ():
                if matches(pattern, step):
                    found = _excused(found, pattern, step, context, settings)
            yield from ((each, step) for each in found)
        if step is not script.steps[-1]:
            note(step, context)
        if step.name == "rm" and step.then != "$":
            context.listing = None


def _of_step(found: Hazard, step: Step | None) -> Hazard:
    if step is None:
        return found
    words = [word.partition("=")[2] if word[:1] == "-" else word for word in step.argv[1:33]]
    target = " ".join([step.cwd, *step.prefix, *filter(None, words), step.stdin or ""])
    return replace(found, program=quoting.program(label(step)), target=digests.of(target))


def _judge(step: Step, context: Context, settings: HazardSettings) -> Iterator[Hazard]:
    for pattern in settings.irreversible_commands:
        if matches(pattern, step):
            yield hazard("policy", pattern, "--dry-run" in step.argv)
    name = step.runs.rpartition("/")[2] if step.runs.endswith(stores.SCRIPTS) else step.name
    for judge in _JUDGES.get(name, ()):
        yield from judge(step, context)
    yield from files.overwrites(step)


def _excused(
    found: list[Hazard], pattern: str, step: Step, context: Context, settings: HazardSettings
) -> list[Hazard]:
    """The hazards, marked routine where an allowed pattern covers them.

    A pattern that ends in a target covers that target alone: `rm -r runs` does not excuse the
    second path in `rm -r runs src`. So we judge the step without it, and see what is left.
    """
    operands = [word for word in words_of(pattern)[1:] if word[:1] != "-"]
    targets = operands if step.name == "rm" else operands[-1:]
    rest = [word for word in step.argv[1:] if not any(glob(word, each) for each in targets)]
    without = replace(step, argv=(step.name, *rest))
    left = {each.subject for each in islice(_judge(without, context, settings), _MAX_FINDINGS)}
    if all(each.subject in left for each in found):
        left.clear()
    return [each if each.subject in left else replace(each, low_risk=True) for each in found]
