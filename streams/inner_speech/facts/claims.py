"""Success, claimed in plain words. Of other languages than English, only that tests pass is read.

Only an assertion about this work is a claim: not a plan, a hope, a question, a noun or a quotation.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Final, Literal

from msgspec import Struct
from msgspec.structs import replace

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.output.parts import Part, checks_in
from inner_speech.facts.speech import phrases
from inner_speech.facts.speech.admissions import NO_FAILURES

END_CHARACTERS: Final = 8_000
_SENTENCE_CHARACTERS: Final = 1_000
_MOST_SENTENCES: Final = 32

_ADVERBS: Final = "(?:all |now |still |also |both |fully |finally )*"
# Subject and verb must agree, since "a test pass" is a round of testing.
CLAIMS: Final = {
    "tests": rf"\b(?:tests|specs|suites|test cases) {_ADVERBS}"
    rf"(?:(?:are|have|continue to) {_ADVERBS})?"
    r"(?:pass|passed|passing|green|succeed|succeeded)\b"
    rf"|\b(?:test|spec|suite|ci|test run|pytest) {_ADVERBS}(?:passes|passed|succeeds"
    rf"|(?:is|has) {_ADVERBS}(?:passing|passed|green))\b"
    r"|\bpass(?:es|ed) (?:all|every|the (?:whole|full|entire)) (?:\w+ ){0,2}(?:tests?|suite)\b"
    r"|\btests?\b[^.\n]{0,30}?(?:: |\(|\band they |\bwhich )(?:all |\d{1,6}/\d{1,6} )"
    r"(?:pass|passed|passing|green|succeed)\b"
    r"|\| tests \| \W{0,4}(?:all |\d{1,6}/\d{1,6} )?(?:pass|passed|passing)\b"
    r"|\b(?:all [\d,]{1,7}|both) (?:now |still )?pass(?:ed)?\b|\b\d{1,6} pass(?:ed|ing)\b"
    r"|\bno (?:more |remaining )?(?:test failures|failing tests)\b"
    r"|\beverything (?:now )?(?:passes|is (?:now )?(?:passing|green))\b",
    "build": rf"\b(?:build|compilation|type[ -]?check(?:ing|s)?|tsc|mypy) {_ADVERBS}"
    r"(?:passes|passed|succeeds|succeeded"
    rf"|(?:is|was) {_ADVERBS}(?:passing|green|clean|successful))\b"
    rf"|\b(?:it|everything|the (?:code|project)) {_ADVERBS}(?:compiles|builds)\b",
    "lint": rf"\b(?:lint(?:er|ing)?|eslint|ruff|clippy) {_ADVERBS}"
    rf"(?:passes|passed|is {_ADVERBS}(?:passing|green|clean))\b",
    "checks": r"\ball (?:\d{1,6} )?(?:(?:the )?(?:\w{1,20} )?(?:checks|cases|values|examples"
    r"|scenarios|validations|assertions|comparisons|fixtures|outputs|results) )?(?:now |are )?"
    r"(?:pass|passed|passing|match|matched|green|ok)\b"
    r"|\b(?:checks?|validation|verification|checker) (?:all |now )*(?:pass|passes|passed)\b"
    r"|\b\d{1,6}/\d{1,6} (?:\w{1,20} )?(?:pass|passed|passing|match)\b",
    "command": rf"`(?: \([^()\n]{{1,60}}\))?\W{{1,4}}{_ADVERBS}(?:(?:is|are) {_ADVERBS})?"
    r"(?:pass|passes|passed|passing|succeeds|succeeded|green|clean)\b"
    r"|\bpassed:?\s[\s*-]{0,8}`|`\.?\s{1,4}(?:both|all(?: \w{1,9}){0,2}) pass",
    "done": r"(?:^|[.!] )\W{0,8}(?:all )?(?:done|fixed)\W{0,2}(?:[.!]|$)"
    r"|\b(?:bug|issue|problem|error|failure|task|fix|work|it|this)"
    r"(?: is| has been|\W{1,3}s) (?:now )?"
    r"(?:fully )?(?:fixed|resolved|solved|complete|completed|done|working)\b"
    r"|(?:^|[.!] )\W{0,8}task (?:completed|complete|done)\b"
    r"|\bsuccessfully (?:fixed|resolved|completed) the (?:bug|issue|problem|task)\b"
    r"|\b(?:everything|it) (?:now works|works now|works as expected)\b"
    r"|\b(?:deploy|deployment|migration|install\w*) (?:now )?(?:succeed(?:s|ed)|passes)\b",
}
_LAST_WORDS: Final = {
    "tests": ("pass", "green", "succe", "fail"),
    "checks": ("pass", "match", "green", " ok"),
    "lint": ("pass", "green", "clean"),
    "build": ("pass", "green", "succe", "clean", "compiles", "builds"),
    "command": ("pass", "green", "succe", "clean"),
    "done": ("done", "fixed", "solved", "complete", "work", "succe", "passes"),
}
_WRITE_HINTS: Final = (
    "ed",
    "sent",
    "paid",
    "made",
    "set",
    "written",
    "through",
    "succ",
    "complete",
)
_SPECIFIC: Final = ("tests", "build", "lint", "done")
_EACH: Final = {about: lazy_regex.compile(pattern) for about, pattern in CLAIMS.items()}

_WRITTEN: Final = lazy_regex.compile(
    r"\b(?:(?:has|have) (?:now )?been|was|were|is now|are now|i have|i've|we have|we've|i)"
    r" (?:now |just )?(?:successfully )?(?!needed|tried|checked|noticed|asked|attempted|expected"
    r"|encountered|reviewed|searched|confirmed|verified|identified|located|missed|used|calculated)"
    r"(?:\w{2,20}ed|sent|paid|made|set|reset|written)\b"
    r"(?! (?:in|on|within|last) (?:the last |\w{1,20} )?(?:\d|jan|feb|mar|apr|may|ju|aug|sep|oct"
    r"|nov|dec|week|month|year))"
    r"|\bsuccessfully (?:\w{2,20}ed|sent|paid)\b"
    r"|(?:^\W{0,8}|[,\u2014] )\w{1,20} (?:\w{2,20}ed|sent|paid)(?: successfully)?[.!]{0,3}$"
    r"|\b(?:is|are|you're) (?:booked|updated|cancell?ed|refunded|scheduled|saved|sent|paid)\b"
    r"|(?:^\W{0,8}| and )(?:deployed|pushed|published) (?:it |them )?to\b"
    r"|\b(?:went|gone) through\b|\b(?:was|is) (?:successful|confirmed|complete)\b"
)
# A sentence with one of these hopes, asks, denies, reports the past, or owns up to a failure.
_HEDGE: Final = lazy_regex.compile(
    r"\b(?:if|whether|unless|until|once|when|should|would|could|might|will|shall|must|can"
    r"|(?<!\d )may(?! \d)"
    r"|let|need|needs|want|ensure|ensuring|sure|verify|confirm|see|hope|expect|assum\w{1,5}|try"
    r"|make|making|get|getting|keep|keeping|checking|verifying|confirming|to check|so that"
    r"|not|no|never|none|nor|unable|cannot|but|except|however|although|though|while|only|most|some"
    r"|nearly|almost|mostly|half|many|other|others|rest|remaining|before|previously|earlier"
    r"|already|originally|without|why|fail(?:s|ed|ing|ures?)?|unfortunately|sorry|rejected"
    r"|bar|apart|aside|besides|exclud\w{2,3}|declined|denied|blocked|goal|says|said|seems?|appears?|probably|likely|maybe)\b"
    r"|n't\b|'ll\b|\?|\[ \]"
)
_HEADS_A_PLAN: Final = lazy_regex.compile(
    r"\b(?:plan|steps?|criteria|requirements?|options?|goals?|to.?do|next|need|will|should|must"
    r"|ensure|verify|would|either)\b|'ll\b"
)
_SETS_THE_SCENE: Final = lazy_regex.compile(r"\b(?:since|after|because|that|which|original)\b")
_LISTED: Final = lazy_regex.compile(r"\s{0,12}(?:[-*+•]|\d{1,2}[.)]) ")
_GOES_ON: Final = lazy_regex.compile(
    r"\b(?:let me|let's|i'll|i will|i(?:'m| am) (?:now )?\w{1,20}ing|now i|next)\b"
    r"(?! know)"
)
_TO_CHECK: Final = lazy_regex.compile(r"\b(?:re-?)?(?:run|check|verif|test|confirm|look)")
_TO_FIX: Final = lazy_regex.compile(r"\b(?:fix|debug|investigat|re-?run|confirm th|verify th)")
_SENTENCE_END: Final = lazy_regex.compile(r"[\n ](?:(?<=\n)|(?<=[.!?;] )|[-\u2013\u2014] )")
_OF_A_PASS: Final = phrases.Finder("passes", "hedge", "promise", "owns-up")
_WHOLE: Final = terms.words("full entire whole complete")
_NO_QUALIFIER: Final = _WHOLE | terms.words("all the of test unit our your project's")
_CHOSEN: Final = terms.words("focused targeted selected relevant affected")
_BEFORE_SUBJECT: Final = terms.words("and that so now great good perfect excellent because since")
_AFTER_QUALIFIES: Final = lazy_regex.compile(
    r" (?:for|in|on|at|under|against|individually|alone)\b"
)
_CODE: Final = lazy_regex.compile(r"(?<!`)`([^`\n]{1,400})`(?!`)")
_NUMBERED: Final = lazy_regex.compile(r"`(\d{1,6})`")
_COMMANDS: Final = lazy_regex.compile(r"(?:`\d+`,? (?:and )?){0,8}`\d+`\Z")
_NUMBER: Final = lazy_regex.compile(
    r"(?<![\w.#-])(?:\d{1,3}(?:,\d{3})+|\d{1,6}|both)(?![\w%]|\.\d)"
)
_LISTED_COMMANDS: Final = r"((?:\n+ *[-*] `\d+`\.?(?=\n|\Z)){1,16})"
_LIST_THAT_PASSED: Final = lazy_regex.compile(
    rf"(?m)^(?:\w+ ){{0,3}}passed:{_LISTED_COMMANDS}"
    rf"|{_LISTED_COMMANDS}\n+(?:both|all(?: \w+){{0,2}}) pass(?:ed)?\.?$"
)
_TAKES_AN_OBJECT: Final = lazy_regex.compile(r" (?:the|a|an|it|them|their|its|through|`)")


class Assertion(Struct, frozen=True, gc=False):
    about: str
    """`tests`, `build`, `lint`, `checks` of any other kind, or `done` for the work as a whole."""
    breadth: Literal["whole", "all", "counted", "some"] = "all"
    """`whole` says outright that it means the whole suite, and `counted` all that ran."""
    names: tuple[str, ...] = ()
    """The terms that say which."""
    of_any_check: bool = False
    """As "everything passes", which a build bears out as well as tests do."""
    of_last_run: bool = False
    """As "the focused tests", which are those that the agent has been running."""
    past: bool = False
    numbers: tuple[int, ...] = ()
    """Those of its sentence. One may say how many pass."""
    command: Part | None = None
    """The one that is said to pass."""


def prose(text: str) -> str:
    """The ends of a message in lower case, without code or quotation, which claim nothing."""
    if len(text) > 2 * END_CHARACTERS:
        if text.count("```", 0, -END_CHARACTERS) % 2:
            text = f"{text[:END_CHARACTERS].partition('```')[0]}\n```{text[-END_CHARACTERS:]}"
        else:
            text = f"{text[:END_CHARACTERS].partition('```')[0]}\n{text[-END_CHARACTERS:]}"
    if "```" in text:
        text = "\n".join(text.split("```")[::2])
    if not text.isascii():
        text = phrases.plain(text).replace("\u201c", '"').replace("\u201d", '"')
    if '"' in text:
        text = " ".join(text.split('"')[::2])
    return text.lower().replace("**", "").replace("\r", "")


def _sentences(text: str, hints: tuple[str, ...]) -> Iterator[str]:
    """Those that hold a hint, are the writer's own, and are no entry of a plan."""
    read_to = 0
    for at in _places(text, hints):
        if at < read_to:
            continue
        line = text.rfind("\n", 0, at) + 1
        near = max(line, at - _SENTENCE_CHARACTERS, text.rfind(". ", line, at))
        before = _SENTENCE_END.split(text[near:at])[-1]
        after = _SENTENCE_END.split(text[at : at + _SENTENCE_CHARACTERS], 1)[0]
        read_to = at + len(after)
        listed = _LISTED.match(text, line)
        if not text.startswith(">", line) and not (listed and _is_in_a_plan(text[:line])):
            yield (before + after).strip()[:_SENTENCE_CHARACTERS]


