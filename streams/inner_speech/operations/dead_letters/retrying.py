"""Sending dead letters back to where they came from.

Invariants:
- A record and the mark that its letter was retried are one transaction.
- Every retry uses one transactional id, and reads the marks only after it has taken that id. So of
  two that run at once, only the later can still commit, and it sees what the earlier did.
- A record goes only to one of this prefix's inputs, whatever its letter says.
"""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, suppress
from typing import Final, NamedTuple

from aiokafka import AIOKafkaProducer, errors

from inner_speech.bus.clients import FAILED_ALREADY, STEP_SECONDS, producer_for
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import TOO_LARGE, BusError
from inner_speech.bus.partitioning import RECEIVED_HEADER
from inner_speech.bus.records.inputs import DECODERS
from inner_speech.bus.records.orders import ORDER_HEADER
from inner_speech.bus.records.receipts import RECEIPT_HEADER
from inner_speech.bus.registry import Registry
from inner_speech.bus.topics import Topic
from inner_speech.operations.dead_letters.reading import RETRIED_HEADER, Letter, read_letters
from inner_speech.operations.forgetting.hiding import read_orders
from inner_speech.operations.lookups import existing
from inner_speech.protocol import BadRecord, BaseOutcome, DeadLetter, Event, Offer, Outcome
from inner_speech.protocol.dead_letters import TRUNCATED
from inner_speech.protocol.forgetting import Orders
from inner_speech.wire.confluent import ID_HEADER, unframing

_LETTERS_A_COMMIT: Final = 500
_BYTES_A_COMMIT: Final = 8 * 1024 * 1024
_FENCED: Final = (
    errors.ProducerFenced,
    errors.InvalidProducerEpoch,
    errors.InvalidTxnState,
    *FAILED_ALREADY,
)


class RetryVerdict(NamedTuple):
    letter: Letter
    topic: Topic | None
    """Where it is sent, or None if it is not."""
    why_not: str = ""


def obstacle(connection: Connection, letter: Letter) -> str | None:
    """Why this letter can never be retried, and what to do instead."""
    if (record := letter.record) is None:
        return "this release cannot read the letter; use the workers' release"
    source = _source(connection, record)
    if source in (Topic.STATE, Topic.POOLS):
        return "it is state that a worker set aside, and has since begun afresh; please report it"
    if source in (Topic.SIGNALS, Topic.EVIDENCE):
        return "it comes from a topic that only workers write; please report it"
    if source not in DECODERS:
        return "it names no input under this prefix; send its value with a producer of your own"
    if record.reason.endswith(TRUNCATED):
        return "only its first 64 KiB were kept; have its sender send it again, smaller"
    if any(header.name == ORDER_HEADER for header in record.headers):
        return "it is an order to forget, which would take newer state too; run `forget` again"
    return None


async def retry(
    connection: Connection,
    is_chosen: Callable[[Letter], bool],
    *,
    again: bool = False,
    force: bool = False,
    dry_run: bool = False,
) -> AsyncIterator[RetryVerdict]:
    """Yields a verdict on each chosen letter, after any commit that it needs. Raises `BusError`."""
    await existing(connection, Topic.DEAD_LETTERS)
    registry, orders = Registry.of(connection), await read_orders(connection)
    if registry:
        registry.refused_rounds = 1  # A letter's id is too old for a replica to lag behind it.
    async with AsyncExitStack() as stack:
        taking = producer_for(
            connection, "retries", transactional_id=f"{connection.prefix}.retries"
        )
        producer = None if dry_run else await stack.enter_async_context(taking)
        due: list[RetryVerdict] = []
        size = 0
        async for letter in read_letters(connection):
            if not is_chosen(letter):
                continue
            if letter.retried and not again:
                yield RetryVerdict(letter, None, "it has been retried; --again sends it once more")
                continue
            verdict = await _judge(connection, letter, registry, orders, force)
            if not (producer and verdict.topic and letter.record):
                yield verdict
                continue
            due.append(verdict)
            size += len(letter.record.value or b"")
            if len(due) >= _LETTERS_A_COMMIT or size >= _BYTES_A_COMMIT:
                for sent in await _commit(connection, producer, due):
                    yield sent
                due, size = [], 0
        for sent in await _commit(connection, producer, due) if due else ():
            yield sent


def _source(connection: Connection, record: DeadLetter) -> Topic | None:
    return next((topic for topic in Topic if connection.name(topic) == record.topic), None)


async def _judge(
    connection: Connection, letter: Letter, registry: Registry | None, orders: Orders, force: bool
) -> RetryVerdict:
    if why_not := obstacle(connection, letter):
        return RetryVerdict(letter, None, why_not)
    topic = letter.record and _source(connection, letter.record)
    assert letter.record and topic
    value = letter.record.value
    has_id_header = any(header.name == ID_HEADER for header in letter.record.headers)
    decode = unframing(DECODERS[topic], {}, [value] if has_id_header else [])
    item: Event | Outcome | Offer | None = None
    try:
        item = decode((await registry.plain([value], topic))[0] if registry else value)
    except BadRecord as bad:
        if not force:
            remedy = "mend it and `publish` it, or use --force if the workers can read it"
            return RetryVerdict(letter, None, f"it would be refused again ({bad.reason}); {remedy}")
    if item and orders.cover(*item.task, getattr(item, "agent_id", None), letter.refused_at):
        return RetryVerdict(letter, None, "its task or agent has been forgotten since; leave it")
    if topic is Topic.FORWARDED:  # Only workers write there.
        topic = Topic.OUTCOMES if isinstance(item, BaseOutcome) else Topic.EVENTS
    return RetryVerdict(letter, topic)


async def _commit(
    connection: Connection, producer: AIOKafkaProducer, due: list[RetryVerdict]
) -> list[RetryVerdict]:
    marks, sends = connection.name(Topic.DEAD_LETTERS), []
    try:
        async with asyncio.timeout(STEP_SECONDS):
            await producer.begin_transaction()
            for letter, topic, _ in due:
                record = letter.record
                assert topic and record
                # Nobody waits for its receipt any more, and it arrives now.
                stale = (RECEIPT_HEADER, RECEIVED_HEADER)
                headers = [(h.name, h.value) for h in record.headers if h.name not in stale]
                # aiokafka sends no record that has neither a key nor a value.
                key = b"" if record.key is None and record.value is None else record.key
                name, place = connection.name(topic), record.partition
                sends.append(await producer.send(name, record.value, key, place, headers=headers))
                mark = [(RETRIED_HEADER, key := letter.id.encode())]
                sends.append(await producer.send(marks, None, key, letter.partition, headers=mark))
            await asyncio.gather(*sends)
            await producer.commit_transaction()
    except BaseException as error:
        # An open transaction would hold up the workers' reading until it timed out.
        with suppress(Exception):
            async with asyncio.timeout(2):
                await producer.abort_transaction()
        if isinstance(error, TOO_LARGE):
            sizes = {v.letter.id: len(r.value or b"") for v in due if (r := v.letter.record)}
            largest = max(sizes, key=sizes.__getitem__)
            raise BusError(
                f"Kafka now finds the letter {largest} too large, so not all were "
                "sent; raise its topic's max.message.bytes, or name the others"
            ) from None
        if isinstance(error, _FENCED):
            raise BusError(
                "another retry has started, so this one stopped; no letter is sent twice, and "
                "`inner-speech dead-letters list` shows what is left"
            ) from None
        raise
    return due
