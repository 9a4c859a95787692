"""Shows what the engine made of each record of a task."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, Final, NamedTuple

from inner_speech.cli.views import display, masking

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

    from inner_speech.engine import Decision
    from inner_speech.protocol import Cue, Event, Feedback, Outcome

_CHARACTERS: Final = 160
_INDENT: Final = 9

_WHY: Final = {
    "no-trigger": "not enough for a cue",
    "low-risk": "the action is routine and can be undone",
    "repeats-instructions": "the agent has just been told this",
    "no-material-change": "it would not change what the agent does",
    "recently-rejected": "the agent turned this down, and nothing is new",
    "waiting": "the task is waiting for something outside",
    "not-worth-the-cost": "the interruption would cost more than the mistake",
    "cooldown": "this was said not long ago",
    "deferred": "the agent put this off, and its review is not due",
    "budget": "the task has had all the cues that it may",
    "incident": "the failure is part of a fleet incident",
    "off": "the rule is rolled out as off for this task",
    "shadow": "the rule is in shadow, so the cue was only recorded",
    "holdout": "the task is held out, so the cue was only recorded",
    "delegated": "the observer was asked to speak instead",
    "outranked": "a more pressing cue took this event",
}
# The fields that say the most about each type of record, in the order shown.
_TELLING: Final = (
    *("goal", "role", "confidence", "text", "tool", "args", "kind", "id", "status", "statement"),
    *("output", "name", "summary", "on", "verdict", "outcome", "review_condition"),
)


class Entry(NamedTuple):
    """A record, cut down to what is shown, and what followed from it."""

    revision: int | None
    """Absent for an outcome and for a repeated event."""
    type: str
    agent_id: str | None
    summary: str
    failed: bool
    decision: "Decision"

    @property
    def is_notable(self) -> bool:
        d = self.decision
        return bool(d.findings or d.changes or d.feedback or d.failed_rules or d.ignored)


def entry_of(record: "Event | Outcome", revision: int, decision: "Decision") -> Entry:
    applied = decision.cue is not None or decision.silence is not None
    failed = getattr(record, "status", None) == "error"
    agent = getattr(record, "agent_id", None) or None
    # Before any cut, which could leave half a secret.
    summary = _summary(masking.redactor().apply(record))
    return Entry(revision if applied else None, record.type, agent, summary, failed, decision)


def as_json(task: tuple[str, str], entry: Entry) -> bytes:
    from inner_speech.wire import to_json

    decision = entry.decision
    fields = {
        "task_id": task[1],
        "fleet": task[0],
        "agent_id": entry.agent_id,
        "workspace_revision": entry.revision,
        "type": entry.type,
        "summary": entry.summary,
        "findings": [
            {"rule": found.rule, "trigger": _masked(found.trigger), "withheld": found.withheld}
            for found in decision.findings
        ],
        "cue": decision.cue and json.loads(to_json(decision.cue)),
        "silence": decision.silence,
        "changes": [
            change.model_dump(include={"cue_id", "rule", "status", "status_reason"})
            for change in decision.changes
        ],
        "feedback": [json.loads(to_json(feedback)) for feedback in decision.feedback],
        "ignored": decision.ignored,
        "failed_rules": dict(decision.failed_rules),
    }
    return json.dumps({key: value for key, value in fields.items() if value}).encode()


def view(entry: Entry) -> "Iterator[RenderableType]":
    from rich.text import Text

    line = Text(no_wrap=True, overflow="ellipsis")
    line.append(f"{entry.revision or '':>5}  ", "dim")
    line.append(f"{entry.type:<14}", "red" if entry.failed else "bold")
    if entry.agent_id:
        line.append(f"({display.safe(entry.agent_id, 24)}) ", "cyan")
    line.append(entry.summary)
    yield display.Indented(line, 0)
    if entry.decision.cue:
        yield display.cue_view(entry.decision.cue, with_task=False, indent=_INDENT)
    for consequence in _consequences(entry.decision):
        yield display.Indented(consequence, _INDENT)


def _consequences(decision: "Decision") -> "Iterator[Text]":
    from rich.text import Text

    if decision.ignored:
        yield Text(f"ignored as a {decision.ignored.replace('-', ' ')}", "dim")
    for found in decision.findings:
        if found.withheld:
            saw = display.safe(f"{found.rule} saw: {_masked(found.trigger)}")
            why = _WHY.get(found.withheld, "")
            if found.withheld == "no-trigger":
                yield Text(f"{saw}; {why}", "dim")
            else:
                yield Text(f"{saw}; withheld ({found.withheld}): {why}".rstrip(": "), "magenta")
    for rule, error in decision.failed_rules:
        yield Text(display.safe(f"{rule} raised {error}, and was skipped"), "red")
    for change in decision.changes:
        cause = change.status_reason or change.review_condition
        moved = f"{_which(change)} is now {change.status}{f' ({cause})' if cause else ''}"
        yield Text(display.safe(moved, 2 * _CHARACTERS), "green")
    for feedback in decision.feedback:
        verb = "is followed by" if feedback.verdict_source == "inferred" else "is judged"
        said = f"{_which(feedback)} {verb} {display.feedback_text(feedback)}"
        yield Text(display.safe(said), "green")


def _masked(trigger: str) -> str:
    """A user's own rule may quote anything."""
    return str(masking.redactor().mask(trigger))


def _which(cue: "Cue | Feedback") -> str:
    return f"the {cue.rule} cue of event {cue.workspace_revision}"


def _summary(record: "Event | Outcome") -> str:
    if record.type == "plan":
        done = sum(step.status == "done" for step in record.steps)
        return f"{display.counted(len(record.steps), 'step')}, {done} done"
    if record.type == "council":
        return display.excerpt(
            "; ".join(f"{vote.member}: {vote.position}" for vote in record.votes), _CHARACTERS
        )
    parts = []
    for field in _TELLING:
        if (value := getattr(record, field, None)) is not None:
            # An action's arguments give way to its result.
            room = 50 if field == "args" and record.type == "action" else _CHARACTERS
            text = display.excerpt(_arguments(value) if field == "args" else value, room)
            parts.append(f"-> {text}" if (record.type, field) == ("action", "status") else text)
    return display.safe("  ".join(filter(None, parts)), _CHARACTERS)


def _arguments(args: Any) -> str:
    if isinstance(args, dict) and len(args) == 1:
        (args,) = args.values()
    return args if isinstance(args, str) else json.dumps(args, ensure_ascii=False)
