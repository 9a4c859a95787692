"""One record of a task, cut down to what a person is shown."""

import json
from datetime import datetime
from typing import Any, Final

from msgspec import Struct

from inner_speech.analysis.plain_text import counted, excerpt, safe
from inner_speech.engine import Decision
from inner_speech.protocol import Event, Outcome

CHARACTERS: Final = 160
_DETAIL_CHARACTERS: Final = 2_000

WHY: Final = {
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
    "delegated": "a model was asked, to advise or to speak instead",
    "outranked": "a more pressing cue took this event",
}
"""Each reason for silence, in words."""
# The fields that say the most about each type of record, in the order shown.
_TELLING: Final = (
    *("goal", "role", "confidence", "text", "tool", "args", "kind", "id", "status", "statement"),
    *("output", "name", "summary", "on", "verdict", "outcome", "review_condition"),
)


class ShownRecord(Struct, kw_only=True):
    """All its text is redacted."""

    revision: int | None
    """Absent for an outcome and for a repeated event."""
    type: str
    agent_id: str | None
    at: datetime | None
    policy_version: int
    summary: str
    """One printable line."""
    detail: dict[str, str]
    """The longer fields, by name, with their lines kept. A huge one keeps its two ends."""
    failed: bool
    decision: Decision

    @property
    def is_notable(self) -> bool:
        d = self.decision
        return bool(d.cue or d.findings or d.changes or d.feedback or d.failed_rules or d.ignored)


def summary(record: Event | Outcome) -> str:
    """Redact the record first, since a cut could leave half a secret."""
    if record.type == "plan":
        done = sum(step.status == "done" for step in record.steps)
        return f"{counted(len(record.steps), 'step')}, {done} done"
    if record.type == "council":
        return excerpt("; ".join(f"{v.member}: {v.position}" for v in record.votes), CHARACTERS)
    parts = []
    for field, value in _telling(record).items():
        # An action's arguments give way to its result.
        text = excerpt(value, 50 if (record.type, field) == ("action", "args") else CHARACTERS)
        parts.append(f"-> {text}" if (record.type, field) == ("action", "status") else text)
    return safe("  ".join(filter(None, parts)), CHARACTERS)


def detail(record: Event | Outcome) -> dict[str, str]:
    """Redact the record first."""
    fields, half = _telling(record), _DETAIL_CHARACTERS // 2
    if record.type == "plan":
        fields["steps"] = "\n".join(f"{step.status}: {step.text}" for step in record.steps)
    return {
        name: text if len(text) <= 2 * half else f"{text[:half]}\n…\n{text[-half:]}"
        for name, text in fields.items()
        if name in ("args", "output", "steps") or len(text) > CHARACTERS // 2
    }


def _telling(record: Event | Outcome) -> dict[str, str]:
    fields = vars(record)
    return {name: _text(fields[name]) for name in _TELLING if fields.get(name) is not None}


def _text(value: Any) -> str:
    if isinstance(value, dict) and len(value) == 1:
        (value,) = value.values()
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
