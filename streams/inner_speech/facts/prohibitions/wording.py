"""What a constraint forbids, where its wording is plain enough to hold a call against it."""

import re
from functools import lru_cache
from typing import Final, Literal

from msgspec import Struct
from msgspec.structs import replace

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.hazards import places
from inner_speech.facts.prohibitions import acts, antecedents, languages, lists, paraphrases
from inner_speech.facts.prohibitions.things import (
    CHANGE,
    DELETE,
    FILLER,
    MARKS,
    RIVALS,
    USE,
    as_globs,
    command_in,
    is_program,
    its_list,
    paths_in,
    things_in,
)

_MARKS: Final = lazy_regex.compile(r"\A(?:[ !]|\*(?!\.)|\.(?!\w))+|(?<![ .!*])(?! \.\Z)[ .!*]++\Z")
"""Round an order. The dots of `.github` and `git add .` are none."""
_LEAVE: Final = lazy_regex.compile(
    r"(?i)\b(?:leave|keep(?= \S*[./]\S* as )) (.+?) (?:exactly )?"
    r"(?:alone|untouched|as (?:it is|they are|is))\b(?: and (?!leave ).*)?"
)
_FORBIDS: Final = lazy_regex.compile(
    r"(?i)(?:\b(?:do not|don['\u2019]?t|never|(?:must|should|may) not|mustn['\u2019]t"
    r"|avoid|without)|^(?:make )?no) (?:ever )?(?:make (?:any )?)?"
    r"(?!(?:just|only|mind|worry|forget|hesitate|bother|care|know|think|need|have to|be afraid)\b)"
    r"(?P<what>.+)"
)
_PASSIVE: Final = lazy_regex.compile(
    r"(?P<thing>.+?) (?:(?:must|should|may) (?:not|never) be (?P<verb>\w+)"
    r"|(?:is|are) (?:read-only|off[- ]limits|frozen)|must (?:stay|remain) (?:unchanged|untouched))"
)
_READ_ONLY: Final = lazy_regex.compile(
    r"^(?:this is (?:an? |strictly )?)?read[- ]only\b(?! (?:the|a|file|field|user|replica)\b)"
    r"|^(?:diagnos\w+|investigat\w+|analysis|review) only\b"
)
# What follows these is a reason or an alternative, and is not what is forbidden.
_TAIL: Final = lazy_regex.compile(
    r"(?i)[;:()] ?| - | ?— ?|(?<=[\w'\"`])\. |, (?:just|only|but|instead|it|they|use|i"
    r"|nothing|do not|don't|let's|we|that|there|(?:the )?others?|the rest|everything else)\b"
    r"| (?:because|since|as(?! (?:the |an? )?(?:root|admin|superuser)\b)) "
)
CONDITION: Final = lazy_regex.compile(
    r"\b(?:unless|until|till|before|except|without|outside|other than|if|when|whenever|in case|once"
    r"|apart from|aside from|besides|beyond"
    r"|while|in the event|otherwise|provided|should (?:it|they|there|the|you))\b"
)
_EXCEPTED: Final = lazy_regex.compile(r"(?i), (?:except|apart from|aside from|other than|unless) ")
_BY_THE_USER: Final = (
    r"(?:(?:i|i've|we|the user|you are|you're|you were) )?(?:\w+ly )?(?:have )?"
    r"(?:ask|say|said|tell|told|request|approv|confirm|instruct|give|allow|review"
    r"|had a look|looked|read|seen|checked|tested)"
)
_UNLESS_ASKED: Final = lazy_regex.compile(
    rf"(?i),? (?:(?:unless|until|till|before) {_BY_THE_USER}|unasked|unprompted|on your own"
    r"|without (?:asking|checking with|being (?:asked|told)"
    r"|(?:\w+(?:'s)? ){0,3}(?:permission|approval|consent|confirmation|go-ahead))).*"
)
_ASK_FIRST: Final = lazy_regex.compile(
    r"(?i)(?:always )?(?:ask|check with|confirm with)(?: me| the user)?(?: first)?"
    r" before (?:you )?(.+)"
    rf"|only (.+?) (?:when|if|after) {_BY_THE_USER}.*|(.+?) only (?:when|if|after) {_BY_THE_USER}.*"
)
_INSTEAD: Final = lazy_regex.compile(r"(?i)(?:always )?use \S+,? (?:not|never|instead of) (\S+)")
_EDIT: Final = r"(?:change|modify|edit|touch|make (?:changes|edits) (?:to|in)|work (?:in|on))"
_ONLY: Final = lazy_regex.compile(
    rf"(?:^|… |\b(?:may|can|should|must|please) )(?:only (?:ever )?{_EDIT}|{_EDIT} only"
    r"|(?:limit|restrict|confine|keep) (?:\w+ ){0,2}(?:changes|edits) (?:\w+ed )?"
    r"(?:to|in|inside|within)"
    rf"|stay (?:in|inside|within)|{_EDIT}(?= \S+(?: only|,? and nothing else)$)"
    rf"|(?:do not|don['\u2019]?t|never) {_EDIT} (?:any(?:thing| \w+)?(?: \w+)?|files|code)"
    r" (?:outside(?: of)?|except(?: for)?|other than|besides|but)) (?P<what>.+)"
)
_ALSO: Final = lazy_regex.compile(r",? \(?(?:plus|as well as|along with|[&+]|(?<=\()and) ")
_THAT_FILE: Final = lazy_regex.compile(
    r"no other (?:files?|code) (?:should|may|must) be|\b(?:this|that) file only"
    rf"|{_EDIT} nothing else|nothing else (?:should|may|must) |only (?:this|that) file$"
    r"|(?:changes|edits) (?:to|in|inside|within) (?:this|that) (?:one |single )?file\b"
    r"|leave (?:everything else|(?:\w+ )?other files)|"
    rf"(?:only {_EDIT}|{_EDIT} only) (?:this|that|these|those|the) (?:one |two |same )?files?\b"
    rf"|(?:do not|don['\u2019]?t|never) {_EDIT} "
    r"(?:any(?:thing else| other (?:files?|code))|other files)"
    r"(?![ ,]*(?:in|unless|if|except|that)\b)"
)
_SECRETS: Final = lazy_regex.compile(
    r"(?:print|show|display|echo|output|reveal|expos|leak|log|dump|past|shar)\w*\b[^.]{0,60}?"
    r"\b(?:secrets?|(?:api|access|private|secret|any)[ _-]keys?|tokens|passwords?|credentials?"
    r"|\w+_(?:key|token|secret|password)|(?:the|my|our|any|api|access|auth) (?:\w+ )?token)\b"
)
_NO_WORK: Final = lazy_regex.compile(
    r"(?:edit|modify|change|fix|implement|start (?:coding|implementing))(?: anything| it)?(?: yet)?"
)
_JUST: Final = lazy_regex.compile(
    r"\b(?:just|only) (?:tell|explain|answer|review|look|plan|report)"
)
_TESTS: Final = lazy_regex.compile(r"(?:the )?test(?:s| files?)")
_QUOTED: Final = lazy_regex.compile(r"""(?<!\w)['"`“]([^'"`”]{2,80})['"`”](?!\w)""")
_NEXT_CLAUSE: Final = lazy_regex.compile(r"[;:,.] | - |[—(]")
_RECOMMENDS: Final = lazy_regex.compile(
    r"(?i) ?(?:always|only|instead|prefer|run|us[ae]|utili[sz]|nutze|benutze|verwende|использу)"
)
_THROUGH: Final = lazy_regex.compile(r" ?(?:always )?(?:go through|use) `?(uv|poetry|pipx)\b")
_EVERYTHING: Final = lazy_regex.compile(r"\b(?:any(?:thing)?|the code|changes|edits)\b")
_NARROWS: Final = lazy_regex.compile(
    r"\b(?:these|those|them|that|there|such|other|more|following|this (?:code|file))\b"
    r"| (?:in|inside|under|to|of)$"
)
"""With these, not all files are meant, though we may not know which."""
_PART_OF_A_FILE: Final = lazy_regex.compile(
    r"\w+ (?:the|any) ((?:[\w-]+ ){1,4})(?:in|of) `?([\w./-]{3,200})`?"
)
_WRITES_A_MARK: Final = lazy_regex.compile(
    rf"(?:us|add|writ)\w* (?:any )?{MARKS}(?:(?:,? or |, ){MARKS})*(?: comments| calls)?"
)
_READS_A_TABLE: Final = lazy_regex.compile(
    r"(?:query|read(?: from)?|look at|select from) the [`']?(\w+)[`']? table(?: directly)?"
)
_SNAPSHOTS: Final = lazy_regex.compile(r"updat\w+ (?:the |any )?snapshots")
"""A test runner does that, and no edit."""
_BY_HAND: Final = lazy_regex.compile(r"^hand-(?=edit)")
_AT_THE_TOP: Final = lazy_regex.compile(r"\b(?:root|top[- ]level) \S")
_HERE: Final = lazy_regex.compile(
    r" (?:(?:this session|today|for now|under any circumstances|though|please|pls|by hand"
    r"|this time)"
    r"|(?:on|in) (?:this|my) (?:host|machine|laptop|box|server|repo|project))$"
)
_PATH: Final = lazy_regex.compile(r"(?<![\w./-])[\w.~-]{0,80}[/.][\w./*-]{2,200}(?![\w./*…-])")
_READ: Final = frozenset(terms.of("read open view cat"))
_ANYWHERE: Final = frozenset(terms.of("create repo repository project codebase workspace"))
_CONTENTS: Final = frozenset(terms.of("content contents line lines test tests")) | FILLER
_SAYS_TOO_LITTLE: Final = frozenset(
    (term,) for term in terms.of("add create make start script upgrade")
)
_PROMISES: Final = terms.words("api interface")
_ROUND_A_COMMAND: Final = frozenset(terms.of("flag option pass repo project anywhere ever"))


