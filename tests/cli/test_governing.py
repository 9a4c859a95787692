"""`policy publish|show|history|rollback`, `rollout` and `proposals`, on real Kafka."""

import asyncio

import pytest
from aiokafka import AIOKafkaProducer
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from inner_speech import wire
from inner_speech.bus import Connection, Topic, ensure_topics
from inner_speech.bus.admin import admin_client
from inner_speech.bus.control.policies import read_history
from inner_speech.bus.control.starting_policy import announce
from inner_speech.engine import parse_policy
from inner_speech.operations.policy import governance
from inner_speech.operations.policy.changes import next_version
from tests.analysis.test_proposals import proposed, verdicts
from tests.cli.support import parsed
from tests.worker.harness import Topics

OURS = "# Ours.\n[gate]\nbudget = 7 # on purpose\n"


@pytest.fixture
def connection(broker, prefix, monkeypatch):
    settings = {"BROKER": broker, "PREFIX": prefix, "PARTITIONS": "1", "AUTHOR": "on-call"}
    for name, value in settings.items():
        monkeypatch.setenv(f"INNER_SPEECH_{name}", value)
    return Connection.load()


def raise_proposals(connection, *rules):
    found = [p for rule in rules for p in proposed(verdicts(10, rule=rule))]
    found = [p.model_copy(update={"policy_version": 0}) for p in found]

    async def send():
        async with Topics(connection) as topics:
            await topics.send(*map(wire.to_avro, found + found), topic=Topic.PROPOSALS)

    asyncio.run(send())
    return [proposal.proposal_id for proposal in found]


def versions(connection):
    return [*asyncio.run(read_history(connection)).versions.values()]


def test_a_first_rollout_starts_from_the_workers_file_and_can_be_undone(cli, connection):
    asyncio.run(ensure_topics(connection))
    asyncio.run(announce(connection, OURS))

    done = cli("rollout", "off", "--fleet", "support", "--reason", "paged \x1b[2J")

    assert 'fleets.support.rollout.state: "live" -> "off"' in done.out
    assert cli("policy", "show").out.startswith(OURS)
    assert "already" in cli("rollout", "off", "--fleet", "support").out
    assert cli("policy", "rollback").status == 0
    history = parsed(cli("policy", "history", "--json").out)
    assert [(v["version"], v.get("parent"), v["origin"]) for v in history] == [
        (0, None, "worker"),
        (1, 0, "rollout"),
        (2, 1, "rollback"),
    ]
    assert (history[1]["author"], history[2]["text"]) == ("on-call", OURS)
    assert r"paged \x1b[2J" in cli("policy", "history").out


def test_an_old_file_cannot_undo_the_kill_switch_unseen(cli, connection, tmp_path):
    file = tmp_path / "policy.toml"
    file.write_bytes(OURS.replace("\n", "\r\n").encode("utf-16"))
    assert cli("policy", "publish", file, "--reason", "first").status == 0
    cli("rollout", "off")

    refused = cli("policy", "publish", file, "--reason", "again")
    stale = cli("policy", "publish", file, "--reason", "again", "--parent", 1)
    meant = cli("policy", "publish", file, "--reason", "again", "--parent", 2)

    assert (refused.status, stale.status, meant.status) == (1, 1, 0)
    assert 'rollout.state: "off" -> "live"' in refused.err
    assert [version.text for version in versions(connection)][1::2] == [OURS] * 2


