import pytest

from tests.formats import test_chat
from tests.formats.support import convert, lines, pick, types

ASK = {"role": "user", "content": "Build it."}
DONE = {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "No."}]}


def call(call_id):
    return {"type": "shell_call", "call_id": call_id, "action": {"commands": ["make"]}}


def result(call_id):
    output = [{"stderr": "no rule", "outcome": {"type": "exit", "exit_code": 2}}]
    return {"type": "shell_call_output", "call_id": call_id, "output": output}


def response(name, *output, **more):
    thought = {"type": "reasoning", "id": f"rs_{name}", "summary": []}
    return {"id": name, "object": "response", "output": [thought, *output], **more}


def log(*requests, prefix=""):
    outputs = (call(f"{prefix}a"), call(f"{prefix}b"), DONE)
    return [
        {"request": request, "response": response(f"{prefix}r{number}", output)}
        for number, (request, output) in enumerate(zip(requests, outputs, strict=True))
    ]


def chained(prefix=""):
    return log(
        {"input": ASK["content"]},
        {"input": [result(f"{prefix}a")], "previous_response_id": f"{prefix}r0"},
        {"input": [result(f"{prefix}b")], "previous_response_id": f"{prefix}r1"},
        prefix=prefix,
    )


def repeating(prefix=""):
    items = [ASK, *(make(prefix + c) for c in "ab" for make in (call, result))]
    return log(*({"input": items[:end]} for end in (1, 3, 5)), prefix=prefix)


ITEMS = [ASK, call("a"), result("a"), call("b"), result("b"), DONE]
CHAINED = chained()
KEPT = log(*({"input": [new], "conversation": {"id": "chat"}} for new in ITEMS[::2]))
FORMS = {
    "a request": {"model": "m", "input": ITEMS},
    "a response": response("r", *ITEMS),
    "the last pair": repeating()[-1],
    "fields side by side": {"input": ITEMS[:-1], "output": [DONE]},
    "chained pairs": lines(*CHAINED),
    "pairs of a kept conversation": lines(*KEPT),
    "pairs that repeat the history": repeating(),
    "pairs with bodies": [{k: {"body": v} for k, v in pair.items()} for pair in CHAINED],
    "a line for each side": lines(*(side for pair in repeating() for side in pair.values())),
    "chained, a line for each side": lines(*(side for pair in CHAINED for side in pair.values())),
    "responses among items": [ASK, response("r", call("a")), *ITEMS[2:]],
}


@pytest.mark.parametrize("form", FORMS)
def test_however_a_run_was_logged_it_is_one_task_with_each_call_once(tmp_path, form):
    events = convert(tmp_path, FORMS[form])
    assert pick(events, "action", "call_id", "exit_code") == [("a", 2), ("b", 2)]
    assert events == convert(tmp_path, ITEMS)


@pytest.mark.parametrize("run", [chained, repeating])
def test_runs_that_share_a_log_and_a_prompt_stay_apart(tmp_path, run):
    mixed = [pair for both in zip(run("x"), run("y"), strict=True) for pair in both]
    events = convert(tmp_path, lines(*mixed))
    assert events == convert(tmp_path, run("x")) + convert(tmp_path, run("y"))


def test_responses_alone_are_one_task_only_if_one_names_the_other(tmp_path):
    second = response("s", call("b"), previous_response_id="r")
    events = convert(tmp_path, lines(response("r", call("a")), second, response("t", call("c"))))
    (one, batch), (two, _), (three, _) = pick(events, "action", "task_id", "batch_id")
    assert (one == two, two == three, batch) == (True, False, None)


def test_logged_chat_completions_are_one_task(tmp_path):
    chat = test_chat.CHAT
    pairs = [
        {"request": {"messages": chat[:end]}, "response": {"choices": [{"message": chat[end]}]}}
        for end in (2, 5)
    ]
    assert convert(tmp_path, lines(*pairs)) == convert(tmp_path, chat)


def test_our_own_cue_in_the_history_is_not_the_users_words(tmp_path):
    cue = {"role": "user", "content": '<inner-speech-cue id="c">Stop.</inner-speech-cue>'}
    assert types(convert(tmp_path, [call("a"), result("a"), cue])) == ["intent", "action"]
