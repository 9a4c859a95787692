"""House rules. The shipped examples show each key at work; these are the edges."""

import json
import sys
from pathlib import Path

import pytest
from msgspec import msgpack

from inner_speech import wire
from inner_speech.analysis.proposals import Proposals
from inner_speech.analysis.replay import Replay
from inner_speech.analysis.scenarios import load
from inner_speech.engine import Engine, PolicyError, parse_policy
from inner_speech.engine.state import codec
from inner_speech.engine.state.house import MARKS
from inner_speech.operations.policy.edits import differences, with_proposal
from inner_speech.operations.policy.rollouts import (
    RolloutOrder,
    carried_out,
    rollout_of,
    switched_off,
)
from tests.engine.support import Task

EXAMPLES = Path(__file__).parents[2] / "examples" / "house_rules"
SAY = "A parcel over 30 kg needs a lorry. Book one first."
PARCEL = f"""
[house.heavy-parcel]
on = "intent"
when = 'call.tool == "ship_parcel" && call.args.kilos > 30'
unless_seen = 'call.tool == "book_lorry" && call.ok'
say = "{SAY}"
"""
HEAVY = {"type": "intent", "tool": "ship_parcel", "args": {"kilos": 31.5}}
LORRY = {"type": "action", "tool": "book_lorry", "args": {"day": 1}, "status": "ok"}
OTHER = {"type": "action", "tool": "get_rates", "args": {}, "status": "ok"}


def rule(name="r", on="intent", **keys):
    lines = (f"{key} = {json.dumps(value)}" for key, value in {"on": on, **keys}.items())
    return "\n".join([f"[house.{name}]", 'say = "No."', *lines, ""])


def publish(task, policy):
    """As a worker that restores the task under another version."""
    task.engine, task.workspace = (
        Engine(parse_policy(policy)),
        codec.load(codec.dump(task.workspace)),
    )


def test_the_dozen_examples_pass_their_scenarios_and_each_is_expected_by_one():
    policy = parse_policy((EXAMPLES / "policy.toml").read_bytes())
    files = [path for path in EXAMPLES.glob("*.toml") if path.name != "policy.toml"]
    assert [failure for path in files for s in load(path) for failure in s.run(policy)] == []
    text = "".join(path.read_text() for path in files)
    assert [f'rule = "{name}"' in text for name in policy.house] == [True] * 12


def test_without_the_cel_library_a_rule_is_refused_with_that_cause(monkeypatch):
    monkeypatch.setitem(sys.modules, "cel_expr_python", None)
    with pytest.raises(PolicyError, match=r"house\.r\.when: .*cel-expr-python.*3\.14"):
        parse_policy(rule(when='call.tool == "compiled by no other test"'))


def test_the_cue_is_the_operators_text_and_cools_down():
    task = Task(PARCEL)
    cue = task.send(HEAVY).cue
    assert (cue.rule, cue.cue, cue.source_refs) == ("heavy-parcel", SAY, ["event:1"])
    assert task.send(HEAVY).silence == "cooldown"
    assert task.send(*[OTHER | {"args": {"n": n}} for n in range(20)], HEAVY).cue is None
    assert task.send(HEAVY, args={"kilos": 50}).cue.cue == SAY


@pytest.mark.parametrize(
    ("lorry", "excuses"),
    [
        ({}, True),
        ({"status": "unknown"}, True),
        ({"status": "error"}, False),
        ({"status": "running"}, False),
        ({"type": "intent"}, False),
        ({"status": "unknown", "not_run": "cancelled"}, False),
        ({"agent_id": "helper"}, True),
    ],
)
def test_what_counts_as_seen(lorry, excuses):
    assert (Task(PARCEL).send(LORRY | lorry, HEAVY).cue is None) == excuses


def test_a_call_is_not_its_own_excuse_and_an_untold_end_accuses_nobody():
    task = Task(rule(on="action", when="call.ok", unless_seen='call.tool == "book_lorry"'))
    assert task.send(OTHER, status="unknown").cue is None
    assert task.send(LORRY).cue.rule == "r"


