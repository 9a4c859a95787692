import asyncio
import json
from types import SimpleNamespace

import pytest

from inner_speech import wire
from inner_speech.bus import BusError, Connection, Topic, registry
from inner_speech.bus.registry import Registry, RegistryAway
from inner_speech.operations.doctor.examination import examine
from inner_speech.protocol import BadRecord
from inner_speech.wire import confluent, schemas
from inner_speech.worker import framing
from tests.bus.registry_server import RegistryServer
from tests.suite.waiting import until
from tests.worker.harness import Rig, phase, trouble

PHASE = schemas.newest("phase")


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(registry, "_REST_SECONDS", 0)
    with RegistryServer() as server:
        yield server


def client(url, **settings):
    return Registry(Connection(prefix="p", schema_registry_url=url, **settings))


def framed(number, body=b""):
    return b"\0" + number.to_bytes(4) + body


async def read(ours, number):
    (value,) = await ours.plain([framed(number)], Topic.EVENTS)
    return wire.decode_event(value)


def event(number, task):
    return framed(number, wire.to_avro(wire.parse_input(phase(task)))[len(PHASE.header) :])


async def test_a_schema_is_looked_up_once_and_the_cache_is_bounded(server, monkeypatch):
    monkeypatch.setattr(registry, "CACHED_SCHEMAS", 2)
    ours = client(server.url)
    for doc in "abc":
        server.add("s", PHASE.definition | {"doc": doc})
    for number in 1, 2, 1, 3, 1, 2:
        values = [framed(number, b"body"), framed(number, b"more"), b"{}", None]
        assert (
            await ours.plain(values, Topic.EVENTS)
            == [PHASE.header + v[5:] for v in values[:2]] + values[2:]
        )
    assert [path[-1] for _, path in server.requests] == ["1", "2", "3", "2"]


async def test_an_unknown_id_is_bad_until_it_is_given_out(server):
    ours = client(server.url)
    await ours.framer(Topic.EVENTS)
    for number in 2, 2**32 - 1:
        with pytest.raises(BadRecord, match=f"no schema with the id {number}"):
            await read(ours, number)
    server.add("s", PHASE.definition)
    assert await ours.plain([framed(2)], Topic.EVENTS) == [PHASE.header]


@pytest.mark.parametrize(
    "failure",
    [
        (0, None),
        (500, {"error_code": 50001}),
        (429, {}),
        (401, {"error_code": 401}),
        (403, {"error_code": 403}),
        (404, b"<html>No such host</html>"),
        (404, {"error_code": 404}),
        (302, b""),
        (200, b"<html>Please sign in</html>"),
        pytest.param((200, b"<html>Please sign in" + b" " * 2**22), id="a long page"),
    ],
)
async def test_any_other_failure_is_an_absence_and_not_a_bad_record(server, failure):
    ours, server.failure = client(server.url), failure
    with pytest.raises(RegistryAway):
        await ours.unframers([framed(1)], Topic.EVENTS, {})
    with pytest.raises(RegistryAway):
        await ours.framer(Topic.CUES)


async def test_a_forbidden_id_is_bad_if_our_own_schema_is_served(server):
    ours, server.readable = client(server.url), lambda _: True
    await ours.framer(Topic.EVENTS)
    with pytest.raises(BadRecord, match=r"id 77, or hides it from this user \(HTTP 403"):
        await read(ours, 77)


@pytest.mark.parametrize("lost", ["-value", "events-value"])
async def test_rights_that_are_lost_behind_a_404_make_no_dead_letter(server, broker, prefix, lost):
    settings = {"partitions": 1, "schema_registry_url": server.url}
    async with Rig(Connection(broker=broker, prefix=prefix, **settings)) as rig:
        rig.start()
        await rig.send(phase("before"))
        await rig.reach({"before": 1})
        number = server.add(f"{prefix}.events-value", PHASE.definition)
        server.hides, server.readable = True, lambda subject: not subject.endswith(lost)
        await rig.send(event(number, "during"))

        async def asked_often():
            return server.requests.count(("GET", f"/schemas/ids/{number}")) > 5

        await until(asked_often)
        server.readable = None
        await rig.reach({"before": 1, "during": 1})
        assert await rig.read(Topic.DEAD_LETTERS) == []


