"""An operator's questions, as commands, with a million events retained and then ten million."""

import asyncio
import json
import statistics
import subprocess
import sys
import time
from collections import Counter
from http import HTTPStatus
from pathlib import Path
from typing import Final, NamedTuple
from urllib.request import ProxyHandler, build_opener

import psutil

from benchmarks.speed import hosts
from benchmarks.speed.bench import Bench
from benchmarks.speed.load import Load
from benchmarks.speed.rig import Rig, pack, rig
from benchmarks.speed.steady import drain
from inner_speech.console.query import link
from inner_speech.sandbox.broker import LocalBroker
from inner_speech.sandbox.console import LocalConsole
from inner_speech.sandbox.errors import SandboxError

_EVENTS: Final = 1_000_000
_SEND: Final = 5_000
"""Fewer than the live tasks, so that the worker stores a task for most events, as it does live."""
_SECONDS: Final = 3


class Run(NamedTuple):
    seconds: float
    """By the wall clock, from launch."""
    megabytes: float
    output: Path


async def questions(bench: Bench, broker: LocalBroker) -> None:
    """Give it a broker that compacts, as a timeline reads its partition's state."""
    events, load, report = bench.scaled(_EVENTS), bench.load(bench.few), bench.report
    async with rig(broker) as on:
        bench.say(f"retaining {events:,} events")
        with hosts.worker(on) as worker:
            await hosts.working(worker)
            for sent in range(0, events, _SEND):
                await on.send(pack(load.take(min(_SEND, events - sent)), time.time()))
                while (await hosts.working(worker)).total("events_total") < sent - _SEND:
                    await asyncio.sleep(0.05)
            await drain(on, load, worker)
            await asyncio.to_thread(worker.stop)

        (policy := on.folder / "policy.toml").write_text("")
        task_id = on.cues[len(on.cues) // 2][1].task_id
        asked = {
            "stuck": ("stuck",),
            "explain --task": ("explain", "--task", task_id),
        }
        for name, arguments in asked.items():
            runs = [await _ask(on, *arguments) for _ in range(bench.rounds)]
            seconds = statistics.median(run.seconds for run in runs)
            detail = f"from launch; {len(runs[-1].output.read_bytes().splitlines()):,} lines"
            report.judge(
                f"`{name}` with {events:,} events", seconds, "under", _SECONDS, " s", detail
            )
        seconds = await asyncio.to_thread(_page_seconds, on, task_id, bench.rounds)
        name = f"A task's page with {events:,} events"
        report.judge(
            name, seconds, "under", _SECONDS, " s", "from the console, until its last byte"
        )

        bench.say("a backtest, and a replay of the same events")
        backtest = await _ask(on, "backtest", policy)
        changes = Counter(json.loads(line)["change"] for line in backtest.output.open())
        same = changes == {"same": len(on.cues)}
        figure = f"{changes['same']:,} of {len(on.cues):,} cues, and {changes['new']:,} new"
        report.require("`backtest` of the running policy", same, figure, "the workers' cues")
        _write(bench.load(bench.few, "json"), events, file := on.folder / "events.jsonl")
        replay = await _run(on, "replay", file)
        file.unlink()
        detail = f"{events / backtest.seconds:,.0f} and {events / replay.seconds:,.0f} events/s"
        ratio = replay.seconds / backtest.seconds
        report.judge("`backtest`'s speed over `replay`'s", ratio, "at least", 0.5, "x", detail)

        # These two read the events whether or not a worker has, which would take it far longer.
        bench.say(f"retaining {10 * events:,} events")
        explain = await _ask(on, *asked["explain --task"])
        for sent in range(events, 10 * events, 10 * _SEND):
            await on.send(pack(load.take(min(10 * _SEND, 10 * events - sent)), time.time()))
        for name, before, arguments in (
            ("explain --task", explain, asked["explain --task"]),
            ("backtest", backtest, ("backtest", policy)),
        ):
            after = await _ask(on, *arguments)
            detail = f"{before.megabytes:,.0f} to {after.megabytes:,.0f} MB"
            growth = after.megabytes / before.megabytes
            name = f"`{name}`'s memory at {10 * events:,} events"
            report.judge(name, growth, "at most", 1.25, "x", detail)


def _page_seconds(on: Rig, task_id: str, rounds: int) -> float:
    source = "--broker", on.connection.broker, "--prefix", on.connection.prefix
    opener, times = build_opener(ProxyHandler({})), []
    with LocalConsole(source, on.folder / "console.log") as console:
        console.wait_until_listening()
        for _ in range(rounds):
            began, status = time.monotonic(), HTTPStatus.ACCEPTED
            while status == HTTPStatus.ACCEPTED:
                with opener.open(link(f"{console.url}/task", id=task_id)) as page:
                    status, _ = page.status, page.read()
            times.append(time.monotonic() - began)
    return statistics.median(times)


def _write(load: Load, events: int, file: Path) -> None:
    with file.open("wb") as lines:
        for sent in range(0, events, _SEND):
            lines.writelines(each.value + b"\n" for each in load.take(min(_SEND, events - sent)))


async def _ask(on: Rig, *arguments: object) -> Run:
    where = "--broker", on.connection.broker, "--prefix", on.connection.prefix
    return await _run(on, *arguments, *where)


async def _run(on: Rig, *arguments: object) -> Run:
    command = [sys.executable, "-m", "inner_speech", *map(str, arguments), "--json"]
    output, errors = on.folder / "answer.jsonl", on.folder / "errors.log"
    began, peak = time.monotonic(), 0
    with output.open("wb") as out, errors.open("wb") as err:
        child = subprocess.Popen(command, stdout=out, stderr=err)
    try:
        # Sampled, since the peak that the system keeps starts from that of this process.
        process = psutil.Process(child.pid)
        while child.poll() is None:
            peak = max(peak, process.memory_info().rss)
            await asyncio.sleep(0.02)
    finally:
        child.kill()
    if child.returncode:
        raise SandboxError(f"{arguments[0]} failed: {errors.read_text()[-1000:]}")
    return Run(time.monotonic() - began, peak / 1e6, output)
