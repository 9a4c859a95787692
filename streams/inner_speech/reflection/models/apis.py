"""One request to a model, through its provider's own library. Retrying is the caller's business.

Nothing that a server says goes into an error: it may quote the key or the prompt.
"""

import json
import re
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from importlib import import_module
from typing import Any, Final, Literal, NamedTuple

from inner_speech.reflection.models.prompts import Prompt
from inner_speech.reflection.models.settings import ModelSettings

Cause = Literal["throttled", "unavailable", "timeout", "refused", "too-long", "malformed"]

_BODY_BYTES: Final = 1024 * 1024
_LOOPBACK: Final = ("127.0.0.1", "::1", "localhost")
_TOO_LONG: Final = re.compile(r"context[ _](?:size|length|window)|prompt is too long", re.I)


class Failure(Exception):
    def __init__(self, cause: Cause, status: int = 0, retry_after: float | None = None) -> None:
        super().__init__(f"{cause} (HTTP {status})" if status else cause)
        self.cause, self.status, self.retry_after = cause, status, retry_after


class Completion(NamedTuple):
    text: str
    input_tokens: int
    output_tokens: int


def estimate(text: str) -> int:
    """Tokens, on the high side."""
    return len(text.encode(errors="replace")) // 3 + 1


class Endpoint:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._library = library = import_module(settings.api)
        client = library.AsyncOpenAI if settings.api == "openai" else library.AsyncAnthropic
        self._client = client(
            base_url=settings.url,
            # Never None, or the library would look for credentials of its own.
            api_key=settings.key or "none",
            max_retries=0,
            timeout=settings.timeout,
            http_client=library.DefaultAsyncHttpxClient(
                follow_redirects=False,
                trust_env=settings.host not in _LOOPBACK,
            ),
        )
        # Each library imports much on first use, which no call should have to wait for.
        resource = (
            self._client.chat.completions if settings.api == "openai" else self._client.messages
        )
        self._create = resource.with_streaming_response.create

    async def close(self) -> None:
        await self._client.close()

    async def complete(self, prompt: Prompt, schema: dict[str, Any] | None) -> Completion:
        """Raises `Failure`."""
        library, openai = self._library, self._settings.api == "openai"
        request = self._chat(prompt, schema) if openai else self._messages(prompt, schema)
        try:
            async with self._create(model=self._settings.name, **request) as response:
                body = await _bounded(response.iter_bytes())
        except Failure:
            raise
        except library.APIStatusError as error:
            raise _refusal(error.status_code, error.response.headers, str(error)) from None
        except library.APITimeoutError:
            raise Failure("timeout") from None
        except Exception:  # The libraries let their transport's own errors out of a body.
            raise Failure("unavailable") from None
        try:
            return _completion(json.loads(body), prompt, openai)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise Failure("malformed") from None

    def _chat(self, prompt: Prompt, schema: dict[str, Any] | None) -> dict[str, Any]:
        # OpenAI's newer models refuse the older name, which is the only one that others all know.
        newer = self._settings.host.endswith((".openai.com", ".azure.com"))
        request: dict[str, Any] = {
            "messages": [
                {"role": "system", "content": prompt.system},
                {"role": "user", "content": prompt.user},
            ],
            "max_completion_tokens" if newer else "max_tokens": self._settings.reply_tokens,
        }
        if schema:
            named = {"name": "reply", "strict": True, "schema": schema}
            request["response_format"] = {"type": "json_schema", "json_schema": named}
        return request

    def _messages(self, prompt: Prompt, schema: dict[str, Any] | None) -> dict[str, Any]:
        request: dict[str, Any] = {
            "system": prompt.system,
            "messages": [{"role": "user", "content": prompt.user}],
            "max_tokens": self._settings.reply_tokens,
        }
        if schema:
            request["output_config"] = {"format": {"type": "json_schema", "schema": schema}}
        return request


async def _bounded(chunks: AsyncIterator[bytes]) -> bytes:
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > _BODY_BYTES:
            raise Failure("malformed")
    return bytes(body)


def _completion(body: Any, prompt: Prompt, openai: bool) -> Completion:
    if openai:
        text = body["choices"][0]["message"]["content"] or ""
        names = ("prompt_tokens", "completion_tokens")
    else:
        text = "".join(block["text"] for block in body["content"] if block["type"] == "text")
        names = ("input_tokens", "output_tokens")
    # A server that reports no usage must not make its calls free.
    guesses = (estimate(prompt.system + prompt.user), estimate(text))
    reported = map((body.get("usage") or {}).get, names)
    counts = zip(reported, guesses, strict=True)
    return Completion(text, *(n if type(n) is int and 0 < n < 10**7 else x for n, x in counts))


def _refusal(status: int, headers: Mapping[str, str], said: str) -> Failure:
    if status == 429:
        return Failure("throttled", status, _retry_after(headers))
    if status == 413 or _TOO_LONG.search(said):
        return Failure("too-long", status)
    if status >= 500 or status == 408:
        return Failure("unavailable", status, _retry_after(headers))
    return Failure("refused", status)


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return float(value)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return None
