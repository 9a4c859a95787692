"""What must hold for any bytes at all, and the inputs from which the fuzzer starts."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from inner_speech import wire
from inner_speech.engine import Engine, Workspace
from inner_speech.engine.state.codec import NewerState, UnreadableState, dump, load
from inner_speech.protocol import Action, BadRecord, BaseOutcome, Event, Outcome
from inner_speech.redaction import Redactor, scrub
from inner_speech.sandbox import fleet
from inner_speech.wire import catalog
from tests.wire.samples import full

NOW = 1_900_000_000.0
ENGINE = Engine()
REDACTORS = (Redactor(), Redactor(personal=True, patterns=[r"[A-Z]{5}", r"id (?P<secret>\S+)"]))
SECRETS = (
    "PGPASSWORD=hunter2 psql postgres://a:b1@c --token 'x9y8z7w6v5'",
    '{"api_key": "abc", "Authorization": "Bearer 0a1b2c3d4e5f6g"}\nCookie: a=b; c=d',
    "curl -u a:b; mysql -px; me@example.test +44 20 7946 0958 4111 1111 1111 1111 8.8.4.4",
    "-----BEGIN PRIVATE KEY-----\n" + "Ab1/" * 16 + "\n-----END PRIVATE KEY-----",
)
WORDS = (
    *catalog.INPUTS,
    *{f'"{name}":' for model in catalog.INPUTS.values() for name in model.model_fields},
    *("null", "true", "NaN", "1e999", "9" * 20, "\\ud800", "\\u0000", "[[[[", "]]]]", "\ufeff"),
    *('"9999-12-31T23:59:59Z"', '"0001-01-01T00:00:00Z"', '"event:1"', "rm -rf ", "$(", "<<EOF"),
    *("password", "_TOKEN=", "REDACTED_ghjkmnpqrstv", "Bearer ", "://", "eyJ", "sk-", "ghp_"),
)


def decoders(data: bytes) -> None:
    """Only BadRecord comes out, and what is accepted is the same after either encoding."""
    for decode in (
        wire.decode_input,
        wire.decode_cue,
        wire.decode_feedback,
        wire.decode_dead_letter,
    ):
        try:
            record = decode(data)
        except BadRecord as refusal:
            assert len(refusal.reason.encode()) < 1000 and refusal.reason.isprintable()
            continue
        text = wire.to_json(record)
        assert wire.to_json(decode(text)) == text
        assert wire.to_json(decode(wire.to_avro(record))) == text
        if data.startswith(b"{"):
            assert wire.to_json(decode(b" " + data)) == text, "the two paths disagree"


def redactor(data: bytes) -> None:
    """Redacting twice is redacting once, and the result can be sent."""
    text = data.decode(errors="replace")
    name, _, value = text.partition("=")
    event = Action(task_id="t", tool="x", status="ok", output=text, args={name: [name, value]})
    for each in REDACTORS:
        once = each.apply(event)
        assert each.apply(once) == once
        assert wire.decode_event(wire.to_avro(once)) == once
    scrub(text)


def engine(data: bytes) -> None:
    """Whatever decodes can be applied; cues and state can be written and read again."""
    workspace = Workspace()
    for line in data.split(b"\n"):
        with suppress(BadRecord):
            record = wire.decode_input(line)
            apply(workspace, record)
    ENGINE.tick(load(dump(workspace)), ENGINE.deadline(workspace))


def state(data: bytes) -> None:
    """Stored state is refused, or else the engine can work with it."""
    try:
        workspace = load(data)
    except (UnreadableState, NewerState):
        return
    apply(workspace, full(Action))
    ENGINE.tick(workspace, ENGINE.deadline(workspace))
    dump(workspace)


def apply(workspace: Workspace, record: Event | Outcome) -> None:
    if isinstance(record, BaseOutcome):
        decision = ENGINE.join(workspace, record, NOW)
    else:
        decision = ENGINE.step(workspace, record, NOW)
    assert not decision.failed_rules, decision.failed_rules
    if decision.cue:
        wire.decode_cue(wire.to_avro(decision.cue))


def records() -> Iterator[bytes]:
    for model in catalog.MODELS.values():
        yield wire.to_avro(full(model))
        yield wire.to_json(full(model))


def texts() -> Iterator[bytes]:
    return (text.encode() for text in SECRETS)


def tasks() -> Iterator[bytes]:
    lines: dict[str, list[bytes]] = {}
    for event in fleet.generate(tasks=20, trouble=0.8):
        lines.setdefault(event.task_id, []).append(wire.to_json(event))
    yield from (b"\n".join(task) for task in lines.values())
    yield b"\n".join(wire.to_json(full(model)) for model in catalog.INPUTS.values())


def states() -> Iterator[bytes]:
    for task in tasks():
        workspace = Workspace()
        for line in islice(task.split(b"\n"), 12):
            apply(workspace, wire.decode_input(line))
        yield dump(workspace)


TARGETS = {
    "decoders": (decoders, records),
    "redactor": (redactor, texts),
    "engine": (engine, tasks),
    "state": (state, states),
}
