"""What other languages call a secret, and the English name that is as telling."""

import json
import re
import unicodedata
from typing import Any, Final

from inner_speech.redaction.scanning import Detector, Stretch

_WORDS: Final = {
    "password": "passwort kennwort contraseña mot_de_passe senha palavra_passe wachtwoord lösenord"
    " passord adgangskode salasana hasło haslo heslo jelszó şifre kata_sandi mật_khẩu пароль 密码"
    " 密碼 口令 パスワード 비밀번호 पासवर्ड รหัสผ่าน סיסמה كلمة_المرور",
    # These have other meanings too.
    "pwd": "mdp parola κωδικός geheimnis segredo secreto секрет 密钥 密鑰",
    "token": "jeton токен 令牌 トークン 토큰",
    "key": "schlüssel schluessel clave chave chiave clé sleutel klucz ключ apiキー",
}
_SHORT: Final = 7
"""A word of fewer Latin letters may be the end of another, as `senha` is of `resenha`."""
_OF_A_KEY: Final = re.compile(rb"(?i)api|secr|priv|acc?es")


def _bare(word: str) -> str:
    return "".join(unicodedata.normalize("NFD", letter)[0] for letter in word)


def _letter(letter: str) -> str:
    """In either case, as JSON escapes it, and without its accent."""
    if letter.isascii():
        return "[ _-]?" if letter == "_" else letter
    cases = {letter, letter.upper()}
    bare = _bare(letter)
    forms = {*cases, *(re.escape(json.dumps(each)[1:-1]) for each in cases)}
    return f"(?:{'|'.join(sorted(forms | {bare} if bare.isascii() else forms))})"


def _any(*names: str, edge: str = "") -> str:
    words = (word for name in names for word in _WORDS[name].split())
    return "(?i:{})".format(
        "|".join(edge * (len(w) < _SHORT and w.isascii()) + "".join(map(_letter, w)) for w in words)
    )


_IN_ASCII: Final = [
    word.replace("_", ".?") if len(word) > 3 else rf"(?:\b|_){word}(?:\b|_)"
    for word in _bare(" ".join(_WORDS.values())).split()
    if word.isascii()
]
GATE: Final = rf"[\xc3-\xe1\xe3-\xed]|\\u[0-9a-f]|(?i:{'|'.join(_IN_ASCII)})"
"""Any text that may hold one of the words: it has letters beyond ASCII, or needs none."""
PASSWORD: Final = _any("password", edge=r"\b")
"""In RE2's syntax, the word for a password in a sentence."""
_WHOSE: Final = r"(?:[_-](?:\w|[\xc3-\xd1].|\\u0)+|[A-Z][a-z]\w*|(?: de | )?API| secreta)?"
"""Many languages say that last, as in `senha_banco`."""
_COLON: Final = r"(?: :|\xef\xbc\x9a|\\uff1a)"
HINT: Final = (
    rf"""{_any("password")}|{_any("pwd", "token", "key")}{_WHOSE}[\\"'*\] ]*(?:[=:>|]|{_COLON})"""
)
_GROUPS: Final = "|".join(f"({_any(name)})" for name in _WORDS)
_NAMES: Final = Detector(rf"(?:[\xe4-\xe9]..)*?(?:{_GROUPS})({_WHOSE})({_COLON})?")
"""Chinese and Japanese say whose it is first, and with no space."""


def translated(data: bytes) -> list[Stretch]:
    """`data` with each such name in English. Empty if it has none."""
    pieces, position = [], 0
    for match in _NAMES.matches(data):
        start, end = match.span()
        if _stands_alone(data, match):
            pieces += [
                Stretch(position, start, data[position:start]),
                Stretch(start, end, _english(match)),
            ]
            position = end
    return [*pieces, Stretch(position, len(data), data[position:])] if pieces else []


def _stands_alone(data: bytes, match: Any) -> bool:
    start, end = match.start(), match.start(5)
    word, before = data[start:end], data[max(0, start - 1) : start]
    is_joined = before.isalpha() and not (before.islower() and word[:1].isupper())
    goes_on = not match[6] and data[match.end() : match.end() + 1].isalpha()
    return not goes_on and not (is_joined and len(word) < _SHORT and word[:1].isalpha())


def _english(match: Any) -> bytes:
    name, word = next((name, match[n]) for n, name in enumerate(_WORDS, 1) if match[n])
    if name == "key" and _OF_A_KEY.search(match[0]):
        name = "api_key"
    elif name == "password" and match[5]:
        name = "pwd"  # It may as well be `senha_valida`.
    name = name.upper() if word.isupper() else name.title() if word.istitle() else name
    return name.encode() + (b": " if match[6] else b"")
