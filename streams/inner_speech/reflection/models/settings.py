"""Which model to ask, and how. There is no default: without one, nothing is sent anywhere."""

import os
from dataclasses import dataclass, field
from importlib.util import find_spec
from typing import Final, Literal, Self
from urllib.parse import urlsplit

from inner_speech.protocol import limits

Api = Literal["openai", "anthropic"]

# A provider's own variable is used for that provider alone, or its key would go to any server.
_KEY_VARIABLES: Final = {
    "api.openai.com": "OPENAI_API_KEY",
    "api.anthropic.com": "ANTHROPIC_API_KEY",
}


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
    reply_tokens: int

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
        reply_tokens: int = 600,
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
        if not usable or not parts.hostname or parts.username or parts.query or " " in url:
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
        if not (0 < timeout <= 600 and 1 <= concurrency <= 256 and reply_tokens >= 100):
            raise ReflectorError(
                "give a time-out of up to 600 seconds, 1 to 256 calls at once, and at least 100 "
                "tokens for a reply"
            )
        path = parts.path.rstrip("/").removesuffix("/chat/completions").removesuffix("/messages")
        root = f"{parts.scheme}://{parts.netloc}"
        if api == "anthropic":
            url = root + path.removesuffix("/v1")
            return cls(url, name, "anthropic", key, timeout, concurrency, reply_tokens)
        return cls(root + (path or "/v1"), name, "openai", key, timeout, concurrency, reply_tokens)


def _setting(given: str | None, name: str) -> str:
    return (os.environ.get(f"INNER_SPEECH_{name}", "") if given is None else given).strip()
