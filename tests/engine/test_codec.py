from pathlib import Path

import msgspec
import pytest

from inner_speech.engine.state.codec import FORMAT, NewerState, UnreadableState, dump, load
from tests.engine.support import FAILURE, Task

GOLDEN = Path(__file__).parent / "golden"


def busy_task():
    """A task that has something in every part of its state."""
    task = Task()
    edit = {"path": "a.py", "old": "x", "new": "y"}
    task.send(
        {
            "type": "task_started",
            "event_id": "first",
            "goal": "Move the shop.",
            "success_criteria": ["Orders arrive"],
            "constraints": ["Never touch billing/"],
        },
        {"type": "phase", "name": "move"},
        {"type": "plan", "steps": [{"text": "Copy", "status": "in_progress"}]},
        {"type": "item", "kind": "memory", "id": "m", "statement": "Host b.", "as_of": 1e9},
        {"type": "action", "tool": "edit", "args": edit, "status": "ok", "output": "ok"},
        {"type": "action", "tool": "bash", "args": {"command": "mkdir trial"}, "status": "ok"},
        {"type": "waiting", "on": "DNS", "agent_id": "helper"},
        {"type": "cue_delivered", "cue_id": "not yet"},
    )
    task.send(type="cue_status", cue_id=task.cued().cue_id, status="accepted")
    return task


def test_a_workspace_comes_back_as_it_was():
    workspace = load(dump(busy_task().workspace), thorough=True)
    assert load(dump(workspace), thorough=True) == workspace
    assert dump(load(dump(workspace))) == dump(workspace)


def test_a_task_stored_in_format_1_carries_on():
    task = Task()
    task.workspace = load((GOLDEN / "workspace.v1.bin").read_bytes())
    assert (task.workspace.revision, task.workspace.goal) == (10, "Move the shop.")
    assert task.send(FAILURE, event_id="first").ignored == "repeated-event"
    assert task.send(FAILURE, FAILURE).cue.trigger.count("5 times with the same error")
    remove = {"type": "intent", "tool": "bash", "args": {"command": "rm -rf trial"}}
    assert task.send(remove).silence == "low-risk"
    assert task.send(remove, args={"command": "rm billing/a"}).cue.rule == "broken-constraint"
    assert task.send(FAILURE, status="ok").changes[0].status == "satisfied"
    assert task.wait(10**6).orphans == 1


def test_a_task_stored_in_format_2_carries_on():
    task = Task()
    task.workspace = load((GOLDEN / "workspace.v2.bin").read_bytes(), thorough=True)
    assert task.send(FAILURE, FAILURE).cue.trigger.count("5 times with the same error")
    poll = {"type": "action", "tool": "ask", "job_id": "j", "status": "error", "output": "1 failed"}
    task.send(poll)
    claim = task.send(type="message", role="assistant", text="All tests pass.")
    assert "(`pytest`)" in claim.cue.trigger


def test_the_tables_of_jobs_and_evidence_are_bounded():
    def size_after(calls):
        task = Task()
        for n in range(calls):
            run = {"type": "action", "tool": "bash", "args": {"command": f"pytest t{n:04}.py"}}
            task.send(run, status="running", job_id=f"j{n}")
            task.send(run, status="error", output=f"{9_999 - n} failed")
            task.send(type="action", tool="edit", args={"path": f"{n}.py"}, status="ok")
        workspace = task.workspace
        assert workspace.jobs and workspace.checks.runs and workspace.checks.changes
        return len(dump(workspace))

    assert size_after(600) <= 1.1 * size_after(150)


def test_fields_that_a_later_release_adds_need_no_new_format():
    workspace = load(dump(busy_task().workspace), thorough=True)
    fields = msgspec.msgpack.decode(dump(workspace)[1:])
    assert len(fields) == len(workspace.__struct_fields__)
    assert (
        load(bytes([FORMAT]) + msgspec.msgpack.encode([*fields, {"later": 1}]), thorough=True)
        == workspace
    )


def test_a_later_format_is_not_taken_for_damage():
    with pytest.raises(NewerState, match=f"format {FORMAT + 1}"):
        load(bytes([FORMAT + 1]) + b"anything")


@pytest.mark.parametrize(
    "damage",
    [
        lambda stored: b"",
        lambda stored: b"garbage",
        lambda stored: stored[:40],
        lambda stored: stored.replace(b'"mode"', b'"mood"'),
        lambda stored: stored.replace(b"accepted", b"excepted"),
        lambda stored: stored.replace(b"cue_delivered", b"cue_deliverer"),
    ],
)
def test_damage_is_found_on_loading(damage):
    with pytest.raises(UnreadableState):
        load(damage(dump(busy_task().workspace)), thorough=True)


def test_last_words_outlast_storing_and_their_text_is_not_stored():
    task = Task()
    task.send(type="message", role="assistant", text="Now I'll scuttle the barge.")
    stored = dump(task.workspace)
    task.workspace = load(stored)
    assert b"barge" not in stored
    assert task.send(type="task_finished").cue.rule == "unfinished-work"


@pytest.mark.parametrize("stored", [False, True])
def test_a_finishing_action_follows_on_the_last_words_whether_or_not_they_were_stored(stored):
    task = Task()
    task.send(type="message", role="assistant", text="Now I'll scuttle the barge.")
    if stored:
        task.workspace = load(dump(task.workspace))
    finish = task.send(type="action", tool="finish", args={}, status="ok")
    assert finish.cue.rule == "unfinished-work"


def reread(offset):
    args = {"path": "a.py", "offset": offset, "limit": 4}
    return {"type": "action", "tool": "read", "args": args, "status": "ok", "output": "x\n" * 9}


def test_a_task_stored_half_way_round_a_loop_carries_on():
    """It was asked to write a.md, and had read a.py once and then three times more."""
    task = Task()
    task.workspace = load((GOLDEN / "workspace.v2.circling.bin").read_bytes(), thorough=True)
    assert task.send(reread(4)).cue.trigger.startswith("4 reads")
    assert "a.md" in task.send(type="message", role="assistant", text="Done.", final=True).cue.cue
