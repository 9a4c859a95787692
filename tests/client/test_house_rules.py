from inner_speech.client.adapters.hooks import holding
from inner_speech.engine import parse_policy
from tests.client.support import succeed

POLICY = """
[house.approval]
on = "intent"
when = 'call.tool == "refund"'
unless_seen = 'call.tool == "approve" && result.approved'
same = "call.args.order"
hold = true
say = "Get it approved."

[house.advice-only]
on = "intent"
when = 'call.tool == "ship"'
say = "Mind the weight."
"""


def test_a_call_is_held_once_unless_a_result_however_long_ago_allowed_it(connect):
    task = connect(policy=parse_policy(POLICY)).task()
    task.action("approve", {"order": 1}, "ok", '{"approved": true}')
    task.action("approve", {"order": 2}, "ok", '{"approved": false}')
    succeed(task, 300)
    assert task.check("refund", {"order": 1}) is None
    advice = task.check("refund", {"order": 2})
    assert (advice.hold, advice.cue.cue) == (True, "Get it approved.")
    assert task.check("refund", {"order": 2}) is None


def test_a_rule_that_does_not_hold_reaches_the_agent_as_any_cue_does(connect):
    policy = parse_policy(POLICY)
    task = connect(policy=policy).task()
    assert task.check("ship", {}) is None
    assert task.cue().rule == "advice-only"
    assert holding(policy) == {"approval"}
