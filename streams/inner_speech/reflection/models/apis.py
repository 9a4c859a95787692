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

from inner_speech.formats import content
from inner_speech.reflection.models.prompts import Prompt
from inner_speech.reflection.models.settings import ModelSettings

Cause = Literal[
    "throttled", "unavailable", "timeout", "refused", "too-long", "malformed", "declined", "cut-off"
]
Objection = Literal["schema", "token-parameter", "unknown"]

_BODY_BYTES: Final = 1024 * 1024
_LOOPBACK: Final = ("127.0.0.1", "::1", "localhost")
_TOO_LONG: Final = re.compile(r"context[ _](?:size|length|window)|prompt is too long", re.I)
_FILTERED: Final = re.compile(
    r"content[ _-]?(?:filter|policy|management|moderation)|responsibleai|invalid_prompt|flagged"
    r"|guardrail|\bsafety\b|usage polic",
    re.I,
)
_OBJECTIONS: Final[dict[Objection, re.Pattern[str]]] = {
    "token-parameter": re.compile(r"max_completion_tokens"),
    "schema": re.compile(r"response_format|output_config|schema|grammar|structured", re.I),
}
_ENDINGS: Final[dict[str, Cause]] = {
    **dict.fromkeys(("length", "max_tokens", "model_context_window_exceeded"), "cut-off"),
    **dict.fromkeys(("content_filter", "refusal"), "declined"),
}
_PLAIN_HEADERS: Final = {
    "accept": "application/json",
    "content-type": "application/json",
    "user-agent": "inner-speech",
    "x-stainless-raw-response": "stream",  # The libraries read this one back.
}
_ANTHROPIC_VERSION: Final = "2023-06-01"


class ModelFailure(Exception):
    def __init__(self, cause: Cause, status: int = 0, retry_after: float | None = None) -> None:
        super().__init__(f"{cause} (HTTP {status})" if status else cause)
        self.cause, self.status, self.retry_after = cause, status, retry_after
        self.objection: Objection | None = None
        """What the server found wrong with a bad request."""
        self.billed: tuple[int, int] | None = None
        """The tokens read and written, if the model did answer."""


class Shape(NamedTuple):
    """How a reply is asked for."""

    schema: dict[str, Any] | None
    token_parameter: str
    tokens: int


class Completion(NamedTuple):
    text: str
    input_tokens: int
    output_tokens: int
    ending: Cause | None = None
    """If it did not come to its own end."""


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
                event_hooks={"request": [self._set_headers]},
            ),
        )
        # Each library imports much on first use, which no call should have to wait for.
        resource = (
            self._client.chat.completions if settings.api == "openai" else self._client.messages
        )
        self._create = resource.with_streaming_response.create

    async def close(self) -> None:
        await self._client.close()

    async def _set_headers(self, request: Any) -> None:
        """The libraries add headers from their providers' variables, whatever the URL is."""
        settings = self._settings
        if not settings.is_providers_own:
            request.headers.clear()
            request.headers["host"] = request.url.netloc.decode()
            request.headers["content-length"] = str(len(request.content))
            request.headers.update(_PLAIN_HEADERS)
            if settings.api == "openai":
                request.headers["authorization"] = f"Bearer {settings.key or 'none'}"
            else:
                request.headers["x-api-key"] = settings.key or "none"
                request.headers["anthropic-version"] = _ANTHROPIC_VERSION
        request.headers.update(settings.headers)

    async def complete(self, prompt: Prompt, shape: Shape) -> Completion:
        """Raises `ModelFailure`."""
        library, openai = self._library, self._settings.api == "openai"
        request = _chat(prompt, shape) if openai else _messages(prompt, shape)
        request |= {"model": self._settings.name, "extra_body": self._settings.extra}
        try:
            async with self._create(**request) as response:
                body = await _bounded(response.iter_bytes())
        except ModelFailure:
            raise
        except library.APIStatusError as error:
            said = f"{error} {error.body}"
            raise _refusal(error.status_code, error.response.headers, said) from None
        except library.APITimeoutError:
            raise ModelFailure("timeout") from None
        except Exception:  # The libraries let their transport's own errors out of a body.
            raise ModelFailure("unavailable") from None
        try:
            completion = _completion(json.loads(body), prompt, openai)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise ModelFailure("malformed") from None
        # A server knows the keys that it is sent, and no pattern would know them for secrets.
        for secret in self._settings.secrets:
            completion = completion._replace(text=completion.text.replace(secret, "[redacted]"))
        return completion


def _chat(prompt: Prompt, shape: Shape) -> dict[str, Any]:
    request: dict[str, Any] = {
        "messages": [
            {"role": "system", "content": prompt.system},
            {"role": "user", "content": prompt.user},
        ],
        shape.token_parameter: shape.tokens,
    }
    if shape.schema:
        named = {"name": "reply", "strict": True, "schema": shape.schema}
        request["response_format"] = {"type": "json_schema", "json_schema": named}
    return request


def _messages(prompt: Prompt, shape: Shape) -> dict[str, Any]:
    request: dict[str, Any] = {
        "system": prompt.system,
        "messages": [{"role": "user", "content": prompt.user}],
        "max_tokens": shape.tokens,
    }
    if shape.schema:
        request["output_config"] = {"format": {"type": "json_schema", "schema": shape.schema}}
    return request


async def _bounded(chunks: AsyncIterator[bytes]) -> bytes:
    body = bytearray()
    async for chunk in chunks:
        body += chunk
        if len(body) > _BODY_BYTES:
            raise ModelFailure("malformed")
    return bytes(body)


def _completion(body: Any, prompt: Prompt, openai: bool) -> Completion:
    if openai:
        choice = body["choices"][0]
        message = content.fields(choice.get("message"))
        said, reason = message.get("content"), choice.get("finish_reason")
        if message.get("refusal") or any(p.get("type") == "refusal" for p in content.entries(said)):
            reason = "refusal"
        names = ("prompt_tokens", "completion_tokens")
    else:
        said, reason = list(body["content"]), body.get("stop_reason")
        names = ("input_tokens", "output_tokens")
    text = "".join(map(content.words, said if isinstance(said, list) else [said]))
    # A server that reports no usage must not make its calls free.
    guesses = (estimate(prompt.system + prompt.user), estimate(text))
    reported = map((body.get("usage") or {}).get, names)
    counts = zip(reported, guesses, strict=True)
    read, written = (n if type(n) is int and 0 < n < 10**7 else guess for n, guess in counts)
    return Completion(text, read, written, _ENDINGS.get(str(reason)))


def _refusal(status: int, headers: Mapping[str, str], said: str) -> ModelFailure:
    if status == 429:
        return ModelFailure("throttled", status, _retry_after(headers))
    if status == 413 or _TOO_LONG.search(said):
        return ModelFailure("too-long", status)
    if status >= 500 or status == 408:
        return ModelFailure("unavailable", status, _retry_after(headers))
    if status in (400, 403, 422, 451) and _FILTERED.search(said):
        return ModelFailure("declined", status)
    if status not in (400, 422):
        return ModelFailure("refused", status)
    failure = ModelFailure("refused", status)
    named = (name for name, pattern in _OBJECTIONS.items() if pattern.search(said))
    failure.objection = next(named, "unknown")
    return failure


def _retry_after(headers: Mapping[str, str]) -> float | None:
    value = headers.get("retry-after", "")
    with suppress(ValueError):
        return float(value)
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(value).timestamp() - time.time()
    return None
