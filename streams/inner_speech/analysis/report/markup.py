"""Builds HTML in which every string is text, unless it was itself built here."""

from collections.abc import Iterable
from html import escape
from typing import Final

_JOINERS: Final = "\xa0\u3000\u200c\u200d"


class Html(str):
    """Markup that is safe as it stands."""


Content = str | Iterable["Content"] | None


def tag(name: str, /, *children: Content, **attributes: object) -> Html:
    """An attribute's `_` stands for `-`, and is dropped at its end, as in `class_`."""
    written = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_text(str(value))}"'
        for key, value in attributes.items()
    )
    end = "" if name == "meta" else f"{_render(children)}</{name}>"
    return Html(f"<{name}{written}>{end}")


def theirs(text: str, limit: int = 300) -> Html:
    """Text from a record: bounded, and unable to reorder the words around it."""
    return tag("bdi", text if len(text) <= limit else text[: limit - 1] + "…")


def note(*children: Content) -> Html:
    return tag("p", children, class_="note")


def section(title: str, *children: Content) -> Html:
    return tag("section", tag("h2", title), children, id=title.lower().replace(" ", "-"))


def table(columns: dict[str, str], rows: Iterable[Iterable[Content]]) -> Html:
    """`columns` has each heading's class. A cell carries its heading, for a narrow screen."""
    head = (tag("th", name, class_=kind) for name, kind in columns.items())
    body = (
        tag(
            "tr",
            (
                tag("td", cell, class_=kind, data_label=name)
                for cell, (name, kind) in zip(row, columns.items(), strict=True)
            ),
        )
        for row in rows
    )
    return tag("table", tag("thead", tag("tr", head)), tag("tbody", body))


def _render(content: Content) -> str:
    if content is None or isinstance(content, Html):
        return content or ""
    return _text(content) if isinstance(content, str) else "".join(map(_render, content))


def _text(text: str) -> str:
    if not text.isprintable():
        text = "".join(c if c.isprintable() or c in _JOINERS else ascii(c)[1:-1] for c in text)
    return escape(text)
