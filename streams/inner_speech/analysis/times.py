"""Times as a person writes and reads them."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Final

from inner_speech.analysis.plain_text import safe

_UNITS: Final = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def read_time(text: str) -> datetime:
    """Raises `ValueError`, which says how to write one."""
    with suppress(ValueError, OverflowError):
        if ago := re.fullmatch(r"(\d+)([mhdw])", text):
            span = timedelta(**{_UNITS[ago[2]]: int(ago[1])})
            return datetime.now(UTC).replace(second=0, microsecond=0) - span
        time = datetime.fromisoformat(text)
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    raise ValueError(
        f"{safe(text, 40)} is no time; write 2026-03-01, 2026-03-01T09:00, "
        "or how long ago, as 30m, 12h, 7d or 2w"
    )


def lasting(seconds: int) -> str:
    """A length of time, in its two largest units."""
    for size, unit, part, smaller in (86_400, "d", 3_600, "h"), (3_600, "h", 60, "min"):
        if seconds >= size:
            rest = seconds % size // part
            return f"{seconds // size:,} {unit}" + (f" {rest} {smaller}" if rest else "")
    return f"{seconds // 60} min" if seconds >= 120 else f"{seconds} s"