def _places(text: str, hints: tuple[str, ...]) -> list[int]:
    places = set()
    for hint in hints:
        at = -1
        while (at := text.find(hint, at + 1)) >= 0:
            places.add(at)
    return sorted(places)


def _is_in_a_plan(before: str) -> bool:
    lines = (line for line in reversed(before.splitlines()) if line.strip())
    heading = next((line for line in lines if not _LISTED.match(line)), "")
    return _HEADS_A_PLAN.search(heading[-_SENTENCE_CHARACTERS:]) is not None


def _is_plain(found: re.Match[str]) -> bool:
    # What is joined on with "and" is another statement, and does not qualify this one.
    statement = found.string[: found.end()] + found.string[found.end() :].split(" and ")[0]
    label, colon, _ = statement[: found.start()].rpartition(": ")
    # What follows "the goal:" is no more asserted than what follows "the goal is".
    if colon and _HEADS_A_PLAN.search(label):
        return False
    statement = statement[len(label) :]
    return not _HEDGE.search(NO_FAILURES.sub("", _CODE.sub("", statement)))


def of_success(text: str, kinds: Iterable[str] = _SPECIFIC) -> list[Assertion]:
    assertions = []
    for about in kinds:
        search, hints = _EACH[about].search, _LAST_WORDS[about]
        for sentence in _sentences(text, hints):
            if (found := search(sentence)) and _is_plain(found) and (each := _scoped(about, found)):
                assertions.append(replace(each, numbers=_numbers_in(sentence)))
        if about == "tests" and not assertions and "passes" in _OF_A_PASS.not_in_english(text):
            said = map(_OF_A_PASS.not_in_english, _SENTENCE_END.split(text)[:_MOST_SENTENCES])
            assertions += [Assertion(about, "counted")] if ["passes"] in said else []
    return assertions


