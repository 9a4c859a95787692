"""Whatever a server does, the rule's own cue goes out, once."""

import json
import logging
import time
from email.utils import formatdate

import pytest

from inner_speech.reflection.models import replies
from inner_speech.reflection.models.client import CircuitBreaker
from inner_speech.reflection.models.settings import ModelSettings, ReflectorError
from tests.reflection.scripted import DROP, HANG, Http, challenge
from tests.reflection.support import ASK, EAGER, FAILURE, OBSERVER_ONLY, START, WHOLE, did

both_apis = pytest.mark.parametrize("api", ["openai", "anthropic"])
KEY = "kq-51c7e0d2b9"

FAULTS = {
    "prose": (lambda call: "I would check the route.", "malformed"),
    "cut off": (lambda call: json.dumps(challenge(call))[:90], "malformed"),
    "nested": (lambda call: '{"cue":' + "[" * 50_000, "malformed"),
    "wrong type": (lambda call: challenge(call, cue=["a"]), "malformed"),
    "no re-entry": (lambda call: challenge(call, reentry_action="ponder"), "malformed"),
    "no frame": (lambda call: challenge(call, current_frame=""), "malformed"),
    "invented": (lambda call: challenge(call, source_refs=["event:2", "event:9"]), "invented-refs"),
    "unsourced": (lambda call: challenge(call, source_refs=[]), "unsourced"),
    "the user": (lambda call: challenge(call, cue="The user is angry."), "about-the-user"),
    "html": (lambda call: Http(200, b"<html>"), "malformed"),
    "other json": (lambda call: Http(200, b'{"choices": [], "content": 1}'), "malformed"),
    "huge": (lambda call: challenge(call, cue="x" * 2_000_000), "malformed"),
    "hang": (lambda call: HANG, "timeout"),
    "drop": (lambda call: DROP, "unavailable"),
    "torn": (lambda call: Http(200, b"{", {"Content-Length": 99}), "unavailable"),
    "429": (lambda call: Http(429), "throttled"),
    "529": (lambda call: Http(529), "unavailable"),
    "401": (lambda call: Http(401, json.dumps({"error": KEY}).encode()), "refused"),
    "redirect": (lambda call: Http(307, headers={"Location": "/elsewhere"}), "refused"),
}


@both_apis
@pytest.mark.parametrize("fault", FAULTS)
async def test_the_rules_own_cue_goes_out_after_one_call(rig, model, caplog, api, fault):
    model.script, result = FAULTS[fault]
    rig = rig(OBSERVER_ONLY, api=api, key=KEY, timeout=1 if fault == "hang" else 60)
    rig.send(START, FAILURE, ASK)
    with caplog.at_level(logging.DEBUG, "inner_speech"):
        await rig.settle()
    assert [(cue.rule, cue.model) for cue in rig.cues] == [("another-perspective", None)]
    assert rig.ended() == {result: 1} and len(model.calls) <= 1
    assert KEY not in caplog.text + repr(rig.results) + repr(rig.model.settings)


def test_a_reply_keeps_no_part_of_a_secret_wherever_it_is_cut():
    for place in range(1_500, 1_700, 3):
        said = {"next_step": f"{'See':{place}}postgres://app:q7Zt4Lm9Xw2Rb8Kd@db/shop"}
        assert "q7Zt" not in replies.suggestion(json.dumps(said), []).next_step


@both_apis
async def test_a_reply_is_unwrapped_bounded_scrubbed_and_counted(rig, model, api):
    wordy = "Use password=hunter2hunter2\x1b[2J " + "and again " * 500
    model.script = lambda call: (
        f"<think>{{hm}}</think>```json\n{json.dumps(challenge(call, cue=wordy))}\n```"
    )
    rig = rig(OBSERVER_ONLY, api=api, key=KEY)
    rig.send(START, FAILURE, ASK)
    await rig.settle()
    (cue,), (call,) = rig.cues, model.calls
    assert cue.model and len(cue.cue) <= 400 and cue.cue.isprintable() and "hunter2" not in cue.cue
    assert KEY in str(call.headers)
    labels = {"fleet": "default", "role": "observer", "direction": "input"}
    assert rig.metrics.registry.get_sample_value("inner_speech_model_tokens_total", labels) == 700


