import gzip
import json
import socket

import pytest

from inner_speech import wire
from inner_speech.gateway.heads import HEAD_BYTES
from inner_speech.gateway.settings import BATCH_RECORDS, BODY_BYTES
from inner_speech.sandbox.processes import LOOPBACK
from tests.gateway.harness import failures

GZIP = {"Content-Encoding": "gzip"}


def stored(backend, batch):
    return backend.events(batch[0]["task_id"])


def lines(batch, end="\n"):
    return "".join(json.dumps(record) + end for record in batch)


@pytest.mark.parametrize(
    ("write", "headers"),
    [
        (lambda batch: batch, {}),
        (lambda batch: json.dumps(batch, indent=2).encode("utf-8-sig"), {}),
        (lambda batch: json.dumps(batch).encode("utf-16"), {}),
        (lambda batch: lines(batch, "\r\n\r\n").encode("utf-8-sig"), {}),
        (lambda batch: gzip.compress(json.dumps(batch).encode()), GZIP),
        (lambda batch: b"".join(gzip.compress(lines([r]).encode()) for r in batch), GZIP),
        (lambda batch: (lines([record]).encode() for record in batch), {}),
    ],
    ids=["array", "marked", "utf-16", "lines", "gzip", "gzip-members", "chunked"],
)
def test_what_is_acknowledged_is_kept_in_order(gateway, backend, write, headers):
    batch = failures(3)
    answer = gateway.post("/v1/events", write(batch), headers=headers)
    assert (answer.status, answer.json) == (200, {"accepted": 3})
    assert stored(backend, batch) == [wire.parse_input(record) for record in batch]


def test_one_record_and_an_empty_batch_are_taken(gateway):
    assert gateway.post("/v1/events", failures(1)[0]).json == {"accepted": 1}
    assert gateway.post("/v1/events?wait=30", []).json == {"accepted": 0, "seen": True}


def test_a_bad_record_is_named_and_none_of_its_batch_is_taken(gateway, backend):
    batch = failures(5)
    batch[1]["status"] = "hunter2"
    batch[3]["output"] = "cut in an emoji \ud83d"
    batch[4] = {"type": "cue_delivered", "task_id": "t", "cue_id": "c"}
    answer = gateway.post("/v1/events", batch)
    assert (answer.status, answer.json["accepted"]) == (422, 0)
    named = [(bad["index"], bad["reason"].split(":")[0]) for bad in answer.json["records"]]
    assert named == [(1, "status"), (3, "output"), (4, "type")]
    assert answer.json["error"].startswith("record 1: status: must be")
    assert answer.json["error"].endswith("(and 2 more); none of the 5 records was taken")
    assert b"hunter2" not in answer.body
    assert stored(backend, batch) == []


def test_a_broken_line_is_named(gateway):
    answer = gateway.post("/v1/events", (lines(failures(2)) + '{"type": "act').encode())
    assert [(bad["index"], bad["cause"]) for bad in answer.json["records"]] == [(2, "broken-json")]


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"", {}, 400),
        (b'{"task_id": ', {}, 400),
        (b"\xff\x00\xfe", {}, 400),
        (b"[" * 100_000, {}, 400),
        (b"null", {}, 422),
        (b"[[]]", {}, 422),
        (b"{}", GZIP, 400),
        (gzip.compress(b"[]")[:-3], GZIP, 400),
        (b"[]", {"Content-Encoding": "br"}, 415),
    ],
    ids=range(9),
)
def test_a_body_that_holds_no_records_is_refused(gateway, body, headers, status):
    answer = gateway.post("/v1/events", body, headers=headers)
    assert answer.status == status
    assert answer.json["error"]


@pytest.mark.parametrize("path", ["/v1/events", "/v1/outcomes", "/v1/traces"])
def test_an_oversized_body_is_refused_however_it_is_sent(gateway, path):
    plain, megabyte = {"Content-Type": "application/json"}, b" " * 2**20
    bomb = gzip.compress(megabyte) * 512
    assert gateway.post(path, b" " * (BODY_BYTES + 1), headers=plain).status == 413
    assert gateway.post(path, (megabyte for _ in range(17)), headers=plain).status == 413
    assert gateway.post(path, bomb, headers=plain | GZIP).status == 413
    assert gateway.metric("pending_bytes") == 0


def test_headers_have_a_limit(gateway):
    with socket.create_connection((LOOPBACK, gateway.port), timeout=20) as endless:
        endless.sendall(b"GET /health HTTP/1.1\r\nX: ".ljust(HEAD_BYTES + 1, b"x"))
        assert endless.recv(12) == b"HTTP/1.1 400"
    assert gateway.get("/health", headers={"X": "x" * (HEAD_BYTES - 1024)}).status == 200


def test_a_batch_has_a_limit(gateway):
    assert gateway.post("/v1/events", [{}] * (BATCH_RECORDS + 1)).status == 413


def test_secrets_are_masked_and_a_huge_output_is_trimmed(gateway, backend):
    secret = "ghp_" + "a1B2c3D4e5F6" * 3
    batch = failures(1, output=f"token {secret}\n" + "a line of the log\n" * 300_000 + "the end")
    assert gateway.post("/v1/events", batch).status == 200
    (event,) = stored(backend, batch)
    assert event.output.startswith("token REDACTED_")
    assert event.output.endswith("the end")
    assert len(event.output) < 100_000

    verdict = {"type": "cue_outcome", "cue_id": "c", "verdict": "neutral", "outcome": secret}
    assert gateway.post("/v1/outcomes", verdict | {"task_id": event.task_id}).status == 200
    (outcome,) = backend.outcomes(event.task_id)
    assert outcome.outcome.startswith("REDACTED_")
