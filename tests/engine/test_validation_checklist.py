"""The protocol's own checklist (§19), item by item."""

import copy
import subprocess
import sys

import pytest
from pydantic import ValidationError

import inner_speech
from inner_speech.engine.state.codec import dump
from inner_speech.protocol import Cue
from tests.engine.support import FAILURE, SURE, Task
from tests.reflection.scripted import ScriptedModel
from tests.suite.waiting import eventually

ASK = {"type": "message", "role": "user", "text": "What am I missing?"}
START = {"type": "task_started", "goal": "Move the shop.", "constraints": ["Never drop orders"]}


def test_item_01_a_trivial_task_completes_with_no_cue():
    task = Task()
    read = {"type": "action", "tool": "get_shop", "args": {}, "status": "ok", "output": "open"}
    decisions = [task.send(event) for event in (START, read, {"type": "task_finished"})]
    assert [decision.silence for decision in decisions] == ["no-trigger"] * 3
    assert decisions[-1].finished == "never-cued"


def test_item_02_a_cue_names_a_trigger_and_a_recommended_action():
    cue = Task().cued()
    assert (
        cue.trigger
        == "`deploy` has failed 3 times with the same error, and the call has not changed"
    )
    assert cue.recommended_action == "verify"


def test_item_03_factual_cues_carry_source_references():
    cue = Task().cued()
    assert cue.source_refs == ["event:1", "event:2", "event:3"]
    with pytest.raises(ValidationError, match="source_refs"):
        Cue.model_validate(cue.model_dump() | {"source_refs": []})


@pytest.mark.parametrize("status", ["rejected", "deferred"])
def test_item_04_the_agent_can_reject_or_defer_a_cue(status):
    task = Task()
    answer = task.send(type="cue_status", cue_id=task.cued().cue_id, status=status)
    assert [change.status for change in answer.changes] == [status]
    assert task.send(FAILURE, FAILURE, FAILURE).cue is None


def test_item_05_a_cue_expires_after_its_named_condition():
    task = Task()
    cue = task.cued()
    assert task.send(FAILURE).changes == ()
    (change,) = task.send(FAILURE, status="ok").changes
    assert (change.status, change.status_reason) == ("expired", cue.expires_after)


def test_item_06_no_chain_of_thought_is_kept():
    task = Task()
    thought = "privately I suspect the zebra"
    task.send(
        {"type": "message", "role": "assistant", "text": thought},
        {**FAILURE, "args": {"note": thought}, "output": thought},
        {"type": "item", "kind": "assumption", "id": "a", "statement": thought},
        {"type": "plan", "steps": [{"text": thought, "status": "in_progress"}]},
        {"type": "handoff", "summary": thought},
    )
    assert task.send(SURE, text=thought).cue is not None
    assert b"zebra" not in dump(task.workspace)


def test_item_07_inside_outsider_can_return_frame_holds():
    checked = {"type": "item", "kind": "evidence", "id": "e", "statement": "It fits."}
    cue = Task().send(START, checked | {"status": "confirmed"}, ASK).cue
    assert (cue.mode, cue.result) == ("inside-outsider", "frame-holds")
    assert (cue.reentry_action, cue.blind_spot_candidate) == ("continue", None)
    assert "evidence:e" in cue.source_refs


def test_item_08_every_challenge_includes_a_re_entry_action():
    cue = Task().send(START, FAILURE, ASK).cue
    assert (cue.result, cue.reentry_action) == ("challenge", "verify")
    assert cue.current_frame and cue.blind_spot_candidate
    assert cue.outside_observation and cue.reversal_signal
    with pytest.raises(ValidationError, match="reentry_action"):
        Cue.model_validate(cue.model_dump() | {"reentry_action": None})


def test_item_09_a_cue_cannot_edit_memory_or_the_goal():
    memory = {"type": "item", "kind": "memory", "id": "m", "statement": "Host b."}
    use = {"type": "intent", "tool": "deploy", "depends_on": ["memory:m"]}
    cued, muted = Task(), Task("gate.budget = 0")
    cue = cued.send(START, memory, use).cue
    assert muted.send(START, memory, use).cue is None
    assert cue.authority == "advisory"
    cued.send(type="cue_status", cue_id=cue.cue_id, status="accepted")
    but_for_the_cue = copy.copy(cued.workspace)
    but_for_the_cue.cues, but_for_the_cue.period_cues = (), 0
    assert but_for_the_cue == muted.workspace


def test_item_10_a_single_agent_needs_no_service():
    agent = """
import sys, inner_speech
task = inner_speech.connect().task("t")
for _ in range(3):
    task.action("deploy", {"to": "eu"}, status="error", output="no route")
print(task.cue().rule, "faust" in sys.modules, "aiokafka" in sys.modules)
"""
    ran = subprocess.run([sys.executable, "-c", agent], capture_output=True, text=True, check=True)
    assert ran.stdout == "repeated-failure False False\n"


def test_item_11_a_sub_agent_discloses_model_role_context_scope_and_authority():
    with ScriptedModel() as model:
        reflector = inner_speech.Reflector(model.url, "small", api="openai")
        with inner_speech.connect("local://", reflector=reflector) as speech:
            for event in (START, FAILURE, ASK):
                speech.publish(event | {"task_id": "t"})
            cue = eventually(speech.task("t").cue)
    assert (cue.model, cue.role, cue.authority) == ("small", "observer", "advisory")
    assert cue.context_scope.startswith("this task only, as of event:3: the goal and constraints")
    with pytest.raises(ValidationError, match="context_scope"):
        Cue.model_validate(cue.model_dump() | {"context_scope": None})


def test_item_12_only_a_cue_that_was_judged_becomes_feedback():
    task = Task()
    judged, unjudged = task.cued(), task.send(SURE).cue
    quiet = [
        task.send(type="cue_delivered", cue_id=unjudged.cue_id),
        task.send(type="cue_status", cue_id=unjudged.cue_id, status="accepted"),
        task.send(type="task_finished"),
    ]
    (feedback,) = task.send(type="cue_outcome", cue_id=judged.cue_id, verdict="helpful").feedback
    assert feedback.cue_id == judged.cue_id
    assert not any(decision.feedback for decision in (*quiet, task.wait(10**6)))
