"""Questions to a cluster about our topics and groups. None of them changes anything of ours."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Collection, Container, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from operator import itemgetter
from typing import Any, Final, NamedTuple, ParamSpec, TypeVar

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.protocol.admin import ApiVersionRequest
from aiokafka.protocol.commit import OffsetFetchRequest
from aiokafka.protocol.offset import OffsetRequest

from inner_speech.backoff import Backoff, retry
from inner_speech.bus import internals, requests
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import AWAY, Unanswered, error_for, raise_for
from inner_speech.bus.topics import Topic

T = TypeVar("T")
P = ParamSpec("P")

START: Final = -2
END: Final = -1
_RETRYING_SECONDS: Final = 10
_OFFSETS_TOPIC_SECONDS: Final = 3
_OFFSET_REPLICAS: Final = "offsets.topic.replication.factor"

OPERATIONS: Final = {
    "Read": 3,
    "Write": 4,
    "Create": 5,
    "Delete": 6,
    "Alter": 7,
    "Describe": 8,
    "DescribeConfigs": 10,
    "AlterConfigs": 11,
}
"""As `kafka-acls.sh` names them, with their codes."""

Place = tuple[Topic, int]


class Replicas(NamedTuple):
    leader: int
    """-1 while there is none."""
    assigned: int
    in_sync: int


@dataclass(frozen=True)
class FoundTopic:
    partitions: list[Replicas]
    """Empty if the topic is missing or hidden."""
    allowed: frozenset[str] | None
    """What we may do with it, if the broker says."""

    def allows(self, operation: str) -> bool:
        return self.allowed is None or operation in self.allowed

    @property
    def hidden(self) -> bool:
        return self.allowed == frozenset()

    @property
    def replication(self) -> int:
        return min((partition.assigned for partition in self.partitions), default=0)


@dataclass(frozen=True)
class FoundGroup:
    coordinator: int | None = None
    allowed: frozenset[str] | None = None
    members: tuple[tuple[str, str], ...] = ()
    """Each one's client id and host."""


@dataclass
class Layout:
    brokers: dict[int, str]
    topics: dict[Topic, FoundTopic] = field(default_factory=dict)

    @property
    def existing(self) -> dict[Topic, FoundTopic]:
        return {topic: found for topic, found in self.topics.items() if found.partitions}

    def leaders(self, topics: Iterable[Topic]) -> dict[Place, int]:
        """Of those topics' partitions that have one."""
        return {
            (topic, number): partition.leader
            for topic in topics
            for number, partition in enumerate(self.topics[topic].partitions)
            if partition.leader >= 0
        }


def _persistent(ask: Callable[P, Awaitable[T]]) -> Callable[P, Awaitable[T]]:
    """Asks again after an answer of "not yet". Silence is for the caller to judge."""

    def hear(error: errors.KafkaError) -> None:
        if not error.retriable or isinstance(error, AWAY):
            raise error

    async def persist(*arguments: P.args, **options: P.kwargs) -> T:
        attempt = partial(ask, *arguments, **options)
        return await retry(attempt, errors.KafkaError, hear, Backoff(0.05, 0.5), _RETRYING_SECONDS)

    return persist


