import json

from inner_speech.analysis.questions.entries import WHY
from inner_speech.protocol import Silence
from tests.cli.support import calm, parsed, stuck
from tests.formats.support import lines, save


def test_the_timeline_says_what_was_seen_spoken_withheld_and_answered(cli, tmp_path):
    [cue] = parsed(cli("replay", save(tmp_path, lines(*stuck("a"))), "--json").out)
    answer = {"task_id": "a", "cue_id": cue["cue_id"]}
    runs = save(
        tmp_path,
        lines(
            *stuck("a", 4),
            {**answer, "type": "cue_status", "status": "accepted"},
            {**answer, "type": "cue_outcome", "verdict": "helpful"},
        ),
    )
    status, out, _ = cli("explain", runs)
    shown = " ".join(out.split())
    assert status == 0
    assert shown.startswith("a: 5 events, 1 cue; withheld: 1 cooldown 1 task_started Ship it.")
    for part in ("not enough for a cue", cue["cue"], "withheld (cooldown)", "is now accepted"):
        assert part in shown
    assert "is judged helpful" in shown
    assert "task_started" not in cli("explain", runs, "--brief").out

    entries = parsed(cli("explain", runs, "--json").out)
    assert [entry.get("workspace_revision") for entry in entries] == [1, 2, 3, 4, 5, None, None]
    assert entries[3]["cue"] == cue
    assert entries[4]["findings"][0]["withheld"] == entries[4]["silence"] == "cooldown"


def test_many_tasks_are_listed_and_one_is_chosen_by_its_id_or_its_start(cli, tmp_path):
    quiet = [event for n in range(11) for event in calm(f"job-{n}")]
    runs = save(tmp_path, lines(*quiet, *stuck("release")))
    assert cli("explain", runs).out.splitlines()[1] == "  release  4 events, 1 cue"
    assert cli("explain", runs, "--task", "rel").out.startswith("release: 4 events")
    assert "job-10" not in cli("explain", runs, "--task", "job-1").out
    status, _, err = cli("explain", runs, "--task", "relaese")
    assert (status, "the nearest is release" in err) == (1, True)


def test_every_type_of_event_has_a_summary(cli, tmp_path):
    events = [
        {"type": "message", "role": "user", "text": "Hello"},
        {"type": "intent", "tool": "ls", "args": [1, 2]},
        {"type": "plan", "steps": [{"text": "Read", "status": "done"}]},
        {"type": "claim", "text": "Maybe", "confidence": "low"},
        {"type": "item", "kind": "evidence", "id": "e", "statement": "Seen"},
        {"type": "council", "votes": [{"member": "m", "position": "yes", "rationale": "r"}]},
        {"type": "phase", "name": "build"},
        {"type": "handoff", "summary": "So far"},
        {"type": "waiting", "on": "review"},
        {"type": "task_finished", "outcome": "success"},
    ]
    runs = save(tmp_path, lines(*({"task_id": "a", **event} for event in events)))
    assert [entry["summary"] for entry in parsed(cli("explain", runs, "--json").out)] == [
        *("user  Hello", "ls  [1, 2]", "1 step, 1 done", "low  Maybe", "evidence  e  Seen"),
        *("m: yes", "build", "So far", "review", "success"),
    ]


def test_every_reason_for_silence_is_put_in_words():
    assert set(WHY) == set(Silence)


def test_it_says_where_a_limit_left_something_unjudged(cli, tmp_path):
    calls = [{"command": command} for command in ("ls", "echo $a && " * 6_000 + "rm a")]
    events = [{"task_id": "t", "type": "intent", "tool": "bash", "args": args} for args in calls]
    (tmp_path / "long.jsonl").write_text("\n".join(map(json.dumps, events)))
    shown = " ".join(cli("explain", "long.jsonl", "--brief").out.split())
    assert "a part of a command was not judged (1 time, first at event 2)" in shown
