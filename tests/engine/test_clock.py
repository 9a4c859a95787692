"""The task's clock, when its agents' clocks differ."""

import pytest

from inner_speech.engine.state.codec import dump, load
from tests.engine.support import FAILURE, Task

APART = [-7 * 3600, -3600, -900, -300, 300, 900, 3600, 7 * 3600, 10**6]


def tick(task, agent, skew, event=None, seconds=1):
    """An event of that agent, a little later. With no skew it has no `at`."""
    task.now += seconds
    task.workspace = load(dump(task.workspace))
    at = {} if skew is None else {"at": task.now + skew}
    return task.send(event or {"type": "phase", "name": "work"}, agent_id=agent, **at)


@pytest.mark.parametrize("own", [0, None])
@pytest.mark.parametrize("apart", APART)
@pytest.mark.parametrize("turn", [1, 2])
def test_another_agents_clock_neither_prevents_nor_ends_a_cue(own, apart, turn):
    task = Task()
    for _ in range(3):
        cue = tick(task, "a", own, FAILURE).cue
        for _ in range(turn):
            assert not tick(task, "b", apart).changes
    assert cue.rule == "repeated-failure"
    assert not tick(task, "a", own).changes
    assert task.workspace.time <= 3 + 3 * turn


@pytest.mark.parametrize("apart", APART)
def test_time_passes_for_an_agent_whose_clock_differs(apart):
    task = Task()
    tick(task, "a", 0)
    for _ in range(3):
        tick(task, "b", apart, FAILURE)
    (ended,) = tick(task, "b", apart, seconds=601).changes
    assert ended.status_reason == "its time ran out"


def test_a_pause_before_an_agent_joins_is_made_up_once():
    task = Task()
    tick(task, "a", 0)
    tick(task, "b", 0, seconds=500)
    for agent in "abab":
        tick(task, agent, 0, seconds=10)
    assert task.workspace.time == 540


@pytest.mark.parametrize("own", [0, None, -7 * 3600])
@pytest.mark.parametrize("faster", [0, 900, 7 * 3600])
def test_a_pause_before_a_newcomer_counts_as_far_as_kafka_saw_it(own, faster):
    task = Task()
    tick(task, "a", own)
    tick(task, "b", (own or 0) + faster, seconds=1200)
    assert task.workspace.time == 1200
    tick(task, "a", own), tick(task, "b", (own or 0) + faster)
    assert task.workspace.time == 1202


def test_the_budget_refills_for_agents_that_follow_one_another():
    task = Task()
    for number in range(30):
        tick(task, f"helper-{number}", 0, seconds=1200)
        assert [tick(task, f"helper-{number}", 0, FAILURE).cue for _ in range(3)][-1]


def test_an_event_that_was_long_on_its_way_is_no_pause():
    task = Task()
    tick(task, "a", 0)
    tick(task, "b", -1200, seconds=1200)
    assert task.workspace.time == 0


def test_a_clock_that_is_set_back_does_not_make_the_others_leap():
    task = Task()
    for agent, skew in [("a", 0), ("b", 0), *[("b", -3600), ("b", -3600), ("a", 0)] * 3]:
        tick(task, agent, skew)
    assert task.workspace.time == 10


@pytest.mark.parametrize("skew", APART)
def test_events_with_and_without_a_time_may_be_mixed(skew):
    task = Task()
    cues = [tick(task, "a", each, FAILURE).cue for each in (skew, None, skew)]
    assert cues[-1] and task.workspace.time <= 2


@pytest.mark.parametrize("slow", [-660, -7 * 3600, -(10**6)])
def test_a_slow_clock_that_is_put_right_ends_no_cue(slow):
    task = Task()
    for _ in range(3):
        tick(task, "a", 0, FAILURE)
        tick(task, "b", slow)
    assert not any(tick(task, agent, 0).changes for agent in "bbaba")
    assert task.workspace.time == 10


@pytest.mark.parametrize("slow", [-900, -7 * 3600])
def test_two_machines_may_take_turns_under_one_name(slow):
    task = Task()
    for _ in range(3):
        cue = tick(task, "a", 0, FAILURE).cue
        tick(task, "a", slow), tick(task, "a", slow)
    assert cue.rule == "repeated-failure" and not tick(task, "a", 0).changes
    assert task.workspace.time <= 9
