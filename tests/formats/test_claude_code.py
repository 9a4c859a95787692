import gzip
from itertools import count

from tests.formats.support import convert, lines, pick, read_all, save, types

_uuids = count()


def entry(kind, body, turn=None, **more):
    return {
        "type": kind,
        "sessionId": "s1",
        "uuid": f"u{next(_uuids)}",
        "timestamp": "2026-02-03T04:05:06.000Z",
        "message": {"role": kind, "id": turn, "content": body},
        **more,
    }


def use(call_id, turn=None, name="Bash", **more):
    block = {"type": "tool_use", "id": call_id, "name": name, "input": {"command": call_id}}
    return entry("assistant", [block], turn, **more)


def result(call_id, text, is_error=None, **more):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": is_error}
    return entry("user", [block], **more)


SESSION = [
    {"type": "file-history-snapshot", "snapshot": {}},
    entry("user", "Tidy the changelog."),
    use("a", "m1"),
    result("a", "Exit code 1", True),
    use("b", "m1"),
    {"type": "progress", "sessionId": "s1", "data": {"message": use("echoed")}},
    result("b", "<tool_use_error>Sibling tool call errored</tool_use_error>", True),
    use("c", "m2", "TaskCreate"),
    result("c", "Error: is the name of task #1"),
    entry("assistant", [{"type": "text", "text": "Done."}], "m3"),
]


def test_a_session_becomes_a_task(tmp_path):
    events = convert(tmp_path, lines(*SESSION))
    assert pick(events, "task_started", "task_id", "goal") == [("s1", "Tidy the changelog.")]
    assert pick(events, "action", "tool", "status", "batch_id") == [
        ("Bash", "error", "batch-1"),
        ("Bash", "unknown", "batch-1"),
        ("TaskCreate", "ok", None),
    ]
    assert {event["at"] for event in events} == {"2026-02-03T04:05:06Z"}
    assert events[-1]["type"] == "task_finished"


def test_lines_that_a_resumed_session_writes_again_count_once(tmp_path):
    assert convert(tmp_path, lines(*SESSION[:4], *SESSION)) == convert(tmp_path, lines(*SESSION))


def test_what_the_harness_writes_is_not_the_users_word(tmp_path):
    session = lines(
        entry("user", "Context for the model.", isMeta=True),
        entry("user", "<command-name>/clear</command-name><command-args></command-args>"),
        entry("user", "<local-command-stdout></local-command-stdout>"),
        entry("user", "<system-reminder>Be good.</system-reminder>\nFix the build."),
        entry("user", [{"type": "text", "text": "[Request interrupted by user]"}]),
        entry("assistant", "API Error: overloaded", isApiErrorMessage=True),
        entry("user", "<command-name>/review</command-name><command-args>81</command-args>"),
    )
    assert pick(convert(tmp_path, session), "message", "text") == ["Fix the build.", "/review 81"]


def test_a_compaction_is_one_hand_off_with_its_summary(tmp_path):
    boundary = {"type": "system", "subtype": "compact_boundary", "sessionId": "s1"}
    summary = entry("user", "So far: two files.", isCompactSummary=True)
    events = convert(tmp_path, lines(boundary, summary))
    assert types(events) == ["handoff"]
    assert events[0]["summary"] == "So far: two files."


def test_a_sub_agents_file_joins_its_sessions_task(tmp_path):
    side = {"isSidechain": True, "agentId": "scout"}
    save(tmp_path, lines(*SESSION), "s1.jsonl")
    scout = lines(entry("user", "Find it.", **side), use("a", **side), result("a", "here", **side))
    save(tmp_path, scout, "agent-scout.jsonl")
    events, problems = read_all(tmp_path)
    assert (problems, {event["task_id"] for event in events}) == ([], {"s1"})
    assert pick(events, "action", "agent_id") == ["scout", None, None, None]
    assert pick(events, "task_started", "goal") == ["Tidy the changelog."]


def test_sub_agents_without_ids_are_told_apart_by_their_chains(tmp_path):
    roots = [entry("user", "Go.", isSidechain=True, uuid=name) for name in ("one", "two")]
    calls = [use(name, isSidechain=True, parentUuid=name) for name in ("two", "one")]
    assert pick(convert(tmp_path, lines(*roots, *calls)), "intent", "agent_id") == ["two", "one"]


def test_two_files_with_one_session_id_stay_two_tasks(tmp_path):
    events, _ = read_all(*(save(tmp_path, lines(*SESSION), name) for name in "ab"))
    assert pick(events, "task_started", "task_id") == ["s1", "s1-2"]


def test_stream_json_is_read_too(tmp_path):
    printed = [{"type": "system", "subtype": "init", "session_id": "s2"}]
    for line in (use("a"), result("a", "ok")):
        fields = {"session_id": "s2", "parent_tool_use_id": "t1"}
        printed.append({"type": line["type"], "message": line["message"], **fields})
    events = convert(tmp_path, lines(*printed))
    assert pick(events, "action", "task_id", "agent_id", "status") == [("s2", "t1", "ok")]


def test_a_session_that_is_cut_off_converts_up_to_the_cut(tmp_path):
    whole = lines(*SESSION)
    events, [problem] = read_all(save(tmp_path, whole[:-20]))
    assert (len(pick(events, "action", "tool")), problem.line) == (3, len(SESSION))
    events, [problem] = read_all(save(tmp_path, gzip.compress(whole.encode())[:-8]))
    assert (events, "cut off" in problem.cause) == (convert(tmp_path, whole), True)
