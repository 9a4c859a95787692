"""Coding agents' hooks: their JSON as records, and a cue as their answer. It does no I/O.

    hook = read("codex", payload, options)
    publish(hook.records)
    reply = hook.reply(hook.choose(open_cues(), switches) if hook.wants_cue else None)
    publish(reply.records)
    respond(reply.body)

Invariants:
- Any gateway can answer any hook. One that lacks the session's notes knows less, and nothing false.
- A call's events take their ids from the call's. One that two hooks report counts once.
- An answer never allows a call, so the agent's own permissions always apply.
"""

import re
import threading
from collections.abc import Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Any, Final, NamedTuple
from uuid import uuid4

from cachetools import LRUCache

from inner_speech import wire
from inner_speech.client.prompt import render, render_held
from inner_speech.client.values import identifier
from inner_speech.engine.cues.budget import MONOLOGUE
from inner_speech.engine.cues.switches import Switches
from inner_speech.engine.rulebook import every_rule
from inner_speech.facts import effects
from inner_speech.facts.catalog import Catalog
from inner_speech.formats import circumstances, content, events
from inner_speech.formats.agents import claude_code_hooks, codex_hooks, gemini_cli_hooks, hooks
from inner_speech.formats.agents.hooks import Heard, Payload, SessionNotes, Vendor
from inner_speech.formats.events import Fields
from inner_speech.formats.values import Value
from inner_speech.protocol import BadRecord, Cue, Event, Outcome, Policy

VENDORS: Final = {
    "claude-code": claude_code_hooks.VENDOR,
    "codex": codex_hooks.VENDOR,
    "gemini-cli": gemini_cli_hooks.VENDOR,
}

_CATALOG: Final = Catalog()
_INVITATION: Final = (
    "To answer the note, if you wish, run: echo inner-speech {cue_id} WORD... with one of "
    "accepted, rejected or deferred, and once you know, one of helpful, misleading or neutral."
)
_ANSWER: Final = re.compile(r"""\s*echo\s+["']?inner-speech ([\w:.-]{1,512})((?: +[a-z]+){1,4})""")
_STATUSES: Final = ("accepted", "rejected", "deferred", "satisfied")
_VERDICTS: Final = ("helpful", "misleading", "neutral", "unknown")
MOST_SESSIONS: Final = 2_000

_notes: Final[LRUCache[tuple[str | None, str], SessionNotes]] = LRUCache(MOST_SESSIONS)
_lock: Final = threading.Lock()


@dataclass(frozen=True)
class Options:
    check_finish: bool = False
    """A cue about the final message gets the agent one more turn."""
    answers: bool = False
    """Each cue says how to answer it."""
    holding: Container[str] = ()
    """The rules that may hold a call: `holding(policy)`, and never the caller's choice."""
    batches: bool = False
    """Claude Code reports each call in `PostToolBatch` too."""


def holding(policy: Policy) -> frozenset[str]:
    """The rules to which the operator's policy grants a hold."""
    return frozenset(r.name for r in every_rule(policy) if r.enabled and getattr(r, "hold", False))


class HookReply(NamedTuple):
    body: Fields
    """The hook's answer."""
    records: list[Event | Outcome]
    """To publish as well: the cue's delivery, or the task's end."""


