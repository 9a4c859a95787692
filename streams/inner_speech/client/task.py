"""One agent's handle on one task."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, Literal, NamedTuple

from inner_speech.client.check import Advice
from inner_speech.client.dispatcher import Dispatcher, Who
from inner_speech.client.values import identifier
from inner_speech.formats import circumstances
from inner_speech.protocol import Cue, Step, Vote
from inner_speech.protocol.base import Confidence
from inner_speech.protocol.events import ActionStatus, ItemKind, ItemStatus, NotRun
from inner_speech.protocol.outcomes import Verdict

CueOrId = Cue | str | None
"""A cue, its id, or None for the last cue that this agent was given."""


class About(NamedTuple):
    """What a handle says of all its events."""

    model: str | None = None
    release: str | None = None
    user_id: str | None = None


class Task:
    """Reports what an agent does, and gets its cues. Make one with `Client.task`.

    No method raises. Only `cue` can wait, so all the others are the same call in async code.

    `usage` is what an event cost: a `Usage`, its fields, or the usage of a provider's response.
    Give that of a model's answer with one event only.
    """

    __slots__ = ("_about", "_dispatcher", "_who")

    def __init__(self, dispatcher: Dispatcher, who: Who, about: About) -> None:
        self._about = about
        self._dispatcher = dispatcher
        self._who = who

    def __repr__(self) -> str:
        return f"Task({self.task_id!r}, agent_id={self.agent_id!r})"

    @property
    def task_id(self) -> str:
        return self._who.task_id

    @property
    def agent_id(self) -> str | None:
        return self._who.agent_id

    def agent(self, agent_id: object, *, model: object = None) -> "Task":
        """The handle of another agent in the same task, such as a sub-agent."""
        about = self._about._replace(model=identifier(model) or self._about.model)
        return Task(self._dispatcher, self._who._replace(agent_id=identifier(agent_id)), about)

    # Events.

    def started(
        self,
        goal: str,
        *,
        success_criteria: Sequence[str] | None = None,
        constraints: Sequence[str] | None = None,
    ) -> None:
        """The goal and its boundaries."""
        self._event(
            type="task_started",
            goal=goal,
            success_criteria=_several(success_criteria),
            constraints=_several(constraints),
        )

    def message(
        self,
        role: Literal["user", "assistant"],
        text: str,
        *,
        final: bool | None = None,
        usage: object = None,
    ) -> None:
        """Something that the user or the agent said. `final` marks the agent's last of a turn."""
        self._event(type="message", role=role, text=text, final=final, usage=_usage(usage))

    def intent(
        self,
        tool: str,
        args: Any = None,
        *,
        call_id: str | None = None,
        reversible: bool | None = None,
        depends_on: Sequence[str] | None = None,
        annotations: object = None,
        usage: object = None,
    ) -> None:
        """A call is about to run. To have it judged first, use `check` instead."""
        self._event(**_intent(tool, args, call_id, reversible, depends_on, annotations, usage))

    def action(
        self,
        tool: str,
        args: Any = None,
        status: ActionStatus = "ok",
        output: object = None,
        *,
        call_id: str | None = None,
        batch_id: str | None = None,
        exit_code: int | None = None,
        job_id: str | int | None = None,
        not_run: NotRun | None = None,
        annotations: object = None,
        usage: object = None,
    ) -> None:
        """A call ran. `output` may be any value, or the exception. Parallel calls share a batch."""
        self._event(
            type="action",
            tool=tool,
            args=args,
            status=status,
            output=output,
            call_id=call_id,
            batch_id=batch_id,
            exit_code=exit_code,
            job_id=job_id,
            not_run=not_run,
            annotations=_annotations(annotations),
            usage=_usage(usage),
        )

    def plan(self, steps: Sequence[tuple[str, str] | Mapping[str, str] | Step]) -> None:
        """The whole plan as it now stands: each step's text, and pending, in_progress or done."""
        self._event(type="plan", steps=_named(steps, ("text", "status")))

    def claim(
        self, text: str, confidence: Confidence, *, evidence_refs: Sequence[str] | None = None
    ) -> None:
        """Something that the agent holds to be true."""
        self._event(
            type="claim", text=text, confidence=confidence, evidence_refs=_several(evidence_refs)
        )

    def item(
        self,
        kind: ItemKind,
        id: str,
        statement: str,
        *,
        status: ItemStatus | None = None,
        refs: Sequence[str] | None = None,
        as_of: datetime | None = None,
    ) -> None:
        """An entry of the workspace. A later one with the same kind and id replaces it."""
        self._event(
            type="item",
            kind=kind,
            id=id,
            statement=statement,
            status=status,
            refs=_several(refs),
            as_of=as_of,
        )

    def council(self, votes: Sequence[tuple[str, str, str] | Mapping[str, str] | Vote]) -> None:
        """The votes on one question: each member, its position and its rationale."""
        self._event(type="council", votes=_named(votes, ("member", "position", "rationale")))

    def phase(self, name: str) -> None:
        """The task enters a named phase."""
        self._event(type="phase", name=name)

    def handoff(self, summary: str | None = None) -> None:
        """The agent's context was compacted or passed on."""
        self._event(type="handoff", summary=summary)

    def waiting(self, on: str) -> None:
        """The agent waits for something outside its control."""
        self._event(type="waiting", on=on)

    def finished(self, outcome: Literal["success", "failure", "unknown"] | None = None) -> None:
        """The task has ended. A later event resumes it."""
        self._event(type="task_finished", outcome=outcome)

    # Cues.

    def cue(self, wait: float = 0) -> Cue | None:
        """This agent's current cue, if it has one. Each is returned once, and counts as delivered.

        With `wait`, it first waits up to that many seconds for the engine to have seen the task's
        last event. That wait ends as soon as the engine has, with a cue or without. A cue that
        is known to be waiting may take up to 2 s more to fetch, even with no `wait`.
        """
        return self._dispatcher.cue(self._who, wait)

    async def acue(self, wait: float = 0) -> Cue | None:
        """As `cue`, without blocking the event loop."""
        return await self._dispatcher.acue(self._who, wait)

    def check(
        self,
        tool: str,
        args: Any = None,
        *,
        call_id: str | None = None,
        reversible: bool | None = None,
        depends_on: Sequence[str] | None = None,
        annotations: object = None,
        usage: object = None,
    ) -> Advice | None:
        """As `intent`, and judges here and now if the call is irreversible or breaks a constraint.

        The advice counts as delivered, so show the model its `text`. If its `hold` is set, which
        only the operator's policy can bring about, do not run the call.
        """
        given = _intent(tool, args, call_id, reversible, depends_on, annotations, usage)
        return self._dispatcher.event(self._who, self._signed(given), check=True)

    # Answers.

    def accept(self, cue: CueOrId = None) -> None:
        """The agent will act on the cue."""
        self._outcome(cue, type="cue_status", status="accepted")

    def reject(self, cue: CueOrId = None) -> None:
        """The agent disagrees. The same advice is not given again without something new."""
        self._outcome(cue, type="cue_status", status="rejected")

    def defer(self, cue: CueOrId = None, review_condition: str | None = None) -> None:
        """Not now. The rule may speak again once `review_condition` is met."""
        self._outcome(cue, type="cue_status", status="deferred", review_condition=review_condition)

    def satisfied(self, cue: CueOrId = None) -> None:
        """The agent has done what the cue suggested."""
        self._outcome(cue, type="cue_status", status="satisfied")

    def outcome(
        self,
        cue: CueOrId,
        verdict: Verdict,
        *,
        action_taken: str | None = None,
        outcome: str | None = None,
        evidence_refs: Sequence[str] | None = None,
    ) -> None:
        """A verdict on the cue: helpful, misleading, neutral or unknown (§16)."""
        self._outcome(
            cue,
            type="cue_outcome",
            verdict=verdict,
            action_taken=action_taken,
            outcome=outcome,
            evidence_refs=_several(evidence_refs),
        )

    def _event(self, **fields: Any) -> None:
        self._dispatcher.event(self._who, self._signed(fields))

    def _signed(self, fields: dict[str, Any]) -> dict[str, Any]:
        fields["model"], fields["release"], user_id = self._about
        if user_id and fields["type"] in ("task_started", "message"):
            fields["user_id"] = user_id
        return fields

    def _outcome(self, cue: CueOrId, /, **fields: Any) -> None:
        self._dispatcher.outcome(self._who, cue, fields)


def _intent(
    tool: str,
    args: Any,
    call_id: str | None,
    reversible: bool | None,
    depends_on: object,
    annotations: object,
    usage: object,
) -> dict[str, Any]:
    return {
        "type": "intent",
        "tool": tool,
        "args": args,
        "call_id": call_id,
        "reversible": reversible,
        "depends_on": _several(depends_on),
        "annotations": _annotations(annotations),
        "usage": _usage(usage),
    }


def _usage(given: object) -> object:
    return None if given is None else circumstances.spent(given)


def _annotations(given: object) -> object:
    return None if given is None else circumstances.annotations(given)


def _several(texts: object) -> object:
    return [texts] if isinstance(texts, str) else texts


def _named(entries: object, names: tuple[str, ...]) -> object:
    if not isinstance(entries, list | tuple):
        return entries
    return [
        dict(zip(names, entry, strict=False)) if isinstance(entry, list | tuple) else entry
        for entry in entries
    ]
