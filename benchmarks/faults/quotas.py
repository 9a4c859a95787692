"""Kafka's quotas for one client id, which neither librdkafka nor aiokafka can set."""

import asyncio
from collections.abc import Mapping
from typing import Final

from aiokafka.protocol.types import Array, Boolean, Float64, Int16, Int32, Schema, String

from inner_speech.bus import Connection
from inner_speech.bus.admin import admin_client
from inner_speech.bus.cluster import Cluster
from inner_speech.bus.errors import raise_for
from inner_speech.bus.requests import Api

FETCH: Final = "consumer_byte_rate"
PRODUCE: Final = "producer_byte_rate"
REQUESTS: Final = "request_percentage"

_TEXT: Final = String("utf-8")
_ENTITY: Final = ("entity", Array(("kind", _TEXT), ("name", _TEXT)))
_CHANGES: Final = ("changes", Array(("key", _TEXT), ("value", Float64), ("remove", Boolean)))
_ALTER: Final = Api(
    "AlterClientQuotas",
    49,
    0,
    Schema(("entries", Array(_ENTITY, _CHANGES)), ("only_validate", Boolean)),
    Schema(
        ("throttle_time_ms", Int32),
        ("entries", Array(("code", Int16), ("message", _TEXT), _ENTITY)),
    ),
)
_SPREADING_SECONDS: Final = 0.3
"""Brokers learn of a quota a moment after the controller has answered."""


async def set_quotas(connection: Connection, role: str, rates: Mapping[str, float | None]) -> None:
    """For all clients of that role together. None lifts a quota."""
    entity = [("client-id", connection.client_options(role)["client_id"])]
    changes = [(key, float(rate or 0), rate is None) for key, rate in rates.items()]
    async with admin_client(connection, 60) as admin:
        answer = await Cluster(admin, connection).send(_ALTER([(entity, changes)], False))
        ((code, message, _),) = answer.entries
        raise_for(code, message)
    await asyncio.sleep(_SPREADING_SECONDS)
