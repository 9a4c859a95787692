"""What is sent again counts once, and only a task with a burst pays for that."""

import pytest

from inner_speech.client.ends.buffer import MOST_RECORDS
from inner_speech.engine.state.repeats import BURST_EVENTS, RESEND_MINUTES
from inner_speech.gateway.settings import BATCH_RECORDS
from tests.engine.support import Task

USUAL_BYTES = 8 * 256


def request(count, name="e"):
    return [{"type": "waiting", "on": "x", "event_id": f"{name}{n}"} for n in range(count)]


@pytest.mark.slow
@pytest.mark.parametrize("count", [300, max(BATCH_RECORDS, MOST_RECORDS)])
def test_a_request_that_is_sent_again_counts_once(count):
    task = Task()
    task.send(*request(count))
    task.now += 60 * RESEND_MINUTES
    task.send(*request(50, "meanwhile"), *request(count))
    assert task.workspace.revision == count + 50


def test_so_does_one_that_was_cut_short_by_a_long_outage_and_goes_twice_more():
    task = Task()
    task.send(*request(300))
    task.now += 3_000
    task.send(*request(600), *request(600))
    assert task.workspace.revision == 600


def test_a_task_at_an_ordinary_pace_keeps_no_more_than_its_latest_ids():
    task = Task()
    for event in request(600):
        task.now += 1.5
        task.send(event)
        assert len(task.workspace.event_ids) <= USUAL_BYTES


def test_a_burst_is_bounded_and_is_let_go_afterwards():
    task = Task()
    task.workspace.event_ids = bytes([0] * 7 + [int(task.now // 60) % 256]) * (BURST_EVENTS + 256)
    task.send(*request(3))
    assert len(task.workspace.event_ids) == USUAL_BYTES + 8 * BURST_EVENTS
    task.now += 60 * (RESEND_MINUTES + 1)
    task.send(*request(1, "later"), *request(3))
    assert (len(task.workspace.event_ids), task.workspace.revision) == (USUAL_BYTES, 4)