@both_apis
@pytest.mark.parametrize("as_date", [False, True])
async def test_retry_after_is_kept_to_and_nothing_piles_up(rig, model, api, as_date):
    after = formatdate(time.time() + 600, usegmt=True) if as_date else "600"
    model.script = lambda call: Http(429, headers={"Retry-After": after})
    rig = rig(WHOLE, api=api)
    rig.send(did("x"), agent_id="ada")
    await rig.settle()
    for number in range(50):
        rig.send(START, FAILURE, ASK, task_id=f"t{number}", agent_id="ada")
        await rig.settle()
    assert (len(model.calls), len(rig.cues), len(rig.agents.waiting())) == (1, 50, 1)
    allowed = [rig.model.breaker.allows(time.monotonic() + later, 0) for later in (500, 601)]
    assert allowed == [False, True]


def test_pauses_grow_to_a_minute_and_end_with_one_call_at_a_time():
    backoff, now, pauses = CircuitBreaker(), 0, []
    for _ in range(9):
        pauses.append(backoff.failed(now, float("nan")))
        now += pauses[-1] + 0.001
    assert pauses[:6] == sorted(pauses[:6]) and pauses[0] <= 1.25 and 60 <= pauses[-1] <= 75
    assert [backoff.allows(now, running) for running in (0, 1)] == [True, False]
    backoff.worked()
    assert backoff.allows(now, 3)


@both_apis
async def test_a_server_that_takes_no_schema_is_asked_without_one(rig, model, api):
    schema = {"response_format", "output_config"}
    model.script = lambda call: Http(400) if schema & call.body.keys() else challenge(call)
    rig = rig(OBSERVER_ONLY, api=api)
    for task_id in "ab":
        del model.calls[:]
        rig.send(START, FAILURE, ASK, task_id=task_id)
        await rig.settle()
    assert (rig.ended(), len(model.calls)) == ({"challenge": 2}, 1)


async def test_a_prompt_shrinks_to_fit_a_small_context(rig, model):
    full = Http(400, b'{"error": {"message": "the request exceeds the available context size"}}')
    model.script = lambda call: full if len(call.user) > 2_000 else challenge(call)
    rig = rig(OBSERVER_ONLY)
    rig.send(START, *(did(f"{number} " * 90) for number in range(30)), FAILURE, ASK)
    await rig.settle()
    assert rig.ended() == {"challenge": 1} and len(model.calls) > 1


async def test_stopping_releases_every_held_cue(rig, model):
    model.script = lambda call: HANG
    rig = rig(OBSERVER_ONLY, concurrency=1)
    for task_id in "abc":
        rig.send(START, FAILURE, ASK, task_id=task_id)
    rig.turn()
    await rig.producers.stop()
    assert sorted((cue.task_id, cue.model) for cue in rig.cues) == [(t, None) for t in "abc"]


@both_apis
async def test_a_providers_key_goes_to_no_other_server(rig, model, monkeypatch, api):
    for name in ("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, KEY)
    rig = rig(EAGER, api=api)
    rig.send(did("x"))
    await rig.settle()
    assert KEY not in str(model.calls[0].headers)


@pytest.mark.parametrize(
    "url",
    [
        *(None, "127.0.0.1:80", f"http://127.0.0.1/?key={KEY}"),
        *(f"http://a:{KEY}@127.0.0.1", f"http://:{KEY}@127.0.0.1"),
    ],
)
def test_there_is_no_default_model_and_a_bad_url_is_not_quoted(url):
    with pytest.raises(ReflectorError, match="URL") as raised:
        ModelSettings.load(url, "small")
    assert KEY not in str(raised.value)
