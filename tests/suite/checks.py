"""Which of the checks in checks.toml are due. It needs nothing installed, since CI asks it first.

python -m tests.suite.checks tests          the files of those that are, and need programs
python -m tests.suite.checks programs       what they need
python -m tests.suite.checks spared         pytest's options to leave out the slow ones that are not
python -m tests.suite.checks all-programs   what all checks need
python -m tests.suite.checks all-slow       the files of all that are only slow
python -m tests.suite.checks digests        what passed.sha256 is to hold, once all have passed

`tests` and `spared` also say which checks will not run.
"""

import ast
import re
import sys
import tomllib
from hashlib import sha256
from pathlib import Path

ROOT = Path(__file__).parents[2]
TABLE, PASSED, INSTALLER = "tests/suite/checks.toml", "tests/suite/passed.sha256", ".ci/install"
QUESTIONS = ("tests", "programs", "spared", "all-programs", "all-slow", "digests")
NOT_OUTSIDE = {"inner_speech", *sys.stdlib_module_names}


def table(root):
    return tomllib.loads((root / TABLE).read_text(encoding="utf-8"))


def files(root, pattern):
    paths = (path for path in root.glob(pattern) if path.is_file() and path.suffix != ".pyc")
    if found := sorted(path.relative_to(root) for path in paths):
        return found
    sys.exit(f"{TABLE} names {pattern}, and there is no such file; correct it")


def outside_packages(source):
    names = set()
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom) and not node.level:
            names.add(node.module)
    return {name.partition(".")[0] for name in names} - NOT_OUTSIDE


def inputs(root, check):
    """Each as a place, and what counts in it."""
    yield TABLE, repr(check)
    for pattern in (INSTALLER, *check["tests"], *check["inputs"]):
        for path in files(root, pattern):
            yield path, sha256((root / path).read_bytes()).hexdigest()
    for pattern, wanted in check.get("lines", {}).items():
        for path in files(root, pattern):
            if found := re.findall(wanted, (root / path).read_text(encoding="utf-8"), re.M):
                yield path, repr(found)
    for pattern in check.get("imports", ()):
        for path in files(root, pattern):
            for package in outside_packages((root / path).read_bytes()):
                yield path.parent, package


def digests(root):
    """As the lines of passed.sha256, by the check's name."""
    found = {}
    for name, check in table(root).items():
        if "inputs" in check:
            parts = sorted({f"{place} {what}\n" for place, what in inputs(root, check)})
            found[name] = f"{sha256(''.join(parts).encode()).hexdigest()}  {name}"
    return found


def answer(question, root=ROOT):
    checks = table(root)
    slow = {name for name, check in checks.items() if "programs" not in check}

    def values(key, names):
        return sorted({value for name in names for value in checks[name][key]})

    if question == "all-programs":
        return values("programs", checks.keys() - slow)
    if question == "all-slow":
        return values("tests", slow)
    now = digests(root)
    if question == "digests":
        return [*now.values()]
    passed = (root / PASSED).read_text().splitlines()
    asked = slow if question == "spared" else checks.keys() - slow
    due = {name for name in asked if now.get(name) not in passed}
    for name in sorted(asked) if question != "programs" else ():
        if name in due:
            news = f"To run: {name}, " + ("whose inputs have changed" if name in now else "always")
        else:
            news = f"NOT RUN: {name}, whose inputs are as they were when it last passed"
        print(news, file=sys.stderr)
    if question == "spared":
        return [f"--ignore={file}" for file in values("tests", asked - due)]
    return values(question, due)


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.argv[1] not in QUESTIONS:
        sys.exit(__doc__)
    print(*answer(sys.argv[1]), sep="\n" if sys.argv[1] == "digests" else " ")
