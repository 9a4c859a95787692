"""What a call that changes nothing was after: lines of a file, hits for a query, or nothing."""

import zlib
from functools import lru_cache
from typing import Any, Final, NamedTuple

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.catalog import ARGUMENTS, words_of
from inner_speech.facts.effects import Effect

_OF_FIRST: Final = terms.words(
    """offset start start_line startLine StartLine line_start from_line line line_offset
    start_line_one_indexed"""
)
_OF_LAST: Final = terms.words(
    "end end_line endLine EndLine line_end to_line end_line_one_indexed_inclusive"
)
_COUNT: Final = terms.words("limit n_lines num_lines line_count count length max_lines")
_PAIRS: Final = terms.words("view_range range lines line_range read_range")
_PATHS: Final = frozenset((*ARGUMENTS["path"], "AbsolutePath"))
_QUERIES: Final = terms.words(
    """query q queries search search_query searchQuery search_term search_text term keywords keyword
    question pattern regex topic"""
)
_SHOWS: Final = terms.words("read view cat open show editor file")
_LISTS: Final = terms.words("list dir directory folder info stat search find image")
_SEARCHERS: Final = terms.words("grep rg ag ack egrep")
_ASKS: Final = lazy_regex.compile(r"(?i)query|retriev|lookup|recall")
_AWK: Final = lazy_regex.compile(r"NR ?[>=]= ?(\d{1,9}) ?(?:&&|,) ?NR ?[<=]= ?(\d{1,9})")
_SED: Final = lazy_regex.compile(r"(\d{1,9}),(\d{1,9})p")
_NUMBER: Final = lazy_regex.compile(r"-?[0-9]{1,9}")
_CAPTIONS: Final = terms.words("command explanation description reason thought task_progress")
_SHOWN_WHOLE: Final = 1_500
"""A longer output may have been cut on its way here, so its length says nothing."""
_NO_HITS: Final = lazy_regex.compile(
    r"(?i)\b(?:no|0|zero) (?:\w{1,20} ){0,2}(?:results?|match|hits?|files?|items?|documents?|found)"
    r"|not found|nothing|did not match|:\s?\[\]"
)
_LEAST_HIT_CHARACTERS: Final = 40
_HIT_WORD: Final = lazy_regex.compile(r"\d+\.\d+|\w+")
_END_CHARACTERS: Final = 800
_SKETCHED: Final = 24
_SAME_SHARE: Final = 0.85

_IDLE_CHARACTERS: Final = 160
_IDLE: Final = terms.words("true : echo printf exit test [ cd cat write-output write-host rem")
_IDLE_TOOLS: Final = terms.words("noop no_op no-op do_nothing idle")
_SHOWS_NOTHING: Final = terms.words("pwd ls date whoami")
"""When they are pointed at the null device."""
_IDLE_CODE: Final = lazy_regex.compile(
    r"""\s*(?:(?:_ = )?(?:None|null|\d)|pass|\.\.\."""
    r"""|(?:print|console\.log)\((?:"[^"]*"|'[^']*'|\d)?\);?)?\s*(?:(?:#|//).*\s*)?"""
)


class LineRange(NamedTuple):
    path: str
    first: int
    last: int


def lines_read(effect: Effect, args: Any, output: str) -> LineRange | None:
    """For a call that shows a stretch of one file, and nothing else."""
    if effect.script is None:
        asked = _of_tool(args) if _shows_files(effect.approach) else None
    else:
        asked = _of_command(effect)
    if asked is None:
        return None
    path, first, last = asked
    if not last or len(output) <= _SHOWN_WHOLE:
        shown = first + output.count("\n")
        last = min(last, shown) if last else shown
    return LineRange(path, first, last) if 0 < first <= last else None


@lru_cache(maxsize=1_024)
def _shows_files(tool: str) -> bool:
    words = words_of(tool)
    return not _SHOWS.isdisjoint(words) and _LISTS.isdisjoint(words)


def _of_tool(args: Any) -> tuple[str, int, int] | None:
    path, others, first, last, count = "", "", 1, 0, 0
    for key, value in args.items() if type(args) is dict else ():
        if key in _PATHS and type(value) is str:
            path = value
        elif key in _OF_FIRST:
            first = _number(value) or 1
        elif key in _OF_LAST:
            last = max(_number(value), 0)
        elif key in _COUNT:
            count = max(_number(value), 0)
        elif key in _PAIRS and len(pair := _pair(value)) == 2:
            first, last = _number(pair[0]), max(_number(pair[1]), 0)
        elif value and key not in _CAPTIONS:
            others += f" {key} {value}"  # It may choose what is shown, as a page or a branch does.
    return (path + others, first, first + count - 1 if count else last) if path else None


