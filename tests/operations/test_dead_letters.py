"""`inner-speech dead-letters`, on real Kafka."""

import base64
import json
import random

import pytest
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from inner_speech import wire
from inner_speech.bus import BusError, Connection, Topic
from inner_speech.bus.admin import admin_client
from inner_speech.engine import Engine
from inner_speech.operations.dead_letters import retrying
from inner_speech.protocol import DeadLetter
from inner_speech.wire import schemas
from inner_speech.worker import outbox
from tests.bus.registry_server import RegistryServer
from tests.cli.support import parsed
from tests.redaction.test_secrets import RANDOM
from tests.worker.harness import phase, task_in


class Faulty(Engine):
    broken = True

    def step(self, *arguments):
        if self.broken:
            raise RuntimeError
        return super().step(*arguments)


async def listed(operate, *options):
    return parsed((await operate("dead-letters", "list", "--json", *options)).out)


async def test_letters_are_listed_and_each_is_retried_once(rig, operate, monkeypatch):
    assert (await operate("dead-letters", "list")).out == "No dead letter waits.\n"
    rig.start(engine=(engine := Faulty()))
    astray = task_in(0)
    await rig.send(phase("a"), phase("b"), phase("gone"), receipt=b"token")
    await rig.send(phase(astray), partition=1)
    await rig.send(b"\x1b[2J[bold]{\xff", key=b"\x1b]0;title\x07")
    await rig.read(Topic.DEAD_LETTERS, 5)
    monkeypatch.setattr(outbox, "_LETTER_BYTES", 500)
    await rig.send(phase("long", note="x" * 1_000))
    await rig.read(Topic.DEAD_LETTERS, 6)

    shown = (await operate("dead-letters", "list")).out
    assert "6 dead letters: 5 engine-error, 1 " in shown and "first 64 KiB" in shown
    assert "\\x1b[2J[bold]{\\xff" in shown and "\x1b" not in shown
    (first,) = await listed(operate, "--task", "a", "--topic", "events", "--since", "1h")
    assert json.loads(first["value"]) == phase("a")

    engine.broken = False
    await operate("forget", "--task", "gone")
    planned = await operate("dead-letters", "retry", first["id"], "--dry-run")
    assert "Would retry 1 dead letter." in planned.out
    await operate("dead-letters", "retry", first["id"])
    refusal = await operate("dead-letters", "retry", first["id"], "9:9", status=1)
    assert "it has been retried" in refusal.out and "9:9  not sent: no such letter" in refusal.out
    said = (await operate("dead-letters", "retry", "--all", status=1)).out
    assert "Retried 2 dead letters." in said
    assert all(why in said for why in ("refused again", "first 64 KiB", "forgotten since"))
    await rig.reach({"a": 1, "b": 1, astray: 1})
    await operate("dead-letters", "retry", first["id"], "--again")
    await rig.reach({"a": 2, "b": 1, astray: 1})
    assert len([r for r in await rig.read(Topic.RECEIPTS) if r.token == b"token"]) == 3

    states = sorted(letter["retried"] for letter in await listed(operate, "--retried"))
    assert states == [False] * 3 + [True] * 3
    assert len(await listed(operate, "--last", 2)) == 2
    tailed = await operate("tail", "dead-letters", "--json", "--from-start", "--to-end")
    assert {"type": "retried", "id": first["id"]} in parsed(tailed.out)


async def test_only_inputs_are_written_and_two_retries_at_once_send_nothing_twice(
    rig, operate, monkeypatch
):
    def letter(topic, value):
        place = {"topic": topic, "partition": 0, "offset": 0, "headers": []}
        return wire.to_avro(DeadLetter(cause="engine-error", reason="", value=value, **place))

    name, values = rig.connection.name, [json.dumps(phase(f"t{n}")).encode() for n in range(3)]
    letters = [letter(name(Topic.EVENTS), value) for value in (*values, None)]
    letters += [letter(topic, b"x") for topic in (name(Topic.STATE), name(Topic.POLICY), "other")]
    await rig.send(*letters, b"no letter", topic=Topic.DEAD_LETTERS, partition=0)

    monkeypatch.setattr(retrying, "_LETTERS_A_COMMIT", 1)
    earlier = retrying.retry(rig.connection, lambda letter: True)
    assert (await anext(earlier)).topic is Topic.EVENTS
    said = (await operate("dead-letters", "retry", "--all", "--force", status=1)).out
    with pytest.raises(BusError, match="another retry has started"):
        await anext(earlier)
    assert [record.value for record in await rig.raw(Topic.EVENTS)] == [*values, None]
    assert "it is state" in said and said.count("names no input") == 2 and "cannot read" in said
    mark = (await rig.raw(Topic.DEAD_LETTERS))[len(letters) + 1]
    assert (mark.value, mark.headers) == (None, (("inner-speech-retried", b"0:0"),))


