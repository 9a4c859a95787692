"""The engine in the agent's own process (§12). It does no I/O and starts no thread.

A reflector works beside it on a thread of its own. What that offers is applied here, as of the time
that it came, when its task is next used.
"""

import logging
import time
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Final, Protocol

from inner_speech import wire
from inner_speech.client.current import TaskKey
from inner_speech.client.drafts import Draft, build
from inner_speech.client.ends.base import Answer, End
from inner_speech.client.track import Track
from inner_speech.client.trouble import TroubleLog
from inner_speech.engine import Engine, Workspace
from inner_speech.engine.cues import lifecycle, offers
from inner_speech.engine.decision import LEFT_OUT
from inner_speech.protocol import BaseOutcome, Cue, Event, Offer, Outcome, Policy, Request
from inner_speech.redaction import Redactor

_feedback_log: Final = logging.getLogger("inner_speech.feedback")


class Companion(Protocol):
    """A reflector at work. No method blocks or raises."""

    @property
    def present(self) -> bool: ...
    def note(
        self, event: Event, revision: int, received: float, request: Request | None
    ) -> None: ...
    def answered(self, outcome: Outcome) -> None: ...
    def offers(self, task: TaskKey) -> list[tuple[Offer, float]]: ...
    def expect(self, task: TaskKey, request_id: str, then: Callable[[], object]) -> None: ...
    def may_bring_over(self, task: TaskKey) -> bool: ...
    def catch_up(self, then: Callable[[], object]) -> None: ...
    def close(self) -> None: ...
    def forked(self) -> None: ...


class Reflecting(Protocol):
    """An `inner_speech.Reflector`."""

    def _serve(self, policy: Policy) -> Companion: ...


class LocalEnd(End):
    def __init__(
        self,
        engine: Engine,
        redactor: Redactor,
        trouble: TroubleLog,
        reflector: Reflecting | None = None,
    ) -> None:
        self._engine = engine
        self._redactor = redactor
        self._trouble = trouble
        self._companion = reflector._serve(engine.policy) if reflector else None

    def send(self, track: Track, draft: Draft) -> None:
        fields, draft.fields = draft.fields, {}
        record, now = build(fields, self._redactor), time.time()
        workspace = self._workspace(track, now)
        if isinstance(record, BaseOutcome):
            decision = self._engine.join(workspace, record, now)
            if self._companion:
                self._companion.answered(record)
        elif companion := self._companion:
            self._engine.observer_present = companion.present
            decision = self._engine.step(workspace, record, now)
            if not decision.ignored:
                companion.note(record, workspace.revision, now, decision.request)
        else:
            decision = self._engine.step(workspace, record, now)
        for kind in decision.dropped:
            self._trouble.warn(kind, f"a task passed a limit, and {LEFT_OUT[kind]}")
        for feedback in decision.feedback:
            _feedback_log.info("%s", wire.to_json(feedback).decode())

    def cues(self, track: Track) -> Sequence[Cue]:
        return [
            lifecycle.record_of(cue)
            for cue in self._workspace(track, time.time()).cues
            if cue.status == "proposed" and not cue.delivered
        ]

    def held(self, track: Track) -> Sequence[Cue]:
        return offers.awaiting_advice(self._workspace(track, time.time()))

    def ask(self, track: Track, agent_id: str | None, wait: float) -> Future[Answer] | None:
        """Only a model's advice is waited for, or a whisper that was made before this turn."""
        if not (wait and self._companion):
            return None
        answer: Future[Answer] = Future()
        settle = partial(answer.set_result, Answer(True))
        if held := [cue for cue in self.held(track) if cue.agent_id == agent_id]:
            self._companion.expect(track.key, held[-1].cue_id, settle)
        elif self._companion.may_bring_over(track.key):
            self._companion.catch_up(settle)
        else:
            return None
        return answer

    def close(self, timeout: float) -> None:
        if self._companion:
            self._companion.close()

    def forked(self) -> None:
        if self._companion:
            self._companion.forked()

    def _workspace(self, track: Track, now: float) -> Workspace:
        """With no timers here, the clock acts on a task when it is next used."""
        workspace, engine = track.workspace, self._engine
        if self._companion and workspace is not None:
            for offer, came in self._companion.offers(track.key):
                engine.offer(workspace, offer, came)
        if workspace is None or (
            engine.deadline(workspace) <= now and engine.tick(workspace, now).evict
        ):
            workspace = track.workspace = Workspace()
        return workspace
