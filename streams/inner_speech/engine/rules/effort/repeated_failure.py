"""The same approach keeps failing, or one attempt after another does."""

from collections.abc import Iterator
from functools import cached_property
from typing import Final

from msgspec import Struct
from pydantic import Field

from inner_speech.engine.candidate import Candidate, Frame, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.rules.effort import _failures
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Call, CueState
from inner_speech.facts import quoting

_ADVICE: Final = {
    "throttled": "The service is limiting requests, so wait before retrying, and longer each time.",
    "unavailable": "The service is down, so wait before retrying, or do what does not need it.",
    "denied": "Check which credentials or rights are in use before retrying.",
    "unreachable": "Check that the target is up and that its address is right before retrying.",
    "malformed": "Read the tool's usage, or the syntax at the place it names, before retrying.",
    "missing": "Look up what does exist, instead of guessing, before retrying.",
    "failing": "Confirm the cause with one direct observation before you change anything else.",
}
_READ_IT: Final = "Read the error in full and check the one thing that it names before retrying."
_NARROW_IT: Final = (
    "Pause, and find the cause of the latest error before you try another variation."
)
_LAST_STAGE: Final = 2


class Series(Struct, frozen=True):
    failures: list[Call]
    needed: int
    template: str
    error: int = 0
    """The error that they share, if they do."""

    @property
    def attempts(self) -> int:
        return _failures.attempts(self.failures)

    @property
    def approaches(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(failure.approach for failure in self.failures))

    @property
    def seen(self) -> str:
        who = " or ".join(f"`{approach}`" for approach in self.approaches[:3])
        return self.template.format(who=who, times=quoting.counted(self.attempts, "time"))

    @property
    def refs(self) -> tuple[str, ...]:
        return quoting.events(failure.revision for failure in self.failures)


class RepeatedFailure(Rule):
    name = "repeated-failure"
    on = ("action",)
    threshold = "same_error"

    same_error: int = Field(3, ge=2)
    within_calls: int = Field(8, ge=2)
    same_kind: int = Field(3, ge=2)
    in_a_row: int = Field(4, ge=2)
    failed_fixes: int = Field(5, ge=2)
    refused_changes: int = Field(3, ge=2)
    of_last_seven: int = Field(5, ge=2)
    while_waiting: int = Field(12, ge=2)
    escalate_after: int = Field(2, ge=1)

    @cached_property
    def _fewest(self) -> int:
        in_a_row = min(self.same_kind, self.in_a_row, self.failed_fixes)
        return min(in_a_row, self.same_error, self.refused_changes, self.of_last_seven)

    def propose(self, view: View) -> Candidate | None:
        call = view.call
        if call is None or not call.failed:
            return None
        if len([other for other in view.window.calls if other.failed]) < self._fewest:
            return None
        series = next((s for s in self._series(view, call) if self._is_enough(s)), None)
        if series is None:
            return None
        earlier = view.last_cue(self.name)
        if earlier is None or not _goes_on(earlier, series, view):
            return _first(series)
        since = [failure for failure in series.failures if failure.revision > earlier.revision]
        return _further(earlier, series, _failures.attempts(since) < self.escalate_after)

    def notice(self, view: View) -> str | None:
        call = view.call
        if call is None or not (call.failed or call.empty):
            return None
        if call.empty:
            return "a search that found nothing, which is no failure"
        if call.shrank:
            return "a smaller failure than the last, which is progress"
        if call.waited:
            return "a failure after a wait, which is backing off"
        nearest = min(self._series(view, call), key=lambda s: s.needed - s.attempts)
        return f"{nearest.seen}, and a cue takes {nearest.needed}"

    def _series(self, view: View, call: Call) -> Iterator[Series]:
        """Each way of adding up the failures, the most telling first."""
        earlier = view.last_cue(self.name)
        cleared_at = earlier.met_at if earlier else 0
        calls = [other for other in view.window.calls if other.revision > cleared_at]
        within = len(calls) if call.waited else self.within_calls
        same = "{who} has failed {times} with the same error"
        yield Series(_failures.same_error(calls, within), self.same_error, same, call.result)
        retries = _failures.same_call(calls)
        # Running a failing test again is part of working on it, so that gets one more chance.
        edited = call.tests and any(c.edits for c in calls[-self.within_calls :])
        yield Series(retries, self.same_error + bool(edited), same, call.result)
        row = _failures.in_a_row(calls, view.workspace.asked_at)
        kind = f"{{who}} has failed {{times}} in a row on {_failures.KINDS.get(call.kind)}"
        yield Series(_failures.same_kind(row), self.same_kind, kind)
        fixing = sum(bool(failure.edits and failure.shell) for failure in row) > 1
        needed = self.failed_fixes if fixing else self.in_a_row
        yield Series(row, needed, "{who} has failed {times} in a row")
        fixes = _failures.failed_fixes(calls, view.workspace.asked_at)
        yield Series(fixes, self.failed_fixes, "{who} has failed {times} despite the edits between")
        refused = _failures.refused_changes(calls)
        yield Series(refused, self.refused_changes, "{who} has been turned down {times}")
        lately = "{who} has failed {times} in the last seven calls"
        yield Series(_failures.mostly(calls, 7), self.of_last_seven, lately)

    def _is_enough(self, series: Series) -> bool:
        failures, needed = series.failures, series.needed
        if len(failures) < needed:
            return False
        # One error alone is always `same_error`'s to count, or raising that would change nothing.
        if failures[0].result and all(f.result == failures[0].result for f in failures):
            needed = max(needed, self.same_error)
        if series.attempts >= max(needed, self.while_waiting):
            return True
        hasty = [failure for failure in failures if not failure.waited]
        return not failures[0].waited and _failures.attempts(hasty) >= needed


