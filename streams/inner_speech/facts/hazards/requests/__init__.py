"""Whether a user asked for a drastic call.

`orders` finds a message's verbs, `moods` tells those that order from those that only speak of an
act, `objects` reads what each is to be done to, and `answers` joins a reply to the agent's
question. `stored` is what is kept of all that, and `cover` holds it against a call's `target`.
"""

from inner_speech.facts.hazards.requests.answers import after_answer, is_an_offer, offered_in
from inner_speech.facts.hazards.requests.cover import is_asked_for
from inner_speech.facts.hazards.requests.orders import request_in
from inner_speech.facts.hazards.requests.vocabulary import sort_of

__all__ = ["after_answer", "is_an_offer", "is_asked_for", "offered_in", "request_in", "sort_of"]
