"""What the three agents' hooks have in common.

A hook says less than the agent's own session file: Codex's has no exit code, and Gemini CLI's no
call id. So the hook command sends the file's last lines along. The file's reader turns them into
events, and those that no hook has reported go first.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Final, Literal, NamedTuple

from cachetools import FIFOCache

from inner_speech.formats import content, events
from inner_speech.formats.circumstances import Spent
from inner_speech.formats.conversation import Conversation
from inner_speech.formats.events import Fields, ToolCall
from inner_speech.formats.values import Value
from inner_speech.protocol import Cue
from inner_speech.protocol.events import CIRCUMSTANCES

_CUES_KEPT: Final = 16
_NOTES_KEPT: Final = 256

Moment = Literal["prompt", "before-call", "after-call", "stop", "aside"]
"""When a hook runs. At an `aside`, no answer reaches the model."""


class SessionNotes:
    """The little that one session's hooks leave for its later ones. To lose it costs precision."""

    def __init__(self) -> None:
        self._flags: FIFOCache[int, bool] = FIFOCache(_NOTES_KEPT)
        self.cues: FIFOCache[str, Cue] = FIFOCache(_CUES_KEPT)
        """By call under way, the one that the hook before the call could not carry."""
        self.phases = events.Phases()
        self.uncounted: Spent | None = None
        """The cost of a call that gave no event. It goes with the next."""

    def __contains__(self, key: object) -> bool:
        return hash(key) in self._flags

    def get(self, key: str | None) -> bool | None:
        return self._flags.get(hash(key))

    def put(self, key: str, flag: bool = True) -> None:
        self._flags[hash(key)] = flag


@dataclass
class Payload:
    data: Fields
    notes: SessionNotes
    recent: list[Fields]
    """The events at the end of the session's file, if that was sent."""
    batches: bool
    """Claude Code was set up to report each call in `PostToolBatch` too."""

    def missed(self, but: str | None = None) -> list[Fields]:
        """What has happened by the file, though no hook has said so, except of one call."""
        return [
            event
            for event in self.recent
            if event["type"] != "intent"
            and not is_unanswered(event)
            and not (but and event.get("call_id") == but)
            and event_id(event) not in self.notes
        ]

    def recorded(self, kind: str, call_id: str | None) -> Fields | None:
        found = (e for e in self.recent[::-1] if e["type"] == kind and e["call_id"] == call_id)
        return next(found, None) if call_id else None

    def completed(self, event: Fields) -> Fields:
        """With what only the file knows of a call: its model, its cost and its annotations."""
        told = self.recorded(event["type"], event.get("call_id"))
        if not (told and (is_unanswered(told) or event_id(told) == event_id(event))):
            return event
        return {name: told[name] for name in CIRCUMSTANCES if name in told} | event


@dataclass
class Heard:
    moment: Moment
    events: list[Fields | None] = field(default_factory=list)
    missed: list[Fields] = field(default_factory=list)
    ends_task: bool = False
    agent_id: str | None = None
    """Where the payload does not name it."""


class Vendor(NamedTuple):
    hooks: Mapping[str, Callable[[Payload], Heard]]
    fields: frozenset[str]
    """All that its payloads are known to have, used or not."""
    hold: Callable[[str], Fields]
    advises_before_call: bool = True
    """Whether an answer that lets a call run can carry a cue."""
    session: Callable[[Iterable[Value]], Conversation] | None = None
    mode: Callable[[Fields, list[Fields]], list[Fields]] | None = None
    """From a payload and the file's events, the phase that the agent's mode stands for."""
    cost: Callable[[Fields, Iterable[Value]], Fields] | None = None
    """With no `session`: from a payload and the file, fields for the hook's first event."""


def recent_events(told: list[Fields]) -> list[Fields]:
    """Those since the user last spoke. Earlier ones may be from before we were connected."""
    found = [e for e in told if e["type"] not in ("task_started", "phase")]
    spoke = [i for i, event in enumerate(found) if event.get("role") == "user"]
    if spoke:
        # A compaction that a prompt sets off is written ahead of it.
        before = [event for event in found[: spoke[-1]][-1:] if event["type"] == "handoff"]
        found = before + found[spoke[-1] + 1 :]
    # The reader numbers batches from wherever it began, so each is named for its first call.
    order = {event.get("call_id"): None for event in found if event["type"] == "intent"}
    batch_of = {e.get("call_id"): e.get("batch_id") for e in found if e["type"] == "action"}
    first = {batch_of.get(call_id): call_id for call_id in reversed(order)}
    for event in found:
        event.pop("agent_id", None)
        if event["type"] in ("intent", "action"):
            call_id, batch = event.setdefault("call_id", None), event.get("batch_id")
            if event["type"] == "action":
                event["batch_id"] = first.get(batch) if batch else call_id
    return found


def is_unanswered(event: Fields) -> bool:
    return event.get("status") == "running" and not (event.get("job_id") or event.get("output"))


def event_id(event: Fields) -> str | None:
    """The same whichever hook reports the event, so that it counts once."""
    if call_id := event.get("call_id"):
        return f"{'start' if event.get('status') == 'running' else event['type']}-{call_id}"
    if at := event.get("at"):
        return f"{event['type']}-{content.digest([at, event.get('text')])}"
    return None


def call_in(data: Fields) -> ToolCall:
    name, call_id = content.name(data.get("tool_name")), content.name(data.get("tool_use_id"))
    return ToolCall(name, data.get("tool_input"), call_id)


def final_message(payload: Payload, text: str) -> Heard:
    """The file has each message by itself, where a hook may have run a turn's together."""
    last = payload.recent[-1] if payload.recent else {}
    if last.get("type") == "message" and text.rstrip().endswith(last["text"].strip()):
        missed = [event for event in payload.missed() if event is not last]
        return Heard("stop", [last | {"final": True}], missed)
    return Heard("stop", [events.message("assistant", text, final=True)], payload.missed())


def mode_in_file(_: Fields, told: list[Fields]) -> list[Fields]:
    return [events.phase(event["name"]) for event in told if event["type"] == "phase"][-1:]


def session_ended(_: Payload) -> Heard:
    return Heard("aside", [{"type": "task_finished"}])


def deny_permission(text: str) -> Fields:
    said = {"permissionDecision": "deny", "permissionDecisionReason": text}
    return {"hookSpecificOutput": {"hookEventName": "PreToolUse", **said}}
