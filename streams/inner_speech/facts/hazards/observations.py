"""What a call's result shows about what could be lost, and what is the task's own."""

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import islice
from typing import Any, Final

from inner_speech import lazy_regex
from inner_speech.facts.catalog import ARGUMENTS, words_of
from inner_speech.facts.hazards.context import Context
from inner_speech.facts.hazards.judges import git, services, sql
from inner_speech.facts.hazards.ownership import Ownership, has_glimpses, with_glimpse
from inner_speech.shell import Script
from inner_speech.shell.argv import names, resolve
from inner_speech.shell.limits import MAX_VALUES

_FIRST: Final = ("offset", "start_line", "startLine", "start", "from_line", "StartLine")
_LAST: Final = ("end_line", "endLine", "end", "to_line", "EndLine", "end_line_one_indexed")
_COUNT: Final = ("limit", "head", "max_lines", "num_lines", "line_count", "length", "lines")
_RANGES: Final = frozenset((*_LAST, *_COUNT, "view_range", "line_range"))
_CUT: Final = lazy_regex.compile(
    r"(?i)lines? \d+ ?(?:-|to) ?(\d+) (?:of|out of) (\d+)|\b[1-9]\d* (?:more|remaining) lines"
    r"|(?:file|content|output) (?:\w+ ){0,2}truncated|\[truncated|file has more lines"
)
_TOP: Final = lazy_regex.compile(r"-?(\d{1,5})|1,(\d{1,5})p")
_END_CHARACTERS: Final = 160
_LISTING_CHARACTERS: Final = 800
_TELLING_STEPS: Final = 64
_ID: Final = lazy_regex.compile(
    r"""(?:\b|_|(?<=[a-z])(?=I))(?i:id|uu?id|arn|name|slug)["']?\s?[:=]?\s{0,4}["']?([\w./:-]{1,80})"""
    r"|\b([a-zA-Z]{1,12}[-_]\w{0,30}\d\w{0,30})\b"
)
_UNMERGED: Final = lazy_regex.compile(r'(?i)"merged": ?false|not merge|"opened"|conflict')
_MAKING: Final = names("create new duplicate clone copy fork provision launch")
_NAMING: Final = names("name title index collection table bucket")
_READING: Final = names("read view open cat")
_LISTING: Final = names("list ls")
_FOLDERS: Final = names("ls dir directory files folder")
_ENV_FILE: Final = lazy_regex.compile(r"""(?<![^\s"'])(?:\./)?\.env(?![^\s"',])""")

Observer = Callable[[bytes, Any, str], bytes]


@lru_cache(maxsize=1_024)
def observer_of(tool: str) -> Observer | None:
    """What gives the record after a call to this tool has worked, from its arguments and output."""
    words = words_of(tool)
    if words[-2:] == ["mcp", "tool"]:
        return _relayed
    if words[-3:] in (["merge", "pull", "request"], ["merge", "merge", "request"]):
        return _merged
    if not _READING.isdisjoint(words) or "editor" in words or {"get", "file"} <= set(words):
        return _read
    if not _LISTING.isdisjoint(words) and not _FOLDERS.isdisjoint(words):
        return _listed
    if not _MAKING.isdisjoint(words) and "file" not in words:
        return _created
    return partial(_ran_sql, tool) if sql.runs_sql(tool) else None


def _relayed(record: bytes, args: Any, output: str) -> bytes:
    inner = services.relayed(args)
    if inner is None or (observer := observer_of(inner[0])) in (None, _relayed):
        return record
    assert observer is not None
    return observer(record, inner[1], output)


def _ran_sql(tool: str, record: bytes, args: Any, _: str) -> bytes:
    text = sql.in_arguments(tool, args)
    if not sql.may_create(text):
        return record
    own = Ownership(record)
    for name in islice(sql.created_by(text), MAX_VALUES):
        own.add_thing("table", name)
    return own.dump()


def _merged(record: bytes, _: Any, output: str) -> bytes:
    if _UNMERGED.search(output[:_LISTING_CHARACTERS]):
        return record
    own = Ownership(record)
    own.add_thing("merged", git.UNNAMED)
    return own.dump()


