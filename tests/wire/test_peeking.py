import pytest

from inner_speech import wire
from inner_speech.wire import catalog, schemas
from inner_speech.wire.peeking import peek, task_ids_in


def test_the_schema_of_every_input_begins_with_the_id():
    inputs = [s for s in schemas.by_header().values() if s.record in (*catalog.INPUTS, "offer")]

    assert len(inputs) > len(catalog.INPUTS)
    assert all(s.definition["fields"][0] == {"name": "task_id", "type": "string"} for s in inputs)


@pytest.mark.parametrize("encode", [wire.to_avro, wire.to_json])
@pytest.mark.parametrize("task_id", ["t", "x" * 63, "x" * 64, "\N{SNOWMAN}" * 200, 'a "b"\n'])
def test_it_is_the_id_that_decoding_gives(encode, task_id):
    event = {"type": "intent", "tool": "t", "args": {"task_id": "other"}, "task_id": task_id}

    assert task_ids_in([encode(wire.parse_input(event))]) == [task_id.encode()]


def test_of_two_ids_it_takes_the_one_that_decoding_takes():
    value = b'{"task_id": "a", "type": "handoff", "task\\u005fid": "b"}'

    assert task_ids_in([value]) == [wire.decode_event(value).task_id.encode()]


@pytest.mark.parametrize(
    "value",
    [
        *(b"", b"{", b"[]", b"{}", b'{"task_id": 7}', b'{"task_id": "\xff"}', b"\0\0\0\0\1"),
        *(b"\xc3", b"\xc3" + bytes(9) + b"\x80", b"\xc3" + bytes(9) + b"\x82\x80\0t"),
        pytest.param(b'{"args": ' + b"[" * 100_000, id="deep"),
    ],
)
def test_what_is_not_plain_has_none(value):
    assert task_ids_in([value]) == [None]


ENVELOPE = {"fleet": "f", "event_id": "e" * 70, "agent_id": "a", "at": "2026-01-01T00:00:00Z"}


def call(command, **fields):
    usual = {"task_id": "t", "type": "action", "tool": "sh", "status": "ok"}
    return {**usual, "args": {"cmd": command}, **fields}


def shapes_of(encode, *events):
    return peek([encode(wire.parse_input(event)) for event in events])[1]


@pytest.mark.parametrize("encode", [wire.to_avro, wire.to_json])
def test_a_shape_leaves_out_the_envelope_and_the_end_of_the_arguments(encode):
    one, other = call("git status --short"), call("git status -v", task_id="other", **ENVELOPE)

    first, second = shapes_of(encode, one, other)

    assert first == second != b""


@pytest.mark.parametrize("encode", [wire.to_avro, wire.to_json])
def test_type_role_tool_status_and_opening_each_make_another_shape(encode):
    messages = [
        {"task_id": "t", "type": "message", "role": role, "text": "hello", **ENVELOPE}
        for role in ("user", "assistant")
    ]
    calls = [call("ls"), call("git"), call("ls", tool="bash"), call("ls", status="error")]

    shapes = shapes_of(encode, *messages, *calls, {"task_id": "t", "type": "handoff"})

    assert len(set(shapes)) == 7


def test_an_avro_value_cut_anywhere_after_its_id_still_gives_the_id():
    value = wire.to_avro(wire.parse_input(call("ls", **ENVELOPE)))
    cuts = [value[:end] for end in range(schemas.HEADER_BYTES + 2, len(value))]

    assert set(task_ids_in(cuts)) == {b"t"}
