"""Follows the workers' switches, and what a local check needs, for whoever delivers cues."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Final

from aiokafka.structs import ConsumerRecord

from inner_speech.bus.connection import Connection
from inner_speech.bus.control.policies import History
from inner_speech.bus.control.starting_policy import StartingPolicyFollower
from inner_speech.bus.errors import BusError, NotAdmitted
from inner_speech.bus.follower import Follower
from inner_speech.bus.topics import Topic
from inner_speech.engine.cues.switches import Switches, tables_in
from inner_speech.engine.local_policy import LocalPolicy, Source, needed, policy_in
from inner_speech.protocol import PolicyError

_DENIED_SECONDS: Final = 60


class _Patient(Follower):
    """A missing right is not granted within a second, and need not keep the others waiting."""

    async def _follow(self) -> None:
        try:
            await super()._follow()
        except NotAdmitted as error:
            self.on_trouble(error)
            self.ready.set()
            self.on_change()
            await asyncio.sleep(_DENIED_SECONDS)


class _Published(_Patient):
    """The latest switches, and the tables of the latest version in which those are valid here."""

    topic = Topic.POLICY
    policy: LocalPolicy | None = None

    def _begin(self) -> None:
        self._history = History()
        self._first_edit: int | None = None
        """The first version that is neither a roll-out nor a step back."""

    def _add(self, records: list[ConsumerRecord], *, live: bool) -> None:
        for record in records:
            self._history.add(record)
        versions = self._history.versions.values()
        edits = (v.version for v in versions if v.origin not in ("worker", "rollout", "rollback"))
        self._first_edit = self._first_edit or next(edits, None)
        self._history.trim()

    def _settle(self) -> None:
        if (latest := self._history.latest_tables()) is None:
            self.policy = None
            return
        switches = Switches.read(latest)
        for number, version in reversed(self._history.versions.items()):
            if (tables := _valid_part(version.text)) is not None:
                edited = self._first_edit and number >= self._first_edit
                source: Source = "publish" if edited else "rollout"
                self.policy = LocalPolicy(
                    switches=switches, tables=tables, version=number, source=source
                )
                return
        self.policy = LocalPolicy(switches=switches)


class _Starting(_Patient, StartingPolicyFollower):
    pass


async def follow_policy(
    connection: Connection,
    use: Callable[[LocalPolicy], object],
    on_trouble: Callable[[BusError], object],
) -> None:
    """Hands `use` that of the published policy, or else of the workers' file, until cancelled."""
    published, starting = _Published(connection), _Starting(connection)

    def changed() -> None:
        if published.policy:
            use(published.policy)
        elif published.ready.is_set() and starting.ready.is_set():
            switches = Switches.read(tables_in(starting.text) or {})
            use(LocalPolicy(switches=switches, tables=_valid_part(starting.text) or {}))

    for follower in published, starting:
        # Soon, since a follower is ready only after its first call.
        follower.on_change = lambda: asyncio.get_running_loop().call_soon(changed)
        follower.on_trouble = on_trouble
    async with published, starting:
        await asyncio.Future()


def _valid_part(text: str) -> dict[str, Any] | None:
    if (tables := tables_in(text)) is not None:
        with suppress(PolicyError):
            policy_in(part := needed(tables))
            return part
    return None
