"""Two neighbouring releases in one group."""

import sys

from inner_speech.bus import Connection, Topic
from inner_speech.bus.records.state import task_of
from tests.faults import next_release
from tests.pipeline.harness import Commands
from tests.suite.waiting import until
from tests.worker.harness import Rig, task_in, trouble


async def test_tasks_go_on_through_a_mixed_group_and_a_rollback(broker, prefix, tmp_path):
    connection = Connection(broker=broker, prefix=prefix, partitions=2)
    tasks = [task_in(0), task_in(1)]

    async def step(revision):
        """How many of the tasks the next release has now written."""
        await rig.send(*(trouble(task)[revision - 1] for task in tasks))
        await rig.reach(dict.fromkeys(tasks, revision))
        latest = {r.key: r.value for r in await rig.raw(Topic.STATE) if task_of(r.key)}
        return sum(next_release.ADDED.encode() in state for state in latest.values())

    with Commands(connection, tmp_path) as commands:
        async with Rig(connection) as rig:
            newer = commands.worker(program=(sys.executable, "-m", next_release.__name__))
            assert await step(1) == 2

            rig.start()
            await until(lambda: newer.running == 1)
            assert await step(2) == 1

            newer.stop()
            assert await step(3) == 0

            assert sorted(cue.task_id for cue in await rig.read(Topic.CUES, 2)) == sorted(tasks)
            assert await rig.read(Topic.DEAD_LETTERS) == []
