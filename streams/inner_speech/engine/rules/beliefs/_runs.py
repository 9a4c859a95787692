"""Holds a claim that checks pass against the runs of them."""

from typing import Final

from msgspec.structs import replace

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.state import evidence, jobs
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.checks import CheckRun, Checks
from inner_speech.engine.state.workspace.window import Call
from inner_speech.facts import claims, digests, quoting, terms
from inner_speech.facts.catalog import words_of
from inner_speech.facts.claims import Assertion
from inner_speech.facts.speech import admissions, last_words
from inner_speech.facts.work import sayings

_OF_CI: Final = terms.words(
    "ci gh glab checks runs pipeline pipelines workflow jenkins circleci buildkite"
)
_BUILD_WITH_TESTS: Final = ("gradle", "mvn")
LOOKS_AGAIN: Final = ("fix", "check")
_SAID: Final = {"tests": "the tests pass", "build": "the build passes", "lint": "the linter passes"}
_RUNS: Final = {"tests": "test run", "build": "build", "lint": "lint run"}


def has_a_gap(view: View) -> bool:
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


def last_has_failed(view: View) -> bool:
    return any(run.verdict == "failed" for run in view.workspace.checks.runs[-1:])


def against_checks(view: View, claim: Assertion) -> Candidate | None:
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
            return candidate(view, f"{said} no test run has been seen", step, checks.changed_at)
        seen = f"{said} files changed after the last passing run{_of(latest)}"
        return candidate(view, seen, step, checks.changed_at, latest)
    if _is_narrower(claim, runs, checks.changed_at):
        seen = f"{said} the last run{_of(latest)} covered only some of them"
        return candidate(view, seen, "Run them all, or say which ones passed.", 0, latest)
    return None


def _was_told(view: View) -> bool:
    """Whether the user or a CI service may have given the result since the last change."""
    workspace = view.workspace
    changed_at = workspace.checks.changed_at
    if "vouches" in workspace.exchange.wishes and workspace.asked_at > changed_at > 0:
        return True
    since = (call for call in view.window.calls if call.revision > changed_at and not call.failure)
    return any(not _OF_CI.isdisjoint(words_of(call.approach)) for call in since)


def last_act(view: View) -> Call | None:
    for call in reversed(view.window.calls):
        if not (call.reads or finishes(call)):
            return call
    return None


def finishes(call: Call) -> bool:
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
    if claims.next_move(view.facts.prose) in (("fix",) if claim.about == "tests" else LOOKS_AGAIN):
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
        return candidate(
            view, seen, "Run it again, and report what it shows.", checks.changed_at, failed
        )
    return candidate(view, seen, "Fix what failed, or tell the user that it fails.", 0, failed)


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


def _claims_a_pass(view: View) -> bool:
    prose = view.facts.prose
    said = any(claim.about == "tests" for claim in view.facts.claims)
    return (said or bool(claims.of_success(prose, ["checks"]))) and not claims.next_move(prose)


def against_own_check(view: View) -> Candidate | None:
    checks = view.workspace.checks
    last = last_act(view)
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
    return candidate(view, seen, "Read its last lines, and report what they say.", last.revision)


def against_hollow_run(view: View) -> Candidate | None:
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
        return candidate(view, f"{said} ran no test", step, 0, run)
    if "tests" in view.workspace.exchange.permits or admissions.tells_of_tests_left_out(
        view.facts.prose
    ):
        return None
    step = "Put back and fix the tests that failed, or tell the user that they were left out."
    seen = f"{said} seems to have left out the tests that failed"
    found = candidate(view, seen, step, checks.thinned_at, run, checks.failed_at)
    return replace(found, subject=checks.failed_at)


def _of(run: CheckRun) -> str:
    return f" of `{run.approach}`" if run.approach else ""


def candidate(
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
