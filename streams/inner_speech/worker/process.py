"""Runs one worker as the whole of a process."""

import asyncio
import gc
import signal
from typing import Any

import uvloop

from inner_speech.bus import Connection
from inner_speech.bus.topics import declaration
from inner_speech.engine import Engine
from inner_speech.redaction import scrub_as_set
from inner_speech.service import health, logs
from inner_speech.worker import metrics
from inner_speech.worker.settings import WorkerSettings
from inner_speech.worker.worker import Worker


def work(
    connection: Connection,
    settings: WorkerSettings,
    engine: Engine,
    policy_text: str = "",
    lifeline: int | None = None,
    pulse: health.Pulse | None = None,
) -> None:
    """Returns after SIGTERM or SIGINT, or when the file descriptor `lifeline` is closed."""
    scrub_as_set()
    for topic in declaration().tasks.inputs:
        metrics.LOST.labels(topic)  # So that a dashboard can tell "none" from "not measured".

    async def main() -> None:
        worker = Worker(connection, settings, engine, policy_text)
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(_log_stray_error)
        for number in signal.SIGTERM, signal.SIGINT:
            loop.add_signal_handler(number, worker.stop)
        if lifeline is not None:

            def orphaned() -> None:
                loop.remove_reader(lifeline)
                worker.stop()

            loop.add_reader(lifeline, orphaned)
        async with health.beating(pulse, connection, worker.why_not_ready):
            await worker.run()

    # What the imports made lives for ever, and records hold no cycles.
    gc.freeze()
    gc.set_threshold(20_000)
    loop = uvloop.new_event_loop()
    # Not `asyncio.run`, whose tidying up would wait for clients that wait for an absent broker.
    asyncio.set_event_loop(loop)
    loop.run_until_complete(main())


def _log_stray_error(_: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """An abandoned producer leaves futures behind, whose errors were reported once already."""
    logs.log.debug(context["message"], cause=repr(context.get("exception")))
