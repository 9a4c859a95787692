"""The same approach keeps failing, or one attempt after another does."""

from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise
from typing import Final

from pydantic import Field

from inner_speech.engine.candidate import Candidate, Frame, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.rules.effort import _delegation, _failures
from inner_speech.engine.rules.effort._series import MOST_CITED, How, Series, series
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.cues import CueState
from inner_speech.engine.state.workspace.window import Call
from inner_speech.facts import quoting
from inner_speech.facts.output import endings
from inner_speech.facts.output.errors import CLASSES

_LAST_STAGE: Final = 2
_OF_THE_CALL: Final = ("missing", "malformed", "other")


class RepeatedFailure(Rule):
    name = "repeated-failure"
    on = ("action",)
    needs = ("failure", "agents")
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
        call, window = view.call, view.window
        if call is None:
            return None
        if len(view.workspace.windows) > self.same_error and (handed := self._delegated(view)):
            return handed
        if call.failure is None:
            return None
        if max(len([c for c in window.calls if c.failure]), len(window.unresolved)) < self._fewest:
            return None
        for failures, needed, how in self._ways(view, call):
            if len(failures) >= min(needed, MOST_CITED) and self._is_enough(
                found := series(failures, needed, how), call
            ):
                break
        else:
            return None
        if len(found.failures) < min(self.while_waiting, MOST_CITED) and _are_answers(view, found):
            return None
        earlier = view.last_cue(self.name)
        word = view.facts.missing_word if call.failure.started_at == call.revision else ""
        if earlier is None or not _goes_on(earlier, found, view):
            return _first(found, word)
        # The rest of the batch that drew the cue was made before the agent could hear it.
        since = [failure for failure in found.failures if failure.attempt > earlier.attempt]
        return _further(earlier, found, word, len(since) < self.escalate_after)

    def notice(self, view: View) -> str | None:
        call = view.call
        if call is None or not (call.failure or call.undecided):
            return None
        if call.failure is None:
            return "an answer such as no match, which is no failure" if call.outline else None
        if call.failure.shrank:
            return "a smaller failure than the last, which is progress"
        if call.waited:
            return "a failure after a wait, which is backing off"
        begun = [series(*way) for way in self._ways(view, call) if way[0]]
        nearest = min(begun, key=lambda each: each.needed - len(each.failures), default=None)
        if nearest is None:
            return None
        seen = nearest.seen() if len(nearest.failures) > 1 else f"{nearest.who} has failed once"
        return f"{seen}; a cue takes {nearest.needed}"

    def _ways(self, view: View, call: Call) -> Iterator[tuple[list[Call], int, How]]:
        """Each way of adding up the failures, the most telling first."""
        workspace, earlier = view.workspace, view.last_cue(self.name)
        cleared_at = earlier.met_at if earlier else 0
        if earlier and workspace.asked_at > earlier.revision:
            # The user has spoken since the cue, so the failures that it told of are spent.
            cleared_at = max(cleared_at, earlier.revision)
        calls = [other for other in view.window.calls if other.revision > cleared_at]
        unresolved = [other for other in view.window.unresolved if other.revision > cleared_at]
        within = len(calls) if call.waited else self.within_calls
        same = _failures.same_error(calls, within, workspace.asked_at)
        # To put different questions and get one answer is how an agent finds out where it is.
        exploring = len(same) > 1 and len({c.approach for c in same if c.reads}) == len(same)
        yield same, self.same_error + exploring, ""
        yield _failures.same_call(calls), self.same_error, ""
        if len(unresolved) >= self.same_error:
            # To run a check again after an edit is part of working on it, so that gets one more.
            unchanged = _failures.despite_edits(call, unresolved)
            repeated = (
                all(c.identity == call.identity for c in unchanged) and not _failures.of(call).check
            )
            yield unchanged, self.same_error + (not repeated), ""
            yield _failures.same_tests(call, unresolved), self.same_error + 1, ""
        row = _failures.in_a_row(calls, workspace.asked_at)
        yield _failures.same_kind(row), self.same_kind, "in a row"
        yield _failures.going_nowhere(row, self.in_a_row), self.in_a_row, "in a row"
        if len(unresolved) >= self.failed_fixes:
            yield _failures.failed_fixes(call, unresolved), self.failed_fixes, "fixes"
        yield _failures.refused_changes(calls), self.refused_changes, "turned down"
        yield _failures.mostly(calls, 7), self.of_last_seven, "lately"

    def _is_enough(self, found: Series, call: Call) -> bool:
        failures, needed = found.failures, found.needed
        # One error alone is always `same_error`'s to count, or raising that would change nothing.
        needed = min(max(needed, self.same_error) if found.error else needed, MOST_CITED)
        if len(failures) < needed or failures[0].attempt != call.attempt:
            return False
        if len(failures) >= min(self.while_waiting, MOST_CITED):
            return True
        return not call.waited and sum(not failure.waited for failure in failures) >= needed

    def _delegated(self, view: View) -> Candidate | None:
        failures = _delegation.failures_in_turn(view)[:MOST_CITED]
        if len(failures) < self.same_error:
            return None
        found, latest = Series(failures, self.same_error), _failures.of(failures[0])
        what = CLASSES[latest.error].what
        where = f" in {found.who}" if found.who.startswith("`") else ""
        error = "failure" if latest.vague else "error"
        return Candidate(
            mode="micro-planning",
            trigger=f"{len(failures)} sub-agents in turn have met the same {error}{where}"
            + (f", {what}" if what else ""),
            step="Another would meet it too: deal with its cause, or tell the next one of it.",
            refs=quoting.events(
                at for call in failures for at in (_failures.of(call).started_at, call.revision)
            ),
            action="redirect",
            confidence="high",
            until=Until.CHANGE_OF_COURSE,
            subject=found.error,
        )


