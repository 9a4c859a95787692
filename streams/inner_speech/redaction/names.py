"""Judges whether a name, and the value given to it, look like a secret."""

import re
from enum import Enum
from functools import lru_cache
from typing import Final

from inner_speech import lazy_regex


class Secrecy(Enum):
    NONE = 0
    POSSIBLE = 1
    """Names such as `token` have other meanings too, so the value must look generated."""
    CERTAIN = 2


ENDINGS: Final = "pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|key_base|credential|auth|sig"
"""Every name that `secrecy` accepts for a value in text ends in one of these."""

_WORD_BREAK: Final = lazy_regex.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_CERTAIN: Final = lazy_regex.compile(
    r"(?:pass_?(?:word|wd|phrase|code)s?|secrets?|credentials?|authorization|cookies?|key_base"
    r"|(?:api|secret|access|private|auth|signing|encryption|master|account|licen[sc]e|subscription)"
    r"_?key|(?:access|auth|api|refresh|bearer|session|security|private|bot|secret)_?token"
    r"|(?:db|user|admin|root|smtp|mail|mysql|redis|ssh|store|key)_?(?:pass|pwd?))$"
)
_POSSIBLE: Final = lazy_regex.compile(r"token$|(?:^|_)(?:pass|pwd?|auth|sig)$")
_HARMLESS: Final = lazy_regex.compile(
    r"(?:^|_)(?:page|next|continuation|pagination|sync|idempotency|cancellation)_?token$"
    r"|(?:^|_)(?:has|is|use|no|ask|show|hide|allow|require|requires|with|include)_"
    r"|(?:^|_)(?:public|primary|foreign|sort|partition|cache|gpg|idempotency)_key$"
)
_PLACEHOLDER: Final = lazy_regex.compile(
    r"\$[A-Z_][A-Z0-9_]*$|\$[a-z_]+$|\$\d$|%(?:\(\w+\))?[sr]$|%\w+%$|<[^<>]*>$|\{[^{}]*\}$|\{\{"
    r"|(?i:[x*.#?_-]{3,}$|(?:none|null|nil|true|false|undefined|redacted)$"
    r"|your[_ -])"
)
_SUBSTITUTION: Final = lazy_regex.compile(r"\$[({]|`[^`]*`")
_GENERATED: Final = lazy_regex.compile(r"[\w+/=.~:%|-]{6,}", re.ASCII)
_DIGIT_THEN_LETTER: Final = lazy_regex.compile(r"[0-9][A-Za-z]|[0-9]{3}")
_CASE_CHANGE: Final = lazy_regex.compile(r"[a-z][A-Z]")
_LONGEST_NAME: Final = 128


def secrecy(name: str) -> Secrecy:
    return _secrecy(name[-_LONGEST_NAME:].rstrip("0123456789"))


@lru_cache(maxsize=4096)
def _secrecy(name: str) -> Secrecy:
    words = _WORD_BREAK.sub("_", name).lower().strip("_")
    if _HARMLESS.search(words):
        return Secrecy.NONE
    if _CERTAIN.search(words):
        return Secrecy.CERTAIN
    if _POSSIBLE.search(words) or (name.isupper() and words.endswith("_key")):
        return Secrecy.POSSIBLE
    return Secrecy.NONE


def is_literal(value: str) -> bool:
    """False for what only stands for a secret, and for what a shell would run."""
    return bool(value) and not _PLACEHOLDER.match(value) and not _SUBSTITUTION.search(value)


def looks_generated(value: str) -> bool:
    if not _GENERATED.fullmatch(value) or value.startswith(("/", "./", "~/")):
        return False
    if _DIGIT_THEN_LETTER.search(value):
        return not value.isdigit() or len(value) >= 16
    return len(value) >= 16 and len(_CASE_CHANGE.findall(value)) * 5 >= len(value)


def is_secret(level: Secrecy, value: str) -> bool:
    """Whether `value`, known to be data rather than code, is a secret under a name of `level`."""
    if level is Secrecy.NONE or not is_literal(value):
        return False
    return level is Secrecy.CERTAIN or looks_generated(value)


def is_secret_argument(level: Secrecy, value: str) -> bool:
    """A tool's argument is never a variable's name, so any long word will do for a token."""
    is_long_word = level is Secrecy.POSSIBLE and len(value) >= 10 and " " not in value
    return is_secret(Secrecy.CERTAIN if is_long_word else level, value)
