import json
import os
import subprocess
import sys
import threading
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

import inner_speech
from inner_speech import wire
from inner_speech.bus.records.marks import Mark
from inner_speech.client.adapters.adapter import Adapter
from inner_speech.engine import parse_policy
from inner_speech.protocol import MemoryCandidate, Reflection
from inner_speech.reflection.agents import AgentHistory, Happening
from inner_speech.reflection.boundary import AgentKey
from inner_speech.reflection.entries import EventExcerpt, entry_of
from inner_speech.reflection.kafka import stored
from inner_speech.reflection.models.budgets import Charge
from inner_speech.reflection.notebook import Notebook
from inner_speech.reflection.tasks import Brief, TaskHistory
from inner_speech.reflection.whispering.log_file import LogFile
from inner_speech.reflection.whispering.log_lines import LogLines
from inner_speech.reflection.whispering.whisper_file import ConversationFiles, WhisperFile
from inner_speech.sandbox.processes import Child
from tests.engine.support import Task as EngineTask
from tests.pipeline.harness import PROGRAM
from tests.reflection.scripted import HANG
from tests.reflection.support import ASK, EAGER, FAILURE, OBSERVER_ONLY, START, did
from tests.suite.waiting import eventually

WHISPER = "Run the linter before the tests."


def connect(model, policy, **options):
    reflector = inner_speech.Reflector(model.url, "small", **options)
    return inner_speech.connect(policy=parse_policy(policy), reflector=reflector)


def test_a_whisper_reaches_an_adapter_and_notes_survive_a_restart(model, tmp_path):
    with connect(model, EAGER, notes=tmp_path) as speech:
        run = Adapter(speech, placement="system", agent_id="ada")._begin("one", None)
        run.task.action("run", {"password": "hunter2hunter2"}, "ok", "done")
        assert WHISPER in eventually(run.notes)[0] and run.in_system_prompt
    assert "hunter2" not in model.calls[0].user
    with connect(model, EAGER, notes=tmp_path) as speech:
        for calls, task in enumerate((speech.task("one", "ada"), speech.task("two", "ada")), 2):
            task.action("run", {}, "ok", "done")
            eventually(lambda calls=calls: len(model.calls) == calls)
    assert ["Lint first" in call.user for call in model.calls] == [False, True, False]


@pytest.mark.parametrize(("memory", "later"), [("conversation", "one"), ("user", "two")])
def test_the_first_model_call_after_a_restart_gets_the_unheard_whisper(
    model, tmp_path, memory, later
):
    policy = f'{EAGER}monologue.memory = "{memory}"'
    with connect(model, policy, notes=tmp_path) as speech:
        speech.task("one", "ada", user_id="bea").message("user", "Go on.")
        eventually(lambda: Notebook(tmp_path).read("reflections"))
    model.script = lambda call: HANG
    with connect(model, policy, notes=tmp_path) as speech:
        tasks = speech.task("three", "ada", user_id="cy"), speech.task(later, "ada", user_id="bea")
        for task in tasks:
            task.message("user", "I am back.")
        assert (tasks[0].cue(wait=60), tasks[1].cue(wait=60).cue) == (None, WHISPER)


def test_the_agent_never_waits_for_a_hanging_model(model):
    model.script = lambda call: HANG
    with connect(model, OBSERVER_ONLY) as speech:
        for event in (START, FAILURE, ASK):
            speech.publish(event | {"task_id": "t"})
        eventually(lambda: model.calls)
        task = speech.task("t")
        assert task.cue(wait=300) is None
        task.claim("It is the cache.", "high")
        assert task.cue().rule == "confidence-mismatch"
        model.released.set()
        assert eventually(task.cue).role == "observer"
    eventually(lambda: "inner-speech-reflector" not in [t.name for t in threading.enumerate()])


def test_a_reflector_is_refused_where_it_would_do_nothing(model):
    with pytest.raises(inner_speech.SettingsError, match="inner-speech reflect"):
        inner_speech.connect(model.url, reflector=inner_speech.Reflector(model.url, "small"))


@pytest.mark.slow
def test_the_example_runs(model):
    example = Path(__file__).parents[2] / "examples" / "reflect_in_process.py"
    printed = subprocess.check_output([sys.executable, example, model.url, "small"], text=True)
    assert printed.startswith("From the observer:") and "Check the route" in printed


