from contextlib import closing

import pytest

from inner_speech.gateway.access import Access
from inner_speech.gateway.errors import GatewayError
from inner_speech.gateway.server import listen
from tests.gateway.harness import TOKENS, cue_path, failures
from tests.gateway.test_traces import JSON, export, tool_span

RED, BLUE = TOKENS["red"], TOKENS["blue"]
POSTS = ["/v1/events", "/v1/outcomes", "/v1/traces"]
POSTS += [f"/v1/hooks/{agent}" for agent in ("claude-code", "codex", "gemini-cli")]
GETS = ["/v1/tasks/t/cue", "/v1/tasks/t/cues", "/v1/policy"]


def ask(gateway, path, **options):
    if path.startswith(("/v1/tasks", "/v1/policy")):
        return gateway.get(path, **options)
    return gateway.post(path, b"[]", **options)


def fleet_of(access, token):
    return access.caller({"authorization": f"bearer {token}"}, None).fleet


def test_these_tests_cover_every_route_that_needs_a_token(guarded):
    paths = guarded.get("/openapi.json").json["paths"]
    assert {path.replace("{task_id}", "t") for path in paths} == {
        *POSTS,
        *GETS,
        "/health",
        "/livez",
        "/readyz",
        "/metrics",
    }


@pytest.mark.parametrize("path", POSTS + GETS)
def test_a_route_needs_a_token_of_the_fleet_that_it_names(guarded, path):
    for token in None, RED[:-1], RED + "0", "é":
        answer = ask(guarded, path, token=token)
        assert (answer.status, answer.headers["WWW-Authenticate"]) == (401, "Bearer")
    assert ask(guarded, path, headers={"Authorization": f"Basic {RED}"}).status == 401
    assert ask(guarded, f"{path}?fleet=blue", token=RED).status == 403


def test_a_token_cannot_read_or_disturb_another_fleets_task(guarded, backend):
    batch = failures()
    task_id, last = batch[0]["task_id"], batch[-1]["event_id"]
    guarded.post("/v1/events", batch, token=RED)
    cue = guarded.cue(task_id, RED, peek="true", after=last, wait=60).json
    assert cue["fleet"] == "red"

    probe, guess = (guarded.cue(task_id, BLUE, after=name) for name in (last, "no-such-event"))
    assert probe.status == 204
    assert probe.headers["Inner-Speech-Seen"] == guess.headers["Inner-Speech-Seen"]
    rejection = {"type": "cue_status", "status": "rejected", "task_id": task_id}
    rejection["cue_id"] = cue["cue_id"]
    assert guarded.post("/v1/outcomes", rejection | {"fleet": "red"}, token=BLUE).status == 403
    assert guarded.post("/v1/outcomes", rejection, token=BLUE).status == 200
    mixed = guarded.post("/v1/events", [batch[0], batch[1] | {"fleet": "red"}], token=BLUE)
    assert (mixed.status, mixed.json["error"][:16]) == (403, "record 1: fleet:")
    spans = export(tool_span(task_id))
    named = JSON | {"Inner-Speech-Fleet": "red"}
    assert guarded.post("/v1/traces", spans, headers=named, token=BLUE).status == 403
    assert guarded.post("/v1/traces", spans, headers=JSON, token=BLUE).status == 200
    hook = {"session_id": task_id, "hook_event_name": "UserPromptSubmit", "prompt": "Hello"}
    hook["fleet"] = "red"
    assert guarded.post("/v1/hooks/claude-code?wait=60", hook, token=BLUE).json == {}

    events = backend.events(task_id)
    assert {event.event_id for event in events if event.fleet != "blue"} == {
        event["event_id"] for event in batch
    }
    with closing(guarded.begin("GET", cue_path(task_id, "cues"), token=BLUE)) as http:
        assert http.getresponse().readline() == b"retry: 1000\n"
        assert guarded.cue(task_id, RED).json == cue
    said = guarded.output() + guarded.get("/metrics").body.decode()
    assert RED not in said
    assert BLUE not in said


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "rebound.example:8787"},
        {"Host": "localhost.example"},
        {"Origin": "https://page.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_without_tokens_a_web_page_is_refused(gateway, guarded, headers):
    for path in POSTS + GETS:
        assert ask(gateway, path, headers=headers).status == 403
    assert guarded.get(GETS[0], headers=headers, token=RED).status == 204


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:8787", "127.0.0.1", "[::1]", "[::1]:1"])
def test_without_tokens_loopback_is_served_under_any_of_its_names(gateway, host):
    assert gateway.get(GETS[0], headers={"Host": host, "Sec-Fetch-Site": "none"}).status == 204


@pytest.mark.parametrize("host", ["0.0.0.0", "", "::"])
def test_only_loopback_is_listened_on_without_a_token(host):
    with pytest.raises(GatewayError, match="needs a token"):
        listen(host, 0, Access())


def test_a_port_in_use_is_explained():
    with listen("localhost", 0, Access()) as taken, pytest.raises(GatewayError, match="in use"):
        listen("localhost", taken.getsockname()[1], Access())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_tokens_come_from_a_file_and_a_variable(tmp_path, encoding):
    file = tmp_path / "tokens"
    file.write_bytes(f"# Ours\r\n\r\n équipe:a : {RED} \r\n{BLUE}".encode(encoding))
    access = Access(f"x:{'x' * 16}, x:{'y' * 16},", file)
    fleets = [fleet_of(access, token) for token in (RED, BLUE, "x" * 16, "y" * 16)]
    assert fleets == ["équipe:a", "default", "x", "x"]


@pytest.mark.parametrize(
    ("listed", "complaint"),
    [
        ("a:hunter2", "entry 1: write FLEET:TOKEN"),
        (f"a:{RED},b:{RED}", "entry 2: another fleet"),
        (" , ", "holds no token"),
    ],
)
def test_bad_tokens_are_explained_and_not_quoted(listed, complaint):
    with pytest.raises(GatewayError, match=complaint) as raised:
        Access(listed)
    assert "hunter2" not in str(raised.value)
    assert RED not in str(raised.value)


def test_an_empty_or_absent_file_of_tokens_does_not_open_the_gateway(tmp_path):
    with pytest.raises(GatewayError, match="cannot read"):
        Access(None, tmp_path / "tokens")
    (tmp_path / "tokens").touch()
    with pytest.raises(GatewayError, match="holds no token"):
        Access(None, tmp_path / "tokens")
