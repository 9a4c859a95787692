"""What holds for every end, in sync and async code: on real Kafka, a worker and the gateway."""

import asyncio
import json
import logging
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path
from uuid import uuid4

import pytest

import inner_speech
from inner_speech.bus import Topic
from inner_speech.client.adapters.courier import Courier
from inner_speech.engine import parse_policy
from inner_speech.protocol import Action
from tests.client.support import PATIENCE, RM, fail_thrice, kafka_url, python, stored, succeed
from tests.gateway.harness import TOKENS, GatewayProcess, Local
from tests.suite.waiting import eventually

HOLD = parse_policy("[rules.irreversible-action]\nhold = true")
ON_KAFKA = [pytest.param(way, marks=pytest.mark.kafka) for way in ("kafka", "http")]


@pytest.fixture(scope="module")
def gateway(served, tmp_path_factory):
    log = tmp_path_factory.mktemp("client") / "gateway.log"
    with GatewayProcess(served.broker, served.prefix, log) as process:
        yield process.url


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def local_gateway(home):
    with Local(home).start(home / "gateway.log") as process:
        yield process.url


@pytest.fixture(scope="module", params=["local", "local-gateway", *ON_KAFKA])
def url(request):
    if request.param == "local-gateway":
        return request.getfixturevalue("local_gateway")
    if request.param == "kafka":
        return kafka_url(request.getfixturevalue("served"))
    return request.getfixturevalue("gateway") if request.param == "http" else "local://"


@pytest.fixture(scope="module")
def speech(url):
    with inner_speech.connect(url) as client:
        yield client
    assert client.dropped == {}


@pytest.fixture
def task(speech):
    return speech.task()


@pytest.fixture(params=["sync", "async"])
def cue_of(request):
    if request.param == "sync":
        return lambda task, wait=PATIENCE: task.cue(wait)
    return lambda task, wait=PATIENCE: asyncio.run(task.acue(wait))


@pytest.fixture
def feedback_of(url, request, caplog):
    caplog.set_level(logging.INFO, "inner_speech.feedback")

    def look(task):
        if url == "local://":
            logged = [r.getMessage() for r in caplog.records if r.name == "inner_speech.feedback"]
            return [each for each in map(json.loads, logged) if each["task_id"] == task.task_id]
        if request.node.callspec.params["url"] == "local-gateway":
            found = Local(request.getfixturevalue("home")).feedback(task.task_id)
        else:
            found = stored(request.getfixturevalue("served"), Topic.FEEDBACK, task.task_id)
        return [each.model_dump() for each in found]

    return lambda task: eventually(
        lambda: [f for f in look(task) if f["verdict_source"] == "reported"]
    )


def test_a_cue_reaches_the_very_next_model_call_and_no_later_one(task, cue_of):
    task.started("Fetch the report")
    fail_thrice(task)
    cue = cue_of(task)
    assert (cue.rule, cue.task_id, cue.workspace_revision) == ("repeated-failure", task.task_id, 7)
    assert cue_of(task) is None
    succeed(task, 1)
    assert cue_of(task) is None


def test_silence_ends_a_wait_as_soon_as_a_cue_would(task, cue_of):
    began = time.monotonic()
    assert cue_of(task) is None
    succeed(task, 2)
    assert cue_of(task) is None
    assert time.monotonic() - began < PATIENCE / 2


def test_a_cue_comes_without_waiting_too(task, cue_of):
    fail_thrice(task)
    assert eventually(lambda: cue_of(task, 0)).rule == "repeated-failure"
    assert cue_of(task) is None


def test_a_wait_sees_events_that_left_before_it_began(connect, url, cue_of):
    client = connect(url)
    task = client.task()
    fail_thrice(task)
    assert client.flush(PATIENCE)
    assert cue_of(task).workspace_revision == 6
    task.intent("bash", RM)
    assert cue_of(task).workspace_revision == 7  # Asking added no event.


def test_a_cue_is_only_for_its_own_fleet_task_and_agent(speech, task, cue_of):
    scout = task.agent("scout")
    fail_thrice(scout)
    others = (
        task,
        task.agent("clerk"),
        speech.task(agent_id="scout"),
        speech.task(task.task_id, "scout", fleet="other"),
    )
    assert [cue_of(other) for other in others] == [None] * 4
    assert cue_of(speech.task(task.task_id, "scout")).agent_id == "scout"