class Cluster:
    """Use it inside `admin_client`, which explains what it raises."""

    def __init__(self, admin: AIOKafkaAdminClient, connection: Connection) -> None:
        self.admin, self.connection = admin, connection
        self._topics = {connection.name(topic): topic for topic in Topic}

    async def send(self, request: object, node: int | None = None) -> Any:
        return await rested(await internals.send(self.admin, request, node))

    @_persistent
    async def layout(self, topics: Collection[Topic] = tuple(Topic)) -> Layout:
        """Kafka logs a denial for each of `topics` that is hidden from us."""
        named = {self.connection.name(topic): topic for topic in topics}
        answer = await self.send(requests.METADATA(list(named), False, False, True))
        layout = Layout({node: f"{host}:{port}" for node, host, port, _ in answer.brokers})
        found = {entry[1]: entry for entry in answer.topics}
        _require(named, found)
        for name, topic in named.items():
            code, _, _, partitions, operations = found[name]
            hidden = code == errors.TopicAuthorizationFailedError.errno
            layout.topics[topic] = FoundTopic(
                [
                    Replicas(leader, len(assigned), len(in_sync))
                    for _, _, leader, _, assigned, in_sync, _ in sorted(
                        partitions, key=itemgetter(1)
                    )
                ],
                frozenset() if hidden else _operations(operations),
            )
        return layout

    @_persistent
    async def configs(
        self, topics: Collection[Topic], *, only_editable: bool = False
    ) -> dict[Topic, dict[str, str]]:
        """Kafka's settings for each, leaving out those that we may not describe."""
        wanted = [ConfigResource(ConfigResourceType.TOPIC, self.connection.name(t)) for t in topics]
        found = {}
        for response in await self.admin.describe_configs(wanted):
            for code, _, _, name, entries in (await rested(response)).resources:
                if not code:
                    found[self._topics[name]] = {
                        key: value
                        for key, value, read_only, *_ in entries
                        if not (read_only and only_editable)
                    }
                elif (
                    code != errors.UnknownTopicOrPartitionError.errno and error_for(code).retriable
                ):
                    raise_for(code)
        return found

    async def fewest_brokers(self, node: int, if_starting: int) -> int:
        """How many the cluster is meant to have at least; `if_starting` if it only awaits more.

        Kafka serves no consumer group until it has a broker for each replica of their offsets.
        """
        asked = ConfigResource(ConfigResourceType.BROKER, str(node), {_OFFSET_REPLICAS: None})
        (response,) = await self.admin.describe_configs([asked])
        for *_, entries in (await rested(response)).resources:
            for key, value, *_ in entries:
                if key == _OFFSET_REPLICAS and (value or "").isdecimal():
                    return int(value)
        # No role may read that setting on a secured cluster, but any may see its effect.
        if await self._awaits_brokers():
            return if_starting
        try:
            return len((await self.send(requests.DESCRIBE_CLUSTER(False, 1, True, {}))).brokers)
        except errors.IncompatibleBrokerVersion:
            return 1  # The one that we asked.

    async def _awaits_brokers(self) -> bool:
        """The first to ask has Kafka create its own topic of offsets, which takes a moment."""
        find = partial(self.admin.find_coordinator, self.connection.group)
        not_yet = errors.GroupCoordinatorNotAvailableError
        try:
            await retry(find, not_yet, backoff=Backoff(0.05, 0.5), patience=_OFFSETS_TOPIC_SECONDS)
        except (not_yet, errors.GroupAuthorizationFailedError) as error:
            return isinstance(error, not_yet)
        return False

    async def offsets(
        self, leaders: Mapping[Place, int], at: int, *, committed: bool = False
    ) -> dict[Place, int]:
        """At `START`, at `END`, or of the first record from a time in milliseconds (else -1)."""
        found = {}
        for node, wanted in self._by_leader(leaders).items():
            asked = [(name, [(number, at) for number in numbers]) for name, numbers in wanted]
            answer = await self.send(OffsetRequest(-1, int(committed), asked), node)
            for name, partitions in answer.topics:
                for number, code, _, offset, *_ in partitions:
                    raise_for(code, name)
                    found[self._topics[name], number] = offset
        _require(leaders, found)
        return found

    @_persistent
    async def group_offsets(self, group: str, places: Collection[Place]) -> dict[Place, int]:
        """Of the places that the group has one for."""
        asked = [(self.connection.name(topic), [number]) for topic, number in places]
        node = await self.admin.find_coordinator(group)
        # aiokafka's own takes a coordinator that is loading, or has moved, for an empty group.
        answer, found = await self.send(OffsetFetchRequest(group, asked), node), {}
        raise_for(answer.error_code, group)
        for name, partitions in answer.topics:
            for number, offset, _, code in partitions:
                raise_for(code, name)
                found[self._topics[name], number] = offset
        _require(places, found)
        return {place: offset for place, offset in found.items() if offset >= 0}

    async def open_transactions(self, leaders: Mapping[Place, int]) -> dict[Place, tuple[int, int]]:
        """The first offset of each partition's oldest, and the time of its latest record."""
        found: dict[Place, tuple[int, int]] = {}
        for node, wanted in self._by_leader(leaders).items():
            asked: list[object] = [(name, numbers, {}) for name, numbers in wanted]
            answer = await self.send(requests.DESCRIBE_PRODUCERS(asked, {}), node)
            for name, partitions, _ in answer.topics:
                for number, code, _, producers, _ in partitions:
                    raise_for(code, name)
                    if held := [(start, at) for *_, at, _, start, _ in producers if start >= 0]:
                        found[self._topics[name], number] = min(held)
        return found

    @_persistent
    async def group(self, name: str, layout: Layout) -> FoundGroup:
        # Every broker is asked, since looking for the coordinator can create Kafka's own topic.
        for node in layout.brokers:
            answer = await self.send(requests.DESCRIBE_GROUPS([name], True), node)
            code, _, _, _, _, members, operations = answer.groups[0]
            if code == errors.GroupAuthorizationFailedError.errno:
                return FoundGroup(allowed=frozenset())
            if code == errors.GroupLoadInProgressError.errno:
                raise_for(code, name)
            if not code:
                clients = tuple((client, host) for _, client, host, *_ in members)
                return FoundGroup(node, _operations(operations), clients)
        return FoundGroup()

    async def hides_transactions(self, transactional_id: str) -> bool:
        answer = await self.send(requests.DESCRIBE_TRANSACTIONS([transactional_id], {}))
        return bool(answer.transactions[0][0] == errors.TransactionalIdAuthorizationFailed.errno)

    async def versions(self, layout: Layout) -> dict[int, dict[int, int] | None]:
        """Each broker's newest version of each request, or None if it does not answer."""

        async def of(node: int) -> dict[int, int] | None:
            try:
                answer = await self.send(ApiVersionRequest(), node)
            except errors.KafkaError:
                return None
            return {key: newest for key, _, newest in answer.api_versions}

        answers = await asyncio.gather(*map(of, layout.brokers))
        return dict(zip(layout.brokers, answers, strict=True))

    def _by_leader(self, leaders: Mapping[Place, int]) -> dict[int, list[tuple[str, list[int]]]]:
        led: defaultdict[int, defaultdict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
        for (topic, number), node in leaders.items():
            led[node][self.connection.name(topic)].append(number)
        return {node: list(topics.items()) for node, topics in led.items()}


async def rested(answer: T) -> T:
    """Waits out a quota, behind which the next request would pass for a broker that is away."""
    if seconds := requests.throttle_of(answer):
        await asyncio.sleep(seconds)
    return answer


def _require(asked: Iterable[T], answered: Container[T]) -> None:
    if missing := [each for each in asked if each not in answered]:
        raise Unanswered(missing[0])


def _operations(bits: int) -> frozenset[str] | None:
    return None if bits < 0 else frozenset(o for o, code in OPERATIONS.items() if bits >> code & 1)