@pytest.mark.slow
def test_whisper_follows_a_rotated_log_and_empties_its_file_on_exit(model, tmp_path):
    log, out, policy = (tmp_path / name for name in ("log", "internal_monologue.json", "policy"))
    policy.write_text("monologue.quiet_seconds = 0.3")
    log.write_text(json.dumps(did("backlog") | {"task_id": "earlier"}) + "\n")
    out.write_text('{"message_to_worker": "stale"}')
    options = {"log": log, "out": out, "policy": policy, "model-url": model.url, "model": "small"}
    arguments = [f"--{name}={value}" for name, value in options.items()]
    child = Child([*PROGRAM, "whisper", "--agent", "ada", *arguments], tmp_path / "output")

    def said():
        return json.loads(out.read_text())["message_to_worker"]

    try:
        eventually(lambda: "following" in child.output())
        assert said() == ""
        log.rename(tmp_path / "log.1")
        lines = [
            {"role": "system", "content": "You are a builder."},
            {"role": "user", "content": "Fix the build."},
            did("private") | {"task_id": "log", "agent_id": "bob"},
            {"role": "tool", "name": "make", "content": "Error: no rule"},
        ]
        log.write_text("not json\r\n" + "".join(json.dumps(line) + "\r\n" for line in lines))
        assert eventually(said) == WHISPER
        child.stop()
    finally:
        child.kill()
    (call,) = model.calls
    assert "backlog" in call.user and "no rule" in call.user and "private" not in call.user
    assert ["goal:current", "goal as first given", "Fix the build."] in call.lines
    assert (child.status, said()) == (0, "") and "skipped a line" in child.output()
    notes = subprocess.check_output([*PROGRAM, "notes", "--folder", f"{log}.notes"], text=True)
    assert f"whisper: {WHISPER}" in notes


def test_a_log_is_read_once_through_torn_lines_truncation_and_renaming(tmp_path):
    path = tmp_path / "log"
    lines = LogFile(path)

    def after(text, mode="a", file=path):
        with file.open(mode) as written:
            written.write(text)
        return [line.decode() for batch in iter(lines.read, None) for line in batch]

    assert lines.read() is None
    assert (after("\ufeffone\ntw"), after("o\n")) == (["one"], ["two"])
    assert after("truncated and longer\n", "w") == ["truncated and longer"]
    old = path.rename(tmp_path / "old")
    assert (after(""), after("late\nlast", file=old)) == ([], ["late"])
    assert after("new\n") == ["last", "new"]
    lines.close()


def test_a_logs_calls_meet_their_results_in_either_vendors_form():
    calls = [
        {"id": name, "type": "function", "function": {"name": name, "arguments": '{"n": 1}'}}
        for name in ("make", "lint")
    ]
    use = {"type": "tool_use", "id": "u", "name": "ls", "input": {"n": 2}}
    result = {"type": "tool_result", "tool_use_id": "u", "content": "denied", "is_error": True}
    log = [
        {"role": "developer", "content": "You are a builder."},
        {"role": "assistant", "tool_calls": calls},
        {"role": "tool", "tool_call_id": "lint", "content": "clean"},
        {"role": "tool", "tool_call_id": "make", "content": "Error: no rule"},
        {"role": "assistant", "content": [use]},
        {"role": "user", "content": [result]},
        {"role": "assistant", "content": "I could not."},
    ]
    lines = LogLines()
    events = [each for line in log for each in lines.records(json.dumps(line).encode())]
    assert [(e.tool, e.args["n"], e.output) for e in events if e.type == "action"] == [
        ("lint", 1, "clean"),
        ("make", 1, "Error: no rule"),
        ("ls", 2, "denied"),
    ]
    others = [each.type for each in events if each.type != "action"]
    assert others == [*["intent"] * 3, "message", "task_finished"]


def test_each_conversation_has_its_own_file_unless_the_memory_is_the_agents(tmp_path):
    def whisper(task_id, whose):
        own = {"cue": f"For {task_id}.", "cue_id": task_id, "task_id": task_id}
        return EngineTask().cued().model_copy(update=own | {"context_scope": whose.in_words})

    def said():
        paths = tmp_path.rglob("*.json")
        return {path.name: json.loads(path.read_text())["message_to_worker"] for path in paths}

    with ConversationFiles(tmp_path / "m.json") as files:
        first = whisper("a", AgentKey("f", "ada", "a"))
        assert files.take(first)
        assert files.take(whisper("../b", AgentKey("f", "ada", "", "bea")))
        assert said() == {"m.json": "", "a.json": "For a.", "..%2Fb.json": "For ../b."}
        files.take(first.model_copy(update={"status": "expired"}))
        assert files.take(whisper("c", AgentKey("f", "ada")))
        assert said() == {"m.json": "For c.", "..%2Fb.json": "For ../b."}
    assert said() == {"m.json": ""}


