import gzip
import json
import time
from uuid import uuid4

import pytest
from google.rpc.status_pb2 import Status
from opentelemetry.exporter.otlp.proto.http import Compression
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import (
    ExportTraceServiceRequest,
    ExportTraceServiceResponse,
)
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.trace import StatusCode

from inner_speech import wire
from inner_speech.bus import Topic
from tests.gateway.harness import finish, published
from tests.suite.waiting import eventually

JSON = {"Content-Type": "application/json; charset=utf-8"}
PROTOBUF = {"Content-Type": "application/x-protobuf"}


def genai(task_id):
    return {
        "gen_ai.operation.name": "execute_tool",
        "gen_ai.conversation.id": task_id,
        "gen_ai.tool.name": "bash",
        "gen_ai.tool.call.arguments": json.dumps({"command": "make deploy"}),
    }


def openinference(task_id):
    return {
        "openinference.span.kind": "TOOL",
        "session.id": task_id,
        "tool.name": "bash",
        "input.value": json.dumps({"command": "make deploy"}),
    }


def tool_span(task_id, **more):
    attributes = genai(task_id) | more
    return {
        "traceId": uuid4().hex,
        "spanId": uuid4().hex[:16],
        "name": "execute_tool bash",
        "status": {"code": 2, "message": "connection refused"},
        "attributes": [{"key": k, "value": {"stringValue": v}} for k, v in attributes.items()],
    }


def export(*spans):
    return {"resourceSpans": [{"scopeSpans": [{"spans": list(spans)}]}]}


class TracedAgent:
    """Knows nothing of us but the address that its exporter is given."""

    def __init__(self, url, attributes, **options):
        provider = TracerProvider(shutdown_on_exit=False)
        exporter = OTLPSpanExporter(f"{url}/v1/traces", **options)
        provider.add_span_processor(SimpleSpanProcessor(exporter))
        self.tracer, self.attributes, self.calls = provider.get_tracer("agent"), attributes, 0

    def fail(self, times):
        for _ in range(times):
            with self.tracer.start_as_current_span("bash", attributes=self.attributes) as span:
                span.set_status(StatusCode.ERROR, "connection refused")
            self.calls += 1


@pytest.mark.parametrize(
    ("convention", "compression"),
    [(genai, Compression.Gzip), (openinference, Compression.NoCompression)],
)
def test_an_instrumented_agent_is_cued_and_its_outcome_becomes_feedback(
    gateway, connection, convention, compression
):
    task_id, fleet = uuid4().hex, {"Inner-Speech-Fleet": "traced"}
    TracedAgent(gateway.url, convention(task_id), compression=compression, headers=fleet).fail(3)
    cue = gateway.cue(task_id, wait=60, fleet="traced").json
    assert cue["rule"] == "repeated-failure"
    eventually(lambda: published(connection, Topic.OUTCOMES, wire.decode_outcome, task_id))
    outcome = {"type": "cue_outcome", "task_id": task_id, "cue_id": cue["cue_id"]}
    assert gateway.post("/v1/outcomes?fleet=traced", outcome | {"verdict": "helpful"}).status == 200
    (joined,) = eventually(
        lambda: published(connection, Topic.FEEDBACK, wire.decode_feedback, task_id)
    )
    assert (joined.cue_id, joined.verdict, joined.delivered) == (cue["cue_id"], "helpful", True)


def test_an_export_that_is_sent_again_counts_once(gateway):
    task_id = uuid4().hex
    body = gzip.compress(json.dumps(export(tool_span(task_id))).encode())
    for _ in range(4):
        answer = gateway.post("/v1/traces", body, headers=JSON | {"Content-Encoding": "gzip"})
        assert (answer.status, answer.json) == (200, {})
    for _ in range(2):
        gateway.post("/v1/traces", export(tool_span(task_id)), headers=JSON)
    assert gateway.cue(task_id, wait=60).json["workspace_revision"] == 6


def test_a_bad_span_is_counted_and_the_others_are_taken_redacted(gateway, connection):
    task_id, secret = uuid4().hex, "ghp_" + "a1B2c3D4e5F6" * 3
    good = tool_span(task_id, **{"gen_ai.tool.call.result": secret})
    spans = export(tool_span("x" * 600), good, {"name": "GET /"})
    partly = gateway.post("/v1/traces", spans, headers=JSON).json["partialSuccess"]
    assert partly["rejectedSpans"] == "1"
    assert "task_id" in partly["errorMessage"]
    _, action = published(connection, Topic.EVENTS, wire.decode_event, task_id)
    assert action.output.startswith("REDACTED_")


def test_protobuf_is_answered_in_protobuf(gateway):
    request = ExportTraceServiceRequest()
    span = request.resource_spans.add().scope_spans.add().spans.add()
    for key, value in genai("x" * 600).items():
        span.attributes.add(key=key).value.string_value = value
    answer = gateway.post("/v1/traces", request.SerializeToString(), headers=PROTOBUF)
    assert answer.headers["Content-Type"] == PROTOBUF["Content-Type"]
    assert ExportTraceServiceResponse.FromString(answer.body).partial_success.rejected_spans == 1

    assert gateway.post("/v1/traces", b"", headers=PROTOBUF)[::2] == (200, b"")
    refused = gateway.post("/v1/traces", b"\xff\xff", headers=PROTOBUF)
    assert refused.status == 400
    assert "ExportTraceServiceRequest" in Status.FromString(refused.body).message


@pytest.mark.parametrize(
    ("body", "headers", "status"),
    [
        (b"{", JSON, 400),
        (b"[]", JSON, 400),
        (b'{"resourceSpans": {}}', JSON, 400),
        (b"{}", {}, 415),
    ],
)
def test_a_bad_export_gets_a_status_that_is_not_retried(gateway, body, headers, status):
    answer = gateway.post("/v1/traces", body, headers=headers)
    assert (answer.status, list(answer.json)) == (status, ["message"])


def test_a_slow_export_gets_a_status_that_exporters_retry(another):
    with another(gateway_body_seconds=0.1) as gateway:
        answer = finish(gateway.begin("POST", "/v1/traces", b"{", JSON | {"Content-Length": 2}))
    assert (answer.status, answer.headers["Retry-After"]) == (503, "1")
    assert "to arrive" in answer.json["message"]


def test_parallel_calls_are_one_attempt_though_each_span_has_its_own_export(gateway):
    task_id, now = uuid4().hex, time.time_ns()

    def cue_after(*milliseconds):
        for start, end in milliseconds:
            times = {"startTimeUnixNano": now + start * 10**6, "endTimeUnixNano": now + end * 10**6}
            gateway.post("/v1/traces", export(span := tool_span(task_id) | times), headers=JSON)
        answer = gateway.cue(task_id, after=f"{span['traceId']}:{span['spanId']}:action", wait=60)
        assert answer.headers["Inner-Speech-Seen"] == "true"
        return answer

    assert cue_after((0, 5), (1, 6), (2, 7), (3, 8)).status == 204
    assert "has failed 3 times" in cue_after((9, 10), (10, 11)).json["cue"]