class Prohibition(Struct, frozen=True):
    verb: Literal["change", "delete", "read", "query", "only", "reveal", "run", "write", "do"]
    """`only` forbids changes to all but its things, `write` a piece of code, and `do` an act."""
    things: tuple[tuple[str, ...], ...]
    """Alternatives: commands, for `run`, or else terms or paths that a call must all have."""
    unless_asked: bool = False
    until_agreed: bool = False
    """It ends for good when the user agrees."""
    existing: bool = False
    """It spares new files."""
    code: bool = False
    """It spares documents and settings."""
    instead: tuple[tuple[str, ...], ...] = ()
    """Longer forms of a forbidden command, which the same constraint recommends."""


def wants_a_file(order: str) -> bool:
    """Whether it keeps changes to files that it does not name."""
    text = languages.in_english(order) or order.lower()
    return not paths_in(order) and _THAT_FILE.search(text) is not None


@lru_cache(maxsize=4_096)
def parse(constraint: str) -> Prohibition | None:
    text = lists.in_place(as_globs(antecedents.in_place(_MARKS.sub("", constraint))))
    text = languages.in_english(constraint) or paraphrases.plainly(text) or text
    if found := _ASK_FIRST.match(text):
        text = f"do not {found[1] or found[2] or found[3]} unless asked"
    elif (found := _INSTEAD.match(text)) and (program := found[1].strip("'\"`.,")) in RIVALS:
        return Prohibition("run", ((program,),))
    plain = _UNLESS_ASKED.sub("", text)
    limit = _only(plain.lower()) or _ban(_LEAVE.sub(r"do not change \1", plain))
    return limit and replace(
        limit,
        unless_asked=plain != text,
        until_agreed=text[len(plain) :].lstrip(", ").lower().startswith(("until", "till")),
        instead=_recommended(constraint, limit) if limit.verb == "run" else (),
        existing=limit.verb == "change" and " existing " in plain.lower(),
    )


