"""An assistant that pauses between turns, through each real framework."""

import asyncio
import time

import pytest

import inner_speech
from inner_speech.engine import parse_policy
from tests.client.adapters.claude_code_session import context
from tests.client.adapters.conftest import offline, skipped_steps  # noqa: F401
from tests.client.adapters.langchain_chat import LangChainChat
from tests.client.adapters.openai_chat import OpenAIChat
from tests.client.adapters.pydantic_chat import PydanticChat
from tests.reflection.scripted import musing
from tests.reflection.support import LAVISH
from tests.suite.waiting import eventually

CHATS = (LangChainChat, OpenAIChat, PydanticChat)
PACED = LAVISH + "monologue = { quiet_seconds = 0.02, interval_seconds = 0.01 }\n"
TURNS = 60


def always_has_one(call):
    """It names the last turn that it has seen answered. It is silent in a quiet conversation."""
    answers = [text for _, kind, text in call.lines if kind == "assistant"]
    said = f"After {answers[-1]}" if answers and "quiet" not in answers[-1] else ""
    return musing(call, message_to_worker=said, memory="")


def pause(model, answer, await_cue):
    """Over Kafka, a busy machine makes a whisper's way longer than any fixed pause."""
    eventually(lambda: any(answer in call.user for call in model.calls[-30:]))
    if await_cue and "quiet" not in answer:
        await_cue(f"After {answer}")
    time.sleep(0.05)


async def converse(kind, client, model, name, turns, await_cue):
    """How many turns began with the whisper about the turn before, and how many cues it had."""
    name = f"{name}-{kind.__name__}"
    chat = kind(kind.adapter(client, wait=30), task_id=name, grows=False)
    fresh = 0
    for turn in range(turns):
        await chat.say(f"Request {turn}.", answer := f"{name} answer {turn}.")
        fresh += f"After {name} answer {turn - 1}." in chat.requests[-1].messages[-1][1]
        await asyncio.to_thread(pause, model, answer, await_cue)
    return fresh, chat.requests[-1].cues


def through_hooks(session, model, await_cue):
    """As `converse`, for a coding agent."""
    fresh = 0
    for turn in range(TURNS):
        told = context(session.hook("UserPromptSubmit", prompt=f"Request {turn}."))
        fresh += f"After hooked answer {turn - 1}." in told
        answer = f"hooked answer {turn}."
        assert session.stop(answer) == {}
        pause(model, answer, await_cue)
    return fresh


async def hears_whispers(client, model, await_cue=None):
    model.script = always_has_one
    lively = (converse(kind, client, model, "lively", TURNS, await_cue) for kind in CHATS)
    quiet = (converse(kind, client, model, "quiet", 4, await_cue) for kind in CHATS)
    heard = await asyncio.gather(*lively, *quiet)
    assert all(fresh >= TURNS / 2 for fresh, _ in heard[:3]) and heard[3:] == [(0, 0)] * 3


@pytest.mark.slow
async def test_in_one_process_it_hears_a_fresh_whisper_in_most_turns_or_none_at_all(model):
    reflector = inner_speech.Reflector(model.url, "small")
    with inner_speech.connect(policy=parse_policy(PACED), reflector=reflector) as client:
        await hears_whispers(client, model)
