"""The worker's side of a schema registry. Without one, none of this runs.

Invariants:
- A record reaches its inbox only with the means to read it, so applying it needs no I/O and no
  cache can forget its schema in between.
- Its value stays as it came, for a dead letter or for forwarding.
"""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Final

from inner_speech.bus import BusError, Connection, Topic
from inner_speech.bus.registry import Registry, RegistryAway
from inner_speech.service.logs import log, log_sparingly
from inner_speech.wire.confluent import Translation, schema_id
from inner_speech.worker.kafka.internals import Record

Decode = Callable[[bytes | None], Any]

_OUTPUTS: Final = (
    Topic.CUES,
    Topic.FEEDBACK,
    Topic.DEAD_LETTERS,
    Topic.WITHHELD,
    Topic.TRIALS,
    Topic.ORPHANS,
    Topic.REQUESTS,
    Topic.INCIDENTS,
    Topic.PROPOSALS,
)


@dataclass(slots=True)
class _Framed:
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: list[tuple[str, bytes | None]]
    unframers: dict[int, Translation]


async def framers(connection: Connection) -> dict[Topic, Translation]:
    """Waits for the registry, and registers our schemas. Raises `BusError`."""
    registry = Registry.of(connection)
    while registry:
        try:
            outputs = {topic: await registry.framer(topic) for topic in _OUTPUTS}
            await _offer_inputs(registry)
            return outputs
        except RegistryAway as away:
            _say(away)
            await asyncio.sleep(1)
    return {}


async def attach(registry: Registry, topic: Topic, records: list[Record]) -> bool:
    """Gives the records their schemas, in place. False if they must wait for the registry."""
    try:
        unframers = await registry.unframers((record.value for record in records), topic)
    except RegistryAway as away:
        _say(away)
        return False
    for index, r in enumerate(records if unframers else ()):
        if schema_id(r.value) is not None:
            records[index] = _Framed(r.offset, r.timestamp, r.key, r.value, r.headers, unframers)
    return True


def decoder(decode: Decode, records: Sequence[Record]) -> Decode:
    """`decode`, for records of one fetch that have been through `attach`."""
    unframers = next((r.unframers for r in records if isinstance(r, _Framed)), None)
    if unframers is None:
        return decode

    def decode_either(value: bytes | None) -> Any:
        number = schema_id(value)
        return decode(value if number is None else unframers[number](value or b""))

    return decode_either


async def _offer_inputs(registry: Registry) -> None:
    """For producers that write with a subject's latest schema. The worker needs none."""
    for topic in Topic.EVENTS, Topic.OUTCOMES, Topic.CANDIDATES:
        try:
            await registry.framer(topic)
        except BusError as error:
            log.warning("left an input's subject as it is", cause=str(error))


def _say(away: RegistryAway) -> None:
    log_sparingly("the schema registry is away; waiting for it", cause=str(away))
