import pytest

from inner_speech.engine import Engine, parse_policy
from inner_speech.engine.cues import offers
from inner_speech.protocol import Offer
from tests.engine.support import FAILURE, SURE, Task


def offer(task, **fields):
    given = {
        "task_id": "t",
        "offer_id": "w1",
        "role": "monologue",
        "model": "small",
        "context_scope": "the last five calls",
        "result": "challenge",
        "cue": "Check the route table.\x1b[2J password=hunter2hunter2",
        "source_refs": ["event:1"],
        "recommended_action": "verify",
    }
    return task.engine.offer(task.workspace, Offer(**given | fields), task.now)


@pytest.fixture
def asked():
    """A task whose Inside-Outsider cue is being held, and a way to answer the request."""
    task = Task()
    task.engine.observer_present = True
    assert task.cued() is not None
    decision = task.send(FAILURE, FAILURE)
    assert (decision.cue, decision.silence) == (None, "delegated")
    task.request = decision.request
    task.answer = lambda **f: offer(task, offer_id=task.request.request_id, role="observer", **f)
    return task


def test_the_observer_speaks_in_the_rules_place_and_says_what_it_is(asked):
    cue = asked.answer(blind_spot_candidate="The route.").cue
    assert (cue.cue_id, cue.rule) == (asked.request.request_id, "repeated-failure")
    assert cue.cue.startswith("The failure goes on") and ". Check the route table." in cue.cue
    assert cue.cue.isprintable() and "hunter2" not in cue.cue
    assert (cue.model, cue.role, cue.authority) == ("small", "observer", "advisory")
    assert (cue.blind_spot_candidate, cue.reentry_action) == ("The route.", "verify")
    assert asked.answer().ignored == "late-offer"
    assert asked.wait(30).cue is None


def test_a_frame_that_holds_re_enters_by_continuing(asked):
    cue = asked.answer(result="frame-holds", reason="It fits.").cue
    assert (cue.result, cue.reentry_action, cue.reason) == ("frame-holds", "continue", "It fits.")


def test_the_rules_own_cue_goes_out_when_the_observer_is_late_and_never_both(asked):
    assert asked.engine.deadline(asked.workspace) == asked.now + 20
    assert asked.wait(19).cue is None
    cue = asked.wait(1).cue
    assert (cue.mode, cue.model, cue.status) == ("inside-outsider", None, "proposed")
    assert asked.answer().ignored == "late-offer"


@pytest.mark.parametrize("fault", [{"result": "failed"}, {"cue": " "}, {"source_refs": []}])
def test_the_rules_own_cue_goes_out_at_once_when_the_observer_fails(asked, fault):
    assert asked.answer(**fault).cue.model is None


def test_neither_cue_goes_out_once_the_task_has_moved_on(asked):
    ended = asked.send(FAILURE, status="ok").changes
    assert asked.request.request_id not in [change.cue_id for change in ended]
    assert asked.answer().ignored == "moved-on"
    assert asked.wait(30).cue is None


def test_the_kill_switch_also_stops_a_held_cue(asked):
    asked.engine = Engine(parse_policy('rollout.state = "off"'))
    assert asked.answer().cue is None


def test_an_urgent_cue_never_waits_for_a_model():
    task = Task('observer.modes = ["self-regulation"]')
    task.engine.observer_present = True
    assert task.send(type="intent", tool="wipe", reversible=False).cue is not None


ADVISED = 'advice.rules = ["repeated-failure"]\n'
FINISH = {"type": "task_finished"}


def advising(policy="", task_id="t"):
    """A task, and the decision on its third failure."""
    task = Task(ADVISED + policy, task_id)
    task.engine.observer_present = True
    decision = task.send(FAILURE, FAILURE, FAILURE)

    def advise(asked=decision, **fields):
        whose = {"task_id": task_id, "offer_id": asked.request.request_id, "role": "advice"}
        return offer(task, **whose | fields)

    task.advise = advise
    return task, decision


def test_advice_follows_the_rules_fact_and_is_counted_apart():
    own = Task().cued()
    task, asked = advising()
    assert (asked.cue, asked.request.wants) == (None, "advice")
    given = task.advise(cue="Add a route.", result="frame-holds", tokens=700)
    assert given.cue.cue.endswith(f"{own.trigger[1:]}. A model suggests: Add a route.")
    kept = {"cue_id", "rule", "recommended_action", "urgency", "source_refs"}
    assert given.cue.model_dump(include=kept) == own.model_dump(include=kept)
    assert given.modelled == (
        ("advice", "calls", 1),
        ("advice", "tokens", 700),
        ("advice", "cues", 1),
    )
    verdict = task.send(type="cue_outcome", cue_id=own.cue_id, verdict="helpful")
    assert verdict.modelled == (("advice", "helpful", 1),)


def test_a_caller_that_stops_waiting_has_the_rules_own_cue_and_no_other():
    task, _ = advising()
    (held,) = offers.awaiting_advice(task.workspace)
    taken = task.send(type="cue_delivered", cue_id=held.cue_id)
    assert (taken.cue.cue, len(taken.delivered)) == (Task().cued().cue, 1)
    assert task.advise().ignored == "late-offer" and task.wait(30).cue is None


