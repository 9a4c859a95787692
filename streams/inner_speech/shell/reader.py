"""Turns a command's text into the steps that would run, and sums them up.

Invariants:
- `read` never raises, and its work is linear in the text, within the limits in `limits`.
- A script that was not wholly understood is never `reads_only`.
"""

import re
from functools import lru_cache
from itertools import repeat

from msgspec import Struct
from msgspec.structs import replace

from inner_speech.redaction import scrub
from inner_speech.shell import flat, grammar, heredocs, pieces, status, windows
from inner_speech.shell.argv import resolve
from inner_speech.shell.limits import (
    LAST_KEPT,
    MAX_COMMANDS,
    MAX_DEPTH,
    MAX_MARKS,
    MAX_PARSED,
    MAX_PIECES,
    MAX_TEXT,
)
from inner_speech.shell.programs import MAKERS, PROGRAMS, describe_file
from inner_speech.shell.script import (
    HERE,
    READS,
    Script,
    ShellStep,
    Simple,
    Traits,
)
from inner_speech.shell.subcommands import SCRIPT_RUNNERS, SUBCOMMAND_PROGRAMS
from inner_speech.shell.wrappers import ASSIGNMENT, WRAPPERS, find_actions

_MAX_CACHED = 8192  # characters; with the cache's size this bounds its memory
_NEARLY_FULL = MAX_COMMANDS - 6 * LAST_KEPT
_MARKS = re.compile(r"[|&;<>(){}\[\]`]").findall
# Words lose their quotes, and a quoted tilde is a folder of that name. PowerShell, where it is
# still the home folder, does not take these options.
_STRAY_TILDE = re.compile(r"""(\brm -(?:rf|fr) (?:-- )?)(?:'~/?'|"~/?"|\\~/?)(?=[\s;]|\Z)""")
_NAMED_BY_US = {*PROGRAMS, *SUBCOMMAND_PROGRAMS} - {*SCRIPT_RUNNERS, *MAKERS}
_NO_BODIES: dict[str, str] = {}
_STREAMS = ("/dev/null", "/dev/std", "/dev/fd/", "/dev/tty", grammar.UNKNOWN)


def read(command: str) -> Script:
    """What a shell command would do."""
    return _cached(command) if len(command) <= _MAX_CACHED else _read(command)


def _read(command: str) -> Script:
    if "~" in command:
        command = _STRAY_TILDE.sub(r"\1./~", command)
    reader = _Reader(command)
    cwd = reader.script(command, "", HERE, False, 0)
    if reader.is_windows and "<<" not in command:
        reader = _Reader(command)
        cwd = reader.script(command, "", HERE, False, 0, windows.POWERSHELL)
    steps = reader.steps
    if not steps:
        return Script(cut=reader.cut)
    main, commands = steps[0], []
    traits, writes, reads = main.traits, main.writes, reader.whole and not reader.cut
    scrubbed = ""
    for step in steps:
        commands.append(step.argv)
        if step.name not in _NAMED_BY_US and not _opens_a_command(step, command):
            # An option's value can be taken for a name, as in `npx --token X deploy`.
            scrubbed = scrubbed or scrub(command)
            words = status.label(step).split()
            step.secret = any(word in command and word not in scrubbed for word in words)
        if step.traits is not traits:
            traits |= step.traits
        reads = reads and step.traits.reads
    if len(steps) > 1:
        main = status.main_work(steps)
        writes = tuple(dict.fromkeys([path for step in steps for path in step.writes]))
    return Script(
        tuple(commands), status.label(main), reads, writes, tuple(steps), traits, cwd, reader.cut
    )


_cached = lru_cache(maxsize=256)(_read)


def _opens_a_command(step: ShellStep, command: str) -> bool:
    """As most do, which spares the search for secrets."""
    start = " ".join(step.argv[:3])
    if step.name in SCRIPT_RUNNERS or step.name in MAKERS:
        if " -" in start:
            return False
    else:
        start = step.argv[0]
    return command.startswith(start) or f"&& {start}" in command


