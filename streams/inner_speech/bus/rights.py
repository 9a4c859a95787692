"""The least that each role must be allowed on Kafka, declared once.

Topics and groups are named in full, since one prefix can be the start of another.
"""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from enum import StrEnum
from typing import Final, Literal, NamedTuple

from aiokafka.errors import IncompatibleBrokerVersion

from inner_speech.bus.admin import admin_client
from inner_speech.bus.cluster import Cluster, Layout
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import NotAdmitted
from inner_speech.bus.topics import Topic

_LISTED: Final = 4


class Role(StrEnum):
    AGENT = "agent"
    GATEWAY = "gateway"
    WORKER = "worker"
    REFLECTOR = "reflector"
    REVIEWER = "reviewer"
    VIEWER = "viewer"
    OPERATOR = "operator"


class Right(NamedTuple):
    operation: str
    kind: Literal["topic", "group", "transactional-id"]
    name: str
    """Without the prefix. One that ends in a dot stands for all that start with it."""

    def shown(self, prefix: str) -> str:
        name = f"{prefix}.{self.name}{'*' if self.name.endswith('.') else ''}"
        return f"{self.operation} on the {self.kind.replace('-', ' ')} {name}"


def _topics(operation: str, names: str | Iterable[Topic]) -> tuple[Right, ...]:
    listed = names.split() if isinstance(names, str) else names
    return tuple(Right(operation, "topic", Topic(name)) for name in listed)


def _groups(operation: str, *names: str) -> tuple[Right, ...]:
    return tuple(Right(operation, "group", name) for name in names)


def _transactions(*names: str) -> tuple[Right, ...]:
    return tuple(Right("Write", "transactional-id", name) for name in names)


_AGENT: Final = (
    *_topics("Read", "cues outcomes receipts policy starting-policy"),
    *_topics("Write", "events outcomes"),
)
_WORKERS_OWN: Final = "forwarded candidates state signals evidence pools incidents"
_OUTPUTS: Final = (
    "cues feedback receipts dead-letters stuck withheld trials tallies orphans requests proposals"
)
TRANSACTED: Final = tuple(map(Topic, f"{_WORKERS_OWN} {_OUTPUTS}".split()))
"""What a worker writes in transactions, and so where one may hang."""
_MARKERS: Final = _topics("Read", _OUTPUTS)
"""With these a worker sees that Kafka has marked each commit. It can run without them."""
_REVIEWER: Final = (
    *_topics("Read", "policy proposals reviews starting-policy"),
    *_topics("Write", "policy reviews"),
    *_topics("DescribeConfigs", "policy reviews"),
    *_groups("Describe", "workers"),
    *_transactions("governance"),
)
_VIEWER: Final = (
    *_topics("Read", Topic),
    *_topics("DescribeConfigs", Topic),
    *_groups("Describe", "workers", "pools"),
)

RIGHTS: Final[dict[Role, tuple[Right, ...]]] = {
    Role.AGENT: _AGENT,
    Role.GATEWAY: _AGENT,
    Role.WORKER: (
        *_topics("Read", f"events outcomes policy starting-policy presence {_WORKERS_OWN}"),
        *_MARKERS,
        *_topics("Write", (*TRANSACTED, Topic.STARTING_POLICY)),
        *_topics("DescribeConfigs", "state pools"),
        *_groups("Read", "workers", "pools"),
        *_transactions("workers.", "pools."),
    ),
    Role.REFLECTOR: (
        *_topics("Read", "events outcomes forwarded requests policy starting-policy"),
        *_topics("Read", "reflections memories histories reflector-state spending"),
        *_topics("Write", "reflections memories histories reflector-state spending"),
        *_topics("Write", "candidates presence"),
        *_groups("Read", "reflectors"),
    ),
    Role.REVIEWER: _REVIEWER,
    Role.VIEWER: _VIEWER,
    Role.OPERATOR: (
        *_VIEWER,
        *_topics("Create", Topic),
        *_topics("Alter", Topic),
        *_topics("AlterConfigs", Topic),
        # For `dead-letters retry` and `forget`.
        *_topics("Write", "events outcomes candidates dead-letters reflections memories orders"),
        *_topics("Delete", "reflections memories"),
        *_groups("Describe", "reflectors"),
        *_transactions("retries"),
    ),
}


def topics_of(role: Role) -> list[Topic]:
    """Those that it touches."""
    names = {right.name for right in RIGHTS[role] if right.kind == "topic"}
    return [topic for topic in Topic if topic in names]


async def lacking(cluster: Cluster, layout: Layout, rights: Iterable[Right]) -> list[Right]:
    """Those of `rights` that Kafka says we lack.

    Of a transactional id it says only whether we have no right at all, and so too of a group on a
    cluster that has never had one.
    """
    absent = []
    for right in dict.fromkeys(rights):
        name, allowed = f"{cluster.connection.prefix}.{right.name}", None
        if right.kind == "topic":
            allowed = layout.topics[Topic(right.name)].allowed
        elif right.kind == "group":
            allowed = (await cluster.group(name, layout)).allowed
        else:
            with suppress(IncompatibleBrokerVersion):
                if await cluster.hides_transactions(name + "0" * name.endswith(".")):
                    allowed = frozenset()
        if allowed is not None and right.operation not in allowed:
            absent.append(right)
    return absent


def listing(rights: Sequence[Right], prefix: str) -> str:
    shown = ", ".join(right.shown(prefix) for right in rights[:_LISTED])
    return f"{shown} and {len(rights) - _LISTED} more" if len(rights) > _LISTED else shown


def remedy_for(role: Role) -> str:
    return f"grant what `inner-speech topics acls {role}` prints"


async def require(connection: Connection, role: Role) -> list[Topic]:
    """Raises `NotAdmitted` unless we may read and write each topic that the role does.

    A right that is seldom used would otherwise be missed only when it is, perhaps days later.
    Returns those of the role's topics whose settings we may read.
    """
    vital = [r for r in RIGHTS[role] if r.kind == "topic" and r.operation in ("Read", "Write")]
    if role is Role.WORKER:
        vital = [right for right in vital if right not in _MARKERS]
    async with admin_client(connection) as admin:
        cluster = Cluster(admin, connection)
        try:
            layout = await cluster.layout(topics_of(role))
        except IncompatibleBrokerVersion:
            return topics_of(role)
        absent = await lacking(cluster, layout, vital)
    if absent:
        raise NotAdmitted(f"Kafka denies {listing(absent, connection.prefix)}; {remedy_for(role)}")
    return [topic for topic, found in layout.topics.items() if found.allows("DescribeConfigs")]
