"""Kafka for everything but the worker's transactions: settings, topics, producers and readers."""

from inner_speech.bus.admin import ensure_topics, wait_for_broker
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import BrokerAway, BusError
from inner_speech.bus.internals import mend
from inner_speech.bus.partitioning import key_of, partition_of
from inner_speech.bus.publisher import Publisher
from inner_speech.bus.reader import Reader
from inner_speech.bus.records.receipts import RECEIPT_HEADER, Receipt, decode_receipt
from inner_speech.bus.topics import Topic

mend()

__all__ = [
    "RECEIPT_HEADER",
    "BrokerAway",
    "BusError",
    "Connection",
    "Publisher",
    "Reader",
    "Receipt",
    "Topic",
    "decode_receipt",
    "ensure_topics",
    "key_of",
    "partition_of",
    "wait_for_broker",
]
