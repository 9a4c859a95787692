"""Plays acts side by side. Each lane is a process with a Kafka of its own."""

import multiprocessing
import pickle
import shutil
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import NamedTuple

from benchmarks.faults import campaign, rigged
from benchmarks.faults.plans import Act
from inner_speech.sandbox.broker import LocalCluster
from inner_speech.sandbox.errors import SandboxError

_RESULT = "result.pickle"


class Lane(NamedTuple):
    seed: int
    brokers: int
    acts: list[Act]


def folder_of(folder: Path, seed: int, act: Act) -> Path:
    return folder / f"seed-{seed}" / act.name


def play(lanes: list[Lane], at_once: int, folder: Path) -> list[campaign.Result]:
    waiting, spawn = list(lanes), multiprocessing.get_context("spawn")
    playing: list[BaseProcess] = []
    try:
        while waiting or playing:
            while waiting and len(playing) < at_once:
                playing.append(spawn.Process(target=_run, args=(waiting.pop(0), folder)))
                playing[-1].start()
            wait([process.sentinel for process in playing])
            playing = [process for process in playing if process.is_alive()]
    finally:
        for process in playing:
            process.terminate()
        for process in playing:
            process.join()
    return [_result(folder, lane.seed, act) for lane in lanes for act in lane.acts]


def _result(folder: Path, seed: int, act: Act) -> campaign.Result:
    with suppress(FileNotFoundError):
        return pickle.loads((folder_of(folder, seed, act) / _RESULT).read_bytes())
    return campaign.Result(act, seed, trouble="it was not played to its end; see the error above")


def _run(lane: Lane, folder: Path) -> None:
    def say(news: str) -> None:
        line = f"{time.strftime('%H:%M:%S', time.gmtime())} seed {lane.seed}, {news}\n"
        sys.stderr.write(line)
        with (folder / "journal.txt").open("a") as journal:
            journal.write(line)

    # A terminal's Ctrl-C comes by way of the campaign, and so only once.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=rigged.die_with_the_campaign, daemon=True).start()
    say(f"starting Kafka with {lane.brokers} {'node' if lane.brokers == 1 else 'nodes'}")
    properties = campaign.broker_properties(lane.brokers)
    try:
        with LocalCluster(
            lane.brokers, properties=properties, jvm_options=campaign.JVM_OPTIONS
        ) as kafka:
            for act in lane.acts:
                own = folder_of(folder, lane.seed, act)
                result = campaign.play(act, kafka.brokers, own, lane.seed, say)
                (own / _RESULT).write_bytes(pickle.dumps(result))
                verdict = f"FAILED: {result.problems[0]}" if result.problems else "passed"
                say(f"{act.name}: {verdict}")
                for broker in kafka.brokers:
                    shutil.copy(broker.log, own / f"kafka-{broker.node_id}.log")
                    broker.start()  # An act that failed may have left it down.
    except SandboxError as error:
        say(str(error))
    except KeyboardInterrupt:
        sys.exit(130)