@pytest.mark.parametrize("hides", [True, False])
async def test_a_worker_waits_for_an_inputs_subject_only_if_it_may_be_hidden(server, hides):
    server.hides, server.readable = hides, lambda subject: "events" not in subject
    starting = asyncio.create_task(
        framing.framers(Connection(prefix="p", schema_registry_url=server.url))
    )

    async def settled():
        return starting.done() or server.requests.count(("POST", "/subjects/p.events-value")) > 1

    await until(settled)
    assert starting.done() is not hides
    server.readable = None
    await starting
    assert "p.outcomes-value" in server.subjects


async def test_a_worker_does_not_start_without_an_inputs_subject(server):
    connection = Connection(prefix="p", schema_registry_url=server.url)
    await framing.framers(connection)
    del server.subjects["p.events-value"]
    server.read_only = True
    with pytest.raises(BusError, match=r"p\.events-value \(this user may not write it"):
        await framing.framers(connection)


async def test_a_403_with_the_code_for_not_found_is_still_a_denial(server):
    ours, route = client(server.url), server._route
    await ours.framer(Topic.DEAD_LETTERS)
    server.broken[77] = denied = 403, {"error_code": 40403}
    server._route = lambda *asked: denied if "p.events-value" in asked[1] else route(*asked)
    with pytest.raises(RegistryAway, match=r"403 for p\.events-value"):
        await ours.plain([framed(77)], Topic.EVENTS)


@pytest.mark.parametrize("refusal", [(404, {"error_code": 40403}), (403, {})])
async def test_a_replica_that_lags_behind_a_new_id_makes_no_record_bad(server, refusal):
    ours, number = client(server.url), server.add("s", PHASE.definition)
    await ours.framer(Topic.EVENTS)
    server.broken[number] = refusal
    for _ in range(2):
        with pytest.raises(RegistryAway, match=f"id {number} alone"):
            await ours.unframers([framed(number)], Topic.EVENTS, {})
    server.broken.clear()
    assert await ours.plain([framed(number)], Topic.EVENTS) == [PHASE.header]


async def test_stray_ids_share_a_proof_and_a_429_does_not(server, monkeypatch):
    monkeypatch.setattr(registry, "_REST_SECONDS", 1_000)
    ours, strays = client(server.url), [framed(number) for number in range(100, 120)]
    await ours.framer(Topic.EVENTS)
    server.requests.clear()
    server.quota = 13
    with pytest.raises(RegistryAway, match="HTTP 429"):
        await ours.unframers(strays, Topic.EVENTS, {})
    asked = [path.rpartition("/")[2] for _, path in server.requests]
    assert asked == ["100", "latest", "1", *map(str, range(100, 111)), "latest"]


async def test_more_stray_ids_than_a_rate_limit_allows_block_no_partition(server, broker, prefix):
    settings = {"partitions": 1, "schema_registry_url": server.url}
    async with Rig(Connection(broker=broker, prefix=prefix, **settings)) as rig:
        rig.start()
        await rig.send(phase("before"))
        await rig.reach({"before": 1})
        answer = server.answer

        def renewing(*request):
            status, body = answer(*request)
            if status == 429 and "latest" in request[1]:
                server.quota = 20
            return status, body

        server.quota, server.answer = 20, renewing
        strays = [framed(number) for number in range(100, 110)]
        await rig.send(*strays, event(server.add("s", PHASE.definition), "behind"))
        await rig.reach({"before": 1, "behind": 1})
        assert [each.value for each in await rig.read(Topic.DEAD_LETTERS)] == strays


async def test_a_reader_is_told_the_true_cause_and_keeps_the_bytes(server):
    value = framed(server.add("s", "", schemaType="PROTOBUF"), b"body")
    (plain,) = await client(server.url).plain([value], Topic.EVENTS)
    assert plain == value
    with pytest.raises(BadRecord, match="schema 1 in the registry is neither Avro nor JSON"):
        wire.decode_event(plain)


async def test_json_is_read_without_the_schemas_that_its_own_refers_to(server):
    hidden = [{"name": "a", "subject": "hidden", "version": 1}]
    number = server.add("s", {}, schemaType="JSON", references=hidden)
    assert await client(server.url).plain([framed(number, b"{}")], Topic.EVENTS) == [b"{}"]


@pytest.mark.parametrize("hides", [False, True])
@pytest.mark.parametrize("topic", [Topic.OUTCOMES, Topic.FORWARDED])
async def test_a_right_to_other_subjects_makes_no_record_bad(server, topic, hides):
    ours, server.hides = client(server.url), hides
    for each in Topic.OUTCOMES, Topic.EVENTS, Topic.DEAD_LETTERS:
        await ours.framer(each)
    server.readable = lambda subject: "outcomes" not in subject
    with pytest.raises(RegistryAway, match=r"40[34] for p\.outcomes-value"):
        await ours.unframers([framed(1)], topic, {})


