"""The fields that say by whom an event came about, and at what cost."""

import json

import pytest

from inner_speech import wire
from inner_speech.engine import Engine, Workspace
from inner_speech.protocol import Annotations, BadRecord, Usage
from inner_speech.redaction import Redactor

CALL = {"task_id": "t", "type": "action", "tool": "fetch", "args": {"a": 1}, "status": "error"}
SAID = {"task_id": "t", "type": "message", "role": "user", "text": "Hello"}


def decoded(fields):
    return wire.decode_event(json.dumps(fields).encode())


def test_annotations_are_read_under_the_names_of_mcp_and_what_is_unsaid_stays_unknown():
    event = decoded(CALL | {"annotations": {"title": "Fetch", "readOnlyHint": True}})
    assert event.annotations == Annotations(read_only=True)
    assert json.loads(wire.to_json(event))["annotations"] == {"read_only": True}
    assert wire.decode_event(wire.to_avro(event)) == event


def test_a_producers_own_field_by_one_of_these_names_is_ignored_as_it_always_was():
    own = {"model": {"name": "m"}, "release": True, "usage": "high", "annotations": ["a"]}
    assert decoded(CALL | own) == decoded(CALL)


@pytest.mark.parametrize(
    ("fields", "named"),
    [
        ({"model": "m" * 513}, "model"),
        ({"user_id": "u" * 513}, "user_id"),
        ({"usage": {"input_tokens": -1}}, "usage.input_tokens"),
        ({"usage": {"output_tokens": 2**63}}, "usage.output_tokens"),
        ({"usage": {"seconds": float("nan")}}, "usage.seconds"),
    ],
)
def test_a_value_past_its_limit_is_refused_by_name(fields, named):
    with pytest.raises(BadRecord, match=named):
        decoded(SAID | fields)


def test_they_do_not_change_a_cues_id():
    def ids(fields):
        engine, workspace = Engine(), Workspace()
        steps = (engine.step(workspace, decoded(fields | {"output": "boom"})) for _ in range(4))
        return [step.cue.cue_id for step in steps if step.cue]

    known = {"model": "m", "release": "7", "usage": {"seconds": 2}, "annotations": {}}
    assert decoded(CALL | known).usage == Usage(seconds=2)
    assert ids(CALL | known) == ids(CALL) != []


def test_a_user_who_must_be_masked_has_one_pseudonym_in_every_task():
    redactor = Redactor(personal=["email"], key="k")
    one, same, other, plain = (
        redactor.apply(decoded(SAID | {"task_id": str(n), "user_id": user}))
        for n, user in enumerate(("a@example.com", "a@example.com", "b@example.com", "u-7"))
    )
    assert one.user_id == same.user_id != other.user_id
    assert "example" not in one.user_id
    assert plain.user_id == "u-7"
    assert redactor.apply(one) is one
