"""A service's log, on standard error."""

import logging
import sys
import threading
import time
import traceback
from contextlib import suppress
from functools import cache
from pathlib import PurePath

import structlog

from inner_speech.redaction import Redactor, holds_a_secret, scrub
from inner_speech.service.settings import ServiceSettings

log: structlog.typing.FilteringBoundLogger = structlog.get_logger()

_SPARING_SECONDS = 10
_last_logged: dict[str, float] = {}


def log_sparingly(warning: str, **details: object) -> None:
    """For what can happen with every record. Metrics have the count."""
    now = time.monotonic()
    if now >= _last_logged.get(warning, -_SPARING_SECONDS) + _SPARING_SECONDS:
        _last_logged[warning] = now
        log.warning(warning, **details)


def log_bug(error: BaseException | None) -> None:
    """Says what was raised, and where. Its text is left out: it may quote a record or a secret."""
    frames = traceback.extract_tb(error.__traceback__) if error else []
    places = [f"{frame.name} ({PurePath(frame.filename).name}:{frame.lineno})" for frame in frames]
    log.error("met a bug; please report it", error=type(error).__name__, stack=places)


@cache
def _built_in() -> Redactor:
    return Redactor(key="none")


def _masked(_: object, __: str, line: structlog.typing.EventDict) -> structlog.typing.EventDict:
    """An id may hold a secret, and so may what another server answered.

    Only the built-in kinds: an operator who masks `ip` in events still needs the broker's here.
    """
    if isinstance(fleet := line.get("fleet"), str) and holds_a_secret(fleet):
        line["fleet"] = "REDACTED"
    return {
        name: scrub(value, _built_in()) if isinstance(value, str) else value
        for name, value in line.items()
    }


def _stack_as_text(
    _: object, __: str, line: structlog.typing.EventDict
) -> structlog.typing.EventDict:
    """The console's renderer takes no list under this name."""
    return {**line, "stack": "\n".join(line["stack"])} if "stack" in line else line


class _Relay(logging.Handler):
    """Gives what is logged through the standard library the same form as the rest."""

    def emit(self, record: logging.LogRecord) -> None:
        details = {"logger": record.name}
        if record.exc_info and record.exc_info[0]:
            details["error"] = record.exc_info[0].__name__
        try:
            message = record.getMessage()
        except (TypeError, ValueError):
            message = str(record.msg)
        level = min(max(record.levelno // 10 * 10, logging.DEBUG), logging.ERROR)
        log.log(level, message, **details)


class _Writer(structlog.WriteLogger):
    """A log on a full disk, or whose reader has left, must not stop the service."""

    def msg(self, message: str) -> None:
        with suppress(OSError):
            super().msg(message)

    debug = info = warning = error = msg


_RELAY = _Relay()
_DISCARD = logging.NullHandler()


def configure(settings: ServiceSettings, service: str = "worker") -> None:
    steps: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        _masked,
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
    ]
    if settings.log_format == "json":
        steps += [
            lambda _, __, line: {"service": service, **line},
            structlog.processors.JSONRenderer(),
        ]
        # Python itself would write these to standard error, as several lines of text.
        logging.captureWarnings(True)
        sys.excepthook = lambda _, error, __: log_bug(error)
        threading.excepthook = lambda raised: log_bug(raised.exc_value)
        sys.unraisablehook = lambda raised: log.debug(
            "an error was ignored", error=raised.exc_type.__name__
        )
    else:
        steps.append(_stack_as_text)
        # Values are shown by `repr`, so an agent's text cannot forge a line or move the cursor.
        steps.append(
            structlog.dev.ConsoleRenderer(
                colors=sys.stderr.isatty(), repr_native_str=True, sort_keys=False, pad_event_to=0
            )
        )
    writer = _Writer(sys.stderr)
    structlog.configure(
        processors=steps,
        wrapper_class=structlog.make_filtering_bound_logger(settings.log_level),
        logger_factory=lambda *_: writer,
    )
    ours = logging.getLogger("inner_speech")
    ours.addHandler(_RELAY)
    ours.setLevel(logging.INFO)
    ours.propagate = False
    # The libraries log every retry. We say once what they would say hundreds of times a second.
    # Their own debug lines stay off, since those quote requests, credentials included.
    if settings.log_level == "debug":
        logging.root.addHandler(_RELAY)
        logging.root.setLevel(logging.INFO)
    else:
        logging.root.addHandler(_DISCARD)
        # Faust names its loggers after our subclasses.
        logging.getLogger("inner_speech.worker").setLevel(logging.CRITICAL + 1)