async def test_a_right_that_one_topic_lacks_holds_up_no_other(server, monkeypatch):
    monkeypatch.setattr(registry, "_REST_SECONDS", 1_000)
    ours, number = client(server.url), server.add("p.events-value", PHASE.definition)
    server.readable = lambda subject: "events" in subject
    with pytest.raises(RegistryAway):
        await ours.plain([framed(77)], Topic.OUTCOMES)
    assert await ours.plain([framed(number)], Topic.EVENTS) == [PHASE.header]


async def test_a_right_that_comes_just_after_a_refusal_saves_the_record(server):
    number = server.add("p.events-value", PHASE.definition)
    server.readable = lambda _: len(server.requests) > 1
    assert await client(server.url).plain([framed(number)], Topic.EVENTS) == [PHASE.header]


@pytest.mark.parametrize(
    "failure", [(500, {"error_code": 50001}), (401, {}), (0, None), (200, b"")]
)
async def test_an_id_that_alone_keeps_failing_is_bad_until_it_is_served(server, failure):
    ours, number = client(server.url), server.add("s", PHASE.definition)
    await ours.framer(Topic.EVENTS)
    server.broken[number] = failure

    for _ in range(registry._FAILED_ROUNDS - 1):
        with pytest.raises(RegistryAway, match=f"id {number}"):
            await ours.unframers([framed(number)], Topic.EVENTS, {})
    for _ in range(2):
        with pytest.raises(BadRecord, match=f"keeps failing .* id {number}"):
            await read(ours, number)

    server.broken.clear()
    assert await ours.plain([framed(number)], Topic.EVENTS) == [PHASE.header]


@pytest.mark.parametrize("status", [401, 503])
async def test_an_outage_of_any_length_does_not_count_against_an_id(server, status):
    ours, number = client(server.url), server.add("s", PHASE.definition)
    await ours.framer(Topic.EVENTS)
    server.failure = server.broken[number] = status, {}
    for _ in range(registry._FAILED_ROUNDS + 1):
        with pytest.raises(RegistryAway):
            await ours.unframers([framed(number)], Topic.EVENTS, {})

    server.failure = None
    with pytest.raises(RegistryAway):
        await ours.unframers([framed(number)], Topic.EVENTS, {})


async def test_a_failing_id_is_rested_and_holds_up_no_other(server, monkeypatch):
    monkeypatch.setattr(registry, "_REST_SECONDS", 1_000)
    ours, number = client(server.url), server.add("s", PHASE.definition)
    await ours.framer(Topic.EVENTS)
    server.broken[77] = 500, {}
    for _ in range(3):
        with pytest.raises(RegistryAway):
            await ours.unframers([framed(77)], Topic.EVENTS, {})

    assert await ours.plain([framed(number)], Topic.EVENTS) == [PHASE.header]
    assert server.requests.count(("GET", "/schemas/ids/77")) == 2


async def test_a_slow_round_counts_for_many_so_that_few_are_made(server, monkeypatch):
    async def slowly(number):
        now[0] += 5
        return await get(number)

    ours, now = client(server.url), [0]
    await ours.framer(Topic.EVENTS)
    get, server.broken[77] = ours._get, (500, {})
    monkeypatch.setattr(ours, "_get", slowly)
    monkeypatch.setattr(registry, "time", SimpleNamespace(monotonic=lambda: now[0]))
    with pytest.raises(RegistryAway):
        await ours.unframers([framed(77)], Topic.EVENTS, {})
    with pytest.raises(BadRecord, match="keeps failing"):
        await read(ours, 77)


async def test_the_doctor_names_what_is_wrong_with_the_registry(server, broker, prefix):
    async def found():
        told = {}
        await examine(connection, told.__setitem__)
        return f"{told['registry'].status}: {told['registry'].text}"

    connection = Connection(broker=broker, prefix=prefix, schema_registry_url=server.url)
    assert (await found()).startswith("skipped")
    await framing.framers(connection)
    assert (await found()).startswith("ok")
    for server.hides in True, False:
        server.readable = lambda subject: "cues" not in subject
        assert (await found()).startswith(
            f"warning: the schema registry lacks {prefix}.cues-value,"
        )
    for status, text in {
        401: "refuses the credentials (HTTP 401)",
        403: "lets this user read none of our subjects (HTTP 403)",
        404: "does not answer as one (HTTP 404)",
        302: "does not answer as one (HTTP 302)",
        503: "fails (HTTP 503)",
    }.items():
        server.failure = status, b"<html>"
        assert await found() == f"problem: the schema registry at {server.url} {text}"


