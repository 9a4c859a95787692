"""What a client and all its task handles share.

Invariants:
- Nothing here raises. One lock guards it all, and is never held across I/O or a wait for a cue.
- A task's events are stamped and handed to the end under that lock, so they keep their order.
- A cue is handed out until it is reported as delivered, and by default that is the same moment.
"""

import os
import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from typing import Any, Final, NamedTuple

from inner_speech.client.asking import Asker, Question
from inner_speech.client.check import Advice, Checker
from inner_speech.client.current import current
from inner_speech.client.drafts import Draft
from inner_speech.client.ends.base import Answer, End
from inner_speech.client.track import Advised, Track, Tracks, are_twins
from inner_speech.client.trouble import TroubleLog, describe
from inner_speech.client.waiting import block, suspend
from inner_speech.engine.cues.switches import Switches
from inner_speech.protocol import DEFAULT_FLEET, BadRecord, Cue

_dispatchers: Final[weakref.WeakSet["Dispatcher"]] = weakref.WeakSet()


class Who(NamedTuple):
    fleet: str | None
    task_id: str
    agent_id: str | None


class Dispatcher:
    def __init__(self, end: End, checker: Checker, trouble: TroubleLog) -> None:
        self.end = end
        self.trouble = trouble
        self._checker = checker
        self.tracks = Tracks(checker.forget)
        self._begin()
        _dispatchers.add(self)
        # Not at exit, where the end flushes by itself and is waited for.
        weakref.finalize(self, end.close, 5).atexit = False

    def _begin(self) -> None:
        self._lock = threading.RLock()
        self._origin = os.urandom(9).hex()
        self._stamped = 0
        self._asker = Asker(self.end)

    def forked(self) -> None:
        self._begin()
        self.trouble.forget()
        self.end.forked()
        for track in self.tracks:
            track.last, track.last_id, track.watched = None, None, False
            track.reserved, track.offered = {}, {}

    @property
    def origin(self) -> str:
        """Tells this client, in this process, from all others."""
        return self._origin

    @property
    def switches(self) -> Switches:
        return self._checker.published.reading.switches

    @contextmanager
    def tracking(self, who: Who) -> Iterator[Track]:
        with self._lock:
            yield self._track(who)

    def event(
        self, who: Who, given: dict[str, Any], check: bool = False, deliver: bool = True
    ) -> Advice | None:
        try:
            draft = Draft(given)
            fields = draft.fields
            with self._lock:
                track = self._address(who, fields)
                self._stamped += 1
                event_id = fields.setdefault("event_id", f"{self._origin}-{self._stamped}")
                at = fields["at"] = given.get("at") or datetime.now(UTC)
                self.end.send(track, draft)
                track.events += 1
                track.last, track.last_id = draft, event_id
                track.progress.note(fields, at)
                self.tracks.note(track, fields["type"])
                advice = self._check(track, fields, draft.size, check)
                if advice and deliver:
                    self.outcome(who, advice.cue, {"type": "cue_delivered"})
                return advice
        except Exception as error:
            self.trouble.invalid(error)
            return None

    def recall(self, who: Who, past: Sequence[dict[str, Any]]) -> None:
        """Tells the local check of events that another process has sent."""
        with self._lock:
            track = self._track(who)
            track.elsewhere += len(past)
            for revision, given in enumerate(past, track.events - len(past) + 1):
                with suppress(BadRecord):
                    draft = Draft(given)
                    self._address(who, draft.fields)
                    self._checker.note(track, revision, draft.fields, draft.size)

    def outcome(self, who: Who, cue: Cue | str | None, given: dict[str, Any]) -> None:
        try:
            with self._lock:
                track = self._track(who)
                cue_id = cue.cue_id if isinstance(cue, Cue) else cue or _last_cue(track, who)
                if advised := track.advised.get(cue_id):
                    if advised.twin_id is None:
                        advised.answers.append(Draft(given).fields)
                    cue_id = advised.twin_id or cue_id
                self._report(track, who, cue_id, given)
        except Exception as error:
            self.trouble.invalid(error)

    def cue(
        self, who: Who, wait: float, deliver: bool = True, besides: Sequence[Cue] = ()
    ) -> Cue | None:
        question = None
        for question in self._questions(who, wait):
            block(question.answer, question.seconds)
        return self.take(who, question, deliver, besides)

    async def acue(
        self, who: Who, wait: float, deliver: bool = True, besides: Sequence[Cue] = ()
    ) -> Cue | None:
        question = None
        for question in self._questions(who, wait):
            await suspend(question.answer, question.seconds)
        return self.take(who, question, deliver, besides)

    def take(
        self, who: Who, question: Question | None, deliver: bool = True, besides: Sequence[Cue] = ()
    ) -> Cue | None:
        """The current cue, now that the wait is over. The caller already has those `besides`."""
        try:
            answer = question.so_far() if question else Answer(seen=True)
            with self._lock:
                track = self._track(who)
                # First, since one that is released in between must be in either.
                held = self.end.held(track) if question else ()
                if question and not (answer.seen or held):
                    self.trouble.warn("wait", "no answer came in time; carrying on without one")
                cues = (*answer.cues, *self.end.cues(track), *held)
                if not cues:
                    return None
                if track.advised:
                    self._pair(track, who, cues)
                ours = (c for c in cues if self.end.may_give(track, c))
                if not self.end.screens_cues:
                    ours = (c for c in ours if self.switches.let_through(c))
                new = (c for c in ours if not any(are_twins(c, had) for had in besides))
                cue = current(new, who.agent_id, track.progress, track.delivered, self.end.now())
                if cue and deliver:
                    self._report(track, who, cue.cue_id, {"type": "cue_delivered"})
                return cue
        except Exception as error:
            self.trouble.warn("cue", f"could not look for a cue: {describe(error)}")
            return None

    def _questions(self, who: Who, wait: float) -> Iterator[Question]:
        """The caller waits for each in turn, and goes by the last."""
        try:
            with self.tracking(who) as track:
                self._checker.published.follow()
                settling = self._asker.settle(track, who.agent_id, wait)
                first = settling or self._asker.look(track, who.agent_id)
            if first:
                yield first
                self._count_miss(track, first)
            if settling and settling.answer.done():
                return
            with self._lock:
                fetching = self._asker.fetch(track, who.agent_id)
            if fetching:
                yield fetching
                self._count_miss(track, fetching)
        except Exception as error:
            self.trouble.warn("cue", f"could not ask for a cue: {describe(error)}")

    def _count_miss(self, track: Track, question: Question) -> None:
        """A cue that is held for advice shows that the engine was in time."""
        with self._lock:
            if not (self.end.held(track) or question.so_far().seen):
                question.patience.missed(question.began)

    def _track(self, who: Who) -> Track:
        key = (who.fleet or DEFAULT_FLEET, who.task_id)
        if (track := self.tracks.use(key)) is None:
            attempts = self._checker.published.reading.policy(key[0]).lifecycle.expire_attempts
            track = Track(who.fleet, who.task_id, attempts)
            before = self.tracks.crowded_out
            self.tracks.add(track)
            if (count := self.tracks.crowded_out) > before:
                self.trouble.warn("tasks", f"forgot {count:,} live task(s) so far to make room")
        return track

    def _address(self, who: Who, fields: dict[str, Any]) -> Track:
        fields["fleet"], fields["task_id"], fields["agent_id"] = who
        return self._track(who)

    def _check(self, track: Track, fields: dict[str, Any], size: int, asked: bool) -> Advice | None:
        try:
            if not asked:
                self._checker.note(track, track.events, fields, size)
                return None
            advice = self._checker.check(track, fields)
        except BadRecord:
            return None  # The end counts it.
        except Exception as error:
            self.trouble.warn("check", f"the local check failed: {describe(error)}")
            return None
        if advice:
            track.advised[advice.cue.cue_id] = Advised(advice.cue)
        return advice

    def _pair(self, track: Track, who: Who, cues: tuple[Cue, ...]) -> None:
        """The engine's twin of a local cue is not delivered again, and inherits its answers."""
        for advised in track.advised.values():
            twin = None if advised.twin_id else next(filter(advised.is_twin, cues), None)
            if twin is None:
                continue
            advised.twin_id = twin.cue_id
            if twin.cue_id != advised.cue.cue_id:
                for answer in advised.answers:
                    self._report(track, who._replace(agent_id=twin.agent_id), twin.cue_id, answer)

    def _report(self, track: Track, who: Who, cue_id: str, given: dict[str, Any]) -> None:
        if cue_id not in track.delivered and given["type"] != "cue_outcome":
            track.delivered[cue_id] = who.agent_id
        draft = Draft({**given, "cue_id": cue_id})
        self._address(who, draft.fields)
        self.end.send(track, draft)


def _last_cue(track: Track, who: Who) -> str:
    for cue_id, agent_id in reversed([*track.delivered.items()]):
        if agent_id == who.agent_id:
            return cue_id
    raise BadRecord("missing-field", "cue_id: this agent has had no cue to answer")


def _after_fork() -> None:
    for dispatcher in _dispatchers:
        dispatcher.forked()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)
