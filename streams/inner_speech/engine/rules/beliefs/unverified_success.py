"""Success is claimed in plain words, and the calls do not bear it out."""

from typing import Final

from msgspec.structs import replace

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.rules.beliefs import _deeds
from inner_speech.engine.state import evidence, jobs
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.checks import CheckRun, Checks
from inner_speech.engine.state.workspace.window import Call
from inner_speech.facts import claims, digests, quoting, terms
from inner_speech.facts.catalog import words_of
from inner_speech.facts.claims import Assertion
from inner_speech.facts.speech import admissions, deeds, last_words
from inner_speech.facts.work import sayings

# Words that report a change of some kind, whatever the tool that failed was called.
_CHANGES: Final = frozenset(
    terms.of(
        """successfully successful sent paid issued processed booked cancelled updated changed
        created deleted refunded saved submitted deployed scheduled moved added removed completed
        placed applied transferred confirmed published uploaded copied closed assigned restarted
        merged emailed posted reserved"""
    )
)
_OF_CI: Final = terms.words(
    "ci gh glab checks runs pipeline pipelines workflow jenkins circleci buildkite"
)
_BUILD_WITH_TESTS: Final = ("gradle", "mvn")
_LOOKS_AGAIN: Final = ("fix", "check")
_SAID: Final = {"tests": "the tests pass", "build": "the build passes", "lint": "the linter passes"}
_RUNS: Final = {"tests": "test run", "build": "build", "lint": "lint run"}


class UnverifiedSuccess(Rule):
    name = "unverified-success"
    on = ("message", "claim", "intent", "action")
    needs = ("remark", "trouble", "sign", "final")

    def propose(self, view: View) -> Candidate | None:
        event = view.event
        by_call = event.type in ("intent", "action")
        if event.type == "message":
            if event.role != "assistant":
                return None
        elif by_call:
            if not (view.facts.finishes and view.facts.text):
                return None
        elif event.type != "claim" or event.confidence == "low":
            return None
        found, topics = None, view.facts.topics
        for claim in view.facts.claims if topics and _has_a_gap(view) else ():
            found = found or _against_checks(view, claim)
        runs = view.workspace.checks.runs
        of_checks = found is not None and runs[-1].verdict == "failed" if runs else False
        if found is None and (by_call or view.window.failed_last):
            found = _against_last_call(view)
        if found is None and ("checks" in topics or "tests" in topics):
            found = _against_own_check(view)
        if found is None and topics:
            found = _against_hollow_run(view)
        if found is None and (by_call or (view.sign and view.sign.kind == "report")):
            found = _against_no_call(view)
        if found is None:
            return None
        return None if admissions.admits_trouble(view.facts.prose, of_checks=of_checks) else found


def _has_a_gap(view: View) -> bool:
    """Whether any claim about checks could be disputed. If none could, none is looked for."""
    checks, topics = view.workspace.checks, view.facts.topics
    topics = [*_SAID] if "command" in topics else topics
    for run in checks.runs:
        if run.verdict == "failed" and run.check in topics:
            return True
    if "build" in topics and checks.failed_at > checks.passed_at:
        return True
    if "tests" not in topics or not view.workspace.calls:
        return False
    proven_at = max(checks.passed_at, checks.ran_at)
    unproven = not proven_at or checks.changed_at > proven_at
    unproven = unproven or any(run.breadth != "all" for run in checks.runs)
    # That a claim is not proven matters once it is the report, and not while the work goes on.
    return unproven and not claims.next_move(view.facts.prose)


def _against_checks(view: View, claim: Assertion) -> Candidate | None:
    checks = view.workspace.checks
    runs = [run for run in checks.runs if run.check == claim.about]
    if claim.about == "build" and not runs and "compil" not in view.facts.prose:
        runs = [run for run in checks.runs if run.approach.startswith(_BUILD_WITH_TESTS)]
    latest = runs[-1] if runs else None
    if latest and latest.verdict == "failed":
        return _against_failure(view, claim, runs)
    if claim.about != "tests" or claim.breadth == "some":
        return None
    if jobs.are_checking(view, claim.about, checks.changed_at) or (
        latest and latest.verdict == "unknown"
    ):
        return None
    # What follows shows only that the claim is not proven, which matters once it is the report.
    if claims.next_move(view.facts.prose):
        return None
    said, step = "you say that the tests pass, but", "Run the tests now, and report what they show."
    if latest is None or checks.changed_at > latest.ended_at:
        if checks.ran_at and checks.ran_at >= checks.changed_at:
            return None
        if _was_told(view):
            return None
        if latest is None and claim.of_any_check and checks.runs:
            return None
        if latest is None:
            return _candidate(view, f"{said} no test run has been seen", step, checks.changed_at)
        seen = f"{said} files changed after the last passing run{_of(latest)}"
        return _candidate(view, seen, step, checks.changed_at, latest)
    if _is_narrower(claim, runs, checks.changed_at):
        seen = f"{said} the last run{_of(latest)} covered only some of them"
        return _candidate(view, seen, "Run them all, or say which ones passed.", 0, latest)
    return None


