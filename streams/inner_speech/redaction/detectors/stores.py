"""What stores of secrets hold and answer: Kubernetes, Vault and the clouds' own."""

from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction.detectors import syntax
from inner_speech.redaction.scanning import Detector, Span

_ASKS: Final = r"(?i:pass(?:word|wd|phrase)|secret|token\b|(?:api|access|private)[_ -]?key|op read)"
"""In a command whose output, alone on the next line, may be a secret."""


class Stored(Detector):
    """Each value in the data of a Kubernetes Secret, whatever its name, in YAML or JSON."""

    _PARTS: Final = lazy_regex.compile(
        rb"""(?m)^(?:\+?---|(?P<item>- )(?=apiVersion))|\bkind"?: *+"?(?P<kind>\w++)"""
        rb"""|^(?P<indent> {0,40}+)(?:stringD|d)ata: *+\r?\n"""
        rb"""(?P<yaml>(?:(?P=indent) [^\n]*+\n?)++)"""
        rb"""|["'](?:stringD|d)ata["']: *+\{(?P<json>[^{}]*+)\}"""
    )
    _VALUES: Final = lazy_regex.compile(
        rb"""(?m)(?:^ *+[\w.-]++|["']): *+(?:"((?:[^"\\\n]|\\.)++)"|'([^'\n]++)'"""
        rb"""|([^\s"'|>][^\r\n]*+))|^ ++([^\s:"']++)\r?$"""
    )

    def find(self, data: bytes) -> Iterator[Span]:
        kind: bytes | None = None
        blocks: list[Span] = []
        for part in self._PARTS.finditer(data):
            if part.lastgroup in ("yaml", "json"):
                blocks.append(part.span(part.lastgroup))
                continue
            # The kind comes before the data in a manifest, and after it in what kubectl prints.
            if b"Secret" in (kind, part["kind"]):
                yield from self._values(data, blocks)
            kind, blocks = None if blocks else part["kind"], []
        if kind == b"Secret":
            yield from self._values(data, blocks)

    def _values(self, data: bytes, blocks: list[Span]) -> Iterator[Span]:
        for block in blocks:
            for value in self._VALUES.finditer(data, *block):
                if syntax.literal(value[value.lastindex or 0]):
                    yield value.span(value.lastindex or 0)


class Within(Detector):
    """Random values in the text that the pattern matches, which is a secret store's answer."""

    _VALUES: Final = lazy_regex.compile(
        rb"""(?m)(?:": *+"|^[\w.-]++ {2,}+)([^\s"]{12,}+)(?="|\r?$)"""
    )

    def find(self, data: bytes) -> Iterator[Span]:
        for answer in self.matches(data):
            found = self._VALUES.finditer(data, *answer.span())
            yield from (value.span(1) for value in found if syntax.key(value[1]))


DETECTORS: Final = (
    Stored(r"""\bkind["']?: *["']?Secret\b"""),
    Detector(
        r"""(?:"SecureString"|"sensitive": true|vault\.azure\.net/secrets/)"""
        r"""(?:[^{}]|\{[^{}]*\})*?"[Vv]alue": *"([^"\n]+)\"""",
        syntax.literal,
        r'"SecureString"|"sensitive": true|vault\.azure\.net/secrets/',
    ),
    Within(r"Key +Value\s+--- +-----\r?\n(?:[^\n]+\n?)*", hint="Key +Value"),
    Within(
        r'"data": *\{\s*"data": *\{[^{}]*|"payload": *\{\s*"data": *"[^"]*"', hint='"data": *["{]'
    ),
    Detector(
        rf"(?m){_ASKS}[^\n]*\n\s{{0,8}}(?:New value: )?([\w+/=.~-]{{12,}})\r?$",
        syntax.key,
        rf"(?m){_ASKS}[^\n]*\n\s{{0,8}}(?:New value: )?[\w+/=.~-]+\r?$",
    ),
    Detector(
        r"(?m)(?i:password)\S* *\| *base64 (?:-[dD]|--decode)(?:; *echo)?\r?\n(\S+)\r?$",
        syntax.any_password,
        r"base64 (?:-[dD]|--decode)",
    ),
)
