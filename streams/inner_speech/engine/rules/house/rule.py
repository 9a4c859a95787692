"""A `[house.NAME]` table as a rule."""

import re
from collections.abc import Iterable
from functools import cached_property
from threading import Lock
from typing import Any, Final, Literal, NamedTuple

from cachetools import LRUCache, cached
from pydantic import Field

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.rules.house.fields import Fields, scope
from inner_speech.engine.settings import key_path, validate
from inner_speech.engine.state.house import ANY
from inner_speech.engine.state.view import View
from inner_speech.facts import digests, quoting
from inner_speech.facts.conditions.cel import CostLimit
from inner_speech.facts.conditions.expression import BadExpression, Expression, compiled
from inner_speech.protocol import Policy, PolicyError
from inner_speech.protocol.cues import RecommendedAction, Urgency

# A rule's name becomes a metric label.
_NAME: Final = re.compile(r"[a-z][a-z0-9_-]{0,47}")
_KEYS_OF_ONE_EVENT: Final = 256


class Earlier(NamedTuple):
    """A condition on the calls that ran or on the messages, whichever it reads."""

    on: str
    condition: Expression


class HouseRule(Rule):
    """It is asked through a `House`, and only once its `when` is true."""

    name: str  # type: ignore[misc]
    on: Literal["intent", "action", "message", "task_finished"]  # type: ignore[assignment, misc]
    when: str = "true"
    unless_seen: str | None = None
    same: str | None = None
    seen_as: str | None = None
    since: str | None = None
    times: int = Field(1, ge=1, le=10_000)
    say: str = Field(max_length=600)
    urgency: Urgency = "medium"
    action: RecommendedAction = "pause"
    hold: bool = False

    @property
    def threshold(self) -> str | None:  # type: ignore[override]
        return "times" if self.times > 1 else None

    @cached_property
    def _parts(self) -> "Parts":
        return Parts(self)

    def propose(self, view: View) -> Candidate | None:
        return self.judge(view, self._parts.keys(Fields(view)))

    def judge(self, view: View, keys: list[int]) -> Candidate | None:
        memory, keys = view.workspace.house, self.unexcused(view, keys)
        if self.times > 1 and memory:
            keys = [k for k in keys if (memory.mark(self._parts.counts, k) or 0) >= self.times]
        if not keys:
            return None
        event, urgent = view.event, self.hold or self.urgency == "high"
        if event.type in ("intent", "action"):
            what = f"the call to `{view.facts.effect.approach}`"
            identity = view.facts.identity or digests.of(view.facts.effect.approach)
        else:
            what, identity = "the message" if event.type == "message" else "the task's end", 0
        return Candidate(
            mode="self-regulation",
            trigger=f"{what} meets the house rule {self.name}",
            step=self.say,
            verbatim=True,
            refs=quoting.events((view.workspace.revision,)),
            action=self.action,
            confidence="high",
            urgency="high" if urgent else self.urgency,
            until=Until.RE_ENTRY,
            subject=digests.of(f"{self._parts.counts} {keys[0]}"),
            target=0 if self.same else identity,
            holds=identity if self.hold else 0,
            # Each order, or each file, is a matter of its own.
            asked_for=self.same is not None,
        )

    def unexcused(self, view: View, keys: list[int]) -> list[int]:
        """Those for which nothing that `unless_seen` asks for was seen."""
        memory = view.workspace.house
        if not (self.unless_seen and memory):
            return keys
        return [key for key in keys if memory.mark(self._parts.sights, key) is None]

    def notice(self, view: View) -> str | None:
        parts, fields, memory = self._parts, Fields(view), view.workspace.house
        try:
            if (truth := parts.when.value(fields.__getitem__)) is not True:
                lacks = truth is None and self.when != "true"
                return "a field that `when` needs is missing, or of another type" if lacks else None
            keys = parts.keys(fields)
        except CostLimit:
            return None
        if not (keys and memory):
            return "`when` is true, but `same` has no value"
        if unexcused := self.unexcused(view, keys):
            count = memory.mark(parts.counts, unexcused[0]) or 0
            return f"`when` has been true {count} of the {self.times} times that it takes"
        if seen := memory.mark(parts.sights, keys[0]):
            return f"`when` is true, but event {seen} met `unless_seen`"
        return "`when` is true, but `unless_seen` may have been met before it could be remembered"


