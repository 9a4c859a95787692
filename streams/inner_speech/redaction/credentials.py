"""The secrets that are masked by default."""

import re
from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction import names
from inner_speech.redaction.assignments import Assignments
from inner_speech.redaction.scanning import Detector, Span, compile_pattern


def _literal(value: bytes) -> bool:
    return names.is_literal(value.decode("latin-1"))


def _generated(value: bytes) -> bool:
    return names.looks_generated(value.decode("latin-1"))


def _not_a_word(value: bytes) -> bool:
    return _literal(value) and not re.fullmatch(rb"[A-Za-z_.'()-]*", value)


def _not_a_slug(value: bytes) -> bool:
    """Names such as `sk-toggleable-label-arrow` share a prefix with keys."""
    return not re.fullmatch(
        rb"(?:[a-z]{1,15}[_-]{1,2}|[0-9]{1,4}[_-])*+(?:[a-z]{0,15}|[0-9]{1,4})", value
    )


def _cookies(value: bytes) -> bool:
    return _literal(value) and b"=" in value


# An escaped line break, as in JSON inside text, ends a word too.
_START: Final = r"(?:\b|\\[nrt])"
_PREFIXED_KEYS: Final = (
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z0-9]{16}\b",  # AWS
    r"AIza[\w-]{30,}|ya29\.(?:\w\.)?[\w-]{20,}|GOCSPX-[\w-]{20,}",  # Google
    r"gh[pousr]_[A-Za-z0-9]{20,}|github_pat_\w{20,}",
    r"gl(?:pat|rt|dt|ptt)-[\w-]{20,}",  # GitLab
    r"x(?:ox[abeoprs]|app)-[A-Za-z0-9-]{10,}",  # Slack
    r"sk-[\w-]{20,}",  # OpenAI, Anthropic and others
    r"[sr]k_(?:live|test)_[A-Za-z0-9]{10,}|whsec_[A-Za-z0-9+/]{20,}",  # Stripe
    r"(?:hf|gsk|npm|r8|shpat|shpss|do[opr]_v1|lin_api|ntn)_[A-Za-z0-9]{30,}",
    r"(?:xai|pplx|tvly)-[A-Za-z0-9]{30,}|lsv2_(?:pt|sk)_\w{30,}|glsa_\w{30,}|dapi[0-9a-f]{32}",
    r"pypi-AgE[\w-]{30,}|dckr_pat_[\w-]{20,}|hv[sb]\.[\w-]{24,}|ATATT3[\w=-]{30,}",
    r"SG\.[\w-]{16,}\.[\w-]{16,}|AGE-SECRET-KEY-1[A-Z0-9]{50,}",
    r"eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]+)*",  # JWT
)
_WORD: Final = r"""(?:'([^'\n]+)'|"([^"\n]+)"|([^\s"'`\\;&|<>()-][^\s"'`\\;&|<>()]*))"""
_OPTIONS: Final = r"(?:[ \t](?:[^\n;&|]|\\\n)*?)??[ \t]"
"""The rest of one shell command, as far as the flag."""
_USER_AND_PASSWORD: Final = (
    r"""(?:'[^\s:']*:([^'\n]+)'|"[^\s:"]*:([^"\n]+)"|[^\s:"']*:([^\s"'`\\;&|<>()]+))"""
)
_QUOTE: Final = r"""(?:\\?["']\]?)?"""
_ASSIGNED: Final = rf"{_QUOTE}[ \t]*[:=][ \t]*{_QUOTE}"
_SCHEMES: Final = "(?:bearer|basic|token|apikey|bot)"
_COOKIE: Final = r"""[\w.-]+=[^\s"'`;\\]*"""


