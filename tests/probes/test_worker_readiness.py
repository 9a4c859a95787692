import asyncio
from itertools import groupby

from inner_speech.bus import Connection
from inner_speech.engine import Engine
from inner_speech.worker.settings import WorkerSettings
from inner_speech.worker.worker import Worker


async def test_a_worker_names_each_step_and_is_ready_only_after_its_restore(broker, prefix):
    connection = Connection(broker=broker, prefix=prefix, partitions=1)
    worker = Worker(connection, WorkerSettings(), Engine())
    running, reasons = asyncio.create_task(worker.run()), []
    try:
        async with asyncio.timeout(120):
            while (reason := worker.why_not_ready()) and not running.done():
                reasons.append(reason)
                await asyncio.sleep(0)
    finally:
        worker.stop()
        await running
    assert reason is None
    assert [reason for reason, _ in groupby(reasons)][:4] == [
        "preparing the topics",
        "reading the published policy",
        f"joining the group {prefix}.workers",
        f"restoring partitions of {prefix}.workers: 0",
    ]
    assert worker.why_not_ready() == "stopping"
