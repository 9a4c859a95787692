"""What an edit took out of a file and put in."""

from typing import Any, Final

from msgspec import Struct

from inner_speech.facts import digests
from inner_speech.facts.effects import Effect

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
_CONTENTS: Final = ("content", "contents", "file_text", "text")


class Edit(Struct, array_like=True, gc=False):
    """A change to one file, as digests of its path, and of what went out and came in."""

    path: int
    before: int
    """0 when the whole file was written."""
    after: int
    """0 when we cannot tell."""


def read(effect: Effect, args: Any, identity: int) -> Edit | None:
    if len(effect.paths) != 1:
        return None
    change = _of_tool(args) if effect.script is None else _of_command(effect, identity)
    return Edit(digests.of(effect.paths[0]), *(change or (0, 0)))


def _of_tool(args: dict[str, Any]) -> tuple[int, int] | None:
    for old, new in _REPLACEMENTS:
        if type(args.get(old)) is str and type(args.get(new)) is str:
            return digests.of(args[old]), digests.of(args[new])
    for key in _CONTENTS:
        if type(args.get(key)) is str:
            return 0, digests.of(args[key])
    return None


def _of_command(effect: Effect, identity: int) -> tuple[int, int] | None:
    assert effect.script is not None and effect.command is not None
    for argv in effect.script.commands:
        if argv[:1] == ("sed",):
            for word in argv:
                if word[:1] == "s" and len(word) > 4 and len(parts := word.split(word[1])) == 4:
                    return digests.of(parts[1]), digests.of(parts[2])
            return None
    return None if ">>" in effect.command else (0, identity)