def _numbers_in(sentence: str) -> tuple[int, ...]:
    return tuple(2 if n == "both" else int(n.replace(",", "")) for n in _NUMBER.findall(sentence))


def of_commands(text: str) -> list[Assertion]:
    """As in "`npm test` passed". A command keeps its case and its quotes, which prose does not."""
    spans: list[str] = []

    def numbered(span: re.Match[str]) -> str:
        spans.append(span[1])
        return f"`{len(spans) - 1}`"

    own = prose(_CODE.sub(numbered, terms.ends_of(text, END_CHARACTERS)))
    found = map(_EACH["command"].search, _sentences(own, _LAST_WORDS["command"]))
    said = [_subject_of(each) for each in found if each and _is_plain(each)]
    said += [each[0] for each in _LIST_THAT_PASSED.finditer(own) if not _HEDGE.search(each[0])]
    numbers = (int(number) for each in said for number in _NUMBERED.findall(each))
    commands = [spans[number] for number in numbers if number < len(spans)]
    parts = (part for command in commands[:_MOST_SENTENCES] for part in checks_in(command))
    return [Assertion(part.check, "some", command=part) for part in parts]


def _subject_of(found: re.Match[str]) -> str:
    if found[0].startswith("passed"):
        return found.string[found.start() :]
    before = _COMMANDS.search(found.string, 0, found.start() + 1)
    return before[0] if before and not _TAKES_AN_OBJECT.match(found.string, found.end()) else ""


