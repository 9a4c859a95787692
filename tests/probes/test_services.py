"""Every service through one life: before Kafka, with it, stuck, restarted, and without it again.

The tests share those processes, and run in the order in which they are written.
"""

import asyncio
import os
import signal
import time
from contextlib import ExitStack
from datetime import datetime
from types import SimpleNamespace

import pytest

import inner_speech
from inner_speech import wire
from inner_speech.bus import Reader, Topic
from inner_speech.sandbox.broker import QUICK, LocalBroker
from inner_speech.sandbox.worker import local_connection
from tests.gateway.harness import environment
from tests.probes.harness import SILENT, Service
from tests.reflection.scripted import Http, ScriptedModel
from tests.suite.waiting import eventually

pytestmark = pytest.mark.kafka

STUCK_SECONDS = 4
SECRETS = {
    "gateway_tokens": "gateway-token-0123456789",
    "model_key": "model-key-0123456789",
    "sasl_password": "sasl-password-0123456789",
    "redact_key": "redaction-key-0123456789",
}
LIBRARIES = ("aiokafka", "faust", "mode", "inner_speech.worker.group")
COMMANDS = {
    "worker": ["worker"],
    "workers": ["worker", "--processes", "2"],
    "gateway": ["gateway"],
    "reflector": ["reflect"],
    "spare reflector": ["reflect"],
}


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("probes")
    with ExitStack() as stack:
        kafka = LocalBroker(jvm_options=QUICK)
        stack.callback(kafka.close)
        # As some servers do, it quotes the key that it refuses.
        refusal = Http(401, b'{"error": {"message": "%s"}}' % SECRETS["model_key"].encode())
        model = stack.enter_context(ScriptedModel(lambda _: refusal))
        env = environment(
            broker=kafka.address,
            partitions=1,
            log_format="json",
            log_level="debug",
            stuck_seconds=STUCK_SECONDS,
            model_url=model.url,
            model="scripted",
            **SECRETS,
        )

        def start(name, *arguments, **changed):
            service = services[name] = Service(arguments, folder / f"{name}.log", env | changed)
            stack.callback(service.kill)
            return service

        services = {}
        for name, arguments in COMMANDS.items():
            start(name, *arguments)
        yield SimpleNamespace(kafka=kafka, model=model, services=services, start=start)


def until_all(services, state, wanted):
    reasons = {}

    def look():
        reasons.update({name: one.why_not(state) for name, one in services.items()})
        return all(wanted in (why or "") if wanted else why is None for why in reasons.values())

    try:
        eventually(look, 150)
    except AssertionError:
        pytest.fail(f"why not {state}: {reasons}")


def test_before_kafka_is_there_each_lives_and_says_why_it_is_not_ready(rig):
    until_all(rig.services, "ready", "cannot reach Kafka")
    until_all(rig.services, "live", None)


def test_each_becomes_ready_though_there_is_one_partition_for_all(rig):
    rig.kafka.start()
    until_all(rig.services, "ready", None)
    latest = {
        (name, line.get("process")): line["partitions"]
        for name in ("worker", "workers")
        for line in rig.services[name].lines("assigned")
        if "stage" not in line
    }
    assert len(latest) == 3
    assert [] in latest.values()


def test_the_simulated_fleet_answers_its_cues_and_gives_verdicts(rig):
    rig.start("fleet", "simulate", "--agents", "20", "--step", "0.1")

    async def wait_for_a_helpful_cue():
        connection = local_connection(rig.kafka.address)
        async with Reader(connection, Topic.FEEDBACK, from_start=True) as reader:
            async for records in reader.follow():
                if any(wire.decode_feedback(r.value).verdict == "helpful" for r in records):
                    return

    asyncio.run(asyncio.wait_for(wait_for_a_helpful_cue(), 120))
    until_all(rig.services, "ready", None)


def test_a_model_that_refuses_does_not_make_a_reflector_unready(rig):
    reflectors = {name: one for name, one in rig.services.items() if "reflector" in name}

    def refused():
        # The fleet alone may go a long time without a cue that is held for the observer.
        task = client.task()
        task.started("Find the fault.")
        task.message("assistant", "I have already spent too much time on it, so I will press on.")
        return any("the model call failed" in one.output() for one in reflectors.values())

    with inner_speech.connect(f"kafka://{rig.kafka.address}") as client:
        eventually(refused)
    until_all(reflectors, "ready", None)


def test_a_stuck_event_loop_fails_both_probes_until_it_moves_again(rig):
    services = rig.services
    stuck = {name: services[name] for name in ("worker", "reflector", "workers")}
    child = services["workers"].lines("started a process")[1]["pid"]
    os.kill(child, signal.SIGSTOP)
    for name in "worker", "reflector", "gateway":
        os.kill(services[name].pid, signal.SIGUSR1)
    try:
        eventually(lambda: services["gateway"].why_not("live", timeout=2) == SILENT)
        for state in "live", "ready":
            until_all(stuck, state, "the event loop has been stuck")
        assert "process 1: the event loop" in services["workers"].why_not("live")
    finally:
        os.kill(child, signal.SIGCONT)
        for name in "worker", "reflector", "gateway":
            os.kill(services[name].pid, signal.SIGUSR2)
    for state in "live", "ready":
        until_all(services, state, None)


def test_a_successor_is_ready_before_its_predecessor_stops_and_a_dead_process_is_told(rig):
    old, several = rig.services.pop("worker"), rig.services["workers"]
    rig.start("successor", "worker", INNER_SPEECH_LOG_LEVEL="info")
    until_all(rig.services, "ready", None)
    old.stop()
    assert (old.status, len(old.lines("stopped"))) == (0, 1)

    os.kill(several.lines("started a process")[0]["pid"], signal.SIGTERM)
    eventually(lambda: "process 0: " in (several.why_not("ready") or ""))
    assert several.why_not("live") is None
    until_all(rig.services, "ready", None)
    rig.stopped = old


def test_when_kafka_goes_away_none_is_ready_and_all_stay_live(rig):
    rig.kafka.kill()
    gone = time.monotonic()
    until_all(rig.services, "ready", "cannot reach Kafka")
    while time.monotonic() < gone + STUCK_SECONDS + 1:
        assert {one.why_not("live") for one in rig.services.values()} == {None}
        time.sleep(0.2)


def test_every_line_of_all_that_was_json_and_held_no_secret(rig):
    names = set()
    for service in (*rig.services.values(), rig.stopped):
        assert not [secret for secret in SECRETS.values() if secret in service.output()]
        lines = service.lines()
        libraries = [line for line in lines if line.get("logger", "").startswith(LIBRARIES)]
        assert bool(libraries) == (service is not rig.services["successor"])
        for line in lines:
            assert line["level"] in ("debug", "info", "warning", "error")
            assert datetime.fromisoformat(line["timestamp"]).utcoffset() is not None
            assert line["event"] != "met a bug; please report it"
            names.add(line["service"])
    assert names == {"worker", "gateway", "reflector", "simulation"}
    assert {line.get("process") for line in rig.services["workers"].lines()} >= {0, 1}
