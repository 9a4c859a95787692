import json

import pytest

from inner_speech import wire
from inner_speech.protocol import Action, BadRecord, CueDelivered, Intent, Phase, limits
from inner_speech.wire import catalog, schemas
from inner_speech.wire.json_text import NESTING
from tests.wire.samples import decoder, full

ACTION = {"task_id": "t", "type": "action", "tool": "bash", "status": "ok"}
STEP = {"text": "a", "status": "done"}
SECRET = "hunter2secret"


def refusal(value, decode=wire.decode_event):
    with pytest.raises(BadRecord) as caught:
        decode(value)
    assert SECRET not in caught.value.reason
    assert len(caught.value.reason) < 400
    return f"{caught.value.cause} | {caught.value.reason}"


def action(**change):
    return json.dumps(ACTION | change).encode()


def avro(record, body):
    """`body` follows the task id `t` and four null fields."""
    first = next(s for s in schemas.by_header().values() if (s.record, s.version) == (record, 1))
    return first.header + b"\x02t\0\0\0\0" + body


def avro_args(text):
    fields = vars(Intent(task_id="t", tool="x")) | {"args": text}
    return wire.encoding._writer(Intent)(fields)


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        (None, "null-value | the record's value is null"),
        (b"", "null-value | the record's value is empty"),
        (b"null", "null-value"),
        (SECRET.encode(), "broken-json | the JSON is broken at byte 1"),
        (action(output=SECRET)[:-3], "broken-json | output: the JSON is cut short"),
        (action() + action(), "broken-json | more follows"),
        (b"[" + action() + b"]", "broken-json | the record is a JSON list"),
        (json.dumps(action().decode()).encode(), "broken-json | the record is JSON text"),
        (b'{"%b": nope}' % SECRET.encode(), "broken-json | the JSON is broken"),
        (b'{"task_id": "t"}', "missing-field | type: is missing"),
        (b'{"taskId": "t", "type": "handoff"}', "missing-field | task_id: is missing; the record"),
        (action(type="claim"), "missing-field | text: is missing; confidence: is missing"),
        (action(type=None), "null-value | type:"),
        (action(type=SECRET), "unknown-type | type: must be one of task_started,"),
        (action(type=[SECRET]), "unknown-type | type:"),
        (action(type="cue_status"), "unknown-type | type: cue_status is an outcome"),
        (action(tool=None), "null-value | tool: must not be null"),
        (action(task_id=""), "invalid-field | task_id: must not be empty"),
        (action(task_id={SECRET: 1}), "invalid-field | task_id: must be text"),
        (
            action(status=SECRET),
            "invalid-field | status: must be 'ok', 'error', 'running' or 'unknown'",
        ),
        (action(status=""), "invalid-field | status:"),
        (action(at=SECRET), "invalid-field | at: must be an RFC 3339 time"),
        (action(at=1e300), "invalid-field | at:"),
        (action(at="0001-01-01T00:00:00+05:00"), "invalid-field | at: the time lies outside"),
        (action(type="plan", steps=[STEP, {"text": "b"}]), "missing-field | steps[1].status:"),
        (action(type="plan", steps=[None]), "null-value | steps[0]:"),
        (action(output="\ud83d"), "invalid-unicode | output:"),
        (action(args={"\udc00": 1}), "invalid-unicode | args:"),
        (action(output="?").replace(b"?", b"\xe9"), "invalid-unicode | output:"),
        (b"\xff\xfe{", "invalid-unicode | the record is not valid UTF-16"),
        (action(task_id="x" * (limits.ID_CHARACTERS + 1)), "too-large | task_id:"),
        (action(type="plan", steps=[STEP] * (limits.PLAN_STEPS + 1)), "too-large | steps:"),
        (action(type="plan", steps=[{}] * 200_000), "too-large | steps:"),
        (
            action(type="task_started", goal="g", constraints=["a"] * 5000),
            "too-large | constraints:",
        ),
        (action(type="plan", steps=[{}] * limits.PLAN_STEPS), "missing-field | steps[0].text:"),
        (b"\xc3", "broken-avro"),
        (b"\xc3\x01" + bytes(range(12)), "unknown-schema | no schema of this release has the"),
        (b"\0\0\0\0\x07\x02t", "unknown-schema | the record has a schema registry's framing"),
        (b"\0", "broken-avro"),
        (b"Obj\x01\x04", "broken-avro | the record is an Avro file"),
        (avro("phase", b"\x02ab"), "broken-avro | more follows"),
        (avro("phase", b"\x01"), "broken-avro | name:"),
        (
            avro("phase", b"\xfe" + b"\xff" * 8 + b"\x01"),
            "broken-avro | name: the Avro record ends",
        ),
        (avro("phase", b"\xff" * 64), "broken-avro | name:"),
        (avro("phase", b"\x02\xff"), "invalid-unicode | name:"),
        (avro("phase", b"\x06\xed\xa0\x80"), "invalid-unicode | name:"),
        (avro("handoff", b"\x01\x02a"), "broken-avro | summary: the Avro union has no such"),
        (avro("plan", b"\xfe\xff\xff\xff\x0f"), "broken-avro | steps: the Avro record ends"),
        (avro("plan", b"\x02\x02\xff"), "invalid-unicode | steps:"),
        (avro("intent", b"\x02x\0\0\x04\x01\0"), "broken-avro | reversible:"),
        (avro("task_finished", b"\x02\x02x"), "invalid-field | outcome: must be"),
        (avro_args("{" + SECRET), "broken-json | args:"),
        (avro_args("1, 2"), "broken-json | args:"),
        (avro_args('"\\ud800"'), "invalid-unicode | args:"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_record_is_refused_with_its_cause_and_field(value, expected):
    assert refusal(value).startswith(expected)


@pytest.mark.parametrize("encode", [wire.to_avro, wire.to_json])
def test_a_record_on_the_wrong_topic_is_told_where_it_belongs(encode):
    assert "the outcomes topic" in refusal(encode(CueDelivered(task_id="t", cue_id="c")))
    assert "the events topic" in refusal(encode(Phase(task_id="t", name="n")), wire.decode_outcome)


@pytest.mark.parametrize("name", catalog.MODELS)
def test_avro_cut_short_anywhere_is_refused(name):
    value = wire.to_avro(full(catalog.MODELS[name]))
    for length in range(1, len(value)):
        assert refusal(value[:length], decoder(name)).startswith("broken-avro")


@pytest.mark.parametrize("last", [{"output": "a\0\0"}, {"output": ""}, {"exit_code": 0}])
def test_zeros_at_the_end_of_a_value_are_not_taken_for_nulls(last):
    event = Action(**ACTION, **last)

    assert wire.decode_event(wire.to_avro(event)) == event


def test_a_list_may_come_in_blocks_that_give_their_size():
    step = b"\x02a\x08done"
    assert (
        len(wire.decode_event(avro("plan", b"\x01\x0e" + step + b"\x02" + step + b"\0")).steps) == 2
    )


@pytest.mark.parametrize("depth", [NESTING, 500_000])
def test_nesting_has_one_limit_in_json_and_avro(depth):
    nested = "[" * depth + "1" + "]" * depth
    in_json = refusal(action(args="?").replace(b'"?"', nested.encode()))
    assert in_json == refusal(avro_args(nested))
    assert in_json.startswith(f"too-deep | args: lists and objects nest more than {NESTING} deep")


@pytest.mark.parametrize("encode", [wire.to_avro, wire.to_json])
def test_a_record_may_be_as_large_as_the_limit_and_no_larger(encode):
    def sized(length):
        return encode(Action(**ACTION, output="x" * length))

    room = limits.RECORD_BYTES - (len(sized(2**21)) - 2**21)
    assert len(wire.decode_event(sized(room)).output) == room
    assert refusal(sized(room + 1)).startswith("too-large | the record has 4,194,305 bytes")


def holding_itself():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("args", "expected"),
    [
        (holding_itself(), "too-deep | args:"),
        ({"a": ["\ud800"]}, "invalid-unicode | args:"),
        (object(), "invalid-field | args:"),
    ],
    ids=["cycle", "surrogate", "object"],
)
def test_what_cannot_be_written_is_refused_in_the_same_way(args, expected):
    assert refusal(ACTION | {"args": args}, wire.parse_input).startswith(expected)
    for encode in (wire.to_avro, wire.to_json):
        assert refusal(Action(**ACTION, args=args), encode).startswith(expected)


@pytest.mark.parametrize("encode", [wire.to_avro, wire.to_json])
def test_text_that_is_not_unicode_cannot_be_written(encode):
    event = Action.model_construct(**ACTION, output="\udcff")
    assert refusal(event, encode).startswith("invalid-unicode | output:")
