"""What can be wrong with a file, and the limits on one."""

from collections import Counter
from typing import Final, NamedTuple

from inner_speech.redaction import scrub

DOCUMENT_BYTES: Final = 256 * 1024 * 1024
"""The most that is held at once: one line, or a file that is not one value a line."""
BROKEN_VALUES: Final = 100
"""How often reading resumes after broken JSON in a file that is not one value a line."""
_KINDS_NAMED: Final = 10
_KIND_CHARACTERS: Final = 80


class FileProblem(NamedTuple):
    """A part of a file that could not be read. Reading goes on after it."""

    file: str
    line: int | None
    cause: str

    def __str__(self) -> str:
        where = self.file if self.line is None else f"{self.file}: line {self.line}"
        return f"{where}: {self.cause}"


class Flaw(NamedTuple):
    """A problem, from code that does not know the file's name."""

    line: int | None
    cause: str


class NotUnderstood:
    """Counts the calls that gave no events, by kind."""

    def __init__(self) -> None:
        self._kinds: Counter[str] = Counter()
        self._first_line: int | None = None

    def __bool__(self) -> bool:
        return bool(self._kinds)

    def add(self, line: int | None, kind: str) -> None:
        self._first_line = self._first_line or line
        # Before the cut, since a part of a secret no longer looks like one.
        self._kinds[scrub(kind)[:_KIND_CHARACTERS]] += 1

    def flaws(self) -> list[Flaw]:
        if not (total := self._kinds.total()):
            return []
        kinds = [f"{count} {kind!r}" for kind, count in self._kinds.most_common(_KINDS_NAMED)]
        more = ", and other kinds" if len(self._kinds) > _KINDS_NAMED else ""
        calls = "1 call was" if total == 1 else f"{total} calls were"
        return [Flaw(self._first_line, f"{calls} not understood: {', '.join(kinds)}{more}")]


class Unreadable(Exception):
    """Nothing more can be read from this file."""


class Foreign(Unreadable):
    """The file holds no agent's run. That is a problem only if it was asked for by name."""
