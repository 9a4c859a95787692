import pytest

from inner_speech.engine.cues.troubles import is_stuck
from inner_speech.engine.state.codec import dump, load
from inner_speech.engine.state.workspace import Spent
from tests.engine.support import FAILURE, SURE, Task

TESTS = {**FAILURE, "tool": "bash", "args": {"command": "pytest"}, "output": "2 failed in 1s"}
SAME = {"type": "action", "tool": "get_page", "args": {"n": 1}, "status": "ok", "output": "one"}


def others(count):
    return [{**SAME, "args": {"n": n}, "output": "page " + "x" * n} for n in range(2, 2 + count)]


@pytest.mark.parametrize(
    ("records", "stuck"),
    [
        ([FAILURE] * 2, False),
        ([FAILURE] * 3, True),
        ([FAILURE] * 30, True),
        ([SURE], False),
        ([{"type": "waiting", "on": "DNS"}, *[FAILURE] * 3], False),
        ([*[FAILURE] * 3, {**FAILURE, "status": "ok", "output": "sent"}], False),
        ([*[FAILURE] * 3, {"type": "task_finished"}], False),
        ([*[FAILURE] * 3, {"type": "message", "role": "user", "text": "Any news?"}], True),
        ([*[FAILURE] * 3, *others(2)], True),
        ([*[FAILURE] * 3, *others(3)], False),
        ([*[TESTS] * 3, *others(11), TESTS, *others(11)], True),
        ([*[FAILURE] * 3, *[{**FAILURE, "status": "running", "output": ""}] * 3], False),
        ([*[TESTS] * 3, *others(12)], False),
        ([SAME] * 9, True),
        ([*[SAME] * 4, *others(3)], False),
    ],
)
def test_a_task_is_stuck_until_it_recovers_or_ends(records, stuck):
    task = Task()
    task.send(*records)
    assert is_stuck(load(dump(task.workspace))) == stuck


def test_it_stays_stuck_when_it_rejects_the_cue_or_is_told_nothing():
    rejecting, muted = Task(), Task("gate.budget = 0")
    rejecting.send(type="cue_status", cue_id=rejecting.cued().cue_id, status="rejected")
    rejecting.send(FAILURE)
    assert muted.cued() is None
    kept = [(t.began_at, t.silence) for task in (rejecting, muted) for t in task.workspace.troubles]
    assert kept == [(3, "recently-rejected"), (3, "budget")]


def test_the_trouble_of_an_agent_that_has_left_ends():
    task = Task()
    task.send(FAILURE, FAILURE, FAILURE, agent_id="helper")
    task.send(*others(5))
    assert is_stuck(task.workspace)
    task.now += 601
    task.send(SAME)
    assert not is_stuck(task.workspace)


def test_a_task_adds_up_what_it_spent_and_runs_on_its_first_agents_model():
    task = Task()
    task.send(SAME)
    assert task.workspace.spent is None
    usage = {"input_tokens": 90, "cached_tokens": 50, "output_tokens": 10, "seconds": 1.5}
    task.send(SAME, model="old", release="r1", usage=usage)
    task.send(SAME, model="large")
    task.send(SAME, model="small", agent_id="helper", usage=usage)
    assert task.workspace.spent == Spent("large", "r1", 200, 3)
