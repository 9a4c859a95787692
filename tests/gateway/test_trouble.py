"""Overload, an absent broker or worker, and being stopped."""

import asyncio
import os
import signal
from contextlib import closing, contextmanager

from inner_speech import wire
from inner_speech.bus import Topic
from inner_speech.sandbox.worker import LocalWorker, local_connection
from tests.client.support import a_cue
from tests.gateway.harness import GatewayProcess, cue_path, failures, finish
from tests.gateway.test_hooks import PATH as HOOK
from tests.gateway.test_hooks import failed_call
from tests.gateway.test_traces import JSON, TracedAgent, export, genai, tool_span
from tests.suite.waiting import eventually
from tests.worker.harness import Topics


def asks_for_a_retry(answer, status=503):
    return answer.status == status and int(answer.headers["Retry-After"]) > 0


@contextmanager
def frozen(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


def test_it_outlives_its_broker_and_so_does_a_traced_agent(own_broker, prefix, tmp_path):
    kafka = own_broker
    gateway = GatewayProcess(
        kafka.address, prefix, tmp_path / "log", gateway_ack_seconds=3, partitions=1
    )
    try:
        eventually(lambda: gateway.health() == 503)
        assert asks_for_a_retry(gateway.post("/v1/events", failures()))
        kafka.start()
        _lose_the_broker_in_mid_run(kafka, gateway, local_connection(kafka.address, prefix))
    finally:
        gateway.kill()
        print(gateway.output())


def _lose_the_broker_in_mid_run(kafka, gateway, connection):
    log = kafka.data / "worker.log"
    # Either it or the gateway may be the one to create the topics.
    with LocalWorker(connection, log, arguments=["--partitions", "1"]) as worker:
        worker.wait_until_working(1)
        eventually(lambda: gateway.health() == 200)
        agent = TracedAgent(gateway.url, genai("traced"), timeout=1)
        agent.fail(1)
        with frozen(kafka.pid):
            assert gateway.post(f"{HOOK}?wait=0", failed_call("s"))[::2] == (200, b"{}")
            assert asks_for_a_retry(gateway.post("/v1/events", failures()))
        eventually(lambda: gateway.health() == 200)

        kafka.kill()
        agent.fail(2)
        assert agent.calls == 3
        eventually(lambda: gateway.health() == 503)
        assert asks_for_a_retry(gateway.post("/v1/traces", export(tool_span("t")), headers=JSON))
        assert asks_for_a_retry(gateway.cue("traced", wait=60))
        assert gateway.post(f"{HOOK}?wait=60", failed_call("s"))[::2] == (200, b"{}")
        assert gateway.metric("connected") == 0

        kafka.start()
        batch = failures()
        eventually(lambda: gateway.post("/v1/events", batch).status == 200)
        eventually(lambda: gateway.cue(batch[0]["task_id"], wait=5).status == 200)

    kafka.kill()
    gateway.stop()
    assert gateway.status == 0
    assert "Traceback" not in gateway.output()


def test_with_no_worker_a_wait_ends_unseen(broker, prefix, tmp_path):
    with GatewayProcess(broker, prefix, tmp_path / "log", partitions=1) as gateway:
        (event,) = failures(1)
        assert gateway.post("/v1/events?wait=0.1", event).json == {"accepted": 1, "seen": False}
        answer = gateway.cue(event["task_id"], after=event["event_id"], wait=0.1)
        assert (answer.status, answer.headers["Inner-Speech-Seen"]) == (204, "false")
        assert gateway.post(f"{HOOK}?wait=0.1", failed_call("s")).json == {}


def test_overload_is_refused_and_sigterm_answers_all_that_is_under_way(another):
    with another(gateway_max_waiters=2, gateway_max_pending_bytes=1024) as gateway:
        poll = gateway.begin("GET", cue_path("quiet", wait=60))
        stream = gateway.begin("GET", cue_path("quiet", "cues"))
        eventually(lambda: gateway.metric("waiters") == 2)
        assert asks_for_a_retry(gateway.cue("quiet", wait=1), 429)
        assert asks_for_a_retry(gateway.get(cue_path("quiet", "cues")), 429)
        assert asks_for_a_retry(gateway.post("/v1/events?wait=1", failures()), 429)
        assert gateway.cue("quiet").status == 204

        body = b'{"type": "task_finished", "task_id": "slow"}'
        slow = gateway.begin("POST", "/v1/events", body[:9], {"Content-Length": len(body)})
        eventually(lambda: gateway.metric("pending_bytes"))
        assert asks_for_a_retry(gateway.post("/v1/events", failures()), 429)

        os.kill(gateway.pid, signal.SIGTERM)
        assert (finish(poll).status, finish(stream).body) == (204, b"retry: 1000\n\n")
        slow.send(body[9:])
        assert finish(slow).json == {"accepted": 1}
        assert gateway.wait(60) == 0


def test_a_body_that_never_arrives_gives_up_its_place(another):
    with another(gateway_body_seconds=0.1) as gateway:
        stalled = gateway.begin("POST", "/v1/events", b"[", {"Content-Length": 2})
        with closing(stalled):
            assert stalled.getresponse().status == 408
        assert gateway.metric("pending_bytes") == 0


def test_open_cues_that_it_has_no_room_for_are_counted(broker, prefix, tmp_path):
    async def write(cues):
        async with Topics(local_connection(broker, prefix)) as topics:
            await topics.send(*map(wire.to_json, cues), topic=Topic.CUES, key=b"t")

    asyncio.run(write([a_cue(f"cue-{number}") for number in range(260)]))
    with GatewayProcess(broker, prefix, tmp_path / "log") as gateway:
        assert gateway.cue("t").status == 200
        assert gateway.metric("cues_forgotten_total") == 4
        assert "at the limit of open cues" in gateway.output()
