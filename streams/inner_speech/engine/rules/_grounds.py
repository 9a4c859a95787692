"""What a claim or an intent rests on, for the rules that weigh it."""

from inner_speech.engine.state.items import CLOSED, SUPPORTED, key_of
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import ItemState, Workspace
from inner_speech.facts import quoting
from inner_speech.protocol import Claim, Intent

Ground = tuple[str, ItemState]


def cited(view: View) -> list[str]:
    event = view.event
    if isinstance(event, Intent):
        return event.depends_on or []
    return event.evidence_refs or [] if isinstance(event, Claim) else []


def grounds(view: View) -> list[Ground]:
    """The cited items that the workspace knows."""
    items = view.workspace.items
    if not items:
        return []
    return [(key, items[key]) for key in map(key_of, cited(view)) if key in items]


def is_solid(entry: ItemState) -> bool:
    """Whether it is an observation. A weak signal or a memory is one only once it is confirmed."""
    if entry.kind in ("weak_signal", "memory", "conflict"):
        return entry.status in ("confirmed", "resolved")
    return entry.status in (*SUPPORTED, "resolved")


def has_support(view: View) -> bool:
    """Whether anything cited is solid, or lies beyond what the workspace can judge."""
    workspace = view.workspace
    for ref in cited(view):
        kind, _, name = ref.partition(":")
        if entry := (workspace.items or {}).get(key_of(ref)):
            if is_solid(entry):
                return True
        elif kind == "event":
            if name.isdecimal() and 0 < int(name) < workspace.revision:
                return True
        elif kind == "evidence":
            if not workspace.items or workspace.items_dropped:
                return True
        elif kind not in ("assumption", "weak_signal", "memory", "conflict", "goal"):
            return True
    return False


def is_harmless(view: View) -> bool:
    """A call that only looks, or can be taken back. It may be the very check that is needed."""
    event = view.event
    if not isinstance(event, Intent) or event.reversible is False:
        return False
    return bool(event.reversible or view.facts.effect.reads)


def unsettled(workspace: Workspace) -> list[Ground]:
    """Open conflicts, then unverified assumptions, newest first."""
    found = [
        (key, entry)
        for key, entry in reversed((workspace.items or {}).items())
        if entry.kind in ("conflict", "assumption")
        and entry.status not in CLOSED
        and (entry.kind == "conflict" or entry.status not in SUPPORTED)
    ]
    return sorted(found, key=lambda ground: ground[1].kind != "conflict")


def named(key: str) -> str:
    return quoting.name(key)


def refs(view: View, found: list[Ground]) -> tuple[str, ...]:
    """Refs to these items and this event. An id that is unsafe to repeat is cited by its event."""
    keys = (key if named(key) == key else f"event:{entry.revision}" for key, entry in found[:5])
    return (*keys, f"event:{view.workspace.revision}")


def subject_of(view: View) -> str:
    return (
        f"the call to `{view.facts.effect.approach}`"
        if isinstance(view.event, Intent)
        else "this claim"
    )
