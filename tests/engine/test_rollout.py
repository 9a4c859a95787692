from collections import Counter

import pytest

from inner_speech.engine import Engine, PolicyError, parse_policy
from tests.engine.support import FAILURE, SURE, Task

HALF = "rules.repeated-failure.holdout = 50"
WIPE = {"type": "intent", "tool": "wipe", "reversible": False}
OUTAGE = FAILURE | {"output": "503 Service Unavailable"}


def fates(policy, count=400, **fields):
    engine, found = Engine(parse_policy(policy)), {}
    for number in range(count):
        task = Task(task_id=f"t{number}")
        task.engine = engine
        found[task.task_id] = task.send(FAILURE, FAILURE, FAILURE, **fields).silence or "cued"
    return found


def one_in(arm):
    task_id = next(name for name, fate in fates(HALF, 20).items() if fate == arm)
    return Task(HALF, task_id, version=7)


@pytest.mark.slow
def test_a_holdout_takes_a_stable_share_and_a_larger_one_only_adds_to_it():
    tenth, half = fates("rules.repeated-failure.holdout = 10"), fates(HALF)
    assert 25 < Counter(tenth.values())["holdout"] < 55
    assert 170 < Counter(half.values())["holdout"] < 230
    assert all(half[name] == "holdout" for name, fate in tenth.items() if fate == "holdout")


def test_a_held_out_task_hears_nothing_of_the_rule_and_what_it_missed_is_recorded():
    task = one_in("holdout")
    decisions = [task.send(FAILURE) for _ in range(8)]
    assert not any(decision.cue or decision.changes for decision in decisions)
    recorded = [cue for decision in decisions for cue in decision.withheld]
    assert [(cue.withheld, cue.policy_version) for cue in recorded] == [("holdout", 7)] * 3
    assert task.send(type="task_finished").finished == "never-cued"


@pytest.mark.parametrize(("fate", "arm"), [("holdout", "withheld"), ("cued", "cued")])
def test_both_arms_are_measured_alike_and_as_assigned(fate, arm):
    task = one_in(fate)
    task.send(*[FAILURE] * 5, FAILURE | {"status": "ok"})
    (trial,) = task.send(type="task_finished", outcome="success").trials
    assert (trial.arm, trial.delivered, trial.holdout) == (arm, False, 50)
    assert (trial.recovered, trial.outcome, trial.steps) == (True, "success", 3)
    assert task.wait(10**6).trials == ()


def test_a_task_that_goes_idle_is_still_in_its_trial():
    task = one_in("holdout")
    task.cued()
    (trial,) = task.wait(10**6).trials
    assert (trial.finished, trial.recovered, trial.outcome) == (False, False, "unknown")


@pytest.mark.parametrize("rule", ["irreversible-action", "broken-constraint", "duplicate-effect"])
def test_a_warning_of_harm_cannot_be_held_out(rule):
    with pytest.raises(PolicyError, match="never held out"):
        parse_policy(f"rules.{rule}.holdout = 5")


@pytest.mark.slow
def test_a_state_holds_for_its_percentage_of_tasks():
    policy = 'rules.repeated-failure.rollout = { state = "live", percent = 25, rest = "shadow" }'
    counts = Counter(fates(policy).values())
    assert 75 < counts["cued"] < 125 and counts["cued"] + counts["shadow"] == 400


def test_the_kill_switch_silences_one_fleet_whatever_its_rules_say():
    policy = 'fleets.ops.rollout.state = "off"'
    assert set(fates(policy, 5, fleet="ops").values()) == {"off"}
    assert set(fates(policy, 5, fleet="dev").values()) == {"cued"}
    assert Task(policy).send(WIPE, fleet="ops").silence == "off"


def test_a_fleet_overrides_one_setting_and_keeps_the_others():
    policy = (
        "rules.repeated-failure = { same_error = 2, escalate_after = 1 }\n"
        "fleets.ops.rules.repeated-failure.same_error = 3"
    )
    rule = Task(policy).engine.rulebook("ops").rules["repeated-failure"]
    assert (rule.same_error, rule.escalate_after) == (3, 1)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("fleets.ops.gate.bugdet = 1", "fleets.ops.gate.bugdet: unknown key; did you mean"),
        ("fleets.ops.rules.conflikt = {}", "fleets.ops.rules.conflikt: unknown rule"),
        ("fleets.ops.workspace.agents = 1", "cannot be set for one fleet"),
    ],
)
def test_a_slip_in_a_fleets_table_is_named(text, said):
    with pytest.raises(PolicyError, match=said):
        parse_policy(text)


def test_a_shadow_takes_neither_the_turn_nor_the_budget_of_a_live_rule():
    task = Task('gate.budget = 1\nrules.unverified-success.rollout.state = "shadow"')
    task.send(type="action", tool="run_tests", status="error", output="1 failed")
    decision = task.send(SURE, text="All tests pass.")
    assert [cue.rule for cue in decision.withheld] == ["unverified-success"]
    assert (decision.cue.rule, decision.silence) == ("confidence-mismatch", None)


def test_a_rule_that_goes_live_starts_with_its_ordinary_cue():
    task = Task('rollout.state = "shadow"')
    assert task.send(*[FAILURE] * 5).silence == "shadow"
    task.engine = Engine()
    assert task.send(FAILURE).cue.mode == "micro-planning"


def test_a_failure_that_an_outage_causes_is_signalled_alike_by_every_task():
    one, other = Task(task_id="a"), Task(task_id="b")
    signal = one.send(OUTAGE, output="503 Service Unavailable at 10:00:01").signal
    same = other.send(OUTAGE, output="503 Service Unavailable at 10:00:07").signal
    assert (signal.signature, signal.kind) == (same.signature, "unavailable")
    assert one.send(OUTAGE, output="503 Service Unavailable at 10:00:02").signal is None
    one.wait(20)
    assert one.send(OUTAGE, output="503 Service Unavailable at 10:00:22").signal is not None
    assert one.send(FAILURE, output="No module named yaml").signal is None


def test_an_incident_withholds_its_own_cues_and_no_others_until_it_clears():
    task = Task()
    signal = task.send(OUTAGE).signal
    task.engine.incidents = {(signal.fleet, signal.signature)}
    assert task.send(OUTAGE, OUTAGE).silence == "incident"
    assert task.send(WIPE).cue is not None
    elsewhere = Task()
    elsewhere.engine = task.engine
    assert elsewhere.send(OUTAGE, OUTAGE, OUTAGE, fleet="other").cue is not None
    task.engine.incidents = set()
    assert task.send(OUTAGE).cue.rule == "repeated-failure"
