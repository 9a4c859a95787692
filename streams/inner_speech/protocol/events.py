"""What agents publish."""

from typing import Annotated, Any, Final, Literal

from pydantic import AliasChoices, Field

from inner_speech.protocol import limits
from inner_speech.protocol.base import (
    Confidence,
    Id,
    OptionalId,
    Record,
    Refs,
    TaskRecord,
    Texts,
    Time,
)

ActionStatus = Literal["ok", "error", "running", "unknown"]
NotRun = Literal["refused", "cancelled", "interrupted"]
# Windows' codes take 32 bits. Strict, since `true` would otherwise pass for the failure 1.
ExitCode = Annotated[int, Field(strict=True, ge=-(2**31), lt=2**32)]
ItemKind = Literal["evidence", "assumption", "memory", "conflict", "weak_signal"]
ItemStatus = Literal["confirmed", "observed-once", "inferred", "unknown", "disproven", "resolved"]
MOST_TOKENS: Final = 10**12
MOST_SECONDS: Final = 10**9
Tokens = Annotated[int, Field(ge=0, le=MOST_TOKENS)]

CIRCUMSTANCES: Final = ("model", "release", "usage", "user_id", "annotations", "final")
"""What one source knows of an event and another does not. No id is made of these fields."""


class Usage(Record):
    """What was spent on an event and is counted on no other, so that a task's can be added up.

    `cached_tokens` are those of the `input_tokens` that came from a cache. `output_tokens` include
    reasoning.
    """

    input_tokens: Tokens | None = None
    output_tokens: Tokens | None = None
    cached_tokens: Tokens | None = None
    seconds: Annotated[float, Field(ge=0, le=MOST_SECONDS)] | None = None


def _hint(name: str, in_mcp: str) -> Any:
    return Field(None, validation_alias=AliasChoices(name, in_mcp))


class Annotations(Record):
    """What an MCP server says of its tool. MCP's own names are read too; its defaults are not."""

    read_only: bool | None = _hint("read_only", "readOnlyHint")
    destructive: bool | None = _hint("destructive", "destructiveHint")
    idempotent: bool | None = _hint("idempotent", "idempotentHint")
    open_world: bool | None = _hint("open_world", "openWorldHint")


class BaseEvent(TaskRecord):
    event_id: OptionalId = None
    agent_id: OptionalId = None
    at: Time | None = None
    model: OptionalId = None
    release: OptionalId = None
    usage: Usage | None = None


class TaskStarted(BaseEvent):
    """The goal and its boundaries. A task need not begin with one."""

    type: Literal["task_started"] = "task_started"
    goal: str
    success_criteria: Texts | None = None
    constraints: Texts | None = None
    user_id: OptionalId = None


class Message(BaseEvent):
    """Something that the user or the agent said. `final` marks the agent's last words of a turn."""

    type: Literal["message"] = "message"
    role: Literal["user", "assistant"]
    text: str
    final: bool | None = None
    user_id: OptionalId = None


class Intent(BaseEvent):
    """A call that is about to run."""

    type: Literal["intent"] = "intent"
    tool: Id
    args: Any = None
    call_id: OptionalId = None
    reversible: bool | None = None
    depends_on: Refs | None = None
    annotations: Annotations | None = None


class Action(BaseEvent):
    """A call that ran. Absent `args` or `output` are unknown, which is not the same as empty."""

    type: Literal["action"] = "action"
    tool: Id
    args: Any = None
    status: ActionStatus
    output: str | None = None
    call_id: OptionalId = None
    batch_id: OptionalId = None
    exit_code: ExitCode | None = None
    job_id: OptionalId = None
    not_run: NotRun | None = None
    annotations: Annotations | None = None


class Step(Record):
    text: str
    status: Literal["pending", "in_progress", "done"]


class Plan(BaseEvent):
    """The whole plan as it now stands."""

    type: Literal["plan"] = "plan"
    steps: Annotated[list[Step], Field(max_length=limits.PLAN_STEPS)]


class Claim(BaseEvent):
    """Something that the agent holds to be true."""

    type: Literal["claim"] = "claim"
    text: str
    confidence: Confidence
    evidence_refs: Refs | None = None


class Item(BaseEvent):
    """An entry of the workspace. A later one with the same `kind` and `id` replaces it."""

    type: Literal["item"] = "item"
    kind: ItemKind
    id: Id
    statement: str
    status: ItemStatus | None = None
    refs: Refs | None = None
    as_of: Time | None = None


class Vote(Record):
    member: str
    position: str
    rationale: str


class Council(BaseEvent):
    """The votes of several agents or roles on one question."""

    type: Literal["council"] = "council"
    votes: Annotated[list[Vote], Field(max_length=limits.LIST_ENTRIES)]


class Phase(BaseEvent):
    """The task enters a named phase."""

    type: Literal["phase"] = "phase"
    name: str


class Handoff(BaseEvent):
    """The agent's context was compacted or passed on."""

    type: Literal["handoff"] = "handoff"
    summary: str | None = None


class Waiting(BaseEvent):
    """The agent waits for something outside its control."""

    type: Literal["waiting"] = "waiting"
    on: str


class TaskFinished(BaseEvent):
    """The task has ended, though a conversation may still resume it."""

    type: Literal["task_finished"] = "task_finished"
    outcome: Literal["success", "failure", "unknown"] | None = None


Event = (
    TaskStarted
    | Message
    | Intent
    | Action
    | Plan
    | Claim
    | Item
    | Council
    | Phase
    | Handoff
    | Waiting
    | TaskFinished
)
