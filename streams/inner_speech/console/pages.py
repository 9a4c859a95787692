"""Turns answers into HTML. Whatever a template prints is escaped, and is one printable line."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Final, Generic, TypeVar

import jinja2
from markupsafe import Markup, escape

from inner_speech.analysis.plain_text import counted, safe
from inner_speech.analysis.questions.entries import WHY
from inner_speech.analysis.times import lasting
from inner_speech.console.query import link

T = TypeVar("T")


class Page(Generic[T]):
    """A part of a long list. Past the end it is the last."""

    def __init__(self, items: Sequence[T], size: int, number: int | None) -> None:
        self.total, self.last = len(items), max(1, -(-len(items) // size))
        self.number = min(number or 1, self.last)
        self.items = items[(self.number - 1) * size : self.number * size]


def render(template: str, **values: object) -> str:
    return _TEMPLATES.get_template(f"{template}.html").render(values)


def _printable(value: object) -> object:
    return value if isinstance(value, Markup) else safe(value)


def _lines(text: str) -> Markup:
    lines = text.replace("\r\n", "\n").expandtabs(4).split("\n")
    return Markup("\n").join(escape(safe(line)) for line in lines)


def _worded(text: object) -> Markup:
    """Our own sentences put names in backticks."""
    parts = enumerate(re.split("`([^`]+)`", safe(text)))
    return Markup().join(Markup("<code>{}</code>").format(p) if n % 2 else p for n, p in parts)


def _number(number: float | None) -> str:
    return "-" if number is None else f"{number:,.0f}"


def _lasting(seconds: float | None) -> str:
    return "-" if seconds is None else lasting(round(seconds))


def _utc(time: datetime | None, form: str = "%Y-%m-%d %H:%M UTC") -> str:
    return time.astimezone(UTC).strftime(form) if time else ""


_TEMPLATES: Final = jinja2.Environment(
    loader=jinja2.PackageLoader("inner_speech.console"),
    autoescape=True,
    finalize=_printable,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(link=link, why=WHY)
_TEMPLATES.filters.update(
    counted=counted,
    lasting=_lasting,
    lines=_lines,
    number=_number,
    percent="{:.0%}".format,
    utc=_utc,
    worded=_worded,
)
