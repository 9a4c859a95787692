"""How a record of any topic is shown, as JSON or for a reader."""

import base64
from collections.abc import Callable
from datetime import datetime
from typing import Any, Final

import msgspec
from aiokafka.structs import ConsumerRecord
from rich.console import Group, RenderableType
from rich.text import Text

from inner_speech import wire
from inner_speech.analysis.tallies import read_tally
from inner_speech.bus import Receipt, Topic, decode_receipt
from inner_speech.bus.control.answers import read_answer
from inner_speech.bus.control.presence import read_lease
from inner_speech.bus.records import inputs
from inner_speech.bus.records.marks import names_in
from inner_speech.bus.records.orders import order_in
from inner_speech.bus.records.state import CHECKPOINT_KEY, load_checkpoint, task_of
from inner_speech.cli.views import display, masking
from inner_speech.engine.state.codec import NewerState, UnreadableState, load
from inner_speech.operations.dead_letters.reading import retried_in
from inner_speech.protocol import BadRecord, Cue, DeadLetter, Feedback
from inner_speech.protocol.base import Record
from inner_speech.protocol.dead_letters import Header
from inner_speech.reflection.kafka import stored

_DECODERS: Final[dict[Topic, Callable[[bytes | None], Any]]] = {
    **inputs.DECODERS,
    Topic.CUES: wire.decode_cue,
    Topic.FEEDBACK: wire.decode_feedback,
    Topic.DEAD_LETTERS: wire.decode_dead_letter,
    Topic.RECEIPTS: decode_receipt,
    Topic.WITHHELD: wire.decode_cue,
    Topic.TRIALS: wire.decode_trial,
    Topic.TALLIES: lambda value: msgspec.structs.asdict(read_tally(value)),
    Topic.ORPHANS: wire.decode_outcome,
    Topic.REQUESTS: wire.decode_request,
    Topic.REFLECTIONS: wire.decode_reflection,
    Topic.MEMORIES: wire.decode_memory_candidate,
    Topic.SIGNALS: wire.decode_signal,
    Topic.EVIDENCE: wire.decode_feedback,
    Topic.INCIDENTS: wire.decode_incident,
    Topic.PROPOSALS: wire.decode_proposal,
    Topic.REVIEWS: wire.decode_proposal,
    Topic.POLICY: wire.decode_policy_version,
    Topic.STARTING_POLICY: wire.decode_policy_version,
}
_ORDERED: Final = (Topic.CANDIDATES, Topic.REFLECTIONS, Topic.MEMORIES, Topic.ORDERS)
"""Where orders to forget go. Agents write none of these."""
_NAMING: Final = ("task_id", "fleet", "agent_id", "type", "event_id", "at")
_EXCERPT: Final = 60


def as_json(topic: Topic, record: ConsumerRecord) -> bytes:
    item = _decode(topic, record)
    if isinstance(item, dict | DeadLetter | Receipt):
        return msgspec.json.encode(_fields(item))
    return wire.to_json(item)


def view(topic: Topic, record: ConsumerRecord) -> RenderableType:
    item = _decode(topic, record)
    if isinstance(item, Cue):
        shown_cue = display.cue_view(item)
        return (
            Group(Text(f"not sent: {item.withheld}", "dim"), shown_cue)
            if item.withheld
            else shown_cue
        )
    fields = _fields(item)
    line = Text(_clock(record), "dim")
    if isinstance(item, DeadLetter):
        line.append(f"{item.cause}  ", "not dim red")
        line.append(display.safe(f"{item.topic}[{item.partition}] offset {item.offset}"))
        value = fields.get("value")
        label = "value in base64" if "value_encoding" in fields else "value"
        shown = "no value" if value is None else f"{label}: {display.safe(value)}"
        return Group(line, Text(f"  {display.safe(fields['reason'])}"), Text(f"  {shown}", "dim"))
    if "task_id" in fields:
        name = display.task_name(fields.get("fleet"), fields["task_id"], fields.get("agent_id"))
        line.append(f"{name}  ", "not dim bold")
    elif "fleet" in fields:
        line.append(f"{display.safe(fields['fleet'])}  ", "not dim bold")
    if isinstance(item, Feedback):
        line.append(f"{display.safe(item.rule)}  {display.feedback_text(item)}", "not dim")
        return Group(line, Text(f"  {display.safe(item.cue)}", "dim"))
    if "type" in fields:
        line.append(f"{fields['type']}  ", "not dim cyan")
    details = (f"{name}={_short(value)}" for name, value in fields.items() if name not in _NAMING)
    return line.append("  ".join(details), "not dim")


