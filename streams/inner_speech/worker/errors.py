"""How a worker fails for good."""

from typing import Final

from inner_speech.bus import errors
from inner_speech.service.errors import ServiceError

DENIALS: Final = errors.DENIALS


def denied(error: Exception) -> ServiceError:
    return ServiceError(str(errors.denial(error, "worker")))
