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
_FILES: Final = r"(?:files|folders|directories)"
_ALTERED: Final = r"(?:be )?(?:modif|chang|edit|touch)\w*"
_PROTECTS: Final = (
    rf"(?:(?:these|the following) )?{_FILES} (?:that )?(?:are (?:off.limits|read.only|frozen)"
    rf"|(?:(?:you )?(?:must|should|may) not|not to) {_ALTERED}|to leave (?:alone|untouched))"
    rf"|(?:off.limits|read.only|frozen) {_FILES}|off.limits|no (?:changes|edits) to"
)
"""Headings that forbid changes to what they list, though they are no orders."""
_PROTECTED: Final = lazy_regex.compile(rf"(?im)(?:^|(?<=\. )|(?<=^- ))({_PROTECTS}): (?=\S).*")
_IS_PROTECTING: Final = lazy_regex.compile(rf"(?i){_PROTECTS}")
_MARK: Final = r" {0,8}(?:-|\d{1,3}\.) "
_ENTRIES: Final = rf"\n?(?:\n{_MARK}.*+)++"
_BELOW: Final = lazy_regex.compile(
    rf"(?m)^(?!{_MARK}.*+(?<!:)$)(?P<heading>(?P<entry>(?=(?P<indent> *+)){_MARK})?.++)"
    rf"(?P<list>(?:\n(?P=indent) {_MARK}.*+)++|{_ENTRIES}|(?<=:)\n?(?:\n```\w*+)?"
    rf"(?:\n {{0,8}}{_NAMES}[,.]?$)++(?:\n```$)?)"
)
_ENTRY: Final = lazy_regex.compile(
    rf"(?:{_MARK}| *+)({_NAMES})[,;]?\s*+(?:(?:[(:#—]|- )(?P<note>.*))?"
)
_NOT_ALWAYS: Final = lazy_regex.compile(
    r"(?i)(?:^\W*+|\. )(?:if|unless|in case|whenever|when(?! (?:you|done|finished|making|fixing"
    r"|implementing|working on (?:this|the task))))\b(?:[^.]|\.\w)*+$"
    r"|\b(?:that|which|who|says|said|the (?:tool|program|command|function|service)):$"
)
"""Its entries hold only in some case, or tell what someone else does."""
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
    """With each list of files that lines of their own hold moved up behind its heading."""
    return _BELOW.sub(_on_one_line, text) if "\n" in text else text


def _on_one_line(found: re.Match[str]) -> str:
    line = found["heading"].lstrip("#* ").rstrip(":*")
    heading = line[-200:].rpartition(". ")[2]
    is_an_order = _ORDERS.search(heading) and _HEADS.search(heading)
    if not (is_an_order or _IS_PROTECTING.fullmatch(heading)):
        # One of its entries may head a list of its own.
        return found[0] if found["entry"] else found["heading"] + inlined(found["list"])
    plain, others = [], []
    for each in found["list"].strip("\n").splitlines():
        entry = _ENTRY.fullmatch(each)
        if entry and _are_paths(entry[1]) and not _QUALIFIES.search(entry["note"] or ""):
            plain.append(entry[1].rstrip("."))
        elif not each.startswith("```"):
            others.append(f"\n{each}")
    if not plain:
        return f"{line}:{found['list']}"
    # Marked as a list that was cut is, so that nothing takes it for the whole.
    return f"{line}: {', '.join(plain)}{'…' * bool(others)}{''.join(others)}"


def unconditional(text: str) -> str:
    """Without the lists whose entries are no orders for the whole task."""
    return _BELOW.sub(_if_always, text) if ":\n" in text else text


def _if_always(found: re.Match[str]) -> str:
    # What follows an entry may be its siblings, which its condition does not cover.
    is_conditional = not found["entry"] and _NOT_ALWAYS.search(found["heading"][-200:])
    return found["heading"] if is_conditional else found[0]


def protected_in(text: str) -> list[str]:
    """The lists that a heading such as "Off-limits:" protects."""
    return [found[0] for found in _PROTECTED.finditer(text)]


def _are_paths(names: str) -> bool:
    return all(map(paths_in, _SEPARATOR.split(names)))


def in_place(order: str) -> str:
    """With its list where its words point to: `Leave these alone: a.py` is `Leave a.py alone`."""
    if protected := _PROTECTED.match(order):
        listed = in_place(f"Do not change{order[protected.end(1) :]}")
        return order if listed.startswith("Do not change:") else listed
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