def test_the_file_is_replaced_whole_and_empties_when_its_whisper_runs_out(tmp_path):
    path = tmp_path / "internal_monologue.json"
    cue = EngineTask().cued()
    cue.expires_at = datetime.now(UTC) + timedelta(hours=1)
    with WhisperFile(path) as file, path.open() as opened_before:
        assert file.take(cue)
        file.expire()
        assert json.loads(path.read_text())["message_to_worker"] == cue.cue
        assert json.load(opened_before) == {"format": 1, "message_to_worker": ""}
        cue.expires_at = datetime.now(UTC)
        file.expire()
        assert json.loads(path.read_text()) == {"format": 1, "message_to_worker": ""}
    assert list(tmp_path.iterdir()) == [path]


def test_reflections_and_memories_in_a_folder_have_their_own_retention(tmp_path):
    notebook = Notebook(tmp_path)
    for kind in (Reflection, MemoryCandidate):
        for days in (0, 2, 31):
            fields = dict.fromkeys(("note_id", "task_id", "fleet", "model", "text"), str(days))
            made = datetime.now(UTC) - timedelta(days)
            notebook.add(kind(**fields, created_at=made, source_refs=[]))
    notebook.tidy()
    kept = {path.name: len(path.read_bytes().splitlines()) for path in tmp_path.iterdir()}
    assert kept == {"reflections.v1.jsonl": 1, "memories.v1.jsonl": 2}


def test_what_the_first_release_stored_can_be_read():
    key, entry = AgentKey("f", "a", ""), EventExcerpt("t", "a", "e", 1.5, "action", "x", 2, True)
    task = TaskHistory(2, True, 1.5, goal="g", items={"evidence:e": entry}, offsets={"events": 7})
    values = [
        stored.StoredTask(("f", "t"), task),
        stored.StoredAgent(key, AgentHistory([entry], "g", 1.5)),
        Mark({"events": 8}, 1.5),
        Happening("f", entry, "g"),
        Charge("c", key, 1.5, 1, 900, True),
    ]
    golden = (Path(__file__).parent / "stored.v1.hex").read_text().split()
    for value, written in zip(values, map(bytes.fromhex, golden), strict=True):
        assert stored.load(written, type(value)) == value
        assert stored.load(b"\x02" + written[1:], type(value)) is None


def test_what_has_been_added_to_that_format_keeps_its_bytes():
    brief, entry = (
        Brief("g", ["s"], ["c"], True, True),
        EventExcerpt("t", "a", "e", 1.5, "user", "x"),
    )
    values = [
        stored.StoredTask(("f", "t"), TaskHistory(briefed=2, users=["u"], spoken=True)),
        stored.StoredAgent(
            AgentKey("f", "a", "", "u"), AgentHistory([], "", 1.5, {"t": brief}, "u", 2.5)
        ),
        Happening("f", entry, "", brief, "u"),
    ]
    golden = (Path(__file__).parent / "stored.v1.1.hex").read_text().split()
    for value, written in zip(values, map(bytes.fromhex, golden), strict=True):
        assert stored.load(written, type(value)) == value


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_a_reflector_of_its_own(model):
    with connect(model, OBSERVER_ONLY) as speech:
        if not (child := os.fork()):
            heard = False
            try:
                for event in (START, FAILURE, ASK):
                    speech.publish(event | {"task_id": "t"})
                heard = eventually(speech.task("t").cue).role == "observer"
            finally:
                os._exit(not heard)
        assert os.waitpid(child, 0)[1] == 0


@pytest.mark.parametrize("kind", ["intent", "council"])
def test_a_secret_in_a_name_reaches_no_prompt(kind):
    name = "token=k7Qx92LmPa"
    votes = [{"member": name, "position": "yes", "rationale": "it works"}]
    fields = {"tool": name} if kind == "intent" else {"votes": votes}
    text = entry_of(wire.parse_input({"task_id": "t", "type": kind, **fields}), 0).text
    assert "REDACTED" in text and "k7Qx" not in text
