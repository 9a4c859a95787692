"""Runs our command as a user would, and watches the processes and the Kafka that it starts."""

import subprocess
import sys
from contextlib import contextmanager

import psutil
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer


@contextmanager
def running(*arguments, env=None):
    command = [sys.executable, "-m", "inner_speech", *map(str, arguments)]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, env=env
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, wanted):
    seen = ""
    for line in process.stdout:
        seen += line
        if wanted in line:
            return seen
    raise AssertionError(f"it ended without printing {wanted!r}:\n{seen}")


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def survivors(processes):
    """Those that have not ended after a generous wait."""
    for _ in range(300):
        _, alive = psutil.wait_procs(processes, timeout=0.1)
        processes = [process for process in alive if not _is_dead(process)]
        if not processes:
            break
    return processes


def _is_dead(process):
    # In a container, nothing may reap an orphan.
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


async def write(address, value):
    async with AIOKafkaProducer(bootstrap_servers=address, enable_idempotence=True) as producer:
        await producer.send_and_wait("notes", value, partition=0)


async def read_first(address):
    async with AIOKafkaConsumer(
        "notes", bootstrap_servers=address, auto_offset_reset="earliest"
    ) as consumer:
        return (await consumer.getone()).value
