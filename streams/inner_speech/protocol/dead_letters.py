"""What is kept of a refused record."""

from typing import Final, Literal

from pydantic import ConfigDict

from inner_speech.protocol.base import Record, Time

Cause = Literal[
    "null-value",
    "too-large",
    "too-deep",
    "broken-json",
    "broken-avro",
    "unknown-schema",
    "unknown-type",
    "missing-field",
    "invalid-field",
    "invalid-unicode",
    "unreadable-state",
    "engine-error",
]

TRUNCATED: Final = "too large to keep whole, so this is its start"
"""Ends the reason of such a letter. It is stored, and a retry goes by it."""


class BadRecord(ValueError):
    """The producer's fault. `reason` names the field, and `cause` is fit for a metric label."""

    def __init__(self, cause: Cause, reason: str) -> None:
        super().__init__(reason)
        self.cause: Cause = cause
        self.reason = reason


class Header(Record):
    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    name: str
    value: bytes | None = None


class DeadLetter(Record):
    """A refused record, whole, with where it came from and why."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64")

    topic: str
    partition: int
    offset: int
    received_at: Time | None = None
    cause: Cause
    reason: str
    key: bytes | None = None
    value: bytes | None = None
    headers: list[Header]