class _Reader(Struct, gc=False):
    text: str
    is_windows: bool = False  # No tool says which shell it has, so the commands must.
    steps: list[ShellStep] = []
    whole: bool = True
    text_room: int = MAX_TEXT
    room: float = MAX_PIECES
    endings: int = 4  # that may still be read when there is no room
    cut: bool = False

    def parse(self, text: str, dialect: str) -> list[Simple]:
        self.text_room -= len(text)
        if self.text_room < 0:
            text, self.text_room, self.cut = text[: self.text_room], 0, True
        if "\0" in text:  # No shell can be given one, and the grammar is slow on them.
            text = text.replace("\0", "")
        if "\r" in text:
            text = text.replace("\r\n", "\n")
        if dialect:
            simples, cut = windows.parse(text[: MAX_PARSED * MAX_PIECES], dialect)
            if rest := text[MAX_PARSED * MAX_PIECES :]:  # Half a path could be another path.
                simples[-1:], cut = windows.parse(pieces.ending(rest), dialect)[0], True
            self.cut |= cut
            return simples
        if "<<" not in text:
            return flat.parse(text, _NO_BODIES) or self.by_grammar(text, _NO_BODIES)
        text, bodies, live = heredocs.lift(text)
        simples = flat.parse(text, bodies) or self.by_grammar(text, bodies)
        for body in live:
            # With an unquoted delimiter, a body is expanded as if it stood in double quotes.
            quoted = ': "{}"'.format(body.replace('"', "'"))
            simples[:0] = [each for each in self.by_grammar(quoted, bodies) if each.then == "$"]
        return simples

    def by_grammar(self, text: str, bodies: dict[str, str]) -> list[Simple]:
        walk = grammar.Walk(text, bodies)
        marks = len(_MARKS(text)) if len(text) <= MAX_PARSED else MAX_MARKS + 1
        if marks <= MAX_MARKS and self.afford(len(text), marks):
            walk.parse(text, text)
        else:
            self.in_pieces(text, walk)
        self.whole &= walk.whole
        self.cut |= walk.cut
        return walk.found

    def in_pieces(self, text: str, walk: grammar.Walk) -> None:
        last, at = None, 0
        for piece in pieces.pieces(text) if self.room > 0 else ():
            if not self.afford(piece.size, piece.marks):
                break
            last, at = walk.parse_piece(piece, last), piece.end
        if at < len(text):
            self.cut = True
            # From the operator before it, if what is left begins a command.
            if self.endings and (ending := pieces.ending(f"\n\n{text}"[at:])):
                self.endings -= 1
                walk.parse(ending, ending)

    def afford(self, characters: int, marks: int) -> bool:
        self.room -= max(characters / MAX_PARSED, marks / MAX_MARKS)
        return self.room >= 0

    def script(
        self, text: str, cwd: str, where: int, fed: bool, depth: int, dialect: str = ""
    ) -> str:
        """Adds the steps of a script, and returns the folder in which it ends."""
        folders: dict[tuple[int, ...], str] = {(): cwd}
        previous = cwd
        steps = self.steps
        piped: str | None = None
        simples = self.parse(text, dialect)
        for simple in simples:
            scope = simple.scope
            while scope not in folders:
                scope = scope[:-1]
            cwd = folders[scope]
            if simple.stdin is None:
                simple.stdin = piped
            step = self.command(simple.words, simple, cwd, where, fed, depth)
            if step is None:
                piped = None
                continue
            if len(simple.words) > len(step.argv):
                step.prefix = tuple(simple.words[: -len(step.argv)])
            if simple.outputs:
                _redirect(step, simple.outputs, cwd)
                step.appends |= simple.appends
            piped = printed(step) if simple.then == "|" else None
            if step.traits.moves and step.name in ("cd", "pushd", "popd") and step.cwd == cwd:
                folders[simple.scope], previous = _entered(step, previous), cwd
            if len(steps) >= _NEARLY_FULL:
                done = next(at for at, each in enumerate(simples, 1) if each is simple)
                self.cut |= len(simples) - done > LAST_KEPT
                del simples[done:-LAST_KEPT]
        return folders[()]

    def command(
        self, words: list[str], simple: Simple, cwd: str, where: int, fed: bool, depth: int
    ) -> ShellStep | None:
        """Adds the steps of one simple command, and returns the one that has its output."""
        name = words[0]
        if "=" in name and ASSIGNMENT(name):
            at = next((at for at, word in enumerate(words) if not ASSIGNMENT(word)), 0)
            words = words[at:] if at else ["export", *words]
            name = words[0]
        if "/" in name:
            name = name.rpartition("/")[2]
        if depth > MAX_DEPTH or len(self.steps) >= MAX_COMMANDS:
            self.cut = True
            return None
        if name in WRAPPERS and (inner := WRAPPERS[name](words, simple.stdin)):
            first = len(self.steps)
            if inner.where and not where:
                cwd, where = "", inner.where
            cwd = resolve(cwd, inner.cwd) if inner.cwd else cwd
            fed |= inner.fed
            if not isinstance(inner.command, str):
                return self.command(inner.command, simple, cwd, where, fed, depth + 1)
            self.is_windows |= bool(inner.dialect and not depth and "\\" in self.text)
            self.script(inner.command, cwd, where, fed, depth + 1, inner.dialect)
            if len(self.steps) == first:
                return None
            last = self.steps[-1]
            # What the inner shell has left in the background stays there.
            last.then = "&" if (last.then, simple.then) == ("&", ";") else simple.then
            last.traits = replace(last.traits | inner.traits, moves=False)
            if last.stdin is None and simple.stdin is not inner.command:
                last.stdin = simple.stdin
            return last

        step = ShellStep(tuple(words), name, cwd, simple.then, simple.stdin, where, fed)
        step.written = simple.written
        self.steps.append(step)
        traits = PROGRAMS.get(name)
        if traits is None or (name == "test" and "/" in words[0] and words[0][0] != "/"):
            traits = describe_file(step, words[0], words[1:])
            if name == words[0]:  # found on the PATH, not in the folder
                step.runs = ""
                self.is_windows |= not depth and windows.is_its_program(name)
        elif not isinstance(traits, Traits):
            traits = traits(step)
        if not traits.reads:
            if name in ("rm", "rmdir") and not depth:
                self.is_windows |= windows.is_its_removal(words, self.text[:MAX_PARSED])
            if "--help" in words or "-help" in words or _asks_its_version(words):
                traits, step.writes, step.makes = READS, (), ()
            if step.writes:
                step.writes = tuple(map(resolve, repeat(cwd), step.writes))
            if step.makes:
                step.makes = tuple(map(resolve, repeat(cwd), filter(None, step.makes)))
            if step.runs:
                step.runs = resolve(cwd, step.runs)
        step.traits = traits
        if name == "find":
            for action in find_actions(step.argv):
                self.command(action, Simple(action, "$"), cwd, where, True, depth + 1)
        return step


def _asks_its_version(words: list[str]) -> bool:
    """Elsewhere in a command, `--version` may give one: `helm install x --version 2`."""
    return words[-1] in ("--version", "-V") and len(words) < 4


def _entered(step: ShellStep, previous: str) -> str:
    """The folder in which `cd`, `pushd` or `popd` leaves the shell."""
    operands = [word for word in step.argv[1:] if word[:1] != "-" or word == "-"]
    if step.name == "popd" or operands == ["-"]:
        return previous
    return resolve(step.cwd, operands[0] if operands else "~")


def _redirect(step: ShellStep, outputs: tuple[str, ...], cwd: str) -> None:
    paths = []
    for path in outputs:
        if path and not path.startswith(_STREAMS):
            paths.append(resolve(cwd, path))
    if paths:
        step.writes += tuple(paths)
        step.traits = replace(step.traits, reads=False, trivial=False, edits=True)


def printed(step: ShellStep) -> str | None:
    """The text that a step prints, where the command itself says."""
    if step.name in ("echo", "printf"):
        words = [word for word in step.argv[1:] if word not in ("-e", "-n", "%s", "%s\\n")]
        return " ".join(words).replace("\\n", "\n")
    return step.stdin if step.name == "tee" or step.argv == ("cat",) else None
