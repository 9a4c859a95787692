import json
import select
from contextlib import closing
from uuid import uuid4

import pytest

from tests.gateway.harness import cue_path, failures, finish
from tests.suite.waiting import eventually


def troubled(gateway, **fields):
    """The id of a task that has a cue."""
    batch = failures(**fields)
    assert gateway.post("/v1/events?wait=60", batch).json == {"accepted": 3, "seen": True}
    return batch[0]["task_id"]


def parked(gateway, path, waiters=1):
    http = gateway.begin("GET", path)
    eventually(lambda: gateway.metric("waiters") == waiters)
    return http


def next_cue(stream):
    while stream.readline() != b"event: cue\n":
        assert not stream.isclosed()
    return json.loads(stream.readline().removeprefix(b"data: "))


def test_a_cue_is_given_once_and_its_delivery_is_recorded(gateway, backend):
    task_id = troubled(gateway)
    cue = gateway.cue(task_id, peek="true").json
    assert cue["rule"] == "repeated-failure"
    assert gateway.cue(task_id).json == cue
    assert gateway.cue(task_id).status == 204
    found = eventually(lambda: backend.outcomes(task_id))
    assert [(each.type, each.cue_id) for each in found] == [("cue_delivered", cue["cue_id"])]


@pytest.mark.parametrize("name", ["a/b/cue", "/", "%2F?x=1#y", "任务 🧵", "two\nlines\n", "../x"])
def test_a_task_id_may_be_any_text(gateway, name):
    task_id = troubled(gateway, task_id=uuid4().hex + name)
    assert gateway.cue(task_id).json["task_id"] == task_id


def test_a_cue_goes_only_to_its_agent_and_fleet(gateway):
    task_id = troubled(gateway, agent_id="scout", fleet="north")
    assert gateway.cue(task_id, fleet="north").status == 204
    assert gateway.cue(task_id, agent_id="scout").status == 204
    assert gateway.cue(task_id, agent_id="scout", fleet="north").status == 200


def test_a_cue_that_was_answered_or_outrun_is_not_given(gateway):
    answered, finished = troubled(gateway), troubled(gateway)
    cue_id = gateway.cue(answered, peek="true").json["cue_id"]
    answer = {"type": "cue_status", "task_id": answered, "cue_id": cue_id, "status": "rejected"}
    gateway.post("/v1/outcomes", answer)
    gateway.post("/v1/events?wait=60", {"type": "task_finished", "task_id": finished})
    assert [gateway.cue(task_id).status for task_id in (answered, finished)] == [204, 204]


def test_of_two_long_polls_one_gets_the_cue(gateway):
    batch = failures()
    path = cue_path(batch[0]["task_id"], wait=60)
    polls = [parked(gateway, path), parked(gateway, path, 2)]
    gateway.post("/v1/events", batch)
    eventually(lambda: gateway.metric("waiters") == 1)
    (answered,), _, _ = select.select([poll.sock for poll in polls], [], [], 60)
    assert answered.recv(12) == b"HTTP/1.1 200"
    for poll in polls:
        poll.close()
    eventually(lambda: gateway.metric("waiters") == 0)


def test_a_long_poll_ends_with_the_cue_or_its_time(gateway):
    batch = failures()
    assert gateway.cue(batch[0]["task_id"], wait=0.05).status == 204
    poll = parked(gateway, cue_path(batch[0]["task_id"], wait=1e9))
    gateway.post("/v1/events", batch)
    assert finish(poll).json["rule"] == "repeated-failure"


@pytest.mark.parametrize("ending", ["cue", "cues"])
def test_no_cue_is_spent_on_a_caller_who_has_left(gateway, ending):
    task_id = uuid4().hex
    parked(gateway, cue_path(task_id, ending, wait=60)).close()
    eventually(lambda: gateway.metric("waiters") == 0)
    troubled(gateway, task_id=task_id)
    assert gateway.cue(task_id).status == 200


@pytest.mark.parametrize(("peek", "afterwards"), [("false", 204), ("true", 200)])
def test_a_stream_sends_each_cue_once(gateway, peek, afterwards):
    task_id = troubled(gateway)
    with closing(gateway.begin("GET", cue_path(task_id, "cues", peek=peek))) as http:
        stream = http.getresponse()
        assert stream.headers["Content-Type"].startswith("text/event-stream")
        assert next_cue(stream)["rule"] == "repeated-failure"
        call = {"type": "intent", "tool": "bash", "args": {"command": "rm -rf /srv/data"}}
        gateway.post("/v1/events", call | {"task_id": task_id})
        assert next_cue(stream)["rule"] == "irreversible-action"
        stream.close()
    assert gateway.cue(task_id).status == afterwards


@pytest.mark.parametrize("query", [{"wait": -1}, {"wait": "nan"}, {"wait": "soon"}, {"peek": 7}])
def test_a_bad_parameter_is_named(gateway, query):
    answer = gateway.cue("t", **query)
    assert (answer.status, answer.json["error"].split(":")[0]) == (422, *query)


def test_a_second_instance_and_a_restart_miss_nothing(gateway, another):
    batch = failures()
    task_id = batch[0]["task_id"]
    with another() as second:
        gateway.post("/v1/events", batch[:2])
        silence = second.cue(task_id, after=batch[1]["event_id"], wait=60)
        assert (silence.status, silence.headers["Inner-Speech-Seen"]) == (204, "true")
        second.post("/v1/events", batch[2])
        cue = gateway.cue(task_id, after=batch[2]["event_id"], wait=60).json
        assert cue["workspace_revision"] == 3
        eventually(lambda: second.cue(task_id, peek="true").status == 204)
        undelivered = troubled(second)
    with another(port=second.port) as restarted:
        assert restarted.cue(task_id).status == 204
        assert restarted.cue(undelivered).status == 200
