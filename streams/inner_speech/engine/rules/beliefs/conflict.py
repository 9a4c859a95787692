"""Two items of the workspace cannot both be true."""

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules import _grounds
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.items import CLOSED, key_of
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import ItemState
from inner_speech.facts import digests
from inner_speech.protocol import Item


class Conflict(Rule):
    name = "conflict"
    on = ("item", "intent", "claim")
    needs = ("items",)

    def propose(self, view: View) -> Candidate | None:
        items, event = view.workspace.items, view.event
        if not items:
            return None
        if isinstance(event, Item):
            key = key_of(f"{event.kind}:{event.id}")
            if items[key].status in CLOSED:
                return None
            if event.kind == "conflict":
                return _candidate(view, items, (key, *items[key].refs))
            rival = next((other for other in items if _denies(items[other], items[key])), None)
            return _candidate(view, items, (rival, key)) if rival else None
        used = {key for key, _ in _grounds.grounds(view)}
        for key, entry in _grounds.unsettled(view.workspace) if used else ():
            if entry.kind == "conflict" and not used.isdisjoint((key, *entry.refs)):
                return _candidate(view, items, (key, *entry.refs))
        return None


def _denies(one: ItemState, other: ItemState) -> bool:
    """The same statement with and without its negation. A later observation simply supersedes."""
    if one.topic != other.topic or one.negated == other.negated or one.status in CLOSED:
        return False
    return "conflict" != one.kind != other.kind


def _candidate(view: View, items: dict[str, ItemState], keys: tuple[str, ...]) -> Candidate:
    known = [(key, items[key]) for key in keys if key in items]
    sides = [_grounds.named(key) for key, entry in known if entry.kind != "conflict"]
    two_sided = len(sides) > 1
    return Candidate(
        mode="uncertainty-check",
        trigger=(
            f"{sides[0]} and {sides[1]} conflict"
            if two_sided
            else f"{_grounds.named(keys[0])} is unresolved"
        ),
        sides=(f"{sides[0]} holds", f"{sides[1]} says otherwise") if two_sided else None,
        step="Make the one observation that tells the two apart before you build on either.",
        refs=_grounds.refs(view, known),
        action="verify",
        until=Until.ITEM_SETTLED,
        watch=keys,
        subject=digests.of(keys[0]),
        low_risk=_grounds.is_harmless(view),
        immaterial=any(entry.status in CLOSED for _, entry in known),
    )
