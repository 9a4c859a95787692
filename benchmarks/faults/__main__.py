"""`make faults`: see docs/measure.md#faults."""

import argparse
import os
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path
from random import Random

from benchmarks import release
from benchmarks.faults import lanes, plans, report
from benchmarks.speed.report import machine
from inner_speech.sandbox import jars
from inner_speech.sandbox.errors import SandboxError

_PROBLEMS_SHOWN = 20
_MOST_AT_ONCE = 12


def _parse() -> tuple[argparse.Namespace, list[lanes.Lane]]:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.faults",
        description="Strike real workers and brokers, and check that nothing is lost or repeated.",
    )
    add, at_once = parser.add_argument, min((os.cpu_count() or 1) + 1, _MOST_AT_ONCE)
    add("--seed", type=int, nargs="+", help="for the load and the faults (default: 1 to 5)")
    add("--short", action="store_true", help="a few faults on one broker, at one seed, as in CI")
    add("--rate", type=int, help="records a second (default: 60 or 150, by the act)")
    add("--act", action="append", metavar="NAME", help="play only this act")
    add("--at-once", type=int, default=at_once, help=f"Kafkas side by side (default: {at_once})")
    add("--keep", action="store_true", help="keep the logs even if all is well")
    options = parser.parse_args()
    options.seed = list(dict.fromkeys(options.seed or ([1] if options.short else plans.SEEDS)))
    plan = plans.short if options.short else plans.full
    acts = [(options.seed[0], act) for act in plans.UNGUARDED]
    acts += [(seed, act) for seed in options.seed for act in plan(Random(seed))]
    names = dict.fromkeys(act.name for _, act in acts)
    if not set(options.act or ()) <= set(names):
        parser.error(f"--act must be one of {', '.join(names)}")
    if options.rate is not None and not 50 <= options.rate <= 5_000:
        parser.error("--rate must be from 50 to 5000")
    if not 1 <= options.at_once <= _MOST_AT_ONCE:
        parser.error(f"--at-once must be from 1 to {_MOST_AT_ONCE}")
    found: dict[tuple[int, int], lanes.Lane] = {}
    for seed, act in acts:
        if act.name in (options.act or names):
            lane = found.setdefault((seed, act.brokers), lanes.Lane(seed, act.brokers, []))
            lane.acts.append(act._replace(rate=options.rate or act.rate))
    return options, sorted(found.values(), key=lambda lane: lane.brokers)


def main() -> int:
    options, planned = _parse()
    if any(act.from_release for lane in planned for act in lane.acts):
        release.checkout()
    jars.obtain(lambda news: print(news, file=sys.stderr))
    began, folder = time.monotonic(), Path(tempfile.mkdtemp(prefix="inner-speech-faults-"))
    results = lanes.play(planned, options.at_once, folder)
    print(f"\n{report.table(results)}\n")
    minutes, seeds = (time.monotonic() - began) / 60, ", ".join(map(str, options.seed))
    print(f"Seeds: {seeds}. {options.at_once} at once, {minutes:.1f} minutes.")
    print(f"{machine()}.")
    failed = [result for result in results if result.problems]
    for result in failed:
        problems, own = result.problems, lanes.folder_of(folder, result.seed, result.act)
        own.mkdir(parents=True, exist_ok=True)
        (own / "problems.txt").write_text("\n".join(problems) + "\n")
        title = f"\nFAILED: --seed {result.seed} --act {result.act.name}"
        print(title, *problems[:_PROBLEMS_SHOWN], sep="\n  ")
        if len(problems) > _PROBLEMS_SHOWN:
            print(f"  and {len(problems) - _PROBLEMS_SHOWN} more, in problems.txt")
    if failed or options.keep:
        print(f"\nThe journal, and the logs of the workers and brokers, are in {folder}")
    else:
        shutil.rmtree(folder)
    return 1 if failed else 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(main())
    except SandboxError as error:
        sys.exit(f"faults: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
