"""What real servers do, as their providers' documentation has it."""

import json

import pytest

from inner_speech.reflection.models.settings import ModelSettings, ReflectorError
from tests.reflection.scripted import Http, challenge
from tests.reflection.support import ASK, EAGER, FAILURE, OBSERVER_ONLY, START, did

both_apis = pytest.mark.parametrize("api", ["openai", "anthropic"])


def chat(reason, **message):
    choice = {"finish_reason": reason, "message": {"role": "assistant", "content": None} | message}
    return Http(200, json.dumps({"choices": [choice]}).encode())


def messages(reason, *blocks):
    return Http(200, json.dumps({"stop_reason": reason, "content": blocks}).encode())


def bad_request(message, **fields):
    return Http(400, json.dumps({"error": {"message": message, **fields}}).encode())


async def ask(rig, *task_ids):
    for task_id in task_ids:
        rig.send(START, FAILURE, ASK, task_id=task_id)
        await rig.settle()


def thinks(call):
    if call.body["max_tokens"] > 2_000:
        return {"reflection": "", "message_to_worker": "Rest.", "source_refs": call.refs}
    thought = {"type": "thinking", "thinking": "Hm"}
    return messages("max_tokens", thought) if "system" in call.body else chat("length", content="")


@both_apis
async def test_a_model_that_reasons_is_given_the_tokens_for_it(rig, model, caplog, api):
    model.script, rig = thinks, rig(EAGER, api=api)
    rig.send(did("x"))
    await rig.settle()
    assert rig.ended() == {"cut-off": 1, "whisper": 1} and "cut off at 600" in caplog.text


async def test_within_a_limit_that_was_set_it_is_not_paid_for_again_and_again(rig, model, caplog):
    model.script, rig = thinks, rig(OBSERVER_ONLY, reply_tokens=600)
    await ask(rig, *"abcdef")
    assert rig.ended() == {"cut-off": 3, "backing-off": 3} and "--reply-tokens" in caplog.text


@pytest.mark.parametrize(
    ("api", "reply"),
    [
        ("openai", chat("stop", refusal="I cannot help with that.")),
        ("openai", chat("content_filter")),
        ("openai", bad_request("The prompt was filtered.", code="content_filter")),
        ("openai", bad_request("Invalid prompt: it was flagged.", code="invalid_prompt")),
        ("openai", Http(403, b'{"error": {"message": "Your input was flagged"}}')),
        ("anthropic", messages("refusal")),
        ("anthropic", bad_request("Output blocked by content filtering policy")),
    ],
)
async def test_a_declined_prompt_costs_one_call_and_pauses_nobody(rig, model, caplog, api, reply):
    model.script = lambda call: reply if len(model.calls) <= 4 else challenge(call)
    rig = rig(OBSERVER_ONLY, api=api)
    await ask(rig, *"abcde")
    assert (rig.ended(), len(model.calls)) == ({"declined": 4, "challenge": 1}, 5)
    assert "declined" in caplog.text and "schema" in str(model.calls[-1].body)


async def test_one_bad_request_is_not_taken_for_a_schema_that_has_worked(rig, model):
    model.script = lambda call: bad_request("No.") if len(model.calls) == 2 else challenge(call)
    rig = rig(OBSERVER_ONLY)
    await ask(rig, *"abc")
    assert (rig.ended(), len(model.calls)) == ({"refused": 1, "challenge": 2}, 3)


@pytest.mark.parametrize(("given", "calls"), [(None, 3), ("max_completion_tokens", 2)])
async def test_the_token_limit_goes_by_the_name_that_the_server_takes(rig, model, given, calls):
    old = bad_request("'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
    model.script = lambda call: old if "max_tokens" in call.body else challenge(call)
    rig = rig(OBSERVER_ONLY, token_parameter=given)
    await ask(rig, *"ab")
    assert (rig.ended(), len(model.calls)) == ({"challenge": 2}, calls)


@both_apis
async def test_our_extras_are_sent_and_a_providers_headers_are_not(rig, model, monkeypatch, api):
    headers = ("X-Proxy", "Authorization", "X-Api-Key", "User-Agent", "Host", "Anthropic-Version")
    for name in ("OPENAI_CUSTOM_HEADERS", "ANTHROPIC_CUSTOM_HEADERS"):
        monkeypatch.setenv(name, "\n".join(f"{header}: theirs" for header in headers))
    monkeypatch.setenv("OPENAI_ORG_ID", "theirs")
    monkeypatch.setenv("INNER_SPEECH_MODEL_HEADERS", "X-Team: shop\r\n")
    rig = rig(OBSERVER_ONLY, api=api, key="ours", extra='{"reasoning_effort": "low"}')
    await ask(rig, "a")
    (call,) = model.calls
    assert "theirs" not in str(call.headers) and "ours" in str(call.headers)
    assert (call.headers["X-Team"], call.body["reasoning_effort"]) == ("shop", "low")


async def test_content_may_be_a_list_of_parts(rig, model):
    def parts(call):
        text = json.dumps(challenge(call))
        thought = {"type": "thinking", "thinking": [{"type": "text", "text": "{hm}"}]}
        halves = ({"type": "text", "text": half} for half in (text[:9], text[9:]))
        return chat("stop", content=[thought, *halves])

    model.script, rig = parts, rig(OBSERVER_ONLY)
    await ask(rig, "a")
    assert rig.ended() == {"challenge": 1}


@pytest.mark.parametrize("path", ["", "/", "/openai", "/openai/v1/", "/openai/deployments/small"])
@pytest.mark.parametrize("host", ["shop.openai.azure.com", "shop.services.ai.azure.com"])
def test_an_azure_endpoint_gets_its_own_path(host, path):
    assert ModelSettings.load(f"https://{host}{path}", "small").url == f"https://{host}/openai/v1"


@pytest.mark.parametrize(
    "wrong", [{"extra": "[1]"}, {"extra": "{"}, {"extra": {"stream": 1}}, {"token_parameter": "n"}]
)
def test_a_setting_that_cannot_work_is_refused_at_once(model, wrong):
    with pytest.raises(ReflectorError, match="parameter"):
        ModelSettings.load(model.url, "small", **wrong)
