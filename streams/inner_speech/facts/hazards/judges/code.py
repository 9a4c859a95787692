"""Code that a command carries: a one-liner, or a script in a heredoc.

A call counts only outside strings and comments, and only where its argument is written out. The
entry's words are the calls.
"""

import re
import shlex
from bisect import bisect
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import Final

from msgspec.structs import replace

from inner_speech import lazy_regex, shell
from inner_speech.facts.hazards.context import Context, Match
from inner_speech.facts.hazards.judges import files, services, sql
from inner_speech.facts.hazards.kinds import Hazard, hazard
from inner_speech.shell.argv import resolve, values
from inner_speech.shell.limits import LAST_KEPT, MAX_EXPANDED, MAX_PATH, MAX_VALUES
from inner_speech.shell.wrappers import PYTHONS

_READ_CHARACTERS: Final = 1_048_576
_ARGUMENT_CHARACTERS: Final = 8_192
_STRING: Final = r"""'''.*?(?:'''|\Z)|\"\"\".*?(?:\"\"\"|\Z)
    |'(?:[^'\\\n]++|\\.)*+'?|"(?:[^"\\\n]++|\\.)*+"?|`[^`]*+`?"""
_NOT_CODE: Final = lazy_regex.compile(
    rf"(?:(?<!\S)(?:\#|//\s)[^\n]*+|/\*.*?(?:\*/|\Z))|({_STRING})", re.DOTALL | re.VERBOSE
)
_STRINGS: Final = lazy_regex.compile(_STRING, re.DOTALL | re.VERBOSE)
# What may stand round a path without changing which it is.
_LITERAL: Final = lazy_regex.compile(
    r"""(?:[\s(\[]++|(?:[\w.]*\.)?(?:Path|expanduser|expand_path|resolve|abspath|text|glob)\b){0,12}
    [rb]?(['"`]_*+['"`])(?=[ \t]*+(?:[,)\];}\n]|or\b|\Z))""",
    re.VERBOSE,
)
# A first argument that is a list or a string may have any length.
_ARGUMENTS: Final = lazy_regex.compile(
    rf"""(?:[\s(]*+(?:\[[^\[\]()]*+|[rb]?['"`]_*+))?[^)]{{0,{_ARGUMENT_CHARACTERS}}}"""
)
_HOME: Final = lazy_regex.compile(
    r"[\s(]*+(?:[\w.]{0,20}\.)?(?:home|homedir)(?:\(\))?\s*+(?:[,);]|\Z)"
)
_NAME: Final = lazy_regex.compile(r"[\s(]*+(\$?\w++)\s*+[,)]")
_ASSIGNMENT: Final = lazy_regex.compile(r"(?<![\w.$])(\$?\w++) ?= ?")
_RECEIVER: Final = lazy_regex.compile(r"(\w{1,60})(?:\.objects|\.query|\(\)|\.all|\))*+\Z")
_DELETES: Final = lazy_regex.compile(r"(?i)\A[^)]*method\W?: ?\Wdelete")
_THROWAWAY: Final = (":memory:", "sqlite://'", 'sqlite://"', "tempfile", "mkdtemp", "configure(")


class _Code:
    def __init__(self, text: str) -> None:
        self.text = text
        self.bare = _NOT_CODE.sub(_blank, text)
        """As long as the text. Comments are spaces, and the insides of strings underscores."""
        self.moves = "chdir" in self.bare
        self.is_throwaway = any(word in text for word in _THROWAWAY)
        self._values: dict[int, str] = {}
        """By where they start. Many calls may share one, of any length."""

    @cached_property
    def assignments(self) -> dict[str, list[int]]:
        """Where each of a variable's values starts."""
        starts: dict[str, list[int]] = {}
        for found in _ASSIGNMENT.finditer(self.bare):
            starts.setdefault(found[1], []).append(found.end())
        return starts

    def calls(self, words: list[str], cut: list[str]) -> Iterator[tuple[int, int]]:
        for word in words:
            ending = r"(?!\w)" * word[-1].isalnum()
            opening = r"(?<![\w$])" * word[0].isalnum()
            call = re.escape(word).replace(r"\{", r"\s*\{\s*").replace(r"\(", r"\s*\(")
            spans = [each.span() for each in re.finditer(opening + call + ending, self.bare)]
            if len(spans) > MAX_VALUES:
                del spans[MAX_VALUES - LAST_KEPT : -LAST_KEPT]
                cut.append("code")
            yield from spans

    def argument(self, at: int, follow: bool = True) -> str:
        """The string that starts here, or that the variable here was last given."""
        if found := _LITERAL.match(self.bare, at):
            return self.text[found.start(1) : found.end(1)].strip(found[1][0])
        if _HOME.match(self.bare, at):
            return "~"
        if follow and (name := _NAME.match(self.bare, at)):
            starts = self.assignments.get(name[1], [])
            if before := bisect(starts, at):
                if (start := starts[before - 1]) not in self._values:
                    self._values[start] = self.argument(start, follow=False)
                return self._values[start]
        return ""


