"""The reflector in an agent's own process.

Invariants:
- The agent's threads only append to one queue and take from one mailbox. All else, the model call
  above all, happens on the reflector's own thread.
- That thread never touches a workspace. An offer waits until its task is next used.
"""

import asyncio
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Final, NamedTuple

from cachetools import FIFOCache

from inner_speech import os_errors
from inner_speech.protocol import (
    Event,
    MemoryCandidate,
    Offer,
    Outcome,
    Policy,
    Reflection,
    Request,
)
from inner_speech.reflection.agents import Agents, deliveries, happenings
from inner_speech.reflection.metrics import Metrics
from inner_speech.reflection.models.budgets import Charge
from inner_speech.reflection.models.client import Model
from inner_speech.reflection.models.settings import ModelSettings, ReflectorError
from inner_speech.reflection.notebook import KINDS, Notebook
from inner_speech.reflection.producers import TURN_SECONDS, Producers
from inner_speech.reflection.producers.in_force import InForce
from inner_speech.reflection.tasks import TaskHistories, TaskKey
from inner_speech.reflection.trouble import contained, log

_MOST_QUEUED: Final = 2_000
_OFFERS_A_TASK: Final = 32
_MOST_OFFERS: Final = 10_000


class _Applied(NamedTuple):
    event: Event
    revision: int
    received: float
    request: Request | None
    is_fresh: bool


class Reflector:
    """The monologue, the observer and advice, for one client: `connect(reflector=Reflector(...))`.

    Raises `ReflectorError`, a `ValueError`, if it is given something that can never work.

    Args:
        model_url: as `http://127.0.0.1:11434/v1`. By default INNER_SPEECH_MODEL_URL.
        model: the model's name. By default INNER_SPEECH_MODEL.
        api: `openai` or `anthropic`. By default INNER_SPEECH_MODEL_API, or as the URL suggests.
        key: by default INNER_SPEECH_MODEL_KEY.
        notes: a folder in which notes outlast the process. By default they do not.
        timeout: the most seconds that a call may take.
        reply_tokens: the most tokens in a reply, a model's hidden reasoning included. By default
            600, and more for a model whose replies are cut off.
        token_parameter: `max_tokens` or `max_completion_tokens`. By default
            INNER_SPEECH_MODEL_TOKEN_PARAMETER, or whichever the server takes.
        extra: more parameters for each request. By default INNER_SPEECH_MODEL_EXTRA.
    """

    def __init__(
        self,
        model_url: str | None = None,
        model: str | None = None,
        *,
        api: str | None = None,
        key: str | None = None,
        notes: str | os.PathLike[str] | None = None,
        timeout: float = 60,
        reply_tokens: int | None = None,
        token_parameter: str | None = None,
        extra: Mapping[str, Any] | str | None = None,
    ) -> None:
        self._settings = ModelSettings.load(
            model_url,
            model,
            api,
            key,
            timeout,
            reply_tokens=reply_tokens,
            token_parameter=token_parameter,
            extra=extra,
        )
        self._notebook = None if notes is None else Notebook(Path(notes).expanduser())
        try:
            if self._notebook:
                self._notebook.tidy()
        except OSError as error:
            raise ReflectorError(
                f"cannot keep notes in {str(notes)!r}: {os_errors.explain(error)}"
            ) from None

    def _serve(self, policy: Policy) -> "RunningReflector":
        """For `connect`."""
        return RunningReflector(self._settings, policy, self._notebook)


