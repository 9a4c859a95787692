"""How each of the workers' inputs is read."""

from collections.abc import Callable
from typing import Any, Final

from inner_speech import wire
from inner_speech.bus.topics import Topic

DECODERS: Final[dict[Topic, Callable[[bytes | None], Any]]] = {
    Topic.EVENTS: wire.decode_event,
    Topic.OUTCOMES: wire.decode_outcome,
    Topic.FORWARDED: wire.decode_input,
    Topic.CANDIDATES: wire.decode_offer,
}
