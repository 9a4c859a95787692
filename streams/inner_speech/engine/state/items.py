"""Evidence, assumptions, memories, conflicts and weak signals."""

from typing import Final

from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import ItemState, Workspace
from inner_speech.facts import digests, terms
from inner_speech.protocol import Item
from inner_speech.protocol.policy import WorkspacePolicy

SUPPORTED: Final = ("confirmed", "observed-once")
CLOSED: Final = ("disproven", "resolved")

_KEY_CHARACTERS: Final = 96
_REFS_KEPT: Final = 4
_USUAL_STATUS: Final = {
    "evidence": "observed-once",
    "assumption": "inferred",
    "weak_signal": "inferred",
    "memory": "unknown",
    "conflict": "unknown",
}
# When space runs out, closed items go first, then the kinds that matter least, oldest first.
_WORTH: Final = {"weak_signal": 1, "memory": 2, "evidence": 3, "assumption": 4, "conflict": 5}


def key_of(ref: str) -> str:
    """The ref itself, unless it is too long to keep."""
    if len(ref) <= _KEY_CHARACTERS:
        return ref
    return f"{ref[: _KEY_CHARACTERS - 9]}~{digests.of(ref):08x}"


def find(workspace: Workspace, ref: str) -> ItemState | None:
    return workspace.items.get(key_of(ref)) if workspace.items else None


def item(view: View, event: Item, policy: WorkspacePolicy) -> None:
    workspace = view.workspace
    items = workspace.items = workspace.items or {}
    key = key_of(f"{event.kind}:{event.id}")
    entry = ItemState(
        workspace.revision,
        event.kind,
        event.status or _USUAL_STATUS[event.kind],
        digests.of(" ".join(terms.of(event.statement))),
        terms.is_negated(event.statement),
        tuple(map(key_of, (event.refs or ())[:_REFS_KEPT])),
        event.as_of.timestamp() if event.as_of else None,
    )
    old = items.pop(key, None)
    items[key] = entry
    if old is not None:
        entry.refs = entry.refs or old.refs
        if entry.status == "confirmed" != old.status:
            entry.as_of = None  # It has just been checked, however old it was.
    news = old is None or (old.status, old.topic, old.negated) != (
        entry.status,
        entry.topic,
        entry.negated,
    )
    settles = entry.status in ("confirmed", *CLOSED)
    if news and (settles or (event.kind == "evidence" and entry.status in SUPPORTED)):
        workspace.evidence_at = workspace.revision
        view.window.astray = 0
        view.window.waiting_since = None
    while len(items) > policy.items:
        del items[min(items, key=lambda other: _worth(items[other], other == key))]
        workspace.items_dropped = True
        view.dropped = "item"


def _worth(entry: ItemState, newest: bool) -> tuple[bool, int, int]:
    return newest, 0 if entry.status in CLOSED else _WORTH.get(entry.kind, 0), entry.revision