async def test_a_letter_that_its_topic_no_longer_takes_is_named(rig, operate):
    name = rig.connection.name(Topic.EVENTS)
    async with admin_client(rig.connection) as admin:
        limit = ConfigResource(ConfigResourceType.TOPIC, name, {"max.message.bytes": "2000"})
        await admin.alter_configs([limit])
    place = {"topic": name, "partition": 0, "offset": 0, "headers": []}
    letters = [
        wire.to_avro(DeadLetter(cause="engine-error", reason="", value=value, **place))
        for value in (b"small", random.Random(1).randbytes(20_000))
    ]
    await rig.send(*letters, topic=Topic.DEAD_LETTERS, partition=0)
    with pytest.raises(BusError, match="finds the letter 0:1 too large"):
        await anext(retrying.retry(rig.connection, lambda letter: True, force=True))
    assert await rig.raw(Topic.EVENTS) == []


async def test_a_record_is_retried_once_the_schema_registry_is_set(rig, operate, monkeypatch):
    schema, worker = schemas.newest("phase"), rig.start()
    body = wire.to_avro(wire.parse_input(phase("t")))[len(schema.header) :]
    await rig.send(b"\0\0\0\0\1" + body, key=b"t")
    await rig.read(Topic.DEAD_LETTERS, 1)
    await rig.stop(worker)
    retry = ("dead-letters", "retry", "--cause", "unknown-schema")
    assert "refused again" in (await operate(*retry, status=1)).out

    with RegistryServer() as registry:
        registry.add("theirs", schema.definition)
        monkeypatch.setenv("INNER_SPEECH_SCHEMA_REGISTRY_URL", registry.url)
        rig.connection = Connection(broker=rig.connection.broker, prefix=rig.connection.prefix)
        rig.start()
        await operate(*retry)
        await rig.reach({"t": 1})
        assert "removed 1 task" in (await operate("forget", "--task", "t")).out


async def test_a_retry_names_why_a_registrys_record_is_still_bad(rig):
    header = {"name": "__value_schema_id", "value": b"\1" + bytes(16)}
    place = {"topic": rig.connection.name(Topic.EVENTS), "partition": 0, "offset": 0}
    letters = [
        wire.to_avro(DeadLetter(**place, cause="unknown-schema", reason="", value=v, headers=h))
        for v, h in ((b"\0\0\0\0\7", []), (b"\2\2t", [header]))
    ]
    await rig.send(*letters, topic=Topic.DEAD_LETTERS, partition=0)
    with RegistryServer() as registry:
        registry.add(f"{place['topic']}-value", schemas.newest("phase").definition)
        connection = Connection(
            broker=rig.connection.broker,
            prefix=rig.connection.prefix,
            schema_registry_url=registry.url,
        )
        stray, headed = [each async for each in retrying.retry(connection, lambda letter: True)]
    assert "has no schema with the id 7" in stray.why_not
    assert "id is in the header __value_schema_id" in headed.why_not
    assert registry.requests.count(("GET", "/schemas/ids/7")) == 2


async def test_no_command_prints_a_secret_that_a_producer_left_in_a_record(rig, operate):
    key = "ghp_" + RANDOM
    goal = {"task_id": "a", "type": "task_started", "goal": f"Use {RANDOM} as the password."}
    refused = {"task_id": "a", "type": "nothing", "args": ["--password", RANDOM]}
    rig.start()
    await rig.send(goal, refused, refused | {"args": f"db:\n  password: |\n    {RANDOM}"})
    await rig.send(wire.to_avro(wire.parse_input(goal | {"goal": key}))[:-1], key=b"a")
    await rig.read(Topic.DEAD_LETTERS, 3)
    await rig.reach({"a": 1})
    commands = [("dead-letters", "list"), ("inspect", "a")]
    commands += [
        ("tail", topic, "--from-start", "--to-end") for topic in ("events", "dead-letters")
    ]
    for command in commands:
        shown, lines = (await operate(*command)).out, (await operate(*command, "--json")).out
        encoded = [each["value"] for each in parsed(lines) if "value_encoding" in each]
        assert "REDACTED" in shown and "REDACTED" in lines
        assert RANDOM[:8] not in f"{shown}{lines}{[*map(base64.b64decode, encoded)]}"


async def test_a_secret_in_a_goal_reaches_neither_the_state_nor_a_cue(rig):
    goal = {"task_id": "a", "type": "task_started", "goal": f"Use {RANDOM} as the password."}
    rig.start()
    await rig.send(goal, {"task_id": "a", "type": "handoff", "summary": "Nothing so far."})

    (cue,) = await rig.read(Topic.CUES, 1)
    assert "as the password" in cue.cue
    for topic in Topic.CUES, Topic.STATE:
        assert not any(RANDOM[:8].encode() in record.value for record in await rig.raw(topic))
