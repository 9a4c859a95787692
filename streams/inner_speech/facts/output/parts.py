"""The steps of a command that could fail, in a form that is small enough to keep for a job."""

import shlex
from typing import Any, Final, Literal

from msgspec import Struct

from inner_speech import lazy_regex, shell
from inner_speech.facts import digests, quoting, terms
from inner_speech.facts.effects import Effect
from inner_speech.shell import Script, ShellStep, status
from inner_speech.shell.programs import MAKERS, make_targets

Check = Literal["", "tests", "build", "lint"]
Breadth = Literal["all", "some", "one"]

_MOST_PARTS: Final = 24
_ASKS: Final = frozenset({"--version", "-version", "-V", "--help", "-h", "version", "--modversion"})
_LOOKS_AROUND: Final = terms.words("ls which whereis type command test [ [[ stat file man ldd")
# These say their own name when they fail, so that silence clears them.
_UTILITIES: Final = terms.words(
    "cp mv rm mkdir rmdir touch ln chmod chown tee sed awk tar unzip gzip sleep kill pkill cd"
)
_SELECTS_ONE: Final = lazy_regex.compile(
    r"-(?:k|t|g|run|-grep|-testNamePattern|-test-name-pattern|-tests|-filter|-example|Dtest)(?:=|$)"
)
_LEAVES_OUT: Final = (
    "--ignore=",
    "--deselect",
    "--exclude",
    "--testPathIgnore",
    "-skip",
    "--skip=",
)
_TAKES_A_VALUE: Final = terms.words(
    "-n -j -c -C -o -W --config --reporter --timeout --maxWorkers --tb --project --dir --cwd"
)
_NO_SELECTION: Final = terms.words(
    "run run-script test tests t check verify nextest discover spec exec . ./ ./... ... all"
)
_SCOPE_KEYS: Final = (
    "path",
    "paths",
    "file",
    "files",
    "test",
    "tests",
    "pattern",
    "filter",
    "name",
)


class Part(Struct, array_like=True, gc=False):
    label: str
    """As a cue may name it, such as `npm test`. Empty if that is not safe."""
    role: Literal["work", "utility", "probe", "wrapper"]
    """A probe's non-zero exit can be an answer. A wrapper only starts the work."""
    hidden: bool = False
    """The call's exit status says nothing of this one's."""
    inquires: bool = False
    """It asks what the machine has."""
    check: Check = ""
    breadth: Breadth = "all"
    scope: bytes = b""
    """Digests of the words that choose what it checks."""

    @property
    def program(self) -> str:
        return self.label.partition(" ")[0]


def of_call(effect: Effect, args: Any) -> tuple[Part, ...]:
    if effect.script is not None:
        return _of_script(effect.script, effect.on_screen)
    return (
        _of_test_tool(effect.approach, args) if effect.tests else (Part(effect.approach, "work"),)
    )


def checks_in(command: str) -> list[Part]:
    return [part for part in _of_script(shell.read(command)) if part.check]


def _of_script(script: Script, hidden: bool = False) -> tuple[Part, ...]:
    parts: list[Part] = []
    for step, lost in zip(script.steps, status.lost(script.steps), strict=True):
        traits, label = step.traits, status.label(step)
        if traits.trivial and step.name not in ("cd", "source", "."):
            continue
        for word in step.prefix[:1]:
            if word.isalnum():
                parts.append(Part(quoting.program(word), "wrapper"))
        if step.name in MAKERS and len(targets := make_targets(step)) > 1:
            for target in targets[:_MOST_PARTS]:
                parts += _of_script(shell.read(shlex.join([step.name, target])), hidden or lost)
            continue
        part = Part(quoting.program(label), _role(step), hidden or lost, _inquires(step))
        if traits.tests or traits.builds or traits.lints:
            part.check = "tests" if traits.tests else "build" if traits.builds else "lint"
            part.breadth, part.scope = _scope(step, label)
        parts.append(part)
    if len(parts) > _MOST_PARTS:
        # What is left out must not be taken for absent, so one nameless part stands for it.
        checks = [part for part in parts if part.check][: _MOST_PARTS - 1]
        return (*checks, Part("", "work"))
    return tuple(parts)


def _of_test_tool(name: str, args: Any) -> tuple[Part, ...]:
    chosen = [str(args[key])[:200] for key in _SCOPE_KEYS if type(args) is dict and args.get(key)]
    chosen = [word for word in chosen if word.strip("/") not in _NO_SELECTION]
    breadth: Breadth = "one" if "::" in "".join(chosen) else "some" if chosen else "all"
    return (Part(name, "work", True, False, "tests", breadth, _packed(chosen)),)


def _role(step: ShellStep) -> Literal["work", "utility", "probe"]:
    if step.traits.probes:
        return "probe"
    return "utility" if step.name in _UTILITIES or status.is_filter(step) else "work"


def _inquires(step: ShellStep) -> bool:
    argv = step.argv
    if step.name in _LOOKS_AROUND or not _ASKS.isdisjoint(argv[1:4]):
        return True
    if argv[1:2] in (("show",), ("list",), ("ls",), ("why",), ("-v",)) and len(argv) < 4:
        return step.name != "git"
    return argv[1:2] == ("-c",) and len(argv) == 3 and _only_imports(argv[2])


def _only_imports(code: str) -> bool:
    statements = code.replace("\n", ";").split(";") if len(code) < 200 else ["?"]
    return all(
        s.strip().startswith(("import ", "from ", "print(")) for s in statements if s.strip()
    )


def _scope(step: ShellStep, label: str) -> tuple[Breadth, bytes]:
    own, script = label.split(), step.runs.rpartition("/")[2]
    chosen, one, before = [], False, ""
    for word in step.argv[1:32]:
        if word[:1] == "-":
            if word.startswith(_LEAVES_OUT):
                chosen.append(word)
            elif _SELECTS_ONE.match(word) and not (word == "--filter" and step.name == "pnpm"):
                one = True
                chosen.append(word.partition("=")[2])
        elif before not in _TAKES_A_VALUE and word not in own and not word.isdigit():
            chosen += [word] if word.strip("/") not in _NO_SELECTION else []
        before = word
    if script and script.startswith(("run", "manage")):  # A runner of its own, and no test.
        chosen = [word for word in chosen if not word.endswith(script)]
    elif script and not chosen:
        chosen = [script]
    one = one or any("::" in word or word.rpartition(":")[2].isdigit() for word in chosen)
    return "one" if one else "some" if chosen else "all", _packed(chosen)


def _packed(chosen: list[str]) -> bytes:
    names = " ".join(word.rstrip("/.").rpartition("/")[2][:200] for word in chosen[:8])
    return digests.pack([term for term in terms.of(names) if term not in _FILLER][:6])


_FILLER: Final = frozenset(terms.of("test tests spec unit py ts js tsx jsx go rs rb"))
