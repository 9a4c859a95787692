"""Judges a value by itself: whether it only stands for a secret, and whether chance made it."""

import re
from typing import Final

from inner_speech import lazy_regex

_PLACEHOLDER: Final = lazy_regex.compile(
    r"\$[A-Z_][A-Z0-9_]*$|\$[a-z_]+$|\$\d$|\$env:\w+$|%(?:\(\w+\))?[sr]$|%\w+%$|<[^<>]*>$"
    r"|\{(?![^{}]*\":)[^{}]*\}$|\{\{|#\{|<%|\[[A-Za-z_ -]+\]$|__[A-Z_]+__$|![A-Za-z]+$"
    r"|\.[*+]\$?(?:$|[/|#])"  # A pattern, as `grep` and `sed` are given.
    r"|arn:aws|(?:op|vault|file)://|/(?:run|etc|var|home|opt|mnt|tmp|usr)/"
    r"|(?i:[x*.#?_-]{3,}$|(?:none|null|nil|true|false|undefined|redacted)$"
    r"|(?:your|insert|replace|enter|paste)[_ -]|[a-z_-]+[_-]here$|[a-z_-]{2,8}(?:x{4,}|\.\.\.)$)"
)
_SUBSTITUTION: Final = lazy_regex.compile(
    r"\A\$[({]|\$[({](?:\Z|[\s({<]|[A-Za-z_./][\w./-]*(?:\Z|[\s)}]|:?[-=?+][^{}]*\}))"
    r"|`[A-Za-z./][\w./-]*(?: [^`]*)?`"
)
"""Only a whole one: a generated password may hold any of these signs."""
_SIGNS: Final = lazy_regex.compile(r"[\W_]+")
_NO_CODE: Final = lazy_regex.compile(r"[)\]}][A-Za-z0-9]")
_NAMED_CALL: Final = lazy_regex.compile(r"[-$@&*!(\[{<]*([A-Za-z_][\w.:]{2,})(?:[(\[{<]|->)")
_GENERATED: Final = lazy_regex.compile(r"[\w+/=.~:%|-]{6,}", re.ASCII)
_DIGIT_THEN_LETTER: Final = lazy_regex.compile(r"[0-9][A-Za-z]|[0-9]{3}")
_STRENGTHENED: Final = lazy_regex.compile(
    r"(?=.*?[A-Za-z]{2})(?=.*?(?:[0-9]|[!@#$%^&*+]\w))[\w!@#$%^&*+?.-]{6,64}", re.ASCII
)
_PHRASE: Final = lazy_regex.compile(r"[a-z]{3,12}([-_. ])[a-z]{3,12}(?:\1[a-z]{3,12}){2,8}")
_NOT_DRAWN: Final = lazy_regex.compile(
    r"(?<![a-z])(?:the|and|for|not|you|your|with|must|from|that|this|self|get|set|new|env|args?"
    r"|config|settings|options|request|default|value|user|admin|data|database|name|file|com)(?![a-z])"
)
"""These make it a sentence, a variable or a host."""

_RUN_TOGETHER: Final = lazy_regex.compile(
    r"(?!No[nt]?[A-Z]|.*(?:Str|Text|Type|Field|Value|Input|Option|Byte|Data|Ref|Config|Provider"
    r"|Source|Hash))(?:[A-Z][a-z]{2,}){2,}"
)

_HEX: Final = lazy_regex.compile(r"[0-9a-f]{12,}|[0-9A-F]{12,}")
_ID: Final = lazy_regex.compile(r"(?i)[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|[0-9a-f]{40}")
_BASE64: Final = lazy_regex.compile(r"[A-Za-z0-9+/]{20,}={0,2}")
_SOMETHING_ELSE: Final = lazy_regex.compile(
    r"[^!-~]|[(\[{<\\]|://|^[/.~]|\.[a-z]{1,5}(?::[0-9]+)*$|^v?[0-9]+[.:-][0-9]+[.:-]"
    r"|REDACTED_|^0x|^sha[0-9]+[:-]|(?:Key|Token|Secret)(?:$|\.)|\.[A-Z][A-Z_]{3,}$"
)
"""Text, code, a URL, a path, a file or host, a date or version, a mask, a digest, a constant."""
_SLUG: Final = lazy_regex.compile(
    r"(?:(?:[A-Z]?[a-z]{1,15}|[A-Z]{1,15})?[0-9]{0,8}(?:[_./:=,*|-]|$))++"
)
_PIECE: Final = lazy_regex.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|(?<=[A-Za-z])[0-9]+(?=[A-Za-z])")
_WORD: Final = lazy_regex.compile(
    r"(?i:a[st]|by|db|i[dfnps]|my|no|o[fknrs]|to|up|api|aws|cfg|ctx|csrf|html|https?|json|jwt"
    r"|pwd|rsa|sql|ss[hl]|std|str|tls|ur[il]|xml)"
    r"|(?i:(?!.*(?:q[^u]|[jvz][^aeiouy]|[^aeiounb]j|[^aeiou]x|[^aeiouy]{5})))"
    r"(?=.*[AEIOUaeiouy])[A-Za-z][a-z]{2,}"
)
_COMMON_WORDS: Final = lazy_regex.compile(
    r"(?i)str|string|bytes|int|bool|boolean|char|text|any|object|dict|list|optional|required|value"
    r"|yes|no|on|off|new|self|this|await|lambda|not|and|or|the|to|is|for|if|in|option|flag|argument"
    r"|invalid|incorrect|missing|empty|unset|hidden|include|omit|same-origin|expired|revoked|denied"
    r"|enabled|disabled|changed|updated|unchanged|valid|failed|error|unknown|number|integer|varchar"
    r"|nullable|mandatory|sensitive|encrypted|hashed|masked|inherit|prompt|read|write|found|passed"
    r"|(?-i:E[A-Z]{4,14}|[HRE]S(?:256|384|512)|OAuth[12](?:[A-Z][a-z]+)*"
    r"|(?:\w+\.)?[A-Z]\w{1,16}(?:Private|Public)Key)"
    r"|(?:base-?(?:32|64)|sha-?(?:1|256|512)|utf-?8|aes-?(?:128|256)|md5|argon2|pbkdf2)(?:-?[a-z]+)?"
    r"|[0-9-]+-(?:bit|byte|char|character|digit)s?"
)
MENTIONS_SECRET: Final = lazy_regex.compile(r"(?i)pass(?:word)?|pwd|secret|token|key|cred|auth")
_NAMES_A_SECRET: Final = lazy_regex.compile(
    r"(?i:password)|(?:(?<![A-Za-z])|(?<=api)|(?=[A-Z]))(?i:pass|pwd|secret|token|key|cred|auth)"
)
"""At the start of a word, since "monkey" and "compass" are just what people choose."""
_SENTENCE: Final = lazy_regex.compile(r"^(?:can't|cannot|must|is|does|doesn't|should) |[.: ]\Z")
_JUDGED_CHARACTERS: Final = 96


