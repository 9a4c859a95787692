"""The operator's settings. The default policy file says what each one means."""

from typing import Annotated, Any, Final, Literal

from pydantic import BaseModel, ConfigDict, Field

from inner_speech.protocol.cues import Mode

FORMAT: Final = 1

Seconds = Annotated[float, Field(gt=0, le=366 * 86_400)]
Percent = Annotated[float, Field(ge=0, le=100)]
Persona = Annotated[str, Field(max_length=4_000)]
Memory = Literal["conversation", "user", "agent"]
RolloutState = Literal["live", "shadow", "off"]
FailureKind = Literal[
    "throttled", "unavailable", "unreachable", "denied", "missing", "malformed", "failing", "other"
]
ToolEffect = Literal[
    "read",
    "edit",
    "write",
    "once",
    "undo",
    "verify",
    "shell",
    "run",
    "poll",
    "stop",
    "watch",
    "pause",
    "plan",
    "think",
    "unknown",
]
Names = Annotated[
    tuple[Annotated[str, Field(min_length=1, max_length=256)], ...], Field(max_length=32)
]


class Settings(BaseModel):
    """A table of the policy. An unknown key is an error, since it is most likely a slip."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class WorkspacePolicy(Settings):
    window_calls: int = Field(20, ge=4, le=100)
    window_seconds: Seconds = 3_600
    event_ids: int = Field(256, ge=1, le=10_000)
    agents: int = Field(1_024, ge=1, le=2_048)
    items: int = Field(512, ge=1, le=1_024)
    idle_seconds: Seconds = 21_600
    join_seconds: Seconds = 3_600


class GatePolicy(Settings):
    budget: int = Field(10, ge=0, le=100)
    urgent_reserve: int = Field(10, ge=0, le=100)
    budget_seconds: Seconds = 3_600
    ceiling: int = Field(1_000, ge=1, le=100_000)
    cooldown_events: int = Field(20, ge=0)
    cooldown_seconds: Seconds = 1_800
    spacing_events: int = Field(3, ge=0)
    waiting_seconds: Seconds = 3_600


class LifecyclePolicy(Settings):
    expire_seconds: Seconds = 600
    expire_attempts: int = Field(12, ge=1)
    deferred_seconds: Seconds = 3_600


class Rollout(Settings):
    state: RolloutState = "live"
    percent: Percent = 100
    rest: RolloutState = "off"


class FeedbackPolicy(Settings):
    infer: bool = True
    audit: bool = False


class IncidentPolicy(Settings):
    enabled: bool = True
    kinds: tuple[FailureKind, ...] = ("throttled", "unavailable", "unreachable")
    tasks: int = Field(50, ge=2, le=10_000)
    window_seconds: Seconds = 60
    clear_seconds: Seconds = 120


class ProposalPolicy(Settings):
    enabled: bool = True
    tasks: int = Field(10, ge=2, le=1_000)
    misleading_percent: Percent = 30
    window_seconds: Seconds = 604_800


class ObserverPolicy(Settings):
    modes: tuple[Mode, ...] = ("inside-outsider",)
    answer_seconds: float = Field(20, gt=0, le=600)


class AdvicePolicy(Settings):
    rules: tuple[str, ...] = Field((), max_length=1_000)
    answer_seconds: float = Field(10, gt=0, le=600)
    rollout: Rollout = Field(default_factory=Rollout)
    holdout: float = Field(0, ge=0, lt=100)


class MonologuePolicy(Settings):
    enabled: bool = True
    rollout: Rollout = Field(default_factory=Rollout)
    holdout: float = Field(0, ge=0, lt=100)
    memory: Memory = "conversation"
    persona: Persona = ""
    personas: dict[str, Persona] = Field(default_factory=dict)
    quiet_seconds: Seconds = 2
    interval_seconds: Seconds = 60
    stale_seconds: Seconds = 60
    keep_seconds: Seconds = 2_592_000


class ModelPolicy(Settings):
    agent_calls_per_hour: int = Field(20, ge=0)
    agent_tokens_per_hour: int = Field(50_000, ge=0)
    fleet_calls_per_hour: int = Field(1_000, ge=0)
    fleet_tokens_per_hour: int = Field(2_000_000, ge=0)


class ToolPolicy(Settings):
    effect: ToolEffect | None = None
    command: Names = ()
    path: Names = ()
    job: Names = ()
    exit_status: bool = True
    irreversible: bool | None = None
    starts: bool | None = None
    same: Names = ()
    failed_when: str | None = None


class Policy(Settings):
    format: int = FORMAT
    workspace: WorkspacePolicy = Field(default_factory=WorkspacePolicy)
    gate: GatePolicy = Field(default_factory=GatePolicy)
    lifecycle: LifecyclePolicy = Field(default_factory=LifecyclePolicy)
    rollout: Rollout = Field(default_factory=Rollout)
    feedback: FeedbackPolicy = Field(default_factory=FeedbackPolicy)
    incidents: IncidentPolicy = Field(default_factory=IncidentPolicy)
    proposals: ProposalPolicy = Field(default_factory=ProposalPolicy)
    observer: ObserverPolicy = Field(default_factory=ObserverPolicy)
    advice: AdvicePolicy = Field(default_factory=AdvicePolicy)
    monologue: MonologuePolicy = Field(default_factory=MonologuePolicy)
    models: ModelPolicy = Field(default_factory=ModelPolicy)
    tools: dict[Annotated[str, Field(min_length=1, max_length=1_000)], ToolPolicy] = Field(
        default_factory=dict, max_length=1_000
    )
    """What tools do, by globs for their names. These come before the built-in catalog."""
    rules: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Each rule's table, by the rule's name. The rule itself validates it."""
    house: dict[str, dict[str, Any]] = Field(default_factory=dict, max_length=1_000)
    """The operator's own rules, by name. The engine validates them."""
    fleets: dict[str, dict[str, Any]] = Field(default_factory=dict, max_length=1_000)
    """Tables that lie over the ones above, by the fleet's name."""


class PolicyError(ValueError):
    """A policy that cannot be used. The message names the key."""
