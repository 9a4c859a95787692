"""Lost markers, for a worker that has only its own rights."""

import asyncio

import pytest

from benchmarks.faults.kafka import Kafka
from inner_speech.bus import Connection, Topic
from inner_speech.bus.cluster import OPERATIONS
from inner_speech.bus.rights import Role
from inner_speech.sandbox.worker import local_connection
from inner_speech.worker.kafka import markers
from tests.faults.test_markers import (
    assert_all_is_there_once,
    logs,  # noqa: F401
    lose_markers,
    settled,
    start_and_cause_a_cue,
    stuck,
)
from tests.secured.kafka import add_acls
from tests.worker.harness import Rig

ALTER_CLUSTER = 4, "kafka-cluster", 3, f"User:{Role.WORKER}", "*", 7, 3


class Restricted(Rig):
    """Fed and read by the administrator, while its workers sign in."""

    def start(self):
        administrator, self.connection = self.connection, self.workers
        try:
            return super().start()
        finally:
            self.connection = administrator


@pytest.fixture
async def rig(kafka, prefix, monkeypatch):
    monkeypatch.setattr(markers, "_OVERDUE_SECONDS", 0.3)
    monkeypatch.setattr("inner_speech.service.logs._SPARING_SECONDS", 0)
    connection = local_connection(kafka.address, prefix).model_copy(update={"partitions": 1})
    with Kafka(connection).without_verification():
        async with Restricted(connection) as rig:
            rig.workers = Connection(prefix=prefix, **kafka.settings(Role.WORKER, "PLAIN"))
            yield rig


async def test_without_read_on_an_output_it_warns_once_and_still_aborts_elsewhere(
    kafka, prefix, rig, monkeypatch, request
):
    said = request.getfixturevalue("logs")
    unread = f"{prefix}.{Topic.TALLIES}", OPERATIONS["Read"]
    await asyncio.to_thread(kafka.grant, prefix, Role.WORKER, but=lambda a: (a[1], a[5]) == unread)
    lose_markers(monkeypatch, Topic.CUES, abort=True)

    await start_and_cause_a_cue(rig)

    assert await settled(said) == [set(), {Topic.CUES}]
    await assert_all_is_there_once(rig)
    assert [line["topics"] for line in said if "cannot check" in line["event"]] == [[unread[0]]]


async def test_a_commit_that_is_visible_in_part_waits_for_the_right_to_finish_it(
    kafka, prefix, rig, monkeypatch, request
):
    said = request.getfixturevalue("logs")
    await asyncio.to_thread(kafka.grant, prefix, Role.WORKER)
    lose_markers(monkeypatch, Topic.CUES)

    await start_and_cause_a_cue(rig)

    await stuck(said, "Alter on the cluster")
    await add_acls(kafka.address, [ALTER_CLUSTER])
    assert await settled(said) == [{Topic.CUES}, set()]
    await assert_all_is_there_once(rig)
