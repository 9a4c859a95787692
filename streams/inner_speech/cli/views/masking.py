"""What commands print of users' records is masked first, since no producer need have done so."""

import os
import sys
from functools import cache
from typing import TYPE_CHECKING

from inner_speech.cli.errors import CommandError

if TYPE_CHECKING:
    from inner_speech.redaction import Redactor


@cache
def redactor() -> "Redactor":
    """As the `INNER_SPEECH_REDACT_*` variables say, but it trims nothing."""
    from inner_speech.redaction import RedactionError, Redactor, settings

    try:
        arguments = settings.read(os.environ)
        arguments["trim_bytes"] = sys.maxsize
        return Redactor(**arguments)
    except RedactionError as error:
        raise CommandError(str(error)) from None
