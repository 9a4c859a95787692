"""The ids of a task's events, by which one that is sent again is known.

A task keeps its latest ids, and beyond them those that a sender may still be about to send again.
So only a task that has just had a burst of events holds more than any other.

An entry is seven bytes of the id's digest, and the minute at which it last came, modulo 256.
Whatever the eighth byte holds, the worst that it can do is to keep entries for a few minutes more.
"""

from typing import Final, Protocol

from xxhash import xxh3_64_digest

from inner_speech.protocol import Event

RESEND_MINUTES: Final = 5
BURST_EVENTS: Final = 20_000
"""No request to a gateway, and no client's buffer, holds more."""

REMINDER: Final = "inner-speech.reminder"
"""The `agent_id` of a message that repeats an id only to get a receipt. It never counts."""

_SIZE: Final = 8
_MINUTES: Final = tuple(bytes([minute]) for minute in range(256))


class Remembering(Protocol):
    event_ids: bytes


def note(task: Remembering, event: Event, received: float | None, latest: int) -> bool:
    """Takes in the event's id, and says whether it is a repeat. At least the `latest` ids stay."""
    if event.agent_id == REMINDER:
        return True
    if received is None:
        received = event.at.timestamp() if event.at else 0
    ids, minute = task.event_ids, int(received // 60) & 255
    digest = xxh3_64_digest((event.event_id or "").encode(errors="replace"))[:-1]
    entry = digest + _MINUTES[minute]
    position = ids.find(digest)
    while position >= 0:
        if not position % _SIZE:
            # Its sender is still trying, and this may not be the last time.
            if ids[position + _SIZE - 1] != minute:
                task.event_ids = ids[:position] + entry + ids[position + _SIZE :]
            return True
        position = ids.find(digest, position + 1)
    start = 0
    if (surplus := len(ids) + _SIZE - _SIZE * latest) > 0:
        start = max(0, surplus - _SIZE * BURST_EVENTS)
        while start < surplus and not _is_recent(ids[start + _SIZE - 1], minute):
            start += _SIZE
    task.event_ids = ids[start:] + entry
    return False


def _is_recent(then: int, now: int) -> bool:
    # Times may run a little backwards, as when a record was forwarded or Kafka's leader changed.
    return (now - then + 1) & 255 <= RESEND_MINUTES + 1
