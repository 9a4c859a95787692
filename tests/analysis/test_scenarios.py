import pytest

from inner_speech.analysis.scenarios import load
from inner_speech.analysis.text_files import BadFile
from inner_speech.engine import parse_policy
from inner_speech.engine.rules.effort.repeated_failure import RepeatedFailure
from tests.formats.support import save

FAILS = 'type = "action", tool = "deploy", args.to = "eu", status = "error", output = "No route"'
ONCE, TWICE = f"{{ {FAILS} }}", f"{{ {FAILS}, repeat = 2 }}"
CUE = '{ expect = "cue", rule = "repeated-failure" }'


def text(*steps, settings=""):
    return f"""version = 1
policy.rules.repeated-failure.same_error = 2

[[scenario]]
name = "it"
{settings}
timeline = [{", ".join(steps)}]
"""


def failures(folder, *steps, settings="", policy=None):
    [scenario] = load(save(folder, text(*steps, settings=settings)))
    return scenario.run(policy)


@pytest.mark.parametrize(
    "steps",
    [
        [ONCE, '{ expect = "silence", reason = "no-trigger" }'],
        [
            TWICE,
            '{ expect = "cue", workspace_revision = 2, says = "DEPLOY", never_says = ["eu!"] }',
        ],
        [f"{{ repeat = 2, steps = [{ONCE}] }}", CUE],
        [
            TWICE,
            CUE,
            ONCE,
            '{ expect = "silence", rule = "repeated-failure", reason = "cooldown" }',
        ],
        [TWICE, CUE, '{ wait = "2h" }', '{ expect = "status", status = "expired" }'],
        [
            *(TWICE, CUE, '{ type = "cue_status", status = "accepted" }'),
            '{ expect = "status", status = "accepted" }',
            '{ type = "cue_outcome", cue = 1, verdict = "helpful" }',
            '{ expect = "feedback", verdict = "helpful", rule = "repeated-failure" }',
        ],
        [TWICE, CUE, '{ wait = "30d" }', TWICE, '{ expect = "cue", workspace_revision = 2 }'],
        [f'{{ {FAILS}, agent_id = "agent-{{n}}", repeat = 2 }}'],
    ],
    ids=["silence", "cue", "group", "withheld", "expiry", "outcomes", "eviction", "rounds"],
)
def test_a_scenario_that_goes_as_expected_passes(tmp_path, steps):
    assert failures(tmp_path, *steps) == []


@pytest.mark.parametrize(
    ("steps", "failure"),
    [
        ([TWICE], "step 1 (round 2): unexpected cue from repeated-failure"),
        ([TWICE, '{ expect = "silence" }'], "unexpected cue"),
        ([ONCE, CUE], "step 1: expected a cue from repeated-failure, got silence"),
        ([TWICE, '{ expect = "cue", rule = "conflict" }'], "expected 'conflict'"),
        ([TWICE, '{ expect = "cue", says = "banana" }'], 'does not say "banana"'),
        ([TWICE, '{ expect = "cue", never_says = "deploy" }'], 'the cue says "deploy"'),
        ([ONCE, '{ expect = "silence", reason = "budget" }'], "expected silence (budget)"),
        ([ONCE, '{ expect = "silence", rule = "conflict" }'], "expected silence (conflict)"),
        ([TWICE, CUE, '{ wait = "1s" }', '{ expect = "status" }'], "step 3: expected the change"),
        ([ONCE, '{ expect = "feedback" }'], "there was none"),
        ([ONCE, '{ type = "cue_delivered" }'], "step 2: there is no cue to answer"),
    ],
    ids=range(11),
)
def test_anything_else_fails_and_names_its_step(tmp_path, steps, failure):
    [found] = failures(tmp_path, *steps)
    assert failure in found


def test_a_rule_that_raises_fails_the_scenario(tmp_path, monkeypatch):
    monkeypatch.setattr(RepeatedFailure, "propose", lambda self, view: 1 / 0)
    assert failures(tmp_path, ONCE) == [
        "step 1: the rule repeated-failure raised ZeroDivisionError"
    ]


def test_the_scenarios_settings_lie_over_the_files_and_those_over_the_policy(tmp_path):
    mute = parse_policy("[gate]\nbudget = 0\n[rules.repeated-failure]\nsame_error = 9")
    assert failures(tmp_path, TWICE, '{ expect = "silence", reason = "budget" }', policy=mute) == []
    assert failures(tmp_path, TWICE, settings="policy.rules.repeated-failure.same_error = 3") == []
    [typo] = failures(tmp_path, ONCE, settings="policy.gate.budgit = 3")
    assert "did you mean `budget`" in typo


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (text(ONCE).replace("version = 1", ""), "version is missing"),
        (text(ONCE).replace("version = 1", "version = 2"), "version is 2"),
        (text(ONCE).replace("timeline", "timelime"), "did you mean `timeline`"),
        (text(ONCE).replace("output", "ouptut"), "step 1: .*did you mean `output`"),
        (text(ONCE).replace("status", "staus"), "step 1: .*did you mean `status`"),
        (text(ONCE).replace('"error"', '"broken"'), 'scenario "it": step 1: status'),
        (text(ONCE, '{ expect = "cue", rul = "x" }'), "step 2: .*did you mean `rule`"),
        (text(ONCE, '{ expect = "silense" }'), "did you mean `silence`"),
        (text(ONCE, '{ expect = "silence", reason = "cool" }'), "did you mean `cooldown`"),
        (text(CUE), "must follow"),
        (text("{ wait = 10 }"), "wait must be like"),
        (text(f"{{ {FAILS}, repeat = 0 }}"), "repeat must be"),
        (text('{ repeat = 99999, steps = [{ wait = "1s", repeat = 99999 }] }'), "over the limit"),
        (text(), "timeline must be"),
        (text(ONCE) + '[[scenario]]\nname = "it"', "needs a name"),
        ("version = 1", r"\[\[scenario\]\] must be"),
        ("version: 1", "not valid TOML.*line 1"),
    ],
    ids=range(17),
)
def test_a_slip_in_the_file_is_an_error_and_never_a_pass(tmp_path, content, cause):
    with pytest.raises(BadFile, match=cause):
        load(save(tmp_path, content))


def test_a_file_from_windows_reads_the_same(tmp_path):
    clean = text(TWICE, CUE)
    windows = clean.replace("\n", "\r\n").encode("utf-16")
    assert load(save(tmp_path, windows, "windows")) == load(save(tmp_path, clean))
