"""One fleet's house rules together: which of them an event concerns, and what they remember.

Invariants:
- `unless_seen` is about earlier events, so an event is judged before it is remembered.
- A rule never speaks for want of what the task may have done while it could not be remembered.
- An expression that fails stops no other.
"""

from collections.abc import Callable, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import Any, Final, Literal, NamedTuple

from msgspec import Struct

from inner_speech.engine.candidate import Candidate
from inner_speech.engine.rules.base import Rule, UrgentRule
from inner_speech.engine.rules.house.fields import (
    EVENTS,
    FIELDS,
    OF_STATE,
    Fields,
    hopeful_reader,
    reader,
)
from inner_speech.engine.rules.house.rule import HouseRule
from inner_speech.engine.state.house import ANY, AWAITED, HouseMemory
from inner_speech.engine.state.view import View
from inner_speech.facts import digests
from inner_speech.facts.catalog import Catalog
from inner_speech.facts.conditions.expression import Expression
from inner_speech.facts.conditions.guards import Path
from inner_speech.facts.conditions.sieve import Reader, Sieve
from inner_speech.facts.interpretation import Facts
from inner_speech.protocol import Event

Proposals = list[tuple[Rule, Candidate | Exception]]

_FIRST: Final = {
    "intent": ("call.tool", attrgetter("tool")),
    "action": ("call.tool", attrgetter("tool")),
    "message": ("message.role", attrgetter("role")),
    "task_finished": ("", attrgetter("type")),
}
"""The field of each type of event that has few values, and rules out most conditions."""
_ATTEMPTS: Final = ("read", "edit", "write", "once", "undo", "verify", "run", "watch", "unknown")


class _Duty(NamedTuple):
    kind: Literal["when", "since", "seen"]
    rule: HouseRule
    condition: Expression


class _Ahead(Struct, gc=False):
    event: Event
    facts: Facts


class House:
    def __init__(self, rules: Sequence[HouseRule], catalog: Catalog) -> None:
        self._catalog = catalog
        duties: dict[str, list[_Duty]] = {event: [] for event in EVENTS}
        self._watching = {rule._parts.sights: rule for rule in rules if rule.unless_seen}
        for rule in rules:
            duties[rule.on].append(_Duty("when", rule, rule._parts.when))
        for rule in rules:
            if since := rule._parts.since:
                duties[since.on].append(_Duty("since", rule, since.condition))
        for rule in rules:
            if seen := rule._parts.seen:
                duties[seen.on].append(_Duty("seen", rule, seen.condition))
        self._duties: dict[str, tuple[Sieve, list[_Duty], int]] = {}
        """By type of event, with the ways that matter to a task which remembers nothing."""
        for event, own in duties.items():
            if own:
                sieve = _sieve(event, tuple(duty.condition for duty in own), reader)
                always = {place for place, duty in enumerate(own) if duty.kind != "since"}
                self._duties[event] = sieve, own, sieve.ways_of(always)
        of_actions = tuple(duty.condition for duty in duties["action"])
        self._hopeful = _sieve("action", of_actions, hopeful_reader)
        self._kept = {*self._watching, *(rule._parts.counts for rule in rules if rule.times > 1)}
        self._watched = b"".join(map(_entry, sorted(self._kept)))

    def sift(self, batch: Sequence[tuple[Event, Facts]]) -> None:
        """Tries the guards ahead of `step`, which costs less for many events together."""
        for kind, (sieve, _, _) in self._duties.items():
            first = _FIRST[kind][1]
            for event, facts in batch:
                if event.type == kind:
                    facts.sifted = sieve.ways(first(event), _Ahead(event, facts))

    def step(self, view: View, kind: str, proposals: Proposals) -> None:
        """Adds the house rules' candidates to the others, and remembers the event."""
        memory = view.workspace.house
        if (memory.watched if memory else b"") != self._watched:
            memory = view.workspace.house = self._taken_over(view)
        event: Any = view.event
        if kind == "action":
            if view.facts.effect.overran:
                view.dropped = "condition"
            if memory and memory.awaited:
                _settle(view, memory)
            if event.not_run:
                return
        if (found := self._duties.get(kind)) is None:
            return
        sieve, duties, always = found
        if kind == "action" and view.facts.result.state in ("unknown", "running"):
            self._act_in_doubt(view, sieve, duties, proposals)
            return
        if (ways := view.facts.sifted) is None:
            ways = sieve.ways(_FIRST[kind][1](event), view)
        if ways & always or (ways and memory and (memory.marks or memory.awaited)):
            passed = [duties[place] for place in sieve.passed(ways, view)]
            self._act(view, passed, Fields(view), proposals)

    def _act_in_doubt(
        self, view: View, sieve: Sieve, duties: list[_Duty], proposals: Proposals
    ) -> None:
        """A call whose end is not told may have worked. That can excuse, but not accuse."""
        fields, hopeful = Fields(view), self._hopeful
        tool = fields["call.tool"]
        passed = (duties[place] for place in sieve.passed(sieve.ways(tool, view), view))
        self._act(view, [duty for duty in passed if duty.kind != "seen"], fields, proposals)
        fields["call.ok"] = True
        passed = (duties[place] for place in hopeful.passed(hopeful.ways(tool, view), view))
        self._act(view, [duty for duty in passed if duty.kind == "seen"], fields, proposals)

    def _act(self, view: View, duties: list[_Duty], fields: Fields, proposals: Proposals) -> None:
        memory = view.workspace.house
        own: Proposals = []
        counted: set[int] = set()
        for kind, rule, condition in duties:
            parts = rule._parts
            try:
                if kind == "when":
                    if not _holds(condition, fields):
                        continue
                    keys = parts.keys(fields)
                    if memory and rule.times > 1 and parts.counts not in counted:
                        counted.add(parts.counts)  # Rules that differ only in `times` share it.
                        _count(view, memory, parts.counts, rule.unexcused(view, keys))
                    if candidate := rule.judge(view, keys):
                        own.append((rule, candidate))
                elif memory is None:
                    continue
                elif kind == "since":
                    kept = parts.sights in memory.marks or parts.counts in memory.marks
                    if (kept or memory.awaited) and _holds(condition, fields):
                        memory.forget(parts.sights)
                        memory.forget(parts.counts)
                elif ANY not in memory.marks.get(parts.sights, ()) and _holds(condition, fields):
                    _sight(view, memory, rule, fields)
            except Exception as error:
                own.append((rule, error))
                if kind == "seen" and memory:
                    memory.marks[parts.sights] = {ANY: 0}
        if own:
            proposals += own
            proposals.sort(key=lambda proposal: rank(proposal[0]))

    def _taken_over(self, view: View) -> HouseMemory | None:
        """The task's memory under these rules, if it has so far been kept under others or none."""
        if not self._kept:
            return None
        workspace = view.workspace
        memory = workspace.house or HouseMemory(b"")
        for gone in {*memory.marks, *(each[1] for each in memory.awaited)} - self._kept:
            memory.forget(gone)
        if workspace.revision > 1:
            for sights, rule in self._watching.items():
                is_new = not digests.holds(memory.watched, _entry(sights))
                if is_new and self._may_have_seen(view, rule):
                    memory.marks[sights] = {ANY: 0}
        memory.watched = self._watched
        return memory

    def _may_have_seen(self, view: View, rule: HouseRule) -> bool:
        """False only if all the task's calls are still known, and none was to such a tool."""
        seen, workspace = rule._parts.seen, view.workspace
        calls = [call for window in workspace.windows.values() for call in window.calls]
        if not seen or seen.on == "message" or len(calls) != workspace.calls:
            return True
        # The call that a poll has just ended is an earlier one.
        own = view.call if view.call and view.call.identity == view.facts.identity else None
        earlier = [call for call in calls if call is not own]
        for way in seen.condition.guard:
            tools = next((n.values for n in way if n.path == ("call.tool",) and n.values), None)
            if tools is None and earlier:
                return True
            for meaning in (self._catalog.meaning(str(tool)) for tool in tools or ()):
                # A command is remembered by its program, and a plan or a poll not at all.
                if meaning.effect not in (*_ATTEMPTS, "shell") or any(
                    call.approach == meaning.name or (call.shell and meaning.command)
                    for call in earlier
                ):
                    return True
        return False


