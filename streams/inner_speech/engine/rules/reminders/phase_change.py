"""The task changes phase and leaves something open behind it."""

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules import _grounds
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.facts import digests, quoting

_PLANNING = "plan"


class PhaseChange(Rule):
    name = "phase-change"
    on = ("phase",)

    def propose(self, view: View) -> Candidate | None:
        # To plan is how open things get settled, and a plan is made in order to fix what fails.
        if view.left_phase is None or view.workspace.phase == _PLANNING:
            return None
        workspace = view.workspace
        doubts, checks = _grounds.unsettled(workspace)[:2], workspace.checks
        left_open = [f"{_grounds.named(key)} is unsettled" for key, _ in doubts]
        refs = _grounds.refs(view, doubts)
        # A failing test is what a phase of fixing is for, so it counts only once code has changed.
        last = next((run for run in reversed(checks.runs) if run.check == "tests"), None)
        if (
            last
            and view.left_phase != _PLANNING
            and last.verdict == "failed"
            and last.ended_at > checks.ran_at
            and checks.changed_at
        ):
            left_open.append("the last test run failed")
            refs = (*quoting.events((last.started_at, last.ended_at)), *refs)
        state = quoting.listed(left_open) if left_open else "nothing is open"
        return Candidate(
            mode="continuity",
            trigger=f'the task moves to the phase "{workspace.phase}" while {state}',
            step="Settle that first, or carry it forward as an open question.",
            brief=f"New phase, and {state}.",
            refs=refs,
            action="verify",
            urgency="low",
            until=Until.RE_ENTRY,
            subject=digests.of(state),
            immaterial=not left_open,
        )
