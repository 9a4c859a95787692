import msgspec
import pytest

from inner_speech import wire
from inner_speech.bus.records.receipts import Receipt, decode_receipt, encode_receipt
from inner_speech.protocol import BadRecord, Cue

GOLDEN = b"\x01\x84\xa5token\xc4\x02\x00\xff\xa5fleet\xa4blue\xa7task_id\xa1t\xa8revision\x07"


def golden_with(**fields):
    return b"\x01" + msgspec.msgpack.encode(msgspec.msgpack.decode(GOLDEN[1:]) | fields)


def test_the_first_format_stays_as_released():
    receipt = Receipt(b"\x00\xff", "blue", "t", 7)

    assert encode_receipt(receipt) == GOLDEN
    assert decode_receipt(GOLDEN) == receipt


def test_a_receipt_carries_its_cue():
    cue = Cue(
        cue_id="c",
        task_id="t",
        fleet="blue",
        workspace_revision=7,
        rule="r",
        mode="orientation",
        trigger="x",
        cue="Look.",
        source_refs=["event:7"],
        confidence="low",
        recommended_action="verify",
        urgency="low",
        expires_after="next-action",
    )

    receipt = Receipt(b"\x00\xff", "blue", "t", 7, cue, open=(cue,))

    assert decode_receipt(encode_receipt(receipt)) == receipt
    assert encode_receipt(receipt) == golden_with(cue=wire.to_avro(cue), open=[wire.to_avro(cue)])


@pytest.mark.parametrize(
    ("cue", "cause"), [(7, "invalid-field"), (b"\xc3\x01" * 9, "unknown-schema")]
)
def test_a_receipt_is_refused_for_its_cue(cue, cause):
    with pytest.raises(BadRecord) as refusal:
        decode_receipt(golden_with(cue=cue))

    assert refusal.value.cause == cause


def test_a_field_added_later_is_ignored():
    assert decode_receipt(golden_with(new=1)) == decode_receipt(GOLDEN)


def test_a_cue_that_is_nested_without_end_is_refused():
    with pytest.raises(BadRecord):
        decode_receipt(b"\x01\x81\xa3cue" + b"\x91" * 5_000)


@pytest.mark.parametrize("value", [None, b"", b"\x02" + GOLDEN[1:], GOLDEN[:-3], b"\x01\x80"])
def test_anything_else_is_refused(value):
    with pytest.raises(BadRecord):
        decode_receipt(value)