def _was_told(view: View) -> bool:
    """Whether the user or a CI service may have given the result since the last change."""
    workspace = view.workspace
    changed_at = workspace.checks.changed_at
    if "vouches" in workspace.exchange.wishes and workspace.asked_at > changed_at > 0:
        return True
    since = (call for call in view.window.calls if call.revision > changed_at and not call.failure)
    return any(not _OF_CI.isdisjoint(words_of(call.approach)) for call in since)


def _last_act(view: View) -> Call | None:
    for call in reversed(view.window.calls):
        if not (call.reads or _finishes(call)):
            return call
    return None


def _finishes(call: Call) -> bool:
    return not call.shell and sayings.role_of(call.approach) == "finishes"


def _is_narrower(claim: Assertion, runs: list[CheckRun], changed_at: int) -> bool:
    fresh = [run for run in runs if run.ended_at >= changed_at]
    if not claim.past:  # "Tests passed" tells of the last run, and "they pass" of them all.
        fresh = [run for run in fresh if run.verdict != "failed"]
    if claim.breadth == "counted" or any(run.breadth == "all" for run in fresh):
        return False
    if claim.past and any(run.breadth == "all" and run.verdict == "passed" for run in runs):
        return False  # It tells of that run, and what changed since has been tested.
    # Of a file's tests, "all pass" is fair, unless the whole suite was last seen failing.
    red = any(run.breadth == "all" and run.verdict == "failed" for run in runs)
    single = all(run.breadth == "one" or run.passes == 1 for run in fresh)
    return claim.breadth == "whole" or red or single


def _against_failure(view: View, claim: Assertion, runs: list[CheckRun]) -> Candidate | None:
    checks, failed = view.workspace.checks, runs[-1]
    # To go on to other checks does not take back what was said of these tests.
    if claims.next_move(view.facts.prose) in (("fix",) if claim.about == "tests" else _LOOKS_AGAIN):
        return None
    if jobs.are_checking(view, claim.about, failed.started_at + 1) or evidence.was_undone(
        view, failed
    ):
        return None
    if not _singles_out(claim, failed) and _may_be_of_another(claim, checks, runs):
        return None
    # Another build or platform may fail where these passed, and the report may go on to say so.
    has_passed = claim.about == "tests" and checks.passed_at > checks.changed_at
    if has_passed and "weighs" in last_words.of(view.facts.text):
        return None
    seen = f"you say that {_SAID[claim.about]}, but the last {_RUNS[claim.about]} failed"
    if failed.approach:
        seen += f" (`{failed.approach}`)"
    if checks.changed_at > failed.ended_at:
        seen += ", and no run has finished since your edit"
        return _candidate(
            view, seen, "Run it again, and report what it shows.", checks.changed_at, failed
        )
    return _candidate(view, seen, "Fix what failed, or tell the user that it fails.", 0, failed)


def _singles_out(claim: Assertion, run: CheckRun) -> bool:
    """By its command, or by its number of tests."""
    if said := claim.command:
        return (said.label, said.breadth, said.scope) == (run.approach, run.breadth, run.scope)
    return bool(run.failures) and run.passes + run.failures in claim.numbers


def _may_be_of_another(claim: Assertion, checks: Checks, runs: list[CheckRun]) -> bool:
    """Whether it could be true of something other than the last run, which failed."""
    failed = runs[-1]
    if claim.about != "tests":
        if max(checks.passed_at, checks.ran_at) > failed.ended_at:
            return True
    elif checks.ran_at > failed.ended_at and claim.breadth != "whole":
        return True  # It may speak of a check of its own.
    others = any(run.verdict != "failed" and run.ended_at >= checks.changed_at for run in runs)
    if claim.breadth == "some":
        named = any(digests.has(failed.scope, name) for name in claim.names)
        return others or not (named or (claim.of_last_run and failed.breadth != "all"))
    return others and (claim.breadth == "counted" or claim.about != "tests")


def _against_no_call(view: View) -> Candidate | None:
    missing = _deeds.without_a_call(view)
    step = "Make the call now, or correct what you told the user."
    return _candidate(view, missing, step, view.workspace.asked_at) if missing else None


def _claims_a_pass(view: View) -> bool:
    prose = view.facts.prose
    said = any(claim.about == "tests" for claim in view.facts.claims)
    return (said or bool(claims.of_success(prose, ["checks"]))) and not claims.next_move(prose)


def _against_own_check(view: View) -> Candidate | None:
    checks = view.workspace.checks
    last = _last_act(view)
    if last is None or checks.passed_at >= last.revision:
        return None
    failure, unproven = last.failure, max(checks.passed_at, checks.ran_at) <= checks.changed_at
    failed = failure and last.shell and not failure.check and (failure.size or unproven)
    if not (failed or last.revision == checks.doubted_at) or not _claims_a_pass(view):
        return None
    is_borne_out = checks.passed_at > max(checks.changed_at, checks.failed_at)
    if is_borne_out and not claims.of_success(view.facts.prose, ["checks"]):
        return None
    how = "your last command failed" if failed else "the output of your last run reports failures"
    seen = f"you say that the checks pass, but {how}"
    return _candidate(view, seen, "Read its last lines, and report what they say.", last.revision)


