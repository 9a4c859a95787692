"""What the first release said about a set of runs, and the state that it stored on the way."""

import json
from base64 import b64decode
from pathlib import Path

import pytest

from inner_speech import wire
from inner_speech.engine import Engine
from inner_speech.engine.state.codec import dump, load
from tests.cli.conftest import cli  # noqa: F401

GOLDEN = Path(__file__).parent / "golden"


def lines(name):
    return (GOLDEN / name).read_text().splitlines()


EVENTS = [wire.parse_input(json.loads(line)) for line in lines("runs.jsonl")]
CUES = [json.loads(line) for line in lines("cues.jsonl")]
STATES = [line.split("\t") for line in lines("states.v1.tsv")]


def but_its_words(cue):
    words = ("trigger", "cue", "source_refs", "current_frame", "outside_observation")
    return {name: value for name, value in cue.items() if name not in words}


def test_replay_prints_the_same_cues(cli):  # noqa: F811
    status, out, err = cli("replay", GOLDEN / "runs.jsonl", "--json")
    assert (status, err) == (0, "")
    now = [json.loads(line) for line in out.splitlines()]
    assert [list(cue) for cue in now] == [list(cue) for cue in CUES]
    assert list(map(but_its_words, now)) == list(map(but_its_words, CUES))


@pytest.mark.parametrize(
    ("task_id", "revision", "stored"), STATES, ids=[f"{row[0]}-{row[1]}" for row in STATES]
)
def test_a_task_stored_at_any_moment_gets_the_rest_of_its_cues_and_no_other(
    task_id, revision, stored
):
    engine, state, said = Engine(), b64decode(stored), []
    for event in [event for event in EVENTS if event.task_id == task_id][int(revision) :]:
        workspace = load(state, thorough=True)
        decision = engine.step(workspace, event, event.at.timestamp())
        assert not decision.failed_rules
        said += [decision.cue.cue_id] if decision.cue else []
        state = dump(workspace)
    assert said == [
        cue["cue_id"]
        for cue in CUES
        if cue["task_id"] == task_id and cue["workspace_revision"] > int(revision)
    ]
