"""Which files and folders a command plainly writes.

Each function returns the step's traits, and may set its `writes`, `makes` and `runs`, as written
in the command. The reader resolves them against the step's folder.
"""

import re
from collections.abc import Callable

from inner_speech.shell.argv import has, names, split, values
from inner_speech.shell.limits import MAX_VALUES
from inner_speech.shell.script import EDITS, LINTS, MAKES, PLAIN, READS, UNNAMED, ShellStep, Traits

Describe = Callable[[ShellStep], Traits]

_PATCHED = re.compile(
    r"^(?:\+\+\+ (?:b/)?|\*\*\* (?:Add|Update|Delete) File: )([^\t\n]++)", re.MULTILINE
)
# It starts with a literal, which `re` skips ahead to.
_WRITES_FILES = re.compile(
    r"\.write(?<!stdout\.write)(?<!stderr\.write)(?:_text|_bytes|lines|File|FileSync)?\("
)
_MAKING = ("mkdir", "makedirs", "copytree", "sqlite", "subprocess", "system(", "child_process")
_SED_SCRIPTS = names("-e -f --expression --file")
_SED = _SED_SCRIPTS | {"-l"}


def _named(step: ShellStep, paths: list[str]) -> Traits:
    step.writes = tuple([path for path in paths if path and path != "{}"])
    return EDITS | UNNAMED if step.fed else EDITS


def _operands(valued: str = "") -> Describe:
    takes = names(valued)
    return lambda step: _named(step, split(step.argv, takes)[1])


def _tee(step: ShellStep) -> Traits:
    paths = [path for path in split(step.argv)[1] if not path.startswith("/dev/")]
    step.appends = "-a" in step.argv or "--append" in step.argv
    return _named(step, paths) if paths else READS


def _sed(step: ShellStep) -> Traits:
    argv = step.argv
    if len(argv) < 5 and argv[1:2] == ("-n",) and "-i" not in argv:
        return READS
    options, operands = split(argv, _SED)
    if "-i" not in options and "--in-place" not in options:
        return READS
    operands = list(filter(None, operands))  # BSD's `-i ''`
    return _named(step, operands[1:] if _SED_SCRIPTS.isdisjoint(options) else operands)


def _awk(step: ShellStep) -> Traits:
    options, operands = split(step.argv, ("-i", "-v", "-F", "-f"))
    if "inplace" in values(options, "-i"):
        return _named(step, operands[1:])
    program = operands[0] if operands and "-f" not in options else "system"
    acts = "system" in program or ">" in program.partition("print")[2] or '| "' in program
    return PLAIN if acts else READS


def _output(valued: str, otherwise: Traits) -> Describe:
    """A program that writes a file only where an option names one."""
    takes = valued.split()

    def describe(step: ShellStep) -> Traits:
        paths = values(split(step.argv, takes)[0], *takes)
        return _named(step, paths) if paths else otherwise

    return describe


def _copy(step: ShellStep) -> Traits:
    options, operands = split(step.argv, ("-t", "--target-directory", "-m", "-e", "--exclude"))
    if step.name == "rsync" and has(options, "-n", "--dry-run"):
        return READS
    folders = values(options, "-t", "--target-directory")
    if not folders and len(operands) < 2:
        return EDITS
    target = folders[0] if folders else operands.pop()
    if ":" in target:
        return PLAIN
    if folders or len(operands) > 1 or target.endswith("/") or target in (".", "..", "~"):
        return _named(step, [f"{target}/{_base(source)}" for source in operands])
    # A target with another name is taken for the copy, though it could be a folder that exists.
    if step.name != "mv" and has(options, "-r", "-R", "-a", "--recursive", "--archive"):
        step.makes = (target,)
    return _named(step, [target])


def _base(path: str) -> str:
    return path.rstrip("/").rpartition("/")[2]


def _mkdir(step: ShellStep) -> Traits:
    step.makes = tuple(split(step.argv, ("-m",))[1])
    return EDITS


