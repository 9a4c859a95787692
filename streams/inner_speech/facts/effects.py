"""What one call does, as far as can be told before it runs."""

import re
import shlex
from functools import lru_cache
from typing import Any, Final

from msgspec import Struct

from inner_speech import shell
from inner_speech.facts import quoting
from inner_speech.facts.catalog import ARGUMENTS, Meaning

# A pause that is written in another language than the shell's.
_PAUSE: Final = re.compile(r"\bsleep\(|Start-Sleep\b|^timeout /t ", re.IGNORECASE)
_PAUSE_CHARACTERS: Final = 80
_WAIT_KEYS: Final = frozenset(ARGUMENTS["wait"])


class Effect(Struct, gc=False):
    approach: str
    """The tool, or the program that a shell command runs, in characters that are safe to quote."""
    reads: bool = False
    """It changes nothing."""
    edits: bool = False
    """It changes files."""
    writes: bool = False
    """It changes something other than files."""
    once: bool = False
    """What it does would happen twice if it ran twice."""
    undoes: bool = False
    tests: bool = False
    waits: bool = False
    """It lets time pass, and then looks."""
    aside: str = ""
    """`pause`, `plan` or `think`, for a call that is no attempt at anything."""
    command: str | None = None
    script: shell.Script | None = None
    paths: tuple[str, ...] = ()
    """The files that it changes."""


def read(meaning: Meaning, args: Any) -> Effect:
    command = command_of(meaning, args)
    return _of_tool(meaning, args) if command is None else _of_command(meaning, command)


def command_of(meaning: Meaning, args: object) -> str | None:
    """The shell command that a call carries, if it is one."""
    if not meaning.command:
        return None
    if not isinstance(args, dict):
        return _text(args, "") if meaning.takes_text else None
    for key in meaning.command:
        value = args.get(key)
        if isinstance(value, str):
            rest = _text(args["args"], "") if key != "args" and "args" in args else None
            return f"{value} {rest}" if rest else value
        if value:
            return _text(value, key)
    action = args.get("action")  # OpenAI's shell tools nest their arguments
    if isinstance(action, dict):
        return _text(action.get("command"), "") or _text(action.get("commands"), "commands")
    return None


def _text(value: object, key: str) -> str | None:
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple) and value:
        words = [str(word) for word in value if isinstance(word, str | int | float)]
        if len(words) == len(value):
            return "\n".join(words) if key == "commands" else shlex.join(words)
    return None


def _of_tool(meaning: Meaning, args: Any) -> Effect:
    name, kind = meaning.name, meaning.effect
    writes, waits = kind in ("write", "once", "undo"), kind == "watch"
    if type(args) is dict:
        if not (writes or kind == "edit"):
            if _is_a_pause(args.get("code") or args.get("command")):
                return Effect(name, aside="pause")
            if not _WAIT_KEYS.isdisjoint(args):
                waits = waits or any(args.get(key) for key in _WAIT_KEYS)
        if meaning.path and args.get("command") in ("view", "read"):
            return Effect(name, reads=True)
        for key in meaning.path:
            if type(path := args.get(key)) is str:
                return Effect(name, edits=True, paths=(path,))
    return Effect(
        name,
        kind in ("read", "watch"),
        kind == "edit",
        writes,
        kind == "once",
        kind == "undo",
        kind == "verify",
        waits,
        kind if kind in ("pause", "plan", "think") else "",
    )


def _of_command(meaning: Meaning, command: str) -> Effect:
    script = shell.read(command)
    reads, traits = script.reads_only, script.traits
    edits, waits, aside = traits.edits and not reads, traits.waits, ""
    if waits:
        if all(argv[0] in ("sleep", "echo") for argv in script.commands if argv):
            waits, aside = False, "pause"
    elif not (edits or reads) and _is_a_pause(command):
        aside = "pause"
    return Effect(
        _quoted(script.program) if script.program else meaning.name,
        reads,
        edits,
        traits.sends,
        traits.sends,
        False,
        traits.tests,
        waits,
        aside,
        command,
        script,
        script.writes,
    )


_quoted: Final = lru_cache(maxsize=4_096)(quoting.name)


def _is_a_pause(code: object) -> bool:
    if type(code) is not str or len(code) > _PAUSE_CHARACTERS:
        return False
    return ("leep" in code or "/t " in code) and _PAUSE.search(code) is not None
