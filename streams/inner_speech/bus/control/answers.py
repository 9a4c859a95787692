"""What each worker makes of the latest version of the policy.

Invariants:
- An answer counts only while its worker is in the workers' group, where its client id has its name.
  So Kafka says who is running, and no worker needs a heartbeat for this.
- Answers lie beside the starting policy, each under its worker's name, which it deletes on leaving.
"""

import os
import secrets
import socket
from functools import cache
from typing import Final, Literal

import msgspec

from inner_speech.bus.connection import Connection
from inner_speech.bus.control import starting_policy
from inner_speech.wire.own_records import json_or_none

ROLE: Final = "worker"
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


@cache
def worker_name() -> str:
    """Its host and process id, and a little more, since containers can share both."""
    return f"{socket.gethostname()}/{os.getpid()}/{secrets.token_hex(2)}"


def member_role() -> str:
    """For the client by which this process is in the workers' group."""
    return f"{ROLE}.{worker_name()}"


async def give(connection: Connection, seen: int, version: int, problem: str | None) -> None:
    """Raises `BusError`."""
    problem = problem and problem[:_PROBLEM_CHARACTERS]
    answer = PolicyAnswer(worker=worker_name(), seen=seen, version=version, problem=problem)
    await starting_policy.tell(connection, worker_name().encode(), msgspec.json.encode(answer))


async def withdraw(connection: Connection) -> None:
    """Raises `BusError`."""
    await starting_policy.tell(connection, worker_name().encode(), None)


def read_answer(value: bytes | None) -> PolicyAnswer | None:
    return json_or_none(value, PolicyAnswer)