async def test_a_failing_id_stops_neither_a_worker_nor_a_reader(
    server, broker, prefix, monkeypatch
):
    monkeypatch.setattr(registry, "_FAILED_ROUNDS", 3)
    server.broken = {500: (500, {}), 401: (401, {})}
    strays = [framed(number) for number in server.broken]
    settings = {"partitions": 1, "schema_registry_url": server.url}
    async with Rig(Connection(broker=broker, prefix=prefix, **settings)) as rig:
        await rig.send(*strays, *trouble("behind"))
        rig.start()

        await rig.read(Topic.CUES, 1)
        letters = await rig.read(Topic.DEAD_LETTERS, 2)
        assert len(await rig.raw(Topic.EVENTS)) == 5
    assert [(each.cause, each.value) for each in letters] == [("unknown-schema", s) for s in strays]


async def test_references_are_followed(server):
    server.add("a/b", PHASE.definition)
    reference = {"name": "inner_speech.Phase", "subject": "a/b", "version": 1}
    number = server.add("events", ["inner_speech.Phase"], references=[reference])
    assert await client(server.url).plain([framed(number, b"\0body")], Topic.EVENTS) == [
        PHASE.header + b"body"
    ]


@pytest.mark.parametrize("references", [5, ["a"], {"a": 1}, [{"subject": "\ud800", "version": 1}]])
async def test_broken_references_make_a_bad_record(server, references):
    number = server.add("p.events-value", PHASE.definition, references=references)
    with pytest.raises(BadRecord, match=r"references .* are broken"):
        await read(client(server.url), number)


async def test_our_union_may_follow_one_of_its_records_and_be_followed_by_a_larger(server):
    server.add("p.events-value", schemas.newest("action").definition)
    await client(server.url).framer(Topic.EVENTS)
    later = json.loads(confluent.subject_schema(registry.RECORDS[Topic.EVENTS]))
    later[0]["fields"].append({"name": "cost", "type": ["null", "long"], "default": None})
    later.append({"type": "record", "name": "Dream", "fields": []})
    path = "/subjects/p.events-value/versions"
    assert server.answer("POST", path, {"schema": json.dumps(later)})[1]["version"] == 3

    # After a rollback, or with no right to write, the version that is there serves.
    server.read_only = True
    frame = await client(server.url).framer(Topic.EVENTS)
    assert confluent.schema_id(frame(PHASE.header)) == 2


async def test_a_refused_schema_is_an_error_that_waiting_does_not_mend(server):
    server.add("p.cues-value", "string")
    with pytest.raises(BusError, match=r"p\.cues-value \(it is incompatible") as raised:
        await client(server.url).framer(Topic.CUES)
    assert not isinstance(raised.value, RegistryAway)


async def test_credentials_are_sent_and_never_shown():
    with RegistryServer(b"key:hunter/2") as server:
        await client(f"http://key:hunter%2F2@{server.address}/").framer(Topic.CUES)
        settings = {"schema_registry_username": "key", "schema_registry_password": "hunter/2"}
        await client(server.url, **settings).framer(Topic.CUES)
        wrong = f"http://key:hunter3@{server.address}"
        with pytest.raises(RegistryAway, match="HTTP 401") as raised:
            await client(wrong).framer(Topic.CUES)
    assert "hunter" not in str(raised.value) + repr(Connection(schema_registry_url=wrong))


async def test_a_password_in_the_url_may_hold_what_looks_like_its_punctuation():
    password = "hunter\N{FULLWIDTH SOLIDUS}:@2"
    with RegistryServer(f"key:{password}".encode()) as server:
        await client(f"http://key:{password}@{server.address}").framer(Topic.CUES)
    assert list(server.subjects) == ["p.cues-value"]


@pytest.mark.parametrize("url", ["host:8081", "ftp://a", "http://u:hunter2@a,http://b", "http://"])
def test_a_bad_url_is_explained(url):
    with pytest.raises(BusError, match=r"SCHEMA_REGISTRY_URL\): give one URL") as raised:
        Connection.load(schema_registry_url=url)
    assert "hunter2" not in str(raised.value)