def test_a_message_can_excuse_a_call_until_the_next_call_uses_it_up():
    yes = 'message.role == "user" && message.text.matches(r"(?i)\\byes\\b")'
    task = Task(rule(when='call.tool == "ship_parcel"', unless_seen=yes, since="call.ok"))
    assert task.send({"type": "message", "role": "user", "text": "Yes."}, HEAVY).cue is None
    assert task.send(OTHER, HEAVY).cue.rule == "r"


@pytest.mark.parametrize(
    "args", [None, {}, {"kilos": None}, {"kilos": "heavy"}, {"kilos": [31]}, "kilos", [31]]
)
@pytest.mark.parametrize("when", ["call.args.kilos > 30", "!(call.args.kilos <= 30)"])
def test_a_missing_or_mistyped_field_is_false(when, args):
    decision = Task(rule(when=when)).send(HEAVY, args=args)
    assert (decision.cue, decision.failed_rules) == (None, ())


def test_arguments_that_came_as_json_text_are_read():
    assert Task(PARCEL).send(HEAVY, args='{"kilos": 31}').cue.cue == SAY


def test_an_odd_value_spoils_nothing_beside_it():
    deep = json.loads("[" * 60 + "]" * 60)
    args = {"kilos": 10**30, "note": "a\0fragile", "deep": deep}
    task = Task(rule(when='call.args.kilos > 30 && call.args.note.endsWith("fragile")'))
    assert task.send(HEAVY, args=args).cue.rule == "r"


def test_an_expression_past_its_cost_is_counted_and_stops_no_other():
    dear = "call.args.all(a, call.args.all(b, a + b >= 0))"
    tool = f'[tools.sum]\nfailed_when = "{dear}"\n'
    task = Task(tool + rule("dear", "action", when=dear) + rule("cheap", "action"))
    decision = task.send(OTHER, tool="sum", args=list(range(200)))
    assert decision.failed_rules == (("dear", "CostLimit"),)
    assert (decision.cue.rule, decision.dropped) == ("cheap", ("condition",))


def test_rules_that_count_the_same_thing_count_it_once():
    task = Task(rule("second", times=2) + rule("third", times=3))
    cues = [task.send(HEAVY).cue for _ in range(3)]
    assert [cue and cue.rule for cue in cues] == [None, "second", "third"]


def test_a_hold_outranks_a_built_in_warning_and_advice_does_not():
    push = {"type": "intent", "tool": "bash", "args": {"command": "git push --force"}}
    assert Task(rule()).send(push).cue.rule == "irreversible-action"
    assert Task(rule(hold=True)).send(push).cue.rule == "r"


def test_explain_says_why_a_rule_was_silent():
    def notes(*events):
        replay = Replay(Engine(parse_policy(PARCEL + rule(when="call.args.kilos > 40", times=2))))
        records = [wire.parse_input({"task_id": "t", **event}) for event in events]
        return {f.rule: f.trigger for f in replay.apply_all(records, explain=True)[-1].findings}

    said = notes(LORRY, HEAVY | {"args": {"kilos": 41}})
    assert "event 1 met `unless_seen`" in said["heavy-parcel"]
    assert "1 of the 2 times" in said["r"]
    assert "is missing" in notes(HEAVY | {"args": {"kg": 41}})["heavy-parcel"]


# A change of policy while the task is live.


@pytest.mark.parametrize(
    ("before", "earlier", "speaks"),
    [
        ("", [LORRY], False),
        ("", [LORRY, *[OTHER] * 30], False),
        ("", [OTHER], True),
        ("", [{"type": "task_started", "goal": "Ship it."}], True),
        (PARCEL + "enabled = false", [LORRY], False),
        (PARCEL.replace("book_lorry", "get_rates"), [OTHER], True),
        (PARCEL.replace("book_lorry", "book_van"), [LORRY], False),
        (PARCEL.replace("> 30", "> 90").replace("heavy-", "old-"), [LORRY], False),
        (PARCEL + rule(unless_seen="call.tests", when="false"), [OTHER] * 30, True),
    ],
)
def test_a_new_rule_speaks_only_if_it_is_sure_that_nothing_was_seen(before, earlier, speaks):
    task = Task(before)
    task.send(*earlier)
    publish(task, PARCEL)
    assert (task.send(HEAVY).cue is not None) == speaks


