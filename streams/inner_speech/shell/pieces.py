"""Cuts a long script into pieces that the grammar can afford, between commands where it can.

Quoted text, comments and the end of a long word are blanked for the grammar, which needs only to
know where they are. So they cost it nothing, and count towards no limit.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from inner_speech.shell.limits import MAX_MARKS, MAX_PARSED
from inner_speech.shell.nesting import Nesting, closing, opening

_IN_CODE = re.compile(
    r"""(?P<space>(?:[ \t]++|\\\n)++)|(?P<end>&&|\|\||;;?&?|\n)
      |(?P<mark>\[\[(?=\s)|(?<=\s)\]\]|[|&<>(){}\[\]`"])
      |(?<![^\s;&|(])\#(?P<comment>[^\n]*+)
      |'(?P<raw>[^']*+)'?|\$'(?P<escaped>(?:[^'\\]++|\\.)*+)'?
      |(?P<word>[^\s'"\\|&;<>(){}\[\]`$]{1,128})(?P<rest>[^\s'"\\|&;<>(){}\[\]`$]++)?|\\?.""",
    re.VERBOSE | re.DOTALL,
).match
_IN_QUOTES = re.compile(
    # Any other expansion is blanked from its `$` on, since half of one would never close.
    r"""(?P<mark>["`]|\$\()|\$(?:\{[\w:=?/.@*\[\]$~ -]{0,128}\}|\w{1,128}|[^"\\`{])
      |(?P<raw>(?:[^"\\$`]++|\\.)++|\$)|.""",
    re.VERBOSE | re.DOTALL,
).match
_BLANKED = frozenset({"comment", "raw", "escaped", "rest"})
_END_CHARACTERS = 1024
_NEXT_COMMAND = re.compile(r"&&|\|\||[;\n|]|(?<=\s)&(?=\s)").finditer

# Where a cut may fall, from best to worst.
_AFTER_STATEMENT, _IN_BLOCK, _IN_BRACKETS, _BETWEEN_WORDS = range(4)


class Piece(NamedTuple):
    text: str
    blanked: str
    end: int
    """Where it ends in the script."""
    size: int
    """The characters that are not blanked."""
    marks: int
    lead: str = ""
    """It opens again what the piece begins in."""
    tail: str = ""
    """It closes what the piece ends in."""
    continues: bool = False
    """It begins with more words of the last command."""
    cut_short: bool = False
    """The rest of its last command is in no piece."""


class _Place(NamedTuple):
    at: int
    token: int
    size: int
    marks: int
    inside: tuple[str, ...] = ()


def pieces(text: str) -> Iterator[Piece]:
    tokens: list[str] = []
    nesting = Nesting()
    cuts: dict[int, _Place] = {}
    start = _Place(0, 0, 0, 0)
    at = size = marks = 0
    continues = lost = False

    def up_to(end: _Place, cut_short: bool = False) -> Piece:
        cost = end.size - start.size, end.marks - start.marks
        if lost:
            return Piece("", "", end.at, *cost, cut_short=True)
        blanked = "".join(tokens[start.token : end.token])
        around = opening(start.inside), closing(end.inside)
        return Piece(text[start.at : end.at], blanked, end.at, *cost, *around, continues, cut_short)

    while match := (_IN_QUOTES if nesting.innermost == '"' else _IN_CODE)(text, at):
        kind, token, at = match.lastgroup, match[0], match.end()
        size += len(token)
        if kind != "space":
            nesting.take(token)
        if kind in _BLANKED:
            first, last = match.span(kind)
            token = text[match.start() : first] + "." * (last - first) + text[last:at]
            size -= max(0, last - first - 1)
        marks += kind in ("mark", "end") and token != "\n"
        tokens.append(token)
        if kind == "end" and not (nesting.quotes or nesting.awaits_body):
            here = _Place(at, len(tokens), size, marks, nesting.now())
            if lost:  # The command that was cut short has ended.
                start, lost, continues, cuts = here, False, False, {}
            else:
                rank = _IN_BLOCK if nesting.stack else _AFTER_STATEMENT
                cuts[_IN_BRACKETS if nesting.brackets else rank] = here
        elif kind == "space" and nesting.in_command and not lost:
            cuts[_BETWEEN_WORDS] = _Place(at, len(tokens), size, marks, nesting.now())
        if size - start.size > MAX_PARSED or marks - start.marks > MAX_MARKS:
            best = min(cuts, default=None)
            end = _Place(at, len(tokens), size, marks) if best is None else cuts[best]
            yield up_to(end, cut_short=best is None)
            start, continues, lost = end, best == _BETWEEN_WORDS, best is None
            cuts = {rank: place for rank, place in cuts.items() if place.at > end.at}
    if at > start.at:
        yield up_to(_Place(at, len(tokens), size, marks))


def ending(text: str) -> str:
    """The last commands of a text whose middle is not read."""
    last = text[-_END_CHARACTERS:]
    for found in _NEXT_COMMAND(last):
        rest = last[found.end() :]
        # With a quote left over, this would be the inside of a text.
        if rest.count("'") % 2 == rest.count('"') % 2 == 0:
            return rest
    return ""
