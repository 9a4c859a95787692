"""One task as its entries and the wall clock move it: live, when it is restored, and in a replay.

All three go through here, which is why they give the same cues.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from typing import Final

from inner_speech.engine import Decision, Engine, PolicyError, Workspace, parse_policy
from inner_speech.engine.state import codec
from inner_speech.protocol import BaseOutcome, Event, Outcome
from inner_speech.record.entries import Kept
from inner_speech.record.folder import Folder, digest

LOST_POLICY: Final = "a policy is missing or damaged, so its entries are applied under another"

Timed = list[tuple[float, Decision]]
Engines = Callable[[str], Engine | None]
"""The engine of a policy, by its digest, if the policy is still there and valid."""


def engines_of(folder: Folder) -> Engines:
    @lru_cache(16)
    def engine(name: str) -> Engine | None:
        if not name:
            return Engine()
        with suppress(OSError, PolicyError):
            text = folder.policy(name).decode(errors="replace")
            if digest(text) == name:
                return Engine(parse_policy(text))
        return None

    return engine


class Course:
    def __init__(self) -> None:
        self.workspace = Workspace()

    @property
    def is_live(self) -> bool:
        return self.workspace.touched > 0

    def state(self) -> bytes:
        return codec.dump(self.workspace) if self.is_live else b""

    def tick(self, engine: Engine, now: float) -> Timed:
        """What the wall clock has done by now, each with the time at which it was due."""
        decisions: Timed = []
        while self.is_live and (due := engine.deadline(self.workspace)) <= now:
            decision = engine.tick(self.workspace, due)
            decisions.append((due, decision))
            if decision.evict:
                self.workspace = Workspace()
        return decisions

    def resume(self, engine: Engine, kept: Kept, *, use_state: bool = True) -> Timed:
        """Brings the task to where it stood when that entry came."""
        decisions = self.tick(engine, kept.received)
        if kept.state and use_state:
            self.workspace = codec.load(kept.state)
        self.workspace.revision = max(self.workspace.revision, kept.revision)
        return decisions

    def apply(
        self, engine: Engine, record: Event | Outcome, received: float, explain: bool = False
    ) -> Decision:
        if isinstance(record, BaseOutcome):
            return engine.join(self.workspace, record, received)
        return engine.step(self.workspace, record, received, explain)
