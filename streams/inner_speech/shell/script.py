"""The result of reading a command."""

from typing import Final

from msgspec import Struct

# A step's traits are bits of a plain int, because enum.Flag costs more than reading a command.
READS: Final = 1  # known to change nothing
TRIVIAL: Final = 2  # never the main work: cd, echo, export
PROBES: Final = 4
WAITS: Final = 8
TESTS: Final = 16
SENDS: Final = 32
EDITS: Final = 64
UNNAMED: Final = 128  # edits files of the working tree that the command does not name
MAKES: Final = 256  # may make folders that the command does not name
MOVES: Final = 512  # changes the shell's folder or variables

# Where a step runs.
HERE: Final = 0
ELSEWHERE: Final = 1  # on another host, or in a container that lasts
THROWAWAY: Final = 2  # in a fresh container with nothing mounted


class Simple(Struct, gc=False):
    """One simple command as written, before wrappers are seen through."""

    words: list[str]
    # What follows it: | && || ; or &. A command inside a substitution has $.
    then: str = ";"
    outputs: tuple[str, ...] = ()
    stdin: str | None = None
    scope: tuple[int, ...] = ()  # the subshells that it is in


class Step(Struct, gc=False):
    """One command that would run. Steps are cached and shared, so only the reader writes to them.

    Paths in `cwd`, `writes`, `makes` and `runs` are relative to where the call starts, unless
    they begin with /, ~ or $.
    """

    argv: tuple[str, ...]
    name: str  # argv[0] without its folder
    cwd: str
    then: str
    stdin: str | None  # the text of a heredoc, or of an echo that is piped in
    where: int
    fed: bool  # xargs or find adds operands
    traits: int = 0
    writes: tuple[str, ...] = ()
    makes: tuple[str, ...] = ()  # folders that it creates, or is told to put its output in
    runs: str = ""  # the script file that it executes
    prefix: tuple[str, ...] = ()  # the variables and wrappers written before it


class Script(Struct, frozen=True, gc=False):
    commands: tuple[tuple[str, ...], ...] = ()
    """The argv of each simple command that would run, unquoted and without its wrappers."""
    program: str = ""
    """The command that decides the exit status, such as "git push". Safe to show; may be empty."""
    waits: bool = False
    tests: bool = False
    probes: bool = False
    """A non-zero exit may only mean that nothing was found, or that two things differ."""
    masks_status: bool = False
    """The exit status says nothing of the main work."""
    reads_only: bool = False
    writes: tuple[str, ...] = ()
    edits: bool = False
    """It plainly changes files or the installed environment, named in `writes` or not."""
    sends: bool = False
    """It has an outward effect that would happen twice if it ran twice."""
    steps: tuple[Step, ...] = ()
    traits: int = 0
    """The union of the steps' traits."""
    cwd: str = ""
    """The folder in which it leaves the shell, if it changes folder."""
