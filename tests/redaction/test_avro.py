"""Records that are shown as their bytes, since they could not be decoded."""

import pytest

from inner_speech.redaction import Redactor
from inner_speech.wire import parse_input, to_avro
from tests.redaction.test_forms import lines
from tests.redaction.test_secrets import RANDOM

CALL = {"task_id": "t", "type": "action", "tool": "bash", "status": "ok", "at": 1_900_000_000}


def masked(fields, change=bytes):
    return Redactor().mask(change(to_avro(parse_input(fields))))


@pytest.mark.parametrize("more", [0, 30, 9_000])
def test_each_text_is_masked_as_it_would_be_on_its_own(more):
    for form in lines("forms.txt"):
        text = form.replace("§", RANDOM) + "\n" * more
        started = {"task_id": "t", "type": "task_started", "goal": text, "constraints": [text] * 2}
        for fields in started, CALL | {"output": text}, CALL | {"args": {"command": text}}:
            assert RANDOM[4:12].encode() not in masked(fields), form


@pytest.mark.parametrize(
    "fields",
    [
        {"args": {"element": "Password field", "text": "Otter2031"}},
        {"args": {"headers": [["Cookie", "Otter2031"]]}},
        {"args": "printenv DB_PASSWORD", "output": "Otter2031"},
        {"output": "requirepass Otter2031\n" + "more " * 20},
    ],
)
@pytest.mark.parametrize(
    "change",
    [bytes, lambda value: b"\0\0\0\0\x07" + value[10:], lambda value: value[:-9]],
    ids=["whole", "a registry's", "cut short"],
)
def test_arguments_and_outputs_are_known_by_their_place(fields, change):
    assert b"Otter" not in masked(CALL | fields | {"event_id": "e"}, change)


def test_a_record_without_secrets_is_shown_as_it_is():
    value = to_avro(parse_input(CALL | {"args": {"command": "ls -l"}, "output": "total 0 é"}))
    assert Redactor().mask(value) == value
