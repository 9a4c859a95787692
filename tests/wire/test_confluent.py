import json
from datetime import UTC, datetime
from io import BytesIO

import fastavro
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inner_speech import wire
from inner_speech.protocol import Action, BadRecord, CueDelivered
from inner_speech.wire import catalog, confluent, schemas
from tests.wire.samples import decoder, full

HEADER = b"\0\0\0\0\7"
AT = datetime(2030, 1, 31, 9, 30, tzinfo=UTC)
CALL = {"task_id": "t", "tool": "bash", "status": "ok"}


def record(name="Action", **fields):
    """A schema with the fields of `CALL`, and these."""
    types = dict.fromkeys(CALL, "string") | fields
    listed = [{"name": field, "type": kind} for field, kind in types.items() if kind]
    return {"type": "record", "name": name, "namespace": "acme", "fields": listed}


def written(schema, fields):
    body = BytesIO()
    fastavro.schemaless_writer(body, schema, fields)
    return HEADER + body.getvalue()


def read(schema, value, *references):
    unframe = confluent.unframer(7, "AVRO", json.dumps(schema), [*map(json.dumps, references)])
    return wire.decode_input(unframe(value))


def test_the_bytes_that_we_write_never_change():
    delivered = wire.to_avro(CueDelivered(task_id="t", cue_id="c"))
    assert confluent.framer(7, ["cue_delivered"])(delivered) == HEADER + b"\2t\0\2c"
    assert confluent.framer(7, ["cue_status", "cue_delivered"])(delivered) == HEADER + b"\2\2t\0\2c"


@pytest.mark.parametrize("name", catalog.MODELS)
def test_our_own_schemas_only_change_their_header(name):
    together = list(catalog.EVENTS) if name in catalog.EVENTS else [name]
    single = wire.to_avro(full(catalog.MODELS[name]))
    unframe = confluent.unframer(7, "AVRO", confluent.subject_schema(together))
    assert unframe(confluent.framer(7, together)(single)) == single


@pytest.mark.parametrize("name", catalog.MODELS)
def test_a_later_schema_with_another_field_is_resolved(name):
    sample, ours = full(catalog.MODELS[name]), schemas.newest(name).definition
    later = ours | {"fields": [*ours["fields"], {"name": "cost", "type": "int"}]}
    value = confluent.framer(7, [name])(wire.to_avro(sample)) + b"\2"
    assert decoder(name)(confluent.unframer(7, "AVRO", json.dumps(later))(value)) == sample


def test_a_writers_own_order_types_and_extras_are_resolved():
    schema = record(
        task_id={"type": "string", "avro.java.string": "String"},
        status={"type": "enum", "name": "Status", "symbols": ["ERROR", "OK"]},
        before="Status",
        output=["bytes", "null"],
        args={"type": "map", "values": ["long", "string"]},
        hash={"type": "fixed", "name": "Hash", "size": 2},
    )
    sent = CALL | {"status": "OK", "before": "OK", "output": b"done", "args": {"n": 1}}
    value = written(schema, sent | {"hash": b"\xff\xff"})
    assert read(schema, value) == Action(**CALL, output="done", args={"n": 1})


def test_milliseconds_are_not_taken_for_our_microseconds():
    schema = json.loads(confluent.subject_schema(["action"]).replace("-micros", "-millis"))
    assert read(schema, written(schema, CALL | {"at": AT})).at == AT


def test_a_record_is_known_by_its_name_an_alias_or_a_field_type():
    for schema in record(), record("Call") | {"aliases": ["Action"]}, record("Any", type="string"):
        assert read(schema, written(schema, CALL | {"type": "action"})) == Action(**CALL)


def test_a_union_may_refer_to_its_records_and_hold_others():
    value = written(record(), CALL).replace(HEADER, HEADER + b"\x80\1")
    assert read([*["null"] * 64, "acme.Action"], value, record()) == Action(**CALL)


def test_json_under_a_json_schema_is_read():
    value = HEADER + json.dumps(CALL | {"type": "action"}).encode()
    assert wire.decode_event(confluent.unframer(7, "JSON", "{}")(value)) == Action(**CALL)


@pytest.mark.parametrize(
    ("schema", "body", "expected"),
    [
        (record(tool=None), b"\2t\4ok", "missing-field: tool"),
        (record(), b"\2t\2b", "broken-avro: the record does not fit"),
        (record(), b"\2t\2b\4ok!", "broken-avro: more follows"),
        (record(), b"\2\xff\2b\4ok", "invalid-unicode"),
        (record(args="string"), b"\2t\2b\4ok\2{", "broken-json: args"),
        ([record()], b"\2", "broken-avro: the union"),
        ([record()], b"\1", "broken-avro: the union"),
        ([record()], b"", "broken-avro: the union"),
        (record("Order"), b"", "unknown-schema: .* no name of ours"),
        ("string", b"\0", "unknown-schema: .* does not describe a record"),
        (record(next=["null", "Action"]), b"", "unknown-schema: .* recursive"),
        (record(gaps={"type": "array", "items": "null"}), b"", "unknown-schema: .* no bytes"),
        (record(other="Undefined"), b"", "unknown-schema: .* not valid Avro"),
    ],
)
def test_what_cannot_be_resolved_is_a_bad_record(schema, body, expected):
    with pytest.raises(BadRecord) as raised:
        read(schema, HEADER + body)
    raised.value.args = (f"{raised.value.cause}: {raised.value.reason}",)
    assert raised.match(f"^{expected}")


@pytest.mark.parametrize(("kind", "text"), [("PROTOBUF", "message A {}"), ("AVRO", "{")])
def test_a_schema_of_another_kind_is_refused(kind, text):
    with pytest.raises(BadRecord, match="schema 7"):
        confluent.unframer(7, kind, text)(HEADER)


WORDS = st.sampled_from(
    ["type", "name", "namespace", "fields", "items", "aliases", "record", "array", "null", "Action"]
)
SHAPES = st.recursive(
    WORDS | st.none() | st.integers(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=4),
)


@pytest.mark.slow
@settings(derandomize=True, max_examples=150, deadline=None)
@given(SHAPES | SHAPES.map(lambda kind: record(args=kind)), st.binary(max_size=12))
def test_no_schema_and_no_body_raises_anything_but_a_bad_record(schema, body):
    try:
        assert read(schema, HEADER + b"\2t\2b\4ok" + body).task_id == "t"
    except BadRecord as bad:
        assert bad.reason