def test_a_review_is_recorded_once_and_never_made_blindly(cli, connection):
    first, second = raise_proposals(connection, "repeated-failure", "conflict")
    cli("rollout", "--rule", "goal-drift", "--holdout", 10)

    blind = cli("proposals", "approve", first, "--reason", "yes")
    assert (blind.status, "goal-drift.holdout: 0 -> 10" in blind.err) == (1, True)
    assert cli("proposals", "approve", first, "--reason", "yes", "--against", 0).status == 1
    assert cli("proposals", "approve", first[9:16], "--reason", "yes", "--against", 1).status == 0
    assert cli("proposals", "reject", second, "--reason", "no", "--reviewer", "lead").status == 0
    late = cli("proposals", "approve", second, "--reason", "yes", "--against", 2)

    assert "rejected by lead" in late.err
    listed = parsed(cli("proposals", "list", "--json").out)
    assert [(p["status"], p["reviewer"], p["review_reason"]) for p in listed] == [
        ("approved", "on-call", "yes"),
        ("rejected", "lead", "no"),
    ]
    latest = versions(connection)[-1]
    assert (latest.version, latest.proposal_id) == (listed[0]["applied_in_version"], first)
    policy = parse_policy(latest.text)
    assert policy.fleets == {"f": {"rules": {"repeated-failure": {"same_error": 4}}}}
    assert policy.rules == {"goal-drift": {"holdout": 10}}


async def test_racing_writers_each_get_a_version_of_their_own_and_lose_no_edit(connection):
    await ensure_topics(connection)
    # One that died in mid-transaction holds nobody up, and leaves nothing.
    dead = AIOKafkaProducer(
        **connection.client_options("test"), transactional_id=f"{connection.prefix}.governance"
    )
    await dead.start()
    await dead.begin_transaction()
    await dead.send_and_wait(connection.name(Topic.POLICY), b"half", b"9")

    def adding(line):
        def decide(ledger):
            text = ledger.version(ledger.number).text + line
            return next_version(ledger, text, "publish", "test", "race")

        return governance.write(connection, decide)

    lines = [f"# {n}\n" for n in range(3)]
    entries = await asyncio.gather(*map(adding, lines))

    assert sorted(entry.versions[-1].version for entry in entries) == [1, 2, 3]
    async with Topics(connection) as topics:
        written = [wire.decode_policy_version(r.value) for r in await topics.raw(Topic.POLICY)]
    assert [version.version for version in written] == [0, 1, 2, 3]
    assert sorted(written[-1].text.splitlines(keepends=True)) == lines
    await dead.client.close()


def test_nothing_is_published_to_a_topic_that_would_forget_it(cli, connection):
    async def create():
        async with admin_client(connection) as admin:
            await admin.create_topics([NewTopic(connection.name(Topic.POLICY), 1, 1)])

    asyncio.run(create())

    refused = cli("rollout", "shadow")

    assert (refused.status, "set its retention.ms to -1" in refused.err) == (1, True)
    assert "Published version 1" in cli("rollout", "off").out


def test_the_off_switch_connects_one_admin_client_for_all_its_steps(cli, connection, monkeypatch):
    """Each is two connections with their handshakes, which from far away is over a second."""
    assert cli("rollout", "shadow").status == 0
    started, start = set(), AIOKafkaAdminClient.start
    monkeypatch.setattr(AIOKafkaAdminClient, "start", lambda it: started.add(it) or start(it))

    assert "Published version 2" in cli("rollout", "off").out

    assert len(started) == 2  # The other finds out that Kafka is there.
    assert all(admin._closed for admin in started)


def test_each_rollback_goes_further_back_and_says_that_no_worker_runs(cli, connection):
    def back():
        done = cli("policy", "rollback")
        assert f"No worker is running with the prefix {connection.prefix} at " in done.out
        return versions(connection)[-1].reason.partition(":")[0]

    for state in "shadow", "off":
        assert cli("rollout", state).status == 0
    assert back() == "back to version 1"
    cli("rollout", "live", "--fleet", "shop")
    assert [back(), back()] == ["back to version 3", "back to version 0"]
    assert "nothing further back" in cli("policy", "rollback").err


@pytest.mark.parametrize(
    "arguments",
    [
        ("rollout", "off", "--fleet", ""),
        ("rollout", "--holdout", 5),
        ("rollout", "--percent", 5),
        ("rollout", "off", "--percent", "nan"),
        ("rollout", "off", "--rest", "live"),
        ("proposals", "approve", "x", "--reason", " "),
    ],
)
def test_a_slip_is_refused_before_kafka_is_asked(cli, arguments):
    assert cli(*arguments).status == 2