def _blank(found: re.Match[str]) -> str:
    text = found[0]
    return (
        f"{text[0]}{'_' * (len(text) - 2)}{text[0]}"[: len(text)] if found[1] else " " * len(text)
    )


_read = lru_cache(maxsize=4)(_Code)


def _calls(match: Match, context: Context) -> Iterator[tuple[_Code, int, int]]:
    command, entry = match.command, match.entry
    given = values(command.options, *entry.named.split()) or match.rest[:1] * bool(entry.when)
    text = "\n".join([*given, command.step.stdin or ""])
    if words := [word for word in entry.words.split() if word.partition("(")[0] in text]:
        code = _read(text[:_READ_CHARACTERS])
        if len(text) > _READ_CHARACTERS:
            context.cut.append("code")
        yield from ((code, start, end) for start, end in code.calls(words, context.cut))


def removes(match: Match, context: Context) -> Iterator[Hazard]:
    step = match.command.step
    for code, start, end in _calls(match, context):
        if code.moves:
            return
        path = code.argument(end)
        call = code.bare[start : end + len(path[:MAX_PATH]) + 200].partition("\n")[0]
        recursive = any(word in call for word in ("tree", "rm_r", "recursive", "_dir", "_entry"))
        if not path and (receiver := code.bare.rfind("Path(", max(0, start - 200), start)) >= 0:
            path = code.argument(receiver) if code.bare[start - 1] == ")" else ""
        if path and "{" not in path:
            yield files.deletion(step, path, recursive, context)


def runs(match: Match, context: Context) -> Iterator[Hazard]:
    outer, seen = match.command.step, set()
    for code, _, end in _calls(match, context):
        call = found[0] if (found := _ARGUMENTS.match(code.bare, end)) else ""
        if "cwd" in call or code.moves:
            continue
        command = code.argument(end)
        if command and " " not in command:  # a list of words
            spans = (each.span() for each in _STRINGS.finditer(call.partition("]")[0]))
            command = shlex.join(code.text[end + a + 1 : end + b - 1] for a, b in spans)
        if "{" in command or command in seen:
            continue
        seen.add(command)
        if (script := shell.read(command)).cut:
            context.cut.append("text")
        for step in script.steps:
            cwd = resolve(outer.cwd, step.cwd) if step.cwd else outer.cwd
            # Code within code is not followed, so that no text multiplies the work.
            if step.name not in PYTHONS and step.name not in match.entry.programs.split():
                yield from match.judge(replace(step, cwd=cwd, where=outer.where), context)


def requests(match: Match, context: Context) -> Iterator[Hazard]:
    for code, start, end in _calls(match, context):
        options = code.text[end : end + _ARGUMENT_CHARACTERS].partition(";")[0]
        if code.text[start:end].endswith("delete") or _DELETES.search(options):
            address = code.argument(end)
            yield from services.of_address(address, context) if "://" in address else ()
        elif len(options) == _ARGUMENT_CHARACTERS and ")" not in options:
            context.cut.append("code")


def executes(match: Match, context: Context) -> Iterator[Hazard]:
    calls = list(_calls(match, context))
    if calls:
        code = calls[0][0]
        files_named = (code.argument(end) for _, end in code.calls(["connect"], context.cut))
        scratch = (
            match.routine
            or code.is_throwaway
            or any(
                sql.is_own_file(match.command.step, file, context) for file in files_named if file
            )
        )
        texts, room = [], len(code.text) + MAX_EXPANDED
        for text in (code.argument(end) for *_, end in calls):
            if len(text) > room:
                context.cut.append("code")
            else:
                texts.append(text)
                room -= len(text)
        yield from sql.judge(";".join(texts), context, scratch)


def empties(match: Match, context: Context) -> Iterator[Hazard]:
    for code, start, _ in _calls(match, context):
        before = code.bare[max(0, start - 120) : start].rpartition("\n")[2]
        if any(word in before for word in ("where", "filter", "find")):
            continue
        name = found[1].lower() if (found := _RECEIVER.search(before)) else ""
        routine = match.routine or code.is_throwaway or context.owns("table", name)
        table = "" if name == "db" else name
        yield hazard(match.entry.kind, name, routine, table, sorts="table rows" * bool(table))


def typed(match: Match, context: Context) -> Iterator[Hazard]:
    """A store's own commands, as arguments or one a line. The entry's words are those commands."""
    lines = match.rest[:1] or (match.command.step.stdin or "").splitlines()
    words = match.entry.words.split()
    if any(line.strip().partition(" ")[0].lower() in words for line in lines):
        yield hazard(match.entry.kind, match.entry.called, match.routine, "")
