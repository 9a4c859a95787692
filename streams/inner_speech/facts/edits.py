"""What an edit took out of a file and put in, and whether that could change a test."""

from collections.abc import Iterable
from typing import Any, Final

from msgspec import Struct

from inner_speech import lazy_regex
from inner_speech.facts import digests, terms
from inner_speech.facts.effects import Effect
from inner_speech.facts.hazards import places
from inner_speech.shell.reader import printed
from inner_speech.shell.wrappers import PYTHONS

_REPLACEMENTS: Final = (
    ("old", "new"),
    ("old_str", "new_str"),
    ("old_string", "new_string"),
    ("old_text", "new_text"),
    ("oldText", "newText"),
    ("oldString", "newString"),
    ("search", "replace"),
    ("find", "replace"),
)
_PROSE: Final = (".md", ".mdx", ".rst", ".txt", ".log", ".adoc", ".out", ".patch", ".diff", ".bak")
_NOT_READ_FOLDERS: Final = terms.words("doc docs example examples .github .changeset .vscode")
_NOT_READ_NAMES: Final = (
    *("readme", "changelog", "changes", "license", "notes", "todo", ".git", ".dockerignore"),
    *("demo", "example", "reproduc", "verify", "check_"),
    *("licence", "copying", "citation.", "renovate.", "mkdocs.", "codecov.", ".pre-commit"),
)
_REWRITERS: Final = PYTHONS | terms.words("patch apply_patch sed perl node ruby")
_GIT_CHANGES: Final = frozenset(
    ("git", verb) for verb in ("apply", "merge", "rebase", "pull", "cherry-pick", "revert")
)
_CONTENTS: Final = ("content", "contents", "file_text", "text")
_DIVIDER: Final = "\n=======\n"
_BLOCK_MARK: Final = lazy_regex.compile(
    r"(?m)^(?:[<>+-]{7}(?: SEARCH| REPLACE)?|:(?:start|end)_line: ?\d{1,9})$"
)


class Edit(Struct, array_like=True, gc=False):
    """A change to one file, as digests of its path, and of what went out and came in."""

    path: int
    before: int
    """0 when the whole file was written."""
    after: int
    """0 when we cannot tell."""


def code_among(paths: Iterable[str]) -> list[str]:
    """Notes, saved output and scratch files cannot change what a program does."""
    return [path for path in paths if not path.endswith(_PROSE) and not path.startswith("/dev/")]


def changes_code(effect: Effect) -> bool:
    """Tidying up, installing and formatting leave the code as it was."""
    if effect.script is None:
        return not effect.paths or bool(code_among(effect.paths))
    for step in effect.script.steps:
        if step.writes and step.name not in ("touch", "mv", "cp") and code_among(step.writes):
            return True
        if step.traits.unnamed and (step.name in _REWRITERS or step.argv[:2] in _GIT_CHANGES):
            return True
    return False


def could_change_a_test(effect: Effect, args: Any) -> bool:
    """For an edit that changes code."""
    if effect.paths and not any(map(_is_read_by_tests, code_among(effect.paths))):
        return False
    for old, new in _REPLACEMENTS if type(args) is dict else ():
        if type(args.get(old)) is str and type(args.get(new)) is str:
            return _without_comments(args[old]) != _without_comments(args[new])
    return True


def _is_read_by_tests(path: str) -> bool:
    *folders, name = path.lower().split("/")
    if places.is_temporary(path) or not _NOT_READ_FOLDERS.isdisjoint(folders):
        return False
    # By custom a name in capitals, such as AUTHORS, is for people. Bazel's two are not.
    if path[-len(name) :].isupper() and "." not in name and name not in ("build", "workspace"):
        return False
    # Of the hidden files with no ending, only the environment and a tool's `rc` steer a run.
    if name.rfind(".") == 0 and not name.endswith(("env", "rc", "rspec", "version", "versions")):
        return False
    return not (name.startswith(_NOT_READ_NAMES) or places.is_scratch_name(name))


def _without_comments(code: str) -> list[str]:
    lines = map(str.strip, code.splitlines())
    return [line for line in lines if line and not line.startswith(("# ", "//", "/*", "* ", "*/"))]


def read(effect: Effect, args: Any, identity: int) -> Edit | None:
    if len(effect.paths) != 1:
        return None
    change = _of_tool(args) if effect.script is None else _of_command(effect, identity)
    return Edit(digests.of(effect.paths[0]), *(change or (0, 0)))


def _of_tool(args: Any) -> tuple[int, int] | None:
    if type(args) is not dict:  # A patch may come as bare text.
        return None
    if type(listed := args.get("edits")) is list and len(listed) == 1 and type(listed[0]) is dict:
        args = listed[0]
    for old, new in _REPLACEMENTS:
        if type(args.get(old)) is str and type(args.get(new)) is str:
            return digests.of(args[old]), digests.of(args[new])
    for key in _CONTENTS:
        if type(args.get(key)) is str:
            return 0, digests.of(args[key])
    if type(diff := args.get("diff")) is str and diff.count(_DIVIDER) == 1:
        old, new = (_BLOCK_MARK.sub("", side).strip("\n") for side in diff.split(_DIVIDER))
        return digests.of(old), digests.of(new)
    return None


def _of_command(effect: Effect, identity: int) -> tuple[int, int] | None:
    assert effect.script is not None and effect.command is not None
    for argv in effect.script.commands:
        if argv[:1] == ("sed",):
            for word in argv:
                if word[:1] == "s" and len(word) > 4 and len(parts := word.split(word[1])) == 4:
                    return digests.of(parts[1]), digests.of(parts[2])
            return None
    written = any(printed(step) for step in effect.script.steps)
    return (0, identity) if written and ">>" not in effect.command else None


def texts(effect: Effect, args: Any) -> tuple[str, str]:
    """What an edit takes out, and what it puts in. Of a whole file, only the second is known."""
    for old, new in _REPLACEMENTS if type(args) is dict else ():
        if type(args.get(old)) is str and type(args.get(new)) is str:
            return args[old], args[new]
    values = args.values() if type(args) is dict else (args,)
    text = effect.command or "\n".join(value for value in values if type(value) is str)
    if "@@" in text:
        lines = text.splitlines()
        taken, put = ("\n".join(line for line in lines if line[:1] == sign) for sign in "-+")
        return taken, put
    taken, divided, put = text.partition(_DIVIDER)
    return (taken, put) if divided else ("", text)
