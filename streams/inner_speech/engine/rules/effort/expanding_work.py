"""The edits pile up, over many files or on one, while a check goes on failing."""

from collections import Counter
from itertools import takewhile

from pydantic import Field

from inner_speech.engine.candidate import Candidate, Frame, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.rules.effort import _failures
from inner_speech.engine.rules.effort._series import series
from inner_speech.engine.state.evidence import CHANGES_KEPT
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.window import Call
from inner_speech.facts import quoting


def _alike(runs: list[Call]) -> list[Call]:
    """The latest that fail in one way. To get past one kind of error to another is progress."""

    def is_alike(call: Call) -> bool:
        one, other = _failures.of(call), _failures.of(runs[0])
        same_class = one.error == other.error and one.error in ("assertion", "compile", "tests")
        return same_class or call.result == runs[0].result or 1 < one.size == other.size

    return list(takewhile(is_alike, runs))


class ExpandingWork(Rule):
    name = "expanding-work"
    on = ("action",)
    needs = ("failure", "edit")
    threshold = "failing_runs"

    files: int = Field(6, ge=2, le=32)
    edits_of_one_file: int = Field(7, ge=2)
    failing_runs: int = Field(3, ge=2)

    def propose(self, view: View) -> Candidate | None:
        workspace, unresolved = view.workspace, view.window.unresolved
        if len(unresolved) < self.failing_runs or view.call is None:
            return None
        last = unresolved[-1]
        if not _failures.of(last).check or not (view.call is last or view.call.edits):
            return None
        recent = [call for call in unresolved if call.revision > workspace.asked_at]
        runs = series(_alike(_failures.no_less(last, recent)), self.failing_runs)
        # While every error is new and no more is wrong, it takes one run more.
        all_new = len({call.result for call in runs.failures}) == len(runs.failures)
        all_new &= all(_failures.of(last).size <= _failures.of(c).size for c in runs.failures)
        if (
            len(runs.failures) < self.failing_runs + all_new
            or workspace.checks.passed_at > last.revision
        ):
            return None
        began = runs.failures[-1].revision
        changes = [change for change in workspace.checks.changes if change.revision > began]
        by_file = Counter(change.path for change in changes)
        least = "at least " * (len(changes) == CHANGES_KEPT)
        if len(by_file) >= self.files:
            cited = list({change.path: change.revision for change in changes}.values())
            seen = f"{least}{len(by_file)} files have been edited"
        elif by_file and (most := by_file.most_common(1)[0])[1] >= self.edits_of_one_file:
            cited = [change.revision for change in changes if change.path == most[0]]
            seen = f"one file has been edited {least}{len(cited)} times"
        else:
            return None
        seen += f" since the first of {len(runs.failures)} failing runs of {runs.who}"
        ran = (at for c in runs.failures for at in (_failures.of(c).started_at, c.revision))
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
            refs=quoting.events((*cited, *ran)),
            action="verify",
            until=Until.CHANGE_OF_COURSE,
            subject=workspace.checks.passed_at,
            # The agent has been told about these failures already.
            immaterial=any(
                cue.rule in ("repeated-failure", self.name)
                and cue.agent == view.agent
                and cue.revision >= began
                for cue in workspace.cues
            ),
        )
