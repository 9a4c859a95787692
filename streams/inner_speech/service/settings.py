"""What an operator may set for a service, beside its connection and policy."""

from typing import Literal

from pydantic import Field

from inner_speech.environment import EnvironmentSettings
from inner_speech.service.errors import ServiceError


class ServiceSettings(EnvironmentSettings):
    refusal = ServiceError

    log_level: Literal["debug", "info", "warning", "error"] = "info"
    log_format: Literal["text", "json"] = "text"
    stuck_seconds: float = Field(30, ge=1, le=3600)
    """How long the event loop may stand still before the liveness probe fails."""
