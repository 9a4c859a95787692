"""Finds the secrets in a column whose heading names them: in CSV, a printed table or an INSERT."""

import re
from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction import names
from inner_speech.redaction.detectors import syntax
from inner_speech.redaction.scanning import Detector, Span

_HEADING: Final = r"""(?i:pass(?:word|wd|phrase)|secret|(?:access|api)[_ ]?(?:key|token))["'`]?"""
_NAME: Final = lazy_regex.compile(rb"[\w -]{1,64}")


class Table(Detector):
    """Lines that one sign parts into as many cells as the first has."""

    _LINE: Final = lazy_regex.compile(rb"\r?\n([^\r\n]++)")
    _RULE: Final = lazy_regex.compile(rb"[-+|:= ]++")

    def __init__(self) -> None:
        cells = r"""[\w \t"'`,;|-]*"""
        hint = rf"{_HEADING} *[,;|\t\r\n]"
        super().__init__(rf"(?m)^{cells}{_HEADING}{cells}\r?$", hint=hint)

    def find(self, data: bytes) -> Iterator[Span]:
        read = 0
        for match in self.matches(data):
            start, position = match.start(), match.start() + len(match[0].rstrip(b"\r"))
            sign = max((b",", b";", b"|", b"\t"), key=match[0].count)
            headings = _cells(data, start, position, sign)
            # A line of a list in code has one cell, and a comma after it.
            is_table = sum(end > begin for begin, end in headings) > 1
            if start < read or not is_table or not (places := _secret(data, headings)):
                continue
            while line := self._LINE.match(data, position):
                read = position = line.end()
                if self._RULE.fullmatch(line[1]):
                    continue
                if len(row := _cells(data, line.start(1), line.end(1), sign)) != len(headings):
                    break
                yield from (row[n] for n in places if syntax.chosen(data[slice(*row[n])]))


class Insert(Detector):
    _ROW: Final = lazy_regex.compile(rb"[\s,]*+\(((?:'[^'\n]*+'|\([^()\n]*+\)|[^'()])*+)\)")
    _VALUE: Final = lazy_regex.compile(
        rb"\s*+(?:N?'((?:[^'\n]|'')*+)'\s*+|(?:\([^()\n]*+\)|[^,(])*+)(?:,|\Z)"
    )

    def __init__(self) -> None:
        super().__init__(
            rf"""(?i:insert into)\s+\S+\s*\(([^()]*{_HEADING}[^()]*)\)\s*(?i:values)""",
            hint="(?i)insert into",
        )

    def find(self, data: bytes) -> Iterator[Span]:
        for match in self.matches(data):
            places = _secret(data, _cells(data, match.start(1), match.end(1), b","))
            position = match.end()
            while row := self._ROW.match(data, position):
                position = row.end()
                for place, value in enumerate(self._VALUE.finditer(data, *row.span(1))):
                    if place in places and value[1] and syntax.uncommon(value[1]):
                        yield value.span(1)


def _cells(data: bytes, start: int, end: int, sign: bytes) -> list[Span]:
    """Without their quotes and the space around them."""
    spans = []
    for cell in re.split(re.escape(sign) + rb'(?! [^",]{0,200}"(?:,|\Z))', data[start:end]):
        text = cell.strip(b" \t\r\n\"'`")
        spans.append((at := start + cell.index(text), at + len(text)))
        start += len(cell) + 1
    return spans


def _secret(data: bytes, headings: list[Span]) -> list[int]:
    """The places of those that name a secret."""
    return [
        place
        for place, span in enumerate(headings)
        if _NAME.fullmatch(data, *span)
        and names.secrecy(data[slice(*span)].decode()) is names.Secrecy.CERTAIN
    ]


DETECTORS: Final = (Table(), Insert())
