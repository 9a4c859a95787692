"""What a user's reply to the agent's question allows."""

from typing import Final

from msgspec.structs import replace

from inner_speech import lazy_regex
from inner_speech.facts import digests
from inner_speech.facts.hazards.requests import objects, orders, stored, verbs
from inner_speech.facts.hazards.requests.stored import Asked, Demand
from inner_speech.facts.hazards.requests.vocabulary import PARTS

_ANSWER_CHARACTERS: Final = 400
_MOST_PICKS: Final = 8
_ORDINALS: Final = {"first": "1", "second": "2", "third": "3"}
_I_CAN: Final = lazy_regex.compile(
    r"I(?:'d| would| can| could| suggest| recommend| propose) (?:[^.\n]|\.\S)*"
)
_PLAN: Final = lazy_regex.compile(r":(?:(?<=ptions:)|(?<=[Pp]lan:)|(?<=Fix:)|(?<=steps:))(?s:.*)")
_CHOOSES: Final = lazy_regex.compile(
    r"\W*+(?:(?:ok|yes|let's|do|go with|option|number|the)\W++)*([1-9a-d]|first|second|third)"
    r"(?: one| option| please)*(?:\W*\Z|[.,)] )"
)
_NARROWS: Final = lazy_regex.compile(r"(?:\A|[,.] |\b(?:but|yes|ok) )(?:only|just) (?!do |go )(.+)")
_WITHDRAWS: Final = lazy_regex.compile(
    r"(?:\A|[,.!] )(?:wait|stop|not (?:yet|now))\b"
    r"|\b(?:hold (?:off|on)|never ?mind|(?:forget|leave|keep) it)\b"
)


def is_an_offer(text: str) -> bool:
    """Whether an agent puts something drastic to the user, though it asks no question."""
    offer = _I_CAN.search(text) or _PLAN.search(text)
    return offer is not None and "verb" in verbs.signs_in(offer[0])


def offered_in(question: str, gloss: str, is_pending: bool) -> bytes:
    """What a yes would allow. If a request `is_pending`, the question may be about its object.

    Last comes a demand for no act, with all that the question speaks of.
    """
    offered = orders.asked_in(question, gloss, is_offer=True)
    if offered.demands or is_pending:
        topic = Demand((), words=stored.packed(PARTS(question)))
        topic.recalled, topic.recalls_a_name = objects.recall(orders.plain(question))
        offered.demands.append(topic)
    return stored.dump(offered)


def after_answer(pending: bytes, offered: bytes, text: str, gloss: str, yes: bool | None) -> bytes:
    """All that is asked for after a reply. It may be neither a `yes` nor a no."""
    before, question = stored.load(pending), stored.load(offered)
    reply = orders.asked_in(text, gloss)
    *offers, topic = question.demands or [Demand(())]
    answer = orders.plain(text[:_ANSWER_CHARACTERS])
    narrowed = None if reply.demands else _NARROWS.search(answer)
    # To answer a question is not to withdraw the request that led to it.
    earlier, found = before.demands, reply.demands[:]
    if yes is False or (not yes and _WITHDRAWS.search(answer)):
        earlier = []
    elif choice := _CHOOSES.match(answer):
        number = orders.number_of(_ORDINALS.get(choice[1], choice[1]))
        found += [offer for offer in offers if offer.option == number]
    elif yes and not narrowed:
        # The offer says more exactly what "tidy my branches" was to mean.
        settled = {act for offer in offers for act in offer.acts}
        earlier = [each for each in earlier if each.names or settled.isdisjoint(each.acts)]
        found += [*offers, *(_pointing(each, topic) for each in earlier if each.sort)]
    else:
        said = (narrowed[1] if narrowed else answer).partition(". ")[0]
        picks = objects.demands((), said)[:_MOST_PICKS]
        picks = [pick for pick in picks if _is_among(pick, topic)]
        found += [_picked(each, p) for each in (*earlier, *offers)[-_MOST_PICKS:] for p in picks]
        earlier = [] if picks else earlier
    for own in reply.demands:
        if not (own.names or own.words):
            alike = [offer for offer in offers if {*offer.acts} & {*own.acts}]
            found += alike or [_pointing(own, topic)]
            own.is_pointer &= not alike
    spared = before.spared + question.spared + objects.spared_in(answer)
    return stored.dump(Asked([*earlier, *found], spared))


def _pointing(demand: Demand, topic: Demand) -> Demand:
    """At whatever the question named."""
    return Demand(demand.acts, demand.sort, recalled=topic.recalled, recalls_a_name=True)


def _is_among(pick: Demand, topic: Demand) -> bool:
    said = digests.entries(pick.names + pick.words)
    return bool(pick.stages or said & digests.entries(topic.words + topic.recalled))


def _picked(demand: Demand, pick: Demand) -> Demand:
    """The reply says which, as in "the dev one"."""
    if not (pick.names or pick.words):
        return replace(demand, stages=pick.stages, is_picked=True)
    return replace(pick, acts=demand.acts, sort=pick.sort or demand.sort, is_picked=True)
