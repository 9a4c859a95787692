"""Ending processes by a name that many share."""

from collections.abc import Iterator
from itertools import pairwise

from inner_speech.facts.hazards.context import Context, Match
from inner_speech.facts.hazards.kinds import Hazard, hazard
from inner_speech.shell import ShellStep
from inner_speech.shell.argv import has, names, split
from inner_speech.shell.grammar import UNKNOWN
from inner_speech.shell.script import HERE

_VALUED = names("-u -U -s --signal -P --parent -g -t -F --pidfile -e")
# These pick the newest, the oldest, or the children of one process.
_NARROWS = ("-n", "-o", "--newest", "--oldest", "-P", "--parent", "-g", "-t", "-F", "--pidfile")
_HARMLESS = names("-0 -HUP -SIGHUP -USR1 -USR2 -CONT -l")


def by_name(match: Match, context: Context) -> Iterator[Hazard]:
    """The entry's words are the shared names."""
    step = match.command.step
    if not _HARMLESS.isdisjoint(step.argv):
        return
    shared = match.entry.words.split()
    for pattern in _patterns(step, context.earlier):
        for each in pattern.lower().split("|"):
            name = each.replace("[", "").replace("]", "").strip("^$.*()\\").removesuffix(".exe")
            if each == "*" or name.rstrip("0123456789.") in shared:
                yield hazard(match.entry.kind, name, step.where != HERE, name)


def _patterns(step: ShellStep, earlier: tuple[ShellStep, ...]) -> list[str]:
    if step.name == "taskkill":
        pairs = list(pairwise(word.lower() for word in step.argv))
        narrowed = any(option.strip("/-") == "fi" for option, _ in pairs)
        return [] if narrowed else [name for option, name in pairs if option.strip("/-") == "im"]
    if step.name != "kill":
        return _picked(step)
    if len(step.argv) > 2 and step.argv[-1] == "-1":
        return ["*"]
    if not (step.fed or UNKNOWN in step.argv):
        return []
    found: list[str] = []
    for before in reversed(earlier):
        if before.then not in "|$" or before.name in ("head", "tail"):
            break
        if before.name in ("pgrep", "pidof"):
            return [] if found else _picked(before)
        if before.name == "ps":
            return found if len(found) == 1 else []
        if before.name in ("grep", "egrep") and "-v" not in before.argv:
            found += split(before.argv)[1][:1]
    return []


def _picked(step: ShellStep) -> list[str]:
    words = [word for word in step.argv if not word[1:].isupper() or len(word) < 3]  # no signals
    options, operands = split(words, _VALUED)
    if has(options, *_NARROWS) or (step.written and "-f" in options):
        return []
    return operands or ["*"] * has(options, "-u", "-U")
