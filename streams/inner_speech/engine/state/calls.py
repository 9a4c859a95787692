"""Calls enter the agent's window. A poll is no call of its own: it completes the one before it."""

from typing import Final

from msgspec.structs import replace

from inner_speech.engine.state import anchors, evidence, failures, jobs, plans
from inner_speech.engine.state.tracking import circling, exchange
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.traces import Sign
from inner_speech.engine.state.workspace.window import Call, Job, Window
from inner_speech.facts import digests, edits, hazards, sameness
from inner_speech.facts.effects import Effect
from inner_speech.facts.output import endings
from inner_speech.facts.output.parts import Part
from inner_speech.facts.output.results import Result
from inner_speech.protocol import Action, Intent
from inner_speech.protocol.policy import WorkspacePolicy

_LEAST_ATTEMPTS: Final = 3
_MOST_CALLS: Final = 200
_SHORT_CHARACTERS: Final = 512
_SEARCHED_BYTES: Final = 2_000
_ANY_TESTS: Final = (Part("", "work", hidden=True, check="tests"),)


def intent(view: View, event: Intent, policy: WorkspacePolicy) -> None:
    window = view.window
    window.announced += 1
    if not view.workspace.exchange.samples and view.facts.placeholder:
        view.sign = Sign("placeholder", (view.workspace.revision,))
    # A span is exported once it has ended, so a call may be announced after a result it ran beside.
    window.overlapping = event.at is not None and (view.stamp or 0) < window.result_at


def action(view: View, event: Action, policy: WorkspacePolicy) -> None:
    workspace, window, effect = view.workspace, view.window, view.facts.effect
    overlaps = window.overlapping
    window.result_at = (view.stamp or 0) if event.at else 0
    if window.announced:
        window.announced -= 1
        window.overlapping = window.announced > 0
    if event.not_run == "cancelled":
        return  # It was held, or dropped with its batch, so nothing was attempted.
    anchors.action(view, event)
    if workspace.jobs and (job := jobs.asked_about(view)):
        if job.ended or _complete(view, job, policy) or not effect.reads or view.facts.job:
            return
        window.slept = True  # To look at a job's log again is to wait for the job.
    if effect.aside == "pause":
        window.slept = True
    elif effect.aside in ("poll", "stop"):
        _note_tests_of_unknown_origin(view)
    elif not effect.aside or event.status == "error":
        _attempt(view, event, overlaps, policy)
    elif effect.aside == "plan":
        plans.tool_call(view, event)
        circling.planned(view)
    elif effect.aside == "think":
        exchange.thinks(view, event)


def _attempt(view: View, event: Action, overlaps: bool, policy: WorkspacePolicy) -> None:
    workspace, window, facts = view.workspace, view.window, view.facts
    effect, result = facts.effect, facts.result
    workspace.calls += 1
    batch = digests.of(event.batch_id) if event.batch_id else 0
    if not (overlaps or (batch and batch == window.batch)):
        window.attempts += 1
        window.astray += 1
    window.batch = batch
    now, script, state = workspace.revision, effect.script, result.state
    call = Call(
        now,
        int(workspace.time),
        window.attempts,
        effect.approach,
        facts.identity,
        script is not None,
        effect.reads,
        effect.edits,
        effect.tests,
        effect.writes,
        effect.once,
        effect.undoes,
    )
    calls = window.calls
    if workspace.time > policy.window_seconds:
        _forget_the_old(window, policy.window_seconds, call.time)
    if workspace.goal_terms and call.identity and _mentions(facts.arguments, workspace.goal_terms):
        window.astray = 0
    if window.slept or effect.waits:
        call.waited = True
        # After a call that waits, the next one has been waited for too.
        window.slept = effect.waits

    ran = state != "stopped" and not (result.error and result.error.name == "refused")
    # With no word on how it ended, it may have done all that a success would. Only no rule may
    # say that it succeeded, so what cannot be told from its result stays undecided.
    untold = state == "unknown" and not (effect.on_screen or effect.checks)
    if effect.edits and (state == "ok" or untold or (script is not None and ran)):
        evidence.note_change(view)
    if state == "ok" or untold:
        call.undecided = untold and not effect.reads
        _success(window, calls, call, event.output, facts.sight.outline)
        if effect.edits:
            call.edit = edits.read(effect, event.args, call.identity)
        if effect.may_check and not effect.tests:
            evidence.note_own_check(view, event.output)
        elif script is None and not (effect.reads or effect.edits or effect.writes or effect.tests):
            _note_tests_of_unknown_origin(view)
    elif state == "failed" and workspace.exchange.surveyed and exchange.is_an_answer(view, result):
        call.undecided = True
    elif state == "failed":
        failures.note(view, call, result, now, window.edited_at)
    else:
        call.undecided = True
        if state == "answered" and call.identity:
            call.outline = call.result = facts.sight.outline
            call.waited |= endings.is_under_way(event.output or "")
    if result.checks:
        evidence.note_checks(view, result, now)
    if (
        state == "running"
        or (result.checks and not effect.reads and _goes_on(effect, result))
        or (state == "ok" and script is None and not (effect.reads or effect.edits) and facts.job)
    ):
        call.waited |= state == "running"
        jobs.start(view, replace(call, waited=False) if state == "running" else call)
    # A folder that could not be made may have been there before.
    ran = ran and not (result.part and result.part.label == "mkdir")
    if ran and (
        (script is not None and (not effect.reads or script.traits.moves))
        or (effect.paths and state != "failed")
    ):
        written = effect.paths if script is None else ()
        workspace.own = hazards.remember(workspace.own, script, written)
    exchange.call(view, call, event)
    _enter(view, calls, call, policy)


