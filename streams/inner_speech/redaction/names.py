"""Judges whether a name, and the value given to it, look like a secret."""

from enum import Enum
from functools import lru_cache
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction import values


class Secrecy(Enum):
    NONE = 0
    REMOTE = 1
    """Names such as `key` mostly mean something else, so the value must be long and random."""
    POSSIBLE = 2
    """Names such as `token` have other meanings too, so the value must look generated."""
    LIKELY = 3
    """Under `pass` or `pwd`, which also name results and folders, it must be no plain word."""
    CERTAIN = 4
    NUMERIC = 5
    """Under `pin`, it must be a number with more digits than a chip has pins."""


_ENDINGS: Final = (
    "pass(?:word|wd|phrase|code)?|ps?wd?|secrets?|token|key|key_base|cred(?:ential)?s?|auth|sig"
    "|signature|psk|pat|salt|pepper|jwt|bearer|hmac|sess(?:ion)?(?:id)?|sid|appid|plaintext"
    "|pin(?:[_-]?code)?|cv[cv]"
)
_QUALIFIERS: Final = (
    "string|str|value|text|data|binary|plain|raw|hex|b64|base64|old|new|confirm(?:ation)?"
    "|prod(?:uction)?|staging|dev|live"
)
ENDING: Final = rf"(?i:(?:{_ENDINGS})(?:[_-]?(?:{_QUALIFIERS}|[0-9]))?)(?:_[A-Z0-9_]+)?"
NAME: Final = rf"[\w-]*{ENDING}"
"""In RE2's syntax, every name that `secrecy` accepts for a value in text."""

_WORD_BREAK: Final = lazy_regex.compile(r"(?<=[a-z0-9])(?=[A-Z])|[^A-Za-z0-9]+")
_QUALIFIED: Final = lazy_regex.compile(rf"_(?:{_QUALIFIERS})$")
_CERTAIN: Final = lazy_regex.compile(
    r"(?:pass_?(?:word|wd|phrase|code)s?|secrets?|credentials?|authorization|cookies?|key_base"
    r"|(?:api|secret|access|private|auth|signing|encryption|master|account|licen[sc]e|subscription)"
    r"_?key|(?:access|auth|api|refresh|bearer|session|security|private|bot|secret)_?token"
    r"|(?:db|pg|user|admin|root|smtp|mail|ftp|ldap|mysql|redis|ssh|store|key|require|default|proxy"
    r"|bind|become|sudo)_?(?:pass|ps?wd?)|masterauth|(?:^|_)cv[cv])$"
)
_LIKELY: Final = lazy_regex.compile(r"(?:^|_)(?:pass|ps?wd?|psk)$")
_NUMERIC: Final = lazy_regex.compile(r"(?:^|_)pin(?:_?code)?$")
_POSSIBLE: Final = lazy_regex.compile(r"token$|(?:^|_)(?:auth|sig|creds?)$")
_REMOTE: Final = lazy_regex.compile(
    r"key$|sess(?:ion)?id$|(?:^|_)(?:signature|pat|salt|pepper|jwt|bearer|hmac|plaintext|sid|appid"
    r"|sess(?:ion)?)$"
)
_HARMLESS: Final = lazy_regex.compile(
    r"(?:^|_)(?:page|next|continuation|pagination|sync|idempotency|cancellation)_?token$"
    r"|(?:^|_)(?:has|is|use|no|ask|show|hide|allow|require|requires|with|include)_(?!pass$)"
    r"|(?:^|_)(?:public|pub|primary|foreign|sort|partition|cache|gpg|idempotency|object|s3|row"
    r"|routing|dedupe?|lookup|hash|range|shard|unique|issue|project|host|socket|site)_?key$"
    r"|(?:^|_)(?:existing|pull|tls)_secrets?$|account_sid$|public_key_token$"
)
_ABOUT: Final = lazy_regex.compile(
    r"_(?:file|path|dir|name|ids?|arn|ref|ur[il]|hash|sha\d*|digest|fingerprint|version|prefix)$"
)
_LONGEST_NAME: Final = 128


def secrecy(name: str) -> Secrecy:
    return _secrecy(name[-_LONGEST_NAME:].rstrip("0123456789"))


@lru_cache(maxsize=4096)
def _secrecy(name: str) -> Secrecy:
    words = _QUALIFIED.sub("", _WORD_BREAK.sub("_", name).lower().strip("_"))
    if _HARMLESS.search(words):
        return Secrecy.NONE
    if _CERTAIN.search(words):
        return Secrecy.CERTAIN
    if _LIKELY.search(words) or (name.isupper() and words.endswith("_token")):
        return Secrecy.LIKELY
    if _NUMERIC.search(words):
        return Secrecy.NUMERIC
    if _POSSIBLE.search(words) or (words.endswith("_key") and (name.isupper() or "-" in name)):
        return Secrecy.POSSIBLE
    if _REMOTE.search(words):
        return Secrecy.REMOTE
    if words.endswith(("keys", "tokens")):
        is_telling = secrecy(name[:-1]) in (Secrecy.POSSIBLE, Secrecy.LIKELY, Secrecy.CERTAIN)
        return Secrecy.REMOTE if is_telling else Secrecy.NONE
    # A variable may say whose it is last, as API_KEY_BILLING does.
    if name.isupper() and "_" in name and not _ABOUT.search(words):
        stem = secrecy(name.rpartition("_")[0])
        return Secrecy.NONE if stem is Secrecy.NONE else Secrecy.REMOTE
    return Secrecy.NONE


def is_secret(level: Secrecy, value: str) -> bool:
    """Whether `value`, known to be data rather than code, is a secret under a name of `level`."""
    if level is Secrecy.REMOTE:
        return values.is_key(value) or (len(value) == 40 and values.is_random(value))
    if level is Secrecy.NUMERIC:
        return value.isascii() and value.isdigit() and 4 <= len(value) <= 12
    if level is Secrecy.NONE or not values.is_literal(value):
        return level is Secrecy.CERTAIN and values.is_jumble(value)
    if level is Secrecy.LIKELY and (values.looks_chosen(value) or values.is_jumble(value)):
        return True
    return level is Secrecy.CERTAIN or values.looks_generated(value)


def is_secret_argument(level: Secrecy, value: str) -> bool:
    """A tool's argument is never a variable's name, so any long word will do for a token."""
    if level in (Secrecy.POSSIBLE, Secrecy.LIKELY) and len(value) >= 10 and " " not in value:
        level = Secrecy.CERTAIN
    return is_secret(level, value)
