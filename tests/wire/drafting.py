"""Derives each record's Avro schema from its model.

After changing a model, run `python -m tests.wire.drafting`. It writes the next version of every
schema that no longer matches, unless that would break an earlier one. Then it writes golden bytes
for every schema that has none, and adds the new files to released.sha256.
"""

import json
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from inner_speech import resources, wire
from inner_speech.protocol.events import CIRCUMSTANCES, BaseEvent
from inner_speech.wire import catalog, schemas
from inner_speech.wire.mending import bare_type
from tests.wire.compatibility import breaks, seal
from tests.wire.samples import full

GOLDEN = Path(__file__).parent / "golden"
PLAIN = {
    str: "string",
    Any: "string",
    int: "long",
    float: "double",
    bool: "boolean",
    bytes: "bytes",
    datetime: {"type": "long", "logicalType": "timestamp-micros"},
}


def avro_type(annotation):
    kind = bare_type(annotation)
    if get_origin(kind) is Literal:
        return "string"  # An Avro enum cannot hold a hyphen, nor gain a value unnoticed.
    if get_origin(kind) is list:
        return {"type": "array", "items": avro_type(get_args(kind)[0])}
    return PLAIN.get(kind) or draft(kind)


def draft_field(name, info):
    field = {"name": name, "type": avro_type(info.annotation)}
    if info.default is None:
        field |= {"type": ["null", field["type"]], "default": None}
    elif not info.is_required():
        field["default"] = info.get_default(call_default_factory=True)
    kind = bare_type(info.annotation)
    if get_origin(kind) is Literal:
        field["doc"] = f"One of: {', '.join(get_args(kind))}."
    elif kind is Any:
        field["doc"] = "Any JSON value, as JSON text."
    return field


def draft(model):
    fields = dict(model.model_fields)
    if issubclass(model, BaseEvent):
        # Last, so that the other fields lie at the same bytes in every version, for peeking.
        fields |= {name: fields.pop(name) for name in CIRCUMSTANCES if name in fields}
    return {
        "type": "record",
        "name": model.__name__,
        "namespace": "inner_speech",
        **({"doc": model.__doc__.splitlines()[0]} if model.__doc__ else {}),
        "fields": [draft_field(name, info) for name, info in fields.items() if name != "type"],
    }


def render(schema):
    """One field a line."""
    head = "".join(
        f'  "{key}": {json.dumps(value, ensure_ascii=False)},\n'
        for key, value in schema.items()
        if key != "fields"
    )
    fields = ",\n".join(f"    {json.dumps(field)}" for field in schema["fields"])
    return f'{{\n{head}  "fields": [\n{fields}\n  ]\n}}\n'


def write_schemas():
    known = schemas.by_header()
    problems = [
        f"against {old.record}.v{old.version}: {problem}"
        for old in known.values()
        for problem in breaks(old.definition, draft(catalog.MODELS[old.record]))
    ]
    if problems:
        raise SystemExit("\n".join(["Nothing was written, as the change is breaking:", *problems]))
    for record, model in catalog.MODELS.items():
        if schemas.header_of(draft(model)) not in known:
            version = 1 + max((s.version for s in known.values() if s.record == record), default=0)
            path = resources.folder("schemas") / f"{record}.v{version}.avsc"
            path.write_text(render(draft(model)), encoding="utf-8")
            (GOLDEN / f"{path.stem}.json").unlink(missing_ok=True)
            print("wrote", path)
    schemas.by_header.cache_clear()
    schemas.newest.cache_clear()


def write_golden_bytes():
    for record, model in catalog.MODELS.items():
        path = GOLDEN / f"{record}.v{schemas.newest(record).version}.json"
        if not path.exists():
            sample = full(model)
            golden = {"avro": wire.to_avro(sample).hex(), "json": json.loads(wire.to_json(sample))}
            path.write_text(json.dumps(golden, indent=2) + "\n")
            print("wrote", path)


if __name__ == "__main__":
    write_schemas()
    write_golden_bytes()
    seal()
