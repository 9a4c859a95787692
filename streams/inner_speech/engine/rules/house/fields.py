"""What a house rule's expressions can read."""

from collections.abc import Callable
from functools import cache
from typing import Any, Final, NamedTuple

from inner_speech import shell
from inner_speech.facts import effects
from inner_speech.facts.conditions import outputs
from inner_speech.facts.conditions.expression import Scope, Variable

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
    steps = shell.read(command).steps if (command := view.facts.command) else ()
    return [{"program": step.name, "args": step.argv[1:]} for step in steps]


def _files(view: Any) -> list[str]:
    return effects.files(view.facts.effect, view.event.args)


def _file_names(view: Any) -> list[str]:
    return [path.replace("\\", "/").rpartition("/")[2] for path in _files(view)]


# From the cheapest to the dearest, which is the order in which guards ask for them.
FIELDS: Final = {
    "call.tool": _Field("string", _CALL, lambda view: view.event.tool),
    "message.role": _Field("string", _SAID, lambda view: view.event.role, ("user", "assistant")),
    "message.final": _Field("bool", _SAID, lambda view: bool(view.event.final)),
    "task.outcome": _Field(
        "string",
        _END,
        lambda view: view.event.outcome or "unknown",
        ("success", "failure", "unknown"),
    ),
    "task.agent": _Field("string", EVENTS, lambda view: view.agent),
    "task.phase": _Field("string", EVENTS, lambda view: view.workspace.phase),
    "task.calls": _Field("int", EVENTS, lambda view: view.workspace.calls),
    "task.edited": _Field("bool", EVENTS, lambda view: view.workspace.checks.changed_at > 0),
    "task.tested": _Field("bool", EVENTS, _tested),
    "call.command": _Field("string", _CALL, lambda view: view.facts.command or ""),
    "call.args": _Field("dyn", _CALL, lambda view: view.event.args),
    "call.ok": _Field("bool", _RAN, lambda view: view.facts.result.state == "ok"),
    "call.failed": _Field("bool", _RAN, lambda view: view.facts.result.state == "failed"),
    "call.exit_code": _Field("int", _RAN, lambda view: view.event.exit_code),
    "call.edits": _Field("bool", _CALL, lambda view: view.facts.effect.edits),
    "call.reads": _Field("bool", _CALL, lambda view: view.facts.effect.reads),
    "call.tests": _Field("bool", _CALL, lambda view: view.facts.effect.tests),
    "call.steps": _Field("list<map>", _CALL, _steps, ("program", "args")),
    "call.files": _Field("list<string>", _CALL, _files),
    "call.file_names": _Field("list<string>", _CALL, _file_names),
    "message.text": _Field("string", _SAID, lambda view: view.event.text),
    "call.output": _Field("string", _RAN, lambda view: view.event.output),
    "result": _Field("dyn", _RAN, lambda view: outputs.parsed(view.event.output)),
}
_READ: Final = {name: field.read for name, field in FIELDS.items()}


class Fields(dict[str, Any]):
    """Of one event. Each is read when it is first asked for."""

    __slots__ = ("view",)
    view: Any

    def __missing__(self, name: str) -> Any:
        value = self[name] = _READ[name](self.view)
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
