"""What a tool is for: by the policy's tables, by the built-in ones, or last by its name's words."""

import re
import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any, Final

from msgspec import Struct

from inner_speech.facts import quoting
from inner_speech.protocol.policy import ToolEffect, ToolPolicy

BUILT_IN: Final = tomllib.loads(Path(__file__).with_name("catalog.toml").read_text("utf-8"))
ARGUMENTS: Final = {name: tuple(keys.split()) for name, keys in BUILT_IN["arguments"].items()}

_GUESS: Final = BUILT_IN["guess"]
_WORDS_FOR: Final = {k: frozenset(words.split()) for k, words in _GUESS.items() if k != "verbs"}
_VERBS: Final = {verb: of for of, verbs in _GUESS["verbs"].items() for verb in verbs.split()}
_WORDS: Final = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NAME_CHARACTERS: Final = 200


class Meaning(Struct, frozen=True, kw_only=True, gc=False):
    """What all calls of one tool have in common."""

    name: str
    """In characters that are safe to quote."""
    effect: ToolEffect
    command: tuple[str, ...] = ()
    """The arguments that may hold a shell command."""
    takes_text: bool = False
    """Arguments that are bare text are a shell command."""
    path: tuple[str, ...] = ()
    """The arguments that may name a file which it changes."""
    job: tuple[str, ...] = ()
    """The arguments that may hold the id of a job."""
    exit_status: bool = True
    """The call's status is that of the command or the job, and not just of the tool."""


def words_of(tool: str) -> list[str]:
    """The words of a tool's own name, without the name of the server that offers it."""
    return [word.lower() for word in _WORDS.findall(tool.rpartition("__")[2][:_NAME_CHARACTERS])]


class Catalog:
    """One fleet's tools. Fleets differ, so nothing that depends on one is cached for all."""

    def __init__(self, tools: Mapping[str, ToolPolicy] | None = None) -> None:
        own = [(globs, vars(table)) for globs, table in (tools or {}).items()]
        self._tables: list[tuple[str, dict[str, Any]]] = [
            (glob.strip().lower(), table)
            for globs, table in (*own, *BUILT_IN["tools"].items())
            for glob in globs.split("|")
        ]
        self.meaning = lru_cache(maxsize=4_096)(self._meaning)

    def _meaning(self, tool: str) -> Meaning:
        words = words_of(tool)
        whole, own = tool[-_NAME_CHARACTERS:].lower(), "_".join(words)
        for glob, table in self._tables:
            if _matches(whole, glob) or _matches(own, glob):
                return _stated(quoting.name(tool), table)
        return _guessed(tool, words)


def _matches(name: str, glob: str) -> bool:
    # Most globs are plain names, or have a part that rules a name out before any is compiled.
    parts = glob.split("*")
    if "?" not in glob and "[" not in glob and not all(map(name.__contains__, parts)):
        return False
    return name == glob or fnmatchcase(name, glob)


def _stated(name: str, table: dict[str, Any]) -> Meaning:
    effect = table["effect"]
    usual = (*ARGUMENTS["command"], *ARGUMENTS["loose_command"]) if effect == "shell" else ()
    return Meaning(
        name=name,
        effect=effect,
        command=tuple(table.get("command") or usual),
        takes_text=effect == "shell",
        path=tuple(table.get("path") or (ARGUMENTS["path"] if effect == "edit" else ())),
        job=tuple(table.get("job") or (ARGUMENTS["job"] if effect in ("poll", "stop") else ())),
        exit_status=table.get("exit_status", True),
    )


def _guessed(tool: str, words: list[str]) -> Meaning:
    def has(kind: str) -> bool:
        return not _WORDS_FOR[kind].isdisjoint(words)

    effect: Any = "unknown"
    verb = next((word for word in words if word in _VERBS), None)
    may_edit = verb in _WORDS_FOR["may_edit"]
    if words and _WORDS_FOR["pause"].issuperset(words):
        effect = "pause"
    elif has("watch"):
        effect, may_edit = "watch", False
    elif may_edit and has("files"):
        effect = "edit"
    elif verb:
        effect = "write" if _VERBS[verb] == "once" and has("repeatable") else _VERBS[verb]
    elif has("tests"):
        effect = "verify"
    else:
        first = next((word for word in words if word not in _WORDS_FOR["light_verbs"]), "")
        effect = "once" if first in _WORDS_FOR["once_if_first"] else effect

    # The server's name counts here: `mcp__ssh__run` is a shell.
    every = {word.lower() for word in _WORDS.findall(tool[:_NAME_CHARACTERS])}
    command: tuple[str, ...] = ()
    if is_shell := bool(every & _WORDS_FOR["shell"]):
        command = (*ARGUMENTS["command"], *ARGUMENTS["loose_command"])
    elif every & _WORDS_FOR["runner"] and not every & _WORDS_FOR["not_shell"]:
        command = ARGUMENTS["command"]
    return Meaning(
        name=quoting.name(tool),
        effect=effect,
        command=command,
        # Bare text given to `run` or `execute` could be in any language.
        takes_text=is_shell or bool(command and every & {"command", "cmd"}),
        path=ARGUMENTS["path"] if may_edit else (),
        job=ARGUMENTS["job"] if effect in ("read", "watch", "pause", "unknown") else (),
    )