def _decode(topic: Topic, record: ConsumerRecord) -> Any:
    try:
        if record.value is None and (sign := _sign(topic, record)):
            return sign
        if topic in (Topic.STATE, Topic.STUCK, Topic.POOLS):
            return _state(topic, record)
        if topic is Topic.PRESENCE and (lease := read_lease(record.value)):
            return msgspec.structs.asdict(lease)
        if topic is Topic.STARTING_POLICY and (answer := read_answer(record.value)):
            return {"type": "answer"} | msgspec.structs.asdict(answer)
        if fields := stored.describe(topic, record.value):
            return masking.redactor().mask(fields)
        if topic in _DECODERS:
            item = _DECODERS[topic](record.value)
            is_users = topic is Topic.TALLIES or _is_of_a_task(item)
            return masking.redactor().mask(item) if is_users else item
        problem = "this release knows no format for the topic"
    except (BadRecord, UnreadableState, NewerState) as error:
        problem = masking.redactor().mask(str(error))
    place = {"unreadable": problem, "partition": record.partition, "offset": record.offset}
    return place | _bytes("key", record.key) | _bytes("value", record.value)


def _is_of_a_task(item: object) -> bool:
    return isinstance(item, Record) and hasattr(item, "task_id")


def _sign(topic: Topic, record: ConsumerRecord) -> dict[str, Any] | None:
    """What a record without a value stands for."""
    if topic in _ORDERED and (order := order_in(record.headers)):
        return {"type": "forget"} | dict(msgspec.to_builtins(order))
    if topic is Topic.DEAD_LETTERS and (letter_id := retried_in(record)):
        return {"type": "retried", "id": letter_id}
    if topic is Topic.STARTING_POLICY:
        return {"type": "left"} | _bytes("worker", record.key)
    if topic is Topic.REFLECTOR_STATE:
        return {"type": "removed", "key": names_in(record.key)}
    return None


def _state(topic: Topic, record: ConsumerRecord) -> dict[str, Any]:
    if record.key == CHECKPOINT_KEY and record.value:
        checkpoint = load_checkpoint(record.value)
        return {"type": "checkpoint", "partition": record.partition, "offsets": checkpoint.offsets}
    if not (task := task_of(record.key)):
        raise UnreadableState("the key is not a task's")
    if topic is Topic.POOLS:
        kind = {"type": "pool", "bytes": len(record.value)} if record.value else {"type": "evicted"}
        return {"pool": f"{task[0]}: {task[1]}"} | kind
    named = {"fleet": task[0], "task_id": task[1]}
    if record.value is None:
        return named | {"type": "evicted" if topic is Topic.STATE else "unstuck"}
    revision = load(record.value).revision
    return named | {"type": "workspace", "revision": revision, "bytes": len(record.value)}


def _fields(item: Any) -> dict[str, Any]:
    if isinstance(item, dict):
        return item
    if isinstance(item, Receipt):
        fields = {"fleet": item.fleet, "task_id": item.task_id, "revision": item.revision}
        cues = {
            "cue": item.cue and _fields(masking.redactor().mask(item.cue)),
            "open": [cue.cue_id for cue in item.open],
        }
        refused = {"refused": item.refused} if item.refused else {}
        done = {"forgotten": msgspec.to_builtins(item.forgotten)} if item.forgotten else {}
        return fields | _bytes("token", item.token) | cues | refused | done
    if isinstance(item, DeadLetter):
        return letter_fields(item)
    return msgspec.json.decode(wire.to_json(item), type=dict[str, Any])


def letter_fields(letter: DeadLetter) -> dict[str, Any]:
    fields = letter.model_dump(mode="json", exclude={"key", "value", "headers"})
    mask = masking.redactor().mask
    fields["reason"] = mask(fields.get("reason"))
    headers = [
        {"name": mask(header.name)} | _bytes("value", _header(header)) for header in letter.headers
    ]
    return fields | _bytes("key", letter.key) | _bytes("value", letter.value) | {"headers": headers}


def _header(header: Header) -> bytes | None:
    """Its name may be all that tells of a secret."""
    text = (header.value or b"").decode("latin-1")
    (masked,) = masking.redactor().mask({header.name: text}).values()
    return header.value if masked == text else masked.encode("latin-1")


def _bytes(name: str, value: bytes | None) -> dict[str, Any]:
    value = masking.redactor().mask(value)
    try:
        return {name: None if value is None else value.decode()}
    except UnicodeDecodeError:
        return {name: base64.b64encode(value or b"").decode(), f"{name}_encoding": "base64"}


def _short(value: object) -> str:
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return display.excerpt(text, _EXCERPT)


def _clock(record: ConsumerRecord) -> str:
    try:
        return f"{datetime.fromtimestamp(record.timestamp / 1000):%H:%M:%S}  "
    except (OverflowError, OSError, ValueError):
        return ""
