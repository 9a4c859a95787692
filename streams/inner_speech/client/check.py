"""The local check: the engine's own rules for a call that is about to run, with no round trip.

Invariants:
- Unless a house rule holds, a call that ran is only listed, and is read if a check follows.
- Whatever is forgotten to stay within bounds makes the check more careful, never less: only calls
  are forgotten, and calls only ever show that something is the task's own.
- A hold stops a call once. The same call by the same agent then goes ahead, once.
- A rule speaks only if both the client's own policy and the workers' switches let it.
"""

from collections import OrderedDict
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Final

import msgspec
from xxhash import xxh3_64_intdigest

from inner_speech.client.drafts import build
from inner_speech.client.prompt import render, render_held
from inner_speech.client.published import Published
from inner_speech.client.track import Track
from inner_speech.engine import Decision, Engine, Workspace
from inner_speech.engine.fleets import policy_of
from inner_speech.engine.rulebook import every_rule
from inner_speech.engine.rules import configure
from inner_speech.protocol import BadRecord, BaseOutcome, Cue, Policy, Silence
from inner_speech.redaction import Redactor

RULES: Final = ("broken-constraint", "irreversible-action")

_ANCHORS: Final = frozenset({"task_started", "message", "item", "phase"})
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

    def __init__(self, policy: Policy, redactor: Redactor) -> None:
        self.published = Published()
        self._policies = {fleet: policy_of(policy, fleet) for fleet in policy.fleets}
        self._for_others = policy
        self._house = {fleet: _holding(self.policy(fleet)) for fleet in ("", *policy.fleets)}
        self._engines: dict[tuple[str, tuple[str, ...]], Engine] = {
            (fleet, RULES + own): _narrowed(self.policy(fleet), RULES + own)
            for fleet, own in self._house.items()
        }
        self._redactor = redactor
        self._unread: OrderedDict[Track, None] = OrderedDict()
        self._unread_bytes = 0

    def note(self, track: Track, fields: dict[str, Any], size: int) -> None:
        """Takes in an event that the task has just sent."""
        kind = fields["type"]
        if self._house.get(track.key[0], self._house[""]):
            # A house rule may ask about any earlier call or message, and about its result.
            if kind in ("action", *_ANCHORS):
                self._step(track, track.events, fields)
        elif kind == "action":
            call = fields.copy()
            size -= len(call.pop("output", ""))
            track.unread.append((track.events, call, size))
            self._unread_bytes += size
            self._unread[track] = None
            self._unread.move_to_end(track)
            if len(track.unread) > _UNREAD_CALLS:
                self._unread_bytes -= track.unread.popleft()[2]
            while self._unread_bytes > _UNREAD_BYTES:
                self.forget(next(iter(self._unread)))
        elif kind in _ANCHORS and fields.get("role") != "assistant":
            self._step(track, track.events, fields)

    def forget(self, track: Track) -> None:
        self._unread.pop(track, None)
        self._unread_bytes -= sum(size for _, _, size in track.unread)
        track.unread.clear()

    def check(self, track: Track, intent: dict[str, Any]) -> Advice | None:
        """Judges the intent that the task has just sent."""
        self.published.follow()
        advice = self._judge(track, intent)
        if advice and not self.published.awaited().hears(track.key, advice.cue.rule):
            return None
        return advice

    def _judge(self, track: Track, intent: dict[str, Any]) -> Advice | None:
        calls = list(track.unread)
        self.forget(track)
        for revision, call, _ in calls:
            with suppress(BadRecord):  # The end counts it.
                self._step(track, revision, call)
        holding = {rule.name for rule in self._engine(track).rules if getattr(rule, "hold", False)}
        if not holding:
            cue = self._step(track, track.events, intent).cue
            return None if cue is None else Advice(cue, hold=False)

        identity = xxh3_64_intdigest(
            _spelled([intent.get(k) for k in ("agent_id", "tool", "args")])
        )
        if identity in track.held:
            del track.held[identity]
            return None
        if workspace := track.checked:
            # A cooldown or a spent budget spares the agent words. Neither may let a call through.
            advisory = tuple(cue for cue in workspace.cues if cue.rule not in holding)
            workspace.cues = advisory[-_CUES_KEPT:]
        decision = self._step(track, track.events, intent)
        if decision.cue is None:
            return None
        hold = any(
            finding.rule in holding and finding.withheld in (None, Silence.OUTRANKED)
            for finding in decision.findings
        )
        if hold:
            track.held[identity] = None
        return Advice(decision.cue, hold)

    def policy(self, fleet: str) -> Policy:
        return self._policies.get(fleet, self._for_others)

    def _engine(self, track: Track) -> Engine:
        fleet = track.key[0] if track.key[0] in self._policies else ""
        hears = self.published.switches.hears
        rules = tuple(rule for rule in RULES + self._house[fleet] if hears(track.key, rule))
        if (fleet, rules) not in self._engines:
            self._engines[fleet, rules] = _narrowed(self.policy(fleet), rules)
        return self._engines[fleet, rules]

    def _step(self, track: Track, revision: int, fields: dict[str, Any]) -> Decision:
        event = build(fields, self._redactor)
        assert not isinstance(event, BaseOutcome)
        workspace = track.checked = track.checked or Workspace()
        # Not every event comes here. With the engine's numbering, refs and ids match its own.
        workspace.revision = max(0, revision - 1 + track.elsewhere)
        cues = workspace.cues
        decision = self._engine(track).step(workspace, event)
        if event.type != "intent":
            workspace.cues = cues  # Nobody was told, so it must not start a cooldown.
        return decision


def _holding(policy: Policy) -> tuple[str, ...]:
    """The house rules that hold. Any other reaches the agent as the workers' cues do."""
    own = (rule for rule in every_rule(policy) if rule.name in policy.house)
    return tuple(rule.name for rule in own if rule.enabled and getattr(rule, "hold", False))


def _narrowed(policy: Policy, rules: tuple[str, ...]) -> Engine:
    """An engine with only those rules, under one fleet's policy."""
    others = {rule.name: {"enabled": False} for rule in configure(policy) if rule.name not in rules}
    house = {name: table for name, table in policy.house.items() if name in rules}
    tables = {"rules": policy.rules | others, "house": house, "fleets": {}}
    return Engine(policy.model_copy(update=tables))