def _goes_on(effect: Effect, result: Result) -> bool:
    """Whether a later call may still show how this one's checks went."""
    if not (effect.log or effect.on_screen or result.state == "unknown"):
        return False
    return any(verdict == "unknown" for _, verdict in result.checks)


def _complete(view: View, polled: Job, policy: WorkspacePolicy) -> bool:
    """Whether the poll has ended the job."""
    job, result = jobs.result_of(view, polled)
    if result.state == "running":
        return False
    if result.state == "failed" and view.facts.is_bare_notice:
        # The job stays open, since to read its log will tell which error it was.
        evidence.note_checks(view, result, job.call.revision)
        return False
    polled.ended = True
    window, started_at = view.window, job.call.revision
    call = replace(job.call, revision=view.workspace.revision, time=int(view.workspace.time))
    call.undecided = False
    calls = window.calls
    _forget_the_old(window, policy.window_seconds, call.time)
    if result.state == "failed":
        failures.note(view, call, result, started_at, job.edited_at)
    elif result.state == "ok":
        _success(window, calls, call)
        if not (call.reads or call.tests):
            view.workspace.checks.ran_at = started_at
    else:
        call.undecided = True
    evidence.note_checks(view, result, started_at)
    if job.agent == view.agent:
        calls[:] = [other for other in calls if other.revision != started_at]
        _enter(view, calls, call, policy)
    return True


def _note_tests_of_unknown_origin(view: View) -> None:
    """A tool's name is no evidence, but a runner's summary in its output is."""
    result = view.facts.result_of_job(_ANY_TESTS)
    if result.report is not None:
        evidence.note_checks(view, result, view.workspace.revision)


def _forget_the_old(window: Window, seconds: float, now: int) -> None:
    calls, oldest = window.calls, now - seconds
    while calls and calls[0].time < oldest:
        _let_go(window, calls.pop(0))
    if window.unresolved and window.unresolved[0].time < oldest:
        window.unresolved = tuple(other for other in window.unresolved if other.time >= oldest)


def _enter(view: View, calls: list[Call], call: Call, policy: WorkspacePolicy) -> None:
    view.call = call
    if not call.reads:
        view.window.failed_last = call.failure is not None
        if call.once:
            view.window.sent_at = call.revision
    calls.append(call)
    # Calls that are made side by side must not push out the few attempts that show a repeat.
    while len(calls) > policy.window_calls and (
        len(calls) > _MOST_CALLS or view.window.attempts - calls[0].attempt >= _LEAST_ATTEMPTS
    ):
        _let_go(view.window, calls.pop(0))


def _let_go(window: Window, call: Call) -> None:
    """What was sent outlasts the window, and must not outlast the call that settled it."""
    if window.sent:
        window.sent = tuple(sent for sent in window.sent if not sent.is_settled_by(call))


def _mentions(spelled: bytes, goal_terms: str) -> bool:
    text = spelled[:_SEARCHED_BYTES].decode(errors="ignore").lower()
    return any(map(text.__contains__, goal_terms.split()))


def _success(
    window: Window, calls: list[Call], call: Call, output: str | None = None, outline: int = 0
) -> None:
    window.succeeded_at = call.revision
    if call.edits or call.writes:
        window.waiting_since = None
    if not call.identity:
        return
    for failed in () if call.reads else window.unresolved:
        if failed.identity == call.identity:
            window.unresolved = tuple(c for c in window.unresolved if c.identity != call.identity)
            break
    if output is None:
        return
    call.outline, identity = outline, call.identity
    for earlier in reversed(calls):
        if earlier.identity == identity:
            # A long result with other words in it is new, whatever masking would find.
            if earlier.outline == call.outline or len(output) <= _SHORT_CHARACTERS:
                call.result = sameness.result(output.encode(errors="replace"), failed=False)
            if endings.is_under_way(output):
                call.waited = True
            elif earlier.outline != call.outline:
                window.waiting_since = None
            return
