"""Other people's text as one printable line, for a terminal, a page or a table."""

from typing import Final

# Python calls these unprintable, but they are ordinary spaces and joiners in many languages.
_HARMLESS: Final = "\xa0\u2009\u202f\u3000\u200c\u200d"


def safe(text: object, limit: int | None = None) -> str:
    """One printable line of at most `limit` characters. Control characters become escapes."""
    line = str(text)
    if limit is not None:
        line = line[: limit + 1]
    if not line.isprintable():
        line = "".join(c if c.isprintable() or c in _HARMLESS else ascii(c)[1:-1] for c in line)
    return line if limit is None or len(line) <= limit else line[: limit - 1] + "…"


def excerpt(text: str, limit: int) -> str:
    """The start of a long text as one safe line, with its white space closed up."""
    return safe(" ".join(text.lstrip()[: limit * 8].split()), limit)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