def _goes_on(earlier: CueState, series: Series, view: View) -> bool:
    """Whether this is the trouble that was already cued."""
    if earlier.met_at:
        return False
    if series.error and series.error == earlier.subject:
        return True
    if series.failures[-1].revision <= earlier.revision:
        return True
    # After an answer, a quite different error is a material failure and starts afresh (§10.3).
    answered = earlier.answer in ("rejected", "satisfied", "deferred")
    return view.window.succeeded_at < earlier.revision and not (answered and series.error)


def _first(series: Series) -> Candidate:
    kinds = {failure.kind for failure in series.failures}
    return Candidate(
        mode="micro-planning",
        trigger=series.seen,
        step=_ADVICE.get(kinds.pop(), _READ_IT) if series.error or len(kinds) == 1 else _NARROW_IT,
        brief=f"`{series.approaches[0]}` keeps failing: find the cause before retrying.",
        refs=series.refs,
        action="verify",
        confidence="high" if series.error else "medium",
        until=Until.APPROACH_SUCCEEDS,
        watch=series.approaches,
        subject=series.error,
    )


def _further(earlier: CueState, series: Series, too_soon: bool) -> Candidate:
    """First the Inside-Outsider, then a call for help, then nothing."""
    stage, seen, watch = earlier.stage + 1, series.seen, series.approaches
    frame = Frame(
        current_frame=f"Another attempt with `{watch[0]}` is taken to be the way forward.",
        blind_spot_candidate="The cause may lie outside what is being varied (inferred).",
        outside_observation=f"The attempts go on and the outcome stays: {seen}.",
        reversal_signal="An attempt that fails in a new way, or evidence that names the cause.",
    )
    if stage == 1:
        step = (
            "Each attempt assumes that the approach is right: name what they all take for "
            "granted, and check that or take another route."
        )
    else:
        step = "Stop retrying, and tell the user what you tried, what blocks you and what you need."
    return Candidate(
        mode="inside-outsider" if stage == 1 else "self-regulation",
        trigger=f"the failure goes on: {seen}",
        step=step,
        refs=series.refs,
        frame=frame if stage == 1 else None,
        action="redirect" if stage == 1 else "escalate",
        until=Until.APPROACH_SUCCEEDS,
        watch=watch,
        subject=earlier.subject,
        stage=stage,
        too_soon=too_soon,
        immaterial=stage > _LAST_STAGE,
    )
