"""What an order to forget takes from a reflector's tasks, histories and notes.

Invariants:
- An order stays in the memories topic for longer than what it covers stays in any topic that a
  reflector reads. So whatever is restored or read again is held against every order.
- It goes by time, so obeying it a second time takes no event or note that has come since.
"""

from collections.abc import Iterable

from inner_speech.protocol.forgetting import Orders
from inner_speech.reflection.agents import Agents
from inner_speech.reflection.boundary import AgentKey
from inner_speech.reflection.entries import HANDING_OUT, EventExcerpt
from inner_speech.reflection.notes import Notes
from inner_speech.reflection.tasks import TaskHistories, TaskHistory, TaskKey


def covers_entry(orders: Orders, fleet: str, entry: EventExcerpt) -> bool:
    return orders.cover(fleet, entry.task_id, entry.agent_id, entry.received)


def from_tasks(orders: Orders, tasks: TaskHistories) -> set[TaskKey]:
    """Returns those that it changed or removed."""
    changed = set()
    for key, task in list(tasks.held.items()):
        if _strip(orders, key, task):
            changed.add(key)
            # The engine may count this task's events from the start again.
            tasks.lose_sight(task.touched)
            if any(entry.agent_id or entry.kind not in HANDING_OUT for entry in task.events):
                tasks.held[key] = task
            else:
                del tasks.held[key]
    return changed


def from_agents(orders: Orders, agents: Agents) -> set[AgentKey]:
    """Takes their notes too. Returns the agents whose histories it changed or removed."""
    changed = set()
    for key, agent in list(agents.held.items()):
        left = _others(orders, key.fleet, agent.events)
        if len(left) == len(agent.events):
            continue
        changed.add(key)
        agents.settle(key)
        if not left:
            del agents.held[key]
            continue
        if left[-1] is not agent.events[-1]:
            agent.goal = agent.user_id = ""
        gone = {entry.task_id for entry in agent.events if entry not in left}
        agent.briefs = {task: brief for task, brief in agent.briefs.items() if task not in gone}
        agent.events = left
        agents.held[key] = agent
    for key, agent in agents.held.items():
        # A brief has no time of its own, so it stays only beside an event that may.
        at_hand = {entry.task_id for entry in agent.events}
        if stale := [
            t
            for t in agent.briefs
            if t not in at_hand and orders.cover(key.fleet, t, key.agent_id, 0)
        ]:
            agent.briefs = {t: brief for t, brief in agent.briefs.items() if t not in stale}
            changed.add(key)
    for key, notes in list(agents.notes.items()):
        if any(orders.cover_note(note) for note in (*notes.reflections, *notes.memories)):
            _keep_others(orders, agents, key, notes)
    return changed


def _strip(orders: Orders, key: TaskKey, task: TaskHistory) -> bool:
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


def _others(orders: Orders, fleet: str, entries: Iterable[EventExcerpt]) -> list[EventExcerpt]:
    return [entry for entry in entries if not covers_entry(orders, fleet, entry)]


def _keep_others(orders: Orders, agents: Agents, key: AgentKey, notes: Notes) -> None:
    left = Notes(
        [note for note in notes.reflections if not orders.cover_note(note)],
        [note for note in notes.memories if not orders.cover_note(note)],
    )
    if left.reflections or left.memories:
        agents.notes[key] = left
    else:
        del agents.notes[key]
