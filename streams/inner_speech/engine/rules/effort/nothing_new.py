"""Calls that work, each a little different, and that get the agent nowhere."""

from pydantic import Field

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.rules.effort import _loops
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.traces import MOST_CITED, Sign
from inner_speech.engine.state.workspace.window import Call
from inner_speech.facts import quoting


class NothingNew(Rule):
    name = "nothing-new"
    on = ("action",)
    needs = ("sign", "edit")
    threshold = "rereads"

    rereads: int = Field(4, ge=2, le=MOST_CITED)
    searches: int = Field(3, ge=2, le=MOST_CITED)
    idle_calls: int = Field(5, ge=2, le=MOST_CITED)
    idle_edits: int = Field(3, ge=2, le=MOST_CITED)
    restarts: int = Field(2, ge=2, le=4)

    def propose(self, view: View) -> Candidate | None:
        if view.call and view.call.edit:
            return self._edits(view, view.call)
        return self._looks(view, view.sign) if view.sign else None

    def _looks(self, view: View, sign: Sign) -> Candidate | None:
        cited = sign.revisions
        if sign.kind == "reread":
            # To go back to a passage now and then, amid other reading, is how one studies code.
            lately = view.window.calls[-2 * self.rereads :][0].revision
            cited = tuple(revision for revision in cited if revision >= lately)
        times = len(cited)
        attempts = {each.attempt for each in view.window.calls if each.revision in cited}
        if sign.kind == "reread" and times >= self.rereads and len(attempts) > 2:
            seen = (
                f"{times} reads of one file have shown little but lines that you had already read"
            )
            step = "You have what it holds: make the change, or say what you are looking for."
        elif sign.kind == "search" and times >= self.searches and len(attempts) > 2:
            tool = view.facts.effect.approach
            seen = f"{times} wordings of a search with `{tool}` have had the same hits"
            step = "Open a hit, look in another source, or say that it is not there."
        elif sign.kind == "idle" and times >= self.idle_calls:
            seen = f"{times} calls in a row could neither change nor show anything"
            step = "If the work is done, give your answer. If not, take its next step."
        elif sign.kind == "restart" and len(handoffs := _handoffs(view)) >= self.restarts:
            cited = (*handoffs, *cited)
            seen = (
                f"after each of {len(handoffs)} hand-offs you have gone back to the same calls, "
                "and changed nothing"
            )
            step = "Make the first change now, or write down what you know, before the next one."
        else:
            return None
        waiting = sign.kind == "idle" and any(not job.ended for job in view.workspace.jobs)
        return _candidate(view, seen, step, cited, sign.subject, waiting)

    def _edits(self, view: View, last: Call) -> Candidate | None:
        edit, asked_at = last.edit, view.workspace.asked_at
        if edit is None or not edit.after or last.shell:
            return None
        hollow, same = edit.before == edit.after, []
        for call in reversed(view.window.calls):
            if call.revision < asked_at or call.undecided or not (call.reads or call.edit):
                break
            if call.edit:
                if not (call.edit.before == call.edit.after != 0 if hollow else call.edit == edit):
                    break
                if not hollow and call.result not in (0, last.result):
                    break  # As when each replaces the next of several matches.
                same.append(call.revision)
        if len(same) < self.idle_edits:
            return None
        if hollow:
            seen = f"{len(same)} edits have replaced a text with itself"
            step = "Write out the text that should be there, and check that it differs."
        else:
            seen = f"the same edit has been made to one file {len(same)} times"
            step = "Read the file: either the change is there, or this tool is not making it."
        return _candidate(view, seen, step, tuple(same), edit.path)


def _handoffs(view: View) -> tuple[int, ...]:
    state = view.window.circling
    return state.restart.handoffs if state and state.restart else ()


def _candidate(
    view: View, seen: str, step: str, cited: tuple[int, ...], subject: int, waiting: bool = False
) -> Candidate:
    return Candidate(
        mode="micro-planning",
        trigger=seen,
        step=step,
        brief="Nothing new again: use what you have.",
        refs=quoting.events(cited),
        action="redirect",
        confidence="high",
        until=Until.CHANGE_OF_COURSE,
        subject=subject,
        waiting=waiting,
        too_soon=_loops.is_told(view, min(cited)),
    )
