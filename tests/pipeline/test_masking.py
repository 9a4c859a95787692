"""Records that went straight to Kafka, past any redactor."""

import base64

import pytest

from inner_speech import wire
from inner_speech.bus import Topic
from tests.redaction.test_secrets import RANDOM
from tests.worker.harness import Topics, trouble

PATTERN = {"INNER_SPEECH_REDACT_PATTERNS": r"CUST-\d{6}", "INNER_SPEECH_REDACT_SECRETS": "off"}


@pytest.mark.parametrize("processes", ["1", "2"])
async def test_a_worker_keeps_the_operators_patterns_out_of_state_and_cues(commands, processes):
    commands.worker("--processes", processes, INNER_SPEECH_REDACT_PERSONAL="email", **PATTERN)
    goal = f"Refund CUST-471100 for ann@example.test with password={RANDOM}"
    events = [
        {"type": "task_started", "goal": goal, "constraints": ["Never delete CUST-471100."]},
        {"type": "handoff", "summary": "Go on."},
        {"type": "message", "role": "user", "text": "Create CUST-471100.py now"},
        {"type": "phase", "name": "CUST-471100"},
    ]
    failure = {"args": {"command": "CUST-471100 run"}, "output": "No module named 'CUST-471100'"}
    async with Topics(commands.connection) as topics:
        await topics.send(*(event | {"task_id": "t"} for event in events))
        await topics.send(*trouble("u", tool="bash", **failure))
        await topics.reach({"t": 4, "u": 3})
        kept = [*await topics.raw(Topic.STATE), *await topics.raw(Topic.CUES)]
        cues = await topics.read(Topic.CUES, 2)

    assert any("Refund REDACTED for REDACTED" in cue.cue for cue in cues)
    for secret in "471100", "ann@", RANDOM[:8]:
        assert not [record for record in kept if secret.encode() in (record.value or b"")]


def test_a_worker_does_not_start_with_a_wrong_pattern(commands):
    commands.env["INNER_SPEECH_REDACT_PATTERNS"] = "CUST-("
    assert "redaction pattern 1 is not valid" in commands.run("worker", status=1).stderr


async def test_no_command_prints_the_secret_of_a_refused_avro_record(commands):
    commands.worker()
    call = {"task_id": "t", "type": "intent", "tool": "type"}
    value = wire.to_avro(wire.parse_input(call | {"args": {"label": "Password", "text": "otter"}}))
    async with Topics(commands.connection) as topics:
        await topics.send(value[:2] + bytes(8) + value[10:], value + b"more")
        await topics.read(Topic.DEAD_LETTERS, 2)

    for letter in commands.tail("dead-letters"):
        printed = base64.b64decode(letter["value"])
        assert b"REDACTED_" in printed and b"otter" not in printed
    assert "otter" not in commands.run("dead-letters", "list").stdout
