from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import get_args
from uuid import uuid4

import pytest
from confluent_kafka import Producer

from inner_speech import wire
from inner_speech.bus import Topic
from inner_speech.gateway.settings import BODY_BYTES
from inner_speech.protocol.policy_versions import Origin, PolicyVersion
from tests.gateway.harness import published
from tests.suite.waiting import eventually

PATH = "/v1/hooks/claude-code"


def failed_call(session, error="Exit code 2\nconnection refused"):
    return {
        "session_id": session,
        "hook_event_name": "PostToolUseFailure",
        "tool_name": "Bash",
        "tool_input": {"command": "make deploy"},
        "tool_use_id": uuid4().hex,
        "error": error,
    }


def deletion():
    call = {"hook_event_name": "PreToolUse", "tool_input": {"command": "rm -rf /srv/data"}}
    return failed_call(uuid4().hex) | call


def test_the_hook_that_earns_a_cue_is_answered_with_it(gateway):
    session = uuid4().hex
    answers = [gateway.post(f"{PATH}?wait=60", failed_call(session)).json for _ in range(4)]
    assert [bool(answer) for answer in answers] == [False, False, True, False]
    assert "<inner-speech-cue" in answers[2]["hookSpecificOutput"]["additionalContext"]


def test_a_hold_needs_the_fleets_grant_in_the_policy_in_force(another, connection, tmp_path):
    def is_held(fleet):
        answer = gateway.post(f"{PATH}?wait=60&fleet={fleet}", deletion()).json
        return "permissionDecision" in answer["hookSpecificOutput"]

    policy = tmp_path / "policy.toml"
    policy.write_text("[fleets.careful.rules.irreversible-action]\nhold = true\n")
    version = PolicyVersion(
        version=1,
        origin=get_args(Origin)[0],
        author="test",
        reason="hold deletions",
        published_at=datetime.now(UTC),
        text="[fleets.governed.rules.irreversible-action]\nhold = true\n",
    )
    producer = Producer({"bootstrap.servers": connection.broker})
    with another("--policy", policy) as gateway:
        assert (is_held("careful"), is_held("governed")) == (True, False)
        producer.produce(connection.name(Topic.POLICY), wire.to_avro(version), b"1", partition=0)
        assert producer.flush(60) == 0
        eventually(lambda: is_held("governed"))
        assert not is_held("careful")


def test_of_hooks_that_run_side_by_side_the_hold_goes_to_its_own(another, tmp_path):
    def answer(hook):
        return str(gateway.post(f"{PATH}?wait=60&fleet=governed", hook).json)

    policy = tmp_path / "policy.toml"
    policy.write_text("[fleets.governed.rules.irreversible-action]\nhold = true\n")
    with another("--policy", policy) as gateway, ThreadPoolExecutor(4) as pool:
        eventually(lambda: "permissionDecision" in answer(deletion()))
        for _ in range(20):
            harmful = deletion()
            looks = ({"tool_input": {"command": f"ls {n}"}, "tool_use_id": n} for n in "abc")
            own, *others = pool.map(answer, [harmful, *(harmful | each for each in looks)])
            assert "permissionDecision" in own and others == ["{}"] * 3


def test_a_hook_is_redacted(gateway, connection):
    session = uuid4().hex
    gateway.post(f"{PATH}?wait=60", failed_call(session, "ghp_" + "a1B2c3D4e5F6" * 3))
    (action,) = published(connection, Topic.EVENTS, wire.decode_event, session)
    assert action.output.startswith("REDACTED_")


@pytest.mark.parametrize(
    ("query", "body", "problem"),
    [
        ("", b"{", "not JSON"),
        ("", b"[]", "session_id"),
        ("", b" " * (BODY_BYTES + 1), "bytes"),
        ("?wait=soon", b"{}", "wait"),
    ],
    ids=["broken", "no-hook", "oversized", "bad-parameter"],
)
def test_trouble_is_answered_with_nothing_and_named_in_a_header(gateway, query, body, problem):
    answer = gateway.post(PATH + query, body)
    assert (answer.status, answer.json) == (200, {})
    assert problem in answer.headers["Inner-Speech-Problem"]
