"""Requests of Kafka's protocol that aiokafka 0.14.0 lacks, each in one version.

Its connections send whatever can `prepare` itself. Answers come as tuples, in the schema's order.
"""

from typing import Any, Final, NamedTuple

from aiokafka.errors import IncompatibleBrokerVersion
from aiokafka.protocol.api import RequestStruct, Response
from aiokafka.protocol.types import (
    Array,
    Boolean,
    Bytes,
    CompactArray,
    CompactString,
    Int8,
    Int16,
    Int32,
    Int64,
    Schema,
    String,
    TaggedFields,
)

_TEXT: Final = String("utf-8")
_SHORT: Final = CompactString("utf-8")


def _record(**fields: object) -> Schema:
    return Schema(*fields.items())


def _list(**fields: object) -> Array:
    return Array(*fields.items())


def _tagged(**fields: object) -> CompactArray:
    """A list in one of the protocol's flexible versions."""
    return CompactArray(*fields.items(), ("tags", TaggedFields))


class Api:
    """Calling it, with the values of `asks`, makes a request."""

    def __init__(self, name: str, key: int, version: int, asks: Schema, answers: Schema) -> None:
        self.name, self.key, self.version = name, key, version
        numbers = {"API_KEY": key, "API_VERSION": version}
        response = type(name, (Response,), numbers | {"SCHEMA": answers})
        parts = {
            "SCHEMA": asks,
            "FLEXIBLE_VERSION": "tags" in asks.names,
            "RESPONSE_TYPE": response,
        }
        self.struct = type(name, (RequestStruct,), numbers | parts)

    def __call__(self, *values: object) -> "_Request":
        return _Request(self, values)


class _Request(NamedTuple):
    api: Api
    values: tuple[object, ...]

    def prepare(self, versions: dict[int, tuple[int, int]]) -> Any:
        oldest, newest = versions.get(self.api.key, (0, -1))
        if not oldest <= self.api.version <= newest:
            raise IncompatibleBrokerVersion(
                f"the broker has no {self.api.name} v{self.api.version}"
            )
        return self.api.struct(*self.values)


def throttle_of(answer: object) -> float:
    """For how many seconds a quota has closed the broker's ears to that answer's connection."""
    return getattr(answer, "throttle_time_ms", 0) / 1000


_NODES: Final = Array(Int32)
_REPLICAS: Final = _list(
    code=Int16, number=Int32, leader=Int32, epoch=Int32, all=_NODES, in_sync=_NODES, offline=_NODES
)
METADATA: Final = Api(
    *("Metadata", 3, 8),
    _record(topics=Array(_TEXT), create=Boolean, cluster_rights=Boolean, topic_rights=Boolean),
    _record(
        throttle_time_ms=Int32,
        brokers=_list(node=Int32, host=_TEXT, port=Int32, rack=_TEXT),
        cluster_id=_TEXT,
        controller=Int32,
        topics=_list(code=Int16, name=_TEXT, internal=Boolean, partitions=_REPLICAS, rights=Int32),
        rights=Int32,
    ),
)

# For one topic. The answer is read only as far as its id, since it may list many partitions.
TOPIC_ID: Final = Api(
    *("Metadata", 3, 10),
    _record(
        topics=_tagged(high=Int64, low=Int64, name=_SHORT),
        create=Boolean,
        cluster_rights=Boolean,
        topic_rights=Boolean,
        tags=TaggedFields,
    ),
    _record(
        throttle_time_ms=Int32,
        brokers=_tagged(node=Int32, host=_SHORT, port=Int32, rack=_SHORT),
        cluster_id=_SHORT,
        controller=Int32,
        topics=CompactArray(("code", Int16), ("name", _SHORT), ("high", Int64), ("low", Int64)),
    ),
)

_BROKERS: Final = _tagged(node=Int32, host=_SHORT, port=Int32, rack=_SHORT, away=Boolean)
DESCRIBE_CLUSTER: Final = Api(
    *("DescribeCluster", 60, 2),
    _record(with_rights=Boolean, kind=Int8, with_those_away=Boolean, tags=TaggedFields),
    _record(
        throttle_time_ms=Int32,
        code=Int16,
        why=_SHORT,
        kind=Int8,
        cluster_id=_SHORT,
        controller=Int32,
        brokers=_BROKERS,
        rights=Int32,
        tags=TaggedFields,
    ),
)

# aiokafka reads this version's answer without the rights.
_MEMBERS: Final = _list(id=_TEXT, client=_TEXT, host=_TEXT, metadata=Bytes, assignment=Bytes)
_GROUPS: Final = _list(
    code=Int16, name=_TEXT, state=_TEXT, kind=_TEXT, protocol=_TEXT, members=_MEMBERS, rights=Int32
)
DESCRIBE_GROUPS: Final = Api(
    *("DescribeGroups", 15, 3),
    _record(groups=Array(_TEXT), with_rights=Boolean),
    _record(throttle_time_ms=Int32, groups=_GROUPS),
)

# aiokafka's AlterConfigs would reset every setting that it is not given.
_SETTINGS: Final = _list(name=_TEXT, operation=Int8, value=_TEXT)
SET_CONFIGS: Final = Api(
    *("IncrementalAlterConfigs", 44, 0),
    _record(resources=_list(kind=Int8, name=_TEXT, settings=_SETTINGS), only_validate=Boolean),
    _record(throttle_time_ms=Int32, results=_list(code=Int16, why=_TEXT, kind=Int8, name=_TEXT)),
)

_PLACES: Final = _tagged(name=_SHORT, numbers=CompactArray(Int32))
_PRODUCERS: Final = _tagged(
    id=Int64, epoch=Int32, sequence=Int32, at=Int64, coordinator_epoch=Int32, open_from=Int64
)
_TRACES: Final = _tagged(number=Int32, code=Int16, why=_SHORT, producers=_PRODUCERS)
DESCRIBE_PRODUCERS: Final = Api(
    *("DescribeProducers", 61, 0),
    _record(topics=_PLACES, tags=TaggedFields),
    _record(throttle_time_ms=Int32, topics=_tagged(name=_SHORT, traces=_TRACES), tags=TaggedFields),
)

_TRANSACTIONS: Final = _tagged(
    code=Int16,
    id=_SHORT,
    state=_SHORT,
    timeout=Int32,
    began=Int64,
    producer=Int64,
    epoch=Int16,
    topics=_PLACES,
)
DESCRIBE_TRANSACTIONS: Final = Api(
    *("DescribeTransactions", 65, 0),
    _record(ids=CompactArray(_SHORT), tags=TaggedFields),
    _record(throttle_time_ms=Int32, transactions=_TRANSACTIONS, tags=TaggedFields),
)

_MARKERS: Final = _tagged(
    producer=Int64, epoch=Int16, commit=Boolean, topics=_PLACES, coordinator_epoch=Int32
)
_WRITTEN: Final = _tagged(name=_SHORT, partitions=_tagged(number=Int32, code=Int16))
WRITE_MARKERS: Final = Api(
    *("WriteTxnMarkers", 27, 1),
    _record(markers=_MARKERS, tags=TaggedFields),
    _record(markers=_tagged(producer=Int64, topics=_WRITTEN), tags=TaggedFields),
)
