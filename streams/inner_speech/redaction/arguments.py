"""What the names in a call's arguments say about its values and its output."""

import re
from functools import lru_cache
from typing import Any, Final

from inner_speech.redaction import languages, names, values
from inner_speech.redaction.detectors import lists
from inner_speech.redaction.names import Secrecy

_COMMAND_NAME: Final = re.compile(r"(?i)command|cmd|script|argv|^(?:args|code|sql|query|input)$")
_SEVERAL: Final = re.compile(rf"{lists.SEVERAL}$")
_LAST_NAME: Final = re.compile(r"""(?<![\w-])([\w-]+)(?:\.txt)?["'}\s]*\Z""")
_LABELS: Final = ("name", "Name", "key", "Key", "ParameterKey")
_BOXES: Final = ("element", "selector", "locator", "label", "field", "placeholder")
_PASSWORD_BOX: Final = re.compile(
    r"(?i)pass(?:word|wd|code|phrase)(?:[\s_-]?(?:confirm\w*|input|field|(?:text ?)?box))*\W*$"
)


def is_shown(args: object, output: str) -> bool:
    """Whether the output is a secret alone, as that of `printenv DB_PASSWORD` is."""
    word = output.strip() if len(output) <= 128 else " "
    if " " in word or not (values.looks_chosen(word) or values.is_jumble(word)):
        return False
    given = args.values() if isinstance(args, dict) else (args,)
    asked = (_LAST_NAME.search(each[-128:]) for each in given if isinstance(each, str))
    return any(name and _names_a_secret(name[1]) for name in asked)


def _names_a_secret(name: str) -> bool:
    return _secrecy(name) in (Secrecy.CERTAIN, Secrecy.LIKELY) and name.lower() != "pwd"


def _secrecy(name: str) -> Secrecy:
    """In any language."""
    if (level := names.secrecy(name)) is not Secrecy.NONE:
        return level
    pieces = languages.translated(name.encode(errors="replace"))
    return names.secrecy(b"".join(piece.text for piece in pieces).decode(errors="replace"))


def labelled(entry: dict[Any, Any]) -> Secrecy:
    """How secret the value is in a pair such as `{"name": "DB_PASSWORD", "value": ...}`."""
    return meaning(next((entry[label] for label in _LABELS if label in entry), None))[0]


def names_a_password_box(arguments: dict[Any, Any]) -> bool:
    """As those of a browser's tool do: `{"element": "Password field", "text": ...}`."""
    boxes = (arguments.get(name) for name in _BOXES)
    return any(isinstance(box, str) and _PASSWORD_BOX.search(box[-128:]) for box in boxes)


@lru_cache(maxsize=4096)
def lists_secrets(name: str) -> bool:
    """As `api_keys` does. Of a number, such a name would be a count."""
    return names.secrecy(_SEVERAL.sub("", name)) is Secrecy.CERTAIN


def meaning(name: object) -> tuple[Secrecy, bool]:
    """How secret an argument called `name` is, and whether it may be a command."""
    return _short_meaning(name[-128:]) if isinstance(name, str) else (Secrecy.NONE, False)


@lru_cache(maxsize=4096)
def _short_meaning(name: str) -> tuple[Secrecy, bool]:
    return _secrecy(name), _COMMAND_NAME.search(name) is not None
