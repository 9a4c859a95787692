"""What the adapters have left in users' checkpoints still opens."""

import json
from pathlib import Path

import msgspec
import pytest
from langchain_core.messages import AIMessage

import inner_speech
from inner_speech.client.adapters.core import AdapterOptions, AgentRun
from inner_speech.client.adapters.langchain import InnerSpeech
from inner_speech.client.adapters.openai_agents_history import Paused
from inner_speech.formats.events import ToolCall
from tests.client.adapters.langchain_chat import Scripted
from tests.client.adapters.support import GOAL, HOLDING, MARK, WIPE, Script

STORED = json.loads(Path(__file__).with_name("memos.v1.json").read_text())


def asked_after(metadata):
    script, answer = Script(["The total."]), AIMessage("One fails.", response_metadata=metadata)
    InnerSpeech("local://").watch(Scripted(script=script)).invoke([GOAL, answer, "Which?"])
    return [text for _, text in script.requests[0].messages]


def test_a_pause_of_format_1_gives_its_cues_and_lets_its_held_call_go_ahead():
    paused = msgspec.convert(STORED["paused"]["inner_speech"], Paused)
    assert msgspec.to_builtins(paused) == STORED["paused"]["inner_speech"]
    ((scout,),) = paused.sub_agents.values()
    task = inner_speech.connect("local://", policy=HOLDING).task("job")
    run, call = (
        AgentRun(task, AdapterOptions(0, "last", False, None, None), nested=True),
        ToolCall(*WIPE[0], "c"),
    )
    run.resume(scout.memo)
    held, failing = run.notes()
    assert "permanently delete" in held and "has failed 3 times" in failing
    assert run.holds(call)
    run.answered()
    assert not run.holds(call)


def test_an_answer_of_format_1_gives_what_came_before_it():
    goal, first, cue, *rest = asked_after(STORED["answer"])
    assert [goal, first, *rest] == [GOAL, "All tests pass.", "One fails.", "Which?"]
    assert cue.startswith(MARK)


@pytest.mark.parametrize("damaged", [None, "text", {"format": 2, "at": 0, "before": [7]}])
def test_metadata_that_cannot_be_read_is_logged_and_left_out(damaged, skipped_steps):
    assert asked_after({"inner_speech": damaged}) == [GOAL, "One fails.", "Which?"]
    assert skipped_steps
    skipped_steps.clear()
