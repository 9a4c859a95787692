"""Builds events, as plain fields, for files, hooks, spans and adapters alike.

So one run gives the same events by whichever way it reaches us. What we ourselves put into a
conversation is never read back as the user's words or as a tool's.
"""

from typing import Any, Final, NamedTuple

from inner_speech.formats import noting, own_text
from inner_speech.formats.results import ResultFields

Fields = dict[str, Any]

PLAN: Final = "plan"
WORK: Final = "work"
"""The phases of an agent that has a plan mode."""

_SWITCHES: Final = {
    **dict.fromkeys(("EnterPlanMode", "enter_plan_mode"), PLAN),
    **dict.fromkeys(("ExitPlanMode", "exit_plan_mode"), WORK),
}
# Gemini CLI gives these as a success.
_STAYS_IN_PLAN: Final = ("Plan rejected", "User cancelled", "Error")
_PLACE: Final = ("task_id", "agent_id", "at", "model", "release")


class ToolCall(NamedTuple):
    tool: str | None
    args: Any
    id: str | None

    def intent(self) -> Fields:
        return {"type": "intent", "tool": self.tool, "args": self.args, "call_id": self.id}

    def action(self, result: ResultFields, batch_id: str | None = None) -> Fields:
        return self.intent() | {"type": "action", **result._asdict(), "batch_id": batch_id}


def message(role: str, text: str | None, final: bool = False) -> Fields | None:
    """None if nothing was said."""
    if text and role == "user":
        text = own_text.without_cues(text)
    if not (text and text.strip()):
        return None
    return {"type": "message", "role": role, "text": text} | ({"final": True} if final else {})


def handoff(summary: str | None) -> Fields:
    return {"type": "handoff", "summary": summary or None}


def phase(name: str) -> Fields:
    return {"type": "phase", "name": name}


def meant(event: Fields) -> list[Fields]:
    """The events to report for this one, which is nearly always just itself.

    A note is its item and no call. A call that switches plan mode is followed by the phase.
    """
    if (tool := event.get("tool")) is None:
        return [event]
    if note := noting.event_of(tool, event.get("args")):
        kept = {key: event[key] for key in (*_PLACE, "event_id", "usage") if key in event}
        return [kept | note] if event["type"] == "intent" else []
    if tool not in _SWITCHES or event.get("status") != "ok":
        return [event]
    if (event.get("output") or "").startswith(_STAYS_IN_PLAN):
        return [event]
    kept = {key: event[key] for key in _PLACE if key in event}
    kept |= {"event_id": f"phase-{event['event_id']}"} if event.get("event_id") else {}
    return [event, kept | phase(_SWITCHES[tool])]


class Phases:
    """Lets only a change of phase through, since a mode is told again and again."""

    def __init__(self) -> None:
        self._now = WORK

    def is_news(self, event: Fields) -> bool:
        if event["type"] != "phase":
            return True
        before, self._now = self._now, str(event["name"])
        return before != self._now
