"""Bytes to records and back: Avro in single-object encoding, or JSON.

Bad input raises `protocol.BadRecord` and nothing else. Its reason names the field and never
quotes the record, which may hold a secret.

fastavro is imported where it is used: it is slow to import, and JSON needs none of it.
"""

from inner_speech.wire.decoding import (
    decode_cue,
    decode_dead_letter,
    decode_event,
    decode_feedback,
    decode_incident,
    decode_input,
    decode_memory_candidate,
    decode_offer,
    decode_outcome,
    decode_policy_version,
    decode_proposal,
    decode_reflection,
    decode_request,
    decode_signal,
    decode_trial,
    parse_input,
)
from inner_speech.wire.encoding import to_avro, to_json

__all__ = [
    "decode_cue",
    "decode_dead_letter",
    "decode_event",
    "decode_feedback",
    "decode_incident",
    "decode_input",
    "decode_memory_candidate",
    "decode_offer",
    "decode_outcome",
    "decode_policy_version",
    "decode_proposal",
    "decode_reflection",
    "decode_request",
    "decode_signal",
    "decode_trial",
    "parse_input",
    "to_avro",
    "to_json",
]
