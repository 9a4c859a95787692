"""Builds events, as plain fields, for files, hooks, spans and adapters alike.

So one run gives the same events by whichever way it reaches us. What we ourselves put into a
conversation is never read back as the user's words or as a tool's.
"""

from typing import Any, NamedTuple

from inner_speech.formats import own_text
from inner_speech.formats.results import Result

Fields = dict[str, Any]


class Call(NamedTuple):
    tool: str | None
    args: Any
    id: str | None

    def intent(self) -> Fields:
        return {"type": "intent", "tool": self.tool, "args": self.args, "call_id": self.id}

    def action(self, result: Result, batch_id: str | None = None) -> Fields:
        return self.intent() | {"type": "action", **result._asdict(), "batch_id": batch_id}


def message(role: str, text: str | None) -> Fields | None:
    """None if nothing was said."""
    if text and role == "user":
        text = own_text.without_cues(text)
    return {"type": "message", "role": role, "text": text} if text and text.strip() else None


def handoff(summary: str | None) -> Fields:
    return {"type": "handoff", "summary": summary or None}