def test_a_large_parallel_batch_does_not_outrun_a_cue(task, cue_of):
    fail_thrice(task)
    succeed(task, 30, batch_id="batch-1")
    assert cue_of(task).rule == "repeated-failure"


@pytest.mark.parametrize(
    "move_on",
    [
        lambda task: task.action("fetch_report", {"id": 8}, "ok", "the report"),
        lambda task: succeed(task, 30),
        lambda task: task.finished("failure"),
    ],
    ids=["its condition is met", "many attempts follow", "the task finishes"],
)
def test_a_cue_that_the_task_has_left_behind_is_not_delivered(task, cue_of, move_on):
    fail_thrice(task)
    move_on(task)
    assert cue_of(task) is None


def test_nor_is_it_delivered_to_a_caller_who_does_not_wait(task, cue_of, monkeypatch):
    for limit in (
        "asking.FETCH_SECONDS",
        "ends.http.CATCH_UP_SECONDS",
        "ends.kafka.CATCH_UP_SECONDS",
    ):
        monkeypatch.setattr(f"inner_speech.client.{limit}", PATIENCE)
    fail_thrice(task)
    assert Courier(task).cue(PATIENCE, ())  # At hand, and not delivered.
    task.action("fetch_report", {"id": 8}, "ok", "the report")
    assert cue_of(task, 0) is None


def test_the_newest_cue_comes_first(task, cue_of):
    fail_thrice(task)
    task.intent("bash", RM)
    rules = [cue_of(task).rule, cue_of(task).rule, cue_of(task)]
    assert rules == ["irreversible-action", "repeated-failure", None]


@pytest.mark.parametrize(
    ("answer", "status"),
    [("accept", "accepted"), ("reject", "rejected"), ("defer", "deferred"), ("satisfied",) * 2],
)
def test_delivery_answer_and_verdict_land_in_the_feedback(task, feedback_of, answer, status):
    fail_thrice(task)
    cue = task.cue(PATIENCE)
    getattr(task, answer)()
    task.outcome(cue.cue_id, "helpful", action_taken="read the error")
    (feedback,) = feedback_of(task)
    assert (feedback["cue_id"], feedback["status"]) == (cue.cue_id, status)
    assert (feedback["delivered"], feedback["verdict"]) == (True, "helpful")
    assert feedback["action_taken"] == "read the error"


def test_every_kind_of_event_is_applied(task, cue_of):
    task.started("Ship it", success_criteria=["It ships"], constraints="Do not force push")
    task.message("assistant", "On it.")
    task.intent("ls", {}, call_id=uuid4(), reversible=True, depends_on=[])
    task.action("ls", {}, "ok", ["a", "b"])
    task.plan([("Look", "done"), {"text": "Ship", "status": "pending"}])
    task.item("evidence", "e-1", "It builds", status="confirmed", as_of=datetime.now(UTC))
    task.claim("It builds", "high", evidence_refs=["evidence:e-1"])
    task.council([("a", "ship", "it builds"), ("b", "wait", "it is Friday")])
    task.phase("release")
    task.handoff("Ship it. It ships. Do not force push.")
    task.waiting("review")
    task.finished()
    task.intent("bash", RM)
    assert cue_of(task).workspace_revision == 13


def test_a_ready_made_record_sent_twice_counts_once(speech, task, cue_of):
    failure = {"task_id": task.task_id, "tool": "make", "status": "error", "output": "no rule"}
    for event_id in ("e-1", "e-1", "e-2", "e-2"):
        speech.publish(Action(**failure, event_id=event_id))
    assert cue_of(task) is None
    speech.publish({"type": "action", **failure})
    assert cue_of(task).workspace_revision == 3


@pytest.mark.parametrize("task_id", ["a/b?c=d#e f%2F", "..", "täsk-\U0001f600", "x" * 2_000, 7])
def test_any_task_id_will_do(speech, task_id):
    task = speech.task(task_id, agent_id="a&b=c")
    fail_thrice(task)
    assert task.cue(PATIENCE).task_id == task.task_id


@pytest.mark.slow
def test_no_value_is_too_strange_to_report(task, cue_of):
    cyclic = {"items": []}
    cyclic["items"].append(cyclic)
    deep = []
    for _ in range(5_000):
        deep = [deep]
    values = [
        object(),
        cyclic,
        deep,
        {"path": Path("x"), (1, 2): {3}, "raw": b"\xff", "lock": threading.Lock()},
        {"ratio": float("nan"), "count": 10**5_000},
        {"\ud800": "half a pair: \udc00, and \0"},
        {"content": "x" * 20_000_000},
        list(range(1_000_000)),
        ["x" * 1_000_000] * 1_000,
        [f"{n} " * 30_000 for n in range(10, 90)],
    ]
    for number, value in enumerate(values):
        task.action(f"tool_{number}", value, "ok", value)
    task.intent("bash", RM)
    assert cue_of(task).workspace_revision == len(values) + 1