@dataclass
class Hook:
    name: str
    task_id: str
    agent_id: str | None
    fleet: str | None
    at: datetime
    options: Options
    _vendor: Vendor
    _heard: Heard
    _notes: SessionNotes
    _data: Fields
    unknown_fields: int
    crowded_out: bool
    """Another session's notes were dropped to make room for this one's."""
    records: list[Event | Outcome] = field(default_factory=list)
    """To publish, in this order. Every event has an `event_id`."""
    wants_cue: bool = False
    """Whether to wait for the engine to see `records`, and look for this agent's cue."""
    delivered: Cue | None = None
    """The cue that `reply` has put into its answer."""

    @property
    def is_known(self) -> bool:
        return self.name in self._vendor.hooks

    @property
    def _call(self) -> str:
        return content.digest([self.agent_id, *hooks.call_in(self._data)[:2]])

    def choose(self, waiting: Sequence[Cue], switches: Switches) -> Cue | None:
        """Of the agent's cues, newest first, and any that was kept for this call's result."""
        if self._heard.moment == "before-call":
            # Hooks may run side by side, and a hold is of use only to the hook of its own call.
            own = [cue for cue in waiting if cue.created_at == self.at]
            waiting = own or [cue for cue in waiting if cue.rule not in self.options.holding]
        elif self._heard.moment == "after-call":
            kept = self._notes.cues.pop(self._call, None)
            others = {cue.cue_id for cue in self._notes.cues.values()}
            waiting = [cue for cue in waiting if cue.cue_id not in others]
            waiting += [kept] if kept and switches.let_through(kept) else []
        return next(iter(waiting), None)

    def reply(self, cue: Cue | None) -> HookReply:
        if cue and self.wants_cue and (body := self._answer(cue)):
            self.delivered = cue
            return HookReply(body, [self._record({"type": "cue_delivered", "cue_id": cue.cue_id})])
        return HookReply(
            {}, [self._record({"type": "task_finished"})] if self._heard.ends_task else []
        )

    def _answer(self, cue: Cue) -> Fields | None:
        before_call = self._heard.moment == "before-call"
        # A late cue about an earlier call must neither stop this one nor cost one more turn.
        is_late = cue.created_at is not None and cue.created_at < self.at
        # Nor must a whisper, which stays open for the next turn.
        if (is_late or cue.rule == MONOLOGUE) and self._heard.moment == "stop":
            return None
        holds = before_call and cue.created_at == self.at and cue.rule in self.options.holding
        text = render_held(cue) if holds else render(cue)
        if self.options.answers:
            text = f"{text}\n{_INVITATION.format(cue_id=cue.cue_id)}"
        if holds:
            return self._vendor.hold(text)
        if self._heard.moment == "stop":
            return {"decision": "block", "reason": text}
        if before_call and not self._vendor.advises_before_call:
            if cue.created_at == self.at:  # Any other is still open when the result comes.
                self._notes.cues[self._call] = cue
            return None
        return {"hookSpecificOutput": {"hookEventName": self.name, "additionalContext": text}}

    def _record(self, fields: Fields, at: datetime | None = None) -> Event | Outcome:
        ids = {
            key: identifier(fields.get(key)) for key in ("tool", "call_id", "batch_id", "job_id")
        }
        whose = {"task_id": self.task_id, "fleet": self.fleet, "agent_id": self.agent_id}
        event_id = identifier(fields.get("event_id")) or uuid4().hex
        stamps = {"event_id": event_id, "at": (at or self.at).isoformat()}
        return wire.parse_input(content.finished(fields | ids | whose | stamps))

    def _report(self, event: Fields, at: datetime | None = None) -> None:
        notes, own_id = self._notes, hooks.event_id(event)
        notes.uncounted = circumstances.total(notes.uncounted, event.get("usage"))
        for meant in filter(notes.phases.is_news, events.meant(event | {"event_id": own_id})):
            usage, notes.uncounted = notes.uncounted, None
            self._add(meant | {"usage": usage}, at)

    def _add(self, fields: Fields, at: datetime | None = None) -> None:
        if answer := _answer_in(fields.get("args")):
            for word in answer[2].split() if fields["type"] == "intent" else ():
                if word in _STATUSES:
                    self._add({"type": "cue_status", "cue_id": answer[1], "status": word})
                elif word in _VERDICTS:
                    self._add({"type": "cue_outcome", "cue_id": answer[1], "verdict": word})
        elif fields.get("tool") or fields["type"] not in ("intent", "action"):
            try:
                self.records.append(self._record(fields, at))
            except BadRecord:
                if fields.get("args") is None:
                    raise
                self._add(fields | {"args": None}, at)


