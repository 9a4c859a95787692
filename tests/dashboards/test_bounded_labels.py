"""Agents choose no label's value but `fleet`, and only so many of those, in all three services."""

import asyncio
import json
from collections import defaultdict
from contextlib import ExitStack, closing
from http.client import HTTPConnection

from prometheus_client.parser import text_string_to_metric_families

from inner_speech.bus import Topic
from inner_speech.sandbox.processes import LOOPBACK
from inner_speech.sandbox.worker import LocalWorker, Samples, local_connection
from inner_speech.service.exposition import SCRAPER_HEADER
from inner_speech.service.labels import FLEETS
from tests.gateway.harness import GatewayProcess, failures
from tests.redaction.test_secrets import RANDOM
from tests.reflection.scripted import ScriptedModel, musing
from tests.reflection.support import Kafka, LocalReflector
from tests.suite.waiting import eventually
from tests.worker.harness import Topics

MARK = "chosen"
ODD = ["long" * 20, "tab\there", "\x1b[31mred", RANDOM]
AWKWARD = 'a "quoted" \\ {name}'
NAMES = [*ODD, AWKWARD, *(f"fleet-{number}" for number in range(FLEETS + 20))]
POLICY = """
monologue = { quiet_seconds = 0.05, interval_seconds = 0.05 }
incidents.tasks = 2
"""
FIELDS = ("rule", "mode", "reason", "kind", "role", "result", "source", "verdict_source", "cause")


def events_of(fleet, number):
    """A task that is cued, with a word of its own wherever one is allowed or ignored."""
    word = f"{MARK}-{number}"
    named = {"task_id": word, "fleet": fleet, "agent_id": word}
    failing = {"tool": word, "args": {word: word}, "output": f"{word}: connection refused"}
    return [
        named | {"type": "task_started", "goal": word},
        named | {"type": "phase", "name": word},
        *failures(**named, **failing, **dict.fromkeys(FIELDS, word)),
    ]


def bad_records(number):
    word = f"{MARK}-{number}"
    named = {"task_id": word, "cue_id": word}
    return [
        named | {"type": word},
        named | {"type": "action", "tool": "t", "status": word},
        named | {"type": "task_finished", "outcome": word},
        named | {"type": "item", "id": "i", "statement": "s", "kind": word},
        named | {"type": "cue_status", "status": word},
        named | {"type": "cue_outcome", "verdict": word},
    ]


def scrape(port, headers=None):
    with closing(HTTPConnection(LOOPBACK, port, timeout=30)) as http:
        http.request("GET", "/metrics", headers=headers or {})
        return http.getresponse().read().decode()


def label_values(service):
    values = defaultdict(set)
    for family in text_string_to_metric_families(scrape(service.port)):
        for sample in family.samples:
            for label, value in sample.labels.items():
                values[label].add(value)
    return values


def test_labels_are_bounded_whatever_agents_send(broker, prefix, tmp_path):
    connection = local_connection(broker, prefix).model_copy(update={"partitions": 2})
    (tmp_path / "policy.toml").write_text(POLICY)
    arguments = ["--partitions", "2", "--policy", str(tmp_path / "policy.toml")]
    with ExitStack() as stack:
        start = stack.enter_context
        worker = start(LocalWorker(connection, tmp_path / "worker.log", arguments=arguments))
        worker.wait_until_working(2)
        model = start(ScriptedModel(lambda call: musing(call, message_to_worker="", result=MARK)))
        reflector = start(LocalReflector(connection, tmp_path / "reflector.log", model.url))
        gateway = start(GatewayProcess(broker, prefix, tmp_path / "gateway.log"))
        eventually(lambda: reflector.metric("reflector_partitions") == 2)

        def counted(name, **labels):
            return worker.samples().total(name, **labels)

        for number, fleet in enumerate(NAMES):
            assert gateway.post("/v1/events", events_of(fleet, number)).status == 200
            # So that these come while there is still room for their names.
            if fleet == AWKWARD:
                eventually(lambda sent=number + 1: reflector.metric("reflections_total") >= sent)
                eventually(lambda sent=number + 1: counted("cues_total") == sent)
        eventually(lambda: counted("cues_total") >= len(NAMES))
        answers = [
            {"type": "cue_outcome", "verdict": "misleading", "action_taken": MARK}
            | cue.model_dump(include={"task_id", "fleet", "cue_id"})
            | dict.fromkeys(FIELDS, MARK)
            for cue in Kafka(connection).cues()
        ]
        assert gateway.post("/v1/outcomes", answers[:10]).status == 200
        bad = [record for number in range(10) for record in bad_records(number)]
        for record in bad:
            assert gateway.post("/v1/events", record).status == 422
        assert gateway.get(f"/{MARK}").status == 404
        assert gateway.cue(MARK, fleet=MARK).status == 204
        gateway.post("/v1/hooks/claude-code", {"hook_event_name": MARK, "session_id": MARK})
        gateway.post("/v1/traces", {"resourceSpans": [{MARK: MARK}]})

        async def publish():
            async with Topics(connection) as topics:
                # The gateway drops unknown fields, so these go straight to Kafka.
                await topics.send(*answers[10:], *events_of(AWKWARD, len(NAMES)))
                await topics.send(*bad, MARK.encode(), json.dumps({MARK: MARK}).encode())
                # Passed on in a transaction, whose marker must not be left behind as lag.
                for partition in (0, 1):
                    astray = {"type": "phase", "name": MARK, "task_id": MARK}
                    await topics.send(astray, topic=Topic.EVENTS, partition=partition)

        asyncio.run(publish())
        eventually(lambda: counted("dead_letters_total") == len(bad) + 2)
        eventually(lambda: counted("verdicts_total", source="reported") == len(answers))
        eventually(lambda: reflector.metric("reflections_total") >= len(NAMES))
        eventually(lambda: counted("forwarded_total") and not counted("lag_records"))

        for service, most in (worker, FLEETS), (reflector, FLEETS), (gateway, 0):
            values = label_values(service)
            fleets = values.pop("fleet", set())
            assert MARK not in str(values)
            assert max(map(len, values.values())) < 25
            assert not fleets & set(ODD)
            # With the one that stands for the rest.
            assert most <= len(fleets) <= most + bool(most)
            assert (AWKWARD in fleets) == bool(most)

        for service, name in (
            (worker, "cues_total"),
            (reflector, "model_calls_total"),
            (gateway, "gateway_records_total"),
        ):
            first, second = (Samples(scrape(service.port, {SCRAPER_HEADER: "10"})) for _ in "12")
            assert first.total(name) == 0 < second.total(name)
