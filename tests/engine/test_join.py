from itertools import permutations
from typing import get_args

import pytest

from inner_speech.engine.cues.lifecycle import TRANSITIONS
from inner_speech.protocol.cues import Status
from tests.engine.support import FAILURE, Task


def test_the_table_has_all_six_statuses_and_every_open_one_can_expire():
    assert set(TRANSITIONS) == set(get_args(Status))
    assert all("expired" in onward for onward in TRANSITIONS.values() if onward)


def test_feedback_joins_the_cue_with_its_verdict():
    task = Task()
    cue = task.send(FAILURE, FAILURE, FAILURE, fleet="f", agent_id="a").cue
    task.send(type="cue_delivered", cue_id=cue.cue_id)
    (feedback,) = task.send(
        type="cue_outcome",
        cue_id=cue.cue_id,
        verdict="helpful",
        outcome="Fixed with password=hunter2hunter2",
        evidence_refs=["event:4"],
    ).feedback
    assert (feedback.fleet, feedback.agent_id, feedback.rule) == ("f", "a", "repeated-failure")
    assert (feedback.cue, feedback.verdict, feedback.delivered) == (cue.cue, "helpful", True)
    assert feedback.evidence_refs == ["event:4"]
    assert feedback.outcome.startswith("Fixed with") and "hunter2" not in feedback.outcome
    assert feedback.observed_at.timestamp() == task.now


@pytest.mark.parametrize("order", list(permutations(range(4))))
def test_outcomes_reach_their_cue_in_any_order_and_count_once(order):
    cue_id = Task().cued().cue_id
    task = Task()
    task.send(FAILURE, FAILURE)
    records = [
        FAILURE,
        {"type": "cue_delivered", "cue_id": cue_id},
        {"type": "cue_status", "cue_id": cue_id, "status": "accepted"},
        {"type": "cue_outcome", "cue_id": cue_id, "verdict": "neutral"},
    ]
    decisions = [task.send(records[i]) for i in order for _ in range(2 if i else 1)]
    assert [c.status for d in decisions for c in d.changes] == ["accepted"]
    assert [f.verdict for d in decisions for f in d.feedback] == ["neutral"]
    assert sum(len(d.delivered) for d in decisions) == 1
    assert task.workspace.parked == ()


def test_only_an_unknown_verdict_can_be_replaced():
    task = Task()
    verdict = {"type": "cue_outcome", "cue_id": task.cued().cue_id}
    said = [task.send(verdict, verdict=v) for v in ("unknown", "helpful", "misleading")]
    assert [len(decision.feedback) for decision in said] == [1, 1, 0]
    assert said[-1].ignored == "repeated-outcome"


def test_an_ended_cue_does_not_change_again():
    task = Task()
    answer = {"type": "cue_status", "cue_id": task.cued().cue_id}
    task.send(answer, status="rejected")
    assert task.send(answer, status="accepted").ignored == "late-status"
    assert task.wait(10**6).changes == ()


def test_outcomes_with_no_cue_are_bounded_and_counted():
    task = Task()
    sent = [task.send(type="cue_delivered", cue_id=f"c{n}") for n in range(100)]
    evicted = task.wait(3_600)
    assert evicted.evict
    assert (sum(decision.orphans for decision in sent), evicted.orphans) == (36, 64)


def test_the_deadline_is_the_next_expiry_and_then_the_eviction():
    task = Task()
    start = task.now
    task.cued()
    assert task.engine.deadline(task.workspace) == start + 600
    assert task.wait(599).changes == ()
    assert [change.status for change in task.wait(1).changes] == ["expired"]
    assert task.engine.deadline(task.workspace) == start + 21_600
    task.send(type="task_finished")
    assert not task.wait(3_599).evict
    assert task.wait(1).evict


@pytest.mark.parametrize("is_delivered", [False, True])
def test_a_sequel_ends_the_cue_before_it_unless_the_agent_may_still_answer_that(is_delivered):
    task = Task()
    first = task.cued()
    if is_delivered:
        task.send(type="cue_delivered", cue_id=first.cue_id)
    sequel = task.send(FAILURE, FAILURE)
    assert sequel.cue.rule == first.rule
    ended = [(cue.cue_id, cue.status) for cue in sequel.changes]
    assert ended == ([] if is_delivered else [(first.cue_id, "expired")])
