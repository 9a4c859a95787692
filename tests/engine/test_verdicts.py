import pytest

from tests.engine.support import FAILURE, SURE, Task

WORKS = FAILURE | {"status": "ok"}
LOOK = {"type": "action", "tool": "get", "args": {"a": 1}, "status": "ok", "output": "same"}
FINISH = {"type": "task_finished"}
WIPE = {"type": "intent", "tool": "wipe", "reversible": False}
EVIDENCE = {"type": "item", "kind": "evidence", "id": "e", "statement": "Seen."}
MEMORY = {"type": "item", "kind": "memory", "id": "m", "statement": "Host b."}
RELY = {"type": "intent", "tool": "deploy", "depends_on": ["memory:m"]}


def elsewhere(count):
    return [LOOK | {"args": {"a": n}, "output": f"page {n}"} for n in range(2, count + 2)]


def feedback_of(task, records):
    return [feedback for record in records for feedback in task.send(record).feedback]


@pytest.mark.parametrize(
    ("trouble", "then", "verdict", "outcome"),
    [
        ([FAILURE] * 3, [WORKS], "helpful", "The failure cleared."),
        ([FAILURE] * 3, [*elsewhere(2), FINISH], "helpful", "The failure cleared."),
        ([FAILURE] * 3, [FAILURE, FINISH], "neutral", "The failure went on."),
        ([FAILURE] * 3, [FAILURE, FAILURE, WORKS], "neutral", "The failure went on."),
        ([SURE], [EVIDENCE], "helpful", "The claim was checked."),
        ([SURE], elsewhere(12), "neutral", "No check followed."),
        ([LOOK] * 4, elsewhere(3), "helpful", "The pattern ended."),
        ([LOOK] * 4, [LOOK] * 12, "neutral", "The pattern went on."),
        ([WIPE], elsewhere(3), "helpful", "The call was not made."),
        ([WIPE | {"args": 1}], [WORKS | {"tool": "wipe"}], "helpful", "The call was not made."),
        ([WIPE], [WORKS | {"tool": "wipe"}], "neutral", "The call was made."),
    ],
)
def test_a_verdict_is_inferred_once_from_what_the_task_did_next(trouble, then, verdict, outcome):
    task = Task()
    cue = task.send(*trouble).cue
    task.send(type="cue_delivered", cue_id=cue.cue_id)
    (feedback,) = feedback_of(task, [*then, *elsewhere(20), FINISH])
    assert (feedback.cue_id, feedback.verdict_source) == (cue.cue_id, "inferred")
    assert (feedback.verdict, feedback.outcome) == (verdict, outcome)


def test_nothing_is_inferred_of_a_cue_until_it_is_known_to_have_been_delivered():
    task = Task()
    cue = task.cued()
    assert feedback_of(task, [WORKS, FINISH]) == []
    (feedback,) = task.send(type="cue_delivered", cue_id=cue.cue_id).feedback
    assert feedback.verdict == "helpful"


def delivered(*trouble, policy=""):
    task = Task(policy)
    cue = task.send(*trouble).cue
    task.send(type="cue_delivered", cue_id=cue.cue_id)
    return task, cue


def test_a_policy_can_forbid_inference():
    task, _ = delivered(*[FAILURE] * 3, policy="feedback.infer = false")
    decision = task.send(WORKS)
    assert (decision.feedback, decision.recoveries) == ((), ())


def test_nothing_is_inferred_when_the_task_did_nothing_next():
    assert feedback_of(delivered(SURE)[0], [FINISH]) == []


def test_a_reported_verdict_and_an_inferred_one_stay_apart():
    task, cue = delivered(*[FAILURE] * 3)
    said = {"type": "cue_outcome", "cue_id": cue.cue_id, "verdict": "misleading"}
    found = [(f.verdict_source, f.verdict) for f in feedback_of(task, [WORKS, said])]
    assert found == [("inferred", "helpful"), ("reported", "misleading")]


@pytest.mark.parametrize(("status", "said"), [("confirmed", "helped"), ("disproven", "misled")])
def test_feedback_says_whether_a_cited_memory_helped_or_misled(status, said):
    (feedback,) = feedback_of(delivered(MEMORY, RELY)[0], [MEMORY | {"status": status}])
    assert [(memory.ref, memory.verdict) for memory in feedback.memories] == [("memory:m", said)]


@pytest.mark.parametrize(("then", "recovered"), [(WORKS, True), (FAILURE, False)])
@pytest.mark.parametrize(
    ("arm", "policy"),
    [
        ("delivered", ""),
        ("shadow", 'rollout.state = "shadow"'),
        ("holdout", "rules.repeated-failure.holdout = 99.9"),
    ],
)
def test_recovery_is_read_alike_after_a_delivered_cue_and_a_withheld_one(
    arm, policy, then, recovered
):
    task = Task(policy)
    if cue := task.cued():
        task.send(type="cue_delivered", cue_id=cue.cue_id)
    decisions = [task.send(record) for record in (then, FINISH, FINISH)]
    found = [(r.rule, r.arm, r.recovered) for d in decisions for r in d.recoveries]
    assert found == [("repeated-failure", arm, recovered)]
    assert sum(len(d.feedback) for d in decisions) == (arm == "delivered")


def test_a_cue_that_nobody_heard_has_no_recovery():
    task = Task()
    task.cued()
    assert task.send(WORKS).recoveries == ()


def test_an_audit_keeps_the_cues_that_nothing_came_of():
    task = Task("feedback.audit = true")
    judged, unjudged = task.cued(), task.send(SURE).cue
    task.send(type="cue_outcome", cue_id=judged.cue_id, verdict="helpful")
    (kept,) = task.wait(10**6).feedback
    assert (kept.cue_id, kept.verdict_source, kept.status) == (unjudged.cue_id, "audit", "expired")


def test_an_orphan_is_handed_back_whole():
    task = Task()
    task.send(type="cue_outcome", cue_id="nobody", verdict="helpful", outcome="It worked.")
    (orphan,) = task.wait(10**6).orphaned
    assert (orphan.cue_id, orphan.outcome) == ("nobody", "It worked.")
