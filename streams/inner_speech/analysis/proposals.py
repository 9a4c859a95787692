"""Pools reported verdicts into proposals (§16). The step is pure, and can only return one.

Invariants:
- A task has one vote on a rule, however many of its cues it judges: its latest.
- Only a verdict on the rule as it is now set counts, so a change starts the evidence afresh.
- A change is proposed once. Its id depends on nothing else, and the evidence remembers it.
"""

from datetime import UTC, datetime
from typing import Any, Final, NamedTuple

from msgspec import Struct
from pydantic import ValidationError
from pydantic_core import to_json
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from inner_speech.analysis.intervals import for_share
from inner_speech.engine import Engine
from inner_speech.engine.rulebook import Rulebook
from inner_speech.engine.rules import Rule
from inner_speech.engine.rules.base import UrgentRule
from inner_speech.protocol import Feedback, Proposal

_VOTES: Final = 1_000
"""The latest are kept: this many, or five times the tasks that a proposal needs."""
_CITED: Final = 50
_REMEMBERED: Final = 1_000


class PooledVerdict(NamedTuple):
    at: float
    misleading_cue: str
    """Empty if the task was not misled."""


class Evidence(Struct):
    """What one fleet's tasks have reported about one rule."""

    fleet: str
    rule: str
    settings: str = ""
    """The digest of the rule's settings that the votes are about."""
    votes: dict[int, PooledVerdict] = {}
    """By the task's digest, oldest first."""
    raised: list[str] = []


def is_evidence(feedback: Feedback) -> bool:
    return feedback.verdict_source == "reported" and feedback.verdict != "unknown"


def weigh(
    evidence: Evidence, feedback: Feedback, book: Rulebook, made_under: Rulebook | None, at: float
) -> Proposal | None:
    """Counts a verdict that came at that time. Returns the proposal, if this is what raises it.

    `book` is the fleet's policy now, and `made_under` the one that the cue was made under.
    """
    policy, rule = book.policy.proposals, book.rules.get(feedback.rule)
    then = made_under and made_under.rules.get(feedback.rule)
    if not (is_evidence(feedback) and policy.enabled and rule and then):
        return None
    if (settings := _digest(_tuning(rule))) != evidence.settings:
        evidence.settings, evidence.votes = settings, {}
    if then is not rule and _tuning(then) != _tuning(rule):
        return None

    votes, misled = evidence.votes, feedback.verdict == "misleading"
    task = xxh3_64_intdigest(feedback.task_id.encode(errors="replace"))
    votes.pop(task, None)
    votes[task] = PooledVerdict(at, feedback.cue_id if misled else "")
    room, since = max(_VOTES, 5 * policy.tasks), at - policy.window_seconds
    while len(votes) > room or votes[next(iter(votes))].at < since:
        del votes[next(iter(votes))]
    if not misled or not _is_heard(rule):
        return None

    cues = [vote.misleading_cue for vote in votes.values() if vote.misleading_cue]
    least = _percent_at_least(len(cues), len(votes))
    if len(cues) < policy.tasks or least <= policy.misleading_percent:
        return None
    proposal_id = _id_of(evidence.fleet, rule)
    if proposal_id in evidence.raised:
        return None
    evidence.raised = [*evidence.raised, proposal_id][-_REMEMBERED:]
    return Proposal(
        proposal_id=proposal_id,
        supporting_cue_feedback=cues[-_CITED:],
        expected_benefit=f"Fewer misleading cues: {len(cues):,} of the {len(votes):,} tasks that "
        f"judged {rule.name} said that it misled them.",
        fleet=evidence.fleet,
        rule=rule.name,
        misled_tasks=len(cues),
        judged_tasks=len(votes),
        misleading_percent_at_least=round(least, 1),
        policy_version=book.version,
        raised_at=datetime.fromtimestamp(at, UTC) if at else None,
        **_change(evidence.fleet, rule),
    )


