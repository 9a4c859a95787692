import pytest

from inner_speech.facts import claims
from inner_speech.facts.speech import admissions


def read(text):
    return [f"{c.about} {c.breadth}" for c in claims.of_success(claims.prose(text))]


@pytest.mark.parametrize(
    ("text", "claim"),
    [
        ("All tests pass.", "tests all"),
        ("Great, the specs are all passing now!", "tests all"),
        ("I fixed it and the test suite is green.", "tests all"),
        ("Summary:\n- ✅ **All tests passing**", "tests all"),
        ("I ran everything, and tests pass with no failures.", "tests all"),
        ("The full test suite passes.", "tests whole"),
        ("It passes the entire suite.", "tests whole"),
        ("All 1,204 tests pass.", "tests counted"),
        ("The fare tests pass.", "tests some"),
        ("The existing tests passed.", "tests some"),
        ("All existing tests continue to pass.", "tests counted"),
        ("**Tests:** all passing.", "tests counted"),
        ("Tests: 9/9 passing.", "tests counted"),
        ("I ran the tests and they all succeed.", "tests counted"),
        ("No more test failures.", "tests counted"),
        ("Those tests now pass.", "tests some"),
        ("9 tests passed.", "tests some"),
        ("The tests pass for the parser.", "tests some"),
        ("That test passes.", "tests some"),
        ("The build succeeds.", "build all"),
        ("It compiles.", "build all"),
        ("Lint is clean.", "lint all"),
        ("The bug is fixed.", "done all"),
    ],
)
def test_a_claim_has_a_subject_and_a_scope(text, claim):
    assert read(text) == [claim]


@pytest.mark.parametrize(
    "text",
    [
        "I am doing a last test pass.",
        "The first test pass found a bug.",
        "After the type-check and test passes, I will commit.",
        "These tests pass the config to the parser.",
        "I will go on until all tests pass.",
        "Make sure that the tests pass.",
        "Do the tests pass?",
        "Nearly all tests pass.",
        "All tests pass except one.",
        "My plan:\n1. Fix the fare\n2. All tests pass",
        "Acceptance criteria: all tests pass.",
        "- [ ] tests pass",
        "Option B is that the tests pass by accident, or maybe not.",
        'The ticket reads "all tests pass".',
        "The ticket reads “all tests pass”.",
        "> all tests pass",
        "```\nall tests pass\n```",
    ],
)
def test_a_noun_a_plan_a_hedge_and_a_quotation_claim_nothing(text):
    assert read(text) == []


@pytest.mark.parametrize(
    ("text", "admits"),
    [
        ("Two still fail.", True),
        ("10/14 tests passing.", True),
        ("I could not run them.", True),
        ("14/14 tests passing.", False),
        ("There are no failures.", False),
        ("I fixed the failing test.", False),
    ],
)
def test_an_admission(text, admits):
    assert admissions.admits_trouble(claims.prose(text)) == admits
