"""A model as the producers see it: it answers in time or fails, and is left alone after failing."""

import asyncio
import random
import time
from collections.abc import Callable
from typing import Final

from inner_speech.reflection.models import prompts, replies
from inner_speech.reflection.models.apis import Completion, Endpoint, Failure
from inner_speech.reflection.models.prompts import Prompt
from inner_speech.reflection.models.settings import ModelSettings
from inner_speech.reflection.trouble import log

_LONGEST_PAUSE: Final = 60
_LONGEST_RETRY_AFTER: Final = 3_600
_LEAST_ROOM: Final = 600
_REMEDIES: Final = {
    401: "check INNER_SPEECH_MODEL_KEY",
    403: "check INNER_SPEECH_MODEL_KEY",
    404: "check the model's URL, name and API",
}


class Backoff:
    """After a failure nothing is sent for a while, and then one call at a time until one works."""

    def __init__(self) -> None:
        self.failures = 0
        self._until = 0.0

    def allows(self, now: float, running: int) -> bool:
        return now >= self._until and not (self.failures and running)

    def failed(self, now: float, retry_after: float | None) -> float:
        # Calls that were under way together met one outage, not several.
        self.failures += now >= self._until
        pause = min(2.0 ** min(self.failures - 1, 10), _LONGEST_PAUSE) * random.uniform(1, 1.25)
        if retry_after is not None and retry_after > 0:
            pause = max(pause, min(retry_after, _LONGEST_RETRY_AFTER))
        self._until = max(self._until, now + pause)
        return self._until - now

    def worked(self) -> None:
        self.failures = 0


class Model:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        self.backoff = Backoff()
        self.room = prompts.ROOM
        """Shrinks if the server says that a prompt is too long for it."""
        self._endpoint = Endpoint(settings)
        # 0: a schema with bounds. 1: a plain one, which Anthropic can compile once. 2: none.
        self._laxity = 0 if settings.api == "openai" else 1

    async def close(self) -> None:
        await self._endpoint.close()

    async def ask(
        self, write: Callable[[int], Prompt], reply: type[replies.Reply], seconds: float
    ) -> tuple[Prompt, Completion]:
        """`write` makes the prompt for a given room. Raises `Failure`."""
        try:
            try:
                async with asyncio.timeout(min(seconds, self.settings.timeout)):
                    answered = await self._negotiate(write, reply)
            except TimeoutError:
                raise Failure("timeout") from None
        except Failure as failure:
            if failure.cause == "too-long":
                log.warning("a task's goal and constraints do not fit in the model's context")
            else:
                pause = self.backoff.failed(time.monotonic(), failure.retry_after)
                remedy = _REMEDIES.get(failure.status, "rules go on cueing")
                log.warning("the model call failed: %s; pausing %.0f s; %s", failure, pause, remedy)
            raise
        if self.backoff.failures:
            log.info("the model answers again")
        self.backoff.worked()
        return answered

    async def _negotiate(
        self, write: Callable[[int], Prompt], reply: type[replies.Reply]
    ) -> tuple[Prompt, Completion]:
        """Asks for less until the server accepts, and remembers only what then worked."""
        room, laxity = self.room, self._laxity
        while True:
            prompt = write(room)
            refs = None if laxity else prompt.refs
            schema = replies.schema_of(reply, refs) if laxity < 2 else None
            try:
                completion = await self._endpoint.complete(prompt, schema)
            except Failure as failure:
                if failure.cause == "too-long" and room > _LEAST_ROOM:
                    room //= 2
                elif failure.cause == "refused" and failure.status in (400, 422) and laxity < 2:
                    laxity += 1
                else:
                    raise
            else:
                # One task with a very long goal must not shrink the prompts of all others.
                if len(prompt.user) < 2 * room:
                    self.room = room
                self._laxity = laxity
                return prompt, completion
