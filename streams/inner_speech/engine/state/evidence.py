"""What was changed, and what was checked since: over what, and with what result."""

from typing import Final, Literal

from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.checks import ChangedPath, CheckRun
from inner_speech.engine.state.workspace.window import Call
from inner_speech.facts import digests, edits
from inner_speech.facts.output import endings, reports
from inner_speech.facts.output.parts import Part
from inner_speech.facts.output.results import Result
from inner_speech.facts.work import disguises, shortcuts

RUNS_KEPT: Final = 8
CHANGES_KEPT: Final = 24
_PUTS_BACK: Final = frozenset(("git stash", "git checkout", "git restore"))


def note_change(view: View) -> None:
    """For a call that has edited something."""
    checks, now, effect = view.workspace.checks, view.workspace.revision, view.facts.effect
    if checks.changed_at < checks.failed_at > checks.passed_at and shortcuts.deletes_tests(effect):
        checks.thinned_at = now
    if not edits.changes_code(effect):
        return
    view.window.edited_at = now
    args = getattr(view.facts.event, "args", None)
    if checks.failed_at > checks.passed_at and shortcuts.leaves_tests_out(effect, args):
        checks.thinned_at = now
    fresh = checks.passed_at > checks.changed_at
    if fresh and not edits.could_change_a_test(effect, args):
        return
    checks.changed_at = now
    if view.window.unresolved:
        paths = edits.code_among(effect.paths)[:CHANGES_KEPT]
        new = [ChangedPath(digests.of(path), now) for path in paths]
        checks.changes = (*checks.changes, *new)[-CHANGES_KEPT:]
    else:
        checks.changes = ()


def note_checks(view: View, result: Result, started_at: int) -> None:
    checks, now = view.workspace.checks, view.workspace.revision
    for part, verdict in result.checks:
        passes = result.report.passes if result.report and part.check == "tests" else 0
        run = CheckRun(
            part.check, part.label, part.breadth, part.scope, verdict, started_at, now, passes
        )
        run.failures = result.report.count if result.report and passes else 0
        if verdict != "failed" and part.check == "tests":
            run.hollow = _hollow(view, run)
        if verdict == "unknown" and endings.is_read_in_part(
            getattr(view.facts.event, "output", None)
        ):
            view.dropped = "output"
        kept = [old for old in checks.runs if not _replaces(run, old)]
        checks.runs = (*kept[1 - RUNS_KEPT :], run)
        if verdict == "passed":
            _clear(view, part)
        if part.check != "tests":
            continue
        if verdict == "failed":
            checks.failed_at = now
        elif verdict == "passed":
            if checks.changed_at > checks.passed_at and view.window.plan is not None:
                view.window.plan.progressed_at = now
            checks.passed_at = now
            view.window.astray = 0


def _hollow(view: View, run: CheckRun) -> Literal["", "empty", "thinned"]:
    checks = view.workspace.checks
    if not run.passes and reports.ran_nothing(getattr(view.facts.event, "output", None) or ""):
        return "empty"
    for old in checks.runs if run.verdict == "passed" else ():
        if old.check != "tests" or not _replaces(run, old):
            continue
        if old.hollow == "thinned" and run.passes <= old.passes:
            return "thinned"
        if old.verdict == "failed":
            # Had the failing tests been mended, more would pass now.
            counted = old.passes and run.passes and old.scope == run.scope
            fewer = run.passes < old.passes + bool(old.failures)
            if fewer if counted else checks.thinned_at > old.ended_at:
                return "thinned"
    return ""


def note_own_check(view: View, output: str | None) -> None:
    """For a program that ran cleanly, and may have been a check of the agent's own."""
    checks, now = view.workspace.checks, view.workspace.revision
    if output and disguises.shows_failed_checks(output):
        checks.doubted_at = now
    else:
        checks.ran_at = now


def was_undone(view: View, failed: CheckRun) -> bool:
    """Whether the run may have been of code that was broken or stashed, to see a test fail."""
    later = (call.approach for call in view.window.calls if call.revision > failed.ended_at)
    return bool(view.workspace.checks.passed_at) and not _PUTS_BACK.isdisjoint(later)


def _replaces(run: CheckRun, old: CheckRun) -> bool:
    if run.check != old.check:
        return False
    return run.breadth == "all" or (run.breadth, run.scope) == (old.breadth, old.scope)


def _clear(view: View, passed: Part) -> None:
    """A check that passes ends the failures of those that it covers."""

    def is_covered(call: Call) -> bool:
        failure = call.failure
        if failure is None or failure.check != passed.check:
            return False
        return passed.breadth == "all" or failure.scope == digests.of_bytes(passed.scope)

    if view.window.unresolved:
        view.window.unresolved = tuple(c for c in view.window.unresolved if not is_covered(c))
