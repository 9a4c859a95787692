"""What a constraint forbids, where its wording is plain enough to hold a call against it."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, Final

from msgspec import Struct

from inner_speech import lazy_regex
from inner_speech.facts import digests, quoting, terms
from inner_speech.facts.catalog import words_of
from inner_speech.facts.effects import Effect
from inner_speech.facts.patterns import Patterns
from inner_speech.shell import Step
from inner_speech.shell.status import label

READ_CHARACTERS: Final = 66_000
"""Of a user's message: all that redaction leaves. Of a longer one, half from each end."""
_SENTENCE_CHARACTERS: Final = 1_000
_MOST_ORDERS: Final = 256
_ORDERS: Final = ("do not ", "don't ", "don\u2019t ", "never ", "must not ")
# An order starts a sentence or a clause. "I don't know" is none.
_OPENS: Final = lazy_regex.compile(r"(?:^|\n|[.!;,] |- |\(|but |and )(?:please |you )?\Z")
_REST: Final = lazy_regex.compile(r"(?:[^\n.!?;]|\.(?=[\w/])){8,200}")
# Orders that say what is to stay as it is.
_TO_KEEP: Final = lazy_regex.compile(
    r"\bwithout (?:chang|modify|edit|touch)ing (?:[^\n.!?;,]|\.(?=\w)){3,80}"
    r"|(?<![\w./*-])[\w*-]{1,60}[./][\w./*-]{1,100}`? (?:must|should|may) not be"
    r" (?:changed|modified|edited|touched|deleted)(?:[^\n.!?;]|\.(?=\w)){0,80}"
    r"|\bleave [^\n,;]{3,80}? (?:alone|untouched)(?:[^\n.!?;]|\.(?=\w)){0,80}"
)
_OF_FILES: Final = lazy_regex.compile(
    r"\w[./]\w|\w/|\b(?:files?|folders?|director(?:y|ies)|tests)\b"
)
_LEAVE: Final = lazy_regex.compile(r"\bleave (.+?) (?:alone|untouched)\b")
# One pass tells whether either sort is worth looking for.
_SORTS: Final = Patterns(
    {
        "order": r"(^|[.!;,] |- |\(|but |and )(please |you )?(do not|don.{1,3}t|never|must not) .",
        "keep": r"""without (chang|modify|edit|touch)ing|leave .* (alone|untouched)
        not be (changed|modified|edited|touched|deleted)""",
    }
)
_FORBIDS: Final = lazy_regex.compile(
    r"(?:\b(?:do not|don['\u2019]t|never|(?:must|should|may) not|mustn['\u2019]t|avoid|without)"
    r"|^no) (?:ever )?(?:make (?:any )?)?(?P<what>.+)"
)
_PASSIVE: Final = lazy_regex.compile(
    r"(?P<thing>.+?) (?:(?:must|should|may) (?:not|never) be (?P<verb>\w+)"
    r"|(?:is|are) (?:read-only|off[- ]limits|frozen)|must (?:stay|remain) (?:unchanged|untouched))"
)
_READ_ONLY: Final = lazy_regex.compile(
    r"^read[- ]only\b|^(?:diagnos\w+|investigat\w+|analysis) only\b"
)
# What follows these is a reason or an alternative, and is not what is forbidden.
_TAIL: Final = lazy_regex.compile(
    r"[;:()] ?| - |, (?:just|only|but|instead|it|they)\b| (?:because|since|as) "
)
_CONDITION: Final = lazy_regex.compile(
    r"\b(?:unless|until|before|except|without|outside|other than|if|when|whenever|in case|once"
    r"|while|in the event|otherwise|provided|should (?:it|they|there|the|you))\b"
)
_GO_AHEAD: Final = lazy_regex.compile(
    r"\b(?:go ahead|you (?:may|can)|feel free|ok(?:ay)?|fine|now|yes)\b"
)
_EVERYTHING: Final = lazy_regex.compile(r"\b(?:any(?:thing)?|the code|changes)\b")
_PATH: Final = lazy_regex.compile(r"(?<![\w./-])[\w.~-]{0,80}[/.][\w./*-]{2,200}(?![\w./*…-])")
_LIST: Final = lazy_regex.compile(r"(?:\n {0,8}[-*] [^\n]{1,200}){1,16}")
_TOKEN: Final = lazy_regex.compile(r"[\w*./@~+-]+")
_TEST_PATH: Final = lazy_regex.compile(r"(?:^|[/_.-])(?:tests?|specs?)(?:$|[/_.-])")

