"""Finds a secret whose name stands apart from it: in a pair of fields, a call, XML or a table."""

import re
from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction import names
from inner_speech.redaction.detectors import syntax
from inner_speech.redaction.detectors.syntax import ASSIGNED, FIELD, QUOTE, STRING, WORD
from inner_speech.redaction.names import ENDING, NAME
from inner_speech.redaction.scanning import Detector, Span

_LABEL: Final = rf"""(?i:name|key){ASSIGNED}{QUOTE}[\w./:-]*?({NAME}){QUOTE}"""
_OTHER_FIELD: Final = rf"""{QUOTE}[^\WNnKk]\w*{ASSIGNED}(?:"[^"\n]*"|[^\s,{{}}]+)[\s,]+"""
"""Any but the name or key of the next pair."""
_DEFAULT: Final = r""":?[-=]([^\s"'${}/~][^\s"'{}]*)\}"""
_TEXT: Final = r"\s*(?:<!\[CDATA\[([^\s\]]+)\]\]>|([^\s<]+))\s*</"
_PLAINLY: Final = "(?i:pass(?:word|wd)?|secret|token|(?:api|access|private)_?key)"
_A_PASSWORD: Final = r"(?i:pass(?:word|phrase)|(?:_|require)pass|(?:_|bind|root)pw)"
_OF_A_PASSWORD: Final = r"(?i:pass(?:word|wd|phrase)|_pass|_pwd|secret(?:_key)?)"
_BRACKETED: Final = r"""[^\s"'`\\]*[(){}\[\]<>|&][^\s"'`\\]*"""
_SEVERAL: Final = "(?i:passwords|secrets|tokens|keys|credentials)"
_ODD: Final = r"""["'`]?[A-Z]*[a-z]*(?:[0-9+/!@#%*_-]|[a-z][A-Z]|[A-Z][A-Z][a-z])"""
"""The start of a value that is no plain word."""


class Pair(Detector):
    """The pattern's first group is a name, and its last the value, which `accepts` must pass."""

    def find(self, data: bytes) -> Iterator[Span]:
        for match in self.matches(data):
            name, value = match[1].decode(), match[match.lastindex]
            is_secret = names.is_secret(names.secrecy(name), value.decode("latin-1"))
            if is_secret and (self.accepts is None or self.accepts(value)):
                yield match.span(match.lastindex)


class NamedList(Detector):
    """Random values in a list or an object whose name, the pattern's first group, is telling."""

    _VALUES: Final = lazy_regex.compile(rb"""[^\s"',\[\]{}]{12,}+(?!["']:)""")

    def find(self, data: bytes) -> Iterator[Span]:
        for match in self.matches(data):
            if names.secrecy(match[1].decode()) is not names.Secrecy.NONE:
                found = self._VALUES.finditer(data, *match.span(2))
                yield from (value.span() for value in found if syntax.key(value[0]))


def _is_random_but_for_signs(value: bytes) -> bool:
    is_form = re.search(rb"[&;]\w+=", value)
    return not is_form and syntax.random(value.translate(None, b"([{<"))


def _is_a_jumble(value: bytes) -> bool:
    """What `&` or `;` joins on may be a field or a command, which `tails` tells apart."""
    is_form = re.fullmatch(rb"[^(){}\[\]<&;|>]*+(?:[&;|>]++[\w%.+=/-]*+)++", value)
    return not is_form and syntax.jumble(value)


def _is_no_label(value: bytes) -> bool:
    """As the second of two strings, a word is more often another name than a password."""
    is_name = names.secrecy(value.decode("latin-1")) is not names.Secrecy.NONE
    return syntax.generated(value) and not (is_name or (value.islower() and b"_" in value))