class PrivateKeys(Detector):
    """The body of a PEM block, also when the text holds only its beginning or its end."""

    _LINE: Final = lazy_regex.compile(rb"[A-Za-z0-9+/]{16}")
    _BODY: Final = lazy_regex.compile(rb"(?:\s|\\[nr])*+(.*)", re.DOTALL)
    # Between lines there may be a line number, a diff's sign, or quotes.
    _HEAD: Final = lazy_regex.compile(
        rb"(?:.{0,100}?[A-Za-z0-9+/]{32,}+=*)(?:.{1,16}?[A-Za-z0-9+/]{32,}+=*)*+", re.DOTALL
    )
    _TAIL: Final = r"((?:[A-Za-z0-9+/]{40,}(?:\s|\\[nr])+)+[A-Za-z0-9+/=]*)(?:\s|\\[nr])*$"

    def __init__(self) -> None:
        super().__init__(r"-----(?:BEGIN|END) [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----")

    def find(self, data: bytes) -> Iterator[Span]:
        previous, opened = 0, False
        for fence in self.compiled.finditer(data):
            closes = fence[0].startswith(b"-----END")
            yield from self._between(data, (previous, fence.start()), opened, closes)
            previous, opened = fence.end(), not closes
        yield from self._between(data, (previous, len(data)), opened, False)

    def _between(self, data: bytes, span: Span, opened: bool, closed: bool) -> Iterator[Span]:
        body = self._BODY.match(data, *span)
        if body is None or not self._LINE.search(body[1]):
            return
        start = body.start(1)
        if opened and closed:
            yield start, start + len(body[1].rstrip().removesuffix(b"\\n").removesuffix(b"\\r"))
        elif opened and (head := self._HEAD.match(body[1])):
            yield start, start + head.end()
        elif closed and (tail := compile_pattern(self._TAIL).search(body[1])):
            yield start + tail.start(1), start + tail.end(1)


DETECTORS: Final = (
    Detector(f"{_START}({'|'.join(_PREFIXED_KEYS)})", _not_a_slug),
    PrivateKeys(),
    Assignments(),
    # URLs. A password may hold an unescaped @, so it reaches to the last one.
    Detector(r"""://[^\s/:@"'<>]*:([^\s/"'<>`\\]+)@[\w\[${]""", _literal),
    Detector(r"""https?://([\w-]{20,})@\w""", _generated),
    Detector(r"hooks\.slack\.com/(?:services|workflows|triggers)/([\w/]{20,})"),
    Detector(r"discord(?:app)?\.com/api/webhooks/([\w/-]{20,})"),
    Detector(r"api\.telegram\.org/bot([0-9]+:[\w-]{20,})"),
    Detector(r"(?i)[?&](?:key|(?:x-amz-|x-goog-)?signature)=([\w%+/=-]{16,})", _generated),
    # Headers.
    Detector(rf"(?i)authorization{_ASSIGNED}{_SCHEMES} +([\w+/=.~:|-]{{4,}})", _literal),
    Detector(rf"(?i)authorization{_ASSIGNED}([\w+/=.~-]{{12,}})", _generated),
    Detector(r"\b[Bb]earer +([\w+/=.~-]{12,})", _generated),
    Detector(rf"(?i)\bcookie{_QUOTE}: *{_QUOTE}({_COOKIE}(?:; ?{_COOKIE})*)", _cookies),
    # Flags and commands that do not say "password".
    Detector(rf"\bcurl{_OPTIONS}(?:-u|--user|--proxy-user)[ =]?{_USER_AND_PASSWORD}", _literal),
    Detector(rf"\b(?:mysql|mariadb)[a-z-]*{_OPTIONS}-p{_WORD}", _literal),
    Detector(rf"\bsshpass +-p *{_WORD}", _literal),
    Detector(rf"\b(?:docker|podman|az|oc|registry) login{_OPTIONS}-p +{_WORD}", _literal),
    Detector(rf"\bmongo(?:sh|dump|restore){_OPTIONS}-p +{_WORD}", _literal),
    Detector(rf"\bredis-cli{_OPTIONS}-a +{_WORD}", _literal),
    Detector(rf"\bset +\S*(?:secret_access_key|session_token|_authToken) +{_WORD}", _literal),
    # .netrc, SQL, XML, Kubernetes and plain words.
    Detector(r"\blogin[ \t]+\S+\s+password[ \t]+(\S+)", _not_a_word),
    Detector(r"(?i)\bidentified (?:with \w+ )?by +'([^'\n]+)'", _literal),
    Detector(r"(?i)\b(?:with|encrypted|login|user \w+) password +'([^'\n]+)'", _literal),
    Detector(r"(?i)<[\w:-]*(?:password|passphrase|secret|api_?key)>([^\s<]+)</", _literal),
    Detector(rf"name: *\w*(?:PASSWORD|SECRET|TOKEN|_KEY)\s+value: *{_WORD}", _literal),
    Detector(
        r"""(?i)\b(?:password|passphrase|api key) is:? +["'`]?([^\s"'`]{3,}[^\s"'`.,;:)])""",
        _not_a_word,
    ),
)