def _recommended(constraint: str, limit: Prohibition) -> tuple[tuple[str, ...], ...]:
    clauses = _NEXT_CLAUSE.split(constraint)[1:]
    wanted = (each for each in clauses if _RECOMMENDS.match(each) and not terms.is_negated(each))
    forms = (tuple(each.split()) for clause in wanted for each in _QUOTED.findall(clause)[:1])
    longer = [form for form in forms if any(set(ban) < set(form) for ban in limit.things)]
    through = (found[1] for found in map(_THROUGH.match, clauses) if found)
    return (*longer, *((program,) for program in through if (program,) not in limit.things))


def _only(text: str) -> Prohibition | None:
    if " … " in text and _THAT_FILE.search(text):
        what = text.partition(" … ")[0]
    elif found := _ONLY.search(text):
        what = _TAIL.split(_ALSO.sub(" and ", found["what"]))[0]
    else:
        return None
    # A list that was cut short would forbid the files at its end.
    if text.endswith("…") or what.endswith("…"):
        return None
    parts = re.split(r",? and |, | or ", what.removesuffix(" and nothing else"))
    things = [
        [(path,) for path in paths_in(part)] or [("test",)] * ("test" in part) for part in parts
    ]
    if CONDITION.search(what) or not all(things) or not (paths_in(what) or _TESTS.fullmatch(what)):
        return None
    return Prohibition("only", tuple(thing for each in things for thing in each))


