import asyncio
import os
import subprocess
import sys

from inner_speech import wire
from inner_speech.bus import Reader, Topic
from inner_speech.protocol import Cue

PATIENCE = 60
RM = {"command": "rm -rf /var/lib/reports"}

_DECODERS = {
    Topic.EVENTS: wire.decode_event,
    Topic.OUTCOMES: wire.decode_outcome,
    Topic.CUES: wire.decode_cue,
    Topic.FEEDBACK: wire.decode_feedback,
}


def fail_thrice(task):
    """Earns a repeated-failure cue with its last event."""
    for _ in range(3):
        task.intent("fetch_report", {"id": 7})
        task.action("fetch_report", {"id": 7}, "error", "KeyError: 'region'")


def succeed(task, count, **options):
    for number in range(count):
        task.intent("read_file", {"path": f"part-{number}.txt"})
        task.action("read_file", {"path": f"part-{number}.txt"}, "ok", f"{number}", **options)


def a_cue(cue_id="cue-1", **fields):
    return Cue(
        **{
            "cue_id": cue_id,
            "task_id": "t",
            "fleet": "default",
            "workspace_revision": 1,
            "rule": "repeated-failure",
            "mode": "self-regulation",
            "trigger": "it failed",
            "cue": "It failed. Look first.",
            "source_refs": ["event:1"],
            "confidence": "medium",
            "recommended_action": "verify",
            "urgency": "medium",
            "expires_after": "the failing call succeeds",
        }
        | fields
    )


def stored(connection, topic, task_id=None):
    """The topic's committed records."""

    async def read():
        async with Reader(connection, topic, from_start=True) as reader:
            return [record async for records in reader.to_end() for record in records]

    key = task_id and task_id.encode()
    return [_DECODERS[topic](r.value) for r in asyncio.run(read()) if key in (None, r.key)]


def reported(connection, task_id):
    feedback = stored(connection, Topic.FEEDBACK, task_id)
    return [each for each in feedback if each.verdict_source == "reported"]


def kafka_url(connection):
    return f"kafka://{connection.broker}?prefix={connection.prefix}"


def python(*arguments, **settings):
    """Runs Python, with only those INNER_SPEECH_* settings."""
    env = {name: value for name, value in os.environ.items() if "INNER_SPEECH_" not in name}
    env |= {f"INNER_SPEECH_{name.upper()}": value for name, value in settings.items()}
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=PATIENCE)
