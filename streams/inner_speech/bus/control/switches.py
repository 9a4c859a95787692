"""Follows the switches of the workers' policy, for those who speak to a model without a worker."""

import asyncio
from collections.abc import Callable
from typing import Final

from aiokafka.structs import ConsumerRecord

from inner_speech.bus.connection import Connection
from inner_speech.bus.control.policies import History
from inner_speech.bus.control.starting_policy import StartingPolicyFollower
from inner_speech.bus.errors import BusError, NotAdmitted
from inner_speech.bus.follower import Follower
from inner_speech.bus.topics import Topic
from inner_speech.engine.cues.switches import Switches, tables_in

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
    topic = Topic.POLICY
    switches: Switches | None = None

    def _begin(self) -> None:
        self._history = History()

    def _add(self, records: list[ConsumerRecord], *, live: bool) -> None:
        for record in records:
            self._history.add(record)
        self._history.trim()

    def _settle(self) -> None:
        self.switches = self._history.switches()


class _Starting(_Patient, StartingPolicyFollower):
    pass


async def follow_switches(
    connection: Connection,
    use: Callable[[Switches], object],
    on_trouble: Callable[[BusError], object],
) -> None:
    """Hands `use` those of the latest version, or else of the workers' file, until cancelled."""
    published, starting = _Published(connection), _Starting(connection)

    def changed() -> None:
        if published.switches:
            use(published.switches)
        elif published.ready.is_set() and starting.ready.is_set():
            use(Switches.read(tables_in(starting.text) or {}))

    for follower in published, starting:
        # Soon, since a follower is ready only after its first call.
        follower.on_change = lambda: asyncio.get_running_loop().call_soon(changed)
        follower.on_trouble = on_trouble
    async with published, starting:
        await asyncio.Future()
