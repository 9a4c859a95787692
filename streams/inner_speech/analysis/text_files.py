"""Reads a small text file as editors and spreadsheets save one."""

from pathlib import Path

from inner_speech import os_errors, saved_text
from inner_speech.redaction import scrub


class BadFile(ValueError):
    """A file of labels or scenarios that cannot be used. The message leaves out its name."""

    def __init__(self, message: str) -> None:
        super().__init__(scrub(message))  # It may quote the file.


def read_text(path: Path, limit: int) -> str:
    """The text, with plain line endings and no byte order mark."""
    try:
        with path.open("rb") as stream:
            raw = stream.read(limit + 1)
    except OSError as error:
        raise BadFile(f"cannot be read: {os_errors.explain(error)}") from None
    if len(raw) > limit:
        raise BadFile(f"the file is over the limit of {limit / 2**20:g} MiB; split it")
    if raw.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise BadFile("this is a workbook or an archive; save it as plain text")
    try:
        return saved_text.decode(raw).rstrip("\x1a\0")
    except saved_text.NotText as error:
        raise BadFile(f"{error}; save the file as UTF-8") from None
