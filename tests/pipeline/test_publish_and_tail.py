"""`inner-speech publish` and `inner-speech tail`."""

import base64
import json
import signal
import subprocess

from inner_speech import wire
from inner_speech.bus import Topic
from inner_speech.sandbox.processes import free_port
from tests.pipeline.harness import PROGRAM
from tests.worker.harness import Rig, Topics, phase, trouble

SECRET = "ghp_" + "a1B2" * 9


async def test_publish_masks_secrets_stamps_nothing_and_goes_on_after_a_bad_line(commands):
    said = {"task_id": "t", "type": "message", "role": "user", "text": f"use {SECRET}"}
    lines = f"{json.dumps(said)}\n{{broken\n{json.dumps(phase('t'))}\n"

    done = commands.run("publish", "-", given=lines, status=1)
    commands.run("publish", "-", "--json", given=json.dumps(phase("t")))

    assert "line 2" in done.stderr
    assert "Published 2 events" in done.stderr
    async with Topics(commands.connection) as topics:
        values = [record.value for record in await topics.raw(Topic.EVENTS)]
    assert [value[:1] for value in values] == [b"\xc3", b"\xc3", b"{"]
    assert SECRET not in wire.decode_event(values[0]).text
    assert commands.tail("events")[1:] == [phase("t")] * 2


async def test_a_line_passes_from_publish_to_tail_while_both_still_run(commands):
    options = {"env": commands.env, "text": True, "stderr": subprocess.PIPE}
    tail = [*PROGRAM, "tail", "events", "--json", "--from-start"]
    with (
        subprocess.Popen(
            [*PROGRAM, "publish", "-"], stdin=subprocess.PIPE, **options
        ) as publishing,
        subprocess.Popen(tail, stdout=subprocess.PIPE, **options) as tailing,
    ):
        try:
            print(json.dumps(phase("t")), file=publishing.stdin, flush=True)

            assert json.loads(tailing.stdout.readline()) == phase("t")
        finally:
            tailing.send_signal(signal.SIGINT)
        assert (tailing.wait(60), tailing.stderr.read()) == (0, "")


async def test_tail_shows_a_dead_letter_whole_and_keeps_escapes_off_the_terminal(commands):
    text = '{"broken": "\x1b[2J[bold]é' + "x" * 500
    async with Rig(commands.connection) as rig:
        await rig.send(text.encode(), b"\xc3\x01\xff", partition=0)
        await rig.send(*trouble("t"), receipt=b"token")
        rig.start()
        await rig.read(Topic.DEAD_LETTERS, 2)
        await rig.read(Topic.RECEIPTS, 3)

    as_text, as_bytes = commands.tail("dead-letters")
    shown = commands.run("tail", "dead-letters", "--from-start", "--to-end").stdout

    assert (as_text["value"], as_text["cause"], as_text["offset"]) == (text, "broken-json", 0)
    assert base64.b64decode(as_bytes["value"]) == b"\xc3\x01\xff"
    assert as_bytes["value_encoding"] == "base64"
    assert "\x1b" not in shown
    assert text.replace("\x1b", "\\x1b") in shown
    assert commands.tail("receipts")[2]["cue"]["status"] == "proposed"
    assert {"task_id": "t", "revision": 3}.items() <= next(
        line for line in reversed(commands.tail("state")) if line["type"] == "workspace"
    ).items()
    events = commands.run("tail", "events", "--from-start", "--to-end").stdout
    assert "unreadable" in events
    assert "tool=deploy" in events


def test_mistakes_get_one_line(commands):
    absent = f"127.0.0.1:{free_port()}"

    unknown = commands.run("tail", "queues", status=2).stderr
    away = commands.run("publish", "-", "--broker", absent, given="", status=1).stderr

    assert unknown.count("\n") == away.count("\n") == 1
    assert "dead-letters" in unknown
    assert absent in away
