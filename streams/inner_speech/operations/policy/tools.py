"""The tools that the fleets on Kafka have lately called."""

from contextlib import suppress

from inner_speech import wire
from inner_speech.analysis.tools import Inventory
from inner_speech.bus import Connection, Reader, Topic
from inner_speech.engine import Engine, parse_policy
from inner_speech.operations.lookups import existing
from inner_speech.operations.policy import changes, governance
from inner_speech.protocol import BadRecord


async def take_inventory(
    connection: Connection, engine: Engine | None, fleet: str | None, last: int
) -> Inventory:
    """Of each partition's last events, under that engine or else the latest published policy."""
    await existing(connection, Topic.EVENTS)
    if engine is None:
        engine = Engine(parse_policy(changes.latest_text(await governance.read_ledger(connection))))
    inventory = Inventory(engine, fleet)
    async with Reader(connection, Topic.EVENTS) as reader:
        await reader.rewind_by(last)
        async for records in reader.to_end():
            for record in records:
                with suppress(BadRecord):  # It is among the dead letters.
                    inventory.add(wire.decode_event(record.value))
    return inventory