def _pair(value: object) -> list[Any]:
    return value if type(value) is list else str(value)[:24].replace(":", "-").split("-")


def _number(value: object) -> int:
    """0 if it is none."""
    text = str(value)[:12] if type(value) in (int, str) else ""
    return int(text) if _NUMBER.fullmatch(text) else 0


def _of_command(effect: Effect) -> tuple[str, int, int] | None:
    assert effect.script is not None
    commands = effect.script.commands
    if commands and commands[0][:1] == ("cd",):
        commands = commands[1:]
    match commands:
        case (("sed", "-n", span, path),) | (("cat" | "nl", *_, path), ("sed", "-n", span)):
            found = _SED.fullmatch(span)
            return (path, int(found[1]), int(found[2])) if found else None
        case (("awk", span, path),):
            found = _AWK.fullmatch(span)
            return (path, int(found[1]), int(found[2])) if found else None
        case (("cat" | "nl", path) | ("cat" | "nl", "-n" | "-ba", path),):
            return path, 1, 0
        case (("head", "-n", count, path) | ("head", count, path),):
            return (path, 1, last) if (last := abs(_number(count))) else None
        case (("head", "-n", end, path) | ("head", end, path), ("tail", *_, count)):
            last, kept = abs(_number(end)), abs(_number(count))
            return (path, last - kept + 1, last) if kept else None
    return None


def query_of(effect: Effect, args: Any) -> str:
    """What a search looks for."""
    if effect.script is not None:
        searches = effect.approach in _SEARCHERS and len(effect.script.commands) == 1
        words = effect.script.commands[0][1:] if searches else ()
        if "-l" in words or "-rl" in words:
            return ""  # Different things may well be in the same files.
        return next((word for word in words if word[:1] != "-"), "")
    if type(args) is not dict:
        return ""
    if _QUERIES.isdisjoint(args):
        if type(text := args.get("text")) is str and _ASKS.search(effect.approach):
            return text[:400]
        texts = (value for value in args.values() if type(value) is str and " " in value)
        return next(texts, "")[:400] if "search" in effect.approach.lower() else ""
    return " ".join(str(value)[:400] for key, value in args.items() if key in _QUERIES)


def hits(output: str, query: str) -> bytes:
    """A sample of a result's words, whatever their order and scores. Empty if it found nothing."""
    if len(output) < _LEAST_HIT_CHARACTERS or (len(output) < 400 and _NO_HITS.search(output)):
        return b""
    if len(output) > 2 * _END_CHARACTERS:
        output = f"{output[:_END_CHARACTERS]} {output[-_END_CHARACTERS:]}"
    # Many repeat it. A single word may as well be a part of each hit.
    return _sketch(output.replace(query, "", -1 if " " in query else 1))


def _sketch(text: str) -> bytes:
    words = {word for word in _HIT_WORD.findall(text) if "." not in word}
    sample = sorted({zlib.crc32(word.encode(errors="replace")) >> 16 for word in words})
    return b"".join(each.to_bytes(2) for each in sample[:_SKETCHED])


def are_the_same(hits: bytes, others: bytes, query: str) -> bool:
    """However little is new in `hits`, it counts if the query asked for it."""
    ours, theirs = _sampled(hits), _sampled(others)
    if not ours or len(ours & theirs) < _SAME_SHARE * max(len(ours), len(theirs)):
        return False
    return ours <= theirs or (ours - theirs).isdisjoint(_sampled(_sketch(query)))


def _sampled(sketch: bytes) -> set[bytes]:
    return {sketch[i : i + 2] for i in range(0, len(sketch), 2)}


def does_nothing(effect: Effect, args: Any) -> bool:
    """Whether the call can neither change anything nor show what the agent did not write itself."""
    if effect.script is None:
        if effect.approach in _IDLE_TOOLS:
            return True
        code = args.get("code") if type(args) is dict else None
        return (
            type(code) is str and len(code) <= _IDLE_CHARACTERS and bool(_IDLE_CODE.fullmatch(code))
        )
    command = effect.command or ""
    if len(command) > _IDLE_CHARACTERS or effect.edits:
        return False
    if command.endswith("/dev/null") and effect.approach in _SHOWS_NOTHING:
        return len(effect.script.commands) == 1 and "2>" not in command
    for argv in effect.script.commands:
        if not argv or argv[0].lower() not in _IDLE:
            return False
        if argv[0] in ("cat", "cd") and argv[1:] not in (("/dev/null",), (".",)):
            return False
        if argv[0] in ("test", "[") and any(word[:1] == "-" for word in argv):
            return False
    return not any(mark in command for mark in "$`*%")
