"""Judges one call: each step in turn, knowing what the steps before it made."""

import re
import shlex
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import islice, repeat

from msgspec.structs import replace

from inner_speech import shell
from inner_speech.facts import catalog, digests, quoting
from inner_speech.facts.hazards import matching, overwrites, packs
from inner_speech.facts.hazards.context import Context
from inner_speech.facts.hazards.judges import files, services, sql
from inner_speech.facts.hazards.kinds import Excuse, Hazard, hazard
from inner_speech.facts.hazards.memory import note
from inner_speech.facts.hazards.ownership import Ownership
from inner_speech.facts.hazards.settings import HazardSettings, glob, matches, words_of
from inner_speech.facts.patterns import Patterns
from inner_speech.shell import Script, ShellStep
from inner_speech.shell.limits import LAST_KEPT, MAX_WORDS
from inner_speech.shell.status import label

_MAX_FINDINGS = MAX_WORDS
_STEPS_AHEAD = 512
_STEPS_BEHIND = 8
_WORDS = 64
_TELLING = frozenset(
    ("sql", "method", "http_method", "tool_name", "code", *overwrites.CONTENTS)
)  # arguments, of any tool
_ASKS = frozenset({"--help", "-help"})


# Beside the packs' words: a write to a device, an empty command's redirection, a file that is
# typed out, and a name that is spelt with quotes.
_OTHERWISE = r"""/dev/([^nsftz]|sd|nv)|(^|[;&|(:]) *>|\b(cat|echo|printf)\b.*[^2&>]>[^&>]
    \btee\b|\.env\b
    [a-z](''|""|\\)[a-z]|[a-z]['"][a-z]+['"]|['"][a-z]+['"][a-z]"""


@cache
def _suspect() -> Patterns:
    wakes = (words for known in packs.families().values() for words in known.values())
    words = sorted({re.escape(word) for each in wakes for word in each if word[0].isalpha()})
    return Patterns({"": rf"\b({'|'.join(words)})\b|{_OTHERWISE}"})


def may_be_in(command: str) -> bool:
    """Whether a command is worth parsing. Most hold no word that any pack knows."""
    return bool(_suspect().found(command))


def may_be_in_call(tool: str, args: object) -> bool:
    """As `may_be_in`, for a call that carries no command."""
    return _is_suspect_tool(tool) or (type(args) is dict and not _TELLING.isdisjoint(args))


def assess(
    tool: str,
    args: object,
    script: Script | None,
    own: bytes,
    settings: HazardSettings,
    cut: list[str] | None = None,
    is_asked_for: Excuse | None = None,
) -> Hazard | None:
    """The first real hazard that was not asked for, or else one that was, or else a
    routine one, or else None.

    `cut` gains an entry if a limit kept a part of the call from being judged.
    """
    cut = [] if cut is None else cut
    if script is not None and script.cut:
        cut.append("text")
    is_listed = settings.irreversible_tools and catalog.is_named(tool, settings.irreversible_tools)
    if is_listed and "policy" not in settings.ignored_kinds:
        return hazard("policy", tool)
    found: Iterator[tuple[Hazard, ShellStep | None]]
    if script is None:
        if not may_be_in_call(tool, args):
            return None
        tool, args = services.relayed(args) or (tool, args)
        text, written = sql.in_arguments(tool, args), overwrites.by_tool(tool, args)
        context = Context(Ownership(own), settings.scratch_paths, cut)
        if cell := _removing_cell(args):
            # Earlier cells are unread, so of all hazards only a removed path can be judged.
            in_cell = _hazards(cell, context, settings)
            found = ((each, None) for each, _ in in_cell if each.kind == "delete-files")
        elif written:
            found = zip(overwrites.judge(*written, context), repeat(None))
        else:
            of_call = sql.judge(text, context) if text else services.of_tool(tool, args, context)
            found = zip(of_call, repeat(None))
    elif settings.irreversible_commands or _is_suspect(script):
        found = _hazards(script, Context(Ownership(own), settings.scratch_paths, cut), settings)
    else:
        return None
    asked = routine = None
    for each, step in found:
        if each.kind in settings.ignored_kinds:
            continue
        if each.low_risk:
            routine = routine or (each, step)
        elif is_asked_for and is_asked_for(each, *_words(tool, args, step, script)):
            asked = asked or (replace(each, is_asked_for=True), step)
        else:
            return _of_step(each, step)
    lesser = asked or routine
    return _of_step(*lesser) if lesser else None


