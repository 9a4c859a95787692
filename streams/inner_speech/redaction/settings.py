"""The redactor's settings, as the environment gives them."""

from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Final

from inner_speech import os_errors, saved_text
from inner_speech.redaction.detectors.personal import KINDS

PREFIX: Final = "INNER_SPEECH_REDACT_"
_NAMES: Final = ("SECRETS", "PERSONAL", "PATTERNS", "PATTERNS_FILE", "KEY", "TRIM_BYTES")
_YES: Final = ("1", "true", "yes", "on", "all")
_NO: Final = ("0", "false", "no", "off", "none")
_FILE_BYTES: Final = 1024 * 1024


class RedactionError(ValueError):
    """A setting of the redactor is wrong. The message gives the cause and the remedy."""


def read(environment: Mapping[str, str]) -> dict[str, Any]:
    """The arguments of `Redactor`. An empty variable counts as unset."""
    given = {
        name.removeprefix(PREFIX): value
        for name, value in environment.items()
        if name.startswith(PREFIX) and value.strip()
    }
    # A mistyped name would let through what the operator believes to be masked.
    for name in sorted(given.keys() - _NAMES):
        nearest = get_close_matches(name, _NAMES, n=1, cutoff=0)[0]
        raise RedactionError(f"{PREFIX}{name} is not a setting; did you mean {PREFIX}{nearest}?")

    secrets = given.get("SECRETS", "on").strip().lower()
    if secrets not in _YES + _NO:
        raise RedactionError(f"{PREFIX}SECRETS must be on or off")
    arguments: dict[str, Any] = {
        "secrets": secrets in _YES,
        "personal": _kinds(given.get("PERSONAL", "off").strip().lower()),
        "patterns": _lines(given.get("PATTERNS", "")),
        "key": given.get("KEY"),
    }
    if path := given.get("PATTERNS_FILE"):
        arguments["patterns"] += [line for line in _lines(_text(path)) if line[0] != "#"]
    if size := given.get("TRIM_BYTES"):
        try:
            arguments["trim_bytes"] = int(size)
        except ValueError:
            raise RedactionError(f"{PREFIX}TRIM_BYTES must be a whole number of bytes") from None
    return arguments


def _kinds(choice: str) -> list[str]:
    if choice in _YES:
        return list(KINDS)
    return [] if choice in _NO else choice.replace(",", " ").split()


def _lines(text: str) -> list[str]:
    return [line.strip() for line in text.splitlines() if line.strip()]


def _text(path: str) -> str:
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(_FILE_BYTES + 1)
        if len(data) <= _FILE_BYTES:
            return saved_text.decode(data)
        problem = "it is larger than 1 MiB"
    except OSError as error:
        problem = os_errors.explain(error)
    except saved_text.NotText:
        problem = "it is not UTF-8 text"
    raise RedactionError(f"cannot read {path!r}, named by {PREFIX}PATTERNS_FILE: {problem}")