DETECTORS: Final = (
    # name: DB_PASSWORD, value: x
    Pair(
        rf"{_LABEL}[\s,]+(?:[0-9]+\s+)?(?:{_OTHER_FIELD}){{0,2}}?{QUOTE}(?:Parameter|\w+:)?"
        rf"(?i:value){ASSIGNED}{FIELD}",
        hint=rf"(?i:value){ASSIGNED}",
    ),
    Detector(
        rf"(?i:value){ASSIGNED}{FIELD}[ \t,]*(?:\r?\n *)?{QUOTE}"
        rf"""(?:(?i:name|key){ASSIGNED}{QUOTE}[\w.]*{_PLAINLY}(?:["'\s]|$)"""
        r"""|id": *"https://[\w-]+\.vault\.azure\.net/secrets/)""",
        syntax.random,
        rf"(?i:value){ASSIGNED}",
    ),
    Pair(rf"--name[ =]{QUOTE}[\w./-]*?({NAME}){QUOTE} +--value[ =]{WORD}", hint="--value"),
    Pair(rf"""variable +"({NAME})" *\{{[^{{}}]*?\bdefault *= *{STRING}""", hint='variable +"'),
    NamedList(
        rf"""([\w-]*{_SEVERAL}){ASSIGNED}(\[[^\[\]{{}}]*|(?:\r?\n *- +\S+)+|["']?[\w+/=,-]+)""",
        hint=rf"""{_SEVERAL}{ASSIGNED}(?:\[|\r?\n *-|["']?[0-9]*[A-Za-z])""",
    ),
    NamedList(rf"([\w-]*{_SEVERAL}){ASSIGNED}(\{{[^\[\]{{}}]*)", hint=rf"{_SEVERAL}{ASSIGNED}\{{"),
    # The only value in a list, as headers and forms are parsed, or in an object.
    Pair(
        rf"""({NAME}){ASSIGNED}(?:\[\s*{STRING}\s*\]|\{{\s*["']value["']: *{STRING})""",
        _is_no_label,
        rf"""{ENDING}{ASSIGNED}[\[{{]\s*["']""",
    ),
    # A variable's default, under its own name or the one that it is given to.
    Pair(rf"\$\{{({NAME}){_DEFAULT}", syntax.uncommon, r"\$\{\w+:?[-=]"),
    Pair(rf"({NAME}){ASSIGNED}{QUOTE}\$\{{\w+{_DEFAULT}", syntax.uncommon, r"\$\{\w+:?[-=]"),
    # A line of settings, where no sign ends a value as it would in a shell or in code.
    Pair(
        rf"(?m)^[ \t-]*[\w.]*?({NAME})(?:=|: )([^\s\"'`]{{7,}}[^\s\"'`,;(){{\[\]])\r?$",
        _is_random_but_for_signs,
        rf"{ENDING}(?:=|: )[^\s&;(,]*[&;(,]\S",
    ),
    Detector(
        rf"(?m){_OF_A_PASSWORD}(?:(?:\*\*)?:(?:\*\*)? +({_BRACKETED})(?:\s|$)"
        rf"|(?:=| = )({_BRACKETED})\r?$)",
        _is_a_jumble,
        rf"{_OF_A_PASSWORD}[*:= ]+\S*[(){{}}\[\]<>|&]",
    ),
    # After a label in bold comes no code.
    Detector(
        r"""(?i:password)(?::\*\*|\*\*:) +([^\s"'`\\]{5,}[^\s"'`\\.,])(?:[\s.,]|$)""",
        syntax.not_a_word,
        r"(?i:password):?\*\*",
    ),
    Detector(r"(?m)(?i:password):\r?\n(\S+)\r?$", syntax.chosen, r"(?i:password):\r?\n"),
    Detector(rf"[A-Z0-9]_AUTH(?:=|: ){QUOTE}(?:[\w.@-]+[:/])?{WORD}", syntax.chosen, "AUTH[=:]"),
    Detector(
        r"""(?i:api[ _-]?key)(?: is)?[\s"'`*\\:=,|]{1,8}([0-9a-fA-F]{8}-[0-9a-fA-F-]{27})\b""",
        hint=r"(?i:api[ _-]?key)",
    ),
    Detector(r"(?i:key) [0-9]{1,2}: +(\S+)", syntax.key, r"(?i:key) [0-9]{1,2}:"),
    Pair(rf"""({NAME}) :?= \[\]byte\("([^"\n]+)\"""", hint=r"= \[\]byte\("),
    # XML.
    Pair(rf"<(?:[\w.-]*[:.])?({NAME})(?: [^<>]*)?>{_TEXT}", hint=f"{ENDING}>"),
    Pair(rf"{_LABEL}(?: [^<>]*)?>(?:\s*<value>)?{_TEXT}", hint=rf"""{ENDING}["'](?:>| \w+=)"""),
    Pair(
        rf">[\w.]*?({NAME})</[\w-]+>\s*<(?:[\w-]*value|string)>{_TEXT}",
        hint="(?:value|<string)>",
    ),
    # define("DB_PASSWORD", "x"), setPassword("x"), env.API_KEY || "x"
    Pair(
        rf"""(?:\bdefine|(?i:set|put|add)\w*)\( *["'][\w.:]*?({NAME})["'] *, *{STRING}""",
        lambda value: b" " not in value,
        rf"""{ENDING}["'] *, *["']""",
    ),
    Pair(
        rf"""({NAME})(?:["']?[\])]? *(?:,|\|\||\?\?|\bor\b) *(?:default=|b)?|\( *){STRING}""",
        _is_no_label,
        rf"""{ENDING}(?:["']?[\])]? *(?:,|\|\||\?\?|or) *(?:default=|b)?|\( *)["']""",
    ),
    Pair(
        rf"""(?:(?i:getenv|env)|(?i:environ|env)\.(?:get|fetch))\( *["']({NAME})["'] *, *"""
        rf"(?:default=)?{STRING}",
        lambda value: b" " not in value and len(value) >= 6 and syntax.not_a_name(value),
        rf"""{ENDING}["'] *, *(?:default=)?["']""",
    ),
    Pair(
        rf"""(?:\benv\.|(?:ENV|environ)\[["']|(?:getenv|environ\.get)\(["'])({NAME})(?:["'][\])])?"""
        rf" *(?:\|\||\?\?|or) *{STRING}",
        syntax.any_password,
        rf"""{ENDING}(?:["'][\])])? *(?:\|\||\?\?|or) *["']""",
    ),
    # A header's name and value on two lines. Only its hyphen tells it from a list of names.
    Pair(rf"""["'](\w+-{NAME})["'],\r?\n *{STRING}""", syntax.key, rf"""{ENDING}["'],\r?\n"""),
    # Only a space between them. After these words any value will do, and elsewhere a random one.
    Pair(
        r"(?m)(?:\b(?:ENV|[Ss]et[Ee]nv|setx|set +-[a-zA-Z]+|(?:config|configure) +set)|#define"
        rf"""|git config(?: --\w+)?) +["']?(?:\S*[./:])?({NAME})["']? +{WORD}""",
        hint=r"\b(?:ENV|[Ss]et[Ee]nv|setx|set +-|config(?:ure)? +set|git config)|#define",
    ),
    Pair(
        rf"""({NAME})["']?[ \t]+(?:\| +)?(?:-Value +)?`?{WORD}""",
        lambda value: syntax.random(value.rstrip(b".,:")),
        rf"""{ENDING}["']?[ \t]+(?:\| +)?(?:-Value +)?{_ODD}""",
    ),
    Detector(
        rf"(?:{_A_PASSWORD}|\benable secret) +{WORD}",
        lambda value: syntax.chosen(value.rstrip(b".,:")),
        rf"(?:{_A_PASSWORD}|enable secret) ",
    ),
    Detector(
        rf"\s(?:-(?i:password) +|/(?i:password):){WORD}", syntax.not_a_name, "[-/](?i:password)[ :]"
    ),
    Pair(rf"\| *[`*]*({NAME})[`*]* *\| *`?([^\s|`]+)`? *\|", syntax.chosen, rf"{ENDING}[`*]* *\|"),
    Detector(
        rf"(?m)(?:^ *(?:requirepass|masterauth|auth_pass)| -(?:store|key)pass) +{WORD}",
        syntax.literal,
        "(?:require|store|key|auth_)pass |masterauth",
    ),
    Detector(
        r"\busername \S+ (?:privilege [0-9]+ )?secret (?:[0-9] )?(\S+)", syntax.chosen, " secret "
    ),
    Detector(
        r"(?m)^\[[\w.-]+\]:(?:25|465|587)[ \t]+[\w.@+-]+:(\S+)\r?$",  # Postfix's relays.
        syntax.any_password,
        r"\]:(?:25|465|587)[ \t]",
    ),
    Detector(r"\blogin[ \t]+\S+\s+password[ \t]+(\S+)", syntax.not_a_word, r"\spassword[ \t]"),
    Detector(
        r"\bmachine[ \t]+\S+\s+login[ \t]+\S+\s+password[ \t]+(\S+)", syntax.literal, "machine"
    ),
    # Escaped for a URL or a page.
    Pair(
        rf"({NAME})(?:%3[DA]|(?:&quot;|%22)(?:[:=] ?|%3A)(?:&quot;|%22))([\w.+-]+)",
        hint=rf"{ENDING}(?:%3|%22|&quot;)",
    ),
)
