"""Every statement of every cue follows from the events that the cue cites."""

import re
from functools import cache
from pathlib import Path

import pytest

from inner_speech.engine import Workspace
from inner_speech.engine.rules import PRIORITY
from tests.engine.support import Task
from tests.truth import checker, failures
from tests.truth.evidence import UntrueError
from tests.truth.generator import Author
from tests.truth.ledger import MARK

SEEDS = 700
# The one left out says the same words every time.
RULES = [rule.name for rule in PRIORITY if rule.name != "sunk-cost"]
LIES = [
    (
        r"\b\d+(?= (times|sub-|files|failing|edits|steps|att|me|reads|wordings|calls in))",
        lambda n: str(int(n[0]) + 1),
    ),
    (r"`[^`]+`", "`tail`"),
    (r":n\d+", ":n0"),
    (r'"[^"]+"', '"Do not sail"'),
    (failures.WHAT, lambda what: "a missing module" if "refus" in what[0] else "a refusal"),
    ("and the call has not changed", "though the call was varied"),
    ("though the call was varied", "and the call has not changed"),
    ("and the call has not changed", "despite the edits between"),
    (r"with edits between, and the latest.*", "and has not run"),
    ("been refused", "failed"),
    ("the tests pass", "the build passes"),
    (r"the last test run failed.*", "no test run has been seen"),
    (r"(?<=`\))$", ", and no run has finished since your edit"),
    ("$", ", and the moon is full"),
]


@cache
def cues():
    """Each cue, with its run and what is untrue in it."""
    task, found = Task(), []
    for seed in range(SEEDS):
        run, task.workspace = Author(seed), Workspace()
        for cue in filter(None, (task.send(event).cue for event in run.events)):
            fields = cue.model_dump(mode="json") | {"seed": seed}
            found.append((fields, run, objection(fields, run)))
    return found


def objection(cue, run):
    try:
        return checker.check(cue, run)
    except UntrueError as error:
        return str(error)


def true_cues(pattern=""):
    found = [(c, run) for c, run, why in cues() if not why and re.search(pattern, c["trigger"])]
    assert found, f"no run draws a true cue like {pattern}"
    return found


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_speaks_and_says_only_what_happened(rule):
    mine = [(cue, untrue) for cue, _, untrue in cues() if cue["rule"] == rule]
    assert len(mine) >= 3
    wrong = [
        f"seed {c['seed']}: {c['trigger']} {c['source_refs']}: {why}" for c, why in mine if why
    ]
    assert not wrong, "\n".join(wrong)


def test_the_runs_draw_every_sentence_that_the_checker_knows():
    triggers = "\n".join(cue["trigger"] for cue, _ in true_cues())
    known = (*checker.SENTENCES, *checker.OBJECTIONS, *failures.CLAUSES)
    assert [pattern for pattern in known if not re.search(pattern, triggers)] == []
    assert len(set(re.findall(failures.WHAT, triggers))) >= 10


@pytest.mark.parametrize(("truth", "lie"), LIES, ids=range(len(LIES)))
def test_a_falsified_trigger_is_caught(truth, lie):
    for cue, run in true_cues(truth):
        trigger = re.sub(truth, lie, cue["trigger"], count=1)
        # With no other prose, only the trigger can give it away.
        assert objection(cue | dict.fromkeys(checker.PROSE) | {"trigger": trigger}, run), trigger


def test_failures_with_a_success_between_are_not_in_a_row():
    run, task = Author(0), Task()
    run.new_goal()
    for berth, outcome in enumerate(["failed", "failed", "ok", "failed"]):
        run.use("get_berth", {"n": berth}, f"no berth {berth}", outcome)
    now = len(run.events)
    cue = task.cued().model_dump(mode="json") | dict.fromkeys(checker.PROSE)
    cue |= {"workspace_revision": now, "source_refs": [f"event:{now - n}" for n in (3, 2, 0)]}
    said = "`get_berth` has failed 3 times"
    assert objection(cue | {"trigger": said}, run) is None
    assert objection(cue | {"trigger": f"{said} in a row"}, run) == " in a row"
    assert objection(cue | {"trigger": f"{said} with the same error"}, run)


def test_a_cue_that_cites_too_little_is_caught():
    for cue, run in true_cues(r"has failed \d|last test run failed \(|same result|twice"):
        assert objection(cue | {"source_refs": cue["source_refs"][1:]}, run), cue["trigger"]


@pytest.mark.parametrize("extra", [f"{MARK}profile", "Try `tail`.", "It took 977 tries."])
def test_an_addition_to_another_field_is_caught(extra):
    for cue, run in true_cues()[::10]:
        assert all(objection(cue | {field: extra}, run) for field in checker.PROSE)


def test_the_checker_and_the_generator_share_no_code_with_the_engine():
    here = Path(__file__)
    sources = "".join(path.read_text("utf-8") for path in set(here.parent.glob("*.py")) - {here})
    imported = set(re.findall(r"^\s*(?:from|import) (tests\.\w+|\w+)", sources, re.MULTILINE))
    assert {name for name in imported if name.startswith(("inner", "tests"))} == {"tests.truth"}
