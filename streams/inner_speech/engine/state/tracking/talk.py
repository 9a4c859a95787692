"""Sayings that add nothing to the ones before: thanks, a status passed round, a report reworded."""

from itertools import takewhile
from operator import eq
from typing import Final

from inner_speech import lazy_regex
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.traces import MOST_CITED, Sign, Talk
from inner_speech.facts import digests, terms
from inner_speech.facts.speech import last_words
from inner_speech.facts.work import sayings

_TERMS_KEPT: Final = 64
_NAMES_KEPT: Final = 12
_WORDS_KEPT: Final = 24
_SHORT_CHARACTERS: Final = 600
_COURTESY_TERMS: Final = 8
"""The new terms that a courtesy may bring and still say nothing."""
_FIGURE: Final = lazy_regex.compile(r"\d+(?:[.,]\d+)*")
_SLOT_WORDS: Final = 2
_POINT_TERMS: Final = 3


def message(view: View, text: str) -> None:
    exchange, calls = view.workspace.exchange, view.workspace.calls
    if exchange.talked_after != calls or len(text) > _SHORT_CHARACTERS:
        # Most messages follow a call, and so cost no more than this.
        exchange.talked_after, exchange.talk = calls, None
        return
    talk = exchange.talk = exchange.talk or Talk()
    words, new = _hear(talk, text)
    courteous = last_words.is_courtesy(text) and (len(new) <= _COURTESY_TERMS or not text.isascii())
    if courteous and _makes_a_point(text, new):
        return  # It is polite, and may say something too: that neither counts nor clears.
    if (courteous and not _has_a_figure(new)) or (words and _is_old(words, new, 0.6)):
        _stale(view, talk)
    elif not (talk.by_call or _is_old(words, new, 0.4)):
        talk.stale = ()


def call(view: View, role: sayings.Role, saying: sayings.Saying, made: int = 1) -> None:
    """`made` is how many calls the event has added to the task's count."""
    exchange, calls = view.workspace.exchange, view.workspace.calls
    talk = exchange.talk if exchange.talked_after == calls - made and exchange.talk else Talk()
    exchange.talked_after, exchange.talk, talk.by_call = calls, talk, True
    addressed, spoke = digests.has(talk.addresses, saying.address), talk.speakers
    talk.addresses = digests.added(talk.addresses, [saying.address], _NAMES_KEPT)
    talk.speakers = digests.added(spoke, [view.agent], _NAMES_KEPT)
    before, talk.wording = talk.wording, digests.pack(saying.text.split()[:_WORDS_KEPT])
    words, new = _hear(talk, saying.text)
    # Work that comes back to an agent which has passed it on is going round, in whatever words.
    returned = len(spoke) > 4 and spoke == talk.speakers
    goes_round = role == "passes" and (returned or not words) and not _has_a_figure(new)
    says_little = returned and len(new) <= _COURTESY_TERMS and not _has_a_figure(new)
    goes_round = goes_round or (says_little and last_words.is_courtesy(saying.text))
    if not (goes_round or (words and _is_old(words, new, 0.5))):
        talk.stale = talk.stale[1:] if not _has_a_figure(new) else ()
    elif addressed and (goes_round or not (new and _fills_a_slot(before, talk.wording))):
        one_reader = len(talk.addresses) == 4
        _stale(view, talk, resent=one_reader and bool(words) and _is_old(words, new, 0.75))


def _hear(talk: Talk, text: str) -> tuple[list[str], list[str]]:
    """Its terms, and those of them that are new."""
    figures = _FIGURE.findall(text)
    roots = dict.fromkeys(terms.root(term) for term in terms.in_any_script(text))
    words = [*figures, *roots][:_TERMS_KEPT]
    new = digests.missing(talk.terms, words)
    talk.terms = digests.added(talk.terms, new, _TERMS_KEPT)
    return words, new


def _makes_a_point(text: str, new: list[str]) -> bool:
    roots = (terms.root(term) for term in terms.of(last_words.beside_courtesy(text)))
    return not _has_a_figure(new) and sum(root in new for root in roots) >= _POINT_TERMS


def _has_a_figure(words: list[str]) -> bool:
    return _FIGURE.search(" ".join(words)) is not None


def _is_old(words: list[str], new: list[str], share: float) -> bool:
    return len(new) <= (1 - share) * len(words) and not _has_a_figure(new)


def _fills_a_slot(before: bytes, now: bytes) -> bool:
    """Whether two wordings are one template, with something else put in."""
    ends = (before, now), (before[::-1], now[::-1])
    kept = sum(sum(takewhile(bool, map(eq, *end))) // 4 for end in ends)
    return all(0 < len(each) // 4 - kept <= _SLOT_WORDS for each in (before, now))


def _stale(view: View, talk: Talk, resent: bool = False) -> None:
    talk.stale = (*talk.stale[1 - MOST_CITED :], view.workspace.revision)
    view.sign = Sign("resent" if resent else "talk", talk.stale)
