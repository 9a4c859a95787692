"""How the HTTP end takes answers that the real gateway gives only under strain."""

import json
import threading

import pytest

from inner_speech import wire
from tests.client.support import PATIENCE, a_cue
from tests.redaction.test_secrets import RANDOM
from tests.suite.waiting import eventually


def send(client, names):
    for name in names:
        client.task("t").phase(name)
    assert client.flush(PATIENCE)


def test_records_go_in_batches_in_order_with_the_token(connect, server):
    names = [str(number) for number in range(1_000)]
    send(connect(f"{server.url}/behind/a/proxy/", token="s3cret"), names)
    assert server.accepted() == names
    assert len(server.requests) < 100
    assert {request.path for request in server.requests} == {"/behind/a/proxy/v1/events"}
    assert {request.headers["Authorization"] for request in server.requests} == {"Bearer s3cret"}


@pytest.mark.slow
@pytest.mark.parametrize("status", [429, 503])
def test_retry_after_is_obeyed_and_the_same_records_go_again(connect, server, status):
    server.answer = lambda _: (
        (200, {}, b"") if server.requests else (status, {"Retry-After": "1"}, b"")
    )
    send(connect(server.url), ["a"])
    first, second = server.requests
    assert second.records == first.records
    assert second.at - first.at >= 1


@pytest.mark.parametrize("status", [307, 401, 404, 500])
def test_records_are_kept_through_any_other_refusal(connect, server, status, caplog):
    moved = {"Location": f"{server.url}/elsewhere"}
    server.answer = lambda _: (200, {}, b"") if server.requests else (status, moved, b"<html>")
    client = connect(server.url, token="s3cret")
    send(client, ["a"])
    assert (server.accepted(), client.dropped) == (["a"], {})
    assert {request.path for request in server.requests} == {"/v1/events"}
    assert f"answered {status}" in caplog.text and "s3cret" not in caplog.text


def test_a_gateway_that_can_take_only_so_much_in_time_is_sent_less(connect, server):
    server.answer = lambda records: (503 if len(records) > 60 else 200, {}, b"")
    names = [str(number) for number in range(400)]
    send(connect(server.url), names)
    assert server.accepted() == names


@pytest.mark.parametrize("names_it", [True, False])
def test_only_the_record_that_is_refused_is_dropped(connect, server, names_it):
    def answer(records):
        bad = [{"index": n} for n, record in enumerate(records) if record["name"] == "bad"]
        if not bad:
            return 200, {}, b""
        return (422, {}, json.dumps({"records": bad}).encode()) if names_it else (413, {}, b"")

    server.answer = answer
    client = connect(server.url)
    send(client, ["a", "b", "bad", "c", "d"])
    assert (server.accepted(), client.dropped) == (["a", "b", "c", "d"], {"refused": 1})


def test_records_that_are_refused_by_name_do_not_make_requests_smaller(connect, server):
    queued = threading.Event()

    def answer(records):
        if records[0]["name"] == "bad":
            return 422, {}, b'{"records": [{"index": 0}]}'
        queued.wait(PATIENCE)
        return 200, {}, b""

    server.answer = answer
    client = connect(server.url)
    send(client, ["bad"])
    for number in range(200):
        client.task("t").phase(str(number))
    queued.set()
    assert client.flush(PATIENCE)
    assert len(server.accepted()) == 200 and len(server.requests) <= 3


@pytest.mark.parametrize(
    "body", [b"<html>Sign in</html>", b'{"cue": 1}', b"x" * 5_000_000], ids=len
)
def test_an_answer_that_is_no_cue_is_silence(connect, server, body):
    server.answer = lambda _: (200, {}, body)
    assert connect(server.url).task().cue(PATIENCE) is None
    assert sum("/cue?" in request.path for request in server.requests) == 1


def test_cues_still_come_from_an_engine_that_is_too_far_behind_to_wait_for(connect, server):
    server.answer = lambda _: (200, {}, wire.to_json(a_cue()))
    task = connect(server.url).task("t")
    task.phase("one")
    assert task.cue(0.01) is None
    assert eventually(lambda: task.cue(0.01)).cue_id == "cue-1"


@pytest.mark.parametrize("before", [0, 280])
def test_no_secret_is_logged_from_what_a_proxy_answers(connect, server, caplog, before):
    refusal = json.dumps({"error": f"{'':{before}}bad Bearer {RANDOM}"}).encode()
    server.answer = lambda _: (200, {}, b"") if server.requests else (401, {}, refusal)
    send(connect(server.url, token=RANDOM), ["a"])
    assert "bad Bearer REDACTED" in caplog.text and RANDOM[:6] not in caplog.text
