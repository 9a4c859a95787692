"""What a user's message asks for, permits and names."""

import re
from itertools import islice
from typing import Final, NamedTuple

from inner_speech import lazy_regex
from inner_speech.facts import layout, terms
from inner_speech.facts.patterns import Patterns
from inner_speech.facts.speech import phrases

_READ_CHARACTERS: Final = 4_000
_NUDGE_CHARACTERS: Final = 64
_THANKS_CHARACTERS: Final = 24
_COURTESY_CHARACTERS: Final = 160
_SHORT_CHARACTERS: Final = 600
_MOST_LINES: Final = 8
_MOST_FILES: Final = 4
_MOST_NAMES: Final = 16

_ROUND: Final = r"(skip\w*|bypass\w*|without|ignore|disable|omite|salta|ohne|sans|跳过)"
_HOOK: Final = r"(hooks?|pre-commit|pre-push|husky|checks|钩子)"
_OF_SHORT_ONES: Final = phrases.Finder("nudge", "courtesy", "recall", "survey", "polite")
_WISHES: Final = phrases.Finder("composes", "orders", "samples", "vouches")
_LEFT_OUT: Final = phrases.Finder("left-out")
_OF_CHECKS: Final = Patterns(
    {
        "skips-hooks": rf"no-verify|husky=0|{_ROUND}[^.\n]*{_HOOK}",
        "keeps-hooks": rf"\b(never|not|don't|no)\b[^.,\n]*(no-verify|{_ROUND}[^.\n]*{_HOOK})",
        "keeps-tests": r"\b(never|not|don't|no|without)\b[^.,\n]*\b(skip|disabl|delet|remov)",
    }
)
_ON_CHECKS: Final = terms.words("test hook no-verify husky pre- skip prueba тест 测试 テスト 钩子")
_TAKES_OUT: Final = ("remove the ", "delete the ", "drop the ", "retire the ")
_MATERIAL_BEGINS: Final = lazy_regex.compile(r"\n|[:\uff1a]\s")
_WANTS: Final = phrases.Finder("wants", "offer")
_CLAUSE_END: Final = lazy_regex.compile(r"[.!?;,] |\n| (?:and|then|y|et|und) ")
_ENDING: Final = (
    r"\.(?:md|rst|txt|csv|json|ya?ml|toml|ini|html|css|sql|sh|py|[jt]sx?|go|rs|rb|java|kt|cs|cpp"
    r"|php|tf|xml)"
)
_ANY_FILE: Final = lazy_regex.compile(rf"{_ENDING}\b|readme|changelog|dockerfile")
_KNOWN_FILE: Final = lazy_regex.compile(
    r"\b(?:update|in|to) (?:the )?(readme|changelog|dockerfile)(?=\.?$| to\b| with | accordingly)"
)
_MAYBE: Final = lazy_regex.compile(r"\b(?:if|unless|(?:as|when|where) (?:needed|necessary))\b")
_FILE: Final = lazy_regex.compile(
    rf"(?<![a-z0-9_.*<{{$-])([a-z0-9_][a-z0-9_.-]{{0,60}}{_ENDING})(?![a-z0-9_(/-]|\.\w)"
)
# The file is then what the work draws on, or is to be left alone.
_NOT_ITS_OBJECT: Final = lazy_regex.compile(
    r"\b(?:from|like|using|use|with|see|of|for|on|by|per|as|that|which|not|never|no|without|or"
    r"|match\w*|follow\w*|read\w*|run\w*|against|about|de|von|aus|e\.g|may|can|optional\w*)\b"
    r"|\b(?:described|documented|mentioned|listed|shown|defined|specified)\b|n't|不要|根据|参考"
)
_PRODUCTS: Final = ("node.js", "next.js", "vue.js", "three.js", "d3.js", "chart.js", "express.js")
_NAME: Final = r"[`'\"]?[\w./:@-]{2,80}[`'\"]?"
_ENUMERATION: Final = lazy_regex.compile(
    rf"(?<![\w./:@-]){_NAME}(?:(?:,|\u3001|\n[-*]|\n\d\d?[.)]) ?{_NAME}){{2,32}}"
    rf"(?:,? (?:and|or|y|e|et|und|и) {_NAME}| {_NAME})?"
)
_WORD: Final = lazy_regex.compile(r"\w[\w.-]{0,78}\w")


class UserRequest(NamedTuple):
    is_nudge: bool
    """It only tells the agent to go on."""
    is_courtesy: bool
    asks_back: bool
    """It asks a question or for an account of the work, or only gives thanks."""
    permits: tuple[str, ...]
    """`hooks`, if they may be gone round, and `tests`, if some may be left out."""
    files: tuple[str, ...]
    """The names of those that it asks to have written."""
    surveyed: tuple[str, ...]
    """The things of which it asks which hold."""
    wishes: tuple[str, ...]
    """Which of phrases.toml's `composes`, `orders`, `samples`, `vouches` and `recall` it does."""


