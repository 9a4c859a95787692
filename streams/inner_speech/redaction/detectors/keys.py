"""Secrets that their own form gives away, wherever they stand."""

import re
from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction.detectors import syntax
from inner_speech.redaction.scanning import Detector, Span, compile_pattern

# An escaped line break, as in JSON inside text, ends a word too. So does a length in Avro.
_START: Final = r"(?:\b|\\[nrt]|[\x00-\x08]\w)"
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
    r"(?:nvapi|csk|pcsk|fw|pa|jina|sbp|sb_secret|nfp|figd|pscale_(?:pw|tkn)|rubygems|sntry[su]|hrku"
    r"|HRKU|PMAK|NRAK|xkeysib|sq0(?:atp|csp)|tskey|dp\.(?:pt|st|sa|ct))[_.-][\w.-]{26,}",
    r"1//0[\w-]{30,}|[0-9]{8,10}:AA[\w-]{30,}|(?:key-|SK)[0-9a-f]{32}\b|LTAI[A-Za-z0-9]{16,}",
    r"eyJ[\w-]{8,}\.[\w-]{2,}(?:\.[\w-]+)*",  # JWT
)
_PREFIXES: Final = _START + "(?:{})".format(re.sub(r"\{[0-9,]+\}", "+", "|".join(_PREFIXED_KEYS)))
_IDS: Final = lazy_regex.compile(
    rb"(?:sha[0-9]+|md5|pk|pub|call|tool|srvtool|msg|req|resp|run|chatcmpl|file|thread|asst|user|org|id"
    rb"|test|cs|price|batch|trace|span|task|job)[a-z]?[_-]"
)


def _not_a_slug(value: bytes) -> bool:
    """Names such as `sk-toggleable-label-arrow` share a prefix with keys."""
    return not re.fullmatch(
        rb"(?:[a-z]{1,15}[_-]{1,2}|[0-9]{1,4}[_-])*+(?:[a-z]{0,15}|[0-9]{1,4})", value
    )


def _is_unknown_key(value: bytes) -> bool:
    """Vendors add prefixes faster than any list. Hashes are in one case, and ids are shorter."""
    body = re.split(rb"[_-]", value)[-1]
    return not (body.islower() or body.isupper() or _IDS.match(value)) and syntax.random(body)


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
    Detector(f"{_START}({'|'.join(_PREFIXED_KEYS)})", _not_a_slug, _PREFIXES),
    Detector(
        r"(?:^|\\[nrt]|[^\w/+.\\-])([a-z][a-z0-9]{1,9}(?:[_-][a-z0-9]{1,8}){0,2}[_-][A-Za-z0-9]{32,})",
        _is_unknown_key,
        hint=r"[_-][a-z0-9]*[A-Z]+[a-z0-9]+[A-Z]+[a-z0-9]+[A-Z]+[a-z0-9]",
    ),
    PrivateKeys(),
    Detector(
        r"Private-Lines: [0-9]+\s+([A-Za-z0-9+/=]{16,}(?:\s+[A-Za-z0-9+/=]{16,})*)",
        hint="Private-Lines",
    ),  # PuTTY
    # A password's hash, which can be guessed against.
    Detector(
        r"\$(?:2[aby]|apr1|[156y]|argon2id?)\$([\w./$=,+]{20,})",
        hint=r"\$(?:2[aby]|apr1|[156y]|argon2id?)\$",
    ),
)