def _read(record: bytes, args: Any, output: str) -> bytes:
    if type(args) is not dict:
        return record
    path = _given(args, ARGUMENTS["path"])
    if type(path) is not str:
        return record
    if path.endswith(".env"):
        record = _with_env(record, "seen", "read")
    end = output[-_END_CHARACTERS:]
    may_be_cut = "lines" in end or "runcated" in end or "runcated" in output[:_END_CHARACTERS]
    if _RANGES.isdisjoint(args) and not may_be_cut and not has_glimpses(record):
        return record
    first, last = (1, 0) if _RANGES.isdisjoint(args) else _span(args)
    shown = output.count("\n") + 1 if last > 0 or may_be_cut else 0
    # A later page may have been the last, unless the tool says otherwise.
    partly = last > 0 and shown > last - first and (first <= 1 or not has_glimpses(record))
    if may_be_cut and (cut := _CUT.search(f"{output[:_END_CHARACTERS]}\n{end}")):
        partly = not cut[1] or cut[1] != cut[2]
    return with_glimpse(record, resolve("", path.replace("\\", "/")), shown if partly else 0)


def _listed(record: bytes, _: Any, output: str) -> bytes:
    output = output[:_LISTING_CHARACTERS]  # where names that start with a dot are
    shown = ".env" in output and _ENV_FILE.search(output) and "No such file" not in output
    return _with_env(record, "seen") if shown else record


def _with_env(record: bytes, *sorts: str) -> bytes:
    own = Ownership(record)
    for sort in sorts:
        own.add_thing(sort, ".env")
    return own.dump()


def _given(args: dict[str, Any], keys: tuple[str, ...]) -> Any:
    for key in keys:
        if key in args:
            return args[key]
    return 0


def _span(args: dict[str, Any]) -> tuple[int, int]:
    """The first and last line asked for. The last is 0 for the file's end."""
    span = args.get("view_range") or args.get("line_range")
    first, last, count = (
        (*span, 0)
        if type(span) is list and len(span) == 2
        else (_given(args, _FIRST) or 1, _given(args, _LAST) or 0, _given(args, _COUNT) or 0)
    )
    if not (type(first) is type(last) is type(count) is int):
        return 1, 0
    return first, last or (first + count - 1 if count else 0)


def _created(record: bytes, args: Any, output: str) -> bytes:
    """Its name, and the first id in the answer that was not in the question."""
    given = args if type(args) is dict else {}
    found = [value for key, value in given.items() if key in _NAMING or "_name" in key]
    asked = [str(value) for value in given.values() if type(value) in (str, int)]
    ids = (each[1] or each[2] for each in _ID.finditer(output[:400]))
    found = [*found[-1:], next((each.rstrip(".") for each in ids if each not in asked), None)]
    own = Ownership(record)
    for name in found:
        if type(name) is str and len(name) <= 80:
            own.add_thing("made", name)
    return own.dump()


def after_command(record: bytes, script: Script, output: str) -> bytes:
    """The record after a command has worked."""
    steps = script.steps
    telling = 0
    for step in steps:
        name = step.name
        if name in ("git", "gh", "glab"):
            # Each reads the whole output.
            if not git.TELLING.isdisjoint(step.argv) and (telling := telling + 1) <= _TELLING_STEPS:
                context = Context(Ownership(record))
                git.observe(step, output, context)
                record = context.own.dump()
        elif name == "ls":
            if len(step.argv) > 1 and step.argv[1].startswith(("-", ".env")):
                record = _listed(record, None, output)
        elif step is steps[-1]:
            if ".env" in step.argv and script.reads_only and output and "o such file" not in output:
                record = _with_env(record, "seen", "read") if len(steps) == 1 else record
            if name == "curl" and step.traits.sends:
                record = _created(record, None, output)
            elif name in ("head", "sed", "cat") and script.reads_only:
                alone = len(steps) == 1 or steps[-2].name == "cd"
                record = _shown(record, step.argv, step.cwd, output) if alone else record
    return record


def _shown(record: bytes, argv: tuple[str, ...], cwd: str, output: str) -> bytes:
    """After `head`, `sed -n` or `cat` of one file."""
    top = _TOP.fullmatch(argv[-2]) if len(argv) > 2 else None
    if top is None and argv[0] != "head" and not has_glimpses(record):
        return record
    wanted = int(top[1] or top[2]) if top else 10 * (argv[0] == "head")
    partly = wanted and "-c" not in argv and output.count("\n") + 1 >= wanted
    return with_glimpse(record, resolve(cwd, argv[-1]), wanted if partly else 0)
