"""Which step failed, with what class of error, and what each check showed."""

import pytest

from inner_speech.facts.catalog import Catalog
from inner_speech.facts.interpretation import interpret
from inner_speech.protocol import Action

TRACEBACK = 'Traceback (most recent call last):\n  File "a.py", line 1, in <module>\n'
NO_MODULE = TRACEBACK + "ModuleNotFoundError: No module named 'fares'"
NODE = (
    "Error: Cannot find module 'fares'\n    at load (node:internal/modules:1:1)\n\nNode.js v22.1.0"
)
RED = "FAILED tests/test_a.py::test_b - assert 1 == 2\n1 failed, 3 passed in 0.1s"


def facts(command, output, status="error", **more):
    args = {"command": command}
    action = Action(task_id="t", tool="bash", args=args, status=status, output=output, **more)
    return interpret(action, Catalog())


@pytest.mark.parametrize(
    ("command", "output", "step"),
    [
        ("python3 a.py && cat b | tail -5", NO_MODULE, "python3"),
        ("node a.js && python3 b.py", NODE, "node"),
        ("node a.js && python3 b.py", NO_MODULE, "python3"),
        ("ls out | head", "ls: cannot access 'out': No such file or directory", "ls"),
        ("cd web && npm test", "bash: line 1: cd: web: No such file or directory", "cd"),
        ("deno test | head", "/bin/sh: 1: deno: not found", "deno test"),
        ("jq . a && make", "zsh: command not found: jq", "jq"),
        ("time ./sim", "/bin/sh: 1: time: not found", "time"),
        ("npm test", "> a@1.0 test\nsh: 1: vitest: not found", "npm test"),
        ("npm ci && npm test", "npm error code ERESOLVE\nnpm error could not resolve", "npm ci"),
        ("npm ci && npm test", "npm ERR! `npm ci` needs a package-lock.json", "npm ci"),
        ("npm ci && npm test", "added 9 packages\n> a@1.0 test\n> jest\nboom", "npm test"),
        (
            "npm run build && npm test",
            "> a@1.0 build\n> tsc\na.ts(1,1): error TS2322: x",
            "npm run build",
        ),
        (
            "pip install fares && pytest",
            "ERROR: No matching distribution found for fares",
            "pip install",
        ),
        ("pip install fares && pytest", RED, "pytest"),
        ("gcc a.c && ./a.out", "a.c:3:1: error: expected ';'", "gcc"),
        ("make gen && make test", "make: *** [Makefile:3: gen] Error 1", "make gen"),
        (
            "pytest && ruff check .",
            "4 passed in 0.1s\na.py:1:1: F401 unused\nFound 1 error.",
            "ruff",
        ),
        ("git add -A && git commit -m a", "fatal: unable to auto-detect email address", "git"),
        ("bundle install && rspec", "Could not find gem 'pgx' in rubygems", "bundle install"),
        ("make test lint", "ok  \ta\t0.1s\nmake: *** [Makefile:9: lint] Error 1", "make lint"),
        ("cd a && make", "Command: cd a\nOutput: bash: cd: a: No such file\nExit Code: 1", "cd"),
        ("./one && ./two", "it went wrong", None),
        ("./one; ./two", "Segmentation fault", None),
    ],
)
def test_the_step_that_failed_is_named_or_none_is(command, output, step):
    result = facts(command, output).result
    assert result.state == "failed"
    assert (result.part and result.part.label) == step


@pytest.mark.parametrize(
    ("command", "output", "more"),
    [
        ("grep -rn fare src", "", {}),
        ("grep -c fare a", "0", {"exit_code": 1}),
        ("cd src && rg fare", "Exit code 1", {}),
        ("diff a b", "1c1\n< error: one\n---\n> error: two", {}),
        ("git diff --exit-code", "-raise ValueError: x", {}),
        ("./render && diff out expected", "3c3\n< a\n> b", {}),
        ("make 2>&1 | grep -i warning", "", {}),
        ("gh pr checks 7", "build\tpending\t0", {"exit_code": 8}),
        ("terraform plan -detailed-exitcode", "Plan: 1 to add", {"exit_code": 2}),
        ("systemctl is-active db", "activating", {"exit_code": 3}),
        ("ls a; ls b 2>/dev/null", "a", {}),
        ("which deno", "", {}),
    ],
)
def test_no_match_a_difference_and_not_yet_are_answers(command, output, more):
    assert facts(command, output, **more).result.state == "answered"


@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("grep a b", "grep: b: No such file or directory"),
        ("diff a b", "diff: b: No such file or directory"),
        ("python3 a.py && grep a b", NO_MODULE),
    ],
)
def test_a_search_can_fail_too(command, output):
    assert facts(command, output).result.state == "failed"


