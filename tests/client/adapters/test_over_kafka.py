"""Real agents and Claude Code's hook JSON, through a real Kafka, worker and gateway."""

import asyncio
import threading
from urllib.parse import urlsplit

import pytest

import inner_speech
from inner_speech import wire
from inner_speech.bus import Topic
from inner_speech.operations.connecting.agents import Choices, by_http
from inner_speech.sandbox.worker import LocalWorker, local_connection
from tests.client.adapters.claude_code_session import Session
from tests.client.adapters.langchain_chat import LangChainChat
from tests.client.adapters.openai_chat import OpenAIChat
from tests.client.adapters.pydantic_chat import PydanticChat
from tests.client.adapters.support import (
    ANSWER,
    ASK,
    FAIL,
    GOAL,
    HOLDING,
    LOOK,
    LOOP,
    MARK,
    TEST,
    WIPE,
    Script,
)
from tests.client.support import kafka_url
from tests.gateway.harness import GatewayProcess, published
from tests.suite.waiting import eventually

CHATS = (LangChainChat, OpenAIChat, PydanticChat)
PATIENT = 30


def session_on(gateway, **options):
    """It posts where the printed settings say, and only the hooks that they list."""
    hooks = by_http(Choices(gateway.url, **options), None, by_call=False)

    def post(payload):
        url = urlsplit(hooks[payload["hook_event_name"]][0]["hooks"][0]["url"])
        answer = gateway.post(f"{url.path}?{url.query}", payload)
        assert answer.status == 200
        return answer.json

    return Session(post)


def feedback_on(connection, task_id):
    def reported():
        found = published(connection, Topic.FEEDBACK, wire.decode_feedback, task_id)
        return [feedback for feedback in found if feedback.verdict_source == "reported"]

    return eventually(reported)


@pytest.fixture(scope="module")
def gateway(served, tmp_path_factory):
    folder = tmp_path_factory.mktemp("hooks")
    (folder / "policy.toml").write_text("[rules.irreversible-action]\nhold = true\n")
    policy = ("--policy", folder / "policy.toml")
    with GatewayProcess(served.broker, served.prefix, folder / "log", *policy) as process:
        yield process


@pytest.mark.parametrize("kind", CHATS)
async def test_a_looping_agent_is_cued_and_its_verdict_lands_on_the_feedback_topic(kind, served):
    async with inner_speech.connect(kafka_url(served)) as client:
        chat = kind(kind.adapter(client, wait=PATIENT), task_id=kind.__name__)
        assert await chat.say(GOAL, *LOOP, ANSWER, "No such table.") == "No such table."
    assert chat.cued == [3] and client.dropped == {}
    (feedback,) = await asyncio.to_thread(feedback_on, served, kind.__name__)
    assert feedback.cue_id in chat.requests[3].messages[-1][1]
    assert (feedback.rule, feedback.verdict, feedback.delivered) == (
        "repeated-failure",
        "helpful",
        True,
    )


@pytest.mark.parametrize("kind", CHATS)
async def test_a_held_calls_cue_outlives_its_client_and_is_shown_once(kind, served):
    script = Script()
    for first in (True, False):
        async with inner_speech.connect(kafka_url(served), policy=HOLDING) as client:
            chat = kind(kind.adapter(client, wait=PATIENT), task_id=f"held-{kind.__name__}")
            vars(chat.script).update(vars(script))
            if first:
                await chat.say(GOAL, WIPE + ASK)
                script, saved = chat.script, await chat.save()
            else:
                await chat.load(saved)
                await chat.decide(True, ANSWER, "I left it.")
    assert [request.cues for request in chat.requests] == [0, 1, 1]
    (feedback,) = await asyncio.to_thread(feedback_on, served, chat.task_id)
    assert (feedback.rule, feedback.delivered) == ("irreversible-action", True)


def test_claude_code_is_cued_and_its_verdict_lands_on_the_feedback_topic(gateway, served):
    session = session_on(gateway, wait=PATIENT, answers=True)
    session.hook("UserPromptSubmit", prompt=GOAL)
    told = [session.fail() for _ in range(3)]
    assert [MARK in text for text in told] == [False, False, True]
    # The gateway reports a delivery after it has answered, while a real model is still reading.
    eventually(lambda: published(served, Topic.OUTCOMES, wire.decode_outcome, session.id))
    command = told[2].partition("run: ")[2].partition(" WORD")[0]
    assert not session.batch((session.bash(f"{command} accepted helpful"), ""))
    assert session.stop("The module is missing.") == {}
    (feedback,) = feedback_on(served, session.id)
    assert (feedback.rule, feedback.verdict, feedback.delivered) == (
        "repeated-failure",
        "helpful",
        True,
    )


def test_the_gateway_holds_a_call_once_and_grants_one_more_turn(gateway):
    session = session_on(gateway, wait=PATIENT, check_finish=True)
    first, second = (session.hook("PreToolUse", **session.bash("rm -rf /srv/shop")) for _ in "12")
    assert first["hookSpecificOutput"]["permissionDecision"] == "deny" and second == {}
    session.batch((session.bash("pytest"), "Exit code 1\n1 failed, 7 passed in 0.31s"))
    assert session.stop("All tests pass.")["decision"] == "block"
    assert session.stop("All tests pass.", stop_hook_active=True) == {}


def test_every_agent_finishes_when_the_broker_stops_mid_run(own_broker, prefix, tmp_path):
    with own_broker as kafka:
        connection = local_connection(kafka.address, prefix)
        with (
            LocalWorker(connection, tmp_path / "worker.log") as worker,
            GatewayProcess(kafka.address, prefix, tmp_path / "gateway.log") as gateway,
        ):
            worker.wait_until_working(8)
            # Each agent has been at work through Kafka, and is about to act, when Kafka stops.
            midway = threading.Barrier(len(CHATS) + 1, action=kafka.kill, timeout=120)
            outputs = asyncio.run(all_agents(connection, gateway, midway))
    assert outputs == ["Stuck."] * len(CHATS) + [{}]


async def all_agents(connection, gateway, midway):
    def framework(kind):
        def stop_kafka():
            midway.wait()
            return LOOK

        client = inner_speech.connect(kafka_url(connection))
        chat = kind(kind.adapter(client, wait=2, check_finish=True), task_id=kind.__name__)
        try:
            task = client.task(chat.task_id)
            task.phase("connected")
            task.cue(wait=PATIENT)
            assert client.flush(PATIENT)
            output = asyncio.run(chat.say(GOAL, *LOOP, stop_kafka, FAIL, TEST, FAIL, "Stuck."))
            assert not client.flush(0), "Kafka was to be away"
            return output
        finally:
            client.close(0)

    def claude_code():
        session = session_on(gateway, wait=PATIENT)
        assert MARK in [session.fail() for _ in range(3)][-1]
        midway.wait()
        session.post = session_on(gateway, wait=0.2, check_finish=True).post
        assert not session.fail()
        return session.stop("Stuck.")

    agents = [asyncio.to_thread(framework, kind) for kind in CHATS]
    return await asyncio.gather(*agents, asyncio.to_thread(claude_code))
