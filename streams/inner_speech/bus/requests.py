"""Requests of Kafka's protocol that aiokafka 0.14.0 lacks, each in one version.

Its connections send whatever can `prepare` itself. Answers come as tuples, in the schema's order.
"""

from typing import Any, Final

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
_SHORT_TEXT: Final = CompactString("utf-8")
_TAGS: Final = ("tags", TaggedFields)
_PLACES: Final = (
    "topics",
    CompactArray(("name", _SHORT_TEXT), ("numbers", CompactArray(Int32)), _TAGS),
)


class Api:
    """Calling it, with the values of `asks`, makes a request."""

    def __init__(self, name: str, key: int, version: int, asks: Schema, answers: Schema) -> None:
        self.name, self.key, self.version = name, key, version
        numbers = {"API_KEY": key, "API_VERSION": version}
        self.struct = type(
            name,
            (RequestStruct,),
            numbers
            | {
                "SCHEMA": asks,
                "FLEXIBLE_VERSION": "tags" in asks.names,
                "RESPONSE_TYPE": type(name, (Response,), numbers | {"SCHEMA": answers}),
            },
        )

    def __call__(self, *values: object) -> "_Request":
        return _Request(self, values)


class _Request:
    def __init__(self, api: Api, values: tuple[object, ...]) -> None:
        self._api, self._values = api, values

    def prepare(self, versions: dict[int, tuple[int, int]]) -> Any:
        api = self._api
        oldest, newest = versions.get(api.key, (0, -1))
        if not oldest <= api.version <= newest:
            raise IncompatibleBrokerVersion(f"the broker has no {api.name} v{api.version}")
        return api.struct(*self._values)


def throttle_of(answer: object) -> float:
    """For how many seconds a quota has closed the broker's ears to that answer's connection."""
    return getattr(answer, "throttle_time_ms", 0) / 1000


METADATA: Final = Api(
    "Metadata",
    3,
    8,
    Schema(
        ("topics", Array(_TEXT)),
        ("create", Boolean),
        ("with_cluster_operations", Boolean),
        ("with_topic_operations", Boolean),
    ),
    Schema(
        ("throttle_time_ms", Int32),
        ("brokers", Array(("node", Int32), ("host", _TEXT), ("port", Int32), ("rack", _TEXT))),
        ("cluster_id", _TEXT),
        ("controller", Int32),
        (
            "topics",
            Array(
                ("code", Int16),
                ("name", _TEXT),
                ("internal", Boolean),
                (
                    "partitions",
                    Array(
                        ("code", Int16),
                        ("number", Int32),
                        ("leader", Int32),
                        ("leader_epoch", Int32),
                        ("replicas", Array(Int32)),
                        ("in_sync", Array(Int32)),
                        ("offline", Array(Int32)),
                    ),
                ),
                ("operations", Int32),
            ),
        ),
        ("operations", Int32),
    ),
)

# aiokafka reads this version's answer without the operations.
DESCRIBE_GROUPS: Final = Api(
    "DescribeGroups",
    15,
    3,
    Schema(("groups", Array(_TEXT)), ("with_operations", Boolean)),
    Schema(
        ("throttle_time_ms", Int32),
        (
            "groups",
            Array(
                ("code", Int16),
                *((name, _TEXT) for name in ("name", "state", "protocol_type", "protocol")),
                (
                    "members",
                    Array(
                        *((name, _TEXT) for name in ("id", "client", "host")),
                        ("metadata", Bytes),
                        ("assignment", Bytes),
                    ),
                ),
                ("operations", Int32),
            ),
        ),
    ),
)

# aiokafka's AlterConfigs would reset every setting that it is not given.
SET_CONFIGS: Final = Api(
    "IncrementalAlterConfigs",
    44,
    0,
    Schema(
        (
            "resources",
            Array(
                ("kind", Int8),
                ("name", _TEXT),
                ("settings", Array(("name", _TEXT), ("operation", Int8), ("value", _TEXT))),
            ),
        ),
        ("only_validate", Boolean),
    ),
    Schema(
        ("throttle_time_ms", Int32),
        ("results", Array(("code", Int16), ("message", _TEXT), ("kind", Int8), ("name", _TEXT))),
    ),
)

DESCRIBE_PRODUCERS: Final = Api(
    "DescribeProducers",
    61,
    0,
    Schema(_PLACES, _TAGS),
    Schema(
        ("throttle_time_ms", Int32),
        (
            "topics",
            CompactArray(
                ("name", _SHORT_TEXT),
                (
                    "partitions",
                    CompactArray(
                        ("number", Int32),
                        ("code", Int16),
                        ("message", _SHORT_TEXT),
                        (
                            "producers",
                            CompactArray(
                                ("id", Int64),
                                ("epoch", Int32),
                                ("last_sequence", Int32),
                                ("last_timestamp", Int64),
                                ("coordinator_epoch", Int32),
                                ("transaction_start", Int64),
                                _TAGS,
                            ),
                        ),
                        _TAGS,
                    ),
                ),
                _TAGS,
            ),
        ),
        _TAGS,
    ),
)

DESCRIBE_TRANSACTIONS: Final = Api(
    "DescribeTransactions",
    65,
    0,
    Schema(("ids", CompactArray(_SHORT_TEXT)), _TAGS),
    Schema(
        ("throttle_time_ms", Int32),
        (
            "transactions",
            CompactArray(
                ("code", Int16),
                ("id", _SHORT_TEXT),
                ("state", _SHORT_TEXT),
                ("timeout", Int32),
                ("began", Int64),
                ("producer", Int64),
                ("epoch", Int16),
                _PLACES,
                _TAGS,
            ),
        ),
        _TAGS,
    ),
)

_MARKER: Final = CompactArray(
    ("producer", Int64),
    ("epoch", Int16),
    ("commit", Boolean),
    _PLACES,
    ("coordinator_epoch", Int32),
    _TAGS,
)
_CODES: Final = CompactArray(("number", Int32), ("code", Int16), _TAGS)
_WRITTEN: Final = CompactArray(("name", _SHORT_TEXT), ("partitions", _CODES), _TAGS)
WRITE_MARKERS: Final = Api(
    "WriteTxnMarkers",
    27,
    1,
    Schema(("markers", _MARKER), _TAGS),
    Schema(("markers", CompactArray(("producer", Int64), ("topics", _WRITTEN), _TAGS)), _TAGS),
)
