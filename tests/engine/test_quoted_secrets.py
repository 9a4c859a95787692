"""A cut must not leave a part of a secret, which would no longer be known for one."""

import pytest

from inner_speech.engine.cues.wording import safe
from inner_speech.engine.state.codec import dump
from tests.engine.support import Task

START = "q7Zt4L"
ADDRESS = f"postgres://app:{START}!m9Xw2Rb8Kd@db/shop"
TOKEN = f"eyJhbGciOiJI.eyJ{'aB3' * 150}.x"

FAILURE = {"type": "action", "tool": "bash", "status": "error"}
EVENTS = {
    "goal": lambda text: {"type": "task_started", "goal": text},
    "criterion": lambda text: {"type": "task_started", "goal": "Go.", "success_criteria": [text]},
    "constraint": lambda text: {"type": "task_started", "goal": "Go.", "constraints": [text]},
    "message": lambda text: {"type": "message", "role": "user", "text": text},
    "phase": lambda text: {"type": "phase", "name": text},
}


def stored(event):
    task = Task()
    task.send(event)
    return dump(task.workspace).decode(errors="replace")


@pytest.mark.parametrize("event", EVENTS.values(), ids=EVENTS)
@pytest.mark.parametrize("before", ["", TOKEN], ids=["spaces", "a long secret"])
def test_none_is_stored_wherever_a_long_text_is_cut(event, before):
    for place in range(500, 700, 3):
        assert START not in stored(event(f"{before:{place}}{ADDRESS}"))


@pytest.mark.parametrize(
    "text",
    [
        f"Move the shop. Never drop {ADDRESS} or the like.",
        f"Move the shop.\nConstraints: keep off {ADDRESS.replace('!', ';')}",
    ],
)
@pytest.mark.parametrize("field", ["goal", "message"])
def test_none_is_stored_where_an_order_seems_to_end_inside_it(field, text):
    task = Task()
    task.send(EVENTS[field](text))
    assert task.workspace.constraints
    assert START.encode() not in dump(task.workspace)


def test_none_reaches_a_cue_wherever_its_text_is_cut():
    assert not any(START in safe(" " * place + ADDRESS) for place in range(0, 4_000, 5))


def after_failing(args, output="error"):
    task = Task()
    for _ in range(3):
        task.send(FAILURE | {"args": args, "output": output})
    assert task.workspace.cues
    return dump(task.workspace).decode(errors="replace")


@pytest.mark.parametrize(
    "command",
    [
        f"npx --token {START}m9Xw deploy",
        f"npm run --password {START}m9Xw",
        f"cd app && uv run --token {START}m9Xw deploy",
    ],
)
def test_none_is_taken_for_a_programs_name(command):
    assert START not in after_failing({"command": command})


def test_a_program_beside_a_secret_keeps_its_name():
    assert "`deploy`" in after_failing({"command": f"TOKEN={START}m9Xw deploy"})


def test_none_is_quoted_as_the_word_that_an_error_is_about():
    error = f"No module named '{START}m9Xw'"
    assert START in after_failing({"modules": {"first": f"{START}m9Xw"}}, error)
    assert START not in after_failing({"credentials": {"first": f"{START}m9Xw"}}, error)


@pytest.mark.parametrize("field", ["goal", "message"])
def test_none_is_taken_for_a_file_that_the_user_asks_for(field):
    assert START not in stored(EVENTS[field](f"Create https://app:m9Xw/{START}.py@db/shop now"))


@pytest.mark.parametrize("field", ["model", "release"])
def test_none_is_stored_as_a_model_or_a_release(field):
    assert START not in stored({"type": "phase", "name": "build", field: ADDRESS})