@pytest.mark.parametrize("between", ["", rule(when="false"), rule(when="false", times=2)])
def test_a_rule_that_comes_back_knows_that_it_missed_something(between):
    task = Task(PARCEL)
    task.send(OTHER)
    publish(task, between)
    task.send(LORRY)
    publish(task, PARCEL)
    assert task.send(HEAVY).cue is None


def test_a_job_from_before_the_rule_may_be_what_it_asks_for():
    task = Task()
    task.send(LORRY, status="running", job_id="j")
    publish(task, PARCEL)
    assert task.send(OTHER | {"job_id": "j"}, HEAVY).cue is None


def test_a_count_survives_new_words_and_not_a_new_condition():
    for when, speaks in ("true", True), ("call.args.kilos > 1", False):
        task = Task(rule(when="true", times=3))
        task.send(HEAVY, HEAVY)
        publish(task, rule(when=when, times=3).replace("No.", "Never."))
        assert (task.send(HEAVY).cue is not None) == speaks


def test_a_full_memory_makes_a_rule_silent_and_says_so():
    task = Task(rule(unless_seen="call.ok", same="call.args.ids"))
    for start in range(0, MARKS + 1, 256):
        decision = task.send(OTHER, args={"ids": list(range(start, start + 256))})
    assert decision.dropped == ("mark",)
    assert task.send(HEAVY, args={"ids": [3, MARKS + 9]}).cue is None
    assert len(codec.dump(task.workspace)) < 5_000


def test_what_is_stored_means_the_same_to_every_release():
    task = Task(PARCEL + 'same = "call.args.day"')
    task.send(LORRY)
    stored = msgpack.encode(task.workspace.house)
    assert stored.hex() == "93c40417ef3fd181ce17ef3fd181ce0f98f1580190"


# As an ordinary rule.


def test_orders_of_a_rollout_go_into_the_rules_own_table():
    text = PARCEL + '[fleets.air.house.heavy-parcel]\nrollout.state = "shadow"\n'
    text = carried_out(text, RolloutOrder("shadow", rule="heavy-parcel"))
    assert Task(text).send(HEAVY).withheld[0].rule == "heavy-parcel"
    live = carried_out(text, RolloutOrder("live", holdout=99.99, rule="heavy-parcel"))
    assert "rules" not in live
    assert Task(live).send(HEAVY).silence == "holdout"
    assert Task(live).send(HEAVY, fleet="air").silence == "shadow"
    assert 'house.heavy-parcel.rollout.state: "shadow" -> "live"' in map(
        str, differences(text, live)
    )
    off = switched_off(live, RolloutOrder("off", rule="heavy-parcel"))
    assert {Task(off).send(HEAVY, fleet=fleet).silence for fleet in ("air", "sea")} == {"off"}


@pytest.mark.parametrize("name", ["monologue", "advice"])
def test_a_models_cues_are_rolled_out_as_a_rules_are(name):
    policy = parse_policy(
        carried_out("", RolloutOrder("shadow", holdout=5, rule=name, fleet="air"))
    )
    assert policy.fleets["air"][name]["holdout"] == 5
    assert [rollout_of(policy, fleet, name).state for fleet in ("air", None)] == ["shadow", "live"]


@pytest.mark.parametrize(("times", "action"), [(1, "shadow"), (2, "raise-threshold")])
def test_misleading_verdicts_raise_a_proposal_that_quietens_it(times, action):
    text = PARCEL + f"times = {times}\n"
    proposals = Proposals(Engine(parse_policy(text)))
    for number in range(10):
        task = Task(text, task_id=f"t{number}")
        cue = task.send(*[HEAVY] * times).cue
        [verdict] = task.send(type="cue_outcome", cue_id=cue.cue_id, verdict="misleading").feedback
        proposal = proposals.add(verdict)
    assert (proposal.rule, proposal.action) == ("heavy-parcel", action)
    assert Task(with_proposal(text, proposal)).send(*[HEAVY] * times).cue is None


