"""What a partition does for an order to forget. tests/pipeline has the command, on Kafka."""

import json
from types import SimpleNamespace

import pytest

from inner_speech import wire
from inner_speech.bus import Connection, Receipt, Topic, decode_receipt
from inner_speech.bus.records.orders import ORDER_HEADER, order_header, order_in
from inner_speech.bus.records.receipts import encode_receipt
from inner_speech.bus.records.state import task_key, task_of
from inner_speech.engine import Engine, parse_policy
from inner_speech.engine.state.codec import load
from inner_speech.protocol import BadRecord
from inner_speech.protocol.forgetting import Forgotten, Order
from inner_speech.worker.processor import Shared
from inner_speech.worker.tasks import forgetting
from inner_speech.worker.tasks.processor import TaskProcessor
from tests.worker.harness import phase, trouble

NOW = 2e9


def record(value=None, headers=()):
    return SimpleNamespace(offset=0, timestamp=NOW * 1000, key=None, value=value, headers=headers)


def processor_with(*events, policy=b""):
    shared = Shared(Connection(), dict.fromkeys(Topic, 1), Engine(parse_policy(policy)))
    processor = TaskProcessor(0, shared)
    processor.apply(Topic.EVENTS, [record(json.dumps(event).encode()) for event in events], NOW)
    processor.take_outbox()
    processor.tasks.take_changes()
    return processor


def sent_for(processor, header):
    processor.apply(Topic.CANDIDATES, [record(headers=[header])], NOW)
    outputs = processor.take_outbox().outputs
    return {topic: [output.value for output in sent] for (topic, _), sent in outputs.items()}


def forget(processor, fleet="default", **whom):
    sent = sent_for(processor, order_header(Order(order_id="o", fleet=fleet, at=NOW, **whom)))
    (receipt,) = map(decode_receipt, sent.pop(Topic.RECEIPTS))
    assert receipt.token == b"o"
    sent.pop(Topic.TALLIES, None)
    return receipt.forgotten, sent


def test_a_task_goes_with_its_open_cue_and_leaves_no_feedback():
    events = (*trouble("t"), phase("t", fleet="other"), phase("u"))
    processor = processor_with(*events, policy=b"[feedback]\naudit = true")
    forgotten, sent = forget(processor, task_id="t")
    assert forgotten == Forgotten(0, tasks=1, cues=1)
    assert [wire.decode_cue(cue).status for cue in sent.pop(Topic.CUES)] == ["expired"]
    assert sent == {Topic.STUCK: [None]}
    assert processor.tasks.take_changes() == {task_key(("default", "t")): None}
    assert set(map(task_of, processor.tasks.live)) == {("other", "t"), ("default", "u")}


def test_a_task_that_is_not_live_is_confirmed_as_nothing():
    assert forget(processor_with(phase("u")), task_id="t") == (Forgotten(0), {})


def test_an_agent_goes_from_shared_tasks_and_takes_its_own_with_it():
    told = {"type": "message", "role": "user", "text": "Do not edit ledger.py.", "agent_id": "ada"}
    processor = processor_with(
        {"task_id": "shared", "type": "task_started", "goal": "Ship it."},
        {"task_id": "shared", **told},
        *trouble("shared", agent_id="ada"),
        *trouble("shared", agent_id="adam"),
        {"task_id": "own", "type": "task_started", "goal": "Ship it."},
        phase("own", agent_id="ada"),
        phase("elsewhere", agent_id="ada", fleet="default2"),
        {"task_id": "about", "type": "task_started", "goal": "ada"},
    )
    key = task_key(("default", "shared"))
    assert b"ledger" in processor.tasks.live[key].state
    forgotten, sent = forget(processor, agent_id="ada")
    assert forgotten == Forgotten(0, tasks=1, parts=1, cues=1)
    assert [wire.decode_cue(cue).agent_id for cue in sent[Topic.CUES]] == ["ada"]
    changes = processor.tasks.take_changes()
    assert changes.keys() == {key, task_key(("default", "own"))}
    left = load(changes[key])
    assert (set(left.windows), [cue.agent for cue in left.cues]) == ({"", "adam"}, ["adam"])
    assert left.goal == "Ship it." and b"ledger" not in changes[key]


def test_one_order_does_a_bounded_share_and_says_that_there_is_more(monkeypatch):
    monkeypatch.setattr(forgetting, "TASKS_AN_ORDER", 2)
    processor = processor_with(*(phase(f"t{n}", agent_id="ada") for n in range(4)))
    assert forget(processor, agent_id="ada")[0] == Forgotten(0, tasks=2, more=True)
    assert forget(processor, agent_id="ada")[0] == Forgotten(0, tasks=2)


def test_an_agent_cannot_give_the_order_through_its_own_topics():
    processor = processor_with(phase("t"))
    header = order_header(Order(order_id="o", fleet="default", task_id="t", at=NOW))
    for topic in Topic.EVENTS, Topic.OUTCOMES, Topic.FORWARDED:
        processor.apply(topic, [record(headers=[header])], NOW)
    assert len(processor.tasks.live) == 1


@pytest.mark.parametrize(
    "value",
    [
        None,
        b"\xff",
        b'{"format":2}',
        b'{"format":1,"order_id":"o","fleet":"default","at":1}',
        b'{"format":1,"order_id":"o","fleet":"default","at":1,"task_id":"t","agent_id":"a"}',
        b" " * 100_000,
    ],
    ids=range(6),
)
def test_a_bad_order_is_a_dead_letter_and_forgets_nothing(value):
    processor = processor_with(phase("t", agent_id="a"))
    (letter,) = sent_for(processor, (ORDER_HEADER, value))[Topic.DEAD_LETTERS]
    assert wire.decode_dead_letter(letter).cause != "engine-error"
    assert len(processor.tasks.live) == 1


def test_a_release_that_knows_no_orders_refuses_the_value():
    with pytest.raises(BadRecord, match="null"):
        wire.decode_offer(None)


def test_the_stored_forms_stay_as_released():
    order = Order(order_id="o", fleet="f", agent_id="a", at=1.5)
    header = ORDER_HEADER, b'{"format":1,"order_id":"o","fleet":"f","agent_id":"a","at":1.5}'
    assert (order_header(order), order_in([header])) == (header, order)
    receipt = Receipt(b"o", "f", "", 0, forgotten=Forgotten(3, 2, 1, 4, True))
    stored = (
        b"\x01\x85\xa5token\xc4\x01o\xa5fleet\xa1f\xa7task_id\xa0\xa8revision\x00\xa9forgotten"
        b"\x85\xa9partition\x03\xa5tasks\x02\xa5parts\x01\xa4cues\x04\xa4more\xc3"
    )
    assert (encode_receipt(receipt), decode_receipt(stored)) == (stored, receipt)