def test_advice_about_a_failure_that_is_over_is_dropped():
    task, _ = advising()
    assert task.send(FAILURE, status="ok").modelled == (("advice", "dropped", 1),)
    assert (task.advise().cue, offers.awaiting_advice(task.workspace)) == (None, ())


def test_no_model_can_cancel_an_escalation():
    task, _ = advising('observer.modes = ["self-regulation", "inside-outsider"]')
    for _ in range(4):
        task.wait(30)
        asked = task.send(FAILURE)
    cue = task.advise(asked, cue="Carry on.", result="frame-holds").cue
    assert cue.recommended_action == "escalate" and "tell the user" in cue.cue
    assert cue.cue.endswith("A model suggests: Carry on.")


def test_advice_in_shadow_is_only_recorded_and_when_off_is_not_asked_for():
    task, sent = advising('advice.rollout.state = "shadow"')
    answered = task.advise()
    (recorded,) = answered.withheld
    assert (sent.cue.model, answered.cue) == (None, None)
    assert (recorded.rule, recorded.withheld, recorded.model) == ("advice", "shadow", "small")
    assert recorded.cue_id != sent.cue.cue_id
    _, sent = advising('advice.rollout.state = "off"')
    assert sent.cue and not sent.request


def test_advice_and_whispers_each_have_a_trial_of_their_own():
    arms = set()
    for name in "abcdefghijkl":
        task, decision = advising("advice.holdout = 50\nmonologue.holdout = 50", name)
        cue = decision.cue or task.advise().cue
        task.send(type="cue_delivered", cue_id=cue.cue_id)
        whisper = offer(task, task_id=name).cue
        trials = {t.rule: t for t in task.send(FAILURE | {"status": "ok"}, FINISH).trials}
        advice = trials["advice"]
        assert (advice.arm == "cued") == advice.delivered == bool(cue.model) and advice.recovered
        assert (trials["monologue"].arm == "cued") == bool(whisper)
        arms |= {(rule, trial.arm) for rule, trial in trials.items()}
    assert len(arms) == 4


@pytest.mark.parametrize("heard", [True, False])
def test_a_trial_counts_as_delivered_if_a_later_whisper_was_heard(heard):
    task = Task("monologue.holdout = 0.0001")
    task.send(FAILURE)
    first, newer = offer(task).cue, offer(task, offer_id="w2").cue
    if heard:
        task.send(type="cue_delivered", cue_id=newer.cue_id)
    (trial,) = task.send(FINISH).trials
    assert (trial.cue_id, trial.arm, trial.delivered) == (first.cue_id, "cued", heard)


def test_a_whisper_keeps_its_own_pace_and_is_replaced_and_judged_like_any_cue():
    task = Task("gate.budget = 1")
    task.send(FAILURE)
    last = offer(task).cue
    assert (last.rule, last.role, last.source_refs) == ("monologue", "monologue", ["event:1"])
    assert offer(task).ignored == "late-offer"
    for number in range(200):
        newer = offer(task, offer_id=f"n{number}", cue="Rest.")
        assert [(c.cue_id, c.status) for c in newer.changes] == [(last.cue_id, "expired")]
        last = newer.cue
    assert len(task.workspace.cues) == 16 and task.send(SURE).cue is not None
    assert task.send(type="cue_outcome", cue_id=last.cue_id, verdict="neutral").feedback
    task.send(type="cue_status", cue_id=last.cue_id, status="rejected")
    assert offer(task, offer_id="x", cue="Rest.").findings[0].withheld == "recently-rejected"


@pytest.mark.parametrize("pause", [0, 900, 7 * 86_400])
def test_a_whisper_waits_for_the_next_turn_and_ends_with_the_one_that_heard_it(pause):
    task = Task()
    task.send({"type": "task_started", "goal": "Plan a trip."}, FAILURE)
    cue = offer(task).cue
    assert task.send(FINISH).changes == ()
    paused = task.wait(pause)
    assert (paused.changes, paused.evict) == ((), False)
    assert task.engine.deadline(task.workspace) > task.now
    assert bool(task.workspace.goal) == (pause < 3_600)
    assert task.send(type="task_started", goal="Book a table.").changes == ()
    assert task.send(type="cue_delivered", cue_id=cue.cue_id).delivered
    assert task.send(FAILURE).changes == ()
    assert [change.status for change in task.send(FINISH).changes] == ["expired"]


def test_a_whisper_that_nobody_comes_for_goes_with_its_task_in_the_end():
    task = Task()
    task.send(FAILURE, FINISH)
    offer(task)
    assert not task.wait(3_600).evict
    ended = task.wait(30 * 86_400)
    assert ended.evict and [change.status for change in ended.changes] == ["expired"]


def test_a_whisper_is_dropped_if_it_is_stale_or_for_an_agent_that_the_task_lacks():
    task = Task()
    task.send(FAILURE)
    assert offer(task, agent_id="stranger", seen_until=task.now).ignored == "moved-on"
    assert offer(task, seen_until=task.now - 61).ignored == "moved-on"
