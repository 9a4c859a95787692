"""Which of the running workers follow a version of the policy, and which refuse it."""

from typing import NamedTuple

from inner_speech.bus.admin import admin_client
from inner_speech.bus.cluster import Cluster
from inner_speech.bus.connection import Connection
from inner_speech.bus.control import starting_policy
from inner_speech.bus.control.answers import ROLE, PolicyAnswer, read_answer, worker_name
from inner_speech.bus.errors import Denied
from inner_speech.bus.reader import read_all
from inner_speech.bus.topics import Topic


class PolicyAnswers(NamedTuple):
    """Of the running workers, about one version."""

    following: list[PolicyAnswer]
    refusing: list[PolicyAnswer]
    silent: list[str]

    @property
    def workers(self) -> int:
        return len(self.following) + len(self.refusing) + len(self.silent)

    def refusals(self) -> list[str]:
        """One line for each cause, with all who refuse for it."""
        alike: dict[tuple[str | None, int], list[str]] = {}
        for answer in self.refusing:
            alike.setdefault((answer.problem, answer.version), []).append(answer.worker)
        return [
            f"{named(workers)} refused {problem}, and kept version {version}"
            for (problem, version), workers in alike.items()
        ]


def named(workers: list[str], most: int = 10) -> str:
    more = f" and {len(workers) - most:,} more" if len(workers) > most else ""
    return f"the worker{'s' * (len(workers) > 1)} {', '.join(workers[:most])}{more}"


async def read_answers(connection: Connection, version: int) -> PolicyAnswers:
    """As things stand now. Raises `BusError`."""
    answers, running = PolicyAnswers([], [], []), await _running(connection, "reviewer")
    given = await _given(connection) if running else {}
    for name in running:
        if (answer := given.get(name)) and answer.seen >= version:
            (answers.refusing if answer.problem else answers.following).append(answer)
        else:
            answers.silent.append(name)
    return answers


async def withdraw_stale_refusals(connection: Connection) -> None:
    """For a worker. Those that were killed could not, and a client cannot ask who is running."""
    if refusing := {name for name, answer in (await _given(connection)).items() if answer.problem}:
        running = await _running(connection, "worker")
        # A list that lacks this worker is from before its group had formed.
        for name in refusing.difference(running) if worker_name() in running else ():
            await starting_policy.tell(connection, name.encode(), None)


async def _running(connection: Connection, role: str) -> list[str]:
    async with admin_client(connection) as admin:
        cluster = Cluster(admin, connection)
        group = await cluster.group(connection.group, await cluster.layout([Topic.POLICY]))
    if group.allowed == frozenset():
        raise Denied(f"access to a group ({connection.group})", role)
    return [
        client.partition(f"{connection.prefix}.{ROLE}.")[2] or f"at {host.lstrip('/')}"
        for client, host in sorted(set(group.members))
    ]


async def _given(connection: Connection) -> dict[str, PolicyAnswer]:
    records = read_all(connection, Topic.STARTING_POLICY)
    latest = {record.key: read_answer(record.value) async for record in records}
    return {answer.worker: answer for answer in latest.values() if answer}