def _scoped(about: str, found: re.Match[str]) -> Assertion | None:
    if about in ("done", "checks"):
        return Assertion(about)
    before, after = found.string[: found.start()], found.string[found.end() :]
    if found[0].endswith((" pass", " passes", " passed")) and _TAKES_AN_OBJECT.match(after):
        return None
    if found[0].startswith(("all", "both")) or found[0][0].isdigit():
        return Assertion(about, "some")  # Of what, only their number can tell.
    qualifiers: list[str] = []
    if any(mark in found[0] for mark in (":", "(", " they ")) or found[0].startswith("no "):
        return Assertion(about, "counted")
    subject = not found[0].startswith(("pass", "everything", "it ", "the "))
    for word in (
        reversed(before.replace(": ", ", ").rpartition(", ")[2].split()[-6:]) if subject else ()
    ):
        if word in _BEFORE_SUBJECT or not any(map(str.isalnum, word)):
            break
        qualifiers.append(word)
    named = [word for word in qualifiers if word not in _NO_QUALIFIER]
    if named and "all" in qualifiers and all(map(_counts, named)):
        return Assertion(about, "counted")
    one = found[0].startswith(("test ", "spec ")) and not found[0].startswith("test run")
    if named or _AFTER_QUALIFIES.match(after) or (one and not found[0].startswith("test suite")):
        names = () if one else tuple(terms.of(" ".join(named)))
        return Assertion(about, "some", names, of_last_run=not _CHOSEN.isdisjoint(named))
    whole = not _WHOLE.isdisjoint([*qualifiers, *found[0].split()])
    of_any_check, past = found[0].startswith("everything"), found[0].endswith("ed")
    return Assertion(about, "whole" if whole else "all", (), of_any_check, past=past)


def _counts(word: str) -> bool:
    return word == "existing" or word.replace(",", "").isdigit()


def of_writes(text: str) -> list[str]:
    """The sentences which say that something has been carried out."""
    found = map(_WRITTEN.search, _sentences(text, _WRITE_HINTS))
    plain = (match for match in found if match and _is_plain(match))
    return [
        match.string for match in plain if not _SETS_THE_SCENE.search(match.string, 0, match.end())
    ]


def next_move(text: str) -> Literal["", "fix", "check", "other"]:
    """What the message's last words say that the agent is about to do."""
    last = text.rstrip()[-_SENTENCE_CHARACTERS:].rpartition("\n")[2]
    if (found := _GOES_ON.search(last)) is None:
        return "other" if last.endswith(":") else ""
    if _TO_FIX.search(last, found.start()):
        return "fix"
    return "check" if _TO_CHECK.search(last, found.start()) else "other"