def _venv(step: ShellStep) -> Traits:
    step.makes = tuple(split(step.argv, ("-p", "--python", "--prompt"))[1][-1:])
    return EDITS


def _dd(step: ShellStep) -> Traits:
    paths = [word[3:] for word in step.argv if word.startswith("of=") and word != "of=/dev/null"]
    return _named(step, paths) if paths else READS


def patched_by(text: str) -> list[str]:
    return _PATCHED.findall(text)[:MAX_VALUES]


def patch(step: ShellStep) -> Traits:
    if "--dry-run" in step.argv or "--check" in step.argv:
        return READS
    text = step.stdin or (step.argv[-1] if step.name == "apply_patch" else "")
    paths = patched_by(text)
    if step.name == "patch":
        paths = split(step.argv, ("-i", "-p", "-d", "-o"))[1][:1] or paths
    return _named(step, paths) if paths else EDITS | UNNAMED


def _tar(step: ShellStep) -> Traits:
    argv = step.argv
    if len(argv) > 1 and argv[1][:1] != "-":
        argv = (argv[0], "-" + argv[1], *argv[2:])
    options, _ = split(argv, ("-f", "--file", "-C"))
    if has(options, "-t", "--list"):
        return READS
    if has(options, "-x", "--extract"):
        return EDITS | MAKES
    return _named(step, [path for path in values(options, "-f", "--file") if path != "-"])


def _unzip(step: ShellStep) -> Traits:
    options, _ = split(step.argv, ("-d",))
    if has(options, "-l", "-t", "-p"):
        return READS
    step.makes = tuple(values(options, "-d"))
    return EDITS if step.makes else EDITS | MAKES


def _compress(step: ShellStep) -> Traits:
    return READS if has(split(step.argv)[0], "-c", "-l", "-t", "--stdout") else EDITS


def may_make_folders(code: str) -> bool:
    """Whether a program's text makes folders or databases, or starts programs that could."""
    return any(map(code.__contains__, _MAKING))


def code_traits(code: str) -> Traits:
    """What a program in another language appears to do, from its text."""
    traits = MAKES if may_make_folders(code) else PLAIN
    writes = "inplace=" in code or "shutil." in code or _WRITES_FILES.search(code)
    return traits | EDITS | UNNAMED if writes else traits


def _perl(step: ShellStep) -> Traits:
    options, operands = split(step.argv, ("-e", "-E", "-M", "-I"))
    if "-i" in options:
        return _named(step, operands)
    step.runs = operands[0] if operands and not has(options, "-e", "-E") else ""
    return PLAIN


def _formatter(*, unless: str = "", given: str = "") -> Describe:
    def describe(step: ShellStep) -> Traits:
        words = set(step.argv)
        if words & names(unless) or (given and not words & names(given)):
            return PLAIN if step.name == "yq" else LINTS
        return EDITS | UNNAMED

    return describe


FILE_PROGRAMS: dict[str, Describe] = {
    "sed": _sed,
    "gsed": _sed,
    "awk": _awk,
    "gawk": _awk,
    "tee": _tee,
    "touch": _operands("-d -r -t"),
    "truncate": _operands("-s -r --size"),
    "sponge": _operands(),
    "dos2unix": _operands(),
    "sort": _output("-o --output", READS),
    **dict.fromkeys(names("cp mv ln install rsync scp"), _copy),
    "mkdir": _mkdir,
    "venv": _venv,
    "virtualenv": _venv,
    "dd": _dd,
    "patch": patch,
    "apply_patch": patch,
    "tar": _tar,
    "unzip": _unzip,
    **dict.fromkeys(names("gzip gunzip bzip2 bunzip2 xz unxz zstd"), _compress),
    "perl": _perl,
    **dict.fromkeys(
        names("black isort rustfmt"), _formatter(unless="--check --check-only --diff --version")
    ),
    "ruff": _formatter(unless="--check --diff", given="format --fix"),
    **dict.fromkeys(
        names("prettier eslint gofmt goimports autopep8 yapf clang-format rubocop biome yq"),
        _formatter(given="--write -w --fix -i --in-place -a -A"),
    ),
}
