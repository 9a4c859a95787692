"""Generated passwords in any syntax. Little else looks like one, so a word nearby is enough."""

from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction.detectors import syntax
from inner_speech.redaction.scanning import Detector, Span

_NEAR_BYTES: Final = 96
_LEAST_BYTES: Final = 12
_WORD: Final = lazy_regex.compile(rb"""[^\s"'`\\]{%d,}+""" % _LEAST_BYTES)
_LEADS: Final = lazy_regex.compile(rb"[\w.-]*=|\S*@[\w.-]+:|(?:[\w.:/@-]*,){2,}")
"""A name, a user, or the fields before it in a row."""
_NEXT_FIELDS: Final = lazy_regex.compile(rb"(?:[;&][A-Za-z][a-z]{2}\w*=[\w.-]*)*;?\Z")
_ALL_KINDS: Final = lazy_regex.compile(
    rb"(?!.*(?:a-z|A-Z|0-9|://|&&|</\w+>))(?=.*[a-z].*[a-z])(?=.*[A-Z].*[A-Z])"
    rb"(?=.*[^\w.,:/=+-].*[^\w.,:/=+-]).{%d,64}" % _LEAST_BYTES
)
_RUNS: Final = lazy_regex.compile(rb"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_RANDOM_RUN: Final = 2.6
"""Letters in a row, on average. The names in code are longer."""


def _has_no_words(value: bytes) -> bool:
    runs = _RUNS.findall(value)
    return sum(map(len, runs)) <= _RANDOM_RUN * len(runs)


class NearAPassword(Detector):
    def __init__(self) -> None:
        word = r"(?i:passw(?:or)?d|\bpwd\b|\bpass |authtok)"
        super().__init__(word, hint=word)

    def find(self, data: bytes) -> Iterator[Span]:
        read = 0
        for match in self.matches(data):
            for word in _WORD.finditer(data, max(read, match.end()), match.end() + 2 * _NEAR_BYTES):
                if word.start() > match.end() + _NEAR_BYTES:
                    break
                read = word.end()
                lead = _LEADS.match(data, *word.span())
                start = lead.end() if lead else word.start()
                fields = _NEXT_FIELDS.search(data, start, read)
                value = data[start : fields.start() if fields else read]
                if _ALL_KINDS.fullmatch(value) and _has_no_words(value) and syntax.jumble(value):
                    yield start, start + len(value)
