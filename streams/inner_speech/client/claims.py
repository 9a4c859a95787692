"""Who gets a cue, when several ask for it at once or one asks again.

Whoever is about to hand out a cue first writes a claim to the task's partition of the outcomes
topic, and reads that partition up to it. All readers see the claims in one order and apply the
rule here, so they agree on the winner with no word from a worker.

A claim is an outcome with a header. `cue_delivered` takes the cue for good. `cue_status` with
`proposed`, which the engine ignores, reserves it for a while for a taker who reports the delivery.
"""

import math
import os
from collections.abc import Iterable
from typing import Final, NamedTuple

import msgspec
from cachetools import FIFOCache

from inner_speech.client.current import TaskKey
from inner_speech.protocol import BaseOutcome, Cue, CueDelivered, CueStatus
from inner_speech.wire.own_records import json_or_none

CLAIM_HEADER: Final = "inner-speech-claim"
RESERVED_SECONDS: Final = 30
"""After this, a taker who has reported no delivery is taken to be gone."""

_RECENT_CUES: Final = 10_000


def new_id() -> str:
    return os.urandom(9).hex()


class CueClaim(msgspec.Struct, frozen=True, omit_defaults=True):
    """Stored as a JSON object, so a field can be added."""

    taker: str
    lost: tuple[str, ...] = ()
    """Takers whose answers never arrived. What they won, this one may have."""
    reserves: bool = False
    attempt: str = ""
    """By which its writer knows the record when it comes back."""

    def outcome(self, cue: Cue) -> CueDelivered | CueStatus:
        ids = {"task_id": cue.task_id, "fleet": cue.fleet, "cue_id": cue.cue_id}
        return CueStatus(**ids, status="proposed") if self.reserves else CueDelivered(**ids)

    def header(self) -> tuple[str, bytes]:
        return CLAIM_HEADER, msgspec.json.encode(self)

    @staticmethod
    def among(headers: Iterable[tuple[str, bytes | None]]) -> "CueClaim | None":
        for name, value in headers:
            if name == CLAIM_HEADER and value:
                return json_or_none(value, CueClaim)
        return None


class _Holder(NamedTuple):
    taker: str | None
    until: float


_NOBODY: Final = _Holder(None, math.inf)


class Claims:
    """Who holds each of the last `limit` cues that were claimed. One thread uses it."""

    def __init__(self, limit: int) -> None:
        self._holders: FIFOCache[int, _Holder] = FIFOCache(limit)
        self._recent: FIFOCache[int, Cue] = FIFOCache(min(limit, _RECENT_CUES))
        self._won: FIFOCache[int, int] = FIFOCache(min(limit, _RECENT_CUES))
        """The cue that each taker took for good."""

    def allows(self, task: TaskKey, cue_id: str, claim: CueClaim, now: float) -> bool:
        held = self._holders.get(hash((task, cue_id)))
        return not held or held.until <= now or held.taker in (claim.taker, *claim.lost)

    def reserved_until(self, task: TaskKey, cue_id: str, taker: str) -> float:
        held = self._holders.get(hash((task, cue_id)), _NOBODY)
        return held.until if held.taker == taker else -math.inf

    def enter(self, task: TaskKey, cue_id: str, claim: CueClaim, now: float) -> bool:
        """Takes in the log's next claim, and says whether it won."""
        if not self.allows(task, cue_id, claim, now):
            return False
        key = hash((task, cue_id))
        self._holders[key] = _Holder(
            claim.taker, now + RESERVED_SECONDS if claim.reserves else math.inf
        )
        if not claim.reserves:
            self._won[hash((task, claim.taker))] = key
        return True

    def answered(self, outcome: BaseOutcome) -> bool:
        """Takes in an outcome that is no claim, and says whether its agent has had the cue."""
        if getattr(outcome, "status", None) == "proposed":
            return False
        self._holders[key := hash((outcome.task, outcome.cue_id))] = _NOBODY
        self._recent.pop(key, None)
        return True

    def forget(self, task: TaskKey, cue_id: str) -> None:
        """The id is about to be another cue's."""
        self._holders.pop(hash((task, cue_id)), None)

    def keep(self, cue: Cue) -> None:
        """Keeps a cue at hand beyond its delivery, in case the answer with it is lost."""
        self._recent[hash(((cue.fleet, cue.task_id), cue.cue_id))] = cue

    def drop(self, cue: Cue) -> None:
        """The cue has ended, so it is not given again."""
        self._recent.pop(hash(((cue.fleet, cue.task_id), cue.cue_id)), None)

    def within_reach(
        self, task: TaskKey, cues: Iterable[Cue], claim: CueClaim, now: float
    ) -> tuple[Cue, ...]:
        """Those of the open `cues` that the claim would win, and those that it says were lost."""
        won = (self._won.get(hash((task, taker)), 0) for taker in (claim.taker, *claim.lost))
        lost = filter(None, map(self._recent.get, won))
        return tuple(cue for cue in (*cues, *lost) if self.allows(task, cue.cue_id, claim, now))
