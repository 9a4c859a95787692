"""The one description of how to reach Kafka. Every client that we open is built from it."""

import asyncio
import logging
import re
import ssl
from pathlib import Path
from typing import Any, Literal, Self

from aiokafka.abc import AbstractTokenProvider
from aiokafka.helpers import create_ssl_context
from pydantic import Field, FilePath, SecretStr, field_validator, model_validator

from inner_speech.bus.errors import BusError
from inner_speech.bus.topics import Stage, Topic
from inner_speech.environment import EnvironmentSettings

_ADDRESS = re.compile(r"(?:[\w.-]+|\[[0-9a-fA-F:.]+\])(?::(\d{1,5}))?")
_URL = re.compile(rf"https?://(?:[^\s/?#\[\]]*@)?{_ADDRESS.pattern}(?:/[^\s,?#@]*)?", re.ASCII)
_PREFIX = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,199}")


class _TokenFile(AbstractTokenProvider):  # type: ignore[misc]
    """Read at each sign-in, so that whatever renews the token need not restart us."""

    def __init__(self, path: Path) -> None:
        self._path = path

    async def token(self) -> str:
        return (await asyncio.to_thread(self._path.read_text, "utf-8-sig", "replace")).strip()


def _holds_no_credentials(record: logging.LogRecord) -> bool:
    """At the debug level aiokafka logs each request, and so the password or token in a sign-in."""
    shown = record.args if isinstance(record.args, tuple) else ()
    return not any(type(each).__name__.startswith("SaslAuthenticate") for each in shown)


logging.getLogger("aiokafka.conn").addFilter(_holds_no_credentials)


class Connection(EnvironmentSettings):
    refusal = BusError

    broker: str = "127.0.0.1:9092"
    prefix: str = "inner-speech"

    partitions: int | None = Field(None, ge=1, le=10_000)
    """For topics that we create. By default, that of our existing topics, or as declared."""
    replication: int | None = Field(None, ge=1)
    """For topics that we create. By default three, or as many as there are brokers."""
    topic_overrides: FilePath | None = None
    """A file of Kafka's settings for our topics, which replace the declared ones."""

    security_protocol: Literal["PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL"] = "PLAINTEXT"
    ssl_ca_file: FilePath | None = None
    ssl_cert_file: FilePath | None = None
    ssl_key_file: FilePath | None = None
    ssl_key_password: SecretStr | None = None
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] = "PLAIN"
    sasl_username: str | None = None
    sasl_password: SecretStr | None = None
    sasl_token_file: FilePath | None = None

    schema_registry_url: SecretStr | None = None
    """With one, Avro is written in Confluent's framing, and read in that too."""
    schema_registry_username: str | None = None
    schema_registry_password: SecretStr | None = None
    schema_registry_ca_file: FilePath | None = None

    @field_validator("broker")
    @classmethod
    def _are_addresses(cls, broker: str) -> str:
        addresses = [address.strip() for address in broker.split(",") if address.strip()]
        matches = [_ADDRESS.fullmatch(address) for address in addresses]
        if not matches or not all(m and 0 < int(m[1] or 9092) < 65536 for m in matches):
            raise ValueError("give HOST:PORT, or several with commas between")
        return ",".join(addresses)

    @field_validator("prefix")
    @classmethod
    def _suits_a_topic(cls, prefix: str) -> str:
        if not _PREFIX.fullmatch(prefix):
            raise ValueError("use up to 200 letters, digits, dots, hyphens and underscores")
        return prefix

    @field_validator("schema_registry_url")
    @classmethod
    def _is_one_url(cls, url: SecretStr | None) -> SecretStr | None:
        if url and not _URL.fullmatch(url.get_secret_value()):
            raise ValueError("give one URL, such as https://HOST:8081")
        return url

    @model_validator(mode="after")
    def _has_its_credentials(self) -> Self:
        if not self.security_protocol.startswith("SASL"):
            return self
        if self.sasl_mechanism == "OAUTHBEARER":
            if self.sasl_token_file is None:
                raise ValueError("OAUTHBEARER needs INNER_SPEECH_SASL_TOKEN_FILE")
        elif self.sasl_username is None or self.sasl_password is None:
            raise ValueError("SASL needs INNER_SPEECH_SASL_USERNAME and INNER_SPEECH_SASL_PASSWORD")
        return self

    def name(self, topic: Topic) -> str:
        """The topic's name on the broker."""
        return f"{self.prefix}.{topic}"

    @property
    def group(self) -> str:
        """The workers' consumer group. Their transactional ids start with it too."""
        return f"{self.prefix}.workers"

    def group_of(self, stage: Stage) -> str:
        return f"{self.prefix}.{stage.name}"

    def client_options(self, role: str) -> dict[str, Any]:
        """Keyword arguments for any aiokafka client. `role` names it in the broker's logs."""
        options: dict[str, Any] = {
            "bootstrap_servers": self.broker.split(","),
            "client_id": f"{self.prefix}.{role}",
            "security_protocol": self.security_protocol,
        }
        if self.security_protocol.endswith("SSL"):
            options["ssl_context"] = self._ssl_context()
        if self.security_protocol.startswith("SASL"):
            options["sasl_mechanism"] = self.sasl_mechanism
            options["sasl_plain_username"] = self.sasl_username
            options["sasl_plain_password"] = _revealed(self.sasl_password)
            if self.sasl_token_file:
                options["sasl_oauth_token_provider"] = _TokenFile(self.sasl_token_file)
        return options

    def _ssl_context(self) -> ssl.SSLContext:
        try:
            context: ssl.SSLContext = create_ssl_context(
                cafile=self.ssl_ca_file,
                certfile=self.ssl_cert_file,
                keyfile=self.ssl_key_file,
                # Never None, or OpenSSL would ask for the password on the terminal.
                password=_revealed(self.ssl_key_password) or "",
            )
        except OSError as error:
            raise BusError(
                f"cannot load the TLS files: {error}; check the INNER_SPEECH_SSL_* settings"
            ) from None
        return context


def _revealed(secret: SecretStr | None) -> str | None:
    return None if secret is None else secret.get_secret_value()
