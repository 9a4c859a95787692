import json
from types import SimpleNamespace

import pytest

from inner_speech.bus import BusError, Connection, Topic, registry
from inner_speech.bus.registry import Registry, RegistryAway
from inner_speech.operations.doctor.examination import examine
from inner_speech.protocol import BadRecord
from inner_speech.wire import confluent, schemas
from tests.bus.registry_server import RegistryServer
from tests.worker.harness import Rig, trouble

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


async def test_a_schema_is_looked_up_once_and_the_cache_is_bounded(server, monkeypatch):
    monkeypatch.setattr(registry, "CACHED_SCHEMAS", 2)
    ours = client(server.url)
    for doc in "abc":
        server.add("s", PHASE.definition | {"doc": doc})
    for number in 1, 2, 1, 3, 1, 2:
        values = [framed(number, b"body"), framed(number, b"more"), b"{}", None]
        assert await ours.plain(values) == [PHASE.header + v[5:] for v in values[:2]] + values[2:]
    assert [path[-1] for _, path in server.requests] == ["1", "2", "3", "2"]


async def test_an_unknown_id_is_bad_until_it_is_given_out(server):
    ours = client(server.url)
    await ours.framer(Topic.EVENTS)
    for number in 2, 2**32 - 1:
        with pytest.raises(BadRecord, match=f"no schema with the id {number}"):
            (await ours.unframers([framed(number)]))[number](framed(number))
    server.add("s", PHASE.definition)
    assert await ours.plain([framed(2)]) == [PHASE.header]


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
        await ours.unframers([framed(1)])
    with pytest.raises(RegistryAway):
        await ours.framer(Topic.CUES)


@pytest.mark.parametrize("registered", [Topic.EVENTS, Topic.DEAD_LETTERS])
async def test_a_forbidden_id_is_bad_if_our_own_schema_is_served(server, registered):
    ours, server.readable = client(server.url), lambda _: True
    await ours.framer(registered)
    with pytest.raises(BadRecord, match=r"id 77, or hides it from this user \(HTTP 403"):
        (await ours.unframers([framed(77)]))[77](framed(77))


@pytest.mark.parametrize("topic", [Topic.OUTCOMES, Topic.FORWARDED])
async def test_a_right_to_other_subjects_makes_no_record_bad(server, topic):
    ours = client(server.url)
    for each in Topic.OUTCOMES, Topic.EVENTS, Topic.DEAD_LETTERS:
        await ours.framer(each)
    server.readable = lambda subject: "outcomes" not in subject
    with pytest.raises(RegistryAway, match=r"403 for p\.outcomes-value"):
        await ours.unframers([framed(1)], topic)


async def test_a_right_that_comes_just_after_a_refusal_saves_the_record(server):
    number = server.add("p.events-value", PHASE.definition)
    server.readable = lambda _: len(server.requests) > 1
    assert await client(server.url).plain([framed(number)]) == [PHASE.header]


@pytest.mark.parametrize(
    "failure", [(500, {"error_code": 50001}), (401, {}), (0, None), (200, b"")]
)
async def test_an_id_that_alone_keeps_failing_is_bad_until_it_is_served(server, failure):
    ours, number = client(server.url), server.add("s", PHASE.definition)
    await ours.framer(Topic.EVENTS)
    server.broken[number] = failure

    for _ in range(registry._FAILED_ROUNDS - 1):
        with pytest.raises(RegistryAway, match=f"id {number}"):
            await ours.unframers([framed(number)])
    for _ in range(2):
        with pytest.raises(BadRecord, match=f"keeps failing .* id {number}"):
            (await ours.unframers([framed(number)]))[number](framed(number))

    server.broken.clear()
    assert await ours.plain([framed(number)]) == [PHASE.header]


@pytest.mark.parametrize("status", [401, 503])
async def test_an_outage_of_any_length_does_not_count_against_an_id(server, status):
    ours, number = client(server.url), server.add("s", PHASE.definition)
    await ours.framer(Topic.EVENTS)
    server.failure = server.broken[number] = status, {}
    for _ in range(registry._FAILED_ROUNDS + 1):
        with pytest.raises(RegistryAway):
            await ours.unframers([framed(number)])

    server.failure = None
    with pytest.raises(RegistryAway):
        await ours.unframers([framed(number)])


async def test_a_failing_id_is_rested_and_holds_up_no_other(server, monkeypatch):
    monkeypatch.setattr(registry, "_REST_SECONDS", 1_000)
    ours, number = client(server.url), server.add("s", PHASE.definition)
    await ours.framer(Topic.EVENTS)
    server.broken[77] = 500, {}
    for _ in range(3):
        with pytest.raises(RegistryAway):
            await ours.unframers([framed(77)])

    assert await ours.plain([framed(number)]) == [PHASE.header]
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
        await ours.unframers([framed(77)])
    with pytest.raises(BadRecord, match="keeps failing"):
        (await ours.unframers([framed(77)]))[77](framed(77))


@pytest.mark.parametrize(("failure", "status"), [(None, "ok"), ((401, {}), "problem")])
async def test_the_doctor_asks_the_registry(server, broker, prefix, failure, status):
    async def found():
        told = {}
        await examine(connection, told.__setitem__)
        return told["registry"].status

    connection = Connection(broker=broker, prefix=prefix, schema_registry_url=server.url)
    assert await found() == "skipped"
    await Registry(connection).framer(Topic.EVENTS)
    server.failure = failure
    assert await found() == status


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
    assert await client(server.url).plain([framed(number, b"\0body")]) == [PHASE.header + b"body"]


@pytest.mark.parametrize("references", [5, ["a"], {"a": 1}, [{"subject": "\ud800", "version": 1}]])
async def test_broken_references_make_a_bad_record(server, references):
    number = server.add("s", PHASE.definition, references=references)
    with pytest.raises(BadRecord, match=r"references .* are broken"):
        (await client(server.url).unframers([framed(number)]))[number](framed(number))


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


@pytest.mark.parametrize("url", ["host:8081", "ftp://a", "http://u:hunter2@a,http://b", "http://"])
def test_a_bad_url_is_explained(url):
    with pytest.raises(BusError, match=r"SCHEMA_REGISTRY_URL\): give one URL") as raised:
        Connection.load(schema_registry_url=url)
    assert "hunter2" not in str(raised.value)
