"""Measures speed and memory on a real Kafka, and prints each figure beside its target."""

import argparse
import asyncio
import gc
import signal
import sys
import traceback
from collections.abc import Awaitable
from pathlib import Path

from benchmarks import release
from benchmarks.speed import (
    hooks,
    hosts,
    house,
    latency,
    questions,
    replay,
    scaling,
    soak,
    steady,
    throughput,
)
from benchmarks.speed.bench import Bench
from benchmarks.speed.report import machine
from inner_speech.sandbox.broker import LocalBroker
from inner_speech.sandbox.errors import SandboxError

_WITHOUT_KAFKA = {"engine": replay.engine, "house": house.house_rules, "hooks": hooks.delay}
_ON_ONE_BROKER = {
    "quick": throughput.quick,
    "throughput": throughput.peers,
    "scaling": scaling.scaling,
    "latency": latency.latency,
    "runtime": throughput.runtime,
    "resume": steady.resume,
}
_WITH_COMPACTION = {"questions": questions.questions, "soak": soak.soak}
PARTS = (*_ON_ONE_BROKER, *_WITHOUT_KAFKA, *_WITH_COMPACTION)
_PEERS = {"release": release.RELEASE, "quix": "Quix Streams", "faust": "Faust"}
# Compacting one run's topics would take CPU from the next run, and hide how much was written.
_NO_COMPACTION = {"log.cleaner.backoff.ms": 86_400_000}


async def measure(bench: Bench, parts: list[str]) -> None:
    if "throughput" in parts and "Quix Streams" in bench.peers:
        hosts.quix_python()
    if "quick" in parts or (
        release.RELEASE in bench.peers and {"throughput", "latency"} & {*parts}
    ):
        bench.released_pool  # noqa: B018 - made beside ours, and fails now in a shallow clone
    if shared := [name for name in _ON_ONE_BROKER if name in parts]:
        with LocalBroker(properties=_NO_COMPACTION, report=bench.say) as broker:
            for name in shared:
                await _attempt(bench, name, _ON_ONE_BROKER[name](bench, broker))
    for name in (name for name in _WITHOUT_KAFKA if name in parts):
        await _attempt(bench, name, _WITHOUT_KAFKA[name](bench))
    for name in (name for name in _WITH_COMPACTION if name in parts):
        with LocalBroker(report=bench.say) as broker:
            await _attempt(bench, name, _WITH_COMPACTION[name](bench, broker))


async def _attempt(bench: Bench, name: str, part: Awaitable[None]) -> None:
    """A full run is long, so one part's failure does not cost the others their figures."""
    first = len(bench.report.rows)
    try:
        await part
    except Exception as error:
        bench.say(str(error) if isinstance(error, SandboxError) else traceback.format_exc())
        bench.report.require(f"The part `{name}`", False, "did not finish", "")
    bench.say(f"the part `{name}` has ended\n{bench.report.table(first)}")


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)} (default: all but quick)")
    add("--scale", type=float, default=1, help="multiplies tasks, events and time (default: 1)")
    add("--rounds", type=int, default=3, help="a ratio is the median of this many (default: 3)")
    add("--seed", type=int, default=0)
    add("--runs", type=Path, metavar="DIR", help="recorded runs for the engine and runtime parts")
    add("--peers", nargs="*", choices=_PEERS, default=list(_PEERS))
    add("--encodings", nargs="+", choices=("avro", "json"), default=["avro", "json"])
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is called {unknown.pop()}; choose from {', '.join(PARTS)}")
    if not 0.001 <= options.scale <= 10:
        parser.error("--scale must be from 0.001 to 10")
    if not 1 <= options.rounds <= 25:
        parser.error("--rounds must be from 1 to 25")
    return options


def main() -> int:
    options = _parse()
    peers = tuple(_PEERS[peer] for peer in options.peers)
    encodings = tuple(options.encodings)
    bench = Bench(options.scale, options.seed, peers, encodings, options.runs, options.rounds)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # A collection over the whole pool would pause the sender, and show up as latency.
    gc.set_threshold(1_000_000)
    try:
        asyncio.run(measure(bench, options.parts or list(PARTS[1:])))
    except (SandboxError, KeyboardInterrupt) as error:
        print(f"The benchmark stopped early: {str(error) or 'interrupted'}", file=sys.stderr)
        return 1
    finally:
        if bench.report.rows:
            print(f"\n{bench.report.table()}\n\n{machine()}. Seed {bench.seed}.")
            if bench.scale != 1:
                print(f"At {bench.scale:g} of the full size, which is what the targets are for.")
    return int(bench.report.broken)


if __name__ == "__main__":
    sys.exit(main())
