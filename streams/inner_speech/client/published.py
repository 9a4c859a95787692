"""The policy that the local check goes by, as a client last heard it.

Invariants:
- The client's own file takes the place of the workers' file. So it holds until a version is
  published that is more than a roll-out, and plays no part from then on.
- A rule speaks only if the workers' switches let it, whichever policy holds.
- A reading is made ready on the end's thread, and takes the place of the last in one assignment.
"""

import math
import os
import threading
import time
from typing import Final

from inner_speech.client.ends.base import End
from inner_speech.client.trouble import TroubleLog
from inner_speech.engine import Engine
from inner_speech.engine.cues.switches import Switches
from inner_speech.engine.fleets import policy_of
from inner_speech.engine.local_policy import RULES, LocalPolicy, policy_in
from inner_speech.engine.rulebook import every_rule
from inner_speech.engine.rules import configure
from inner_speech.protocol import Policy, PolicyError

_FIRST_SECONDS: Final = 2
_SLOW_SECONDS: Final = 10
"""To read the policy from Kafka takes dozens of round trips, with TLS and a sign-in."""


class CheckPolicy:
    """One policy, with engines that have only the check's rules. Raises `PolicyError`."""

    def __init__(self, policy: Policy, switches: Switches, version: int = 0) -> None:
        self.whole, self.switches, self.version = policy, switches, version
        self._policies = {"": policy} | {fleet: policy_of(policy, fleet) for fleet in policy.fleets}
        self._house = {fleet: _holding(own) for fleet, own in self._policies.items()}
        self._engines = {
            (fleet, RULES + own): _narrowed(self._policies[fleet], RULES + own, version)
            for fleet, own in self._house.items()
        }

    def policy(self, fleet: str) -> Policy:
        return self._policies.get(fleet, self.whole)

    def house(self, fleet: str) -> tuple[str, ...]:
        """The house rules that hold. Any other reaches the agent as the workers' cues do."""
        return self._house.get(fleet, self._house[""])

    def engine(self, task: tuple[str, str], house: bool = True) -> Engine:
        fleet = task[0] if task[0] in self._policies else ""
        names = RULES + self._house[fleet] if house else RULES
        rules = tuple(rule for rule in names if self.switches.hears(task, rule))
        if (fleet, rules) not in self._engines:
            self._engines[fleet, rules] = _narrowed(self._policies[fleet], rules, self.version)
        return self._engines[fleet, rules]


class Published:
    """It listens from when the client first checks a call or looks for a cue."""

    def __init__(self, own: Policy, trouble: TroubleLog) -> None:
        """Raises `PolicyError`."""
        self.reading = CheckPolicy(own, Switches())
        """What was last heard stands while the other side is away."""
        self.is_expected = False
        """Whether a first reading may be about to come."""
        self._own, self._trouble = own, trouble
        self._end: End | None = None
        self._last: LocalPolicy | None = None
        self._process, self._began = 0, -math.inf
        self._tried = threading.Event()

    def listen_to(self, end: End) -> None:
        if end.is_remote:
            self._end, self.is_expected = end, True

    def follow(self) -> None:
        if self._end is None or self._process == os.getpid():
            return
        # In a forked child as well, which has none of its parent's threads.
        self._process, self._tried = os.getpid(), threading.Event()
        self._began = time.monotonic()
        if following := self._end.follow_policy(self._heard):
            following.add_done_callback(lambda _: self._tried.set())

    def awaited(self) -> CheckPolicy:
        """Once in a process, this waits for the first reading, so that no call slips past it."""
        self.follow()
        self._wait_until(self._began + _FIRST_SECONDS)
        if self._end and self._end.is_answering:
            self._wait_until(self._began + _SLOW_SECONDS)
        self.is_expected = False
        return self.reading

    def _wait_until(self, deadline: float) -> None:
        if (left := deadline - time.monotonic()) > 0:
            self._tried.wait(left)

    def _heard(self, heard: LocalPolicy | None) -> None:
        if heard and heard != self._last:
            self._last = heard
            try:
                self.reading = CheckPolicy(self._chosen(heard), heard.switches, heard.version)
            except PolicyError as error:
                why = f"of version {heard.version} the local check obeys only the roll-out: {error}"
                self._trouble.warn("policy", why)
                self.reading = CheckPolicy(self.reading.whole, heard.switches, self.reading.version)
        if heard:
            self.is_expected = False
        self._tried.set()

    def _chosen(self, heard: LocalPolicy) -> Policy:
        if not self._own.model_fields_set:
            return policy_in(heard.tables)
        if heard.source == "start":
            return self._own
        own = LocalPolicy.of(self._own).tables
        if heard.source == "rollout":
            return policy_in(own)
        published = policy_in(heard.tables)
        if heard.tables != own:
            why = f"the local check goes by version {heard.version}, and not by its own policy file"
            self._trouble.warn("own-policy", why)
        return published


def _holding(policy: Policy) -> tuple[str, ...]:
    own = (rule for rule in every_rule(policy) if rule.name in policy.house)
    return tuple(rule.name for rule in own if rule.enabled and getattr(rule, "hold", False))


def _narrowed(policy: Policy, rules: tuple[str, ...], version: int) -> Engine:
    """An engine with only those rules, under one fleet's policy."""
    others = {rule.name: {"enabled": False} for rule in configure(policy) if rule.name not in rules}
    house = {name: table for name, table in policy.house.items() if name in rules}
    tables = {"rules": policy.rules | others, "house": house, "fleets": {}}
    return Engine(policy.model_copy(update=tables), version)
