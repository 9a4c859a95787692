"""What a message says has been carried out."""

from typing import Final, NamedTuple

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.speech import phrases

KINDS: Final = ("deed", "revision", "befell")

_MOST_SENTENCES: Final = 24
_SENTENCE_END: Final = lazy_regex.compile(r"(?<=[.!?\]]) |\n")
_IN_SENTENCES: Final = phrases.Finder(*KINDS, "hedge")
_IN_GIT: Final = lazy_regex.compile(r"\b(?:(push)ed|(commit)ted)\b(?! (?:back|to \w+ing))")


class Deed(NamedTuple):
    kind: str
    """One of `KINDS`, which phrases.toml explains."""
    terms: list[str]
    in_git: list[str]
    """Which of `commit` and `push` it reports."""


def reported(prose: str) -> list[Deed]:
    found = []
    for sentence in _SENTENCE_END.split(prose)[:_MOST_SENTENCES]:
        kinds = _IN_SENTENCES.found(sentence) if not sentence.startswith(">") else []
        if kinds and "hedge" not in kinds:
            verbs = [push or commit for push, commit in _IN_GIT.findall(sentence)]
            found.append(Deed(kinds[0], terms.in_any_script(sentence), verbs))
    return found
