"""How the gateway, and a request to it, fail."""

from collections.abc import Sequence
from typing import Final

from pydantic import BaseModel, Field

from inner_speech.protocol.dead_letters import Cause

RETRY_SECONDS: Final = 1


class GatewayError(Exception):
    """It cannot start. One line for the operator: the cause, then the remedy."""


class RefusedRecord(BaseModel):
    index: int = Field(description="Its place in the batch, from 0.")
    cause: Cause
    reason: str = Field(description="The field, and what is wrong with it.")


class Problem(BaseModel):
    """Why a request was refused."""

    error: str
    accepted: int | None = Field(None, description="0, if it is certain that nothing was taken.")
    records: list[RefusedRecord] | None = Field(None, description="The bad records of a batch.")


class Refusal(Exception):
    """Ends a request. The message never quotes it, since it may hold a secret."""

    def __init__(self, status: int, message: str, records: Sequence[RefusedRecord] = ()) -> None:
        super().__init__(message)
        self.status = status
        self.records = records

    @property
    def headers(self) -> dict[str, str]:
        if self.status in (429, 503):
            return {"Retry-After": str(RETRY_SECONDS)}
        return {"WWW-Authenticate": "Bearer"} if self.status == 401 else {}

    @property
    def problem(self) -> Problem:
        if not self.records:
            return Problem(error=str(self))
        accepted = None if self.status == 413 else 0  # Kafka refuses one record at a time.
        return Problem(error=str(self), accepted=accepted, records=list(self.records))
