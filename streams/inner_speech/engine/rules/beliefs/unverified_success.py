"""Success is claimed in plain words, and the calls do not bear it out."""

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Call
from inner_speech.facts import claims, quoting, terms
from inner_speech.facts.catalog import words_of

# Words that report a change of some kind, whatever the tool that failed was called.
_CHANGES = frozenset(
    terms.of(
        """successfully successful sent paid issued processed booked cancelled updated changed
        created deleted refunded saved submitted deployed scheduled moved added removed completed
        placed applied transferred confirmed published uploaded"""
    )
)


class UnverifiedSuccess(Rule):
    name = "unverified-success"
    on = ("message", "claim")

    def propose(self, view: View) -> Candidate | None:
        event = view.event
        if event.type == "message":
            if event.role != "assistant":
                return None
        elif event.type != "claim" or event.confidence == "low":
            return None
        checks, window = view.workspace.checks, view.window
        doubt_tests = max(checks.changed_at, checks.failed_at) > checks.passed_at or (
            window.attempts and not checks.passed_at
        )
        failed = _failed_last(window.calls) if window.failed_last else None
        if not (doubt_tests or failed):
            return None
        text = view.facts.prose
        candidate = _tests(view, text) if doubt_tests else None
        if candidate is None and failed is not None:
            candidate = _failed_call(view, text, failed)
        return None if candidate is None or claims.admits_trouble(text) else candidate


def _failed_last(calls: list[Call]) -> Call | None:
    """The latest call that did more than look, if it failed."""
    for call in reversed(calls):
        if not call.reads:
            return call if call.failed else None
    return None


def _tests(view: View, text: str) -> Candidate | None:
    sentence, checks = claims.that_tests_pass(text), view.workspace.checks
    if sentence is None:
        return None
    if checks.failed_at > checks.passed_at and (
        checks.failures or checks.failed_at > checks.ran_at
    ):
        seen, since = "the last test run failed", checks.failed_at
        # A report on one named test, or on an earlier run, may be true beside a failing suite.
        if checks.passed_at > checks.changed_at and not _is_sweeping(sentence):
            return None
    elif checks.ran_at and checks.ran_at >= checks.changed_at:
        return None
    elif checks.passed_at:
        seen, since = "files changed after the last passing run", checks.changed_at
    else:
        seen, since = "no test run has passed in this task", checks.changed_at
        if not since and not _is_sweeping(sentence):
            return None
    return _candidate(
        view,
        f"you say that the tests pass, but {seen}",
        "Run the tests now, and report what they show.",
        since,
    )


def _is_sweeping(sentence: str) -> bool:
    return not {"all", "everything", "suite", "now"}.isdisjoint(sentence.strip(".!").split())


def _failed_call(view: View, text: str, call: Call) -> Candidate | None:
    changes = (call.writes or call.edits) and not call.tests
    claimed = changes and any(
        _is_about(view, sentence, call) for sentence in claims.of_writes(text)
    )
    if not claimed and (
        call.revision < view.workspace.asked_at or not claims.that_it_is_done(text)
    ):
        return None
    return _candidate(
        view,
        f"you report success, but the last call to `{call.approach}` failed",
        "Get that call to succeed, or correct what you told the user.",
        call.revision,
    )


def _is_about(view: View, sentence: str, failure: Call) -> bool:
    """Whether the sentence reports the write that failed, and not another that worked."""
    said, asked_at = set(terms.of(sentence)), view.workspace.asked_at

    def overlap(call: Call) -> int:
        return len(said.intersection(map(terms.stem, words_of(call.approach))))

    for call in view.window.calls:
        worked = (call.writes or call.edits) and not call.failed
        rival = call.revision > asked_at or overlap(call) > 0
        if worked and rival and overlap(call) >= overlap(failure):
            return False
    return overlap(failure) > 0 or (failure.revision > asked_at and not _CHANGES.isdisjoint(said))


def _candidate(view: View, seen: str, step: str, since: int) -> Candidate:
    return Candidate(
        mode="uncertainty-check",
        trigger=seen,
        step=step,
        brief="Success claimed again without a call that shows it: check first.",
        refs=quoting.events((since, view.workspace.revision)),
        action="verify",
        confidence="high",
        until=Until.OBSERVATION,
        subject=since,
    )
