"""What a house rule's expressions can read."""

from collections.abc import Callable
from functools import cache
from operator import attrgetter
from typing import Any, Final, NamedTuple

from inner_speech.facts import effects
from inner_speech.facts.conditions import outputs
from inner_speech.facts.conditions.expression import Scope, Variable
from inner_speech.facts.conditions.guards import Path
from inner_speech.facts.conditions.sieve import Reader, beneath

_CALL: Final = ("intent", "action")
_RAN: Final = ("action",)
_SAID: Final = ("message",)
_END: Final = ("task_finished",)
EVENTS: Final = (*_CALL, *_SAID, *_END)


class _Field(NamedTuple):
    type: str
    on: tuple[str, ...]
    read: Callable[[Any], Any]
    """From a view. None is missing."""
    choices: tuple[str, ...] = ()


def _tested(view: Any) -> bool:
    checks = view.workspace.checks
    return bool(checks.passed_at > max(checks.changed_at, checks.failed_at))


def _steps(view: Any) -> list[dict[str, Any]]:
    return [{"program": step.name, "args": step.argv[1:]} for step in view.facts.script.steps]


def _edits(view: Any) -> bool:
    facts = view.facts
    # An intent's `effect` costs more, and no built-in rule asks for that of most.
    if view.event.type == "intent" and facts.command and not facts.script.traits.edits:
        return False
    return bool(facts.effect.edits)


def _command(view: Any) -> str:
    facts = view.facts
    return (view.event.type == "action" and facts.effect.command) or facts.command or ""


def _files(view: Any) -> list[str]:
    return effects.files(view.facts.effect, view.facts.event.args)


def _file_names(view: Any) -> list[str]:
    return [path.replace("\\", "/").rpartition("/")[2] for path in _files(view)]


# From the cheapest to the dearest, which is the order in which guards ask for them.
FIELDS: Final = {
    "call.tool": _Field("string", _CALL, attrgetter("event.tool")),
    "message.role": _Field("string", _SAID, attrgetter("event.role"), ("user", "assistant")),
    "message.final": _Field("bool", _SAID, lambda view: bool(view.event.final)),
    "task.outcome": _Field(
        "string",
        _END,
        lambda view: view.event.outcome or "unknown",
        ("success", "failure", "unknown"),
    ),
    "task.agent": _Field("string", EVENTS, lambda view: view.event.agent_id or ""),
    "call.command": _Field("string", _CALL, _command),
    "call.args": _Field("dyn", _CALL, attrgetter("facts.event.args")),
    "call.ok": _Field("bool", _RAN, lambda view: view.facts.result.state == "ok"),
    "call.failed": _Field("bool", _RAN, lambda view: view.facts.result.state == "failed"),
    "call.exit_code": _Field("int", _RAN, attrgetter("event.exit_code")),
    "call.edits": _Field("bool", _CALL, _edits),
    "call.reads": _Field("bool", _CALL, attrgetter("facts.effect.reads")),
    "call.tests": _Field("bool", _CALL, attrgetter("facts.effect.tests")),
    "call.steps": _Field("list<map>", _CALL, _steps, ("program", "args")),
    "call.files": _Field("list<string>", _CALL, _files),
    "call.file_names": _Field("list<string>", _CALL, _file_names),
    "message.text": _Field("string", _SAID, attrgetter("event.text")),
    "call.output": _Field("string", _RAN, attrgetter("facts.event.output")),
    "result": _Field("dyn", _RAN, lambda view: outputs.parsed(view.facts.event.output)),
    "task.phase": _Field("string", EVENTS, lambda view: view.workspace.phase),
    "task.calls": _Field("int", EVENTS, lambda view: view.workspace.calls),
    "task.edited": _Field("bool", EVENTS, lambda view: view.workspace.checks.changed_at > 0),
    "task.tested": _Field("bool", EVENTS, _tested),
}
OF_STATE: Final = ("task.phase", "task.calls", "task.edited", "task.tested")
"""The others need only a view's `event` and `facts`."""
_SHORTCUTS: Final[dict[Path, Reader]] = {
    ("call.steps", None, "program"): lambda view: [step.name for step in view.facts.script.steps],
    ("call.steps", None, "args", None): lambda view: [
        word for step in view.facts.script.steps for word in step.argv[1:]
    ],
    ("call.files", None): _files,
    ("call.file_names", None): _file_names,
}


def reader(path: Path) -> Reader:
    """For a guard, of a view."""
    field, keys = FIELDS[str(path[0])], path[1:]
    if not keys and field.type in ("string", "bool"):
        return field.read
    return _SHORTCUTS.get(path) or (lambda view: beneath(field.read(view), keys))


def hopeful_reader(path: Path) -> Reader:
    """As if the call had worked."""
    return (lambda view: True) if path == ("call.ok",) else reader(path)


class Fields(dict[str, Any]):
    """Of one event. Each is read when it is first asked for."""

    def __init__(self, view: Any) -> None:
        self._view = view

    def __missing__(self, name: str) -> Any:
        value = self[name] = FIELDS[name].read(self._view)
        return value


@cache
def scope(*events: str) -> Scope:
    """What any of those types of event has."""
    here = {name: field for name, field in FIELDS.items() if set(field.on) & set(events)}
    return Scope(
        tuple(Variable(name, field.type, field.choices) for name, field in here.items()),
        tuple(
            (name, f"is not known on {' or '.join(events)}; only {' or '.join(field.on)} has it")
            for name, field in FIELDS.items()
            if name not in here
        ),
    )