class Parts:
    """A rule's expressions, compiled. Raises `PolicyError`, naming the key."""

    def __init__(self, rule: HouseRule) -> None:
        self.when = _compiled("when", rule.when, True, rule.on)
        self.same = _compiled("same", rule.same, False, rule.on) if rule.same else None
        self.seen = _earlier("unless_seen", rule.unless_seen) if rule.unless_seen else None
        self.since = _earlier("since", rule.since) if rule.since else None
        self.seen_as = None
        if self.seen and rule.seen_as:
            self.seen_as = _compiled("seen_as", rule.seen_as, False, self.seen.on)
        elif self.seen and rule.same:
            try:
                self.seen_as = _compiled("same", rule.same, False, self.seen.on)
            except PolicyError as error:
                raise PolicyError(f"{error}, so give the earlier value as `seen_as`") from None
        self.sights = _memory(rule.unless_seen, rule.seen_as or rule.same, rule.since)
        self.counts = _memory(rule.on, rule.when, rule.same, rule.since, str(self.sights))

    def keys(self, fields: Fields, seen: bool = False) -> list[int]:
        """What the event is about, by `same`. A list is about each of its entries."""
        if (expression := self.seen_as if seen else self.same) is None:
            return [ANY]
        value = expression.value(fields.__getitem__)
        each = value[:_KEYS_OF_ONE_EVENT] if type(value) is list else [value]
        return list(dict.fromkeys(digests.of(_spelled(one)) for one in each if one is not None))


def house_rules(policy: Policy, taken: Iterable[str], *path: str) -> list[HouseRule]:
    """In the order of the file, whether enabled or not. Raises `PolicyError`."""
    rules, problems, others = [], [], {*taken, "monologue", "advice"}
    for name, table in policy.house.items():
        try:
            rules.append(_rule(name, table, others, (*path, "house", name)))
        except PolicyError as error:
            problems.append(str(error))
    if problems:
        raise PolicyError("; ".join(problems[:10]))
    return rules


def _rule(name: str, table: dict[str, Any], taken: set[str], path: tuple[str, ...]) -> HouseRule:
    place = key_path(*path)
    if not _NAME.fullmatch(name):
        raise PolicyError(
            f"{place}: give it a name of at most 48 small letters, digits and hyphens"
        )
    if name in taken:
        raise PolicyError(f"{place}: another rule has that name")
    return _checked(name, table, path)


# A fleet repeats the rules that all share, and a version those of the one before.
@cached(LRUCache(4_096), key=lambda name, table, _: (name, repr(table)), lock=Lock())
def _checked(name: str, table: dict[str, Any], path: tuple[str, ...]) -> HouseRule:
    place = key_path(*path)
    if "name" in table:
        raise PolicyError(f"{place}.name: a rule has the name of its table, so leave this out")
    rule = validate(HouseRule, {**table, "name": name}, *path)
    urgent = rule.hold or rule.urgency == "high"
    for key, is_wrong, cause in (
        ("say", not rule.say.strip(), "write what the agent is to be told"),
        ("when", not rule.when.strip(), "write a condition, or leave this out"),
        ("hold", rule.hold and rule.on != "intent", 'only a rule with on = "intent" can hold'),
        ("holdout", rule.holdout and urgent, "a rule that holds or is urgent is never held out"),
        ("seen_as", rule.seen_as and not (rule.same and rule.unless_seen), _NEEDS_BOTH),
        ("since", rule.since and not (rule.unless_seen or rule.times > 1), _NEEDS_EITHER),
    ):
        if is_wrong:
            raise PolicyError(f"{place}.{key}: {cause}")
    try:
        _ = rule._parts
    except PolicyError as error:
        raise PolicyError(f"{place}.{error}") from None
    return rule


_NEEDS_BOTH: Final = "it does nothing without `same` and `unless_seen`"
_NEEDS_EITHER: Final = "it does nothing without `unless_seen` or `times`"


def _compiled(key: str, text: str, is_condition: bool, *events: str) -> Expression:
    try:
        return compiled(text, scope(*events), is_condition)
    except BadExpression as error:
        raise PolicyError(f"{key}: {error}") from None


def _earlier(key: str, text: str) -> Earlier:
    condition = _compiled(key, text, True, "action", "message")
    owners = {name.partition(".")[0] for name in condition.variables}
    of_calls = bool(owners & {"call", "result"})
    if of_calls == ("message" in owners):
        raise PolicyError(f"{key}: it must be about either an earlier call or an earlier message")
    return Earlier("action" if of_calls else "message", condition)


def _memory(*texts: str | None) -> int:
    return digests.of("\0".join((text or "").strip() for text in texts))


def _spelled(value: Any) -> str:
    """Tools differ on whether an id is 42, 42.0 or "42"."""
    if type(value) is dict:
        return str(sorted((str(key), _spelled(inner)) for key, inner in value.items()))
    return str(int(value) if type(value) is float and value.is_integer() else value)
