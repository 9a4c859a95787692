"""What is kept of a failure, and how it stands to the ones before it."""

from typing import Final

from inner_speech.engine.state import format1
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.window import Call, Failure, Window
from inner_speech.facts import digests
from inner_speech.facts.output.errors import CLASSES
from inner_speech.facts.output.results import Result

UNRESOLVED_KEPT: Final = 10
# A pause between throttled calls counts as backing off if it is this long, or longer than the last.
_BACKOFF_SECONDS: Final = 20


def note(view: View, call: Call, result: Result, started_at: int, edited_at: int) -> None:
    window, error, part = view.window, result.error, result.part
    assert error is not None
    paths = view.facts.effect.paths
    failure = call.failure = Failure(error.name, result.size, started_at, edited_at)
    if part is not None and part.label:
        call.approach, failure.check = part.label, part.check
        looked = call.reads and not call.shell and error.name == "missing-file"
        failure.inquired = part.inquires or looked
    else:
        failure.unnamed = True
    if part is not None and part.check:
        failure.scope = digests.of_bytes(part.scope)
    elif paths and not call.shell:
        failure.scope = digests.of(paths[0])

    failure.tests = error.tests
    call.result, failure.vague = error.digest, not error.digest
    if error.name == "refused":
        call.result = digests.of(f"refused {call.approach}")
    elif error.name == "too-slow":
        call.result = call.identity  # Any call that is stopped says the same.
    elif failure.vague and getattr(view.event, "output", None) is not None:
        # With no words to go by, only the very same call can be said to fail in the same way.
        counted = f"{call.approach} {failure.scope} {failure.size}"
        call.result = digests.of(counted) if failure.size else call.identity
    format1.match_failures(window, call, getattr(view.event, "output", None))

    _compare(window, call, failure)
    if not (call.reads or failure.inquired) and (call.shell or failure.check):
        window.unresolved = (*window.unresolved[1 - UNRESOLVED_KEPT :], call)


def _compare(window: Window, call: Call, failure: Failure) -> None:
    before = [earlier for earlier in window.calls if earlier.approach == call.approach]
    if not (before and before[-1].failure and call.result in [c.result for c in before]):
        window.failed_anew_at = call.revision
    for earlier in reversed(before or window.unresolved):
        last = earlier.failure
        if last is None or earlier.approach != call.approach or last.scope == failure.scope:
            same = last is not None and earlier.approach == call.approach
            failure.shrank = same and last is not None and 0 < failure.size < last.size
            break
    kind = CLASSES[failure.error].kind
    if call.waited:
        # No wait mends a refusal or a malformed call.
        call.waited = kind not in ("denied", "malformed")
    elif kind in ("throttled", "unavailable") and before:
        pause = call.time - before[-1].time
        grew = len(before) > 1 and pause > before[-1].time - before[-2].time > 0
        call.waited = pause >= _BACKOFF_SECONDS or grew
