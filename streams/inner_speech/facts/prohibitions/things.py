"""The paths, commands and other things that a limit names."""

from itertools import takewhile
from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.hazards import places
from inner_speech.shell.programs import PROGRAMS
from inner_speech.shell.subcommands import SUBCOMMAND_PROGRAMS
from inner_speech.shell.wrappers import WRAPPERS

_LAST_ITEMS: Final = lazy_regex.compile(r"(?i)(?:(?:(?:the|any|my|our|git) (?:\S+ )?)?\S+ )?n?or ")
_AN_ITEM: Final = lazy_regex.compile(
    r"(?i)(?:and )?(?:(?:the|any|my|our) (?:\S+ )?|(?:git|npm|docker) )?\S+(?: and (?:the )?\S+)?"
)
_ALTERNATIVES: Final = lazy_regex.compile(
    r",| n?or | and (?=[`']?[\w*-]*+[./][\w./*-]*+[`']?(?:,|$))"
)
_TOKEN: Final = lazy_regex.compile(r"[\w*./@~+-]+")
_LATIN_TOKEN: Final = lazy_regex.compile(r"(?a)[\w\xc0-\u024f*./@~+:-]{1,200}")
_ROUTE: Final = lazy_regex.compile(r"(?<=/)(?:\[++\.{0,3}(\w++)\]++|\(([\w-]++)\)|\$(?=[a-z]))")
"""As web frameworks name folders: `[id]`, `(shop)` and `$slug`."""
_LEFT_OPEN: Final = lazy_regex.compile(r"(?<=/)(?:[<\u2039{][\w-]++[>\u203a}]|…(?=/))")
_CHOICE: Final = lazy_regex.compile(
    r"(?<![\w./*-])([\w./*-]++)\{([\w.-]++,[\w.,-]++)\}([\w./*-]*+)"
)

CHANGE: Final = frozenset(
    terms.of(
        "modify modifying modified change edit touch alter write update rewrite overwrite patch"
    )
)
DELETE: Final = frozenset(terms.of("delete remove drop erase"))
PACKAGES: Final = frozenset(
    terms.of("dependency dependencies package packages library libraries gems crates deps")
)
GLOBALLY: Final = "systemwide"
"""Stands for "globally", whose own stem is that of `globals` too."""
MARKS: Final = (
    r"`?(?:@?ts-(?:ignore|nocheck)|eslint-disable|!important|console\.log|(?:# ?)?type: ignore"
    r"|(?:# ?)?noqa|as any)`?"
)
"""Pieces of code that people forbid, and that an edit shows by their very letters."""
USE: Final = frozenset(terms.of("run use using call execute invoke issue perform"))
FILLER: Final = frozenset(
    terms.of("file files folder directory dir anything existing new command tool directly branch")
) | {"cod", "inside", "insid", "yet", "thing", "stuf"}
_OF_GIT: Final = frozenset(
    terms.of("git create make changes work automatically yourself remote stuff making else")
)
# Programs whose names are not also everyday words.
RIVALS: Final = frozenset(SUBCOMMAND_PROGRAMS) | terms.words("python npx grep sed curl wget")
_BARE_FILES: Final = terms.words(
    "readme dockerfile makefile jenkinsfile README Dockerfile Makefile Jenkinsfile"
)
_NO_FILES: Final = terms.words("e.g i.e node.js next.js vue.js and/or")


def spelled(text: str) -> str:
    """With its paths in characters that are not taken for punctuation."""
    return _ROUTE.sub(r"\1\2", text.replace("\\", "/"))


def as_globs(order: str) -> str:
    """With `src/{a,b}.py` as two paths, and `src/<name>.py` as a glob."""
    order = _LEFT_OPEN.sub("*", spelled(order))
    return _CHOICE.sub(lambda m: " or ".join(m[1] + e + m[3] for e in m[2].split(",")), order)


def paths_in(text: str) -> list[str]:
    """The files and folders that a text names."""
    words = (
        word.rstrip(".:").removeprefix("./").lstrip("@") for word in _LATIN_TOKEN.findall(text)
    )
    found = (
        w
        for w in words
        if "/" in w.strip(".") or places.is_file_name(w) or w[:2] == ".e" or w in _BARE_FILES
    )
    named = (w for w in found if w.lower() not in _NO_FILES and ":" not in w and len(w) > 2)
    return list(dict.fromkeys(named))


def is_a_whole_name(word: str) -> bool:
    """Such a name means one thing, and not every other that has it for a part."""
    return "_" in word.strip("_") or word in _BARE_FILES or word in ("main", "master")


def its_list(said: str) -> str:
    """After a comma may come more that is forbidden, or what to do instead."""
    first, *rest = said.split(", ")
    if len(rest) == 1 and first.isalpha() and rest[0].isalpha():
        return first  # As in "don't rebase, merge".
    last = max((at for at, part in enumerate(rest, 1) if _LAST_ITEMS.match(part)), default=0)
    return ", ".join([first, *rest[:last], *takewhile(_AN_ITEM.fullmatch, rest[last:])])


def command_in(part: str) -> tuple[str, ...]:
    words = part.split()
    words = words[1:] if words and terms.stem(words[0].lower()) in USE else words
    words = [word for word in words if word not in ("directly", "here", "yourself", "again")]
    acts = [term for term in terms.of(part) if term not in _OF_GIT | FILLER | USE]
    if acts in (["commit"], ["push"]) and "-" not in part:
        return "git", acts[0]
    if words == part.split() == words[:1] and part not in RIVALS:
        return ()  # "Do not install" names an act, though a program has that name.
    if words and (is_program(words[0]) or words[0][:2] == "--"):
        # Further words might be prose, so only one may come before the options.
        plain = [word for word in words[1:] if word[0] != "-" and word != "."]
        if not plain or (len(plain) == 1 and (words[-1] != plain[0] or _is_a_subcommand(*words))):
            return tuple(words)
    return ()


def _is_a_subcommand(program: str, *words: str) -> bool:
    return program == "git" or (program in SUBCOMMAND_PROGRAMS and not words[-1].endswith("s"))


def is_program(word: str) -> bool:
    return word in PROGRAMS or word in WRAPPERS


def things_in(what: str, skipped: frozenset[str], paths_alone: bool) -> tuple[tuple[str, ...], ...]:
    things = (_thing(part, skipped, paths_alone) for part in _ALTERNATIVES.split(what))
    return tuple(thing for thing in things if thing)


def _thing(part: str, skipped: frozenset[str], paths_alone: bool) -> tuple[str, ...]:
    found: list[str] = []
    for token in _TOKEN.findall(part):
        token = token.rstrip(".").lstrip("@")  # How coding agents' users point at a file.
        if any(mark in token for mark in "/.*"):
            return (token,) if paths_alone else (*found[:1], token.removeprefix("./"))
        if token == "globally":
            found.append(terms.stem(GLOBALLY))
        elif is_a_whole_name(token):
            found.append(token)
        else:
            found += [term for term in terms.of(token) if term not in skipped]
    return tuple(found)
