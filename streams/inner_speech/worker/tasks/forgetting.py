"""What an order to forget does to one partition's tasks. It only plans, and changes nothing.

Invariants:
- Open cues expire, so that no client delivers them. Nothing else is written about what is
  forgotten: no feedback, trial or orphan, which would be kept for months.
- One order's work is bounded, so it holds up neither the worker nor the commit.
"""

from collections.abc import Iterator, Mapping
from typing import Final, NamedTuple

import msgspec

from inner_speech.bus.records.state import task_key
from inner_speech.engine.cues import lifecycle
from inner_speech.engine.state.codec import load
from inner_speech.engine.state.workspace import Workspace
from inner_speech.protocol import Cue
from inner_speech.protocol.forgetting import Forgotten, Order
from inner_speech.worker.live import OwnedTask

TASKS_AN_ORDER: Final = 1_000
_BYTES_AN_ORDER: Final = 4 * 1024 * 1024
_REASON: Final = "an operator had it forgotten"


class ForgettingPlan(NamedTuple):
    left: dict[bytes, Workspace | None]
    """What is left of each task that the order touches."""
    expired: tuple[Cue, ...]
    forgotten: Forgotten


def plan(order: Order, live: Mapping[bytes, OwnedTask], partition: int) -> ForgettingPlan:
    left: dict[bytes, Workspace | None] = {}
    expired: list[Cue] = []
    size, more = 0, False
    for key, workspace in _touched(order, live):
        if more := len(left) >= TASKS_AN_ORDER or size >= _BYTES_AN_ORDER:
            break
        size += len(live[key].state)
        whole = not order.agent_id or not _has_others(workspace, order.agent_id)
        for cue in workspace.cues:
            if whole or cue.agent == order.agent_id:
                expired += lifecycle.move(cue, "expired", _REASON)
        left[key] = None if whole else _without(workspace, order.agent_id)
    parts = sum(workspace is not None for workspace in left.values())
    forgotten = Forgotten(partition, len(left) - parts, parts, len(expired), more)
    return ForgettingPlan(left, tuple(expired), forgotten)


def _touched(order: Order, live: Mapping[bytes, OwnedTask]) -> Iterator[tuple[bytes, Workspace]]:
    if order.task_id:
        if task := live.get(key := task_key((order.fleet, order.task_id))):
            yield key, load(task.state)
        return
    # Most tasks are ruled out by their bytes, without being decoded.
    agent, fleet = order.agent_id, task_key((order.fleet, "")).removesuffix(b'"]')
    name = msgspec.msgpack.encode(agent)
    for key, task in live.items():
        if key.startswith(fleet) and name in task.state:
            workspace = load(task.state)
            # A full workspace drops an agent's window, and keeps its cues and constraints.
            if (
                agent in workspace.windows
                or any(cue.agent == agent for cue in workspace.cues)
                or any(constraint.agent == agent for constraint in workspace.constraints)
            ):
                yield key, workspace


def _has_others(workspace: Workspace, agent: str) -> bool:
    """Whoever only hands out the task, under no name, is not another agent."""
    windows = workspace.windows.items()
    return any(other != agent and (other or window.attempts) for other, window in windows)


def _without(workspace: Workspace, agent: str) -> Workspace:
    workspace.windows.pop(agent, None)
    workspace.cues = tuple(cue for cue in workspace.cues if cue.agent != agent)
    workspace.constraints = tuple(kept for kept in workspace.constraints if kept.agent != agent)
    workspace.troubles = tuple(kept for kept in workspace.troubles if kept.agent != agent)
    return workspace
