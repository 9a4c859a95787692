"""The worker's side of a schema registry. Without one, none of this runs.

Invariants:
- A record reaches its inbox only with the means to read it, so applying it needs no I/O and no
  cache can forget its schema in between.
- Its value stays as it came, for a dead letter or for forwarding.
"""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Final

from inner_speech.backoff import retry
from inner_speech.bus import BusError, Connection, Topic
from inner_speech.bus.registry import NOT_FOUND, RECORDS, Registry, RegistryAway
from inner_speech.service.logs import log, log_sparingly
from inner_speech.wire.confluent import ID_HEADER, Decode, Translation, schema_id, unframing
from inner_speech.worker.kafka.leaders import Fetched
from inner_speech.worker.kafka.record_batches import FetchedRecord, Held, RecordBatch, inflate

_PARTS: Final = attrgetter("key", "value", "headers", "offset", "timestamp")
_PATIENCE_SECONDS: Final = 0.1
_INPUTS: Final = (Topic.EVENTS, Topic.OUTCOMES, Topic.CANDIDATES)


@dataclass(slots=True, kw_only=True)
class _Framed(Held):
    unframe: Translation


async def framers(connection: Connection) -> dict[Topic, Translation]:
    """Waits for the registry, and registers our schemas. Raises `BusError`."""
    registry = Registry.of(connection)
    return await retry(lambda: _register(registry), RegistryAway, _say) if registry else {}


class SchemaLookup:
    """For one input partition. A slow answer is taken at a later fetch, so that no other waits."""

    asking: asyncio.Task[None] | None = None

    async def attach(self, registry: Registry, topic: Topic, fetched: Fetched) -> Fetched | None:
        """The records with their schemas, up to one that must wait. None if the first must."""
        records, until = inflate(fetched.batches, fetched.until)
        numbers = [schema_id(record.value) for record in records]
        unframers = {n: registry.known.get(n) for n in set(numbers) if n is not None}
        if not all(unframers.values()):
            if not self.asking:
                self._found: dict[int, Translation] = {}
                asked = registry.unframers([r.value for r in records], topic, self._found)
                self.asking = asyncio.create_task(asked)
                await asyncio.wait([self.asking], timeout=_PATIENCE_SECONDS)
            if not self.asking.done():
                return None
            unframers |= self._found
            try:
                self.asking.result()
            except RegistryAway as away:
                _say(away)
        if records:  # An empty answer, as when other partitions filled the fetch, settles nothing.
            self.asking = None
        for index, number in enumerate(numbers):
            if number is not None:
                if not (unframe := unframers[number]):
                    records, until = records[:index], records[index].offset
                    break
                records[index] = _Framed(*_PARTS(records[index]), unframe=unframe)
        size = sum([len(record.value or b"") for record in records])
        batch = RecordBatch(records.copy, len(records), size, until)
        return fetched._replace(batches=[batch], until=until) if records or not numbers else None


def decoder(decode: Decode, records: Sequence[FetchedRecord]) -> Decode:
    """`decode`, for records that have been through `attach`."""
    framed = {r.value: r.unframe for r in records if isinstance(r, _Framed)}
    headed = {r.value for r in records if r.headers and ID_HEADER in dict(r.headers)}
    return unframing(decode, framed, headed)


async def _register(registry: Registry) -> dict[Topic, Translation]:
    outputs = {topic: await registry.framer(topic) for topic in RECORDS.keys() - _INPUTS}
    # For producers, and to prove our access by. With none, a stray id would wait for ever.
    for topic in _INPUTS:
        try:
            await registry.framer(topic)
        except BusError as error:
            if await registry.obstacle(topic) in NOT_FOUND:
                raise
            log.warning("left an input's subject as it is", cause=str(error))
    return outputs


def _say(away: RegistryAway) -> None:
    log_sparingly("the schema registry is away, or withholds a schema; waiting", cause=str(away))
