"""A cycle of calls that work, and that return what they returned the last time round."""

from pydantic import Field

from inner_speech import lazy_regex
from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.rules.effort import _loops
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.window import Call
from inner_speech.facts import effects, quoting, terms
from inner_speech.facts.catalog import words_of

_ENOUGH_CALLS = 18
# To repeat one of these moves something that its result does not show.
_GESTURES = ("press", "scroll", "keys", "swipe")
# So may a button, which pages or counts, for a while.
_CLICKS = frozenset(("click", "tap", *_GESTURES))
# And any act that has a direction.
_STEPS = _CLICKS | terms.words(
    "next previous prev back forward up down left right older newer direction increment decrement"
)
_WORD = lazy_regex.compile(r"[a-z]+")
_MOST_CLICKS = 13
_RECEIPT_CHARACTERS = 200


class UnchangedLoop(Rule):
    name = "unchanged-loop"
    on = ("action",)
    needs = ("result",)
    threshold = "repeats"

    repeats: int = Field(4, ge=2)
    rounds: int = Field(3, ge=2)
    longest_cycle: int = Field(8, ge=1)
    poll_seconds: float = Field(60, gt=0)

    def propose(self, view: View) -> Candidate | None:
        # Only a repeated call has a masked result.
        if view.call is None or not view.call.result or view.call.failure:
            return None
        # To be told to go on is not to be asked for another look.
        asked_at = view.workspace.exchange.nudged_since or view.workspace.asked_at
        calls = [call for call in view.window.calls if call.revision > asked_at]
        earlier = view.last_cue(self.name)
        if earlier and view.workspace.asked_at > earlier.revision:
            calls = [call for call in calls if call.revision > earlier.revision]
        for length in range(1, self.longest_cycle + 1):
            rounds = self.repeats if length == 1 else self.rounds
            # A long cycle needs less than its full rounds, or it would not fit the window.
            span = min(length * rounds, max(_ENOUGH_CALLS, 2 * length + 1))
            if span > len(calls):
                break
            if calls[-1 - length].identity != view.call.identity:
                continue
            loop = calls[-span:]
            if not all(map(_same, loop, loop[length:])):
                continue
            if length == 1 and rounds < _MOST_CLICKS and _is_a_bare_step(view.call, view):
                loop = calls[-_MOST_CLICKS:]
                if len(loop) < _MOST_CLICKS or not all(map(_same, loop, loop[1:])):
                    return None
            return self._cycle(view, loop, length)
        return None

    def notice(self, view: View) -> str | None:
        call = view.call
        if call is None or call.failure:
            return None
        times = sum(_same(call, other) for other in view.window.calls)
        return f"this call has had this result {times} times" if times > 1 else None

    def _cycle(self, view: View, loop: list[Call], length: int) -> Candidate | None:
        cycle, rounds = loop[-length:], len(loop) // length
        if len({call.attempt for call in loop}) < rounds:
            return None
        if any(call.failure for call in cycle) or sum(bool(c.edit) for c in cycle) > 1:
            return None  # Repeated failure and edit-undo speak for these.
        if any(c.edits and not (c.shell or (c.edit and c.edit.after)) for c in cycle):
            return None  # Edits whose text we were not shown only look alike.
        if length > 1 and len({call.identity for call in cycle}) == 1 and _same(*cycle[:2]):
            return None  # That is one call, which `repeats` counts.
        if length == 1 and any(word in cycle[0].approach.lower() for word in _GESTURES):
            return None
        names = quoting.listed(list(dict.fromkeys(f"`{call.approach}`" for call in cycle))[:4])
        cited = loop
        if length == 1:
            # Of a call's first result we keep too little to be sure of its numbers.
            cited = [call for call in loop if call.result == loop[-1].result]
            seen = f"the same call to {names} has returned the same result {len(cited)} times"
        else:
            seen = (
                f"a cycle of calls to {names} has run {rounds} times, the last with no new result"
            )
        paced = (loop[-1].time - loop[0].time) * length >= self.poll_seconds * (len(loop) - 1)
        return Candidate(
            mode="micro-planning",
            trigger=seen,
            step="Another round will show nothing new: act on what you have, or look elsewhere.",
            brief=f"Looping on {names} again: use what you have.",
            refs=quoting.events(call.revision for call in cited),
            action="redirect",
            confidence="high",
            until=Until.CHANGE_OF_COURSE,
            subject=min(call.identity for call in cycle),
            too_soon=_loops.is_told(view, loop[0].revision, but=self.name),
            waiting=paced
            or effects.only_listens(getattr(view.facts.event, "args", None))
            or any(call.waited for call in loop[-2 * length :]),
        )


def _is_a_bare_step(call: Call, view: View) -> bool:
    """It moves something on, and its result is a receipt that does not show where to."""
    if len(getattr(view.facts.event, "output", None) or "") > _RECEIPT_CHARACTERS:
        return False
    words, spelled = [*words_of(call.approach)], view.facts.arguments
    if call.reads or call.edits or call.tests:
        return not _CLICKS.isdisjoint(words)
    # One tool may do every gesture, and be told which in its arguments.
    if len(spelled) <= _RECEIPT_CHARACTERS:
        words += _WORD.findall(spelled.decode(errors="ignore").lower())
    return not (_CLICKS if call.shell else _STEPS).isdisjoint(words)


def _same(one: Call, other: Call) -> bool:
    if not one.identity or one.identity != other.identity:
        return False
    if one.result and other.result:
        return one.result == other.result
    return one.outline != 0 and one.outline == other.outline
