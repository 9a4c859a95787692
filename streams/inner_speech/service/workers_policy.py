"""The workers' policy, for a process that may lack their release or their plug-ins.

Invariants:
- Only the workers can say whether a version is in force, so their answers decide. A later version,
  refused or not yet answered, can only quieten.
- If they disagree, the earliest version counts. Their last word stands when all have left, and
  where none has ever answered the latest version counts.
"""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from functools import reduce
from typing import Any, Final

from aiokafka.structs import ConsumerRecord

from inner_speech import wire
from inner_speech.bus.connection import Connection
from inner_speech.bus.control.answers import PolicyAnswer, read_answer
from inner_speech.bus.control.policies import History
from inner_speech.bus.errors import BusError, NotAdmitted
from inner_speech.bus.follower import Follower
from inner_speech.bus.topics import Topic
from inner_speech.engine.cues.switches import Switches, tables_in
from inner_speech.engine.local_policy import LocalPolicy, Source, first_valid, needed
from inner_speech.protocol import BadRecord

_DENIED_SECONDS: Final = 60


class _Patient(Follower):
    """A missing right is not granted within a second, and need not keep the others waiting."""

    is_optional = False

    async def _follow(self) -> None:
        try:
            await super()._follow()
        except NotAdmitted as error:
            if not self.is_optional:
                raise
            self.on_trouble(error)
            self.ready.set()
            self.on_change()
            await asyncio.sleep(_DENIED_SECONDS)


class _Published(_Patient):
    topic = Topic.POLICY
    history = History()
    first_edit: int | None = None
    """The first version that is neither a roll-out nor a step back."""

    def _begin(self) -> None:
        self._read = History()
        self._first_edit: int | None = None

    def _add(self, records: list[ConsumerRecord], *, live: bool) -> None:
        for record in records:
            self._read.add(record)
        versions = self._read.versions.values()
        edits = (v.version for v in versions if v.origin not in ("worker", "rollout", "rollback"))
        self._first_edit = self._first_edit or next(edits, None)
        self._read.trim()

    def _settle(self) -> None:
        self.history, self.first_edit = self._read, self._first_edit


class _Answers(_Patient):
    topic = Topic.STARTING_POLICY
    text = ""
    version: int | None = None
    """The one that the workers run on."""
    _lowest: int | None = None

    def _begin(self) -> None:
        self._given: dict[bytes | None, PolicyAnswer] = {}
        self._seen = 0

    def _add(self, records: list[ConsumerRecord], *, live: bool) -> None:
        for record in records:
            with suppress(BadRecord):
                self.text = wire.decode_policy_version(record.value).text
            self._given.pop(record.key, None)
            if answer := read_answer(record.value):
                self._given[record.key], self._seen = answer, answer.seen
            # A killed worker leaves its answer behind, so only those to one version count.
            current = (each.version for each in self._given.values() if each.seen == self._seen)
            self._lowest = min(current, default=self._lowest)

    def _settle(self) -> None:
        self.version = self._lowest


class WorkersPolicy:
    """With `optional`, a topic that it may not read counts as empty."""

    def __init__(self, connection: Connection, *, optional: bool = False) -> None:
        self.ready = asyncio.Event()
        self.on_change: Callable[[], object] = lambda: None
        self.on_trouble: Callable[[BusError], object] = lambda _: None
        self.version = 0
        """The one that the workers run on."""
        self.switches = Switches()
        self._published, self._answers = _Published(connection), _Answers(connection)
        for follower in self._published, self._answers:
            follower.is_optional = optional
            # Soon, since a follower is ready only after its first call.
            follower.on_change = lambda: asyncio.get_running_loop().call_soon(self._changed)
            follower.on_trouble = lambda error: self.on_trouble(error)

    @asynccontextmanager
    async def following(self) -> AsyncIterator[None]:
        async with self._published, self._answers:
            yield

    @property
    def starting_text(self) -> str:
        """The policy file of the worker that started last."""
        return self._answers.text

    def versions(self, *, later: bool = False) -> Iterator[tuple[int, dict[str, Any]]]:
        """Those that are TOML, from the workers' or a `later` one back to their file, as 0."""
        for number, version in reversed(self._published.history.versions.items()):
            is_wanted = number and (later or number <= self.version)
            if is_wanted and (tables := tables_in(version.text)) is not None:
                yield number, tables
        yield 0, tables_in(self.starting_text) or {}

    def for_local_check(self) -> LocalPolicy:
        number, tables = first_valid(self.versions(), needed)
        edit = self._published.first_edit
        source: Source = "publish" if edit and number >= edit else "rollout" if number else "start"
        return LocalPolicy(switches=self.switches, tables=tables, version=number, source=source)

    def _changed(self) -> None:
        if not (self._published.ready.is_set() and self._answers.ready.is_set()):
            return
        latest, answered = max(self._published.history.latest, 0), self._answers.version
        if answered is None:
            self.version = latest
        elif answered <= latest:  # An answer may come before its version does.
            self.version = answered
        read = []
        for number, tables in self.versions(later=True):
            read.append(Switches.read(tables))
            if number <= self.version:
                break
        self.switches = reduce(Switches.within, reversed(read))
        self.on_change()
        self.ready.set()


async def follow_policy(
    connection: Connection,
    use: Callable[[LocalPolicy], object],
    on_trouble: Callable[[BusError], object],
) -> None:
    """Hands `use` what a local check needs, until cancelled."""
    workers = WorkersPolicy(connection, optional=True)
    workers.on_change, workers.on_trouble = lambda: use(workers.for_local_check()), on_trouble
    async with workers.following():
        await asyncio.Future()