class RunningReflector:
    """A reflector at work beside one engine. No method blocks or raises."""

    def __init__(self, settings: ModelSettings, policy: Policy, notebook: Notebook | None) -> None:
        self._settings, self._policy = settings, policy
        self._notebook, self._in_force = notebook, InForce(policy)
        self._closed = False
        # Here, since a fork in the middle of another thread's import would leave it half done.
        self._model: Model | None = Model(settings)
        self._begin()

    def _begin(self) -> None:
        self._queue: deque[_Applied | Outcome] = deque(maxlen=_MOST_QUEUED)
        self._lock = threading.Lock()
        self._mailbox: FIFOCache[TaskKey, list[tuple[Offer, float]]] = FIFOCache(_MOST_OFFERS, len)
        self._expected: FIFOCache[str, list[Callable[[], object]]] = FIFOCache(_MOST_OFFERS)
        self._arrivals = self._arrivals_seen = 0
        """Events that may have a whisper brought over: those noted, and those dealt with."""
        self._last_arrival: FIFOCache[TaskKey, int] = FIFOCache(_MOST_QUEUED)
        self._catching_up: list[Callable[[], object]] = []
        self._thread = threading.Thread(
            target=self._run, name="inner-speech-reflector", daemon=True
        )
        self._thread.start()

    @property
    def present(self) -> bool:
        return not self._closed and self._thread.is_alive()

    def note(
        self,
        event: Event,
        revision: int,
        received: float,
        request: Request | None = None,
        is_fresh: bool = True,
    ) -> None:
        """Takes in a redacted event that the engine has applied, and the request that it led to."""
        if not self._closed:
            self._queue.append(_Applied(event, revision, received, request, is_fresh))
            if self._is_arrival(event, revision):
                with self._lock:
                    self._last_arrival[event.task] = self._arrivals = self._arrivals + 1

    def answered(self, outcome: Outcome) -> None:
        """Whoever answers a whisper has heard it."""
        if not self._closed:
            self._queue.append(outcome)

    @property
    def queued(self) -> int:
        return len(self._queue)

    def offers(self, task: TaskKey) -> list[tuple[Offer, float]]:
        """What has come for the task since the last call, each with the time that it came."""
        with self._lock:
            return self._mailbox.pop(task, [])

    def expect(self, task: TaskKey, request_id: str, then: Callable[[], object]) -> None:
        """Calls `then`, from any thread, once `offers` has the answer to the request."""
        with self._lock:
            if all(offer.offer_id != request_id for offer, _ in self._mailbox.get(task, ())):
                self._expected.setdefault(request_id, []).append(then)
                return
        then()

    def may_bring_over(self, task: TaskKey) -> bool:
        """Whether a whisper from before a restart, or from another task, may be on its way."""
        with self._lock:
            return self.present and self._last_arrival.get(task, 0) > self._arrivals_seen

    def catch_up(self, then: Callable[[], object]) -> None:
        """Calls `then` once `offers` has all that needs no model."""
        with self._lock:
            self._catching_up.append(then)

    def close(self) -> None:
        self._closed = True

    def forked(self) -> None:
        # Two processes must not rewrite the same files, nor share a connection.
        self._notebook = self._model = None
        if not self._closed:
            self._begin()

    def _is_arrival(self, event: Event, revision: int) -> bool:
        own = self._in_force.policy_for(event.task[0]).monologue
        if own.memory == "conversation":
            return own.enabled and revision == 1 and self._notebook is not None
        begins_turn = event.type == "task_started" or getattr(event, "role", "") == "user"
        return own.enabled and (revision == 1 or begins_turn)

    def _run(self) -> None:
        try:
            asyncio.run(self._work())
        except Exception as error:
            log.error("the reflector has stopped, and rules go on: %s", type(error).__name__)

    async def _work(self) -> None:
        tasks, agents, model = TaskHistories(), Agents(), self._model or Model(self._settings)
        producers = Producers(model, self._policy, self._post, Metrics())
        if self._notebook:
            for note in (note for kind in KINDS for note in self._notebook.read(kind)):
                agents.remember(note)
        try:
            while not self._closed or self._queue:
                with self._lock:
                    arrivals, waiting, self._catching_up = self._arrivals, self._catching_up, []
                for _ in range(len(self._queue)):
                    with contained():
                        self._apply(self._queue.popleft(), tasks, agents, producers)
                if self._closed:
                    break  # The last deliveries are in the notes, so none is made again.
                producers.turn([agents])
                self._arrivals_seen = arrivals
                for then in waiting:
                    then()
                self._write(Notebook.tidy)
                await asyncio.sleep(TURN_SECONDS)
        finally:
            await producers.stop()
            await model.close()

    def _apply(
        self,
        applied: _Applied | Outcome,
        tasks: TaskHistories,
        agents: Agents,
        producers: Producers,
    ) -> None:
        if not isinstance(applied, _Applied):
            for heard in deliveries(applied, tasks, time.time()):
                producers.monologue.take(agents, heard, True)
            return
        event, revision, received, request, is_fresh = applied
        task, entry = tasks.note(event, received, self._policy.workspace, revision=revision)
        if entry and producers.monologue.follows(event.task):
            for happening in happenings(event.task[0], task, entry):
                producers.monologue.take(agents, happening, is_fresh)
        if request:
            producers.requests.ask(request, tasks)

    def _post(self, result: Offer | Reflection | MemoryCandidate | Charge) -> None:
        if isinstance(result, Offer):
            if result.result == "nothing":
                return  # Only a worker keeps count of tokens.
            with self._lock:
                waiting = [*(self._mailbox.get(result.task) or ()), (result, time.time())]
                del waiting[:-_OFFERS_A_TASK]
                self._mailbox[result.task] = waiting
                expectant = self._expected.pop(result.offer_id, [])
            for then in expectant:
                then()
        elif not isinstance(result, Charge):
            self._write(lambda notebook: notebook.add(result))

    def _write(self, change: Callable[[Notebook], None]) -> None:
        try:
            if self._notebook:
                change(self._notebook)
        except OSError as error:
            log.warning("could not write the notes: %s", error.strerror)
