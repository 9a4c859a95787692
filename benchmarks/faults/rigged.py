"""The real `inner-speech` command, with a trap around each stage of a commit and of a restore.

The campaign writes an order to a file that all workers watch. The first to reach that stage with
something to lose takes the order, by renaming the file, leaves a report, and carries it out.
The product knows nothing of this.
"""

import asyncio
import json
import multiprocessing
import os
import select
import signal
import sys
import threading
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, Final

from aiokafka import TopicPartition

from inner_speech.bus import Connection, Topic
from inner_speech.cli import main
from inner_speech.worker.kafka import leaders
from inner_speech.worker.kafka.markers import Markers
from inner_speech.worker.partitions import transactions
from inner_speech.worker.partitions.transactions import COMMIT_STAGES, RESTORE_STAGES, Transactions

WITH_REQUESTS: Final = ("add_partitions", "send", "send_offsets", "end")
"""The stages of a commit that wait for Kafka, and so can be struck with a request in flight."""
SETTLING: Final = "commit_in"
"""The writing of one marker that Kafka lost."""


def order_file(folder: Path, stage: str, moment: str, action: str) -> Path:
    return folder / f"order.{stage}.{moment}.{action}"


def report_file(folder: Path, stage: str) -> Path:
    return folder / f"report.{stage}"


def _connections(owner: Transactions) -> list[Any]:
    return [held for held in owner._producer.client._conns.values() if held.connected()]


def _in_flight(owner: Transactions) -> list[Any]:
    """The transports that have sent a request and await its answer."""
    asking = [held._writer.transport for held in _connections(owner) if held._requests]
    return [transport for transport in asking if not transport.get_write_buffer_size()]


def _kill_broker(owner: Transactions, pid: str) -> None:
    """As it answers. The event loop would take longer to hear than Kafka to write the markers."""
    select.select([each.get_extra_info("socket") for each in _in_flight(owner)], [], [], 5)
    os.kill(int(pid), signal.SIGKILL)


def _cut_connections(owner: Transactions) -> None:
    for held in _connections(owner):
        held._writer.transport.abort()


def hide_from_coordinator(owner: Transactions, places: Iterable[tuple[Topic, int]]) -> None:
    """The transaction will end with no marker there, as if Kafka had skipped those partitions.

    The broker must be `without_verification`.
    """
    hidden = {TopicPartition(owner._connection.name(topic), number) for topic, number in places}
    producer = owner._producer
    # The coordinator ends no transaction that has no partition.
    spare = TopicPartition(owner._connection.name(Topic.TRIALS), 0)

    async def add_once(wanted: Iterable[TopicPartition]) -> None:
        del producer.add
        await producer.add({*wanted} - hidden | {spare})

    producer.add = add_once


def _lose_markers(owner: Any, topics: str) -> None:
    places = [(Topic.STATE, owner._state.partition), *owner.watched_snapshot.outbox.outputs]
    hide_from_coordinator(owner, [p for p in places if topics == "all" or p[0] in topics.split()])


_ACTIONS: Final[dict[str, Callable[[Any, str], None]]] = {
    "kill": lambda *_: os.kill(os.getpid(), signal.SIGKILL),
    "pause": lambda *_: os.kill(os.getpid(), signal.SIGSTOP),
    "cut": lambda owner, _: _cut_connections(owner),
    "kill-broker": _kill_broker,
    "lose-markers": _lose_markers,
}
"""Each is given the text of its order."""


def _stake(owner: Any, stage: str) -> str | None:
    """What could be lost or repeated here, or None if this is not worth a fault."""
    if stage == SETTLING:
        return "the settling of a commit"
    if owner.stage.state is not Topic.STATE:
        return None
    if stage in RESTORE_STAGES:
        return "a restore"
    snapshot = owner.watched_snapshot
    outputs = snapshot.outbox.outputs
    cues = sum(len(held) for (topic, _), held in outputs.items() if topic is Topic.CUES)
    # A snapshot with a new cue seldom carries the group's offsets, so there changed tasks will do.
    at_offsets = stage == "send_offsets"
    if not (
        snapshot.group_offsets and snapshot.states
        if at_offsets
        else snapshot.outbox.tally.cued_events_at
    ):
        return None
    return f"a commit of {cues} cue records and {len(snapshot.states)} tasks"


def _trap(folder: Path, holder: type, stage: str) -> None:
    run = getattr(holder, stage)

    def ordered(moment: str) -> list[str]:
        return [each for each in _ACTIONS if order_file(folder, stage, moment, each).exists()]

    def spring(owner: Transactions, moment: str) -> None:
        for action in ordered(moment):
            if not (stake := _stake(owner, stage)):
                return
            taken = folder / f"taken.{os.getpid()}"
            try:
                order_file(folder, stage, moment, action).rename(taken)
            except FileNotFoundError:
                return
            where = f"{stake}, partition {owner._state.partition}"
            text = taken.read_text()
            taken.write_text(json.dumps({"pid": os.getpid(), "where": where}))
            taken.rename(report_file(folder, stage))
            _ACTIONS[action](owner, text)

    async def trapped(owner: Transactions, *arguments: Any) -> Any:
        running = run(owner, *arguments)
        if stage in WITH_REQUESTS and ordered("during"):
            running = asyncio.ensure_future(running)
            while not running.done():
                await asyncio.sleep(0)
                if _in_flight(owner):
                    spring(owner, "during")
                    break
        result = await running
        spring(owner, "after")
        return result

    setattr(holder, stage, trapped)


def _watch_snapshots() -> None:
    commit = Transactions.commit

    async def watched(owner: Any, snapshot: transactions.Snapshot) -> None:
        owner.watched_snapshot = snapshot
        await commit(owner, snapshot)

    Transactions.commit = watched


def _remove_fencing() -> None:
    """Each process gets transactional ids of its own, so a new owner bars nobody."""
    producer = transactions.Producer

    def unfenced(connection: Connection, transactional_id: str, **times: float) -> Any:
        return producer(connection, f"{transactional_id}.{os.getpid()}", **times)

    transactions.Producer = unfenced
    # However long the pause takes on a busy machine, the commit is to go on after it.
    transactions.PATIENCE_SECONDS = 600
    # Nobody aborts the sleeper's other transactions now, so their partitions wait for this.
    transactions._TRANSACTION_SECONDS = 5


def _remove_isolation() -> None:
    """A restore takes in what an aborted transaction wrote."""
    committed = leaders.committed
    leaders.committed = lambda data, offset, _: committed(data, offset, ())


_GUARDS: Final = {"fencing": _remove_fencing, "isolation": _remove_isolation}


def work(arguments: list[str], settings: dict[str, str], log: Path, guard: str) -> None:
    """The whole of a forked process. Its orders are beside its log."""
    os.setsid()  # A terminal's Ctrl-C is for the campaign.
    with log.open("ab") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    threading.Thread(target=die_with_the_campaign, daemon=True).start()
    for name in [name for name in os.environ if name.upper().startswith("INNER_SPEECH_")]:
        del os.environ[name]
    os.environ.update(settings)
    for stage in (*COMMIT_STAGES, *RESTORE_STAGES):
        _trap(log.parent, Transactions, stage)
    _trap(log.parent, Markers, SETTLING)
    _watch_snapshots()
    if guard:
        _GUARDS[guard]()
    sys.argv[1:] = arguments
    main()


def die_with_the_campaign() -> None:
    multiprocessing.parent_process().join()
    os._exit(1)
