"""Runs records through the engine in memory, as a worker would."""

from collections import Counter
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
        self.left_out: Counter[str] = Counter()

    def events_by_task(self) -> list[int]:
        """How many were applied, for each task that had any."""
        return [each.revision for each in self.workspaces.values() if each.revision]

    def apply(self, record: Event | Outcome, explain: bool = False) -> Decision:
        return self.apply_all([record], explain)[0]

    def apply_all(self, records: list[Event | Outcome], explain: bool = False) -> list[Decision]:
        """The same as applying each in turn, and faster."""
        engine, workspaces, decisions = self.engine, self.workspaces, []
        # Asking pydantic whether a record is of a class that it is not is slow.
        events = cast("list[Event]", [each for each in records if type(each) not in _OUTCOMES])
        facts = iter(engine.interpret_all(events))
        for record in records:
            # As `record.task`, which would cost every line a call.
            task = record.fleet or DEFAULT_FLEET, record.task_id
            workspace = workspaces.get(task)
            if workspace is None:
                workspace = workspaces[task] = Workspace()
            if type(record) in _OUTCOMES:
                decision = engine.join(workspace, cast(Outcome, record), None)
            else:
                decision = engine.step(workspace, record, None, explain, next(facts))  # type: ignore[arg-type]
                if decision.failed_rules or decision.dropped:
                    self.left_out.update(decision.dropped)
                    self.failed_rules.update(decision.failed_rules)
            decisions.append(decision)
        return decisions
