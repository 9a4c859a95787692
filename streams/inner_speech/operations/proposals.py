"""Reading the proposals, and what reviewers have made of them."""

import asyncio
from contextlib import suppress

from inner_speech import wire
from inner_speech.bus.connection import Connection
from inner_speech.bus.reader import read_all
from inner_speech.bus.topics import Topic
from inner_speech.protocol import BadRecord, Proposal


async def read_proposals(connection: Connection) -> list[Proposal]:
    """Each proposal once, oldest first, with its review if it has had one. Raises `BusError`."""
    raised, reviewed = await asyncio.gather(
        _first_of_each(connection, Topic.PROPOSALS), _first_of_each(connection, Topic.REVIEWS)
    )
    # Workers can write the first topic, so nothing in it counts as a review.
    pending = {key: each for key, each in raised.items() if each.status == "pending-review"}
    return list((pending | reviewed).values())


async def _first_of_each(connection: Connection, topic: Topic) -> dict[str, Proposal]:
    found: dict[str, Proposal] = {}
    async for record in read_all(connection, topic):
        with suppress(BadRecord):
            proposal = wire.decode_proposal(record.value)
            found.setdefault(proposal.proposal_id, proposal)
    return found
