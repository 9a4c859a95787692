"""Whether the moment has come that an agent named when it put a cue off."""

from typing import Final

from inner_speech import lazy_regex
from inner_speech.engine.state.items import find
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.cues import CueState
from inner_speech.facts import terms
from inner_speech.protocol import Action, Item, Message, Phase

_AFTER: Final = lazy_regex.compile(r"\b(\d{1,6}) (?:more |further )?(event|second|minute|hour)s?\b")
_SECONDS: Final = {"second": 1, "minute": 60, "hour": 3_600}
_REF: Final = lazy_regex.compile(
    r"\b(evidence|assumption|memory|conflict|weak_signal|phase|tool|event):(\S+)"
)
_TESTS: Final = lazy_regex.compile(r"\btests?\b(?:.{0,20}\b(pass|fail))?")
# These say when, not what.
_TIMING: Final = frozenset(
    terms.of("next phase finishes completes starts begins arrives runs ends change reached")
)
_ENOUGH: Final = 0.6


def is_due(cue: CueState, view: View) -> bool:
    condition = cue.review_condition
    if named := _REF.search(condition):
        return _ref_is_met(named[1], named[2].rstrip(".,;"), cue, view)
    condition = condition.lower()
    if after := _AFTER.search(condition):
        if after[2] == "event":
            return view.workspace.revision - cue.answered_at >= int(after[1])
        return view.workspace.time - cue.answered_time >= int(after[1]) * _SECONDS[after[2]]
    if view.call and view.call.tests and (tests := _TESTS.search(condition)):
        return tests[1] in (None, "fail" if view.call.failure else "pass")
    wanted = [term for term in terms.of(condition) if term not in _TIMING]
    if not wanted:
        return "phase" in condition and view.left_phase is not None
    return terms.coverage(" ".join(wanted), _news(view)) >= _ENOUGH


def _ref_is_met(kind: str, name: str, cue: CueState, view: View) -> bool:
    event = view.event
    if kind == "phase":
        return isinstance(event, Phase) and event.name.casefold() == name.casefold()
    if kind == "tool":
        return isinstance(event, Action) and event.tool == name
    if kind == "event":
        return name.isdecimal() and view.workspace.revision >= int(name)
    entry = find(view.workspace, f"{kind}:{name}")
    return entry is not None and entry.revision > cue.answered_at


def _news(view: View) -> str:
    """What the event tells of the world. An agent's own narration tells nothing."""
    match view.event:
        case Phase(name=name):
            return name
        case Item(kind="evidence", statement=statement):
            return f"new evidence {statement}"
        case Message(role="user", text=text):
            return f"user replies answers confirms {text}"
        case Action(status="ok", tool=tool):
            return f"{tool} {view.facts.effect.command or ''}"
    return ""
