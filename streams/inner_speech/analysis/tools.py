"""The tools that some events call, what each is taken for, and why."""

import glob
import json
import re
from dataclasses import dataclass, field
from typing import Any, Final

from inner_speech.engine import Engine
from inner_speech.facts import effects
from inner_speech.facts.catalog import Meaning
from inner_speech.facts.conditions import outputs
from inner_speech.facts.packaging import unpacked
from inner_speech.protocol import Action, Event, Intent, Outcome
from inner_speech.redaction import scrub

TOOLS: Final = 10_000
_KEYS: Final = 12
_SAMPLES: Final = 50
_PLAIN_KEY: Final = re.compile(r"[A-Za-z_][\w-]{0,39}")
_WHY: Final = {
    "policy": 'the policy\'s table "{}"',
    "built-in": 'the built-in table "{}"',
    "annotations": "its server's annotations",
    "name": "a guess from its name",
    "nothing": "nothing tells",
}
_PREFACE: Final = """\
# Give each tool its effect: read, edit, write, once, undo, verify, shell, run, poll, stop, watch,
# pause, plan or think. It may also have irreversible, starts, same and failed_when.
"""


@dataclass
class Tool:
    name: str
    fleet: str | None
    """Only for a fleet that has tables of tools of its own."""
    meaning: Meaning
    has_table: bool
    """The policy has its starter already, and TOML allows no second."""
    intents: int = 0
    actions: int = 0
    carries: str = ""
    """`shell` or `edit`, if a call had the argument that such a guess depends on."""
    arguments: dict[str, None] = field(default_factory=dict)
    result_keys: dict[str, None] = field(default_factory=dict)

    @property
    def calls(self) -> int:
        return max(self.intents, self.actions)

    @property
    def effect(self) -> str:
        return self.carries or self.meaning.effect

    @property
    def is_unknown(self) -> bool:
        return self.effect == "unknown" and self.meaning.source in ("name", "nothing")

    @property
    def why(self) -> str:
        return _WHY["nothing" if self.is_unknown else self.meaning.source].format(
            self.meaning.table
        )

    @property
    def details(self) -> list[str]:
        meaning = self.meaning
        said = {
            "irreversible": meaning.irreversible,
            "starts a job": meaning.starts,
            f"same by {', '.join(meaning.same)}": meaning.same,
            "has failed_when": meaning.failed_when,
        }
        return [words for words, holds in said.items() if holds]

    def as_json(self) -> dict[str, Any]:
        return {
            "tool": self.name,
            "fleet": self.fleet,
            "calls": self.calls,
            "effect": self.effect,
            "details": self.details,
            "source": "nothing" if self.is_unknown else self.meaning.source,
            "why": self.why,
            "arguments": list(self.arguments),
            "result_keys": list(self.result_keys),
        }


class Inventory:
    def __init__(self, engine: Engine, fleet: str | None = None) -> None:
        self._engine, self._only = engine, fleet
        self._tools: dict[tuple[str | None, str], Tool] = {}
        self.left_out = 0
        """Calls to tools past the first `TOOLS`."""

    def add(self, event: Event | Outcome) -> None:
        if not isinstance(event, Intent | Action) or self._only not in (None, event.task[0]):
            return
        event = unpacked(event)
        fleet = event.task[0]
        key = fleet if "tools" in self._engine.policy.fleets.get(fleet, ()) else None, event.tool
        meaning = self._engine.rulebook(fleet).catalog.of_call(event)
        if (tool := self._tools.get(key)) is None:
            if len(self._tools) >= TOOLS:
                self.left_out += 1
                return
            name = scrub(event.tool)
            has_table = _glob_for(name) in self._engine.rulebook(fleet).policy.tools
            tool = self._tools[key] = Tool(name, key[0], meaning, has_table)
        if event.annotations:
            tool.meaning = meaning
        if effects.command_of(meaning, event.args) is not None:
            tool.carries = "shell"
        elif meaning.path and not tool.carries and effects.read(meaning, event.args).edits:
            tool.carries = "edit"
        _note_keys(tool.arguments, event.args)
        if isinstance(event, Intent):
            tool.intents += 1
        else:
            tool.actions += 1
            if tool.actions <= _SAMPLES and tool.effect != "shell":
                _note_keys(tool.result_keys, outputs.parsed(event.output))

    def tools(self) -> list[Tool]:
        """The most called first."""
        return sorted(self._tools.values(), key=lambda t: (-t.calls, t.name, t.fleet or ""))


def starter(tools: list[Tool]) -> str:
    """Tables for the unknown ones, which change nothing until their effects are filled in."""
    tables: dict[str, str] = {}
    for tool in tools:
        if tool.is_unknown and not tool.has_table:
            fleet = f"fleets.{_quoted(tool.fleet)}." if tool.fleet else ""
            lines = [f"[{fleet}tools.{_quoted(_glob_for(tool.name))}]"]
            for what, keys in ("Arguments", tool.arguments), ("Its results", tool.result_keys):
                lines += [f"# {what}: {', '.join(keys)}"] if keys else []
            tables.setdefault(lines[0], "\n".join([*lines, '# effect = "read"\n']))
    return "\n".join([_PREFACE, *tables.values()]) if tables else ""


def _note_keys(keys: dict[str, None], value: Any) -> None:
    """Only what reads as a field's name, since some results are keyed by data."""
    if type(value) is dict and len(keys) < _KEYS:
        for key in list(value)[:_KEYS]:
            if key not in keys and _PLAIN_KEY.fullmatch(str(key)) and scrub(key) == key:
                keys[key] = None


def _glob_for(name: str) -> str:
    # No glob can hold the "|" that joins them, and a terminal should be shown no control.
    plain = (c.isprintable() and c not in "| " for c in name[-200:])
    return "".join(glob.escape(c) if ok else "?" for c, ok in zip(name[-200:], plain, strict=True))


def _quoted(key: str) -> str:
    return "".join(
        c if c.isprintable() else f"\\U{ord(c):08x}" for c in json.dumps(key, ensure_ascii=False)
    )
