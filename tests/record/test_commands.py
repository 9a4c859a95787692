"""The commands that take `--local`."""

import json
import os
from datetime import UTC, datetime

import pytest

from inner_speech import wire
from inner_speech.bus import Topic
from inner_speech.sandbox import fleet
from inner_speech.sandbox.worker import local_connection
from tests.cli.support import parsed
from tests.gateway.harness import published
from tests.record.support import EAGER, MUTE, failure, said
from tests.redaction.test_secrets import RANDOM, shown


@pytest.mark.slow
def test_a_replay_gives_the_live_cues_across_files_restarts_idleness_and_policies(user, clock, cli):
    running, live = user.start(record_megabytes=1), {}
    for number, event in enumerate(fleet.generate(tasks=30, seed=1), 1):
        clock.now += 7 * 3600 if number == 300 else 1
        if number == 150:
            user.policy.write_text(EAGER)
        if number % 100 == 0:
            running = user.start(record_days=0.01)
        running.post(json.loads(wire.to_json(event)))
        if cue := running.backend.current(event.task, event.agent_id, live, None):
            live[cue.cue_id] = json.loads(wire.to_json(cue))
    user.policy.unlink()
    status, out, err = cli("replay", "--local", "--json")
    assert (status, err) == (0, "")
    assert number > 400 and len(live) > 3
    assert {cue["cue_id"]: cue for cue in parsed(out)} == live
    assert f"{number:,} events in 30 tasks" in cli("replay", "--local").out


def test_a_cue_has_the_id_that_the_same_events_get_in_a_file(user, cli, tmp_path):
    running = user.start()
    running.post(*[failure()] * 3)
    (tmp_path / "run.jsonl").write_text((json.dumps(failure()) + "\n") * 3)
    for source in "run.jsonl", user.folder.tasks:
        (cue,) = parsed(cli("replay", source, "--json").out)
        assert cue["cue_id"] == running.peek().cue_id


def test_the_record_can_be_explained_and_tried_under_another_policy(user, cli, tmp_path):
    user.start().post(*[failure()] * 3, said("other"))
    assert "t: 3 events, 1 cue" in cli("explain", "--local", "--task", "t").out
    (tmp_path / "mute.toml").write_text(MUTE)
    moved = user.folder.data.rename(tmp_path / "moved")
    assert "no cues" in cli("replay", "--local", "--data", moved, "--policy", "mute.toml").out


def test_a_report_counts_deliveries_and_verdicts(user, cli, clock, tmp_path):
    running = user.start()
    running.post(*[failure("old")] * 3)
    clock.now += 86_400
    running.post(*[failure("judged")] * 3, *[failure("unheard")] * 3)
    verdict = {"type": "cue_outcome", "task_id": "judged", "verdict": "helpful"}
    running.post(verdict | {"cue_id": running.cue("judged").cue_id})
    figures = json.loads(cli("report", "--local", "--json", "-o", "page.html").out)
    assert [figures[name] for name in ("source", "events", "cues", "delivered")] == [
        "local",
        9,
        3,
        1,
    ]
    assert figures["reported"]["helpfulness"] == 1
    page = (tmp_path / "page.html").read_text()
    assert "Helpfulness" in page and "Kafka" not in page
    since = datetime.fromtimestamp(clock.now - 60, UTC).isoformat()
    assert json.loads(cli("report", "--local", "--json", "--since", since).out)["events"] == 6


def test_forget_erases_a_task_from_the_disk_and_from_every_running_gateway(user, cli):
    first, second = user.start(), user.start()
    first.post(*[failure()] * 3, *[failure("kept")] * 3)
    assert second.peek()
    assert "Erased task t" in cli("forget", "--task", "t", "--local").out
    assert user.files() == []
    # The new file is longer than the old, and may have its inode.
    first.post(*[said(text=f"Looking at part {n}.") for n in range(9)])
    assert (first.peek(), second.peek()) == (None, None)
    assert second.peek("kept")
    again = cli("forget", "--task", "t", "--fleet", "other", "--local", "--json")
    assert (again.status, json.loads(again.out)["tasks_removed"]) == (0, 0)
    first.post(failure("theirs") | {"fleet": "shop"})
    assert "Erased task theirs in fleet shop" in cli("forget", "--task", "theirs", "--local").out


def test_publish_sends_the_records_as_they_came(user, cli, broker, prefix, monkeypatch):
    monkeypatch.setenv("INNER_SPEECH_PARTITIONS", "1")
    running = user.start()
    running.post(*[failure()] * 3)
    running.cue()
    status, _, err = cli("publish", "--local", "--broker", broker, "--prefix", prefix)
    assert (status, err) == (0, "Published 3 events and 1 outcome.\n")
    events = published(local_connection(broker, prefix), Topic.EVENTS, wire.decode_event, "t")
    assert events == [wire.parse_input(failure())] * 3


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ("gateway --local --broker 127.0.0.1:1", 2, "either --local or --broker"),
        ("report --local --broker 127.0.0.1:1", 2, "either --local or --broker"),
        ("forget --local --agent a", 2, "either --local or --agent"),
        ("replay run.jsonl --local", 2, "either files or --local"),
        ("report run.jsonl --local", 2, "either files or --local"),
        ("explain", 2, "give files, --local, or for Kafka --task"),
        ("gateway --data here", 2, "add --local"),
        ("replay --local", 1, "there is no record in"),
        ("forget --local --task t", 1, "there is no record in"),
    ],
)
def test_a_mistake_gets_one_line(user, cli, arguments, status, complaint):
    result = cli(*arguments.split())
    assert (result.status, result.err.count("\n")) == (status, 1)
    assert complaint in result.err


def test_another_users_folder_is_refused(user, cli, monkeypatch):
    user.start().post(said())
    someone_else = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: someone_else)
    result = cli("replay", "--local")
    assert (result.status, result.out) == (1, "")
    assert "belongs to another user" in result.err
    with pytest.raises(PermissionError, match="another user"):
        user.start()


def test_forget_does_not_repeat_a_secret_in_an_id(user, cli):
    user.start().post(failure(key := "ghp_" + RANDOM) | {"fleet": key})
    printed = cli("forget", "--task", key, "--local").out
    assert shown(printed) == "Erased task § in fleet § from the local record.\n"
