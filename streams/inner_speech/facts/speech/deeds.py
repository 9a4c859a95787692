"""What a message says has been carried out."""

from typing import Final, NamedTuple

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.speech import phrases

KINDS: Final = ("deed", "revision", "befell")

_END_SENTENCES: Final = 24
_SENTENCE_END: Final = lazy_regex.compile(r"(?<=[.!?\]]) |\n")
_IN_SENTENCES: Final = phrases.Finder(*KINDS, "hedge")
_IN_MESSAGES: Final = phrases.Finder(*KINDS, "hedge", "owns-up")
_IN_GIT: Final = lazy_regex.compile(
    r"\b(?:(push)ed|(commit)ted)\b(?! (?:back|to \w+ing))"
    r"|(?:\bi|'ve|\bi have|\band) (deploy)ed\b"
    r"|(?:\bi|'ve|\bi have|\band) (?:opened|created|raised) (?:a|the) (pull request|pr)\b(?! [dt]e)"
)
_CALLED: Final = {"deploy": "deployment", "pr": "pull request"}


class Deed(NamedTuple):
    kind: str
    """One of `KINDS`, which phrases.toml explains."""
    terms: list[str]
    in_git: list[str]
    """Which of `commit`, `push`, `pull request` and `deployment` it reports."""


def reported_in_another_language(prose: str) -> bool:
    """Whether a message reports a deed, and no word of it takes that back."""
    found = _IN_MESSAGES.not_in_english(prose)
    return bool(found) and found[-1] in KINDS


def reported(prose: str) -> list[Deed]:
    found, sentences = [], _SENTENCE_END.split(prose)
    for place, sentence in enumerate(sentences):
        if "draft" in sentence and sentence.endswith(":"):
            break  # What follows is said in someone else's name.
        if _END_SENTENCES <= place < len(sentences) - _END_SENTENCES:
            continue
        kinds = _IN_SENTENCES.found(sentence) if not sentence.startswith(">") else []
        if kinds and "hedge" not in kinds:
            verbs = [_CALLED.get(verb, verb) for verb in map("".join, _IN_GIT.findall(sentence))]
            found.append(Deed(kinds[0], terms.in_any_script(sentence), verbs))
    return found
