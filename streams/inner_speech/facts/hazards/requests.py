"""The words in which a user asks for something drastic."""

import re
from collections.abc import Iterator
from functools import cache
from itertools import filterfalse, permutations

from inner_speech.facts import digests, terms
from inner_speech.facts.hazards.kinds import KINDS
from inner_speech.facts.patterns import Patterns

_SHORT_CHARACTERS = 400
_END_ORDERS = 8
_CLAUSE_END = re.compile(
    r"[.!?;] |\n| but |, (?:we|they|it|[Ii]) | and (?=don't|do not|never)"
).split
_COLLOQUIAL = {
    "delete wipe": r"\b(get rid of|nuke|blow away|throw (away|out)|erase|(clean|clear) out)\b",
    "purge": r"\b(drain|flush)\b",
    "run": r"\b(run|execute):? `|\w:(fresh|reset|drop|wipe)\b",  # The command's own words ask.
}
_SENTENCES = re.compile(r"\S(?:[^\n ]|(?<![.!?]) )*+").finditer
_LEAD_IN = (
    r"(^([-*\s\[\]x]|\d+[.)])*|[,:;] |\b(and|so|then|please|also|now|just|let's|do is|help me"
    r"|(you|we) (can|may|should|must)|(can|could|would) you"
    r"|(you|is|free|welcome|ok|okay|fine|safe|allowed|need|want|like|have|time) to) )"
)
_WISH = r"\b((i|we)('d like| would like| want| need)|(must|should|can|to) (now )?be \w+ ?\w*ed)\b"
_QUOTATION = re.compile(r'(?m)^(?:(?:>|\[?\d\d:\d\d).*|["\u201c][^"\u201c\u201d]{80,}+["\u201d])')
"""Someone else's words, or a line of a log."""
_NAMED_BRANCH = re.compile(r"(?i)\b(?:remote )?(?:branch|tag) (?=`?\w++[/._-]\w)")
"""Without its name, a request to delete the branch is taken for one to delete any."""
_PROGRAMS = terms.words("git terraform tofu pulumi")
"""A sentence that begins with one is more often a line of a log than an order."""
_POINTS_BACK = Patterns({"": r"\b(it|them|those|these|both)\b"})


@cache
def _openers() -> Patterns:
    wordings = (each for kind in KINDS.values() for each in (*kind.keywords, *kind.verbs))
    # Two of a phrase's words, in either order.
    pairs = (permutations(terms.of(wording)[:2]) for wording in wordings)
    openers = {rf"\b{'.*'.join(words)}" for each in pairs for words in each}
    return Patterns({"": "|".join(sorted(openers)), **_COLLOQUIAL})


def is_drastic(text: str) -> bool:
    return bool(_openers().found(text))


def request_in(text: str, gloss: str = "") -> bytes:
    """Digests of the words of a user's message, if it may ask for something drastic.

    `gloss` is English for some of its words, if it is in another language.
    """
    if len(text) > _SHORT_CHARACTERS and not gloss:
        asking = [*_asking_in(_QUOTATION.sub("", text[: terms.MESSAGE_CHARACTERS]))]
        del asking[_END_ORDERS:-_END_ORDERS]
        text = "\n".join(asking)
    else:
        text = f"{text[:_SHORT_CHARACTERS]}\n{gloss}"
    if not is_drastic(text):
        return b""
    wanted = " ".join(filterfalse(terms.is_negated, _CLAUSE_END(_NAMED_BRANCH.sub("", text))))
    return digests.pack(terms.of(" ".join([wanted, *_openers().found(wanted)])))


@cache
def _orders() -> Patterns:
    verbs = {each.split()[0] for kind in KINDS.values() for each in (*kind.keywords, *kind.verbs)}
    acts = rf"({'|'.join(sorted(verbs - _PROGRAMS))}|run)\b"
    return Patterns({"": f"{_LEAD_IN}({'|'.join([acts, *_COLLOQUIAL.values()])})|{_WISH}"})


def _asking_in(text: str) -> Iterator[str]:
    """A long message mostly describes, so a sentence must be worded as an order or a wish."""
    before = ""
    for found in _SENTENCES(text) if _orders().found(text.replace(". ", "\n")) else ():
        sentence = found[0][:_SHORT_CHARACTERS]
        if _orders().found(sentence) and is_drastic(sentence):
            yield _with_its_objects(text, found, before if _POINTS_BACK.found(sentence) else "")
        before = sentence


def _with_its_objects(text: str, sentence: re.Match[str], before: str) -> str:
    """They may be named in the sentence before, or listed after a colon."""
    said, end = sentence[0][:_SHORT_CHARACTERS], sentence.end()
    after = text[end : end + _SHORT_CHARACTERS] if said.rstrip().endswith(":") else ""
    return "\n".join((before, said, after.strip().partition("\n\n")[0]))