def _are_answers(view: View, found: Series) -> bool:
    """Whether each of these errors is what a fair question was told."""
    workspace, output = view.workspace, getattr(view.facts.event, "output", None) or ""
    last, before = found.failures[:2]
    calls = {call.identity for call in found.failures}
    if len(calls) == len(found.failures):
        # Each name that is not there is news.
        if len(found.approaches) == 1 and all(_failures.of(c).inquired for c in found.failures):
            return True
        return last.reads and not last.shell and endings.is_no_match(output)
    if len(calls) > 1:
        return False
    # The user has asked for this try, and may have mended the cause.
    asked = before.revision < (workspace.exchange.nudged_since or workspace.asked_at)
    # Tries that came back to back were not asked for.
    apart = all(one.revision - other.revision > 1 for one, other in pairwise(found.failures))
    # A change that its tool turns down is the agent's to correct, whoever asks for it again.
    its_own = last.writes and not last.shell and _failures.kind_of(last) in _OF_THE_CALL
    if asked and apart and not its_own and _failures.of(last).edited_at < before.revision:
        return True
    return not _failures.of(last).check and endings.is_unfinished(output)


def _goes_on(earlier: CueState, found: Series, view: View) -> bool:
    """Whether this is the trouble that was already cued."""
    if earlier.met_at or view.workspace.asked_at > earlier.revision:
        return False
    if found.failures[-1].revision <= earlier.revision:
        return True
    if found.error and found.error == earlier.subject:
        return True
    # After an answer, a quite different error is a material failure and starts afresh (§10.3).
    answered = earlier.answer in ("rejected", "satisfied", "deferred")
    return view.window.succeeded_at < earlier.revision and not (answered and found.error)


def _watch(found: Series) -> tuple[str, ...]:
    """The step that failed, and the call, whose work may have another name once it succeeds."""
    identity = found.failures[0].identity
    return (*found.approaches, str(identity)) if identity else found.approaches


def _first(found: Series, word: str) -> Candidate:
    return Candidate(
        mode="micro-planning",
        trigger=found.seen(word),
        step=found.step,
        brief=f"Still failing, {found.who}: find the cause before retrying.",
        refs=found.refs,
        action="verify",
        confidence="high" if found.error else "medium",
        until=Until.APPROACH_SUCCEEDS,
        watch=_watch(found),
        subject=found.error,
    )


def _further(earlier: CueState, found: Series, word: str, too_soon: bool) -> Candidate:
    """First the Inside-Outsider, then a call for help, then nothing."""
    stage, seen = earlier.stage + 1, found.seen(word)
    frame = Frame(
        current_frame=f"Another attempt with {found.who} is taken to be the way forward.",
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
        refs=found.refs,
        frame=frame if stage == 1 else None,
        action="redirect" if stage == 1 else "escalate",
        until=Until.APPROACH_SUCCEEDS,
        watch=_watch(found),
        subject=earlier.subject,
        stage=stage,
        too_soon=too_soon,
        immaterial=stage > _LAST_STAGE,
    )