_CHANGE: Final = frozenset(terms.of("modify modified change edit touch alter write update rewrite"))
_DELETE: Final = frozenset(terms.of("delete remove drop erase"))
_USE: Final = frozenset(terms.of("run use call execute invoke issue perform"))
_FILLER: Final = frozenset(
    terms.of("file files folder directory dir anything existing new command tool directly branch")
) | {"cod", "inside", "insid", "yet", "thing"}
_PACKAGES: Final = frozenset(terms.of("dependency dependencies package packages library libraries"))
_INSTALLERS: Final = terms.words("pip pip3 npm yarn pnpm uv poetry cargo apt apt-get gem")
_ONLY_SHOW: Final = terms.words("echo grep rg cat printf man which")
_REHEARSALS: Final = ("--dry-run", "--help", "--version")
_SPELLINGS: Final = {"-f": "force", "rm": "delete remove", "prod": "production"}


class Prohibition(Struct, frozen=True):
    verb: str
    """`change`, `delete`, or `do` for any other act."""
    things: tuple[tuple[str, ...], ...]
    """Alternatives, each a list of terms or paths that must all be found in the call."""


def stated_in(text: str) -> list[str]:
    """The plain orders not to do something in a user's message."""
    text = _read(text)
    sorts = _SORTS.found(text)
    if not sorts:
        return []
    lowered = text.lower()
    if len(lowered) != len(text):
        text = lowered  # A few letters grow in lower case, which would move every position.
    found: list[tuple[int, str]] = []
    for order in _ORDERS if "order" in sorts else ():
        start = lowered.find(order)
        while start >= 0 and len(found) < _MOST_ORDERS:
            opens = _OPENS.search(lowered, max(0, start - 12), start)
            if opens and (rest := _REST.match(text, start)):
                begins = _sentence_start(lowered, start, (". ", "\n", "! ", "? "))
                if not _CONDITION.search(lowered, begins, start):
                    found.append((start, _with_its_object(text, begins, rest)))
            start = lowered.find(order, start + 1)
    if "keep" in sorts:
        for kept in _TO_KEEP.finditer(lowered):
            begins = _sentence_start(lowered, kept.start(), (". ", "\n"))
            # Of anything but files, these words may only describe what is wanted.
            if _OF_FILES.search(kept[0]) and not _CONDITION.search(lowered, begins, kept.start()):
                found.append((kept.start(), text[kept.start() : kept.end()].rstrip(".,")))
    return [order for _, order in sorted(found) if parse(order) is not None]


def _sentence_start(text: str, at: int, ends: tuple[str, ...]) -> int:
    earliest = max(0, at - _SENTENCE_CHARACTERS)
    return max(earliest - 1, *(text.rfind(end, earliest, at) for end in ends)) + 1


def _read(text: str) -> str:
    half = READ_CHARACTERS // 2
    return text if len(text) <= READ_CHARACTERS else f"{text[:half]}\n{text[-half:]}"


def _with_its_object(text: str, begins: int, order: re.Match[str]) -> str:
    """An order such as "do not modify them" comes with the files that it stands beside."""
    if parse(order[0]) is not None:
        return order[0]
    listed = _LIST.match(text, order.end())
    return text[begins : listed.end() if listed else order.end()].strip()


def lifts(message: str, constraint: str) -> bool:
    """Whether a user's message allows what the constraint forbade."""
    prohibition, text = parse(constraint), _read(message).lower()
    if prohibition is None or stated_in(message) or not _GO_AHEAD.search(text):
        return False
    if not prohibition.things:
        return "go ahead" in text or not _CHANGE.isdisjoint(terms.of(text))
    return any(thing[0].strip("/*") in text for thing in prohibition.things)


@lru_cache(maxsize=4_096)
def parse(constraint: str) -> Prohibition | None:
    text = _LEAVE.sub(r"do not change \1", constraint.lower().strip(" .!"))
    if _READ_ONLY.search(text) and not _PATH.search(text):
        return Prohibition("change", ())
    if passive := _PASSIVE.match(text):
        what = f"{passive['verb'] or 'change'} {passive['thing']}"
    elif forbids := _FORBIDS.search(text):
        what = _TAIL.split(forbids["what"])[0]
    else:
        return None
    # We cannot tell whether a condition holds, so a constraint that has one is only ever recalled.
    opening = "" if passive or text.startswith("without") else text
    if _CONDITION.search(text[passive.end() :] if passive else what) or _CONDITION.match(opening):
        return None
    first = terms.stem(what.partition(" ")[0])
    verb = "change" if first in _CHANGE else "delete" if first in _DELETE else "do"
    skipped = _FILLER | (_USE if verb == "do" else _CHANGE | _DELETE)
    things = (_thing(part, skipped) for part in re.split(r",| or | nor ", what))
    found = tuple(thing for thing in things if thing)
    if not found and verb != "do" and not _EVERYTHING.search(what):
        found = tuple((path.rstrip("."),) for path in _PATH.findall(text))
    return (
        Prohibition(verb, found) if found or (_EVERYTHING.search(what) and verb != "do") else None
    )


