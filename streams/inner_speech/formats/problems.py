"""What can be wrong with a file, and the limits on one."""

from typing import Final, NamedTuple

DOCUMENT_BYTES: Final = 256 * 1024 * 1024
"""The most that is held at once: one line, or a file that is not one value a line."""
BROKEN_VALUES: Final = 100
"""How often reading resumes after broken JSON in a file that is not one value a line."""


class Problem(NamedTuple):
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


class Unreadable(Exception):
    """Nothing more can be read from this file."""


class Foreign(Unreadable):
    """The file holds no agent's run. That is a problem only if it was asked for by name."""