@pytest.mark.parametrize(
    ("command", "status", "output", "verdicts"),
    [
        ("pytest && ruff check .", "error", "4 passed in 1s\nFound 1 error.", "passed failed"),
        ("ruff check . && pytest", "error", "a.py:1:1: F401 unused\nFound 1 error.", "failed"),
        ("pytest && ruff check .", "error", RED, "failed"),
        ("pytest | tail -1", "ok", "1 failed, 3 passed in 0.1s", "failed"),
        ("pytest | tail -1", "ok", "4 passed in 0.1s", "passed"),
        ("(pytest && ls) | tail", "ok", "1 failed, 3 passed in 0.1s", "failed"),
        ("pytest", "unknown", '{"output": "1 failed", "metadata": {"exit_code": 1}}', "failed"),
        ("pytest | head -1", "ok", "collected 4 items", "unknown"),
        ("pytest", "ok", "test_a.py::test_reports_2_failed PASSED", "passed"),
        ("npx jest | tail", "ok", "\x1b[1mTests: \x1b[31m1 failed\x1b[0m, 3 passed", "failed"),
        ("npx tsc | head", "ok", "a.ts(1,1): error TS2322: no", "failed"),
        ("npx tsc | head", "ok", "", "passed"),
        ("go test ./... || true", "ok", "ok  \ta\t0.1s\nFAIL\tb\t0.1s\nFAIL", "failed"),
        ("cargo test", "unknown", "test result: ok. 4 passed; 0 failed", "passed"),
        ("dotnet test | tail", "ok", "Passed!  - Failed:     0, Passed:    12", "passed"),
        ("rspec | tail", "ok", "9 examples, 2 failures", "failed"),
        ("python -m unittest 2>&1 | tail", "ok", "Ran 3 tests in 0.1s\n\nOK", "passed"),
    ],
)
def test_each_check_has_its_own_verdict(command, status, output, verdicts):
    assert [v for _, v in facts(command, output, status).result.checks] == verdicts.split()


@pytest.mark.parametrize(
    ("command", "breadth"),
    [
        ("pytest -q -n 4", "all"),
        ("pytest tests/", "all"),
        ("go test ./...", "all"),
        ("npm run test -- --runInBand", "all"),
        ("npx vitest run", "all"),
        ("python manage.py test", "all"),
        ("pytest tests/test_fare.py", "some"),
        ("go test ./fares", "some"),
        ("python test_fare.py", "some"),
        ("pytest tests/test_fare.py::test_child", "one"),
        ("pytest -k child", "one"),
        ("go test ./... -run TestChild", "one"),
    ],
)
def test_a_run_has_a_scope(command, breadth):
    assert facts(command, "", "ok").result.checks[0][0].breadth == breadth


@pytest.mark.parametrize(
    ("output", "name"),
    [
        (NO_MODULE, "missing-module"),
        (NODE, "missing-module"),
        (TRACEBACK + "PermissionError: [Errno 13] Permission denied: '/a'", "denied"),
        (TRACEBACK + "AssertionError: 1 != 2", "assertion"),
        (TRACEBACK + "KeyError: 'fare'", "exception"),
        ("curl: (7) Failed to connect to db port 80: Connection refused", "unreachable"),
        ("HTTP 429 Too Many Requests", "throttled"),
        ("Command timed out after 30 seconds", "too-slow"),
        ("FAILED a.py::b - ConnectionRefusedError\n1 failed in 1s", "tests"),
        ("checked that access is forbidden\nthe totals differ", "other"),
    ],
)
def test_an_error_has_a_class(output, name):
    assert facts("./job", output).result.error.name == name


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("a.c:3:1: error: no x\nbuilt in 2 s", "a.c:9:1: error: no x\nbuilt in 3 s", True),
        ("row 1\n" + NO_MODULE, "row 2\n" + NO_MODULE, True),
        (RED, RED.replace("3 passed", "4 passed"), True),
        (RED, RED.replace("1 == 2", "3 == 2"), False),
        ("a.c:3:1: error: no x", "a.c:3:1: error: no y", False),
        ("A.java:3: error: no\n  symbol: X", "A.java:3: error: no\n  symbol: Y", False),
        ("odd: a\nExpected: 1\n1 failed", "odd: b\nExpected: 1\n1 failed", False),
        (
            TRACEBACK + "    assert a\nAssertionError",
            TRACEBACK + "    assert b\nAssertionError",
            False,
        ),
        ("  ● rounds\n- 1\n+ 2\nTests: 1 failed", "  ● rounds\n- 1\n+ 3\nTests: 1 failed", False),
    ],
)
def test_errors_are_the_same_only_if_the_lines_that_carry_them_are(one, other, same):
    digests = {facts("./job", output).result.error.digest for output in (one, other)}
    assert 0 not in digests
    assert (len(digests) == 1) == same


def test_a_line_that_only_says_that_something_failed_is_no_error_to_compare():
    assert (
        facts("pnpm build", "ELIFECYCLE Command failed with exit code 1.").result.error.digest == 0
    )


@pytest.mark.parametrize(
    ("command", "output", "word"),
    [
        ("python3 -c 'import fares'", NO_MODULE, "fares"),
        ("python3 a.py", NO_MODULE, ""),
        ("python3 -c 'import fares_lite'", NO_MODULE, ""),
        ("node -e \"require('fares')\"", NODE, "fares"),
        ("sort --fast a", "sort: unrecognized option '--fast'", "--fast"),
    ],
)
def test_a_word_of_the_error_is_given_only_if_the_call_holds_it(command, output, word):
    assert facts(command, output).missing_word == word


def test_a_missing_name_is_told_only_if_the_call_has_it_whole():
    commands = ["python -m fares", "python -m a.fares fares.b", "python -m a.fares fares_b fares/c"]
    assert [facts(each, NO_MODULE).missing_word for each in commands] == ["fares", "fares", ""]