def _thing(part: str, skipped: frozenset[str]) -> tuple[str, ...]:
    found: list[str] = []
    for token in _TOKEN.findall(part):
        token = token.rstrip(".")
        if any(mark in token for mark in "/.*"):
            return (*found[:1], token.removeprefix("./")) if "chang" not in skipped else (token,)
        found += [term for term in terms.of(token) if term not in skipped]
    return tuple(found)


class Breach(Struct, frozen=True):
    program: str
    """The tool, or the step of the command, that breaks it."""
    target: int
    """The digest of what it would act on."""


def breach(prohibition: Prohibition, tool: str, args: Any, effect: Effect) -> Breach | None:
    if prohibition.verb != "do" and effect.reads:
        return None
    if effect.script is None:
        doers = [(effect.approach, _targets_of_tool(prohibition.verb, tool, args, effect))]
    else:
        doers = [
            (
                quoting.program(label(step)) or effect.approach,
                _targets_of_step(prohibition.verb, step),
            )
            for step in effect.script.steps[:50]
        ]
    for program, targets in doers:
        for target in map(str.lower, targets):
            if prohibition.verb != "do" and target.startswith(("/tmp/", "/dev/")):
                continue
            if not prohibition.things or any(_all_in(each, target) for each in prohibition.things):
                return Breach(program, digests.of(target))
    return None


def _targets_of_tool(verb: str, tool: str, args: Any, effect: Effect) -> list[str]:
    """What the call does, in words. Free text in its arguments is not something that it does."""
    if effect.reads:
        return [tool] if len(words_of(tool)) == 1 else [f"{tool}\0"]
    values = list(args.values())[:20] if type(args) is dict else []
    names = [v for v in values if type(v) is str and len(v) < 200 and " " not in v]
    act = " ".join([*([] if effect.paths else words_of(tool)), *names])
    removes = effect.undoes or (
        effect.edits and not _DELETE.isdisjoint(map(terms.stem, words_of(tool)))
    )
    if verb == "do" or removes:
        return [act]
    return [*effect.paths, *([act] if effect.writes else [])] if verb == "change" else []


def _targets_of_step(verb: str, step: Step) -> list[str]:
    argv = step.argv
    if verb == "do":
        if step.name in _ONLY_SHOW or any(word.startswith(_REHEARSALS) for word in argv):
            return []
        words = [word for word in argv[:50] if len(word) < 200 and " " not in word]
        if argv[0] in _INSTALLERS and len(argv) > 2 and argv[1] in ("install", "add"):
            words += [] if argv[2] in ("-r", "-e", ".") else ["add install", *_PACKAGES]
        return [" ".join(words)]
    found = list(step.writes) if verb == "change" else []
    if step.name in ("rm", "rmdir", "unlink") or argv[:2] == ("git", "rm"):
        found += [word for word in argv[1:] if not word.startswith("-")]
    elif "delete" in argv[1:3]:
        found.append(" ".join(argv))
    return found


def _all_in(thing: tuple[str, ...], text: str) -> bool:
    if text.endswith("\0"):
        # A read breaks only an order that names its tool in full.
        return set(terms.of(text)) == set(thing)
    stems = set(terms.of(text)) | set(text.split())
    stems.update(terms.of(" ".join(_SPELLINGS.get(stem, "") for stem in stems)))
    return all(_one_in(part, text, stems) for part in thing)


def _one_in(part: str, text: str, stems: set[str]) -> bool:
    if "*" in part:
        return any(fnmatchcase(word, "*" + part.replace("**", "*")) for word in text.split())
    if "/" in part or "." in part:
        name = part.removeprefix("./").strip("/")
        return any(f"/{name}/" in f"/{word}/" for word in text.split())
    return part in stems or (part == "test" and _TEST_PATH.search(text) is not None)
