"""What the Kafka and HTTP ends share: a buffer, and a thread that empties it.

Invariants:
- The agent's thread only adds to the buffer. Validating, redacting, encoding and all I/O happen
  on the end's own thread.
- One batch is on its way at a time, and is sent again until it has arrived, so order is kept.
- Every record arrives or is counted as dropped. Every future that is handed out gets a result.
"""

import asyncio
import random
import threading
from abc import abstractmethod
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, Final, Generic, TypeVar

from inner_speech.backoff import Backoff, retry
from inner_speech.client.claims import new_id
from inner_speech.client.drafts import Draft
from inner_speech.client.ends.background import Background
from inner_speech.client.ends.base import End
from inner_speech.client.ends.buffer import Buffer
from inner_speech.client.track import Track
from inner_speech.client.trouble import TroubleLog, describe

E = TypeVar("E")
T = TypeVar("T")

_LINGER_SECONDS: Final = 0.02
_MOST_REQUESTS: Final = 10_000


class Away(Exception):
    """The batch did not arrive, and may later. The message is safe to log."""

    def __init__(self, why: str, retry_after: float = 0) -> None:
        super().__init__(why)
        self.retry_after = retry_after


class RemoteEnd(End, Generic[E]):
    """`E` is an encoded record."""

    is_remote = True

    def __init__(self, trouble: TroubleLog) -> None:
        self._trouble = trouble
        self._closed: Future[bool] | None = None
        self._reset()
        self._start()

    @abstractmethod
    def _encode(self, draft: Draft) -> E:
        """Raises `BadRecord`."""

    @abstractmethod
    async def _deliver(self, batch: list[E]) -> None:
        """Returns once the batch has arrived. If it raises, `batch` holds what has not."""

    @abstractmethod
    async def _disconnect(self) -> None: ...

    def _reset(self) -> None:
        """Sets all that belongs to one process."""
        self._background: Background | None = None
        self._starting = threading.RLock()
        self._buffer = Buffer()
        self._taker = new_id()
        """In whose name cues are reserved. It may ask for the same one again."""
        self._batch: list[E] = []
        self._arrived = 0
        """The number of the last draft that needs nothing more."""
        self._asleep = True
        self._closing = False
        self._work, self._hurry, self._stop = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._progress = asyncio.Condition()
        self._requests: set[asyncio.Task[Any]] = set()

    # On any thread.

    def send(self, track: Track, draft: Draft) -> None:
        if self._closed:
            self._trouble.drop("closed", "the client has been closed")
            return
        if dropped := self._buffer.add(draft):
            self._trouble.drop("buffer-full", "records are not leaving fast enough", dropped)
        if self._asleep:
            self._asleep = False
            self._start().call(self._work.set)

    def flush(self) -> Future[bool] | None:
        if self._closed:
            return self._closed
        last = self._buffer.added
        return self._request(lambda: self._sent(last), False) if last > self._arrived else None

    def close(self, timeout: float) -> Future[bool] | None:
        with self._starting:
            first = self._closed is None
            closed = self._closed = self._closed or Future()
            # A later call may bring the end forward.
            begun = self._background and self._background.call(self._begin_closing, timeout)
            if first and not begun:
                closed.set_result(not self._buffer)
        return closed

    def forked(self) -> None:
        if self._background:
            self._background.abandon(vars(self).copy())
        if self._closed:
            self._closed = Future()
            self._closed.set_result(True)
        self._reset()

    def _start(self) -> Background:
        with self._starting:
            self._background = self._background or Background(self._run, self.flush, self.close)
            return self._background

    def _request(self, work: Callable[[], Awaitable[T]], otherwise: T) -> Future[T]:
        """Has the end's thread do `work`. `otherwise` is the result if it does not finish."""
        future: Future[T] = Future()

        def finish(task: asyncio.Task[T]) -> None:
            self._requests.discard(task)
            failed = task.cancelled() or task.exception() is not None
            future.set_result(otherwise if failed else task.result())

        def begin() -> None:
            task = asyncio.ensure_future(work())
            self._requests.add(task)
            task.add_done_callback(finish)

        busy = self._closed or len(self._requests) >= _MOST_REQUESTS
        if busy or not self._start().call(begin):
            future.set_result(otherwise)
        return future

    # On the end's thread.

    async def _sent(self, number: int) -> bool:
        """Waits until the drafts up to that one have left, and spares them the linger."""
        if number > self._arrived:
            self._hurry.set()
            async with self._progress:
                await self._progress.wait_for(lambda: self._arrived >= number)
        return True

    def _begin_closing(self, timeout: float) -> None:
        self._closing = True
        self._hurry.set()
        self._work.set()
        asyncio.get_running_loop().call_later(max(0, timeout), self._stop.set)

    async def _run(self) -> None:
        sending = asyncio.create_task(self._keep_sending())
        sending.add_done_callback(lambda _: self._stop.set())
        await self._stop.wait()
        for task in (sending, *self._requests):
            task.cancel()
        if left := len(self._batch) + len(self._buffer):
            self._trouble.drop("closed", "they had not been sent when the client closed", left)
        try:
            # Briefly, so that a connection to a live peer is not left open at exit.
            leaving = asyncio.create_task(self._leave(sending))
            await asyncio.wait([leaving], timeout=0.2)
        finally:
            if self._closed:
                self._closed.set_result(not left)
        await asyncio.wait([leaving], timeout=10)

    async def _leave(self, sending: asyncio.Task[None]) -> None:
        await asyncio.wait([sending])
        await self._disconnect()

    async def _keep_sending(self) -> None:
        while True:
            self._work.clear()
            self._asleep = True  # Before looking, or a record added in between would lie there.
            if not self._buffer:
                if self._closing:
                    return
                await self._work.wait()
            self._asleep = False
            with suppress(TimeoutError):
                async with asyncio.timeout(0 if self._closing else _LINGER_SECONDS):
                    await self._hurry.wait()
            self._hurry.clear()
            # Records that come meanwhile wait for company, unless someone waits for them.
            last = self._buffer.added
            while self._arrived < last and (drafts := self._buffer.take()):
                self._encode_all(drafts)
                if self._batch and not await self._deliver_in_the_end():
                    return
                async with self._progress:
                    self._arrived = drafts[-1].number
                    self._progress.notify_all()

    def _encode_all(self, drafts: list[Draft]) -> None:
        for draft in drafts:
            try:
                self._batch.append(self._encode(draft))
            except Exception as error:
                self._trouble.invalid(error)
            draft.fields = {}

    async def _deliver_in_the_end(self) -> bool:
        """False if the client is closing and the other side is not there."""
        # Each client has its own pace, so that a fleet does not come back all at once.
        return await retry(self._try, Away, backoff=Backoff(0.1, random.uniform(0.75, 1.25)))

    async def _try(self) -> bool:
        last_try = self._closing
        try:
            await self._deliver(self._batch)
        except Exception as error:
            away = error if isinstance(error, Away) else Away(describe(error))
            self._trouble.warn("away", f"keeping records to send later: {away}")
            if last_try and not away.retry_after:
                return False
            await asyncio.sleep(away.retry_after * random.uniform(1, 1.25))
            raise away from None
        self._batch = []
        return True
