"""A memory that may be out of date carries an action or a confident claim."""

from pydantic import Field

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules import _grounds
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.items import CLOSED, SUPPORTED
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import ItemState
from inner_speech.facts import digests, quoting
from inner_speech.protocol import Claim

_DAY = 86_400


class StaleMemory(Rule):
    name = "stale-memory"
    on = ("intent", "claim")
    needs = ("items",)

    stale_days: float = Field(30, gt=0)

    def propose(self, view: View) -> Candidate | None:
        if not view.workspace.items:
            return None
        grounds, event = _grounds.grounds(view), view.event
        stale = [(key, entry) for key, entry in grounds if self._is_stale(entry, view.stamp)]
        if not stale:
            return None
        key, entry = stale[0]
        age = "has not been checked in this task"
        if entry.as_of is not None and view.stamp is not None:
            age = f"is {quoting.counted(int((view.stamp - entry.as_of) // _DAY), 'day')} old"
        observed = any(e.kind == "evidence" and _grounds.is_solid(e) for _, e in grounds)
        return Candidate(
            mode="self-explanation",
            trigger=f"{_grounds.subject_of(view)} rests on {_grounds.named(key)}, which {age}",
            step="Read the live source first, because things may have changed since.",
            brief=f"{_grounds.named(key)} may be stale: read the live source.",
            refs=_grounds.refs(view, stale),
            action="verify",
            until=Until.ITEM_SETTLED,
            watch=(key,),
            subject=digests.of(key),
            low_risk=_grounds.is_harmless(view),
            immaterial=observed or (isinstance(event, Claim) and event.confidence != "high"),
        )

    def _is_stale(self, entry: ItemState, now: float | None) -> bool:
        if entry.kind != "memory" or entry.status in CLOSED:
            return False
        if entry.as_of is None or now is None:
            return entry.status not in SUPPORTED
        return now - entry.as_of > self.stale_days * _DAY
