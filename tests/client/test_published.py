"""Which policy the local check goes by, with an end that is told by hand what the workers have."""

import tomllib
from concurrent.futures import Future

import pytest

from inner_speech.client import check
from inner_speech.client.ends.local import LocalEnd
from inner_speech.engine import parse_policy
from inner_speech.engine.cues.switches import Switches
from inner_speech.engine.local_policy import LocalPolicy, needed
from tests.client.support import succeed
from tests.client.test_house_rules import POLICY

HOLD = "rules.irreversible-action.hold = true\n"
WIPE = "bash", {"command": "rm -rf /srv/data"}


def as_heard(text, source="publish"):
    tables = tomllib.loads(text)
    return LocalPolicy(
        switches=Switches.read(tables), tables=needed(tables), version=3, source=source
    )


@pytest.fixture
def workers(monkeypatch):
    """Call it with what they have. A client hears of that when it begins to listen, and after."""
    listeners, said = [], []

    def follow(_, heard):
        listeners.append(heard)
        heard(said[-1])
        return Future()

    def have(*policy):
        said.append(as_heard(*policy))
        for heard in listeners:
            heard(said[-1])

    monkeypatch.setattr(LocalEnd, "is_remote", True)
    monkeypatch.setattr(LocalEnd, "follow_policy", follow)
    return have


@pytest.mark.parametrize(
    ("own", "theirs", "source", "holds"),
    [
        ("", HOLD, "start", True),
        ("", HOLD + "rules.their-plug-in.limit = 3\nof_a_later_release = 1", "publish", True),
        ("", HOLD + "rollout.state = 'shadow'", "publish", None),
        ("", "fleets.other." + HOLD, "publish", False),
        ("", "fleets.default." + HOLD, "publish", True),
        (HOLD, "", "start", True),
        (HOLD, "", "rollout", True),
        (HOLD + "rollout.state = 'shadow'", "", "start", None),
        (HOLD + "rollout.state = 'shadow'", "", "rollout", True),
        (HOLD, "", "publish", False),
        (HOLD, "gate.of_a_later_release = 1", "publish", True),
        (HOLD, "gate.of_a_later_release = 1\nrollout.state = 'off'", "publish", None),
    ],
)
def test_which_policy_holds(connect, workers, own, theirs, source, holds):
    workers(theirs, source)
    advice = connect(policy=parse_policy(own)).task().check(*WIPE)
    assert (advice and advice.hold) is holds


def test_a_published_tool_meaning_counts_and_the_cue_names_its_version(connect, workers, caplog):
    workers("")
    client = connect(policy=parse_policy(HOLD))
    assert client.task().check("settle", {"id": 1}) is None
    assert "not by its own policy file" in caplog.text
    workers("tools.settle.irreversible = true")
    assert client.task().check("settle", {"id": 1}).cue.policy_version == 3


def test_what_a_task_did_before_the_first_reading_counts_with_its_results(connect, workers):
    workers(POLICY)
    task = connect().task()
    task.action("approve", {"order": 1}, "ok", '{"approved": true}')
    task.action("approve", {"order": 2}, "ok", '{"approved": false}')
    assert task.check("refund", {"order": 1}) is None
    assert task.check("refund", {"order": 2}).hold


@pytest.mark.parametrize("forgotten", [False, True])
def test_a_rule_that_comes_later_holds_nothing_that_may_have_been_allowed(
    connect, workers, monkeypatch, forgotten
):
    monkeypatch.setattr(check, "_UNREAD_CALLS", 2)
    workers("")
    client = connect()
    allowed, other = client.task(), client.task()
    assert other.check("refund", {"order": 0}) is None
    allowed.action("approve", {"order": 1}, "ok", '{"approved": true}')
    succeed(allowed, 2 if forgotten else 0)
    succeed(other, 1)
    workers(POLICY)
    assert allowed.check("refund", {"order": 1}) is None
    assert other.check("refund", {"order": 1}).hold


def test_a_fleets_part_has_nothing_of_another_fleet_or_of_what_the_check_does_not_need():
    own = POLICY.replace("[house.", "[fleets.red.house.")
    whole = as_heard(f"monologue.persona = 'Zed'\nfleets.red.tools.vault.effect = 'read'\n{own}")
    red, blue = (whole.of_fleet(fleet).model_dump_json() for fleet in ("red", "blue"))
    assert "Get it approved" in red and "vault" in red
    assert "Zed" not in red and "Mind the weight" not in red
    assert blue == as_heard("").model_dump_json()
