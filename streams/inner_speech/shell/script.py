"""The result of reading a command."""

from functools import cache
from operator import or_
from typing import Final

from msgspec import Struct
from msgspec.structs import astuple


class Traits(Struct, frozen=True, cache_hash=True, gc=False):
    """What a step is known to do."""

    reads: bool = False  # it changes nothing
    trivial: bool = False  # never the main work: cd, echo, export
    probes: bool = False  # a non-zero exit can be its answer
    waits: bool = False
    tests: bool = False
    builds: bool = False  # it compiles, or checks types
    lints: bool = False
    sends: bool = False  # its outward effect would happen twice if it ran twice
    edits: bool = False
    unnamed: bool = False  # it edits files of the working tree that the command does not name
    makes: bool = False  # it may make folders that the command does not name
    moves: bool = False  # it changes the shell's folder or variables

    def __or__(self, other: "Traits") -> "Traits":
        return _either(self, other)


@cache
def _either(one: Traits, other: Traits) -> Traits:
    return Traits(*map(or_, astuple(one), astuple(other)))


PLAIN: Final = Traits()  # nothing is known of it
READS: Final = Traits(reads=True)
TRIVIAL: Final = Traits(trivial=True)
PROBES: Final = Traits(probes=True)
WAITS: Final = Traits(waits=True)
TESTS: Final = Traits(tests=True)
BUILDS: Final = Traits(builds=True)
LINTS: Final = Traits(lints=True)
SENDS: Final = Traits(sends=True)
EDITS: Final = Traits(edits=True)
UNNAMED: Final = Traits(unnamed=True)
MAKES: Final = Traits(makes=True)
MOVES: Final = Traits(moves=True)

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
    written: str = ""  # its name in PowerShell or cmd, where `words` are a translation
    appends: bool = False  # its output goes to the end of a file


class ShellStep(Struct, gc=False):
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
    traits: Traits = PLAIN
    writes: tuple[str, ...] = ()
    makes: tuple[str, ...] = ()  # folders that it creates, or is told to put its output in
    runs: str = ""  # the script file that it executes
    prefix: tuple[str, ...] = ()  # the variables and wrappers written before it
    written: str = ""  # as its `Simple`'s
    appends: bool = False
    secret: bool = False  # what seems to be its name is a secret, or a part of one


class Script(Struct, frozen=True, gc=False):
    commands: tuple[tuple[str, ...], ...] = ()
    """The argv of each simple command that would run, unquoted and without its wrappers."""
    program: str = ""
    """Its main work, such as "git push". Safe to show; may be empty."""
    reads_only: bool = False
    writes: tuple[str, ...] = ()
    steps: tuple[ShellStep, ...] = ()
    traits: Traits = PLAIN
    """The union of the steps' traits."""
    cwd: str = ""
    """The folder in which it leaves the shell, if it changes folder."""
    cut: bool = False
    """A limit left some of it unread."""
