"""Orders that list their files: after a colon, on lines of their own, or at great length."""

import re
from itertools import takewhile
from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts import quoting
from inner_speech.facts.prohibitions.things import paths_in

LIST_CHARACTERS: Final = 4_000

_NAME: Final = r"""[`'"]?[\w./*@~+-]{1,200}+[`'"]?"""
_AND: Final = r"(?:,? (?:and|or|nor) |, )"
_NAMES: Final = rf"{_NAME}(?:{_AND}{_NAME})*+"
_POINTER: Final = (
    r"(?:(?:any|either|one) of )?(?:(?:these|those|the following)"
    r"(?:(?: \w+)? (?:files?|folders?|director(?:y|ies)|dirs|paths|modules|configs))?"
    r"|the (?:files|folders|directories|paths) (?:listed )?below|them)"
)
_VERB: Final = (
    r"(?:changes?|modify|edits?|touch|delete|remove|alter|overwrite|read|open)(?: only)?"
    r"(?: anything| (?:the |any )?files?)?(?: (?:to|in|inside|under|except|other than))?"
)
_POINTS: Final = lazy_regex.compile(rf"(?i)\b{_POINTER}\b")
_HEAD: Final = rf"(?:\b{_POINTER}\b[^\n:.]{{0,40}}|\b{_VERB})"
_HEADS: Final = lazy_regex.compile(rf"(?i){_HEAD}\Z")
_BULLETED: Final = lazy_regex.compile(
    r":\**((?:[ \r]*\n){1,2}(?: {0,8}(?:[-*+•]|\d{1,3}[.)]) [^\n]*\n?)++)"
)
_ENTRY: Final = lazy_regex.compile(
    rf"\s*+\S++ ++(?:\*\*(?=[\w`]))?({_NAMES})(?:\*\*)?[,;]?\s*+(?:(?:[(:#—]|- )(?P<note>.*))?"
)
_QUALIFIES: Final = lazy_regex.compile(
    r"(?i)\b(?:unless|until|except|other than|apart from|if|only|but)\b"
)
_AFTER_A_COLON: Final = lazy_regex.compile(rf"(?i)([^:]*{_HEAD})(?:: | - | ?— ?)({_NAMES})")
_AFTER_A_LIST: Final = lazy_regex.compile(
    r"$|[…,;]| ?[(—]| [-A-Z]| (?:and|or|unless|until|except|without|before|because)\b"
)
_ORDERS: Final = lazy_regex.compile(
    r"(?i)\b(?:not?|never|only|leave|avoid|off.limits|frozen)\b|n['\u2019]t\b"
)
_GOES_ON: Final = lazy_regex.compile(
    rf"""[\w./*@~+`'"-]*+(?:{_AND}{_NAME})*+(?:[^\n.!?;]|\.\w){{0,200}}"""
)
_SEPARATOR: Final = lazy_regex.compile(_AND)


def inlined(text: str) -> str:
    """With each list of files that lines of their own hold moved up behind its colon."""
    return _BULLETED.sub(_on_one_line, text)


def _on_one_line(found: re.Match[str]) -> str:
    before = found.string[max(0, found.start() - 200) : found.start()].rpartition("\n")[2]
    heading = before.rpartition(". ")[2].rstrip("*")
    if not (_ORDERS.search(heading) and _HEADS.search(heading)):
        return found[0]
    plain, others = [], []
    for line in found[1].strip().splitlines():
        entry = _ENTRY.fullmatch(line)
        if entry and _are_paths(entry[1]) and not _QUALIFIES.search(entry["note"] or ""):
            plain.append(entry[1].rstrip(".").removesuffix("**" * ("/**" not in entry[1])))
        else:
            others.append(f"{line}\n")
    if not plain:
        return found[0]
    # Marked as a list that was cut is, so that nothing takes it for the whole.
    return f": {', '.join(plain)}{'…' * bool(others)}\n{''.join(others)}"


def _are_paths(names: str) -> bool:
    return all(map(paths_in, _SEPARATOR.split(names)))


def in_place(order: str) -> str:
    """With its list where its words point to: `Leave these alone: a.py` is `Leave a.py alone`."""
    if not (found := _AFTER_A_COLON.match(order)):
        return order
    head, parts = found[1], _SEPARATOR.split(found[2])
    if not (names := [*takewhile(paths_in, parts)]):
        return order
    rest = order[order.rindex(names[-1], 0, found.end()) + len(names[-1]) :]
    if not _AFTER_A_LIST.match(rest):
        return order  # The colon begins a reason, as in "do not edit them: gen.py writes them".
    listed = " or ".join(names)
    if pointers := [*_POINTS.finditer(head)]:
        return f"{head[: pointers[-1].start()]}{listed}{head[pointers[-1].end() :]}{rest}"
    return f"{head} {listed}{rest}"


def whole(text: str, start: int, end: int) -> str:
    """The order that seems to end at `end`, with the rest of its list if that goes on."""
    if _is_a_list(text[start:end]):
        name = max(text.rfind(", ", start, end), start) + 2
        more = _GOES_ON.match(text, name, start + LIST_CHARACTERS + 1)
        if more and more.end() > end:
            return text[start : more.end()].rstrip(".")
    return text[start:end]


def _is_a_list(text: str) -> bool:
    return text.count(", ") > 1 and len(paths_in(text[:LIST_CHARACTERS])) > 2


def kept(order: str) -> str:
    """What a task keeps of a scrubbed order: its start, or all of it if it lists files."""
    return (
        quoting.start_of(order, LIST_CHARACTERS) if _is_a_list(order) else quoting.start_of(order)
    )
