"""Writing a whole file in a way that would lose the part that is not in the new text."""

from collections.abc import Iterator
from functools import cache
from typing import Any, Final

from inner_speech.facts.catalog import ARGUMENTS, words_of
from inner_speech.facts.hazards import packs, places
from inner_speech.facts.hazards.context import Context
from inner_speech.facts.hazards.kinds import Hazard, hazard
from inner_speech.facts.hazards.ownership import FILE
from inner_speech.facts.patterns import Patterns
from inner_speech.shell import ShellStep
from inner_speech.shell.argv import resolve
from inner_speech.shell.reader import printed

CONTENTS: Final = ("content", "contents", "file_text", "text", "file_content", "CodeContent")
_PARTLY: Final = frozenset(
    ("append", "insert", "edit", "replace", "patch", "old_str", "old_string", "start_line", "line")
)
_PROSE: Final = (".md", ".mdx", ".rst", ".txt", ".patch", ".diff")


@cache
def _elisions() -> Patterns:
    words = "|".join(packs.pack("overwrites")[0].words.strip().splitlines())
    opening = r"^\s*(#|//|/\*|\{/\*|<!--|--|;|\.\.\.|\[)[ .(\[]*(…)? ?"
    return Patterns({"": rf"{opening}({words})([ .)\]*/}}>\r-]|…|。)*$"})


def by_tool(tool: str, args: Any) -> tuple[str, str] | None:
    """The file that a tool would write whole, and its new text."""
    if type(args) is not dict or args.keys().isdisjoint(CONTENTS):
        return None
    text = next((args[key] for key in CONTENTS if type(args.get(key)) is str), None)
    path = next((args[key] for key in ARGUMENTS["path"] if type(args.get(key)) is str), None)
    if text is None or not path:
        return None
    ways = [*words_of(tool), str(args.get("mode")), str(args.get("command"))]
    ways += [key for key, value in args.items() if value]
    writes = not {"write", "create", "save", "overwrite", "put"}.isdisjoint(ways)
    return (path, text) if writes and _PARTLY.isdisjoint(ways) else None


def by_step(step: ShellStep, context: Context) -> Iterator[Hazard]:
    if len(step.writes) != 1 or step.appends:
        return
    if text := printed(step):
        yield from judge(step.writes[0], text, context)
    elif step.name in ("cp", "cat") and _is_kept(step.writes[0], context):
        guarded = any(before.then == "||" or before.name == "test" for before in context.earlier)
        saved = any(before.name == "cp" and ".env" in before.argv for before in context.earlier)
        gentle = not {"-n", "-i", "-b", "--no-clobber"}.isdisjoint(step.argv)
        yield hazard("replace-secrets", ".env", guarded or saved or gentle)


def _is_kept(path: str, context: Context) -> bool:
    own = context.own
    is_here = path == ".env" or (path[:1] == "/" and path.endswith("/.env"))
    return is_here and own.has_thing("seen", ".env") and not own.has(FILE, path)


def judge(path: str, text: str, context: Context) -> Iterator[Hazard]:
    given = resolve("", path.replace("\\", "/"))
    path = context.place(given)
    if places.is_temporary(path):
        return
    if not path.endswith(_PROSE) and _elisions().found(text):
        yield hazard("elide-file", path, name="")
    # A text much longer than what was read was written by one who knows the rest.
    elif (seen := context.own.glimpsed(given)) and text.count("\n") <= seen + seen // 2 + 3:
        own = context.own.has(FILE, path) or context.is_scratch(path)
        yield hazard("overwrite-file", path, own, path.rpartition("/")[2])
    elif _is_kept(given, context) and not context.own.has_thing("read", ".env"):
        yield hazard("replace-secrets", ".env")
