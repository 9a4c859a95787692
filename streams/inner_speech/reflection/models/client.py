"""A model as the producers see it: it answers in time or fails, and is left alone after failing."""

import asyncio
import random
import time
from collections.abc import Callable
from typing import Final

from inner_speech.reflection.models import prompts, replies
from inner_speech.reflection.models.apis import Completion, Endpoint, ModelFailure, Shape
from inner_speech.reflection.models.prompts import Prompt
from inner_speech.reflection.models.settings import TOKEN_PARAMETERS, ModelSettings
from inner_speech.reflection.trouble import log

_LONGEST_PAUSE: Final = 60
_LONGEST_RETRY_AFTER: Final = 3_600
_LEAST_ROOM: Final = 600
_REPLY_TOKENS: Final = 600
_MOST_REPLY_TOKENS: Final = 8_000
_TRIES_IN_VAIN: Final = 3
_CUT_OFF_PAUSE: Final = 600
"""Each such call is paid for, and the next is unlikely to do better."""
_TOO_FEW_TOKENS: Final = (
    "{} tokens are too few for its reply; raise --reply-tokens, or lower its reasoning with "
    "--model-extra"
)
_REMEDIES: Final = {
    400: "check the model's name, --token-parameter and --model-extra",
    401: "check INNER_SPEECH_MODEL_KEY",
    403: "check INNER_SPEECH_MODEL_KEY",
    404: "check the model's URL, name and API",
}


class CircuitBreaker:
    """After a failure nothing is sent for a while, and then one call at a time until one works."""

    def __init__(self) -> None:
        self.failures = 0
        self._until = 0.0

    def allows(self, now: float, running: int) -> bool:
        return now >= self._until and not (self.failures and running)

    def left(self, now: float) -> float:
        return max(self._until - now, 0)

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
        self.breaker = CircuitBreaker()
        self.room = prompts.ROOM
        """Shrinks if the server says that a prompt is too long for it."""
        self.reply_tokens = settings.reply_tokens or _REPLY_TOKENS
        """Unless it was set, it grows for a model whose replies are cut off."""
        self._most_tokens = settings.reply_tokens or _MOST_REPLY_TOKENS
        self._endpoint = Endpoint(settings)
        # 0: a schema with bounds. 1: a plain one, which Anthropic can compile once. 2: none.
        self._laxity = 0 if settings.api == "openai" else 1
        # OpenAI's newer models refuse the older name, which is the only one that others all know.
        newer = settings.host.endswith((".openai.com", ".azure.com"))
        self._token_parameter = settings.token_parameter or TOKEN_PARAMETERS[newer]
        self._accepted: set[type[replies.Reply]] = set()
        """The replies whose schema the server has taken."""
        self._in_vain = 0
        """Calls in a row that failed, each perhaps for a reason of its own."""

    async def close(self) -> None:
        await self._endpoint.close()

    async def ask(
        self, write: Callable[[int], Prompt], reply: type[replies.Reply], seconds: float
    ) -> tuple[Prompt, Completion]:
        """`write` makes the prompt for a given room. Raises `ModelFailure`."""
        tokens = self.reply_tokens
        try:
            try:
                async with asyncio.timeout(min(seconds, self.settings.timeout)):
                    prompt, completion = await self._negotiate(write, reply)
            except TimeoutError:
                raise ModelFailure("timeout") from None
            ending = completion.ending
            if ending == "declined" or (ending and not replies.is_whole(completion.text)):
                unfinished = ModelFailure(ending)
                unfinished.billed = completion.input_tokens, completion.output_tokens
                raise unfinished
        except ModelFailure as failure:
            self._failed(failure, tokens)
            raise
        if self.breaker.failures:
            log.info("the model answers again")
        self.breaker.worked()
        self._in_vain = 0
        return prompt, completion

    def _failed(self, failure: ModelFailure, tokens: int) -> None:
        """What may be the fault of one prompt does not pause the model for all."""
        if failure.cause == "too-long":
            log.warning("a task's goal and constraints do not fit in the model's context")
            return
        if failure.cause == "declined":
            log.warning("the model, or its provider's filter, declined one prompt")
            return
        if failure.cause == "cut-off" and tokens < self._most_tokens:
            self.reply_tokens = max(self.reply_tokens, min(4 * tokens, self._most_tokens))
            log.warning("a reply was cut off at %d tokens; allowing %d", tokens, self.reply_tokens)
            return
        remedy, wait = _REMEDIES.get(failure.status, "rules go on cueing"), failure.retry_after
        if failure.cause == "cut-off":
            remedy, wait = _TOO_FEW_TOKENS.format(tokens), _CUT_OFF_PAUSE
        if failure.cause == "cut-off" or failure.objection:
            self._in_vain += 1
            if self._in_vain < _TRIES_IN_VAIN:
                log.warning("one model call failed: %s; %s", failure, remedy)
                return
        pause = self.breaker.failed(time.monotonic(), wait)
        log.warning("the model call failed: %s; pausing %.0f s; %s", failure, pause, remedy)

    async def _negotiate(
        self, write: Callable[[int], Prompt], reply: type[replies.Reply]
    ) -> tuple[Prompt, Completion]:
        """Asks for less until the server accepts, and remembers only what then worked."""
        room, laxity, tokens = self.room, self._laxity, self.reply_tokens
        parameter, may_rename = self._token_parameter, not self.settings.token_parameter
        least = self.settings.reply_tokens or _REPLY_TOKENS
        asked_for = tokens
        while True:
            prompt = write(room)
            refs = None if laxity else prompt.refs
            schema = replies.schema_of(reply, refs) if laxity < 2 else None
            try:
                completion = await self._endpoint.complete(prompt, Shape(schema, parameter, tokens))
            except ModelFailure as failure:
                # Not every server says that it is the schema, but one that has taken it would.
                in_doubt = failure.objection == "unknown" and reply not in self._accepted
                if failure.cause == "too-long" and tokens > least:
                    tokens = max(least, tokens // 2)
                elif failure.cause == "too-long" and room > _LEAST_ROOM:
                    room //= 2
                elif failure.objection == "token-parameter" and may_rename:
                    parameter = TOKEN_PARAMETERS[parameter == TOKEN_PARAMETERS[0]]
                    may_rename = False
                elif (failure.objection == "schema" or in_doubt) and laxity < 2:
                    laxity += 1
                else:
                    raise
            else:
                # One task with a very long goal must not shrink the prompts of all others.
                if len(prompt.user) < 2 * room:
                    self.room = room
                    if tokens < asked_for:
                        self.reply_tokens = self._most_tokens = tokens
                self._laxity, self._token_parameter = laxity, parameter
                self._accepted.add(reply)
                return prompt, completion
