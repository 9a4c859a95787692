"""What an operator may set for a gateway, and the limits that are fixed."""

from typing import Final

from pydantic import Field, SecretStr

from inner_speech.environment import EnvironmentSettings
from inner_speech.gateway.errors import GatewayError

BODY_BYTES: Final = 16 * 1024 * 1024
"""As sent, and again once decompressed."""
BATCH_RECORDS: Final = 10_000
WAIT_SECONDS: Final = 60


class GatewaySettings(EnvironmentSettings):
    refusal = GatewayError

    gateway_tokens: SecretStr | None = None
    """`FLEET:TOKEN`, or several with commas between."""
    gateway_max_waiters: int = Field(10_000, ge=1)
    """Long polls and streams that are open at once."""
    gateway_max_pending_bytes: int = Field(8 * BODY_BYTES, ge=1024)
    """Of all bodies that are being received, or have yet to be acknowledged."""
    gateway_body_seconds: float = Field(30, gt=0, le=3600)
    """For a body to arrive."""
    gateway_ack_seconds: float = Field(10, gt=0, le=300)
    """For Kafka to acknowledge a request's records."""
    record_days: float = Field(30, gt=0, le=36_500)
    """How long the local record keeps an entry."""
    record_megabytes: float = Field(1_000, ge=0.05, le=1e9)
    """The most that the local record takes on the disk."""