def test_a_scenario_can_be_of_a_fleet_with_a_rule_of_its_own(tmp_path):
    (file := tmp_path / "s.toml").write_text(
        'version = 1\n[[scenario]]\nname = "s"\nfleet = "air"\n'
        'timeline = [{ type = "intent", tool = "x" }, { expect = "cue", rule = "r" }]'
    )
    [scenario] = load(file)
    assert scenario.run(parse_policy(rule().replace("[house", "[fleets.air.house"))) == []


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"wen": "true"}, "line 4: house.r.wen: unknown key; did you mean `when`?"),
        ({"on": "intnet"}, "line 3: house.r.on: unknown value; did you mean `intent`?"),
        ({"when": 'call.tol == "a"'}, "line 4: house.r.when: unknown field `call.tol`; did you"),
        ({"when": "call.arg.kilos > 3"}, "did you mean `call.args`?"),
        ({"when": "args.kilos > 3"}, "did you mean `call.args`?"),
        ({"when": 'call.tool = "a"'}, "did you mean `==`?"),
        ({"when": "call.edits and call.reads"}, "did you mean `&&`?"),
        ({"when": "call.tool == \u201ca\u201d"}, "straight quotation marks"),
        ({"when": "call.edits == True"}, "did you mean `true`?"),
        ({"when": "call.edits\u00a0== true"}, "no-break"),
        ({"when": 'call.tool.startswith("a")'}, "did you mean `startsWith`?"),
        ({"when": "call.tool == 3"}, "`==` does not take (string, int)"),
        ({"when": "double(call.args.a) > 3"}, "decimal point"),
        ({"when": "call.tool"}, "not true or false"),
        ({"when": 'call.tool.matches("(?<!a)b")'}, "bad pattern"),
        ({"when": 'call.tool.matches("\\d")'}, 'r"..."'),
        ({"when": 'call.steps.exists(s, s.progam == "a")'}, "did you mean `program`?"),
        ({"when": "call.ok"}, "`call.ok` is not known on intent; only action has it"),
        ({"when": "result.ok"}, "`result` is not known on intent"),
        ({"when": "has(call.args)"}, "`has` is for the keys"),
        ({"when": "(" * 99 + "true" + ")" * 99}, "nested too deeply"),
        ({"when": "true || " * 2_000}, "at most 8,000 characters"),
        ({"when": "call.args.a >"}, "at its end"),
        ({"on": "message", "when": 'message.role == "asistant"'}, "did you mean `assistant`?"),
        ({"unless_seen": "true"}, "either an earlier call or an earlier message"),
        ({"unless_seen": "message.final", "same": "call.files"}, "`seen_as`"),
        ({"since": "call.edits"}, "line 4: house.r.since: it does nothing without"),
        ({"on": "action", "hold": True}, "can hold"),
        ({"hold": True, "holdout": 5}, "never held out"),
        ({"name": "Heavy"}, "line 1: house.Heavy: give it a name"),
        ({"name": "edit-undo"}, "another rule has that name"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_slip_is_refused_with_its_line_and_a_suggestion(keys, said):
    with pytest.raises(PolicyError) as refusal:
        parse_policy(rule(**keys))
    assert said in str(refusal.value)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('\n[house.r]\non = "intent"', "line 2: house.r.say: field required"),
        (PARCEL + "[rules.heavy-parcel]", "line 7: rules.heavy-parcel: a house rule has this name"),
        (PARCEL + "[fleets.a]\nhouse.heavy-parcel = { tims = 2 }", "line 8: fleets.a.house.heavy"),
        ('[tools."a.*"]\nsame = [\n"[x]",\n]\nfailed_when = "reslt.x"', "line 5: tools.a.*.failed"),
        (
            '[tools.a]\neffect = "onse"',
            "line 2: tools.a.effect: unknown value; did you mean `once`?",
        ),
        ("[advice]\nrules = ['edit-und']", "line 2: advice.rules: `edit-und`: unknown rule; did"),
        (rule("a", when="x") + rule("b", when="y"), "; line 8: house.b.when: unknown field `y`"),
    ],
    ids=lambda value: value[:20],
)
def test_the_line_is_found_however_the_file_is_laid_out(text, said):
    with pytest.raises(PolicyError) as refusal:
        parse_policy(text.replace("\n", "\r\n").encode("utf-16"))
    assert said in str(refusal.value)