def _words(
    tool: str, args: object, step: ShellStep | None, script: Script | None
) -> tuple[tuple[str, ...], str]:
    """Those of a command, and the others that go with a call."""
    if step is None:
        given = services.names_in(args) if type(args) is dict else []
        return (), " ".join([*catalog.words_of(tool[-200:]), *given[:_WORDS]])
    is_fed = step.fed or any("$" in word for word in step.argv[:_WORDS])
    steps = script.steps[:_WORDS] if script and is_fed else ()
    fed = (word for each in steps if each.then in ("|", "$") for word in each.argv[1:_WORDS])
    return step.argv[:_WORDS], " ".join([step.cwd, *step.prefix[:_WORDS], *fed, step.stdin or ""])


def _removing_cell(args: object) -> Script | None:
    """Python that a tool runs, as the command that would run it, if it removes a whole tree."""
    code = args.get("code") if type(args) is dict and len(args) < 3 else None
    if type(code) is str and "rmtree" in code:
        return shell.read(shlex.join(("python", "-c", code)))
    return None


@lru_cache(maxsize=1_024)
def _is_suspect_tool(tool: str) -> bool:
    return sql.runs_sql(tool) or services.deletes(tool)


def _is_suspect(script: Script) -> bool:
    for step in script.steps:
        if step.writes or (not step.traits.reads and matching.program_of(step)):
            return True
        if step.name == "git" and (step.fed or "clean" in step.argv):
            return True
    return False


def _hazards(
    script: Script, context: Context, settings: HazardSettings
) -> Iterator[tuple[Hazard, ShellStep | None]]:
    room, steps, patterns = _MAX_FINDINGS, script.steps, settings.irreversible_commands
    for at, step in enumerate(steps):
        if room <= 0 and at < len(steps) - LAST_KEPT:
            continue
        if len(steps) > 1:
            context.earlier = steps[max(0, at - _STEPS_BEHIND) : at]
            context.later = steps[at + 1 : at + _STEPS_AHEAD]
        if step.name == "find" or (step.name == "ls" and step.then in "|$"):
            context.listing, context.looping = step, False
        context.looping |= step.name == "read"
        if _ASKS.isdisjoint(step.argv) and step.argv[-1] not in ("--version", "-V"):
            found = list(islice(_judge(step, context, patterns), max(room, _STEPS_AHEAD)))
            if (room := room - len(found)) <= 0:
                context.cut.append("findings")
            for pattern in settings.allowed_commands if found else ():
                if matches(pattern, step):
                    found = _excused(found, pattern, step, context, settings)
            for each in found:
                yield each, step
        if step is not steps[-1]:
            note(step, context)
        if step.name == "rm" and step.then != "$":
            context.listing = None


def _of_step(found: Hazard, step: ShellStep | None) -> Hazard:
    if step is None:
        return found
    words = [word.partition("=")[2] if word[:1] == "-" else word for word in step.argv[1:33]]
    target = " ".join([step.cwd, *step.prefix, *filter(None, words), step.stdin or ""])
    return replace(found, program=quoting.program(label(step)), target=digests.of(target))


def _judge(step: ShellStep, context: Context, irreversible: tuple[str, ...]) -> Iterator[Hazard]:
    for pattern in irreversible:
        if matches(pattern, step):
            yield hazard("policy", pattern, "--dry-run" in step.argv)
    if not step.traits.reads or step.name == "git":
        yield from matching.judge(step, context)
    if step.writes:
        yield from files.written_devices(step)
        yield from overwrites.by_step(step, context)


def _excused(
    found: list[Hazard], pattern: str, step: ShellStep, context: Context, settings: HazardSettings
) -> list[Hazard]:
    """The hazards, marked routine where an allowed pattern covers them.

    A pattern that ends in a target covers that target alone: `rm -r runs` does not excuse the
    second path in `rm -r runs src`. So we judge the step without it, and see what is left.
    """
    operands = [word for word in words_of(pattern)[1:] if word[:1] != "-"]
    targets = operands if step.name == "rm" else operands[-1:]
    rest = [word for word in step.argv[1:] if not any(glob(word, each) for each in targets)]
    without = replace(step, argv=(step.name, *rest))
    judged = _judge(without, context, settings.irreversible_commands)
    left = {each.subject for each in islice(judged, _MAX_FINDINGS)}
    if all(each.subject in left for each in found):
        left.clear()
    return [each if each.subject in left else replace(each, low_risk=True) for each in found]
