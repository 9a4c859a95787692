import pytest

from inner_speech.analysis.intervals import for_share
from inner_speech.analysis.proposals import Evidence, Proposals, weigh
from inner_speech.engine import Engine, parse_policy
from inner_speech.operations.policy.edits import differences, with_proposal
from inner_speech.protocol import Feedback, PolicyError
from tests.wire.samples import full

RULE = "repeated-failure"
SAMPLE = full(Feedback)


def verdicts(count, verdict="misleading", stem="t", **fields):
    said = {"fleet": "f", "rule": RULE, "verdict": verdict, "verdict_source": "reported"}
    named = ({"task_id": f"{stem}{n}", "cue_id": f"cue-{stem}{n}"} for n in range(count))
    return [SAMPLE.model_copy(update=said | each | fields) for each in named]


def proposed(feedback, policy=""):
    pool = Proposals(Engine(parse_policy(policy), 4))
    return [proposal for each in feedback if (proposal := pool.add(each))]


def book(policy=""):
    return Engine(parse_policy(policy)).rulebook("f")


def weighed(evidence, feedback, now, then=None, at=1):
    return [p for each in feedback if (p := weigh(evidence, each, now, then or now, at))]


def test_ten_misled_tasks_give_one_proposal_with_a_change_that_can_be_applied():
    assert proposed(verdicts(9)) == []
    (proposal,) = proposed(verdicts(40))

    assert (proposal.status, proposal.policy_version) == ("pending-review", 4)
    assert proposal.supporting_cue_feedback == [f"cue-t{n}" for n in range(10)]
    assert list(map(str, differences("", with_proposal("", proposal)))) == [
        "fleets.f.rules.repeated-failure.same_error: 3 -> 4"
    ]


@pytest.mark.parametrize(
    "feedback",
    [
        verdicts(50, task_id="one"),
        verdicts(50, verdict_source="inferred"),
        verdicts(50, verdict_source="audit"),
        verdicts(50, rule="monologue"),
        verdicts(5) + verdicts(5, stem="u", fleet="other") + verdicts(5, stem="v", rule="conflict"),
        verdicts(20, "helpful", "h") + verdicts(12),
    ],
    ids=["one task", "inferred", "audit", "no rule", "scattered", "38% of few is not surely 30%"],
)
def test_what_is_not_repeated_evidence(feedback):
    assert proposed(feedback) == []


@pytest.mark.parametrize("inferred", ["helpful", "neutral"])
def test_what_is_inferred_neither_dilutes_nor_replaces_a_verdict(inferred):
    # The first nine are of the same tasks as the verdicts.
    recoveries = verdicts(500, inferred, verdict_source="inferred")

    (proposal,) = proposed(verdicts(9) + recoveries + verdicts(1, stem="last"))

    assert (proposal.misled_tasks, proposal.judged_tasks) == (10, 10)


def test_unknown_verdicts_do_not_dilute_and_a_fleet_can_opt_out():
    assert proposed(verdicts(500, "unknown", "u") + verdicts(10))
    assert not proposed(verdicts(10), "[fleets.f.proposals]\nenabled = false\n")


def test_the_bound_is_wilsons():
    low = for_share(81, 263)[0]

    # By definition, the share that lies 1.96 of its own standard errors below the one observed.
    assert (81 / 263 - low) / (low * (1 - low) / 263) ** 0.5 == pytest.approx(1.96, 1e-4)
    assert for_share(0, 10)[0] == pytest.approx(0)


def test_a_rule_with_no_threshold_is_proposed_for_shadow_only_where_it_is_live():
    policy = '[rules.conflict]\nrollout = { state = "live", percent = 20, rest = "off" }\n'
    (proposal,) = proposed(verdicts(10, rule="conflict"), policy)

    after = with_proposal(policy, proposal)

    assert list(map(str, differences(policy, after))) == [
        'fleets.f.rules.conflict.rollout.state: "live" -> "shadow"'
    ]
    assert not proposed(verdicts(10, rule="conflict"), after)
    with pytest.raises(PolicyError, match="no longer live"):
        with_proposal(after, proposal)


def test_an_approval_never_lowers_a_threshold():
    (proposal,) = proposed(verdicts(10))

    with pytest.raises(PolicyError, match="6 already"):
        with_proposal(f"[rules.{RULE}]\nsame_error = 6\n", proposal)


def test_evidence_from_before_a_change_does_not_count_and_a_rollback_raises_nothing_again():
    evidence, old = Evidence("f", RULE), book()
    (first,) = weighed(evidence, verdicts(30), old)
    new = book(with_proposal("", first))

    assert weighed(evidence, verdicts(30, stem="late"), new, old) == []
    assert weighed(evidence, verdicts(9, stem="new"), new) == []
    (second,) = weighed(evidence, verdicts(10, stem="new"), new)

    assert (second.current_value, second.proposed_value, second.judged_tasks) == (4, 5, 10)
    assert weighed(evidence, verdicts(30, stem="back"), old) == []


def test_a_change_of_something_else_keeps_the_evidence():
    evidence, old = Evidence("f", RULE), book()
    new = book(f"[gate]\nbudget = 3\n[rules.{RULE}]\nholdout = 10\n")
    weighed(evidence, verdicts(9), old)

    assert weighed(evidence, verdicts(1, stem="late"), new, old)


def test_votes_leave_by_age_and_by_count():
    evidence, now = Evidence("f", RULE), book()
    weighed(evidence, verdicts(9), now)

    assert weighed(evidence, verdicts(9, stem="u"), now, at=8 * 86_400) == []
    weighed(evidence, verdicts(1_500, "helpful", "h"), now, at=8 * 86_400)
    assert len(evidence.votes) == 1_000