def is_literal(value: str) -> bool:
    """False for what only stands for a secret, and for what a shell would run."""
    return bool(value) and not _PLACEHOLDER.match(value) and not _SUBSTITUTION.search(value)


def is_common(value: str) -> bool:
    """Whether it is a word that describes a secret more often than it is one."""
    return _COMMON_WORDS.fullmatch(value.rstrip(".:")) is not None


def is_message(value: str) -> bool:
    """Whether it is a label or a sentence about a secret."""
    return " " in value and bool(_NAMES_A_SECRET.search(value) or _SENTENCE.search(value))


def is_random(value: str) -> bool:
    """Whether it reads as no words or numbers. That is enough where the place only hints."""
    value = value[:_JUDGED_CHARACTERS]
    if len(value) < 8 or value.isdigit():
        return False
    if _HEX.fullmatch(value):
        return True
    if not _BASE64.fullmatch(value) and (_SOMETHING_ELSE.search(value) or not is_literal(value)):
        return False
    pieces = _PIECE.findall(value)
    if len(pieces) < 3 or _SLUG.fullmatch(value):
        return False
    odd = sum(len(piece) for piece in pieces if not _WORD.fullmatch(piece))
    return odd * 4 >= sum(map(len, pieces))


def is_jumble(value: str) -> bool:
    """Random with signs of any kind, brackets too, as a generator of passwords makes them."""
    value = value[:_JUDGED_CHARACTERS]
    if len(value) < 10 or " " in value or not value.isascii() or "REDACTED" in value:
        return False
    if _PLACEHOLDER.match(value):
        return False
    if _SUBSTITUTION.search(value):
        return is_key(_SIGNS.sub("", _SUBSTITUTION.sub("", value))) and value[0] not in "${<"
    bare = _SIGNS.sub("", value)
    if _NO_CODE.search(value):
        return looks_chosen(bare) or is_random(bare)
    call = _NAMED_CALL.match(value)
    pieces = _PIECE.findall(call[1]) if call else ()
    is_code = 2 * sum(len(each) for each in pieces if _WORD.fullmatch(each)) > sum(map(len, pieces))
    return not is_code and is_random(bare)


def is_key(value: str) -> bool:
    """Random, long, and neither a UUID nor a commit's id. That is enough with the barest hint."""
    return len(value) >= 12 and is_random(value) and not _ID.fullmatch(value)


def is_token(value: str) -> bool:
    """A key with nothing beside it to tell. A name that ends in an id is in one case, or short."""
    is_mixed = len(value) >= 16 and not (value.islower() or value.isupper())
    if is_mixed and is_key(value):
        return any(map(is_random, _SIGNS.split(value)))
    return len(value) >= 32 and bool(_HEX.fullmatch(value))


def looks_generated(value: str) -> bool:
    """Random, or a word with digits in it."""
    if _GENERATED.fullmatch(value) and value[0] not in "/.~" and _DIGIT_THEN_LETTER.search(value):
        return not value.isdigit() or len(value) >= 16
    return is_random(value)


def looks_chosen(value: str) -> bool:
    """Random, a word with a digit or a sign in it, or several words: as people make them up."""
    is_strengthened = _STRENGTHENED.fullmatch(value) and not _SOMETHING_ELSE.search(value)
    is_a_word = is_strengthened and is_literal(value) and not is_common(value)
    return bool(is_a_word) or is_random(value) or is_phrase(value)


def is_phrase(value: str) -> bool:
    """Four or more words, as if drawn from a list."""
    if not _PHRASE.fullmatch(value):
        return False
    return is_literal(value) and not (_NAMES_A_SECRET.search(value) or _NOT_DRAWN.search(value))


def is_run_together(value: str) -> bool:
    """Words with capitals, as a class is named, but with none that a type's name would have."""
    return bool(_RUN_TOGETHER.fullmatch(value)) and not MENTIONS_SECRET.search(value)
