"""What every worker follows beside its partitions: policy, incidents, an observer's presence."""

import asyncio
from contextlib import suppress
from functools import partial
from typing import Final

from inner_speech.backoff import retry
from inner_speech.bus import BrokerAway, BusError
from inner_speech.bus.control import answers
from inner_speech.bus.control.incidents import IncidentFollower
from inner_speech.bus.control.policies import PolicyFollower
from inner_speech.bus.control.presence import PresenceFollower
from inner_speech.bus.control.starting_policy import announce
from inner_speech.bus.follower import Follower
from inner_speech.operations.answers import withdraw_stale_refusals
from inner_speech.service.logs import log, log_sparingly
from inner_speech.worker import metrics
from inner_speech.worker.processor import Shared

_LAPSE_SECONDS: Final = 0.25
_GOODBYE_SECONDS: Final = 1


class Following:
    """Gives `shared` the engine, each time that there is a new one, and keeps that one current."""

    def __init__(self, shared: Shared, text: str) -> None:
        self._shared, self._connection = shared, shared.connection
        self.policies = PolicyFollower(self._connection, shared.engine)
        self.incidents = IncidentFollower(self._connection)
        self._presence = PresenceFollower(self._connection)
        self._followers: tuple[Follower, ...] = (self.policies, self.incidents, self._presence)
        self._text = text
        """The worker's own policy file, if it has one."""
        self._version = 0
        self._problem: str | None = None
        self._observed = False
        self._open = 0
        self.answer_due = asyncio.Event()
        for follower in self._followers:
            follower.on_change = self._update
            follower.on_trouble = partial(_say, follower)
        self.policies.on_change = self._adopt

    async def run(self) -> None:
        async with asyncio.TaskGroup() as parts:
            for follower in self._followers:
                parts.create_task(follower.run())
            parts.create_task(self._keep_answering())
            while True:
                await asyncio.sleep(_LAPSE_SECONDS)
                self._update()

    async def catch_up(self) -> None:
        """Returns once events may be applied."""
        for follower in self._followers:
            await follower.ready.wait()
        try:
            await retry(self._announce, BrokerAway)
        except BusError as error:
            log.warning(
                "cannot announce the policy that it starts with; publish one before a roll-out",
                cause=str(error),
            )

    async def _announce(self) -> None:
        if not self.policies.version:
            await announce(self._connection, self._text)

    async def _answer(self) -> None:
        self.answer_due.clear()
        policies, seen = self.policies, self.policies.history.latest
        await answers.give(self._connection, seen, policies.version, policies.problem)
        if policies.version and not policies.problem:  # Only what is published can be refused.
            await withdraw_stale_refusals(self._connection)

    async def _keep_answering(self) -> None:
        """Tells whoever changed the policy what this worker made of it."""
        await self.answer_due.wait()
        try:
            while await self.answer_due.wait():
                await retry(self._answer, BusError, _say_unanswered)
        finally:
            with suppress(BusError, TimeoutError):
                async with asyncio.timeout(_GOODBYE_SECONDS):
                    await answers.withdraw(self._connection)

    def _update(self) -> None:
        engine, observed = self.policies.engine, self._presence.observer_present
        engine.incidents, engine.observer_present = self.incidents.open, observed
        if (count := len(engine.incidents)) != self._open:
            self._open = count
            log.info(
                "withholding cues for incidents" if count else "no incident is open", open=count
            )
        if observed != self._observed:
            self._observed = observed
            metrics.OBSERVER.set(observed)
            log.info("an observer is present" if observed else "no observer is present")

    def _adopt(self) -> None:
        policies = self.policies
        self._update()
        self._shared.engine = policies.engine
        self.answer_due.set()
        metrics.POLICY_VERSION.set(policies.version)
        metrics.POLICY_INVALID.set(bool(policies.problem))
        if policies.problem and policies.problem != self._problem:
            log.error(
                "the published policy is invalid here; keeping the last good one",
                keeping=policies.version,
                problem=policies.problem,
            )
        if policies.version != self._version:
            log.info("following the published policy", version=policies.version)
            texts = (version.text for version in policies.history.versions.values())
            if self._text and not self._version and self._text not in texts:
                log.warning(
                    "this worker's policy file is not in use, and was never published; "
                    "`inner-speech policy publish FILE` would put it in force"
                )
        self._version, self._problem = policies.version, policies.problem


def _say_unanswered(error: BusError) -> None:
    log_sparingly("cannot say which policy it follows", cause=str(error))


def _say(follower: Follower, error: BusError) -> None:
    log_sparingly(
        "cannot follow a topic; trying again", topic=str(follower.topic), cause=str(error)
    )