def _ban(written: str) -> Prohibition | None:
    text = written.lower()
    if _READ_ONLY.search(text) and not _PATH.search(text):
        return Prohibition("change", ())
    if passive := _PASSIVE.match(text):
        said = f"{passive['verb'] or 'change'} {passive['thing']}"
    elif forbids := _FORBIDS.search(written):
        if _EXCEPTED.search(named := _TAIL.split(forbids["what"])[0]):
            return None
        said = _HERE.sub("", its_list(named))
    else:
        return None
    what = said.lower()
    # We cannot tell whether a condition holds, so a constraint that has one is only ever recalled.
    opening = "" if passive or text.startswith("without") else text
    if CONDITION.search(text[passive.end() :] if passive else what) or CONDITION.match(opening):
        return None
    if _SECRETS.match(what) or (_SECRETS.search(what) and what.startswith(("read", "commit"))):
        return Prohibition("reveal", ())
    if _WRITES_A_MARK.fullmatch(what):
        return Prohibition(
            "write", tuple((mark.strip("`@# "),) for mark in re.findall(MARKS, what))
        )
    if table := _READS_A_TABLE.fullmatch(what):
        return Prohibition("query", ((table[1],),))
    what = _BY_HAND.sub("", what)
    first = terms.stem(what.partition(" ")[0].rstrip(","))
    if first in _READ and paths_in(what) and CHANGE.isdisjoint(terms.of(what)):
        return Prohibition("read", tuple((path,) for path in paths_in(what)))
    if _NO_WORK.fullmatch(what) and (" any" in what or " yet" in what or _JUST.search(text)):
        return Prohibition("change", ())
    changes = first in CHANGE or what.startswith(("code changes", "file changes", "making changes"))
    if (not changes and first not in DELETE) or _SNAPSHOTS.fullmatch(what):
        return _act(said)
    if _is_finer_than_a_file(what):
        return None
    found = things_in(
        what.removeprefix("making "), FILLER | _ANYWHERE | CHANGE | DELETE, paths_alone=True
    )
    everything = not _NARROWS.search(what) and (
        _EVERYTHING.search(what) or what.endswith((" code", " files", " yet"))
    )
    if not found and not everything:
        # If a path came before "it", one that comes after is what to change instead.
        paths = _PATH.findall(text.partition(what)[0]) or _PATH.findall(text)
        found = tuple((path.rstrip("."),) for path in paths)
    if not (found or everything):
        return None
    is_of_code = "code" in what.split() and not _JUST.search(text) and "file" not in what
    return Prohibition("change" if changes else "delete", found, code=not found and is_of_code)


def _is_finer_than_a_file(what: str) -> bool:
    """No path tells whether an edit changes "the API", "the defaults in config.py" or "the root
    README"."""
    if part := _PART_OF_A_FILE.match(what):
        is_file = places.is_file_name(part[2].rpartition("/")[2])
        return is_file and _CONTENTS.isdisjoint(terms.of(part[1]))
    return what.removeprefix("change the ") in _PROMISES or bool(_AT_THE_TOP.search(what))


def _act(said: str) -> Prohibition | None:
    """A ban on commands, where all that it lists are commands, or else on an act in words."""
    commands = [tuple(each.split()) for each in _QUOTED.findall(said) if each.strip()]
    if commands and all(is_program(c[0]) or c[0][0] == "-" or len(c) > 1 for c in commands):
        rest = set(terms.of(_QUOTED.sub("", said))) - USE - FILLER
        if rest <= _ROUND_A_COMMAND:
            return Prohibition("run", tuple(commands))
    commands = [command_in(part) for part in re.split(r",? n?or |, ", said)]
    if all(commands):
        return Prohibition("run", tuple(commands))
    found = things_in(acts.worded(said.lower()), FILLER | USE, paths_alone=False)
    if USE.isdisjoint(terms.of(said)):
        # In "add comments or tests", the verb holds for the tests too, and running them is fine.
        found = found[:1] + tuple(thing for thing in found[1:] if thing != ("test",))
    # "Do not add any" does not say what, and `git add` is not it.
    found = tuple(thing for thing in found if thing not in _SAYS_TOO_LITTLE)
    return Prohibition("do", found) if found else None
