import pytest
from jsonschema import Draft202012Validator

from inner_speech import wire
from inner_speech.sandbox import fleet
from tests.gateway.harness import failures
from tests.suite.waiting import eventually

CUE = "/v1/tasks/{task_id}/cue"


@pytest.fixture(scope="module")
def document(gateway):
    return gateway.get("/openapi.json").json


def fits(document, described, value):
    schema = described["content"]["application/json"]["schema"]
    return Draft202012Validator(document | schema).is_valid(value)


def test_it_describes_the_events_that_are_taken(document):
    body = document["paths"]["/v1/events"]["post"]["requestBody"]
    events = [wire.json_text.parse_record(wire.to_json(e)) for e in fleet.generate(tasks=3)]
    assert fits(document, body, events)
    assert fits(document, body, events[0])
    assert not fits(document, body, {"task_id": "t"})
    assert not fits(document, body, failures(status="fine"))


def test_it_describes_the_answers_that_are_given(gateway, document):
    batch = failures()
    answers = [
        ("/v1/events", "post", gateway.post("/v1/events?wait=60", batch)),
        ("/v1/events", "post", gateway.post("/v1/events", [{}])),
        ("/v1/outcomes", "post", gateway.post("/v1/outcomes", b"{")),
        ("/v1/traces", "post", gateway.post("/v1/traces", b"{}")),
        (CUE, "get", gateway.cue(batch[0]["task_id"])),
        (CUE, "get", gateway.cue("x" * 513)),
        ("/health", "get", gateway.get("/health")),
    ]
    assert [answer.status for *_, answer in answers] == [200, 422, 400, 415, 200, 422, 200]
    for path, method, answer in answers:
        described = document["paths"][path][method]["responses"][str(answer.status)]
        assert fits(document, described, answer.json)


def test_it_asks_for_a_token_only_if_the_gateway_does(document, guarded):
    assert document["security"] == []
    assert guarded.get("/openapi.json").json["security"] == [{"token": []}]


def test_there_is_no_page_and_a_wrong_method_is_explained(gateway):
    assert {gateway.get(path).status for path in ("/", "/docs", "/redoc")} == {404}
    answer = gateway.get("/v1/events")
    assert (answer.status, answer.headers["Allow"]) == (405, "POST")


def test_metrics_count_by_route_and_hold_nothing_that_a_caller_chose(gateway):
    def counts():
        return (
            gateway.metric("records_total", type="action"),
            gateway.metric("requests_total", route="get_cue", status="204"),
            gateway.metric("requests_total", route="none", status="404"),
        )

    actions, silences, strays = counts()
    gateway.post("/v1/events", failures(2, "chosen", fleet="chosen"))
    gateway.cue("chosen")
    gateway.get("/chosen")
    eventually(lambda: counts() == (actions + 2, silences + 1, strays + 1))
    # The engine's own metrics name a bounded number of fleets, as a worker's do.
    lines = gateway.get("/metrics").body.replace(b'fleet="chosen"', b"").splitlines()
    assert not [line for line in lines if b"chosen" in line]
    assert gateway.samples().by("gateway_records_total", "fleet").keys() == {""}
