"""Finds a secret of several lines when a tool has put something before each of them.

`grep -n`, a diff, a log and a quoted reply each have their own margin, so none is listed: it is
what a line has in common with a neighbour, numbers aside. Reading lines again is slow, so it is
done only round a line that may leave a secret to another.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from os.path import commonprefix
from typing import Final

from inner_speech import lazy_regex
from inner_speech.redaction.detectors import lists
from inner_speech.redaction.scanning import Rereader, Span, Stretch

_NAME: Final = (
    r"(?:(?i:pass(?:word|wd|phrase|code)|secret|credential|[_-](?:pass|pwd)"
    r"|(?:api|access|secret|private|auth|bot|refresh)[_.-]?(?:key|token))|_KEY|_TOKEN|-Key|-Token)"
)
_SOME: Final = f"{_NAME}{lists.SEVERAL}?"
_END: Final = r" *\r?(?:\n\S|\n +[0-9>]|\n?$)"
"""Of a line, unless the next is plainly indented, as it is in nearly all code."""
_PLAIN: Final = (
    r"""PRIVATE KEY(?: BLOCK)?-----|Private-Lines: |kind"?: *"?Secret\b|Key +Value\r?\n"""
    rf"|Secret access key|Auth\({_END}|\\\r?\n[\w.-]+ +\| +-"
)
"""The last is a command that goes on, where the margin's bar would read as a pipe."""
_OPENINGS: Final = (
    rf"(?:{_NAME}|(?i:pass|pwd?|key|token|auth))s?: +[|>][+-]?{_END}"
    rf"""|{_SOME}["']?(?: *[:=] *(?:[\[({{\\]|"{{3}})?| is:?|>|</\w+>|" \{{)(?: +#.*)?{_END}"""
    rf"""|(?i:keys|tokens):{_END}|{_SOME}["']? *[:=] *\[["'][^\]\n]*,{_END}"""
    rf"""|(?:(?i:name|\bkey)"? *[:=] *["']?|- --|["']\w+-)[\w./-]*{_NAME}["']?,?{_END}"""
    rf"|(?:\w,|\| ){_NAME}(?:,\w| +\||{_END})|{_NAME}[\w, ]*\) VALUES{_END}"
)
"""A block, a name whose value has yet to come, half of a pair, and a table's heading."""
_A_KEY: Final = (
    r"""(?:[-+:|>\]\t\x92]|[0-9A-Z] ) *["']?[A-Za-z0-9]*[0-9][A-Za-z][A-Za-z0-9]{2}[\w+/=.~-]*"""
    r"""["',;)\]]*\r?(?:\n|$)"""
)
"""Alone after what may end a margin. A mention on one of the lines before it is then enough."""
# No part may remember an earlier word, which would nearly double the automaton for clean text.
_HINT: Final = (
    rf"{_PLAIN}|(?:: +[|>][+-]?|\) VALUES){_END}"
    rf"""|(?i:keys|tokens):{_END}"""
    rf"""|{_SOME}(?:[ "':=,>\[({{\\]*{_END}|: +#|[ "':=]+\[["']|</|,\w| +\|| is{_END})"""
)

_WIDEST: Final = 256
_NEIGHBOURS: Final = 3
"""Another service's lines may come between. After more of them than this, the text has ended."""
_MOST_READINGS: Final = 4
"""Of the whole text, to keep time linear."""
_NUMBER: Final = rb"(?m:^ *+)?[0-9]++"
_NUMBERS: Final = lazy_regex.compile(_NUMBER)
_SIGNS: Final = bytes.maketrans(b":+", b"--")
"""grep has `:` for a match and `-` for the lines round it, and a diff has `+` and `-`."""
_MARGIN: Final = lazy_regex.compile(
    rb".*(?:[-|>\]\t#]|//|\xe2\x86\x92|\xe2\x94\x82|0[A-Za-z]?(?= ))(?:(?: ++[\w.]++)++(?= ))?"
)
"""It ends in a sign or a number, or in words after one, as a log's level is."""


class Margins(Rereader):
    def readings(self, data: bytes) -> Iterator[list[Stretch]]:
        page, read = _Page(data), dict[bytes, int]()
        allowance, line = _MOST_READINGS * len(data), (0, -1)
        # The word may be in a command, and the key in its output.
        for position in (
            at for found in self.matches(data) for at in (found.start(), found.end() - 1)
        ):
            if position <= line[1]:
                continue
            line = page.line_at(position)
            for margin in page.margins(line):
                if allowance > 0 and line[0] >= read.get(margin, 0):
                    pieces = page.without(margin, line)
                    read[margin] = pieces[-1].end
                    allowance -= pieces[-1].end - pieces[0].start
                    yield pieces


class _Page:
    def __init__(self, data: bytes) -> None:
        self._data = data

    @cached_property
    def _is_diff(self) -> bool:
        return b"\n+" in self._data or b"\n@@" in self._data

    def line_at(self, position: int) -> Span:
        end = self._data.find(b"\n", position)
        return self._data.rfind(b"\n", 0, position) + 1, end if end >= 0 else len(self._data)

    def margins(self, line: Span) -> list[bytes]:
        """Several, since a neighbour may by chance share more than the margin, or less."""
        own = self._shape(line)
        near = chain(*(islice(self._lines(line, step), _NEIGHBOURS) for step in (1, -1)))
        shared = (commonprefix([own, self._shape(other)]) for other in near)  # noqa: RUF071
        found = (_MARGIN.match(each or b"") for each in shared)
        # Code has margins of its own: tabs, and the bars of a union.
        return sorted({each[0] for each in found if each and each[0].strip() not in (b"", b"|")})

    def without(self, margin: bytes, line: Span) -> list[Stretch]:
        """The lines round `line` that have that margin, each without it."""
        data = self._data
        lines = sorted([*self._run(margin, line, -1), line, *self._run(margin, line, 1)])
        skip = re.compile(rb"(?:%b|.){0,%d}+" % (_NUMBER, len(margin))).match
        lines = [(found.end(), end) for start, end in lines if (found := skip(data, start, end))]
        gap = all(data[start : start + 1] in b" \r\n" for start, _ in lines)
        lines = [(min(start + gap, end), end) for start, end in lines]
        return [Stretch(start, end, data[start:end] + b"\n") for start, end in lines]

    def _run(self, margin: bytes, line: Span, step: int) -> Iterator[Span]:
        strangers = 0
        for other in self._lines(line, step):
            if self._shape(other).startswith(margin):
                strangers = 0
                yield other
            elif (strangers := strangers + 1) > _NEIGHBOURS:
                return

    def _lines(self, line: Span, step: int) -> Iterator[Span]:
        """Those after it, or with a step of -1 those before it."""
        while 0 <= (position := line[step > 0] + step) < len(self._data):
            yield (line := self.line_at(position))

    def _shape(self, line: Span) -> bytes:
        head = self._data[line[0] : min(line[1], line[0] + _WIDEST)]
        if head.startswith((b"--- a/", b"+++ b/")):
            return b""
        shape = _NUMBERS.sub(b"0", head).translate(_SIGNS)
        return b"-" + shape[1:] if shape.startswith(b" ") and self._is_diff else shape


DETECTORS: Final = (
    Margins(f"{_PLAIN}|{_OPENINGS}", hint=_HINT),
    Margins(rf"(?:{_NAME}|(?i:token\b))(?:[^\n]*\n){{1,3}}?[^\n]*?{_A_KEY}", hint=_A_KEY),
)
