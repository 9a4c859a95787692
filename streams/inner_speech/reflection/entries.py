"""An event, cut down to the bounded text that a model may be shown."""

import re
from typing import Final

import msgspec
from msgspec import Struct

from inner_speech.formats.own_text import without_cues
from inner_speech.protocol import Event
from inner_speech.redaction import scrub
from inner_speech.reflection import excerpts
from inner_speech.reflection.excerpts import cut

WHISPER_FILE: Final = "internal_monologue."
HANDING_OUT: Final = ("task_started", "user", "task_finished")
"""The kinds of entry that need no agent."""
MOST_BYTES: Final = 32 * 1024 * 1024
"""Of a partition's tasks, and of its histories."""
LEAST_BYTES: Final = MOST_BYTES // 10_000
"""What each counts for at least, which bounds their number too."""

_TEXT_CHARACTERS: Final = 500
_USER_CHARACTERS: Final = 2_000
_ARGS_CHARACTERS: Final = 180
_CITABLE: Final = re.compile(r"[\w.:/@#+=-]{1,96}")


class EventExcerpt(Struct, array_like=True):
    """Stored as an array: a new field goes last, and has a default."""

    task_id: str
    agent_id: str
    event_id: str
    received: float
    kind: str
    """The event's type, or `user` or `assistant` for a message."""
    text: str
    """Empty for an event that says nothing but what we said ourselves."""
    count: int = 0
    """Which of its task's events it is, by our own count."""
    sure: bool = False
    """Our count is known to be the engine's."""

    def ref(self, task_id: str) -> str:
        """How a cue in that task may cite it. A number is given only if it is sure."""
        if task_id == self.task_id and self.sure:
            return f"event:{self.count}"
        if task_id == self.task_id and self.event_id and is_citable(self.event_id):
            return f"event-id:{self.event_id}"
        if is_citable(self.task_id):
            return f"task:{self.task_id}"
        return "task:current" if task_id == self.task_id else "task:earlier"

    @property
    def size(self) -> int:
        return 200 + len(self.task_id) + len(self.agent_id) + len(self.event_id) + weight(self.text)


def entry_of(event: Event, received: float) -> EventExcerpt:
    """The event must have been redacted, since a cut could leave half a secret."""
    kind = event.role if event.type == "message" else event.type
    text = _text(event)
    if kind != "action":
        text = cut(text, _USER_CHARACTERS if kind == "user" else _TEXT_CHARACTERS)
    return EventExcerpt(
        event.task_id, event.agent_id or "", event.event_id or "", received, kind, text
    )


def is_citable(ref: str) -> bool:
    """A ref goes into a schema and a cue, so it must not be able to hold a sentence."""
    return _CITABLE.fullmatch(ref) is not None


def weight(text: str) -> int:
    """The most bytes that it takes in memory."""
    return len(text) * (1 if text.isascii() else 4)


def _text(event: Event) -> str:
    match event.type:
        case "task_started":
            return event.goal
        case "message":
            return without_cues(event.text)
        case "intent" | "action":
            args = "" if event.args is None else msgspec.json.encode(event.args).decode()
            # To read a whisper, or to answer it, is no news to the one who whispered.
            if event.tool == "answer_cue" or WHISPER_FILE in args:
                return ""
            call = f"{cut(scrub(event.tool), 40)} {cut(args, _ARGS_CHARACTERS)}"
            if event.type == "intent":
                return call
            failed = event.status == "error" or bool(event.exit_code)
            output = excerpts.of_output(without_cues(event.output or ""), failed)
            return f"{call} => {event.status}: {output}"
        case "plan":
            return "; ".join(f"{cut(step.text, 80)} ({step.status})" for step in event.steps[:40])
        case "claim":
            return f"with {event.confidence} confidence: {event.text}"
        case "item":
            return f"{event.kind} ({event.status or 'no status'}): {event.statement}"
        case "council":
            votes = (f"{scrub(v.member)}: {v.position}, as {v.rationale}" for v in event.votes[:20])
            return "; ".join(cut(vote, 160) for vote in votes)
        case "phase":
            return event.name
        case "handoff":
            return without_cues(event.summary or "no summary")
        case "waiting":
            return event.on
        case "task_finished":
            return event.outcome or "outcome not stated"
