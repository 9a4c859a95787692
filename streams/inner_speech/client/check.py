"""The local check: the engine's own rules for a call that is about to run, with no round trip.

Invariants:
- Unless a house rule holds, a call that ran is only listed, and is read if a check follows.
- Whatever is forgotten to stay within bounds makes the check more careful, never less: only calls
  are forgotten, and calls only ever show that something is the task's own.
- A hold stops a call once. The same call by the same agent then goes ahead, once, unless the user
  has said no.
- Events wait whole for the first reading of the policy, since it says what matters in them. A house
  rule that comes later meets a running task as it does in a worker, and holds nothing in doubt.
"""

from collections import OrderedDict, deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final

import msgspec
from xxhash import xxh3_64_intdigest

from inner_speech.client.drafts import build
from inner_speech.client.prompt import render, render_held
from inner_speech.client.published import CheckPolicy, Published
from inner_speech.client.track import Track
from inner_speech.engine import Decision, Engine, Workspace
from inner_speech.facts import effects, sameness
from inner_speech.facts.prohibitions import is_no
from inner_speech.protocol import BadRecord, BaseOutcome, Cue, Silence
from inner_speech.redaction import Redactor

_ANCHORS: Final = frozenset({"task_started", "message", "item", "phase"})
_EARLY_EVENTS: Final = 1_000
_UNREAD_CALLS: Final = 256
_UNREAD_BYTES: Final = 16 * 1024 * 1024
_CUES_KEPT: Final = 4
_spelled = msgspec.json.Encoder(order="sorted").encode


@dataclass(frozen=True, slots=True)
class Advice:
    """What the local check says of a call."""

    cue: Cue
    hold: bool
    """The operator's policy asks that this call is not run. Made again, it goes ahead."""

    @property
    def text(self) -> str:
        """For the model: in place of the result of a held call, or after that of any other."""
        return render_held(self.cue) if self.hold else render(self.cue)


class Checker:
    """Serves all the tasks of one client, under its lock."""

    def __init__(self, published: Published, redactor: Redactor) -> None:
        self.published = published
        self._redactor = redactor
        self._early: deque[tuple[Track, int, dict[str, Any], int]] = deque()
        self._early_bytes = 0
        self._unread: OrderedDict[Track, None] = OrderedDict()
        self._unread_bytes = 0

    def note(self, track: Track, revision: int, fields: dict[str, Any], size: int) -> None:
        """Takes in an event that the task has sent."""
        if track.held and fields.get("role") == "user" and is_no(str(fields.get("text"))):
            track.held.clear()
        if fields["type"] == "action" or fields["type"] in _ANCHORS:
            self._early.append((track, revision, fields.copy(), size))
            self._early_bytes += size
            kept = _EARLY_EVENTS if self.published.is_expected else 0
            self._take_early(self.published.reading, kept)

    def _take_early(self, reading: CheckPolicy, kept: int = 0) -> None:
        while len(self._early) > kept or self._early_bytes > _UNREAD_BYTES:
            track, revision, fields, size = self._early.popleft()
            self._early_bytes -= size
            with suppress(BadRecord):  # The end counts it.
                self._take(reading, track, revision, fields, size)

    def _take(
        self, reading: CheckPolicy, track: Track, revision: int, fields: dict[str, Any], size: int
    ) -> None:
        kind = fields["type"]
        if reading.house(track.key[0]):
            # A house rule may ask about any earlier call or message, and about its result.
            self._read_calls(reading, track)
            self._step(reading.engine(track.key), track, revision, fields)
        elif kind == "action":
            size -= len(fields.pop("output", ""))
            track.unread.append((revision, fields, size))
            self._unread_bytes += size
            self._unread[track] = None
            self._unread.move_to_end(track)
            if len(track.unread) > _UNREAD_CALLS:
                self._unread_bytes -= track.unread.popleft()[2]
                _workspace(track).calls += 1
            while self._unread_bytes > _UNREAD_BYTES:
                oldest = next(iter(self._unread))
                _workspace(oldest).calls += len(oldest.unread)
                self.forget(oldest)
        elif fields.get("role") != "assistant":
            self._step(reading.engine(track.key), track, revision, fields)

    def _read_calls(self, reading: CheckPolicy, track: Track) -> None:
        """They were listed without their results, so no house rule may judge by them."""
        if calls := list(track.unread):
            self.forget(track)
            engine = reading.engine(track.key, house=False)
            for revision, call, _ in calls:
                with suppress(BadRecord):  # The end counts it.
                    self._step(engine, track, revision, call)

    def forget(self, track: Track) -> None:
        self._unread.pop(track, None)
        self._unread_bytes -= sum(size for _, _, size in track.unread)
        track.unread.clear()

    def check(self, track: Track, intent: dict[str, Any]) -> Advice | None:
        """Judges the intent that the task has just sent."""
        reading = self.published.awaited()
        self._take_early(reading)
        self._read_calls(reading, track)
        engine = reading.engine(track.key)
        holding = {rule.name for rule in engine.rules if getattr(rule, "hold", False)}
        if not holding:
            cue = self._step(engine, track, track.events, intent).cue
            return None if cue is None else Advice(cue, hold=False)

        identity = _identity(engine, intent)
        if identity in track.held:
            del track.held[identity]
            return None
        if workspace := track.checked:
            # A cooldown or a spent budget spares the agent words. Neither may let a call through.
            advisory = tuple(cue for cue in workspace.cues if cue.rule not in holding)
            workspace.cues = advisory[-_CUES_KEPT:]
        decision = self._step(engine, track, track.events, intent)
        if decision.cue is None:
            return None
        hold = any(
            finding.rule in holding and finding.withheld in (None, Silence.OUTRANKED)
            for finding in decision.findings
        )
        if hold:
            track.held[identity] = None
        return Advice(decision.cue, hold)

    def _step(
        self, engine: Engine, track: Track, revision: int, fields: dict[str, Any]
    ) -> Decision:
        event = build(fields, self._redactor)
        assert not isinstance(event, BaseOutcome)
        workspace = _workspace(track)
        # Not every event comes here. With the engine's numbering, refs and ids match its own.
        workspace.revision = max(0, revision - 1 + track.elsewhere)
        cues = workspace.cues
        decision = engine.step(workspace, event)
        if event.type != "intent":
            workspace.cues = cues  # Nobody was told, so it must not start a cooldown.
        return decision


def _identity(engine: Engine, intent: dict[str, Any]) -> int:
    """Of the arguments unmasked, since a pass may go to a process with another key."""
    tool, args = intent.get("tool") or "", intent.get("args")
    effect = effects.read(engine.rulebook(intent["fleet"]).catalog.meaning(tool), args)
    call = [intent["agent_id"], tool, sameness.without_narration(args, effect)]
    return xxh3_64_intdigest(_spelled(call))


def _workspace(track: Track) -> Workspace:
    """Its `calls` count those forgotten too, by which a new house rule knows what it has missed."""
    track.checked = track.checked or Workspace()
    return track.checked
