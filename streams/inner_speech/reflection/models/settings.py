"""Which model to ask, and how. There is no default: without one, nothing is sent anywhere."""

import json
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Any, Final, Literal, Self
from urllib.parse import urlsplit

from inner_speech.protocol import limits

Api = Literal["openai", "anthropic"]

# A provider's own variable is used for that provider alone, or its key would go to any server.
_KEY_VARIABLES: Final = {
    "api.openai.com": "OPENAI_API_KEY",
    "api.anthropic.com": "ANTHROPIC_API_KEY",
}
TOKEN_PARAMETERS: Final = ("max_tokens", "max_completion_tokens")
_AZURE: Final = re.compile(r"\.(?:openai|cognitiveservices|services\.ai)\.azure\.(?:com|us|cn)$")
_HEADER: Final = re.compile(r"([A-Za-z0-9_-]+): *([!-~][ -~]*)")
_OURS: Final = ("model", "messages", "system", "stream", "n", *TOKEN_PARAMETERS)
_SECRET_CHARACTERS: Final = 8


class ReflectorError(ValueError):
    """The reflector was given something that can never work. The message has cause and remedy."""


@dataclass(frozen=True)
class ModelSettings:
    url: str
    name: str
    api: Api
    key: str = field(repr=False)
    timeout: float
    concurrency: int
    reply_tokens: int | None
    token_parameter: str
    extra: dict[str, Any] = field(repr=False)
    headers: dict[str, str] = field(repr=False)

    @property
    def is_providers_own(self) -> bool:
        return self.url.startswith(f"https://api.{self.api}.com") and self.host in _KEY_VARIABLES

    @property
    def secrets(self) -> list[str]:
        words = (word for value in (self.key, *self.headers.values()) for word in value.split())
        return [word for word in words if len(word) >= _SECRET_CHARACTERS]

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @classmethod
    def load(
        cls,
        url: str | None = None,
        name: str | None = None,
        api: str | None = None,
        key: str | None = None,
        timeout: float = 60,
        concurrency: int = 4,
        reply_tokens: int | None = None,
        token_parameter: str | None = None,
        extra: Mapping[str, Any] | str | None = None,
    ) -> Self:
        """What is not given comes from `INNER_SPEECH_MODEL*`. No error quotes the URL or key."""
        url, name = _setting(url, "MODEL_URL"), _setting(name, "MODEL")
        if not url or not 0 < len(name) <= limits.ID_CHARACTERS:
            raise ReflectorError(
                "no model is configured; give its URL and its name, as --model-url and --model "
                "or as INNER_SPEECH_MODEL_URL and INNER_SPEECH_MODEL"
            )
        try:
            parts = urlsplit(url)
            usable = parts.scheme in ("http", "https") and parts.port != 0 and url.isprintable()
        except ValueError:
            usable = False
        if not usable or not parts.hostname or "@" in parts.netloc or parts.query or " " in url:
            raise ReflectorError(
                "the model's URL must be like http://127.0.0.1:11434/v1, with no password or "
                "query; a key goes in INNER_SPEECH_MODEL_KEY"
            )
        host = parts.hostname
        api = _setting(api, "MODEL_API") or (
            "anthropic" if host == "api.anthropic.com" else "openai"
        )
        if api not in ("openai", "anthropic"):
            raise ReflectorError("the model's API must be openai or anthropic")
        if find_spec(api) is None:
            raise ReflectorError(f"{api} is not installed; run pip install 'inner-speech[reflect]'")
        key = _setting(key, "MODEL_KEY")
        if not key and host in _KEY_VARIABLES and parts.scheme == "https":
            key = os.environ.get(_KEY_VARIABLES[host], "").strip()
            if not key:
                raise ReflectorError(f"{host} needs a key; set {_KEY_VARIABLES[host]}")
        if not (key.isascii() and key.isprintable()):
            raise ReflectorError("the model's key has characters that no key has; copy it again")
        enough = reply_tokens is None or reply_tokens >= 100
        if not (0 < timeout <= 600 and 1 <= concurrency <= 256 and enough):
            raise ReflectorError(
                "give a time-out of up to 600 seconds, 1 to 256 calls at once, and at least 100 "
                "tokens for a reply"
            )
        token_parameter = _setting(token_parameter, "MODEL_TOKEN_PARAMETER")
        if token_parameter not in ("", *TOKEN_PARAMETERS):
            raise ReflectorError(f"the token parameter must be {' or '.join(TOKEN_PARAMETERS)}")
        return cls(
            f"{parts.scheme}://{parts.netloc}{_path(parts.path, host, api)}",
            name,
            "openai" if api == "openai" else "anthropic",
            key,
            timeout,
            concurrency,
            reply_tokens,
            token_parameter,
            _extra(extra),
            _headers(),
        )


def _path(given: str, host: str, api: str) -> str:
    """The one to which the provider's library adds its own."""
    path = given.rstrip("/").removesuffix("/chat/completions").removesuffix("/messages")
    if api == "anthropic":
        return path.removesuffix("/v1") or ("/anthropic" if _AZURE.search(host) else "")
    if _AZURE.search(host) and (path in ("", "/v1", "/openai") or "/deployments/" in path):
        return "/openai/v1"
    return path or "/v1"


def _extra(given: Mapping[str, Any] | str | None) -> dict[str, Any]:
    try:
        text = json.dumps(dict(given)) if isinstance(given, Mapping) else given
        extra = json.loads(_setting(text, "MODEL_EXTRA") or "{}")
    except (ValueError, TypeError, RecursionError):
        extra = None
    if not isinstance(extra, dict):
        raise ReflectorError(
            'the extra parameters must be one JSON object, like {"reasoning_effort": "low"}'
        )
    for name in extra.keys() & set(_OURS):
        raise ReflectorError(f"the extra parameters cannot set {name}; leave it out")
    return extra


def _headers() -> dict[str, str]:
    lines = filter(None, map(str.strip, _setting(None, "MODEL_HEADERS").splitlines()))
    found = [_HEADER.fullmatch(line) for line in lines]
    if not all(found):
        raise ReflectorError("each line of INNER_SPEECH_MODEL_HEADERS must be like Name: value")
    return {header[1]: header[2] for header in found if header}


def _setting(given: str | None, name: str) -> str:
    return (os.environ.get(f"INNER_SPEECH_{name}", "") if given is None else given).strip()
