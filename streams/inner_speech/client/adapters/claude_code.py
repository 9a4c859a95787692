"""Claude Code's hooks: their JSON as records, and a cue as their answer. No I/O and no memory.

    hook = read(payload, options)
    publish(hook.records)
    reply = hook.reply(current_cue() if hook.wants_cue else None)
    publish(reply.records)
    respond(reply.body)

Invariants:
- Each hook is read on its own, so any gateway can answer any hook.
- A call's events take their ids from the call's. One that two hooks report counts once.
- An answer never allows a call, so Claude Code's own permissions always apply.
"""

import re
from collections.abc import Callable, Container
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any, Final, NamedTuple
from uuid import uuid4

from inner_speech import wire
from inner_speech.client.adapters import claude_code_calls as calls
from inner_speech.client.prompt import render, render_held
from inner_speech.client.values import identifier
from inner_speech.engine.rules import configure
from inner_speech.facts import effects
from inner_speech.facts.catalog import Catalog
from inner_speech.formats import content
from inner_speech.formats.claude_code import users_words
from inner_speech.formats.results import Result
from inner_speech.protocol import BadRecord, Cue, Event, Outcome, Policy

MOST_CALLS: Final = 1_000

_CATALOG: Final = Catalog()
_STOPS: Final = ("Stop", "SubagentStop")
_INVITATION: Final = (
    "To answer the note, if you wish, run: echo inner-speech {cue_id} WORD... with one of "
    "accepted, rejected or deferred, and once you know, one of helpful, misleading or neutral."
)
_ANSWER: Final = re.compile(r"""\s*echo\s+["']?inner-speech ([\w:.-]{1,512})((?: +[a-z]+){1,4})""")
_STATUSES: Final = ("accepted", "rejected", "deferred", "satisfied")
_VERDICTS: Final = ("helpful", "misleading", "neutral", "unknown")

Fields = dict[str, Any]


@dataclass(frozen=True)
class Options:
    check_finish: bool = False
    """A cue about the final message gets the agent one more turn."""
    answers: bool = False
    """Each cue says how to answer it."""
    holding: Container[str] = ()
    """The rules that may hold a call: `holding(policy)`, and never the caller's choice."""


def holding(policy: Policy) -> frozenset[str]:
    """The rules to which the operator's policy grants a hold."""
    return frozenset(r.name for r in configure(policy) if r.enabled and getattr(r, "hold", False))


class Reply(NamedTuple):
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
    records: list[Event | Outcome] = field(default_factory=list)
    """To publish, in this order. Every event has an `event_id`."""
    wants_cue: bool = False
    """Whether to wait for the engine to see `records`, and look for this agent's cue."""
    _ends_task: bool = False

    def reply(self, cue: Cue | None) -> Reply:
        if cue is None or not self.wants_cue:
            return Reply({}, [self._record(type="task_finished")] if self._ends_task else [])
        delivered = self._record(type="cue_delivered", cue_id=cue.cue_id)
        text = render_held(cue) if self._holds(cue) else render(cue)
        if self.options.answers:
            text = f"{text}\n{_INVITATION.format(cue_id=cue.cue_id)}"
        if self.name in _STOPS:
            return Reply({"decision": "block", "reason": text}, [delivered])
        said = (
            {"permissionDecision": "deny", "permissionDecisionReason": text}
            if self._holds(cue)
            else {"additionalContext": text}
        )
        return Reply({"hookSpecificOutput": {"hookEventName": self.name, **said}}, [delivered])

    def _holds(self, cue: Cue) -> bool:
        # A late cue about an earlier call must not stop this one.
        about_this_call = self.name == "PreToolUse" and cue.created_at == self.at
        return about_this_call and cue.rule in self.options.holding

    def _record(self, **fields: Any) -> Event | Outcome:
        whose = {"task_id": self.task_id, "fleet": self.fleet, "agent_id": self.agent_id}
        stamps = {"event_id": uuid4().hex, "at": self.at.isoformat()}
        return wire.parse_input(content.finished(whose | stamps | fields))

    def _add(self, **fields: Any) -> None:
        try:
            self.records.append(self._record(**fields))
        except BadRecord:
            if fields.pop("args", None) is None:
                raise
            self._add(**fields)


