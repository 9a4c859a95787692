"""What a partition needs of a stage, and how every stage refuses what it cannot use."""

import traceback
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePath

from inner_speech.bus import Connection, Receipt, Topic
from inner_speech.bus.topics import Stage, declaration
from inner_speech.engine import Engine
from inner_speech.engine.state.codec import UnreadableState
from inner_speech.protocol import DEFAULT_FLEET, BadRecord, limits
from inner_speech.service.logs import log, log_sparingly
from inner_speech.wire.confluent import Translation
from inner_speech.worker import metrics
from inner_speech.worker.kafka.record_batches import FetchedRecord, Held
from inner_speech.worker.live import OwnedTasks
from inner_speech.worker.outbox import Outbox


@dataclass
class Shared:
    """What the partitions of one worker share."""

    connection: Connection
    counts: Mapping[Topic, int]
    engine: Engine
    framers: Mapping[Topic, Translation] = field(default_factory=dict)
    """For the outputs, if there is a schema registry."""
    stage: Stage = field(default_factory=lambda: declaration().tasks)
    size_limits: dict[Topic, int] = field(default_factory=dict)
    """The `max.message.bytes` of topics that are known to have less than is declared."""


class Processor(ABC):
    def __init__(self, number: int, shared: Shared) -> None:
        self._number = number
        self._shared = shared
        self.tasks = OwnedTasks()
        self.outbox = Outbox(number, shared.counts, shared.framers)

    @abstractmethod
    def restore(self, key: bytes, record: FetchedRecord) -> None:
        """Takes in one stored task. Raises `NewerState`."""

    @abstractmethod
    def apply(self, topic: Topic, records: Sequence[FetchedRecord], now: float) -> None: ...

    @abstractmethod
    def fire_timers(self, now: float, count: int) -> None:
        """All input before `now` must have been applied."""

    @abstractmethod
    def evict(self, count: int, now: float) -> None:
        """Makes room by forgetting the tasks that will be missed the least."""

    def take_outbox(self) -> Outbox:
        shared = self._shared
        outbox, self.outbox = self.outbox, Outbox(self._number, shared.counts, shared.framers)
        return outbox

    def _dead_letter(self, topic: Topic, record: FetchedRecord, bad: BadRecord) -> None:
        shared = self._shared
        self.outbox.refuse(topic, shared.connection.name(topic), record, bad, shared.size_limits)

    def _refuse(
        self, topic: Topic, record: FetchedRecord, bad: BadRecord, token: bytes | None
    ) -> None:
        self._dead_letter(topic, record, bad)
        log_sparingly(
            "refused a record; `inner-speech tail dead-letters --from-start` shows each",
            cause=bad.cause,
            topic=str(topic),
            partition=self._number,
            offset=record.offset,
        )
        if token is not None:
            task_id = (record.key or b"")[: 4 * limits.ID_CHARACTERS].decode(errors="replace")
            self.outbox.answer(Receipt(token, DEFAULT_FLEET, task_id, 0, refused=bad.cause))

    def _give_up(self, key: bytes, error: Exception) -> None:
        self._set_aside(key, Held(key, self.tasks.live[key].state, []), blame(error))

    def _set_aside(self, key: bytes, record: FetchedRecord, bad: BadRecord) -> None:
        self._dead_letter(self._shared.stage.state, record, bad)
        self._forget(key, "set-aside")
        log.error(
            "set a task's state aside in the dead letters; the task starts afresh",
            task=key.decode(),
            partition=self._number,
            reason=bad.reason,
        )

    def _forget(self, key: bytes, reason: str) -> None:
        self.tasks.remove(key)
        self.outbox.tally.add(metrics.EVICTIONS, reason)


def blame(error: Exception) -> BadRecord:
    """Raises an error that is no record's fault."""
    if isinstance(error, MemoryError):
        raise error
    if isinstance(error, BadRecord):
        return error
    if isinstance(error, UnreadableState):
        return BadRecord("unreadable-state", str(error))
    # The exception's own text is left out: it may quote the record, and so a secret.
    frame = traceback.extract_tb(error.__traceback__)[-1]
    place = f"{PurePath(frame.filename).name}:{frame.lineno}"
    return BadRecord("engine-error", f"{type(error).__name__} in {frame.name} ({place})")
