"""Gives a worker one core to itself, as it has where Kafka and the agents are on other machines.

Left alone, Linux wakes the broker's threads on the core of the worker that has just written to
them. With one core, or on a system that cannot pin, nothing here does anything.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Final

import psutil

from inner_speech.sandbox.broker import LocalBroker
from inner_speech.sandbox.processes import Child

_CORES: Final = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []


@contextmanager
def shared_out(broker: LocalBroker) -> Iterator[None]:
    """Keeps the broker and this process, which is the load, off the worker's core."""
    others = os.getpid(), broker.pid
    try:
        for pid in others:
            _pin(pid, _CORES[1:])
        yield
    finally:
        for pid in others:
            _pin(pid, _CORES)


def set_apart(worker: Child) -> None:
    _pin(worker.pid, _CORES[:1])


def _pin(pid: int | None, cores: list[int]) -> None:
    if pid is None or len(_CORES) < 2:
        return
    with suppress(psutil.NoSuchProcess):
        for thread in psutil.Process(pid).threads():
            with suppress(ProcessLookupError):
                os.sched_setaffinity(thread.id, cores)
