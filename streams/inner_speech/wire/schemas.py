"""The Avro schemas in schemas/, read when Avro is first met.

A file is `<record>.v<version>.avsc` and never changes once released. A reader takes any of them,
by fingerprint; a writer uses the newest of each record.
"""

import json
from dataclasses import dataclass
from functools import cache
from typing import Any, Final

from inner_speech import resources

MARKER: Final = b"\xc3\x01"
HEADER_BYTES: Final = len(MARKER) + 8


@dataclass(frozen=True)
class Schema:
    record: str
    """The record's name in the catalog."""
    version: int
    header: bytes
    """The marker and the fingerprint, with which a single object begins."""
    definition: dict[str, Any]


def header_of(definition: dict[str, Any]) -> bytes:
    from fastavro.schema import fingerprint, to_parsing_canonical_form

    # fastavro's hexadecimal is already little-endian, as the header wants it.
    return MARKER + bytes.fromhex(fingerprint(to_parsing_canonical_form(definition), "CRC-64-AVRO"))


@cache
def by_header() -> dict[bytes, Schema]:
    schemas = {}
    for path in resources.folder("schemas").glob("*.avsc"):
        record, _, version = path.stem.rpartition(".v")
        definition = json.loads(path.read_bytes())
        header = header_of(definition)
        schemas[header] = Schema(record, int(version), header, definition)
    return schemas


@cache
def newest(record: str) -> Schema:
    versions = (schema for schema in by_header().values() if schema.record == record)
    return max(versions, key=lambda schema: schema.version)
