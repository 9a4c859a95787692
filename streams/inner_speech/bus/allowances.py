"""Finding the settings that a broker with limits allows in place of the declared ones.

Kafka has no request that tells its limits, and each service words them its own way. So values are
put to it in requests that only validate.

Invariants:
- What the user set is never changed, nor what the pipeline relies on: the clean-up policy, any
  other setting that is not a number, and keeping a topic for ever.
"""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Final, NamedTuple

from inner_speech.bus.topics import LEAST_MESSAGE_BYTES, Topic, declaration

Objection = Callable[[Mapping[str, str]], Awaitable[str | None]]
"""Why the broker would refuse a topic those settings, if it would."""

_DOUBLINGS: Final = 7
_IN_SYNC: Final = "min.insync.replicas"


class Limited(NamedTuple):
    topic: Topic
    setting: str
    declared: str
    allowed: str | None
    """None if the broker keeps the setting to itself."""

    def impose(self, settings: dict[str, str]) -> None:
        if self.allowed is None:
            del settings[self.setting]
        else:
            settings[self.setting] = self.allowed

    def __str__(self) -> str:
        if self.allowed is None:
            return f"{self.setting} is left to the broker, in place of {self.declared}"
        way = "lowered" if int(self.allowed) < int(self.declared) else "raised"
        return f"{self.setting} is {way} from {self.declared} to {self.allowed}"


def may_yield(topic: Topic, setting: str, configs: Mapping[str, str]) -> bool:
    """`configs` are the topic's, with the user's overrides."""
    if setting not in configs:
        return setting == _IN_SYNC
    value = configs[setting]
    if value != declaration().configs[topic].get(setting):
        return False
    return (setting, value) != ("retention.ms", "-1") and bool(re.fullmatch(r"-?[0-9.]+", value))


class Allowances:
    """One broker's. Topics that are cleaned up alike are taken to have like limits."""

    def __init__(self) -> None:
        self._known: dict[tuple[str | None, ...], str | None] = {}

    async def limit_on(
        self, topic: Topic, setting: str, value: str, objection: Objection, found: str | None = None
    ) -> Limited | None:
        """None if the value is allowed. `found` is what the topic has now."""
        key = declaration().configs[topic]["cleanup.policy"], setting, value, found
        if key not in self._known:
            self._known[key] = await _nearest(setting, value, objection, found)
        allowed = self._known[key]
        return None if allowed == value else Limited(topic, setting, value, allowed)


async def _nearest(setting: str, value: str, objection: Objection, found: str | None) -> str | None:
    if (why := await objection({setting: value})) is None:
        return value
    if not (setting.endswith((".ms", ".bytes")) and (wanted := int(value)) > 0):
        return None
    steps = [int(wanted * 2.0**n) for n in range(-_DOUBLINGS, _DOUBLINGS + 1)]
    # A refusal usually names the limit, which is nearer than the step beyond it.
    named = [int(number) for number in re.findall(r"[0-9]{1,19}", f"{why} {found}")]
    least = LEAST_MESSAGE_BYTES if setting == "max.message.bytes" else steps[0]
    others = {each for each in steps + named if least <= each <= steps[-1]} - {wanted}
    for other in sorted(others, key=lambda each: (max(each / wanted, wanted / each), each)):
        if await objection({setting: str(other)}) is None:
            return str(other)
    return None
