"""Calls enter the agent's window."""

from typing import Final

from inner_speech.engine.state import checks, plans
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Call, Window
from inner_speech.facts import (
    announced,
    digests,
    edits,
    failures,
    hazards,
    results,
    sameness,
    signs,
)
from inner_speech.facts.flags import (
    COUNTED,
    EDITS,
    EMPTY,
    FAILED,
    READS,
    SENDS,
    SHRANK,
    TESTS,
    WAITED,
    WRITES,
)
from inner_speech.facts.tools import NOT_AN_ATTEMPT, PLANS, POLLS, SLEEPS, Deed
from inner_speech.protocol import Action, Intent
from inner_speech.protocol.policy import WorkspacePolicy

# A pause between throttled calls counts as backing off if it is this long, or longer than the last.
_BACKOFF_SECONDS: Final = 20
_SHORT_CHARACTERS: Final = 512
_SEARCHED_BYTES: Final = 2_000


def intent(view: View, event: Intent, _: WorkspacePolicy) -> None:
    deed = view.deed = announced.intent(event.task_id, event.tool, event.args)
    if deed.flags & SENDS:
        view.signs |= signs.EFFECT
    if event.depends_on:
        view.signs |= signs.GROUNDS


def action(view: View, event: Action, policy: WorkspacePolicy) -> None:
    workspace, window = view.workspace, view.window
    tool, args, status, output = event.tool, event.args, event.status, event.output
    deed = view.deed = announced.action(event.task_id, tool, args)
    flags, batch_id = deed.flags, event.batch_id
    if flags & SENDS:
        view.signs |= signs.EFFECT
    if flags & NOT_AN_ATTEMPT:
        if flags & SLEEPS:
            window.slept = True
            return
        if status != "error":
            if flags & PLANS:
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
        workspace.revision, time, window.attempts, deed.approach, flags & 0xFFFF, 0, 0
    )
    if args is not None:
        spelled = sameness.arguments(args, deed.command, bool(flags & WRITES))
        call.identity = sameness.identity(tool, spelled)
        if workspace.goal_terms and _mentions(spelled, workspace.goal_terms):
            window.astray = 0
    if window.slept or flags & POLLS or status == "running":
        call.flags |= WAITED
        # After a call that waits, the next one has been waited for too.
        window.slept = bool(flags & POLLS)

    if status == "error" or (status == "ok" and output and _lost_its_status(output, deed)):
        _failure(window, call, deed, output)
        view.signs |= signs.FAILURE
    elif status == "ok":
        _success(window, call, output)
        if flags & EDITS:
            view.signs |= signs.EDIT
            call.edit = edits.read(deed, args, call.identity)
    if call.result:
        view.signs |= signs.REPEAT
    if deed.script is not None or (deed.paths and status == "ok"):
        written = deed.paths if deed.script is None else ()
        workspace.own = hazards.remember(workspace.own, deed.script, written)
    if not flags & READS:
        window.failed_last = bool(call.flags & FAILED)
        if status != "running":
            checks.record(view, call, deed)

    calls.append(call)
    del calls[: -policy.window_calls]


def _mentions(spelled: bytes, goal_terms: str) -> bool:
    text = spelled[:_SEARCHED_BYTES].decode(errors="ignore").lower()
    return any(map(text.__contains__, goal_terms.split()))


def _lost_its_status(output: str, deed: Deed) -> bool:
    """A call that reports success, though its own output says otherwise."""
    script = deed.script
    if deed.flags & TESTS and (script is None or script.masks_status):
        return results.shows_failed_tests(output)
    if script is None:
        return False
    if script.masks_status and not deed.flags & READS and results.ends_in_a_traceback(output):
        return True
    return results.shows_only_an_error(output, script.commands)


def _success(window: Window, call: Call, output: str | None) -> None:
    window.succeeded_at = call.revision
    if call.flags & (EDITS | WRITES):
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
                call.flags |= WAITED
            elif earlier.outline != call.outline:
                window.waiting_since = None
            return


def _failure(window: Window, call: Call, deed: Deed, output: str | None) -> None:
    blank = not output or output.isspace()
    if blank and deed.script is not None and deed.script.probes:
        call.flags |= EMPTY
        call.outline = call.result = sameness.outline("")
        return
    call.flags |= FAILED
    if output is None:
        return
    failure = failures.read(output)
    # With no words to go by, only the very same call can be said to fail in the same way.
    call.result = call.identity if blank else failure.result
    call.kind, call.size = failure.kind, failure.count or failure.lines
    if failure.count:
        call.flags |= COUNTED

    before = [earlier for earlier in window.calls if earlier.approach == call.approach]
    if not before or not before[-1].flags & FAILED:
        window.failed_anew_at = call.revision
    elif all(earlier.result != call.result for earlier in before):
        window.failed_anew_at = call.revision
        if _shrank(before[-1], call):
            call.flags |= SHRANK
    if call.flags & WAITED:
        # No wait mends a refusal or a malformed call.
        if call.kind in ("denied", "malformed"):
            call.flags &= ~WAITED
    elif call.kind in ("throttled", "unavailable") and before and _paused(before, call):
        call.flags |= WAITED


def _shrank(earlier: Call, call: Call) -> bool:
    if (earlier.flags ^ call.flags) & COUNTED:
        return False
    if call.flags & COUNTED:
        return call.size < earlier.size
    return bool(call.identity) and call.identity == earlier.identity and call.size < earlier.size


def _paused(before: list[Call], call: Call) -> bool:
    pause = call.time - before[-1].time
    return pause >= _BACKOFF_SECONDS or (
        len(before) > 1 and pause > before[-1].time - before[-2].time > 0
    )
