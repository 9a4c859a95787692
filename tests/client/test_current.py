import time
from concurrent.futures import Future
from datetime import UTC, datetime, timedelta

import pytest

from inner_speech.client.current import Progress, current
from inner_speech.client.open_cues import OpenCues
from inner_speech.client.patience import Patience
from inner_speech.engine import Engine, Workspace
from inner_speech.protocol import Action
from inner_speech.service.clock import KafkaClock
from tests.client.support import a_cue

TASK = ("default", "t")
THEN = datetime(2020, 1, 1, tzinfo=UTC)


def progress(*events):
    made = Progress(attempts=3)
    for seconds, event in enumerate(events, 1):
        made.note(event, THEN + timedelta(seconds=seconds))
    return made


@pytest.mark.parametrize(
    "fields",
    [{"status": "accepted"}, {"status": "expired"}, {"expires_at": THEN}, {"agent_id": "other"}],
)
def test_a_newer_cue_that_is_not_deliverable_does_not_hide_an_older(fields):
    cues = [a_cue("old"), a_cue("new", workspace_revision=2, **fields)]
    assert current(cues, None).cue_id == "old"


@pytest.mark.parametrize(
    ("events", "outrun"),
    [
        ([{"type": "intent"}, {"type": "action"}] * 2, False),
        ([{"type": "action"}] * 3, True),
        ([{"type": "action", "batch_id": "b"}] * 50, False),
        ([{"type": "action", "agent_id": "other"}] * 50, False),
        ([{"type": "task_finished"}, {"type": "message"}], True),
    ],
)
def test_only_the_agents_own_attempts_or_the_end_outrun_a_cue(events, outrun):
    assert (current([a_cue(created_at=THEN)], None, progress(*events)) is None) == outrun
    later = a_cue(created_at=THEN + timedelta(hours=1))
    assert current([later], None, progress(*events)) is later


@pytest.mark.parametrize("calls_a_batch", [1, 3])
def test_a_cue_is_outrun_at_the_very_call_at_which_the_engine_expires_it(calls_a_batch):
    engine, workspace = Engine(), Workspace()
    ours = Progress(engine.policy.lifecycle.expire_attempts)
    cue, verdicts = None, []
    for n in range(100):
        call = {"tool": "deploy", "args": {}, "status": "error", "output": "no such target"}
        if cue:
            call = {"tool": "look", "args": {"n": n}, "batch_id": str(n // calls_a_batch)}
        event = Action(task_id="t", at=THEN + timedelta(seconds=n), **{"status": "ok"} | call)
        cue = engine.step(workspace, event).cue or cue
        ours.note(vars(event), event.at)
        if cue:
            verdicts.append((ours.has_outrun(cue), workspace.cues[0].status == "expired"))
    assert set(verdicts) == {(False, False), (True, True)}


@pytest.mark.parametrize("hours", [-7, 7])
def test_the_end_of_a_task_is_judged_by_the_clock_of_the_cues_own_agent(hours):
    made, other = Progress(attempts=3), THEN + timedelta(hours=hours)
    made.note({"type": "action"}, THEN)
    made.note({"type": "task_finished", "agent_id": "other"}, other)
    made.note({"type": "action"}, resumed := THEN + timedelta(seconds=1))
    assert made.has_outrun(a_cue(created_at=THEN))
    assert not made.has_outrun(a_cue(created_at=resumed))


def test_what_came_before_a_clock_was_set_back_outruns_no_later_cue():
    made = progress(*[{"type": "action"}] * 3, {"type": "task_finished"})
    made.note({"type": "intent"}, earlier := THEN - timedelta(hours=1))
    assert not made.has_outrun(a_cue(created_at=earlier))


def test_kafkas_clock_is_learnt_only_from_its_own_fresh_stamps():
    clock, now = KafkaClock(), time.time()
    clock.read((now + 9_000) * 1000, 0, fresh=True)
    clock.read((now - 9_000) * 1000, 1, fresh=False)
    assert clock.now() == pytest.approx(now, abs=100)
    clock.read((now + 9_000) * 1000, 1, fresh=False)
    assert clock.now() == pytest.approx(now + 9_000, abs=100)
    clock.acknowledged((now - 9_000) * 1000, 1)
    assert clock.now() == pytest.approx(now - 9_000, abs=100)


def test_a_cue_stays_ended_whichever_topic_is_read_first():
    cues = OpenCues(10, pytest.fail)
    cues.end(TASK, "cue-1")
    cues.add(a_cue("cue-1"))
    cues.settle(TASK, 1, [a_cue("cue-1")])
    assert cues.of(TASK) == ()


def test_a_receipt_settles_the_cues_up_to_its_revision():
    cues = OpenCues(10, pytest.fail)
    cues.add(a_cue("ended", workspace_revision=2))
    cues.add(a_cue("later", workspace_revision=9))
    cues.settle(TASK, 5, [a_cue("unread", workspace_revision=4)])
    assert {cue.cue_id for cue in cues.of(TASK)} == {"later", "unread"}


def test_open_cues_are_bounded_and_the_loss_is_counted():
    lost = []
    cues = OpenCues(10, lost.append)
    for number in range(25):
        cues.add(a_cue(task_id=f"t-{number}"))
        cues.add(a_cue(task_id=f"stale-{number}", expires_at=THEN))
    assert (len(cues), sum(lost)) == (10, 15)
    assert cues.of(("default", "t-24")) and not cues.of(("default", "t-0"))


def test_unanswered_waits_share_one_allowance():
    patience = Patience()
    patience.missed(began=100)
    assert [patience.allowed(wait, now=101) for wait in (0.5, 1, 5)] == [0, 0, 4]
    patience.answered(in_time=True)
    assert patience.allowed(1, now=102) == 1


def test_all_may_ask_a_slow_service_and_one_at_a_time_a_silent_one():
    patience = Patience()
    patience.probe = Future()
    patience.missed(began=100)
    assert not patience.may_probe()
    patience.answered(in_time=False)
    assert patience.may_probe()
    patience.unanswered()
    assert not patience.may_probe()


def test_an_engine_that_is_always_late_is_not_waited_for_until_it_is_quick_again():
    patience, allowed = Patience(), []
    for now in range(0, 50, 10):
        allowed.append(patience.allowed(1, now))
        patience.missed(now)
        patience.answered(in_time=False)
    assert allowed == [1, 1, 1, 0, 0]
    patience.answered(in_time=True)
    assert patience.allowed(1, 60) == 1
