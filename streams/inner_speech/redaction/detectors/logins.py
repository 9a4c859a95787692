"""Finds a password by the user or the fields beside it. There even a plain word is one."""

from typing import Final

from inner_speech.redaction.detectors import syntax
from inner_speech.redaction.detectors.syntax import ASSIGNED, FIELD, OPTIONS, QUOTE, STRING, WORD
from inner_speech.redaction.scanning import Detector

_A_USER: Final = rf"(?i:\b(?:user(?:name)?|login|uid|ssid)){ASSIGNED}{FIELD}[\s,;]+"
_SHORT: Final = r"(?i:\b(?:pass|pwd?|psk))"
_USER_FIELD: Final = r"(?i:\b(?:user(?:name| id)?|login|uid|email))="
_OTHER_FIELDS: Final = r"[;&] ?(?:[\w ]+=[^;&\n]*[;&] ?)*?"
"""Of a connection string or a form."""
_LETTERS: Final = r"""([\w!]+)(?:[;&\s"']|$)"""

DETECTORS: Final = (
    # A short name, which could mean something else, is a password's if it follows a user.
    Detector(
        rf"(?m){_A_USER}{QUOTE}(?i:pass|pwd?|psk){ASSIGNED}(?:{STRING}|([\w!]+)\r?$)",
        syntax.any_password,
        rf"{_SHORT}{ASSIGNED}",
    ),
    # Alone on its line: after a user's, in a column, or as Gradle has it.
    Detector(
        r"(?m)(?:^ *user(?:name)? +\S+\r?\n *password +|^password {2,}"
        r"""|\b(?:store|key)Password +["'])([^\s"']+)["']?\r?$""",
        syntax.any_password,
        r"(?m)^ *password |(?:store|key)Password ",
    ),
    # With only spaces between the fields, as libpq has them, no word is a variable.
    Detector(
        r"""\b(?:host|port|dbname|user)=[\w.-]+ +password=([\w.]+)(?:[\s"']|$)""",
        syntax.any_password,
        " password=",
    ),
    *(
        Detector(pattern, syntax.any_password, rf"{_SHORT}{ASSIGNED}")
        for pattern in (
            rf"{_USER_FIELD}[^\s;&]*{_OTHER_FIELDS}{_SHORT}={_LETTERS}",
            rf"{_SHORT}=([\w!]+){_OTHER_FIELDS}{_USER_FIELD}",
            rf"\bUSER(?:NAME)?=\S+ +(?:PASS|PWD?)={_LETTERS}",
            r"(?m)^psk=([\w!]+)\r?$",  # NetworkManager's.
        )
    ),
    Detector(
        r"(?i:password|secret)=([A-Za-z]+)&\w+=", syntax.any_password, r"(?i:password|secret)=\w+&"
    ),
    Detector(
        rf"\s(?:-u|--user(?:name)?)(?:=\S+)?{OPTIONS}--(?:pass|pwd?)[ =]{WORD}",
        syntax.any_password,
        r"--(?:pass|pwd?)[ =]",
    ),
    Detector(rf"\bnet user \S+ +{WORD} +/[A-Za-z]", syntax.any_password, "net user"),
)
