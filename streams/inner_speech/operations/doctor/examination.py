"""Runs the checks in order. One that fails becomes a finding, and the rest still run."""

import asyncio
from collections.abc import AsyncIterator, Callable
from typing import Final

from aiokafka.errors import IncompatibleBrokerVersion

from inner_speech.bus import BusError, Connection
from inner_speech.bus.admin import admin_client
from inner_speech.bus.cluster import Cluster
from inner_speech.bus.errors import explained
from inner_speech.bus.rights import Role
from inner_speech.operations.doctor import flow, setup, traffic, versions
from inner_speech.operations.doctor.findings import Diagnosis, Subject, problem

Check = Callable[[Subject], AsyncIterator[Diagnosis]]

_CHECKS: Final[tuple[tuple[str, Check], ...]] = (
    ("broker", setup.broker),
    ("topics", setup.topics),
    ("rights", setup.rights),
    ("registry", setup.registry),
    ("lag", flow.lag),
    ("transactions", flow.transactions),
    ("clocks", traffic.clocks),
    ("limits", traffic.limits),
    ("versions", versions.kafka),
    ("versions", versions.state),
    ("versions", versions.policy),
)
_REQUESTS_A_CHECK: Final = 6


async def examine(
    connection: Connection,
    tell: Callable[[str, Diagnosis], None],
    *,
    role: Role | None = None,
    max_lag: float = 60,
    seconds: float = 5,
) -> None:
    """Hands `tell` each finding and its check's name. `seconds` is the wait for one answer."""
    for finding in setup.settings(connection):
        tell("settings", finding)
    try:
        async with admin_client(connection, seconds) as admin:
            cluster = Cluster(admin, connection)
            subject = Subject(cluster, await cluster.layout(), role, max_lag)
            for name, check in _CHECKS:
                for finding in await _run(check, subject, seconds * _REQUESTS_A_CHECK):
                    tell(name, finding)
    except BusError as error:
        tell("broker", _from(error))
    for finding in versions.libraries():
        tell("versions", finding)


async def _run(check: Check, subject: Subject, seconds: float) -> list[Diagnosis]:
    found = []
    try:
        with explained(subject.cluster.connection.broker):
            try:
                async with asyncio.timeout(seconds):
                    async for finding in check(subject):
                        found.append(finding)
            except IncompatibleBrokerVersion as error:
                found.append(Diagnosis("skipped", str(error.args[0]), "upgrade Kafka"))
    except BusError as error:
        found.append(_from(error))
    return found


def _from(error: BusError) -> Diagnosis:
    cause, _, remedy = str(error).partition("; ")
    return problem(cause, remedy or "try again, and if it stays, see the broker's log")