def rank(rule: Rule) -> int:
    """A hold comes first, then the built-in warnings of harm, the house rules, and the rest."""
    if isinstance(rule, HouseRule):
        return 0 if rule.hold else 2
    return 1 if isinstance(rule, UrgentRule) else 3


@lru_cache(maxsize=256)
def _sieve(event: str, conditions: tuple[Expression, ...], read: Callable[[Path], Reader]) -> Sieve:
    """Fleets that have the same rules share it."""
    return Sieve([each.guard for each in conditions], [_FIRST[event][0], *FIELDS], OF_STATE, read)


def _holds(passed: Expression, fields: Fields) -> bool:
    """For a condition whose guard the event has passed."""
    return passed.is_exact or passed.holds(fields.__getitem__)


def _entry(memory: int) -> bytes:
    return memory.to_bytes(4, "big")


def _count(view: View, memory: HouseMemory, counts: int, keys: list[int]) -> None:
    for key in keys:
        if memory.has_room(counts, key):
            marks = memory.marks.setdefault(counts, {})
            marks[key] = marks.get(key, 0) + 1
        else:
            view.dropped = "mark"


def _sight(view: View, memory: HouseMemory, rule: HouseRule, fields: Fields) -> None:
    parts, waits = rule._parts, False
    keys = parts.keys(fields, seen=True)
    if view.event.type == "action":
        if not keys and view.event.args is None:
            keys = [ANY]  # Its arguments were not reported, so it may have been about anything.
        if parts.seen and view.facts.result.state == "running":
            # Only what needs the job to work has to wait for it.
            waits = not parts.seen.condition.holds(Fields(view).__getitem__)
    for key in keys:
        if waits and len(memory.awaited) < AWAITED:
            memory.awaited += ((view.facts.identity, parts.sights, key),)
        else:
            _keep(view, memory, parts.sights, key)


def _keep(view: View, memory: HouseMemory, sights: int, key: int) -> None:
    if memory.has_room(sights, key):
        memory.marks.setdefault(sights, {})[key] = view.workspace.revision
    else:
        memory.marks[sights], view.dropped = {ANY: 0}, "mark"


def _settle(view: View, memory: HouseMemory) -> None:
    """A poll, or a later report of the call itself, tells how a job has ended."""
    call = view.call
    if call is None or (call.identity == view.facts.identity and call.undecided):
        return
    ended = [each for each in memory.awaited if each[0] == call.identity]
    memory.awaited = tuple(each for each in memory.awaited if each not in ended)
    for _, sights, key in () if call.failure else ended:
        _keep(view, memory, sights, key)
