"""Calls enter the agent's window."""

from typing import Final

from inner_speech.engine.state import checks, plans
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Call, Window
from inner_speech.facts import (
    digests,
    edits,
    failures,
    hazards,
    results,
    sameness,
)
from inner_speech.facts.effects import Effect
from inner_speech.protocol import Action
from inner_speech.protocol.policy import WorkspacePolicy

# A pause between throttled calls counts as backing off if it is this long, or longer than the last.
_BACKOFF_SECONDS: Final = 20
_SHORT_CHARACTERS: Final = 512
_SEARCHED_BYTES: Final = 2_000


def action(view: View, event: Action, policy: WorkspacePolicy) -> None:
    workspace, window = view.workspace, view.window
    tool, args, status, output = event.tool, event.args, event.status, event.output
    effect, batch_id = view.facts.effect, event.batch_id
    if effect.aside == "pause":
        window.slept = True
        return
    if effect.aside and status != "error":
        if effect.aside == "plan":
            plans.tool_call(view, event)
        return

    workspace.calls += 1
    calls, time = window.calls, int(workspace.time)
    while calls and calls[0].time < time - policy.window_seconds:
        del calls[0]
    batch = digests.of(batch_id) if batch_id else 0
    if not batch or batch != window.batch:
        window.attempts += 1
        window.astray += 1
    window.batch = batch

    call = view.call = Call(
        workspace.revision,
        time,
        window.attempts,
        effect.approach,
        0,
        0,
        effect.script is not None,
        effect.reads,
        effect.edits,
        effect.tests,
        effect.writes,
        effect.once,
        effect.undoes,
    )
    if args is not None:
        spelled = sameness.arguments(args, effect.command, effect.writes)
        call.identity = sameness.identity(tool, spelled)
        if workspace.goal_terms and _mentions(spelled, workspace.goal_terms):
            window.astray = 0
    if window.slept or effect.waits or status == "running":
        call.waited = True
        # After a call that waits, the next one has been waited for too.
        window.slept = effect.waits

    if status == "error" or (status == "ok" and output and _lost_its_status(output, effect)):
        _failure(window, call, effect, output)
    elif status == "ok":
        _success(window, call, output)
        if effect.edits:
            call.edit = edits.read(effect, args, call.identity)
    if effect.script is not None or (effect.paths and status == "ok"):
        written = effect.paths if effect.script is None else ()
        workspace.own = hazards.remember(workspace.own, effect.script, written)
    if not effect.reads:
        window.failed_last = call.failed
        if status != "running":
            checks.record(view, call, effect)

    calls.append(call)
    del calls[: -policy.window_calls]


def _mentions(spelled: bytes, goal_terms: str) -> bool:
    text = spelled[:_SEARCHED_BYTES].decode(errors="ignore").lower()
    return any(map(text.__contains__, goal_terms.split()))


def _lost_its_status(output: str, effect: Effect) -> bool:
    """A call that reports success, though its own output says otherwise."""
    script = effect.script
    if effect.tests and (script is None or script.masks_status):
        return results.shows_failed_tests(output)
    if script is None:
        return False
    if script.masks_status and not effect.reads and results.ends_in_a_traceback(output):
        return True
    return results.shows_only_an_error(output, script.commands)


def _success(window: Window, call: Call, output: str | None) -> None:
    window.succeeded_at = call.revision
    if call.edits or call.writes:
        window.waiting_since = None
    if output is None or not call.identity:
        return
    call.outline = sameness.outline(output)
    for earlier in reversed(window.calls):
        if earlier.identity == call.identity:
            # A long result with other words in it is new, whatever masking would find.
            if earlier.outline == call.outline or len(output) <= _SHORT_CHARACTERS:
                call.result = sameness.result(output.encode(errors="replace"), failed=False)
            if results.is_under_way(output):
                call.waited = True
            elif earlier.outline != call.outline:
                window.waiting_since = None
            return


def _failure(window: Window, call: Call, effect: Effect, output: str | None) -> None:
    blank = not output or output.isspace()
    if blank and effect.script is not None and effect.script.probes:
        call.empty = True
        call.outline = call.result = sameness.outline("")
        return
    call.failed = True
    if output is None:
        return
    failure = failures.read(output)
    # With no words to go by, only the very same call can be said to fail in the same way.
    call.result = call.identity if blank else failure.result
    call.kind, call.size = failure.kind, failure.count or failure.lines
    if failure.count:
        call.counted = True

    before = [earlier for earlier in window.calls if earlier.approach == call.approach]
    if not before or not before[-1].failed:
        window.failed_anew_at = call.revision
    elif all(earlier.result != call.result for earlier in before):
        window.failed_anew_at = call.revision
        if _shrank(before[-1], call):
            call.shrank = True
    if call.waited:
        # No wait mends a refusal or a malformed call.
        if call.kind in ("denied", "malformed"):
            call.waited = False
    elif call.kind in ("throttled", "unavailable") and before and _paused(before, call):
        call.waited = True


def _shrank(earlier: Call, call: Call) -> bool:
    if earlier.counted != call.counted:
        return False
    if call.counted:
        return call.size < earlier.size
    return bool(call.identity) and call.identity == earlier.identity and call.size < earlier.size


def _paused(before: list[Call], call: Call) -> bool:
    pause = call.time - before[-1].time
    return pause >= _BACKOFF_SECONDS or (
        len(before) > 1 and pause > before[-1].time - before[-2].time > 0
    )
