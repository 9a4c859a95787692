"""How using Kafka fails."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, Final

from aiokafka.errors import (
    ClusterAuthorizationFailedError,
    GroupAuthorizationFailedError,
    InvalidConfigurationError,
    KafkaConnectionError,
    KafkaError,
    KafkaTimeoutError,
    MessageSizeTooLargeError,
    NodeNotReadyError,
    PolicyViolationError,
    RecordListTooLargeError,
    RequestTimedOutError,
    TopicAuthorizationFailedError,
    TransactionalIdAuthorizationFailed,
    for_code,
)

# With no handler at all, Python would print each of aiokafka's retries on standard error.
logging.getLogger("aiokafka").addHandler(logging.NullHandler())


class BusError(Exception):
    """One line for the operator: the cause, then the remedy."""


class BrokerAway(BusError):
    """No broker answered. Trying again later may work."""

    def __init__(self, broker: str, remedy: str | None = None) -> None:
        remedy = remedy or (
            "check the address and the security settings, or start one with `inner-speech kafka`"
        )
        super().__init__(f"no Kafka broker answers at {broker}; {remedy}")


class NotAdmitted(BusError):
    """A broker is there, but the settings or the rights are wrong. Waiting will not mend it."""


class Denied(NotAdmitted):
    """A right is missing."""

    def __init__(self, what: str, role: str = "ROLE") -> None:
        super().__init__(
            f"Kafka denied {what}; grant this user its role's rights, which "
            f"`inner-speech topics acls {role}` prints"
        )


class Unanswered(KafkaError):  # type: ignore[misc]
    """An answer left out something that was asked for, as a throttled fetch does."""

    retriable = True


_RETRIABLE: Final[dict[int, type[KafkaError]]] = {
    code: type(name, (KafkaError,), {"errno": code, "retriable": True, "invalid_metadata": True})
    for code, name in {
        9: "ReplicaNotAvailable",
        13: "NetworkException",
        72: "ListenerNotFound",
        74: "FencedLeaderEpoch",
        75: "UnknownLeaderEpoch",
        78: "OffsetNotAvailable",
        88: "UnstableOffsetCommit",
        89: "ThrottlingQuotaExceeded",
    }.items()
}
"""The protocol says to try again after these, which aiokafka takes for final or does not know."""


LIMITS: Final = (PolicyViolationError.errno, InvalidConfigurationError.errno)
"""The codes with which a broker refuses a topic's settings."""


def error_for(code: int) -> Any:
    """The class of the error that an answer's code stands for."""
    if code == RecordListTooLargeError.errno:  # A small segment.bytes limits a record as well.
        return MessageSizeTooLargeError
    return _RETRIABLE.get(code) or for_code(code)


def raise_for(code: int, *about: str) -> None:
    """Raises the error of an answer's code, unless that is 0."""
    if code:
        raise error_for(code)(*about)


AWAY = (KafkaConnectionError, KafkaTimeoutError, NodeNotReadyError, RequestTimedOutError)
TOO_LARGE: Final = (MessageSizeTooLargeError, RecordListTooLargeError)
_GUARDED: Final = {
    TopicAuthorizationFailedError: "a topic",
    GroupAuthorizationFailedError: "a group",
    TransactionalIdAuthorizationFailed: "a transactional id",
    ClusterAuthorizationFailedError: "the cluster, as to any producer that may write no topic",
}
DENIALS: Final = tuple(_GUARDED)


def denial(error: Exception, role: str = "ROLE") -> Denied:
    """One of `DENIALS`, in our words."""
    what = next((name for kind, name in _GUARDED.items() if isinstance(error, kind)), "something")
    named = error.args[0] if error.args else None
    if isinstance(named, set | list):
        named = ", ".join(sorted(named))
    return Denied(f"access to {what} ({named})" if named else f"access to {what}", role)


@contextmanager
def explained(broker: str) -> Iterator[None]:
    """Turns aiokafka's errors into ours."""
    try:
        yield
    except (*AWAY, TimeoutError) as error:
        raise BrokerAway(broker) from error
    except DENIALS as error:
        raise denial(error) from error
    except KafkaError as error:
        raise BusError(f"Kafka at {broker} refused the request: {error}") from error
