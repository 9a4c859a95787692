"""What each worker makes of the latest version of the policy.

Invariants:
- An answer counts only while its worker is in the workers' group, where its client id has its name.
  So Kafka says who is running, and no worker needs a heartbeat for this.
- Answers lie beside the starting policy, each under its worker's name, which it deletes on leaving.
"""

import os
import secrets
import socket
from contextlib import suppress
from functools import cache
from typing import Final, Literal, NamedTuple

import msgspec

from inner_speech.bus.admin import admin_client
from inner_speech.bus.cluster import Cluster
from inner_speech.bus.connection import Connection
from inner_speech.bus.control import starting_policy
from inner_speech.bus.errors import Denied
from inner_speech.bus.reader import read_all
from inner_speech.bus.topics import Topic

_ROLE: Final = "worker"
_PROBLEM_CHARACTERS: Final = 1_000


class PolicyAnswer(msgspec.Struct, frozen=True, kw_only=True):
    """It is JSON, so fields can be added."""

    format: Literal[1] = 1
    worker: str
    seen: int
    """The latest version that it has read."""
    version: int
    """The one that it runs on."""
    problem: str | None = None
    """Why the two differ."""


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


@cache
def worker_name() -> str:
    """Its host and process id, and a little more, since containers can share both."""
    return f"{socket.gethostname()}/{os.getpid()}/{secrets.token_hex(2)}"


def member_role() -> str:
    """For the client by which this process is in the workers' group."""
    return f"{_ROLE}.{worker_name()}"


async def give(connection: Connection, seen: int, version: int, problem: str | None) -> None:
    """Raises `BusError`."""
    problem = problem and problem[:_PROBLEM_CHARACTERS]
    answer = PolicyAnswer(worker=worker_name(), seen=seen, version=version, problem=problem)
    await starting_policy.tell(connection, worker_name().encode(), msgspec.json.encode(answer))


async def withdraw(connection: Connection) -> None:
    """Raises `BusError`."""
    await starting_policy.tell(connection, worker_name().encode(), None)


def read_answer(value: bytes | None) -> PolicyAnswer | None:
    with suppress(msgspec.DecodeError, UnicodeDecodeError):
        return msgspec.json.decode(value or b"", type=PolicyAnswer)
    return None


async def read_answers(connection: Connection, version: int) -> PolicyAnswers:
    """As things stand now. Raises `BusError`."""
    async with admin_client(connection) as admin:
        cluster = Cluster(admin, connection)
        group = await cluster.group(connection.group, await cluster.layout([Topic.POLICY]))
    if group.allowed == frozenset():
        raise Denied(f"access to a group ({connection.group})", "reviewer")
    answers, given = PolicyAnswers([], [], []), {}
    if group.clients:
        records = read_all(connection, Topic.STARTING_POLICY)
        given = {each.worker: each async for r in records if (each := read_answer(r.value))}
    for client, host in sorted(set(group.clients)):
        name = client.partition(f"{connection.prefix}.{_ROLE}.")[2]
        if (answer := given.get(name)) and answer.seen >= version:
            (answers.refusing if answer.problem else answers.following).append(answer)
        else:
            answers.silent.append(name or f"at {host.lstrip('/')}")
    return answers
