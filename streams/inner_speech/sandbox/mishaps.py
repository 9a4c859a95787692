"""What goes wrong around a fleet, staged so that dashboards and alerts have something to show."""

import asyncio
import os
from collections.abc import Callable
from typing import Final

from inner_speech import wire
from inner_speech.bus import Publisher, Topic, key_of
from inner_speech.bus.publisher import Encoded
from inner_speech.protocol import Policy
from inner_speech.sandbox.fleet import FLEET
from inner_speech.sandbox.stories.script import call, goal

EVERY_SECONDS: Final = 600
"""Longer than an incident takes to clear, so that each outage is a new one."""

_OUTAGE: Final = (
    goal("Quote the price in euros."),
    *call("exchange_rate", {"currency": "EUR"}, "HTTP 503 Service Unavailable", "error"),
    {"type": "task_finished", "outcome": "failure"},
)


async def play(publisher: Publisher, say: Callable[[str], None]) -> None:
    """An outage and a broken record, at once and then again and again, until it is cancelled."""
    tasks = Policy().incidents.tasks + 10
    while True:
        outage = os.urandom(4).hex()
        for number in range(tasks):
            named = {"task_id": f"quote-{outage}-{number}", "fleet": FLEET}
            for beat in _OUTAGE:
                await publisher.send(wire.parse_input(beat | named))
        cut_short = b'{"task_id": "quote", "type": "act'
        await publisher.send_encoded(Encoded(Topic.EVENTS, key_of("quote"), cut_short))
        say(f"Mishaps: a provider fails for {tasks} tasks, and an agent sends half a record")
        await asyncio.sleep(EVERY_SECONDS)
