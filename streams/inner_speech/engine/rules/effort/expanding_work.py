"""The edits pile up, over many files or on one, while the runs go on failing."""

from pydantic import Field

from inner_speech.engine.candidate import Candidate, Frame, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.rules.effort import _failures
from inner_speech.engine.state.view import View
from inner_speech.facts import quoting


class ExpandingWork(Rule):
    name = "expanding-work"
    on = ("action",)
    threshold = "failing_runs"

    files: int = Field(6, ge=2, le=32)
    edits_of_one_file: int = Field(7, ge=2)
    failing_runs: int = Field(3, ge=2)

    def propose(self, view: View) -> Candidate | None:
        if view.call is None or not (view.call.edit or view.call.failed):
            return None
        found = self._spreading(view) or self._churning(view)
        if found is None:
            return None
        seen, revisions = found
        return Candidate(
            mode="inside-outsider",
            trigger=seen,
            step="More change may not be what is missing: confirm the cause of one failure first.",
            frame=Frame(
                current_frame="The goal is taken to need more implementation.",
                blind_spot_candidate="The first diagnosis may be wrong (inferred).",
                outside_observation=f"The work grows and the result stays: {seen}.",
                reversal_signal="A run that fails less.",
            ),
            refs=quoting.events(revisions),
            action="verify",
            until=Until.CHANGE_OF_COURSE,
            subject=view.workspace.checks.passed_at,
            # The agent has been told about these failures already.
            immaterial=any(
                cue.rule == "repeated-failure" and cue.agent == view.agent and not cue.met_at
                for cue in view.workspace.cues
            ),
        )

    def _spreading(self, view: View) -> tuple[str, list[int]] | None:
        checks = view.workspace.checks
        files, runs = len(checks.files) // 4, checks.failing_runs
        if checks.failed_at != view.workspace.revision:
            return None
        if files < self.files or runs < self.failing_runs:
            return None
        seen = f"{files} files have been edited over {runs} test runs that fail no less"
        return seen, [checks.changed_at, checks.failed_at]

    def _churning(self, view: View) -> tuple[str, list[int]] | None:
        calls = view.window.calls
        last = calls[-1].edit
        if last is None or len([call for call in calls if call.edit]) < self.edits_of_one_file:
            return None
        edits, failures, latest_run = [], [], None
        for call in _failures.since_progress(calls, len(calls)):
            if call.failed:
                failures.append(call.revision)
            elif call.tests or call.revision < view.workspace.asked_at:
                break
            elif call.edit and call.edit.path == last.path:
                edits.append(call.revision)
            if latest_run is None and (call.failed or not (call.edit or call.reads)):
                latest_run = call
        if len(edits) < self.edits_of_one_file or len(failures) < self.failing_runs:
            return None
        if latest_run is None or not latest_run.failed:
            return None
        seen = f"one file has been edited {len(edits)} times, with {len(failures)} failures between"
        return seen, [*edits[:3], *failures[:3]]
