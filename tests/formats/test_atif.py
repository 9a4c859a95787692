import pytest

from tests.formats.support import convert, pick, read_all, save, types


def trajectory(*steps, **more):
    numbered = [{"step_id": n, "message": "", **step} for n, step in enumerate(steps, 1)]
    return {"schema_version": "ATIF-v1.7", "session_id": "run", "steps": numbered, **more}


def acting(call_ids, *results, **more):
    calls = [{"tool_call_id": c, "function_name": "sh", "arguments": {"c": c}} for c in call_ids]
    return {"source": "agent", "tool_calls": calls, "observation": {"results": results}, **more}


ASKING = {"source": "user", "message": [{"type": "text", "text": "Count the rows."}]}
TRAJECTORY = trajectory(
    {"source": "system", "message": "Be brief."},
    ASKING,
    acting(
        "abc",
        {"source_call_id": "b", "content": "Error: locked"},
        {"source_call_id": "a"},
        timestamp="2026-02-03T04:05:06Z",
    ),
    acting(
        "d",
        {"source_call_id": "d", "content": "no"},
        message="Executed sh d",
        extra={"tool_result_is_error": True},
    ),
    {"source": "agent", "message": "There are 4.", "reasoning_content": "private"},
)


def test_a_trajectory_becomes_a_task(tmp_path):
    events = convert(tmp_path, TRAJECTORY)
    assert pick(events, "message", "text") == ["Count the rows.", "There are 4."]
    assert pick(events, "action", "call_id", "status", "output", "batch_id", "at") == [
        ("c", "running", None, "batch-1", "2026-02-03T04:05:06Z"),
        ("b", "error", "Error: locked", "batch-1", "2026-02-03T04:05:06Z"),
        ("a", "unknown", None, "batch-1", "2026-02-03T04:05:06Z"),
        ("d", "error", "no", None, None),
    ]


def test_one_screen_for_several_commands_belongs_to_the_last(tmp_path):
    events = convert(tmp_path, trajectory(acting("ab", {"content": "screen"})))
    assert pick(events, "action", "status", "output") == [("unknown", None), ("unknown", "screen")]


def test_an_embedded_sub_agent_works_between_the_call_and_its_result(tmp_path):
    sub = trajectory(ASKING, acting("x", {"content": "4"}), trajectory_id="counter")
    ref = {"source_call_id": "a", "subagent_trajectory_ref": [{"trajectory_id": "counter"}]}
    events = convert(tmp_path, trajectory(acting("a", ref), subagent_trajectories=[sub]))
    assert types(events) == ["intent", "message", "intent", "action", "action"]
    assert [event.get("agent_id") for event in events] == [None, *["counter"] * 3, None]


def test_a_compaction_is_a_hand_off_and_the_steps_that_it_copies_are_not_repeats(tmp_path):
    step = acting("a", {"content": "4"})
    compaction = {
        "source": "system",
        "observation": {"results": [{"content": "So far: 4."}]},
        "extra": {"context_management": {"type": "compaction", "boundary": "replace"}},
    }
    events = convert(tmp_path, trajectory(step, compaction, {**step, "is_copied_context": True}))
    assert types(events) == ["intent", "action", "handoff"]
    assert events[-1]["summary"] == "So far: 4."


def test_trajectories_that_share_a_session_id_do_not_share_a_task(tmp_path):
    one, other = convert(tmp_path, TRAJECTORY), convert(tmp_path, trajectory(ASKING))
    assert one[0]["task_id"].startswith("run-")
    assert one[0]["task_id"] != other[0]["task_id"]


def test_a_bad_step_is_named_and_the_rest_converts(tmp_path):
    events, [problem] = read_all(save(tmp_path, trajectory({"source": "robot"}, ASKING)))
    assert problem.cause.startswith("step 1: source")
    assert types(events) == ["task_started", "message"]


@pytest.mark.parametrize("source", ["agent", "system", "user"])
@pytest.mark.parametrize("naming", [{"source_call_id": "a"}, {}])
def test_a_result_may_arrive_in_a_later_step(tmp_path, source, naming):
    late = acting("", naming | {"content": "no"}, source=source, extra={"is_error": True})
    events = convert(tmp_path, trajectory(*[acting("a"), late] * 2))
    assert types(events) == ["intent", "action"] * 2
    assert pick(events, "action", "status", "output") == [("error", "no")] * 2


def test_a_late_result_comes_before_the_words_and_calls_of_the_step_that_brings_it(tmp_path):
    results = [{"source_call_id": c, "content": c} for c in "ba"]
    steps = acting("a"), ASKING, acting("b", *results, message="Next.", extra={"is_error": True})
    events = convert(tmp_path, trajectory(*steps))
    assert types(events)[3:] == ["action", "message", "intent", "action"]
    assert pick(events, "action", "output", "status") == [("a", "unknown"), ("b", "error")]


def test_a_result_that_a_step_repeats_is_not_the_users_words(tmp_path):
    echo = acting("", {"content": "4"}, source="user", message="4")
    assert types(convert(tmp_path, trajectory(acting("a"), echo))) == ["intent", "action"]