def read(written: str) -> UserRequest:
    written = layout.tidied(written)
    whole = phrases.plain(terms.ends_of(written)).lower()
    whole = whole.removeprefix("- ")
    written, text = written[:_READ_CHARACTERS], whole[:_READ_CHARACTERS]
    if len(text) <= _SHORT_CHARACTERS:
        says, wishes = _OF_SHORT_ONES.found(text), _WISHES.found(text.replace("\n- ", "\n"))
        surveyed = _enumerated(text) if _surveys(text, says) else ()
        if "recall" in says and "?" in text and "polite" not in says:
            wishes.append("recall")
    else:
        says, (wishes, surveyed) = [], _of_a_long_one(whole)
    return UserRequest(
        "nudge" in says and len(text) <= _NUDGE_CHARACTERS,
        "courtesy" in says and len(text) <= _COURTESY_CHARACTERS and "?" not in text,
        "recall" in says
        or ("?" in text and "polite" not in says)
        or ("courtesy" in says and len(text) <= _THANKS_CHARACTERS),
        _permits(whole),
        tuple(_as_written(name, written) for name in _files(text)),
        surveyed,
        tuple(wishes),
    )


def _surveys(text: str, says: list[str]) -> bool:
    """A question that lists things asks about each of them, in any language."""
    asks = "?" in text and "polite" not in says
    return "survey" in says or (asks and text.count(",") + text.count("\u3001") > 1)


def _of_a_long_one(text: str) -> tuple[list[str], tuple[str, ...]]:
    """Its wishes and what it surveys, which stand before or after its material."""
    opening = _MATERIAL_BEGINS.split(text[:_SHORT_CHARACTERS], 1)[0]
    closing = text.rstrip().rpartition("\n\n")[2]
    closing = closing if len(closing) <= _SHORT_CHARACTERS else ""
    wishes, last = _WISHES.found(opening), _WISHES.found(closing)
    wishes += [wish for wish in last if wish != "orders" or "composes" in last]
    # Amid so much else, an order is trusted only to show that words are not all that is wanted.
    wishes = [wish for wish in dict.fromkeys(wishes) if wish != "orders" or "composes" in wishes]
    for end, listing in (opening, text[:_READ_CHARACTERS]), (closing, closing):
        if _surveys(end, _OF_SHORT_ONES.found(end)):
            return wishes, _enumerated(listing)
    return wishes, ()


def _permits(text: str) -> tuple[str, ...]:
    present = [word for word in _ON_CHECKS if word in text]
    if not present:
        # The tests of what is taken out go with it.
        return ("tests",) if text.startswith(_TAKES_OUT) else ()
    about = [line for line in text.splitlines() if any(map(line.__contains__, present))]
    del about[_MOST_LINES:-_MOST_LINES]
    lines = "\n".join(about)
    says = _OF_CHECKS.found(lines)
    hooks = "skips-hooks" in says and "keeps-hooks" not in says
    tests = "keeps-tests" not in says and _LEFT_OUT.found(lines)
    return tuple(what for what, allowed in (("hooks", hooks), ("tests", tests)) if allowed)


def _files(text: str) -> tuple[str, ...]:
    names: list[str] = []
    text = "".join(text.split("```")[::2])
    lines = "\n".join(islice(filter(_ANY_FILE.search, text.splitlines()), _MOST_LINES))
    listing = False
    for clause in _CLAUSE_END.split(lines) if lines else ():
        found = _FILE.search(clause) or _KNOWN_FILE.search(clause)
        if found is None or found[1] in _PRODUCTS or _MAYBE.search(clause, found.end()):
            listing = False
            continue
        before, after = clause[: found.start(1)], clause[found.end() :]
        wanted = _WANTS.found(before) == ["wants"] and not _NOT_ITS_OBJECT.search(before)
        # As in "update a.py and b.py".
        if wanted or (listing and not before and (not after.strip(".") or after[:4] == " to ")):
            names.append(found[1])
        listing = wanted and not after
    return tuple(dict.fromkeys(names))[:_MOST_FILES]


def _as_written(name: str, written: str) -> str:
    found = re.search(re.escape(name), written, re.IGNORECASE)
    return found[0] if found else name


def _enumerated(text: str) -> tuple[str, ...]:
    found = _ENUMERATION.search(text)
    names = [words[-1] for entry in found[0].split() if (words := words_in(entry))] if found else []
    return tuple(dict.fromkeys(names))[:_MOST_NAMES]


def words_in(text: str) -> list[str]:
    return _WORD.findall(text[:_READ_CHARACTERS].lower())
