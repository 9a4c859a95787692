"""What the release's agents send, and what can be compared when two engines shared the work."""

import json
from collections import defaultdict
from functools import cache
from io import BytesIO
from typing import Any, Final, TypeVar

from fastavro import parse_schema, schemaless_writer

from benchmarks import release
from benchmarks.faults.oracle import Difference, Item, Ledger
from inner_speech.protocol import Event, Outcome
from inner_speech.wire.schemas import header_of

_Record = TypeVar("_Record", bound=Event | Outcome)

_CUES: Final = ("cues", "status changes", "withheld cues")
_KEPT: Final = {
    "final states": ("revision",),
    "receipts": ("revision",),
    "dead letters": ("key", "value", "headers", "received_at"),
}
"""The fields on which both engines must agree. A revision counts the events that were applied."""


@cache
def _schema(kind: str) -> tuple[dict[str, Any], bytes]:
    definition = json.loads((release.checkout() / "schemas" / f"{kind}.v1.avsc").read_bytes())
    return parse_schema(definition), header_of(definition)


def as_released(record: _Record) -> _Record:
    """Without the fields that have been added since."""
    known = {"type", *(field["name"] for field in _schema(record.type)[0]["fields"])}
    fields = type(record).model_fields
    return record.model_copy(update={name: fields[name].default for name in fields.keys() - known})


def to_avro(record: Event | Outcome) -> bytes:
    (schema, header), fields, body = _schema(record.type), record.model_dump(), BytesIO()
    if fields.get("args") is not None:
        fields["args"] = json.dumps(fields["args"])
    schemaless_writer(body, schema, fields)
    return header + body.getvalue()


def repeated_cues(found: Ledger) -> list[Difference]:
    """An event has at most one cue, under any id, and a cue has each status at most once."""
    places = defaultdict(list)
    for item in (item for items in found.values() for item in items if item.kind in _CUES):
        cue = item.content
        which = f"for event {cue['workspace_revision']}" if item.kind == "cues" else cue["cue_id"]
        places[item.kind, f"{cue['status']} cue {which} of {item.task}"].append(item.place)
    return [
        Difference("repeated", kind, f"{what}: {' and '.join(each)}")
        for (kind, what), each in places.items()
        if len(each) > 1
    ]


def comparable(ledger: Ledger, earlier: set[str]) -> Ledger:
    """All of the tasks that began after the upgrade, and `_KEPT` of the `earlier` ones."""
    kept, events = Ledger(), 0
    for key, items in ledger.items():
        for item in items:
            if item.kind == "report totals":
                events += item.content["count"] if "events" in key.split() else 0
            elif item.task and item.task not in earlier:
                kept[key].append(item)
            elif fields := _KEPT.get(item.kind):
                kept[key].append(item._replace(content={f: item.content[f] for f in fields}))
    kept["total of events"].append(Item("report totals", {"count": events}))
    return kept