def test_arguments_are_as_they_were_at_the_call(task, cue_of):
    args = {"command": ["rm", "-rf", "/var/lib/reports"]}
    task.intent("bash", args)
    args["command"][:] = ["ls"]
    assert cue_of(task).rule == "irreversible-action"


def test_an_invalid_event_is_counted_and_holds_nothing_up(connect, url, cue_of, caplog):
    client = connect(url)
    task = client.task()
    fail_thrice(task)
    task.action("make", {}, "exploded")
    began = time.monotonic()
    assert cue_of(task).rule == "repeated-failure"
    assert time.monotonic() - began < PATIENCE / 2
    assert client.dropped == {"invalid": 1}
    assert "status" in caplog.text


def test_the_advice_of_the_local_check_does_not_come_again(task, cue_of, feedback_of):
    advice = task.check("bash", RM)
    assert (advice.cue.rule, advice.hold) == ("irreversible-action", False)
    assert cue_of(task) is None
    task.outcome(advice.cue, "helpful")
    assert [(f["cue_id"], f["delivered"]) for f in feedback_of(task)] == [(advice.cue.cue_id, True)]


def test_a_held_call_goes_ahead_when_it_is_made_again(connect, url, cue_of):
    task = connect(url, policy=HOLD).task()
    assert task.check("bash", RM).hold
    assert cue_of(task) is None
    assert task.check("bash", RM) is None
    assert cue_of(task) is None


def test_threads_share_a_client_and_each_cue_goes_to_one_of_them(speech):
    tasks = [speech.task() for _ in range(8)]
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(fail_thrice, tasks))
        cues = list(pool.map(lambda task: task.cue(PATIENCE), sorted(tasks * 3, key=id)))
    assert sorted(cue.task_id for cue in cues if cue) == sorted(task.task_id for task in tasks)


async def test_many_agents_wait_at_once_on_one_loop(connect, url):
    async def agent(task):
        fail_thrice(task)
        return (await task.acue(PATIENCE)).task_id == task.task_id

    async with connect(url) as client:
        assert await asyncio.gather(*(agent(client.task()) for _ in range(100))) == [True] * 100
        assert await client.aflush(PATIENCE)
    assert client.dropped == {}


def test_a_token_gives_a_client_its_fleet_and_no_other(connect, served, tmp_path):
    tokens = f"red:{TOKENS['red']}"
    with GatewayProcess(
        served.broker, served.prefix, tmp_path / "log", gateway_tokens=tokens
    ) as gateway:
        client = connect(gateway.url, token=TOKENS["red"])
        client.task(fleet="blue").phase("one")
        task = client.task()
        fail_thrice(task)
        assert task.cue(PATIENCE).fleet == "red"
        assert task.check("bash", RM) and task.cue(PATIENCE) is None
        assert client.dropped == {"refused": 1}


@pytest.mark.slow
def test_the_example_runs_and_faust_is_never_imported(url):
    example = Path(__file__).parents[2] / "examples" / "plain_client.py"
    code = f"import runpy, sys; runpy.run_path({str(example)!r}); assert 'faust' not in sys.modules"
    run = python("-c", code, url=url)
    assert run.returncode == 0, run.stderr
    assert run.stdout.count("<inner-speech-cue") == 1


@pytest.mark.parametrize("hours", [-7, 7])
def test_an_agent_gets_its_cue_whatever_its_clock_says(url, connect, monkeypatch, hours):
    true_time = time.time

    class Wrong(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.fromtimestamp(time.time(), tz)

    monkeypatch.setattr(time, "time", lambda: true_time() + 3600 * hours)
    for name, module in list(sys.modules.items()):
        if name.startswith("inner_speech.client") and vars(module).get("datetime") is datetime:
            monkeypatch.setattr(module, "datetime", Wrong)
    task = connect(url).task()
    assert task.cue() is None  # It begins to read before it can know the time.

    fail_thrice(task)

    cue = task.cue(PATIENCE)
    assert cue.rule == "repeated-failure"
    assert cue.created_at.timestamp() == pytest.approx(time.time(), abs=2 * PATIENCE)
