"""A candidate that passed the gate becomes a cue (§7, §8)."""

from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, Final

import msgspec
from msgspec import Struct
from xxhash import xxh3_128_hexdigest

from inner_speech.engine.candidate import Candidate
from inner_speech.engine.cues import budget
from inner_speech.engine.state.view import Standing, View
from inner_speech.engine.state.workspace.cues import CueState
from inner_speech.protocol import Cue
from inner_speech.protocol.cues import Form
from inner_speech.protocol.events import CIRCUMSTANCES
from inner_speech.protocol.policy import LifecyclePolicy
from inner_speech.redaction import Redactor, masks, scrub

_TEXT_CHARACTERS: Final = 800
_REFS_KEPT: Final = 56
_WATCHED: Final = 12
_LAST_SECOND: Final = datetime(9999, 12, 31, tzinfo=UTC).timestamp()

_redactor = Redactor(key="none")  # An id leaves the digests out.
_encode = msgspec.json.Encoder(order="sorted", enc_hook=repr).encode


def cue_id(rule: str, view: View) -> str:
    """The same wherever the event is applied, whether or not it was redacted, and with any key."""
    content = _redactor.apply(view.event)
    fields = {name: value for name, value in content if value not in (None, "")}
    for name in CIRCUMSTANCES:
        fields.pop(name, None)
    fields["fleet"] = view.event.task[0]
    return id_of([rule, view.workspace.revision, _plain(fields)])


def id_of(content: list[Any]) -> str:
    return f"cue-{xxh3_128_hexdigest(masks.without_digests(_encode(content)))[:20]}"


def _plain(fields: dict[str, Any]) -> dict[str, Any]:
    for name in ("steps", "votes"):
        if name in fields:
            fields[name] = [dict(entry) for entry in fields[name]]
    return fields


class Occasion(Struct, frozen=True):
    """What a cue has that neither its rule nor its workspace gives."""

    cue_id: str
    task: tuple[str, str]
    at: datetime | None
    received: float | None
    policy_version: int


def speak(
    rule: str, candidate: Candidate, view: Standing, occasion: Occasion, policy: LifecyclePolicy
) -> tuple[Cue, CueState]:
    """The cue, and what the workspace keeps of it. Raises if the candidate makes no valid cue."""
    workspace, received = view.workspace, occasion.received
    form, text = _phrase(rule, candidate, view)
    start = occasion.at.timestamp() if received is None and occasion.at else received
    fields: dict[str, Any] = {}
    if candidate.frame is not None:
        fields = msgspec.structs.asdict(candidate.frame)
        fields["result"] = "frame-holds" if candidate.frame.reason else "challenge"
        fields["reentry_action"] = candidate.action
    cue = Cue(
        cue_id=occasion.cue_id,
        task_id=occasion.task[1],
        fleet=occasion.task[0],
        agent_id=view.agent or None,
        workspace_revision=workspace.revision,
        rule=rule,
        mode=candidate.mode,
        form=form,
        trigger=safe(candidate.trigger),
        cue=safe(text),
        source_refs=safe_refs(candidate.refs),
        confidence=candidate.confidence,
        recommended_action=candidate.action,
        urgency=candidate.urgency,
        created_at=occasion.at or time_of(received),
        expires_after=candidate.until.value,
        expires_at=None if start is None else time_of(start + policy.expire_seconds),
        policy_version=occasion.policy_version,
        **fields,
    )
    return cue, CueState(
        cue.cue_id,
        rule,
        view.agent,
        candidate.subject & 0xFFFF_FFFF,
        candidate.stage,
        workspace.revision,
        workspace.time,
        view.window.attempts,
        cue.expires_after,
        candidate.watch[:_WATCHED],
        (workspace.touched if received is None else received) + policy.expire_seconds,
        stored(cue),
        calls=workspace.calls,
        target=candidate.target,
        holds=candidate.holds,
        free=budget.is_first_warning(rule, candidate, view),
    )


def stored(cue: Cue) -> bytes:
    return cue.model_dump_json(exclude_defaults=True).encode()


def _phrase(rule: str, candidate: Candidate, view: Standing) -> tuple[Form, str]:
    if candidate.verbatim:
        return "expanded", candidate.step
    if candidate.sides is not None:
        actor, observer = candidate.sides
        return "dialogic", f"Your view: {actor}; from outside: {observer}. {candidate.step}"
    familiar = any(cue.rule == rule and cue.accepted for cue in view.workspace.cues)
    # A high-risk or frame-changing cue is always spelled out (§7).
    if familiar and candidate.brief and candidate.urgency != "high" and not candidate.frame:
        return "condensed", candidate.brief
    seen = candidate.trigger
    # A trigger that starts with a name or a ref keeps its spelling.
    first = seen.partition(" ")[0]
    return (
        "expanded",
        f"{seen[0].upper() + seen[1:] if first.isalpha() else seen}. {candidate.step}",
    )


def safe(text: str) -> str:
    """One bounded line without secrets, even from a user's own rule or from a model."""
    line = " ".join(scrub(text)[: 2 * _TEXT_CHARACTERS].split())[:_TEXT_CHARACTERS]
    return "".join(filter(str.isprintable, line))


def safe_refs(refs: Iterable[str]) -> list[str]:
    return [safe(ref) for ref in list(dict.fromkeys(refs))[:_REFS_KEPT]]


def time_of(stamp: float | None) -> datetime | None:
    return None if stamp is None else datetime.fromtimestamp(min(max(stamp, 0), _LAST_SECOND), UTC)
