"""The verdicts behind a proposal, and behind one that has yet to be made."""

from contextlib import suppress

import msgspec

from inner_speech import wire
from inner_speech.analysis.proposals import Distance, Evidence, distance, is_evidence
from inner_speech.bus import Connection, Topic
from inner_speech.bus.reader import read_all
from inner_speech.bus.records.state import OUTAGE, task_of
from inner_speech.operations import lookups
from inner_speech.operations.forgetting.hiding import Hidden, read_orders
from inner_speech.operations.inspection import read_policy
from inner_speech.protocol import BadRecord, Feedback, Proposal
from inner_speech.wire.own_records import DAMAGE


async def distances(connection: Connection, now: float) -> list[Distance]:
    """From the workers' own pools, the nearest first. Raises `BusError`."""
    await lookups.existing(connection, Topic.POOLS)
    engine, pools = (await read_policy(connection)).engine, {}
    async for record in read_all(connection, Topic.POOLS):
        if (named := task_of(record.key)) and not named[1].startswith(OUTAGE):
            pools[named] = record.value
    found = []
    for state in filter(None, pools.values()):
        try:
            evidence = msgspec.msgpack.decode(state[1:], type=Evidence)
        except DAMAGE:
            continue  # A worker will set it aside.
        found.append(distance(evidence, engine.rulebook(evidence.fleet), now))
    return sorted(filter(None, found), key=lambda each: (not each.more, each.more or 0, each[:2]))


async def supporting(connection: Connection, proposal: Proposal) -> list[Feedback]:
    """The feedback on those of its cues that Kafka still has any for. Raises `BusError`."""
    await lookups.existing(connection, Topic.FEEDBACK)
    wanted, found = set(proposal.supporting_cue_feedback), {}
    rule, hidden = proposal.rule.encode(), Hidden(await read_orders(connection))
    async for record in read_all(connection, Topic.FEEDBACK):
        if rule in (value := record.value or b"") and b"misleading" in value:
            with suppress(BadRecord):
                feedback = wire.decode_feedback(value)
                is_hidden = hidden.covers(feedback, record.timestamp / 1000)
                if feedback.cue_id in wanted and is_evidence(feedback) and not is_hidden:
                    found[feedback.cue_id] = feedback
    return list(found.values())
