"""A file is changed, changed back, and changed again."""

from pydantic import Field

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.window import Call
from inner_speech.facts import quoting


class EditUndo(Rule):
    name = "edit-undo"
    on = ("action",)
    needs = ("edit",)
    threshold = "reversals"

    reversals: int = Field(2, ge=1)
    within_calls: int = Field(10, ge=2)

    def propose(self, view: View) -> Candidate | None:
        flips = self._flips(view) if view.call and view.call.edit else []
        if not flips or len(flips) <= self.reversals:
            return None
        # To take a working fix out and put it back is how one proves that it is the fix.
        proving = len(flips) == 3 and flips[-1].revision < view.workspace.checks.passed_at
        return Candidate(
            mode="self-explanation",
            trigger=f"one file has gone back and forth between two versions in {len(flips)} edits",
            step="Say what is wrong with each version, then look for a third that avoids both.",
            brief="Back and forth on one file again: look for a third version.",
            refs=quoting.events(call.revision for call in flips),
            action="pause",
            confidence="high",
            until=Until.CHANGE_OF_COURSE,
            subject=flips[0].edit.path if flips[0].edit else 0,
            immaterial=proving,
        )

    def notice(self, view: View) -> str | None:
        reversals = len(self._flips(view)) - 1
        return f"{reversals} of {self.reversals} reversals" if reversals > 0 else None

    def _flips(self, view: View) -> list[Call]:
        """This edit and the ones that it goes back and forth with, newest first."""
        if view.call is None or (last := view.call.edit) is None or not last.after:
            return []
        mine = [
            (call, call.edit)
            for call in view.window.calls[: -self.within_calls - 1 : -1]
            if call.edit and call.edit.path == last.path and call.revision > view.workspace.asked_at
        ]
        flips = [view.call]
        for place, (call, edit) in enumerate(mine[1:], 1):
            later = mine[place - 1][1]
            if last.before:
                undone = (edit.before, edit.after) == (later.after, later.before)
            else:
                # A whole-file write shows only what it leaves, so it must match the one two before.
                undone = place + 1 < len(mine) and mine[place + 1][1].after == later.after
            if not undone or not edit.after or edit.after == later.after:
                break
            flips.append(call)
        return flips
