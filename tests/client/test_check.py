import pytest

from inner_speech.client import check
from inner_speech.engine import parse_policy
from inner_speech.sandbox.processes import free_port
from tests.client.support import RM, succeed

PUSH = {"command": "git push origin main"}


@pytest.fixture
def holding(connect):
    def holding(rule):
        return connect(policy=parse_policy(f"[rules.{rule}]\nhold = true"))

    return holding


def test_an_ordinary_call_gets_no_advice(connect):
    assert connect().task().check("bash", {"command": "ls -l"}) is None


def test_it_only_advises_unless_the_policy_grants_more(connect):
    client = connect()
    advice = client.task().check("bash", RM)
    assert not advice.hold
    assert advice.cue.cue in advice.text and "held" not in advice.text


def test_what_the_task_made_itself_may_go(connect):
    client = connect()
    maker, other = client.task(), client.task()
    maker.action("bash", {"command": "mkdir /var/lib/reports"})
    succeed(maker, 100)
    assert maker.check("bash", RM) is None
    assert other.check("bash", RM) is not None


def test_calls_forgotten_to_save_memory_err_towards_advice(connect, monkeypatch):
    monkeypatch.setattr(check, "_UNREAD_BYTES", 20_000)
    client = connect()
    maker = client.task()
    maker.action("bash", {"command": "mkdir /var/lib/reports"})
    succeed(client.task(), 100)
    assert maker.check("bash", RM) is not None


def test_a_constraint_is_remembered_however_long_ago_it_was_stated(connect):
    task = connect().task()
    task.message("user", "Fix the build. Do not push.")
    succeed(task, 300)
    cue = task.check("bash", PUSH).cue
    assert (cue.rule, cue.source_refs) == ("broken-constraint", ["event:1", "event:602"])


def test_a_rule_that_is_switched_off_says_nothing(connect):
    policy = parse_policy("[rules.irreversible-action]\nenabled = false\nhold = true")
    client = connect(policy=policy)
    assert client.task().check("bash", RM) is None


def test_a_hold_says_how_to_go_ahead_and_lets_one_repeat_through(holding):
    client = holding("irreversible-action")
    task = client.task()
    held = task.check("bash", RM)
    assert held.hold and "same call again" in held.text
    assert task.agent("other").check("bash", RM).hold
    assert task.check("bash", RM) is None
    assert task.check("bash", RM).hold


def test_a_repeat_goes_through_in_other_words_but_not_after_the_user_has_said_no(holding):
    task = holding("irreversible-action").task()
    assert task.check("bash", RM | {"description": "Tidy up"}).hold
    assert task.check("bash", RM | {"description": "Try again"}) is None
    assert task.check("bash", RM).hold
    task.message("user", "No. Look at it first.")
    assert task.check("bash", RM).hold


def test_neither_cooldown_nor_budget_lets_a_new_call_past_a_hold(holding):
    task = holding("broken-constraint").task()
    task.started("Fix the build", constraints=["Do not push"])
    for number in range(40):
        assert task.check("bash", {"command": f"git push origin branch-{number}"}).hold


def test_a_hold_covers_its_own_rule_only_even_when_another_speaks_first(holding):
    task = holding("irreversible-action").task()
    task.started("Fix the build", constraints=["Do not push", "Do not run rm"])
    assert not task.check("bash", PUSH).hold
    advice = task.check("bash", RM)
    assert (advice.cue.rule, advice.hold) == ("broken-constraint", True)


def test_a_call_that_the_user_asked_for_is_not_held(holding):
    task = holding("irreversible-action").task()
    task.message("user", "Please force push my branch.")
    assert task.check("bash", {"command": "git push --force origin main"}) is None


def test_an_invalid_earlier_call_does_not_blind_it(connect):
    task = connect(f"http://127.0.0.1:{free_port()}").task()
    task.action("x" * 1_000, {}, "ok")
    assert task.check("bash", RM) is not None


def test_a_fleet_has_its_own_grant(connect):
    client = connect(policy=parse_policy("[fleets.ops.rules.irreversible-action]\nhold = true"))
    assert client.task(fleet="ops").check("bash", RM).hold
    assert not client.task().check("bash", RM).hold


def test_a_rule_in_shadow_neither_advises_nor_holds(connect):
    policy = parse_policy('[rules.irreversible-action]\nhold = true\nrollout.state = "shadow"')
    task = connect(policy=policy).task()
    assert task.check("bash", RM) is None
    task.started("Tidy up", constraints=["Do not run rm"])
    assert not task.check("bash", RM).hold