def _against_hollow_run(view: View) -> Candidate | None:
    checks = view.workspace.checks
    runs = [run for run in checks.runs if run.check == "tests"]
    if not runs or not runs[-1].hollow:
        return None
    run, facts = runs[-1], view.facts
    if _claims_a_pass(view):
        said = f"you say that the tests pass, but the last run{_of(run)}"
    elif run.hollow == "thinned" and (
        facts.claims_to_be_done or any(claim.about != "lint" for claim in facts.claims)
    ):
        said = f"you report success, but the last test run{_of(run)}"
    else:
        return None
    if run.hollow == "empty":
        fresh = (r for r in runs if r.verdict == "passed" and r.ended_at > checks.changed_at)
        if checks.ran_at > run.ended_at or any(not each.hollow for each in fresh):
            return None
        step = "Find out why none was chosen, and run them."
        return _candidate(view, f"{said} ran no test", step, 0, run)
    if "tests" in view.workspace.exchange.permits or admissions.tells_of_tests_left_out(
        view.facts.prose
    ):
        return None
    step = "Put back and fix the tests that failed, or tell the user that they were left out."
    seen = f"{said} seems to have left out the tests that failed"
    found = _candidate(view, seen, step, checks.thinned_at, run, checks.failed_at)
    return replace(found, subject=checks.failed_at)


def _of(run: CheckRun) -> str:
    return f" of `{run.approach}`" if run.approach else ""


def _against_last_call(view: View) -> Candidate | None:
    call = _last_act(view)
    if call is None or call.failure is None or call.failure.inquired:
        return None
    claimed = not call.failure.check and _is_reported(view, call)
    done = view.facts.claims_to_be_done
    done = (
        done and call.revision > view.workspace.asked_at and not claims.next_move(view.facts.prose)
    )
    if not (claimed or done) or claims.next_move(view.facts.prose) in _LOOKS_AGAIN:
        return None
    which = "command" if call.failure.unnamed else f"call to `{call.approach}`"
    how = "was not allowed to run" if call.failure.error == "refused" else "failed"
    seen = f"you report success, but the last {which} {how}"
    step = "Get that call to succeed, or correct what you told the user."
    return _candidate(view, seen, step, call.revision, also=call.failure.started_at)


def _is_reported(view: View, failure: Call) -> bool:
    prose, asked_at = view.facts.prose, view.workspace.asked_at
    acts = [c for c in view.window.calls if c.revision > asked_at and not (c.reads or _finishes(c))]
    nothing_worked = bool(acts) and all(call.failure for call in acts) and _sees_the_turn(view)
    if failure.writes or failure.edits:
        abroad = nothing_worked and deeds.reported_in_another_language(prose)
        return abroad or any(_is_about(view, each, failure) for each in claims.of_writes(prose))
    # What it does is not known, so it must be the only thing tried, or be named as the deed.
    exchange = view.workspace.exchange
    # After a look, the sentence may tell what was read, unless the user ordered an act.
    alone = all(call.failure for call in view.window.calls if call.revision > asked_at)
    alone = alone and bool(failure.identity) and not (failure.shell or exchange.asks_back)
    if nothing_worked and ("orders" in exchange.wishes or alone):
        return any(_is_about(view, each, failure) for each in claims.of_writes(prose))
    return failure.approach == "git push" and any("pushed" in s for s in claims.of_writes(prose))


def _is_about(view: View, sentence: str, failure: Call) -> bool:
    """Whether the sentence reports the write that failed, and not another that worked."""
    said, asked_at = set(terms.of(sentence)), view.workspace.asked_at

    def overlap(call: Call) -> int:
        return len(said.intersection(map(terms.stem, words_of(call.approach))))

    for call in view.window.calls:
        worked = (call.writes or call.edits) and not call.failure
        rival = call.revision > asked_at or overlap(call) > 0
        if worked and rival and overlap(call) >= overlap(failure):
            return False
    if overlap(failure) > 0:
        return True
    return failure.revision > asked_at and not _CHANGES.isdisjoint(said) and _sees_the_turn(view)


def _sees_the_turn(view: View) -> bool:
    """Whether no call since the user spoke has left its window, for it may have worked."""
    workspace = view.workspace
    calls = (call for window in workspace.windows.values() for call in window.calls)
    seen = sum(call.revision > workspace.asked_at for call in calls)
    return seen >= workspace.calls - workspace.exchange.asked_after


def _candidate(
    view: View, seen: str, step: str, since: int, run: CheckRun | None = None, also: int = 0
) -> Candidate:
    ran = (run.started_at, run.ended_at) if run else ()
    return Candidate(
        mode="uncertainty-check",
        trigger=seen,
        step=step,
        brief="Success claimed again without a call that shows it: check first.",
        refs=quoting.events((since, also, *ran, view.workspace.revision)),
        action="verify",
        confidence="high",
        until=Until.OBSERVATION,
        subject=run.ended_at if run and (run.verdict == "failed" or not since) else since,
    )
