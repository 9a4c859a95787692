"""Plans, whether they come as `plan` events or as calls of a to-do tool."""

from typing import Any, Final

from inner_speech import lazy_regex
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.window import PlanState
from inner_speech.facts import digests
from inner_speech.facts.catalog import words_of
from inner_speech.protocol import Action, Plan, limits
from inner_speech.protocol.policy import WorkspacePolicy

_GROWTHS_KEPT: Final = 32
_STEPS_KEPT: Final = 64
_LISTS: Final = ("todos", "plan", "steps", "tasks", "task_list", "todoList", "items")
_TEXTS: Final = ("content", "text", "step", "title", "subject", "description", "id")
_DONE: Final = ("done", "completed", "complete", "finished")
_DROPPED: Final = ("cancelled", "canceled", "deleted", "skipped")
_CHECKLIST_CHARACTERS: Final = 8_000
_BOX: Final = lazy_regex.compile(r"(?m)^[ *-]{0,8}\[([ xX-])\] (.*)")
_MARKED: Final = {" ": "pending", "-": "in_progress", "x": "done", "X": "done"}


def plan(view: View, event: Plan, _: WorkspacePolicy) -> None:
    _replace(view, [(step.text, step.status) for step in event.steps])


def tool_call(view: View, event: Action) -> None:
    args = event.args
    if type(args) is not dict:
        return
    listed = next((args[key] for key in _LISTS if type(args.get(key)) is list), None)
    if listed is None and type(text := args.get("todos")) is str:
        boxes = _BOX.findall(text, 0, _CHECKLIST_CHARACTERS)
        listed = [{"text": step, "status": _MARKED[mark]} for mark, step in boxes] or None
    if listed is not None:
        steps = [_step(entry) for entry in listed[: limits.PLAN_STEPS]]
        if args.get("merge") is not True:
            _replace(view, [step for step in steps if step[1] not in _DROPPED])
        else:
            _amend(view, finished=sum(status == "done" for _, status in steps))
    elif "create" in words_of(event.tool):
        _amend(view, added=1)
    elif (status := _step(args)[1]) == "done":
        _amend(view, finished=1)
    elif status in _DROPPED:
        _amend(view, added=-1)


def _step(entry: Any) -> tuple[str, str]:
    if type(entry) is not dict:
        return str(entry), "pending"
    text = next((str(entry[key]) for key in _TEXTS if key in entry), "")
    status = str(entry.get("status", "")).lower().replace("-", "_")
    return text, "done" if status in _DONE or entry.get("done") is True else status


def _replace(view: View, steps: list[tuple[str, str]]) -> None:
    state = view.window.plan or PlanState()
    done = [text for text, status in steps if status == "done"]
    packed = digests.pack(done[-_STEPS_KEPT:])
    progressed = (
        len(done) > state.size - state.open
        or any(not digests.holds(state.done, packed[i : i + 4]) for i in range(0, len(packed), 4))
        or _finished_by_deleting(state, steps)
    )
    state.done = packed
    state.active = digests.pack([text for text, status in steps if status == "in_progress"][:1])
    _resize(view, state, len(steps), len(steps) - len(done), progressed, same_sitting=False)


def _finished_by_deleting(state: PlanState, steps: list[tuple[str, str]]) -> bool:
    """Some agents take the step in progress off the list when it is done."""
    if not state.active:
        return False
    return not digests.holds(digests.pack(text for text, _ in steps), state.active)


def _amend(view: View, added: int = 0, finished: int = 0) -> None:
    state = view.window.plan or PlanState()
    calls = view.window.calls
    # Steps added one call at a time, with no work between them, are one revision of the plan.
    same_sitting = not calls or calls[-1].revision < state.changed_at
    size, still_open = max(0, state.size + added), max(0, state.open + added - finished)
    _resize(view, state, size, still_open, finished > 0, same_sitting)


def _resize(
    view: View, state: PlanState, size: int, still_open: int, progressed: bool, same_sitting: bool
) -> None:
    now = view.workspace.revision
    if progressed:
        state.progressed_at = now
        view.window.astray = 0
    # A plan may well grow because the user asked for more.
    fresh = max(state.progressed_at, view.workspace.asked_at) > state.base_at
    if fresh or not state.size or size <= state.base or (same_sitting and not state.grew_at):
        state.base, state.base_at, state.grew_at = size, now, ()
    elif size > state.size:
        earlier = state.grew_at[:-1] if same_sitting else state.grew_at[1 - _GROWTHS_KEPT :]
        state.grew_at = (*earlier, now)
    state.size, state.open, state.changed_at = size, still_open, now
    view.window.plan = state