def read(
    payload: object,
    options: Options | None = None,
    fleet: str | None = None,
    now: datetime | None = None,
) -> Hook:
    """What one hook says. One that we do not use has no records. Raises only `BadRecord`."""
    data = content.fields(payload)
    for required in ("session_id", "hook_event_name"):
        if not content.name(data.get(required)):
            raise BadRecord("missing-field", f"{required}: every hook has one")
    hook = Hook(
        name=str(data["hook_event_name"]),
        task_id=identifier(data["session_id"]) or "",
        agent_id=identifier(content.name(data.get("agent_id"))),
        fleet=fleet,
        at=now or datetime.now(UTC),
        options=options or Options(),
    )
    try:
        if reader := _READERS.get(hook.name):
            reader(hook, data)
    except RecursionError:
        raise BadRecord("invalid-field", "the hook is nested too deeply") from None
    hook.wants_cue = hook.wants_cue and bool(hook.records)
    return hook


def _prompt(hook: Hook, data: Fields) -> None:
    """The engine takes a task's first message for its goal."""
    if text := users_words(data.get("prompt")):
        hook._add(type="message", role="user", text=text)
        hook.wants_cue = True


def _before_call(hook: Hook, data: Fields) -> None:
    if answer := _answer_in(data):
        for word in answer[2].split():
            if word in _STATUSES:
                hook._add(type="cue_status", cue_id=answer[1], status=word)
            elif word in _VERDICTS:
                hook._add(type="cue_outcome", cue_id=answer[1], verdict=word)
    elif call := _call(data, "intent"):
        hook._add(**call)
        # A call that only looks is not kept waiting, unless it might be held.
        effect = effects.read(_CATALOG.meaning(call["tool"]), call["args"])
        looks = effect.reads or effect.aside
        hook.wants_cue = bool(hook.options.holding) or not looks


def _after_call(hook: Hook, data: Fields) -> None:
    _ran(hook, data, calls.of_success(data.get("tool_response")))


def _after_failure(hook: Hook, data: Fields) -> None:
    _ran(hook, data, calls.of_failure(data.get("error"), data.get("is_interrupt") is True))


def _after_batch(hook: Hook, data: Fields) -> None:
    batch = content.entries(data.get("tool_calls"))[:MOST_CALLS]
    batch_id = uuid4().hex if len(batch) > 1 else None
    for call in batch:
        result = calls.of_batch(str(call.get("tool_name")), call.get("tool_response"))
        if result is not None:
            _ran(hook, call, result, batch_id)


def _ran(hook: Hook, data: Fields, result: Result, batch_id: str | None = None) -> None:
    if (call := _call(data, "action")) and not _answer_in(data):
        hook._add(**call, **result._asdict(), batch_id=batch_id)
        hook.wants_cue = True


def _call(data: Fields, kind: str) -> Fields | None:
    if not (tool := identifier(content.name(data.get("tool_name")))):
        return None
    call_id = identifier(content.name(data.get("tool_use_id")))
    return {
        "type": kind,
        "event_id": identifier(f"{kind}-{call_id or uuid4().hex}"),
        "tool": tool,
        "args": data.get("tool_input"),
        "call_id": call_id,
    }


def _answer_in(data: Fields) -> re.Match[str] | None:
    """An `echo` needs no permission, no token and no server of its own, and we see it anyway."""
    command = content.fields(data.get("tool_input")).get("command")
    if not isinstance(command, str) or not (answer := _ANSWER.match(command)):
        return None
    return None if command[answer.end() :].strip("\"' \n") else answer


def _compacted(hook: Hook, data: Fields) -> None:
    """These hooks cannot speak to the model, so a cue comes with the next one."""
    hook._add(type="handoff", summary=content.words(data.get("compact_summary")) or None)


def _stop(hook: Hook, data: Fields) -> None:
    if hook.name == "SubagentStop" and (not hook.agent_id or data.get("agent_type") == ""):
        return  # One of Claude Code's own errands, such as suggesting a prompt.
    if text := content.words(data.get("last_assistant_message")):
        hook._add(type="message", role="assistant", text=text)
    hook.wants_cue = hook.options.check_finish and not data.get("stop_hook_active")
    # The task's end would expire the cues of sub-agents that are still at work.
    busy = any(t.get("type") == "subagent" for t in content.entries(data.get("background_tasks")))
    hook._ends_task = hook.name == "Stop" and not busy


def _ended(hook: Hook, _: Fields) -> None:
    hook._add(type="task_finished")


_READERS: Final[dict[str, Callable[[Hook, Fields], None]]] = {
    "UserPromptSubmit": _prompt,
    "PreToolUse": _before_call,
    "PostToolUse": _after_call,
    "PostToolUseFailure": _after_failure,
    "PostToolBatch": _after_batch,
    "PreCompact": _compacted,
    "PostCompact": _compacted,
    "SubagentStop": _stop,
    "Stop": _stop,
    "SessionEnd": _ended,
}
