"""What an address asks for, and the addresses of other views."""

from collections.abc import Mapping
from datetime import datetime
from typing import Final
from urllib.parse import quote, urlencode

from inner_speech.analysis.questions.source import Filter
from inner_speech.analysis.times import read_time
from inner_speech.console.errors import ErrorPage
from inner_speech.protocol.limits import ID_CHARACTERS

FILTERS: Final = ("fleet", "rule", "since", "until")
_BAD: Final = "This address cannot be read"


def link(path: str, /, **values: object) -> str:
    given = {name: value for name, value in values.items() if value is not None}
    return f"{path}?{urlencode(given, quote_via=quote)}" if given else path


class Query:
    """Its methods raise `ErrorPage`."""

    def __init__(self, path: str, given: Mapping[str, str]) -> None:
        self.path, self.given = path, dict(given)

    @property
    def filters(self) -> dict[str, str]:
        """As they were written, so that `1h` stays an hour ago."""
        return {name: self.given[name] for name in FILTERS if self.given.get(name)}

    def link(self, **changes: object) -> str:
        """To the same view. None takes a parameter away."""
        return link(self.path, **{**self.given, **changes})

    def text(self, name: str) -> str | None:
        # A task may be named as FLEET/ID.
        if len(text := self.given.get(name, "")) > (most := 2 * ID_CHARACTERS + 1):
            raise ErrorPage(400, _BAD, f"{name} has more than {most:,} characters")
        return text or None

    def number(self, name: str) -> int | None:
        if (text := self.text(name)) and not (text.isdecimal() and len(text) < 16):
            raise ErrorPage(400, _BAD, f"{name} must be a whole number")
        return int(text) if text else None

    def only(self) -> Filter:
        since, until = self._time("since"), self._time("until")
        if since and until and since >= until:
            raise ErrorPage(400, _BAD, "since must be earlier than until")
        return Filter(self.text("fleet"), self.text("rule"), since, until)

    def _time(self, name: str) -> datetime | None:
        try:
            return read_time(text) if (text := (self.text(name) or "").strip()) else None
        except ValueError as error:
            raise ErrorPage(400, _BAD, f"{name}: {error}") from None
