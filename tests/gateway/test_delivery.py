"""A cue is shown once and is not lost: through two gateways, and when an answer goes missing."""

import json
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from uuid import uuid4

import pytest

import inner_speech
from tests.agents.support import patient_hook
from tests.gateway.harness import failures, finish
from tests.gateway.test_cues import troubled
from tests.gateway.test_hooks import PATH
from tests.suite.waiting import eventually

ROUNDS = 8


@pytest.fixture(scope="module")
def pair(gateway, another):
    with another() as second:
        yield gateway, second
        assert "met a bug" not in second.output()


@contextmanager
def losing(gateway):
    """The URL of a proxy that hangs up rather than pass on an answer with a cue, and its count."""
    lost = []

    class Proxy(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            answer = finish(gateway.begin(self.command, self.path, body, dict(self.headers)))
            has_cue = b"repeated-failure" in answer.body or b"<inner-speech-cue" in answer.body
            if has_cue and "enough" not in lost:
                lost.append(self.path)
                return
            self.send_response(answer.status)
            self.end_headers()
            self.wfile.write(answer.body)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}", lost
        finally:
            proxy.shutdown()


def known_to_both(pair, **fields):
    # Not an outage's error, which in this many tasks would make an incident and silence them.
    task_id = troubled(pair[0], output="permission denied", **fields)
    eventually(lambda: pair[1].cue(task_id, peek="true").status == 200)
    return task_id


def at_once(*calls):
    barrier = threading.Barrier(len(calls))
    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(lambda call: (barrier.wait(), call())[1], calls))


def harmless_call(session):
    call = {"tool_name": "Bash", "tool_input": {"command": f"cat {uuid4()}"}, "tool_response": "a"}
    ids = {"session_id": session, "tool_use_id": uuid4().hex}
    return call | ids | {"hook_event_name": "PostToolUse"}


def run_hook(folder, url, payload):
    program = patient_hook(folder)
    command = [sys.executable, "-I", "-S", program, "claude-code", folder, "wait=30", url]
    done = subprocess.run(command, input=json.dumps(payload).encode(), capture_output=True)
    return json.loads(done.stdout)


def test_of_two_gateways_asked_at_once_one_gives_the_cue(pair):
    for _ in range(ROUNDS):
        task_id = known_to_both(pair)
        asked = [each.begin("GET", f"/v1/tasks/{task_id}/cue") for each in pair * 2]
        assert sorted(finish(http).status for http in asked) == [200, 204, 204, 204]


def test_of_two_hooks_side_by_side_one_is_answered_with_the_cue(pair):
    for _ in range(ROUNDS):
        call = harmless_call(known_to_both(pair))
        asked = [each.begin("POST", f"{PATH}?wait=60", call) for each in pair]
        assert sorted(bool(finish(http).json) for http in asked) == [False, True]


def test_of_clients_that_ask_at_once_for_one_agent_one_gets_the_cue(pair, connection):
    urls = [each.url for each in pair]
    urls += [f"kafka://{connection.broker}?prefix={connection.prefix}"] * 2
    with ExitStack() as stack:
        clients = [stack.enter_context(inner_speech.connect(url)) for url in urls]
        for asking in [clients, clients[:2], clients[2:]] * 2:
            task_id = known_to_both(pair)
            tasks = [client.task(task_id) for client in asking]
            cues = at_once(*(lambda task=task: task.cue(60) for task in tasks))
            cues += [task.cue(60) for task in tasks]
            assert len([*filter(None, cues)]) == 1


def test_a_client_whose_answer_is_lost_gets_the_cue_at_its_next_look(gateway):
    with losing(gateway) as (url, lost), inner_speech.connect(url) as client:
        task = client.task(troubled(gateway))
        eventually(lambda: (task.cue(), lost)[1])
        assert gateway.cue(task.task_id).status == 204
        lost.append("enough")
        assert eventually(task.cue).rule == "repeated-failure"
        assert task.cue() is None


def test_a_hook_whose_answer_is_lost_leaves_its_cue_to_the_next(pair, backend, tmp_path):
    # What one local gateway has handed out, only that one can give again.
    after = pair[0] if hasattr(backend, "data") else pair[1]
    session = known_to_both(pair)
    calls = (harmless_call(session) for _ in range(9))
    with losing(pair[0]) as (url, lost):
        while not lost:
            assert run_hook(tmp_path, url, next(calls)) == {}
    eventually(lambda: after.cue(session, peek="true").status == 204)
    shown = next(filter(None, (run_hook(tmp_path, after.url, call) for call in calls)))
    assert "<inner-speech-cue" in shown["hookSpecificOutput"]["additionalContext"]
    assert [run_hook(tmp_path, each.url, harmless_call(session)) for each in pair] == [{}, {}]


def test_a_get_that_is_made_again_with_its_claim_gets_the_cue_again(pair, connection):
    task_id, claim = known_to_both(pair), uuid4().hex
    cue = pair[0].cue(task_id, claim=claim).json
    assert pair[1].cue(task_id, claim=uuid4().hex).status == 204
    assert pair[1].cue(task_id, claim=claim).json == cue
    pair[1].post("/v1/outcomes", {"type": "cue_delivered", **cue})
    assert pair[0].cue(task_id, claim=claim).status == 204


def test_a_request_of_300_events_that_goes_again_to_another_gateway_counts_once(pair):
    task_id = uuid4().hex
    looks = [
        {"status": "ok", "args": {"command": f"cat {n}.txt"}, "output": str(n)} for n in range(297)
    ]
    batch = [failures(1, task_id, **look)[0] for look in looks] + failures(3, task_id)
    for each in pair:
        assert each.post("/v1/events?wait=60", batch).json == {"accepted": 300, "seen": True}
    assert pair[1].cue(task_id).json["workspace_revision"] == 300
    call = {"type": "intent", "tool": "bash", "args": {"command": "rm -rf /srv/data"}}
    pair[1].post("/v1/events?wait=60", call | {"task_id": task_id})
    assert pair[1].cue(task_id).json["workspace_revision"] == 301


def test_waiting_after_an_event_that_has_yet_to_come_does_not_cost_the_event(gateway):
    batch = failures()
    task_id = batch[0]["task_id"]
    assert gateway.cue(task_id, after=batch[0]["event_id"], wait=60).status == 204
    gateway.post("/v1/events?wait=60", batch)
    assert gateway.cue(task_id).json["workspace_revision"] == 3


def test_a_cue_that_was_taken_further_is_not_given_after_its_sequel(gateway):
    batch = failures(7, output="permission denied")
    assert gateway.post("/v1/events?wait=60", batch).json["seen"]
    task_id = batch[0]["task_id"]
    assert gateway.cue(task_id).json["workspace_revision"] == 7
    assert gateway.cue(task_id).status == 204


def test_a_task_that_starts_afresh_gets_its_cue_though_that_has_an_old_id(pair, backend):
    batch = failures(output="permission denied", event_id=None)
    task_id, given = batch[0]["task_id"], set()
    for _ in range(3):
        assert pair[0].post("/v1/events?wait=60", batch).json["seen"]
        eventually(lambda: all(g.cue(task_id, peek="true").status == 200 for g in pair))
        given.add(pair[0].cue(task_id).json["cue_id"])
        assert [each.cue(task_id).status for each in pair] == [204, 204]
        backend.forget(task_id)
    assert len(given) == 1
