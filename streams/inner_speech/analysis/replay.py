"""Runs records through the engine in memory, as a worker would."""

from typing import Final, cast, get_args

from inner_speech.engine import Decision, Engine, Workspace
from inner_speech.protocol import DEFAULT_FLEET, Event, Outcome

_OUTCOMES: Final = frozenset(get_args(Outcome))


class Replay:
    """Holds a workspace for each task. There is no wall clock, so nothing is evicted."""

    def __init__(self, engine: Engine) -> None:
        self.engine = engine
        self.workspaces: dict[tuple[str, str], Workspace] = {}
        self.failed_rules: dict[str, str] = {}
        """Each rule that raised and was skipped, with the type of its exception."""

    def apply(self, record: Event | Outcome, explain: bool = False) -> Decision:
        # As `record.task`, which would cost every line a call.
        task = record.fleet or DEFAULT_FLEET, record.task_id
        workspace = self.workspaces.get(task)
        if workspace is None:
            workspace = self.workspaces[task] = Workspace()
        # Asking pydantic whether a record is of a class that it is not is slow.
        if type(record) in _OUTCOMES:
            return self.engine.join(workspace, cast(Outcome, record), None)
        decision = self.engine.step(workspace, record, None, explain)  # type: ignore[arg-type]
        if decision.failed_rules:
            self.failed_rules.update(decision.failed_rules)
        return decision
