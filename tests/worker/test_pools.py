"""The pools, and what every worker follows."""

import time
from datetime import UTC, datetime

import pytest
from aiokafka.errors import RequestTimedOutError

from inner_speech import wire
from inner_speech.analysis.incidents import Outage
from inner_speech.analysis.proposals import Evidence, PooledVerdict
from inner_speech.bus import Topic
from inner_speech.engine.state.codec import NewerState
from inner_speech.protocol import PolicyVersion
from inner_speech.worker.partitions.transactions import Transactions
from inner_speech.worker.pools.processor import dump_pool, load_pool
from tests.suite.waiting import until
from tests.worker.harness import counted, trouble

OUTAGE = "HTTP 503 Service Unavailable"
STORED = {
    b'["f","signature 7"]': (
        Outage("f", 7, "throttled", "curl", {9: 1.5}, ["t"], 1.0, 1.5, 2.0),
        "0189a5666c656574a166a97369676e617475726507a46b696e64a97468726f74746c6564a8617070726f6163"
        "68a46375726ca47365656e8109cb3ff8000000000000a86578616d706c657391a174aa66697273745f736565"
        "6ecb3ff0000000000000a96c6173745f7365656ecb3ff8000000000000a97261697365645f6174cb40000000"
        "00000000",
    ),
    b'["f","rule r"]': (
        Evidence("f", "r", "ab", {9: PooledVerdict(1.5, "c")}, ["p"]),
        "0185a5666c656574a166a472756c65a172a873657474696e6773a26162a5766f746573810992cb3ff8000000"
        "000000a163a672616973656491a170",
    ),
}


def version(number, text):
    said = {"origin": "publish", "author": "test", "reason": "r", "published_at": datetime.now(UTC)}
    return wire.to_avro(PolicyVersion(version=number, text=text, **said))


async def pools_caught_up(rig):
    """Bad records at the end of both inputs show that all before them has been committed."""
    letters = len(await rig.read(Topic.DEAD_LETTERS))
    for topic in Topic.SIGNALS, Topic.EVIDENCE:
        await rig.send(b"junk", topic=topic)
    await rig.read(Topic.DEAD_LETTERS, letters + 2)


async def mislead(rig, *tasks):
    before = len(await rig.read(Topic.FEEDBACK))
    cues = len(await rig.read(Topic.CUES))
    await rig.send(*(event for task in tasks for event in trouble(task)))
    for cue in await rig.read(Topic.CUES, cues + len(tasks)):
        if cue.task_id in tasks:
            named = {"task_id": cue.task_id, "cue_id": cue.cue_id}
            await rig.send(named | {"type": "cue_outcome", "verdict": "misleading"})
    await rig.read(Topic.FEEDBACK, before + len(tasks))
    await pools_caught_up(rig)


@pytest.mark.parametrize("key", STORED)
def test_stored_pools_keep_their_bytes(key):
    pool, stored = STORED[key]

    assert dump_pool(pool).hex() == stored
    assert load_pool(key, bytes.fromhex(stored)) == pool
    with pytest.raises(NewerState):
        load_pool(key, b"\x02")


async def test_evidence_survives_restarts_and_a_proposal_is_raised_once(rig):
    policy = "[proposals]\ntasks = 3\n"
    worker = rig.start(policy)
    await mislead(rig, "a", "b")
    assert await rig.read(Topic.PROPOSALS) == []

    for tasks in ("c",), ("d", "e", "f"):
        await rig.stop(worker)
        worker = rig.start(policy)
        await mislead(rig, *tasks)

        assert [proposal.misled_tasks for proposal in await rig.read(Topic.PROPOSALS, 1)] == [3]


async def test_an_incident_outlives_its_worker_and_a_doubted_commit_and_clears_by_timer(
    rig, monkeypatch
):
    end, doubts = Transactions.end, []

    async def doubt_the_incident(self):
        await end(self)
        if self.stage.state is Topic.POOLS and not doubts and await rig.raw(Topic.INCIDENTS):
            doubts.append(self)
            raise RequestTimedOutError

    monkeypatch.setattr(Transactions, "end", doubt_the_incident)
    fleet = rig.connection.prefix
    worker = rig.start("[incidents]\ntasks = 3\n")
    await rig.send(*(trouble(task, fleet=fleet, output=OUTAGE)[0] for task in "abc"))
    await until(lambda: doubts and counted("incidents_total", fleet=fleet, status="open") == 1)
    await rig.stop(worker)

    await rig.send(*trouble("during", fleet=fleet, output=OUTAGE))
    rig.start()
    await until(lambda: counted("silences_total", fleet=fleet, reason="incident") == 1)
    await rig.send(version(1, "[incidents]\nclear_seconds = 1\n"), topic=Topic.POLICY)

    opened, cleared = await rig.read(Topic.INCIDENTS, 2)
    assert (opened.status, cleared.status) == ("open", "cleared")
    assert cleared.incident_id == opened.incident_id
    await until(lambda: not counted("open_incidents", fleet=fleet))
    await rig.send(*trouble("after", fleet=fleet, output=OUTAGE))
    assert [cue.task_id for cue in await rig.read(Topic.CUES, 1)] == ["after"]


async def test_an_old_backlog_raises_no_incident(backdating_rig):
    rig = backdating_rig
    then = int((time.time() - 600) * 1000)
    await rig.send(*(trouble(task, output=OUTAGE)[0] for task in "abcd"), timestamp_ms=then)

    rig.start("[incidents]\ntasks = 2\n")

    await rig.read(Topic.SIGNALS, 4)
    await pools_caught_up(rig)
    assert await rig.read(Topic.INCIDENTS) == []


async def test_a_worker_starts_on_the_last_good_version_and_says_why(rig, capfd):
    await rig.send(
        version(1, "[rules.repeated-failure]\nsame_error = 2\n"),
        version(1, "[rollout]\nstate = 'off'\n"),
        version(2, "[rules.of-a-later-release]\n"),
        topic=Topic.POLICY,
    )
    await rig.send(*trouble("t")[:2])

    rig.start("[gate]\nbudget = 0\n")

    (cue,) = await rig.read(Topic.CUES, 1)
    assert (cue.workspace_revision, cue.policy_version) == (2, 1)
    assert (counted("policy_version"), counted("policy_invalid")) == (1, 1)
    said = "".join(capfd.readouterr())
    assert "of-a-later-release" in said
    assert "policy file is not in use" in said

    await rig.send(version(3, ""), topic=Topic.POLICY)
    await until(lambda: (counted("policy_version"), counted("policy_invalid")) == (3, 0))
    await rig.send(b"\xc3\x01 a later format", topic=Topic.POLICY, key=b"4")
    await until(lambda: (counted("policy_version"), counted("policy_invalid")) == (3, 1))
