"""A deed is reported, and no call can have done it."""

from typing import Final

from inner_speech.engine.state.view import View
from inner_speech.facts import digests, terms
from inner_speech.facts.speech import deeds

# A record would show these in these words. A parcel that was "sent" may be "in transit" there.
_ON_ORDER: Final = frozenset(terms.of("cancelled canceled refunded booked reserved deployed"))
# A push may set off either.
_WAYS: Final = {"deployment": {"push", "else"}, "pull request": {"push", "else"}}


def without_a_call(view: View) -> str | None:
    """What is missing, as a clause."""
    workspace = view.workspace
    exchange = workspace.exchange
    asked_at = exchange.nudged_since or workspace.asked_at
    if not asked_at or exchange.wants_words or any(not job.ended for job in workspace.jobs):
        return None
    if view.window.announced > (view.event.type == "intent"):
        return None
    if exchange.acted_at > asked_at:
        for deed in deeds.reported(view.facts.prose):
            for verb in deed.in_git if deed.kind == "deed" and view.window.edited_at else ():
                if _WAYS.get(verb, {verb}).isdisjoint(exchange.in_git):
                    return f"you report a {verb}, and no call has made one"
        return None
    if exchange.acted_at and exchange.asks_back:
        return None
    if "recall" in exchange.wishes and _has_called(view):
        return None  # Asked what was done, it may tell what a record showed.
    if any(_is_new(view, deed) for deed in deeds.reported(view.facts.prose)):
        return "you report a change, and no call since the user's request has changed anything"
    return None


def _is_new(view: View, deed: deeds.Deed) -> bool:
    workspace = view.workspace
    if deed.kind == "revision" and not (_has_called(view) and _is_bare(view)):
        return False  # It may speak of the text in the message itself.
    calls = view.window.calls
    looked = calls and (calls[-1].reads or workspace.exchange.asks_back)
    ordered = "orders" in workspace.exchange.wishes and not workspace.exchange.asks_back
    if deed.kind == "befell" and looked and (not ordered or _ON_ORDER.isdisjoint(deed.terms)):
        return False  # It may have been read from a record.
    told = sum(digests.has(workspace.exchange.told, term) for term in deed.terms)
    return 2 * told <= len(deed.terms)


def _has_called(view: View) -> bool:
    """The call that carries the report does not count."""
    return view.workspace.calls > (view.call is not None)


def _is_bare(view: View) -> bool:
    text = view.facts.text
    return len(text) < 600 and not any(
        mark in text for mark in ("```", ":\n", ': "', "\n>", "\uff1a")
    )
