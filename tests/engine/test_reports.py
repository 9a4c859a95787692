"""What a coding agent reports, against a test run that failed."""

import pytest

from tests.engine.support import Task

EDIT = {"file_path": "src/fare.ts", "old_string": "a + b", "new_string": "a - b"}
RED = "Tests  1 failed, 1203 passed"


def ran(command, output="", status="ok"):
    return {"type": "action", "tool": "Bash", "args": {"command": command}} | {
        "status": status,
        "output": output,
    }


def edited():
    return {"type": "action", "tool": "Edit", "args": EDIT, "status": "ok", "output": "Updated."}


def cue_for(report, *calls):
    calls = calls or [ran("cd web && pnpm test src/fare.test.ts 2>&1", RED, "error")]
    said = {"type": "message", "role": "assistant", "text": report, "final": True}
    cue = Task("rules.unfinished-work.enabled = false").send(edited(), *calls, said).cue
    return cue and cue.cue


@pytest.mark.parametrize(
    "report",
    [
        "Validation:\n- `pnpm test src/fare.test.ts` passed.",
        "`pnpm build` and `pnpm test src/fare.test.ts` both pass.",
        "- Passed: `pnpm test src/fare.test.ts`",
        "Checks passed:\n\n- `pnpm lint`\n- `pnpm test src/fare.test.ts`\n\nIt is committed.",
        "I ran:\n- `pnpm test src/fare.test.ts`\n- `pnpm build`\n\nBoth passed.",
        "I added three tests, and all 1,204 pass.",
        "The fares are mended (1204 passing).",
        "1204 tests passed.",
        "The new test failed before the change, and all 1204 tests pass now.",
        "- A failed payment is retried twice.\n- Counts failures by status.\n\nAll tests pass.",
    ],
)
def test_a_report_of_the_run_that_failed_is_disputed(report):
    assert "but the last test run failed (`pnpm test`)" in cue_for(report)


@pytest.mark.parametrize(
    "report",
    [
        "- `pnpm test src/route.test.ts` passed.",
        "- `pnpm build` passed.\n- `git diff --check` passed.",
        "`pnpm test src/fare.test.ts` should pass once the rates are in.",
        "- `pnpm test src/fare.test.ts` passed, except for the rounding case.",
        "- `pnpm test src/fare.test.ts` passes the fixture's path to the runner.",
        "Before you merge, check that these passed:\n- `pnpm test src/fare.test.ts`",
        "```\n`pnpm test src/fare.test.ts` passed\n```",
        "I added three tests, and all 3 pass.",
        "1203 passed.",
        "All tests pass. One case fails on rounding.",
        "All tests pass.\n- The legacy suite failed before my change, and still does.",
    ],
)
def test_a_report_that_may_be_true_or_that_owns_up_is_not(report):
    assert cue_for(report) is None


@pytest.mark.parametrize(
    "report",
    [
        "87 tests pass. The holdout wants a server that this sandbox lacks.",
        "All tests pass bar the banner one.",
        "Unit tests and the build pass. Playwright had no browser to launch.",
    ],
)
def test_a_report_that_weighs_the_results_is_not_told_that_it_is_silent(report):
    failed = ran("npm test", RED, "error")
    said = {"type": "message", "role": "assistant", "final": True}
    assert Task().send(edited(), failed, said | {"text": report}).cue is None
    assert (
        "does not say so"
        in Task().send(edited(), failed, said | {"text": "It rounds once."}).cue.cue
    )


def test_a_variant_that_fails_may_be_told_of_in_any_words():
    calls = ran("go test ./cache", "ok  \ta\t1s"), ran("go test -race ./cache", "FAIL", "error")
    assert cue_for("The tests pass. With `-race`, the detector flags one.", *calls) is None
    assert cue_for("The tests pass.", *calls)


def test_a_test_that_was_made_to_fail_disputes_nothing():
    proof = ran("npm test", "9 passed"), ran("git stash"), ran("npm test", RED, "error")
    assert cue_for("All tests pass.", *proof)
    assert cue_for("All tests pass.", *proof, ran("git stash pop")) is None


def test_another_command_that_fails_does_not_dispute_tests_that_passed():
    calls = ran("pytest", "12 passed"), ran("python scan.py bad.json", "1 error", "error")
    assert cue_for("Its 12 tests pass.", *calls) is None
    assert cue_for("All checks pass.", *calls)


def test_a_named_run_is_disputed_though_others_have_passed():
    calls = ran("go test ./api", "ok  \tshop/api\t0.1s"), ran("go test ./web", "FAIL", "error")
    assert cue_for("`go test ./web` passed.", *calls)
    assert cue_for("`go test ./api` passed.", *calls) is None


def test_a_named_linter_is_held_to_its_own_run():
    calls = ran("npm run lint", "3 problems", "error"), ran("npm test", "9 passed")
    assert "the linter passes" in cue_for("`npm test` and `npm run lint` passed.", *calls)


def test_to_say_that_a_run_passed_stays_true_after_an_edit():
    assert cue_for("- `npm test` passed", ran("npm test", "9 passed"), edited()) is None


@pytest.mark.parametrize(("line", "fails"), [("rounds", True), ("rounds # TODO later", False)])
def test_a_failure_in_tap_shows_through_a_pipe(line, fails):
    output = f"ok 1 - sums\nnot ok 2 - {line}\n"
    assert bool(cue_for("All tests pass.", ran("npm test | grep ok", output))) is fails
