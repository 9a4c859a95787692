"""Which of the running workers follow a version of the policy, and which refuse it."""

from typing import NamedTuple

from inner_speech.bus.admin import admin_client
from inner_speech.bus.cluster import Cluster
from inner_speech.bus.connection import Connection
from inner_speech.bus.control.answers import ROLE, PolicyAnswer, read_answer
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
    async with admin_client(connection) as admin:
        cluster = Cluster(admin, connection)
        group = await cluster.group(connection.group, await cluster.layout([Topic.POLICY]))
    if group.allowed == frozenset():
        raise Denied(f"access to a group ({connection.group})", "reviewer")
    answers, given = PolicyAnswers([], [], []), {}
    if group.members:
        records = read_all(connection, Topic.STARTING_POLICY)
        given = {each.worker: each async for r in records if (each := read_answer(r.value))}
    for client, host in sorted(set(group.members)):
        name = client.partition(f"{connection.prefix}.{ROLE}.")[2]
        if (answer := given.get(name)) and answer.seen >= version:
            (answers.refusing if answer.problem else answers.following).append(answer)
        else:
            answers.silent.append(name or f"at {host.lstrip('/')}")
    return answers