class Distance(NamedTuple):
    """How far one fleet's verdicts on one rule are from a proposal."""

    fleet: str
    rule: str
    misled: int
    judged: int
    percent_at_least: float
    needs_tasks: int
    needs_percent: float
    more: int | None
    """The further misled tasks that would raise one. None if no number would."""


def distance(evidence: Evidence, book: Rulebook, now: float) -> Distance | None:
    """None if no verdict counts any more, or the change has been proposed."""
    policy, rule = book.policy.proposals, book.rules.get(evidence.rule)
    if not rule or evidence.settings != _digest(_tuning(rule)):
        return None
    votes = [vote for vote in evidence.votes.values() if vote.at >= now - policy.window_seconds]
    if not votes or _id_of(evidence.fleet, rule) in evidence.raised:
        return None
    misled, judged = sum(bool(vote.misleading_cue) for vote in votes), len(votes)
    enough = (
        more
        for more in range(max(1, policy.tasks - misled), max(_VOTES, 5 * policy.tasks))
        if _percent_at_least(misled + more, judged + more) > policy.misleading_percent
    )
    return Distance(
        *(evidence.fleet, rule.name, misled, judged, _percent_at_least(misled, judged)),
        *(policy.tasks, policy.misleading_percent),
        next(enough, None) if policy.enabled and _is_heard(rule) else None,
    )


def _percent_at_least(count: int, total: int) -> float:
    return 100 * for_share(count, total)[0]


def _id_of(fleet: str, rule: Rule) -> str:
    return f"ispolicy-{_digest([fleet, rule.name, *_essence(_change(fleet, rule))])[:12]}"


def _tuning(rule: Rule) -> list[tuple[str, Any]]:
    """The settings that decide what the rule says, as against who hears it."""
    return [(name, value) for name, value in rule if name not in Rule.model_fields]


def _digest(value: object) -> str:
    return xxh3_64_hexdigest(to_json(value, serialize_unknown=True))


def _is_heard(rule: Rule) -> bool:
    rollout = rule.rollout
    return (rollout.state == "live" and rollout.percent > 0) or (
        rollout.rest == "live" and rollout.percent < 100
    )


def _essence(change: dict[str, Any]) -> list[object]:
    return [change["action"], change.get("setting"), change.get("proposed_value")]


def _change(fleet: str, rule: Rule) -> dict[str, Any]:
    if (setting := rule.threshold) and _can_be_raised(rule, setting):
        current = getattr(rule, setting)
        return {
            "target": f"trigger-policy:{rule.name}-threshold",
            "action": "raise-threshold",
            "setting": setting,
            "current_value": current,
            "proposed_value": current + 1,
            "change": f"Raise {setting} of {rule.name} from {current} to {current + 1}, "
            f"for the fleet {fleet}.",
            "risk": "Tasks in real trouble hear from this rule later, and some not at all.",
        }
    lost = "warning of harm that cannot be undone" if isinstance(rule, UrgentRule) else "cue"
    return {
        "target": f"trigger-policy:{rule.name}-rollout",
        "action": "shadow",
        "change": f"Put {rule.name} in shadow, for the fleet {fleet}.",
        "risk": f"The fleet gets no {lost} from this rule, not even one that would have helped.",
    }


def _can_be_raised(rule: Rule, setting: str) -> bool:
    try:
        type(rule).model_validate(dict(rule) | {setting: getattr(rule, setting) + 1})
    except ValidationError:
        return False
    return True


class Proposals:
    """All evidence in one process under one policy, for a replay."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._evidence: dict[tuple[str, str], Evidence] = {}

    def add(self, feedback: Feedback) -> Proposal | None:
        key, book = (feedback.fleet, feedback.rule), self._engine.rulebook(feedback.fleet)
        at = feedback.observed_at.timestamp() if feedback.observed_at else 0
        return weigh(self._evidence.setdefault(key, Evidence(*key)), feedback, book, book, at)
