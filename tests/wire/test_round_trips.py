import json
import math
import subprocess
import sys
from datetime import UTC, datetime
from itertools import product
from typing import Any, Literal, get_args, get_origin

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from inner_speech import wire
from inner_speech.protocol import Action, BadRecord, DeadLetter, Intent, Message, Usage, limits
from inner_speech.wire import catalog
from inner_speech.wire.json_text import NESTING
from inner_speech.wire.mending import bare_type
from tests.wire.samples import decoder, full

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)
encoders = pytest.mark.parametrize("encode", [wire.to_avro, wire.to_json])

JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)
PLAIN = {
    str: st.text(min_size=1),
    bool: st.booleans(),
    int: st.integers(-(2**31), 2**32 - 1),
    Usage: st.builds(Usage, input_tokens=st.integers(0, 10**12), seconds=st.floats(0, 10**9)),
    Any: JSON,
    datetime: st.datetimes(timezones=st.just(UTC)),
}


def values(annotation):
    kind = bare_type(annotation)
    if get_origin(kind) is Literal:
        return st.sampled_from(get_args(kind))
    if get_origin(kind) is list:
        return st.lists(values(get_args(kind)[0]), max_size=3)
    return PLAIN[kind] if kind in PLAIN else records(kind)


def records(model):
    fields = {
        name: values(f.annotation) | st.none() if f.default is None else values(f.annotation)
        for name, f in model.model_fields.items()
    }
    return st.builds(model, **fields)


INPUTS = st.one_of([records(model) for model in catalog.INPUTS.values()])


@pytest.mark.slow
@seeded
@given(INPUTS)
def test_any_input_is_the_same_from_json_and_from_avro(record):
    text = wire.to_json(record)
    for decoded in (
        wire.decode_input(wire.to_avro(record)),
        wire.decode_input(text),
        wire.decode_input(b" " + text),  # By the slow path.
        wire.parse_input(json.loads(text)),
    ):
        assert decoded == record
        assert wire.to_json(decoded) == text  # Equality alone takes 1 for 1.0 and for true.


@seeded
@given(st.datetimes(timezones=st.just(UTC)))
@example(datetime.min.replace(tzinfo=UTC))
@example(datetime.max.replace(tzinfo=UTC))
def test_a_time_keeps_its_microseconds(time):
    event = Message(task_id="t", role="user", text="", at=time)
    assert wire.decode_event(wire.to_avro(event)).at == time


@seeded
@given(INPUTS, st.sampled_from([wire.to_avro, wire.to_json]), st.integers(0), st.binary(max_size=3))
def test_a_damaged_record_is_refused_or_can_be_written_again(record, encode, place, damage):
    value = encode(record)
    place %= len(value)
    try:
        decoded = wire.decode_input(value[:place] + damage + value[place + 1 :])
    except BadRecord:
        return
    assert wire.to_json(wire.decode_input(wire.to_avro(decoded))) == wire.to_json(decoded)


@encoders
@pytest.mark.parametrize("name", catalog.MODELS)
def test_every_field_of_every_record_travels(name, encode):
    record = full(catalog.MODELS[name])
    assert decoder(name)(encode(record)) == record


@encoders
@pytest.mark.parametrize("args", [None, "", {}, [], 0, False, 1.0, -0.0, 10**400, {"a": None}])
@pytest.mark.parametrize("output", [None, ""])
def test_empty_is_not_absent(encode, args, output):
    event = wire.decode_event(
        encode(Action(task_id="t", tool="x", status="ok", args=args, output=output))
    )
    assert repr((event.args, event.output)) == repr((args, output))


@encoders
@pytest.mark.parametrize("length", [63, 64, 8191, 8192, 2**20])
def test_text_is_whole_on_both_sides_of_each_length_encoding(encode, length):
    event = Action(task_id="t", tool="x", status="ok", args=[1], output="x" * length)
    assert wire.decode_event(encode(event)) == event


@encoders
def test_numbers_that_json_lacks_are_not_turned_into_null(encode):
    event = wire.decode_event(b'{"task_id":"t","type":"intent","tool":"x","args":[NaN,-1e999]}')
    not_a_number, infinity = wire.decode_event(encode(event)).args
    assert math.isnan(not_a_number)
    assert infinity == -math.inf


@encoders
def test_the_deepest_arguments_can_be_written_and_read_again(encode):
    depth = NESTING - 1  # The record is the first level.
    event = Intent(task_id="t", tool="x", args=json.loads('{"a":' * depth + "1" + "}" * depth))
    assert wire.decode_event(encode(event)) == event


@encoders
def test_a_dead_letter_holds_a_record_that_was_too_large(encode):
    value = b"\xff" * (limits.RECORD_BYTES + 1)
    letter = DeadLetter(
        topic="t", partition=0, offset=2**40, cause="too-large", reason="", value=value, headers=[]
    )
    assert wire.decode_dead_letter(encode(letter)) == letter


def test_json_leaves_out_absent_fields():
    written = json.loads(wire.to_json(Intent(task_id="t", tool="x", args={"a": None})))
    assert written == {"task_id": "t", "type": "intent", "tool": "x", "args": {"a": None}}


def test_a_parsed_event_does_not_change_with_its_source():
    source = {"task_id": "t", "type": "intent", "tool": "x", "args": {"paths": ["a"]}}
    event = wire.parse_input(source)
    source["args"]["paths"].append("b")
    assert event.args == {"paths": ["a"]}


def test_reading_json_does_not_load_fastavro():
    program = (
        "import sys; from inner_speech import wire;"
        "wire.parse_input({'task_id': 't', 'type': 'handoff'}); print('fastavro' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_an_avro_record_reads_the_same_whichever_came_before():
    # The same values under other fields, and texts that look like a union's branches.
    texts = (None, "", "\0", "\2\2a")
    actions = [
        Action(task_id="t", tool="\2", status="ok", fleet=a, agent_id=b, output=c, batch_id=d)
        for a, b, c, d in product(texts[:3], repeat=4)
    ] + [Action(task_id="t", tool="t", status="ok", call_id=a, job_id=a) for a in texts]
    encoded = [(action, wire.to_avro(action)) for action in actions]
    for (_, before), (action, value) in product(encoded, repeat=2):
        wire.decode_event(before)
        assert wire.decode_event(value) == action


@pytest.mark.parametrize("damage", [lambda v: v[:-1], lambda v: v + b"\2", lambda v: v + b"\0"])
def test_a_damaged_avro_record_is_refused_after_a_whole_one_like_it(damage):
    for final in (None, True):
        value = wire.to_avro(Message(task_id="t", role="user", text="Hello.", final=final))
        wire.decode_event(value)
        with pytest.raises(BadRecord, match="Avro record"):
            wire.decode_event(damage(value))
