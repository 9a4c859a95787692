"""What a tool is for: by the policy's tables, the built-in ones, its annotations, or its name."""

import re
import tomllib
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import Any, Final, Literal

from msgspec import Struct
from msgspec.structs import replace

from inner_speech.facts import quoting
from inner_speech.facts.conditions import outputs
from inner_speech.facts.conditions.expression import Expression
from inner_speech.protocol import Action, Intent
from inner_speech.protocol.policy import ToolEffect, ToolPolicy

BUILT_IN: Final = tomllib.loads(Path(__file__).with_name("catalog.toml").read_text("utf-8"))
ARGUMENTS: Final = {name: tuple(keys.split()) for name, keys in BUILT_IN["arguments"].items()}

_GUESS: Final = BUILT_IN["guess"]
_WORDS_FOR: Final = {k: frozenset(words.split()) for k, words in _GUESS.items() if k != "verbs"}
_VERBS: Final = {verb: of for of, verbs in _GUESS["verbs"].items() for verb in verbs.split()}
_WORDS: Final = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_NAMESPACE: Final = re.compile(r"\A(?:functions|default_api)[.:]")
"""What OpenAI's and Google's models put before the name of any tool."""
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
    """The arguments that may hold the id of a job or, if it `starts` one, the result's keys."""
    exit_status: bool = True
    """The call's status is that of the command or the job, and not just of the tool."""
    irreversible: bool = False
    """The policy, or the tool's server, says that no call of it can be undone."""
    starts: bool = False
    same: tuple[str, ...] = ()
    """The arguments that alone make two calls the same."""
    failed_when: Expression | None = None
    is_refined: bool = False
    """It has one of the four above, which few tools do."""
    source: Literal["policy", "built-in", "annotations", "name", "nothing"] = "nothing"
    """What gave its effect."""
    table: str = ""
    """The glob that did, for a table."""


def words_of(tool: str) -> list[str]:
    """The words of a tool's own name, without the name of the server that offers it."""
    own = _NAMESPACE.sub("", tool.rpartition("__")[2][:_NAME_CHARACTERS])
    return [word.lower() for word in _WORDS.findall(own)]


@lru_cache(maxsize=4_096)
def is_named(tool: str, globs: tuple[str, ...]) -> bool:
    """As a table of tools is matched: by the whole name, or by the tool's own words."""
    names = _names(tool, words_of(tool))
    return any(_matches(name, glob.lower()) for glob in globs for name in names)


def _names(tool: str, words: list[str]) -> tuple[str, str]:
    return tool[-_NAME_CHARACTERS:].lower(), "_".join(words)


class Catalog:
    """One fleet's tools. Fleets differ, so nothing that depends on one is cached for all."""

    def __init__(self, tools: Mapping[str, ToolPolicy] | None = None) -> None:
        """Raises `BadExpression`, though only once a tool with a bad `failed_when` is seen."""
        own = {
            globs: table.model_dump(exclude_defaults=True) for globs, table in (tools or {}).items()
        }
        self._tables: list[tuple[str, dict[str, Any]]] = [
            (glob.strip().lower(), table | {"source": source})
            for source, tables in (("policy", own), ("built-in", BUILT_IN["tools"]))
            for globs, table in tables.items()
            for glob in globs.split("|")
        ]
        self.meaning = lru_cache(maxsize=4_096)(self._meaning)

    def of_call(self, call: Intent | Action) -> Meaning:
        if (said := call.annotations) is None:
            return self.meaning(call.tool)
        return self.meaning(call.tool, said.read_only, said.destructive, said.idempotent)

    def _meaning(self, tool: str, *annotations: bool | None) -> Meaning:
        """Tables that match lie over one another, down to the first that gives an effect."""
        words = words_of(tool)
        whole, own = _names(tool, words)
        stated: dict[str, Any] = {}
        for glob, table in self._tables:
            if _matches(whole, glob) or _matches(own, glob):
                stated = table | stated
                if "effect" in table:
                    return _refined(_usual(tool, table["effect"], table["source"], glob), stated)
        guess = _guessed(tool, words)
        return _refined(_annotated(guess, *annotations) if annotations else guess, stated)


def _matches(name: str, glob: str) -> bool:
    # Most globs are plain names, or have a part that rules a name out before any is compiled.
    parts = glob.split("*")
    if "?" not in glob and "[" not in glob and not all(map(name.__contains__, parts)):
        return False
    return name == glob or fnmatchcase(name, glob)


def _usual(tool: str, effect: ToolEffect, source: Any, glob: str) -> Meaning:
    return Meaning(
        name=quoting.name(tool),
        effect=effect,
        command=(*ARGUMENTS["command"], *ARGUMENTS["loose_command"]) if effect == "shell" else (),
        takes_text=effect == "shell",
        path=ARGUMENTS["path"] if effect == "edit" else (),
        job=ARGUMENTS["job"] if effect in ("poll", "stop") else (),
        source=source,
        table=glob,
    )


def _refined(meaning: Meaning, stated: dict[str, Any]) -> Meaning:
    changes = {
        key: tuple(value) if type(value) is list else value
        for key, value in stated.items()
        if key not in ("effect", "source")
    }
    if "failed_when" in changes:
        changes["failed_when"] = outputs.failure(stated["failed_when"])
    if changes.get("starts"):
        changes.setdefault("job", ARGUMENTS["job"])
    meaning = replace(meaning, **changes)
    is_refined = meaning.irreversible or meaning.starts or meaning.same or meaning.failed_when
    return replace(meaning, is_refined=bool(is_refined))


def _annotated(
    guess: Meaning, read_only: bool | None, destructive: bool | None, idempotent: bool | None
) -> Meaning:
    """A server's word counts for more than a name's. A command still speaks for itself."""
    effect = guess.effect
    if guess.takes_text or effect == "pause" or (read_only, destructive, idempotent) == (None,) * 3:
        return guess
    if read_only:
        effect = effect if effect in ("verify", "watch") else "read"
        job = ARGUMENTS["job"]
        return replace(guess, effect=effect, path=(), job=job, source="annotations")
    changes = read_only is False or destructive
    if effect == "once" and idempotent:
        effect = "write"
    elif effect in ("unknown", "read") and changes and not guess.command:
        effect = "once" if idempotent is False and not destructive else "write"
    # MCP calls any overwriting destructive, which an edit or an update is meant to do.
    irreversible = bool(destructive) and guess.effect in ("unknown", "undo", "once")
    irreversible = irreversible and not guess.command
    if effect == guess.effect and not irreversible:
        return guess
    return replace(guess, effect=effect, irreversible=irreversible, job=(), source="annotations")


def _guessed(tool: str, words: list[str]) -> Meaning:
    def has(kind: str) -> bool:
        return not _WORDS_FOR[kind].isdisjoint(words)

    effect: Any = "unknown"
    verb = next((word for word in words if word in _VERBS), None)
    if _VERBS.get(verb or "") == "read" and "and" in words[:-1]:
        # As in `find_and_book`: the look only leads up to the act.
        then = words[words.index("and") + 1]
        if then in _VERBS or then in _WORDS_FOR["once_if_first"]:
            words, verb = words[words.index(then) :], then if then in _VERBS else None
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
        source="name" if effect != "unknown" or command else "nothing",
    )