def read(
    agent: str,
    payload: object,
    options: Options | None = None,
    fleet: str | None = None,
    now: datetime | None = None,
    transcript: Iterable[Value] = (),
) -> Hook:
    """What one hook says. One that we do not use has no records. Raises only `BadRecord`.

    `transcript` is the last lines of the session's file.
    """
    data, vendor, options = content.fields(payload), VENDORS[agent], options or Options()
    for required in ("session_id", "hook_event_name"):
        if not content.name(data.get(required)):
            raise BadRecord("missing-field", f"{required}: every hook has one")
    name, task_id = str(data["hook_event_name"]), identifier(data["session_id"]) or ""
    notes, crowded_out = _notes_of((fleet, task_id), ended=name == "SessionEnd")
    try:
        heard, unknown, in_file = Heard("aside"), 0, []
        if reader := vendor.hooks.get(name):
            in_file = vendor.session(transcript).as_told() if vendor.session else []
            given = Payload(data, notes, hooks.recent_events(in_file), options.batches)
            heard = reader(given)
            heard.events = [given.completed(event) for event in heard.events if event]
            unknown = len(data.keys() - vendor.fields)
        agent_id = identifier(heard.agent_id or content.name(data.get("agent_id")))
        at = now or datetime.now(UTC)
        whose = name, task_id, agent_id, fleet
        hook = Hook(*whose, at, options, vendor, heard, notes, data, unknown, crowded_out)
        for event in heard.missed:
            with suppress(BadRecord):  # What is wrong in the file must not cost the hook its own.
                hook._report(event, at - timedelta(milliseconds=1))
        told = list(filter(None, heard.events))
        if vendor.cost and told and not agent_id:
            told[0] = vendor.cost(data, transcript) | told[0]
        mode = vendor.mode(data, in_file) if vendor.mode and told and not agent_id else []
        model = {"model": circumstances.label(data.get("model"))}
        # The goal comes first, and a cue is about the hook's last event.
        for event in (*told, *mode) if heard.moment == "prompt" else (*mode, *told):
            hook._report(model | event)
    except RecursionError:
        raise BadRecord("invalid-field", "the hook is nested too deeply") from None
    for event in (*heard.missed, *filter(None, heard.events)) if vendor.session else ():
        if event_id := hooks.event_id(event):
            notes.put(event_id)
    hook.wants_cue = bool(heard.missed or told) and _can_use_a_cue(heard, options, data)
    return hook


def _notes_of(session: tuple[str | None, str], ended: bool) -> tuple[SessionNotes, bool]:
    """Also whether another session's had to go."""
    with _lock:
        if ended:
            return _notes.pop(session, None) or SessionNotes(), False
        crowded_out = session not in _notes and len(_notes) >= _notes.maxsize
        return _notes.setdefault(session, SessionNotes()), crowded_out


def _can_use_a_cue(heard: Heard, options: Options, data: Fields) -> bool:
    if heard.moment == "stop":
        return options.check_finish and not data.get("stop_hook_active")
    if heard.moment != "before-call" or options.holding:
        return heard.moment != "aside"
    # A call that only looks is not kept waiting, unless it might be held.
    call = hooks.call_in(data)
    effect = effects.read(_CATALOG.meaning(identifier(call.tool) or ""), call.args)
    return bool(heard.missed) or not (effect.reads or effect.aside)


def _answer_in(args: Any) -> re.Match[str] | None:
    """An `echo` needs no permission, no token and no server of its own, and we see it anyway."""
    command = content.fields(args).get("command", content.fields(args).get("cmd"))
    if not isinstance(command, str) or not (answer := _ANSWER.match(command)):
        return None
    return None if command[answer.end() :].strip("\"' \n") else answer
