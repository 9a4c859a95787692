"""Reading the published policy. Writing it is `governance`'s alone.

Invariants:
- The versions are partition 0 of the policy topic, in order. A record counts only if its number is
  above all before it, so every reader sees one history whatever was written there.
- A record's key is its number too, so a version that this release cannot read keeps its place.
- Once a version from 1 on is valid, it is the whole policy, and a process's own file plays no part.
- A version that is not valid here can still quieten: each such is obeyed where it has a fleet or a
  rule off or in shadow, until a valid one follows. So the kill switch always works.
"""

from contextlib import suppress
from typing import Final

from aiokafka.structs import ConsumerRecord
from cachetools import LRUCache

from inner_speech import wire
from inner_speech.bus.connection import Connection
from inner_speech.bus.follower import Follower
from inner_speech.bus.reader import read_all
from inner_speech.bus.topics import Topic
from inner_speech.engine import Engine, parse_policy
from inner_speech.engine.cues.switches import Switches, tables_in
from inner_speech.protocol import BadRecord, Policy, PolicyError, PolicyVersion

_VERSIONS_KEPT: Final = 200
_ENGINES_KEPT: Final = 8
_DIGITS: Final = 15


class History:
    def __init__(self) -> None:
        self.versions: dict[int, PolicyVersion] = {}
        """Those that can be read, oldest first."""
        self.latest = -1
        """The highest number given out, or -1."""
        self._offset = -1

    def add(self, record: ConsumerRecord) -> None:
        if record.partition:
            return
        if record.offset <= self._offset:  # The topic was deleted and created again.
            self.versions, self.latest = {}, -1
        self._offset, key = record.offset, record.key or b""
        try:
            version = wire.decode_policy_version(record.value)
        except BadRecord:
            if key.isdigit() and len(key) <= _DIGITS:
                self.latest = max(self.latest, int(key))
        else:
            if self.latest < version.version < 10**_DIGITS:
                self.latest, self.versions[version.version] = version.version, version

    def trim(self) -> None:
        """Lets the oldest versions go, for a process that runs on."""
        for number in list(self.versions)[:-_VERSIONS_KEPT]:
            del self.versions[number]


async def read_history(connection: Connection) -> History:
    history = History()
    async for record in read_all(connection, Topic.POLICY):
        history.add(record)
    return history


class PolicyFollower(Follower):
    """The policy in force: the latest version that is valid here, or else `fallback`'s."""

    topic = Topic.POLICY

    def __init__(self, connection: Connection, fallback: Engine | None = None) -> None:
        super().__init__(connection)
        self.engine = self._valid = self._fallback = fallback or Engine()
        """A new one for each version. `engine.rulebook(fleet).policy` is a fleet's own policy."""
        self.problem: str | None = None
        """Why the latest version is not the one in force."""
        self.history = History()
        self._engines: LRUCache[str, Engine] = LRUCache(_ENGINES_KEPT)

    @property
    def policy(self) -> Policy:
        return self.engine.policy

    @property
    def version(self) -> int:
        return self.engine.version

    def engine_at(self, number: int) -> Engine | None:
        """The engine of a recent version, if it is valid here."""
        if number in (0, self.version):
            return self.engine if number else self._fallback
        with suppress(PolicyError):
            return self._engine_of(number)
        return None

    def _begin(self) -> None:
        self._read = History()

    def _add(self, records: list[ConsumerRecord], *, live: bool) -> None:
        for record in records:
            self._read.add(record)
        self._read.trim()

    def _settle(self) -> None:
        self.history, self.problem = self._read, None
        for number in sorted({*self.history.versions, self.history.latest} - {-1, 0}, reverse=True):
            try:
                self._valid = self._engine_of(number)
                break
            except PolicyError as error:
                self.problem = self.problem or f"version {number}: {error}"
        self.engine = self._quietened() if self.problem else self._valid

    def _quietened(self) -> Engine:
        policy = self._valid.policy
        for number, version in self.history.versions.items():
            if number > self._valid.version:
                policy = Switches.read(tables_in(version.text) or {}).quieten(policy)
        return Engine(policy, self._valid.version)

    def _engine_of(self, number: int) -> Engine:
        if not (version := self.history.versions.get(number)):
            raise PolicyError("this release cannot read its record")
        key = f"{number} {version.published_at}"
        if key not in self._engines:
            self._engines[key] = Engine(parse_policy(version.text), number)
        return self._engines[key]
