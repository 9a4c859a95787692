"""A call's output, cut down for a model. What must survive is the lines that carry its error."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Final

from inner_speech.facts.output import errors
from inner_speech.facts.packaging import without_controls

FAILED_CHARACTERS: Final = 1_200
_DOUBTFUL_CHARACTERS: Final = 500
_PLAIN_CHARACTERS: Final = 260
_LINE_CHARACTERS: Final = 300
_GAP: Final = "…"
_STATED: Final = re.compile(r"(?:error|exception): ", re.I)
_TROUBLE: Final = re.compile(
    r"(?:error|exception)\b|\b(?:fatal|panic|assert|abort|fail(?:ed|ure|s)?\b|undefined|unresolved"
    r"|denied|refused|cannot|can't|could not|unable to|not found|no such|missing|timed out|invalid"
    r"|caused by|out of memory|no space)",
    re.I,
)
_HARMLESS: Final = re.compile(
    r"\bwarn|\bpassed\b|\bok\b|\bnote:|\b(?:0|no) (?:error|fail)|-W(?:no-)?error|\u2713", re.I
)
_QUOTED_LINES: Final = re.compile(r"""[\[{(:=] ?b?["']""")
_BETWEEN_VALUES: Final = re.compile(r"""(?<=["'\]}],) ?(?=["'\[{])""")
_ESCAPE: Final = re.compile(r"""\\(?:[nrt"'\\]|u[0-9a-fA-F]{4}|x1b)""")
_ESCAPED: Final = {"n": "\n", "r": "\r", "t": "\t"}
_MOST_WRAPPINGS: Final = 3
_NUMBERS: Final = re.compile(r"\d+")
_WORDS: Final = re.compile(r"[A-Za-z]+")


def cut(text: str, limit: int) -> str:
    """One line with both ends of the text."""
    if len(text) > 8 * limit:
        text = f"{text[: 4 * limit]} {text[-4 * limit :]}"
    line = " ".join(text.encode(errors="replace").decode().split())
    half = (limit - 3) // 2
    return line if len(line) <= limit else f"{line[:half]} {_GAP} {line[-half:]}"


def of_output(output: str, failed: bool) -> str:
    """With its line breaks, if it shows any sign of an error. An exit status is often lost."""
    unwrapped = _unwrapped(output, _MOST_WRAPPINGS).encode(errors="replace").decode()
    text = without_controls(unwrapped)
    error = errors.read(text, None, None, True)
    if not (failed or error.text):
        return cut(text, _PLAIN_CHARACTERS)
    limit = FAILED_CHARACTERS if failed or error.certain else _DOUBTFUL_CHARACTERS
    lines = [line.rstrip() for line in text.splitlines() if line.strip()]
    if len(text) <= limit:
        return "\n".join(lines)
    return _joined(lines, _chosen(lines, {line.rstrip() for line in error.text.split("\n")}, limit))


def _unwrapped(text: str, depth: int) -> str:
    """Many tools wrap what was printed in JSON or a `repr`, which makes one line of it all.

    It is not parsed, since a long one has been trimmed, and one may be quoted inside another.
    """
    lines = text.split("\n")
    for place, line in enumerate(lines if depth else ()):
        if len(line) > _LINE_CHARACTERS and _QUOTED_LINES.search(line):
            plain = _ESCAPE.sub(_unescaped, line) if "\\n" in line else line
            lines[place] = _BETWEEN_VALUES.sub("\n", _unwrapped(plain, depth - 1))
    return "\n".join(lines)


def _unescaped(escape: re.Match[str]) -> str:
    name = escape[0][1:]
    return chr(int(name[1:], 16)) if len(name) > 1 else _ESCAPED.get(name, name)


def _chosen(lines: list[str], known: set[str], limit: int) -> dict[int, str]:
    """Each kind of line may fill the excerpt up to its share, so none can crowd out the rest."""
    places = range(len(lines))
    troubled = [n for n in places if _is_troubled(lines[n])]
    stated = {n for n in troubled if _STATED.search(lines[n])}
    stated |= {n for n in places if lines[n][:_LINE_CHARACTERS].rstrip() in known}
    sure, likely = _distinct(lines, sorted(stated)), _distinct(lines, troubled)
    # In a log that goes round and round, the line that is like no other says what went wrong.
    openings = [_opening(line) for line in lines]
    counts = Counter(openings)
    odd = [n for n in places if counts[openings[n]] == 1]
    around = (n + step for step in (1, -1, -2, 2) for n in (sure or likely or odd)[:2])
    kinds: tuple[tuple[Iterable[int], float], ...] = (
        (_from_both_ends(sure), 0.55),
        (_from_both_ends(likely), 0.7),
        ([len(lines) - 1], 0.8),
        (around, 0.9),
        (chain(_from_both_ends(odd), _from_both_ends(sure), _from_both_ends(likely)), 1),
        (reversed(places[-5:]), 1),
    )
    chosen: dict[int, str] = {}
    used = 0
    for wanted, share in kinds:
        for place in islice((n for n in wanted if n in places and n not in chosen), 40):
            line = _shortened(lines[place])
            if used + len(line) + 3 <= limit * share or not chosen:
                chosen[place], used = line, used + len(line) + 3
    return chosen


def _is_troubled(line: str) -> bool:
    return _TROUBLE.search(line) is not None and (
        len(line) > _LINE_CHARACTERS or _HARMLESS.search(line) is None
    )


def _opening(line: str) -> tuple[str, ...]:
    return tuple(_WORDS.findall(line[:80])[:2])


def _distinct(lines: list[str], places: Iterable[int]) -> list[int]:
    """The first of those that differ only in their numbers."""
    first: dict[str, int] = {}
    for place in places:
        first.setdefault(_NUMBERS.sub("", lines[place][:_LINE_CHARACTERS]), place)
    return list(first.values())


def _from_both_ends(places: list[int]) -> Iterator[int]:
    """A compiler's first error is the cause, and a traceback's last."""
    return chain.from_iterable(zip(places, reversed(places), strict=True))


def _shortened(line: str) -> str:
    if len(line) <= _LINE_CHARACTERS:
        return line
    found = _TROUBLE.search(line)
    if found is None or found.start() < _LINE_CHARACTERS // 4:
        return cut(line, _LINE_CHARACTERS) if found is None else line[:_LINE_CHARACTERS] + _GAP
    start = found.start() - _LINE_CHARACTERS // 4
    return _GAP + line[start : start + _LINE_CHARACTERS]


def _joined(lines: list[str], chosen: dict[int, str]) -> str:
    parts, last = [], -1
    for place in sorted(chosen):
        parts += [_GAP, chosen[place]] if place > last + 1 else [chosen[place]]
        last = place
    return "\n".join(parts + [_GAP] * (last < len(lines) - 1))
