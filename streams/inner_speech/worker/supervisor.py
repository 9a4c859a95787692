"""Runs one worker or several on this machine, behind one port for metrics and probes."""

import multiprocessing
import os
import signal
import sys
import tempfile
import time
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from multiprocessing.sharedctypes import RawValue
from typing import Final

import structlog
from prometheus_client import CollectorRegistry, multiprocess

from inner_speech.bus import BusError, Connection
from inner_speech.engine import Engine
from inner_speech.protocol import Policy
from inner_speech.service import logs, status_port
from inner_speech.service.errors import ServiceError
from inner_speech.service.health import Pulse
from inner_speech.service.logs import log
from inner_speech.worker.settings import WorkerSettings

_GAVE_UP: Final = 3
"""The exit status of a process that a restart would not help."""
_RESTART_SECONDS: Final = 1
_STOP_SECONDS: Final = 15


def run(
    connection: Connection,
    settings: WorkerSettings,
    engine: Engine,
    *,
    policy_text: str = "",
    processes: int = 1,
    metrics_at: tuple[str, int] | None = None,
) -> None:
    """Works until SIGTERM or SIGINT. Raises `ServiceError` or `BusError`."""
    logs.configure(settings)
    log.info("starting", broker=connection.broker, prefix=connection.prefix)

    def serve(registry: CollectorRegistry, pulses: list[Pulse]) -> None:
        for pulse in pulses:
            pulse.expect()
        if metrics_at:
            status_port.serve(*metrics_at, registry, pulses, settings.stuck_seconds)

    if processes == 1:
        # Not at the top: a parent needs none of it, and a child must first know where to count.
        from inner_speech.worker import metrics, process

        pulse = Pulse()
        serve(metrics.REGISTRY, [pulse])
        process.work(connection, settings, engine, policy_text, pulse=pulse if metrics_at else None)
        return
    with tempfile.TemporaryDirectory(prefix="inner-speech-metrics-") as folder:
        # Each process counts in files here, and a scrape adds them up, the dead's included.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        registry = CollectorRegistry()
        multiprocess.MultiProcessCollector(registry, folder)  # type: ignore[no-untyped-call]
        pulses = [RawValue(Pulse) for _ in range(processes)]
        serve(registry, pulses)
        _supervise(pulses, (connection, settings, engine.policy, policy_text))


def _supervise(pulses: list[Pulse], arguments: tuple[object, ...]) -> None:
    context = multiprocessing.get_context("spawn")
    stop_asked, ask_stop = os.pipe()
    for number in signal.SIGTERM, signal.SIGINT:
        signal.signal(number, lambda *_: os.write(ask_stop, b"."))

    def start(index: int) -> BaseProcess:
        child = context.Process(target=_child, args=(index, pulses[index], *arguments))
        child.start()
        log.info("started a process", process=index, pid=child.pid)
        return child

    children = [start(index) for index in range(len(pulses))]
    try:
        while stop_asked not in wait([stop_asked, *(child.sentinel for child in children)]):
            for pulse, child in zip(pulses, children, strict=True):
                # By its sentinel, which tells a moment before its exit status does.
                if wait([child.sentinel], 0):
                    pulse.expect("ended, and is being restarted")
            if wait([stop_asked], _RESTART_SECONDS):
                return
            for index, child in enumerate(children):
                if child.exitcode == _GAVE_UP:
                    raise ServiceError(f"process {index} cannot go on, for the reason above")
                if child.exitcode is not None:
                    log.error(
                        "a process ended; restarting it", process=index, status=child.exitcode
                    )
                    multiprocess.mark_process_dead(child.pid)  # type: ignore[no-untyped-call]
                    pulses[index].expect()
                    children[index] = start(index)
    finally:
        for child in children:
            child.terminate()
        deadline = time.monotonic() + _STOP_SECONDS
        for child in children:
            child.join(max(0, deadline - time.monotonic()))
            child.kill()


def _child(
    index: int,
    pulse: Pulse,
    connection: Connection,
    settings: WorkerSettings,
    policy: Policy,
    text: str,
) -> None:
    # Ctrl-C reaches every process. Until the worker handles it, the parent's word will do.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from inner_speech.worker import process

    logs.configure(settings)
    structlog.contextvars.bind_contextvars(process=index)
    parent = multiprocessing.parent_process()
    try:
        process.work(
            connection, settings, Engine(policy), text, parent.sentinel if parent else None, pulse
        )
    except (ServiceError, BusError) as error:
        log.error(str(error))
        sys.exit(_GAVE_UP)
    except Exception as error:
        if settings.log_format == "text":
            raise
        logs.log_bug(error)
        sys.exit(1)
