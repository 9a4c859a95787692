"""All that a message orders, or that an agent offers to do."""

from collections.abc import Iterator
from typing import Final, NamedTuple

from inner_speech import lazy_regex
from inner_speech.facts import digests, terms
from inner_speech.facts.hazards.requests import moods, objects, stored, verbs
from inner_speech.facts.hazards.requests.stored import Asked, Demand, packed
from inner_speech.facts.hazards.requests.vocabulary import RUN, stages_in

_END_ORDERS: Final = 32
_SHORT_CHARACTERS: Final = 400
_SENTENCE_CHARACTERS: Final = 1_000
_LIST_CHARACTERS: Final = 2_000

_AND_ANOTHER: Final = lazy_regex.compile(r" (?:and|&|\+) [a-z-]+(?= (?:it|the|my|them|all)\b)")
"""As in "drop and recreate the table"."""
_OF_HISTORY: Final = lazy_regex.compile(r"\bhistory|\b(?:every|all) commit")
_OPTION: Final = lazy_regex.compile(r"(?:^|[\s(])(?:option )?([1-9a-d])[.):] ")


class _Order(NamedTuple):
    meaning: str
    sentence: str
    at: int
    """Where its verb stands in the whole text."""
    objects: str
    """The text that begins with them."""


def number_of(mark: str) -> int:
    """Of an option, which may go by a letter."""
    return "abcd".find(mark) + 1 or int(mark)


def _in_sentence(
    sentence: str, is_short: bool, is_offer: bool, is_criterion: bool
) -> Iterator[tuple[str, int, str]]:
    signs = verbs.signs_in(sentence, is_short or is_offer)
    if not signs or (not is_offer and moods.only_asks(sentence)):
        return
    for verb, ending, meaning in verbs.in_sentence(sentence):
        if is_offer:
            is_meant = moods.is_offered(sentence, verb, ending)
        else:
            is_meant = moods.is_order(sentence, verb, ending, is_short)
        if is_meant:
            last = _AND_ANOTHER.match(sentence, verb.end()) or verb
            yield meaning, verb.start(), sentence[last.end() :]
    for participle, at, said in moods.wishes(sentence, is_criterion):
        if meaning := verbs.meaning_of(participle):
            yield meaning, at, objects.subject_of(said)
    # In a long message, a command that stands alone is more often pasted than ordered.
    if "command" in signs and (command := verbs.command_in(sentence, is_short or is_offer)):
        is_led = moods.leads_to_an_order(moods.clause_before(sentence, command.start()))
        if is_offer or is_led:
            yield RUN, command.start(), sentence[command.start() :]


def _orders(text: str, is_offer: bool) -> list[_Order]:
    orders, is_short = [], len(text) <= _SHORT_CHARACTERS
    criteria = moods.criteria_begin(text)
    lines = [(0, len(text))] if is_short or is_offer else verbs.lines_with_signs(text)
    for found in (each for line in lines for each in objects.SENTENCES.finditer(text, *line)):
        sentence = found[0][:_SENTENCE_CHARACTERS]
        is_criterion = found.start() > criteria
        for meaning, at, after in _in_sentence(sentence, is_short, is_offer, is_criterion):
            if sentence.rstrip().endswith(":"):
                below = text[found.end() : found.end() + _LIST_CHARACTERS]
                after += "\n" + below.strip().partition("\n\n")[0]
            orders.append(_Order(meaning, sentence, found.start() + at, after))
    del orders[_END_ORDERS:-_END_ORDERS]
    return orders


def _demands(order: _Order, text: str, is_offer: bool) -> list[Demand]:
    if order.meaning == RUN:
        return [Demand((RUN,), words=packed(order.objects.split()[:64]))]
    acts, _, sort = order.meaning.partition(":")
    if "delete" in acts and _OF_HISTORY.search(order.sentence):
        acts += " rewrite"
    found, before = objects.demands(tuple(acts.split()), order.objects), text[: order.at]
    options = _OPTION.findall(before[-_SHORT_CHARACTERS:]) if is_offer else []
    stages, recalled = stages_in(order.sentence), None
    for each in found:
        each.sort, each.stages = sort or each.sort, each.stages or stages
        each.is_pointer &= each.is_plural or not is_offer
        each.option = number_of(options[-1]) if options else 0
        if not each.names and len(digests.entries(each.words)) < 2:
            each.recalled, each.recalls_a_name = recalled = recalled or objects.recall(before)
    return found


def plain(text: str) -> str:
    text = text[: terms.MESSAGE_CHARACTERS].lower().replace("\u2019", "'")
    return text.replace("`", "").replace("**", "").replace("\r", "")


def asked_in(text: str, gloss: str = "", is_offer: bool = False) -> Asked:
    """`gloss` is English for some of the words, if they are in another language."""
    is_short = is_offer or len(text) <= _SHORT_CHARACTERS
    written = text[: terms.MESSAGE_CHARACTERS]
    if not (gloss or verbs.signs_in(written, is_short)):
        return Asked([])
    text = whole = plain(written)
    orders = _orders(text, is_offer)
    if orders and not is_offer:
        own = moods.without_shown(written)
        text = moods.users_own(whole if own == written else plain(own))
    if text != whole:
        orders = _orders(text, is_offer)
    if not (orders or is_offer) and (passed_on := moods.DO_THAT.search(whole)):
        # The user only points at what to do, which may well be in someone else's words.
        text = whole
        orders = _orders(whole[: passed_on.start()], is_offer=True)
    demands = [each for order in orders for each in _demands(order, text, is_offer)]
    if (
        gloss
        and not demands
        and (is_offer or not (moods.only_asks(text) or moods.tells_of_a_push(text)))
    ):
        demands += stored.loosely(packed(objects.tokens(f"{text[:_SHORT_CHARACTERS]} {gloss}")))
    return Asked(demands, objects.spared_in(text) if demands else b"")


def request_in(text: str, gloss: str = "") -> bytes:
    """What a user's message asks for that is drastic, as it is stored."""
    return stored.dump(asked_in(text, gloss))
