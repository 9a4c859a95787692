"""A task's bounded state.

Invariants, of this whole package:
- Every collection here has a bound, and calls are kept as digests and small facts, never as text.
- These structs are stored as arrays. A new field goes last and has a default; none is ever moved
  or removed. An older release drops what it does not know, so a new field must be safe to lose.
- A field whose name ends in `_at` holds a revision, and 0 means never. `time` is seconds on the
  task's own clock. `touched` and `deadline` are the only wall-clock times.
"""

from typing import Literal

from msgspec import Struct, field

from inner_speech.engine.state.house import HouseMemory
from inner_speech.engine.state.workspace.checks import Checks
from inner_speech.engine.state.workspace.cues import CueState, Trouble
from inner_speech.engine.state.workspace.traces import Exchange
from inner_speech.engine.state.workspace.window import Job, Lead, Window


class ItemState(Struct, array_like=True, gc=False):
    """What is kept of an item. Its statement may be tool output, so only a digest of it is."""

    revision: int
    kind: str
    status: str
    topic: int
    negated: bool
    refs: tuple[str, ...]
    as_of: float | None


class Constraint(Struct, array_like=True, gc=False):
    revision: int
    text: str
    agent: str = ""
    """The one agent that it was said to, or empty if it binds them all."""
    leave: Literal["", "given", "assumed", "used"] = ""
    """Leave ends once it is used and the user speaks.

    It is `assumed` after words that we cannot read, for the agent's first move only: the agent
    understands them better than we do.
    """


class Spent(Struct, array_like=True, gc=False):
    """Only of a task whose events say any of this."""

    model: str = ""
    release: str = ""
    tokens: int = 0
    seconds: float = 0.0


class Workspace(Struct, array_like=True, gc=False):
    revision: int = 0
    touched: float = 0.0
    time: float = 0.0
    stamp: float | None = None
    """The latest event time that the clock believed."""
    doubted_stamp: float | None = None
    event_ids: bytes = b""
    windows: dict[str, Window] = {}
    checks: Checks = field(default_factory=Checks)
    own: bytes = b""
    """What the task made itself, and may therefore remove."""
    goal: str = ""
    goal_at: int = 0
    goal_terms: str = ""
    request: bytes = b""
    """What the user last asked for that is drastic."""
    asked_at: int = 0
    calls: int = 0
    finished: bool = False
    ever_finished: bool = False
    outcome: str = ""
    criteria: tuple[str, ...] = ()
    constraints: tuple[Constraint, ...] = ()
    phase: str = ""
    phase_at: int = 0
    evidence_at: int = 0
    items: dict[str, ItemState] | None = None
    items_dropped: bool = False
    cues: tuple[CueState, ...] = ()
    parked: tuple[bytes, ...] = ()
    """Outcomes that came before their cue."""
    jobs: tuple[Job, ...] = ()
    period_began: float = 0.0
    period_cues: int = 0
    """The cues since then, for the ceiling."""
    kafka_lead: Lead = 0
    """Of the clock by which events are received, which times those that have no `at`."""
    question: bytes = b""
    """Digests of the limits that an open question to the user is about."""
    troubles: tuple[Trouble, ...] = ()
    spent: Spent | None = None
    house: HouseMemory | None = None
    exchange: Exchange = field(default_factory=Exchange)
    whole_goal: int = 0
    """The digest of a started goal of which `goal` is only the opening, as many may share that."""
    offered: bytes = b""
    """What a yes to the open question would ask for."""
