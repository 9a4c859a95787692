import pytest

from inner_speech.engine import default_policy_text, parse_policy
from inner_speech.engine.cues.rollout import state_of
from inner_speech.operations.policy.edits import differences, edited
from inner_speech.operations.policy.rollouts import RolloutOrder, carried_out, in_words, rollout_of
from inner_speech.protocol import PolicyError

LAYOUTS = {
    "the defaults": default_policy_text(),
    "no last line end": "# mine\n[gate]\nbudget = 3 # low",
    "inline": '# mine\n[rules.conflict]\nrollout = { state = "live" } # for now\n',
    "all inline": "# mine\nrules = { conflict = { enabled = true } }\nfleets = {} # none\n",
    "dotted": "# mine\nrules.conflict.holdout = 2 # yes\nformat = 1\nrules.sunk-cost.holdout = 1\n",
    "out of order": "[fleets.a.gate]\nbudget = 1\n# mine\n[rules.conflict]\n[fleets.b.gate] # b\n",
}
ORDERS = [
    RolloutOrder("off"),
    RolloutOrder("shadow", 25, rule="conflict"),
    RolloutOrder("off", fleet='a.b "c" é'),
    RolloutOrder("shadow", holdout=5, rule="conflict", fleet="a"),
]


def after(*orders, text=""):
    for order in orders:
        text = carried_out(text, order)
    return text


def states(text, fleet="default"):
    rollout = rollout_of(parse_policy(text), fleet, None)
    return [state_of((fleet, f"task-{n}"), rollout, "conflict") for n in range(1000)]


@pytest.mark.parametrize("text", LAYOUTS.values(), ids=LAYOUTS)
def test_an_edit_changes_only_what_it_names_and_keeps_every_comment(text):
    result = after(*ORDERS, text=text)

    for line in text.splitlines():
        assert "".join(line.partition("#")[1:]) in result
    changed = differences(text, result)
    assert all("rollout" in each.key or each.key[-1] == "holdout" for each in changed)
    assert rollout_of(parse_policy(result), "a", "conflict").state == "shadow"
    assert rollout_of(parse_policy(result), 'a.b "c" é', None).state == "off"


def test_tasks_outside_the_percentage_keep_their_state_and_a_wider_one_keeps_those_within():
    tenth = after(RolloutOrder("shadow"), RolloutOrder("live", 10))
    half = after(RolloutOrder("live", 50), text=tenth)

    assert 70 < states(tenth).count("live") < 130
    assert set(states(tenth)) == set(states(half)) == {"live", "shadow"}
    assert ("live", "shadow") not in set(zip(states(tenth), states(half), strict=True))
    assert set(states(after(RolloutOrder("off", 30)))) == {"off", "live"}


@pytest.mark.parametrize(
    ("orders", "said"),
    [
        ([RolloutOrder("live", 10)], "--rest"),
        ([RolloutOrder("shadow", 50), RolloutOrder("off", 10)], "--rest"),
        ([RolloutOrder("off", rule="repeated-failures")], "did you mean `repeated-failure`"),
        ([RolloutOrder(holdout=10, rule="irreversible-action")], "never held out"),
        ([RolloutOrder(holdout=100, rule="conflict")], "less than 100"),
    ],
)
def test_what_cannot_be_done_is_explained(orders, said):
    with pytest.raises(PolicyError, match=said):
        after(*orders)


def test_the_kill_switch_reaches_fleets_with_their_own_setting_and_nothing_wakes_them():
    own = after(RolloutOrder("live", 20, "shadow", fleet="a"), RolloutOrder("off", fleet="b"))

    def standing(*orders):
        policy = parse_policy(after(*orders, text=own))
        return [in_words(rollout_of(policy, fleet, None)) for fleet in "abc"]

    assert standing(RolloutOrder("off")) == ["off", "off", "off"]
    assert standing(RolloutOrder("shadow")) == ["shadow", "off", "shadow"]
    assert standing(RolloutOrder("off"), RolloutOrder("live")) == ["off", "off", "live"]


def test_a_fleet_that_names_only_its_state_takes_no_percentage_from_an_order_for_all():
    text = after(RolloutOrder("shadow", 10), text="[fleets.a.rollout]\nstate = 'off'\n")

    assert set(states(text, "a")) == {"off"}


def test_a_default_that_is_written_out_is_no_difference():
    assert differences("", default_policy_text()) == []
    assert differences("", edited("", {("fleets", "a", "gate", "budget"): 10})) == []
