"""What an order to forget takes from a reflector's tasks, histories and notes.

Invariants:
- An order stays in the memories topic for longer than what it covers stays in any topic that a
  reflector reads. So whatever is restored or read again is held against every order.
- It goes by time, so obeying it a second time takes no event or note that has come since.
"""

from collections.abc import Iterable

from inner_speech.protocol import MemoryCandidate, Reflection
from inner_speech.protocol.forgetting import Orders
from inner_speech.reflection.agents import AgentKey, Agents, Notes
from inner_speech.reflection.entries import Entry
from inner_speech.reflection.tasks import Task, TaskKey, Tasks

_HANDING_OUT = ("task_started", "user", "task_finished")


def covers_entry(orders: Orders, fleet: str, entry: Entry) -> bool:
    return orders.cover(fleet, entry.task_id, entry.agent_id, entry.received)


def from_tasks(orders: Orders, tasks: Tasks) -> set[TaskKey]:
    """Returns those that it changed or removed."""
    changed = set()
    for key, task in tasks.held.items():
        if _strip(orders, key, task):
            changed.add(key)
            # The engine may count this task's events from the start again.
            tasks.lose_sight(task.touched)
            if any(entry.agent_id or entry.kind not in _HANDING_OUT for entry in task.events):
                tasks.keep(key, task)
            else:
                tasks.held.pop(key)
    return changed


def from_agents(orders: Orders, agents: Agents) -> set[AgentKey]:
    """Takes their notes too. Returns the agents whose histories it changed or removed."""
    changed = set()
    for key, agent in agents.held.items():
        left = _others(orders, key.fleet, agent.events)
        if len(left) == len(agent.events):
            continue
        changed.add(key)
        agents.settle(key)
        if not left:
            agents.held.pop(key)
            continue
        if left[-1] is not agent.events[-1]:
            agent.goal = ""
        agent.events = left
        agents.keep(key, agent)
    for key, notes in agents.notes.items():
        if any(orders.cover_note(note) for note in (*notes.reflections, *notes.memories)):
            agents.notes.pop(key)
            _remember_others(orders, agents, notes)
    return changed


def _strip(orders: Orders, key: TaskKey, task: Task) -> bool:
    fleet, held = key[0], (*task.events, *task.told, *task.items.values())
    # A goal has no time of its own, so it is taken to be as old as the oldest entry.
    began = min((entry.received for entry in held), default=task.touched)
    goal_goes = bool(task.goal) and orders.cover(*key, task.goal_for, began)
    if not goal_goes and len(_others(orders, fleet, held)) == len(held):
        return False
    if goal_goes:
        task.goal, task.goal_for, task.criteria, task.constraints = "", "", [], []
        task.stated, task.missed = False, True
    task.events, task.told = _others(orders, fleet, task.events), _others(orders, fleet, task.told)
    task.items = {ref: e for ref, e in task.items.items() if not covers_entry(orders, fleet, e)}
    return True


def _others(orders: Orders, fleet: str, entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if not covers_entry(orders, fleet, entry)]


def _remember_others(orders: Orders, agents: Agents, notes: Notes) -> None:
    kept: tuple[Reflection | MemoryCandidate, ...] = (*notes.reflections, *notes.memories)
    for note in kept:
        if not orders.cover_note(note):
            agents.remember(note)
