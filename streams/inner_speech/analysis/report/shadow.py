"""What rules in shadow would have said, and what people made of that.

No agent heard these cues, so the engine joins no verdict to them. That is done here, by their ids,
and such verdicts stay apart from the helpfulness of cues that were sent.
"""

import sqlite3
from collections import Counter
from collections.abc import Callable
from typing import Final

from inner_speech.analysis.report.summary import (
    ReportScope,
    Shadow,
    ShadowCue,
    ShadowRule,
    Verdicts,
)
from inner_speech.protocol import Cue, CueOutcome, Outcome

_LATEST: Final = 5
_JUDGED: Final = "shadow left join verdicts using (fleet, task_id, cue_id)"


class ShadowLedger:
    def __init__(
        self, store: sqlite3.Connection, scope: ReportScope, shown: Callable[[str], str]
    ) -> None:
        self._ask, self._scope, self._shown = store.execute, scope, shown
        store.executescript(
            """
            create table shadow (fleet, task_id, cue_id, rule, cue, wanted,
                                 primary key (fleet, task_id, cue_id));
            create table verdicts (fleet, task_id, cue_id, verdict, timely,
                                   primary key (fleet, task_id, cue_id));
            create table orphans (fleet, task_id, cue_id, is_verdict);
            """
        )

    def add_cue(self, cue: Cue, at: float | None) -> None:
        if cue.withheld == "shadow" and self._scope.has_fleet(cue.fleet):
            row = (cue.fleet, cue.task_id, cue.cue_id, cue.rule, cue.cue, self._scope.has_time(at))
            self._ask("insert or ignore into shadow values (?, ?, ?, ?, ?, ?)", row)

    def add_outcome(self, outcome: Outcome, at: float | None) -> None:
        """As for a cue that was sent, the first verdict counts, unless it was `unknown`."""
        if isinstance(outcome, CueOutcome) and self._scope.has_fleet(outcome.task[0]):
            self._ask(
                "insert into verdicts values (?, ?, ?, ?, ?) on conflict (fleet, task_id, cue_id) "
                "do update set (verdict, timely) = (excluded.verdict, excluded.timely) "
                "where verdict in ('unknown', excluded.verdict)",
                (*outcome.task, outcome.cue_id, outcome.verdict, self._scope.has_time(at)),
            )

    def add_orphan(self, outcome: Outcome, at: float | None) -> None:
        self.add_outcome(outcome, at)
        if self._scope.has_time(at):
            row = (*outcome.task, outcome.cue_id, isinstance(outcome, CueOutcome))
            self._ask("insert into orphans values (?, ?, ?, ?)", row)

    @property
    def adopted(self) -> int:
        """The outcomes that the engine counted as orphans, and whose cue is here."""
        joined = "select count(*) from orphans join shadow using (fleet, task_id, cue_id)"
        return int(self._ask(joined).fetchone()[0])

    def summary(self, rated: bool = True) -> Shadow | None:
        counted = self._ask(
            f"select rule, verdict, count(*) from {_JUDGED} where wanted group by rule, verdict"
        ).fetchall()
        if not counted:
            return None
        by_rule: dict[str, Counter[str | None]] = {}
        for rule, verdict, count in counted:
            by_rule.setdefault(rule, Counter())[verdict] = count
        rules = [
            ShadowRule(
                rule, each.total(), self._tasks(rule), Verdicts.of(each, rated), self._latest(rule)
            )
            for rule, each in by_rule.items()
        ]
        every = sum(by_rule.values(), Counter[str | None]())
        rules.sort(key=lambda rule: -rule.cues)
        return Shadow(every.total(), self._tasks(None), Verdicts.of(every, rated), rules)

    def _tasks(self, rule: str | None) -> int:
        tasks = "select distinct fleet, task_id from shadow where wanted and rule = ifnull(?, rule)"
        return int(self._ask(f"select count(*) from ({tasks})", (rule,)).fetchone()[0])

    def _latest(self, rule: str) -> list[ShadowCue]:
        found = self._ask(
            f"select fleet, task_id, cue_id, cue, verdict from {_JUDGED} where wanted and rule = ? "
            "order by shadow.rowid desc limit ?",
            (rule, _LATEST),
        )
        return [
            ShadowCue(fleet, task_id, cue_id, self._shown(cue), verdict)
            for fleet, task_id, cue_id, cue, verdict in found
        ]
