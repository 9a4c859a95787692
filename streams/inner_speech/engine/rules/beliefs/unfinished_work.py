"""A finish that is none. An honest stop, which says what is left or asks, draws nothing."""

from collections.abc import Collection, Iterator
from typing import Final, NamedTuple

from pydantic import Field

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state import evidence, jobs
from inner_speech.engine.state.view import View
from inner_speech.facts import quoting
from inner_speech.facts.speech import last_words
from inner_speech.facts.work import sayings
from inner_speech.protocol import Action, Intent, Message

Finding = tuple[str, str, tuple[int, ...]]
"""What was seen, the step, and the earlier events that show it."""

_OR_SAY: Final = "or tell the user what is left and why."


class _Ending(NamedTuple):
    words: Collection[str]
    """As `last_words` reads them."""
    said_at: int
    unticked: int = 0


class UnfinishedWork(Rule):
    name = "unfinished-work"
    on = ("message", "intent", "action", "task_finished")
    needs = ("final", "sign")
    threshold = "open_steps"

    open_steps: int = Field(1, ge=1)
    promises: int = Field(2, ge=1, le=8)

    def propose(self, view: View) -> Candidate | None:
        sign, earlier = view.sign, view.last_cue(self.name)
        if sign and sign.kind == "promises":
            turns = len(sign.revisions)
            if turns < self.promises or (earlier and earlier.revision > sign.revisions[0]):
                return None
            seen = f"{quoting.counted(turns, 'turn')} in a row announced an action and made no call"
            step = "Make the call now, or tell the user that you cannot."
            return _candidate((seen, step, sign.revisions), 0, sign.subject)
        ending = _ending(view)
        found = next(self._findings(view, ending.words, ending.unticked), None) if ending else None
        return _candidate(found, ending.said_at, ending.said_at) if ending and found else None

    def _findings(self, view: View, words: Collection[str], unticked: int) -> Iterator[Finding]:
        workspace = view.workspace
        if "question" in words:
            return
        running = any(not job.ended for job in workspace.jobs)
        if "promise" in words:
            explains = workspace.exchange.wants_words and "brief" not in words
            if (
                not (running or explains or _has_passed_it_on(view))
                and view.window.waiting_since is None
            ):
                seen = "your last words announce an action, and no call follows"
                yield seen, f"Do it now, {_OR_SAY}", ()
            return
        if workspace.exchange.wants_words and workspace.exchange.acted_at <= workspace.asked_at:
            words = [word for word in words if word not in ("gives-up", "closes")]
        if "gives-up" in words:
            seen = "you leave a part of the work undone, with no reason and no question"
            yield seen, "Finish it, or tell the user why you cannot.", ()
        if "owns-up" in words:
            return
        plan, done = view.window.plan, "closes" in words
        still_open = unticked or (_not_begun(view) if plan else 0)
        if done and still_open >= self.open_steps:
            steps = quoting.counted(still_open, "step")
            cited = (plan.changed_at,) if plan and not unticked else ()
            seen = f"you call the work done, and your plan has {steps} open"
            yield seen, f"Finish what is open, {_OR_SAY}", cited
        if view.agent in ("", next(iter(workspace.windows))):
            asked_at = workspace.exchange.nudged_since or workspace.asked_at
            yield from _of_the_request(view, asked_at, done)
            # There is no end to the ways of saying what did not pass, so we cannot rule one out.
            if "weighs" not in words:
                yield from _of_the_tests(view, asked_at)


def _ending(view: View) -> _Ending | None:
    """None if this is no finish, or one whose words have had their cue."""
    event, workspace = view.facts.event, view.workspace
    now, exchange = workspace.revision, workspace.exchange
    if isinstance(event, Message):
        is_final = event.final and event.role == "assistant"
        return _Ending(exchange.last_words(), now) if is_final else None
    if event.type != "intent" and any(cue.revision == now - 1 for cue in workspace.cues):
        return None
    spoke = 0 < exchange.said_at == now - 1
    if not isinstance(event, Intent | Action):
        is_silent = not spoke or workspace.outcome == "failure"
        return None if is_silent else _Ending(exchange.last_words(), exchange.said_at)
    if not view.facts.finishes:
        return None
    unticked = sayings.unticked_in(event.args)
    if report := sayings.report_in(event.args):
        return _Ending((*last_words.of(report), "closes"), now, unticked)
    return (
        _Ending((*exchange.last_words(), "closes"), exchange.said_at, unticked) if spoke else None
    )


def _has_passed_it_on(view: View) -> bool:
    last = view.window.calls[-1:]
    return any(
        call.revision > view.workspace.asked_at
        and not call.failure
        and sayings.role_of(call.approach) == "passes"
        for call in last
    )


def _not_begun(view: View) -> int:
    """Agents forget to tick what they did last, so that counts only if nothing was done since."""
    plan, workspace = view.window.plan, view.workspace
    if plan is None or plan.changed_at < (workspace.exchange.nudged_since or workspace.asked_at):
        return 0
    since = sum(call.revision > plan.changed_at and not call.reads for call in view.window.calls)
    return plan.open if plan.open > since + bool(plan.active) else 0


def _of_the_request(view: View, asked_at: int, done: bool) -> Iterator[Finding]:
    exchange = view.workspace.exchange
    if exchange.files and (done or exchange.acted_at > asked_at):
        name = quoting.name(exchange.files[0])
        seen = f"the user asked for `{name}`, and no call that changes anything has named it"
        yield seen, f"Write it, {_OR_SAY}", (asked_at,)


def _of_the_tests(view: View, asked_at: int) -> Iterator[Finding]:
    checks = view.workspace.checks
    run = next((run for run in reversed(checks.runs) if run.check == "tests"), None)
    if run is None or run.verdict != "failed" or not asked_at < checks.changed_at < run.started_at:
        return
    if evidence.was_undone(view, run):
        return
    if checks.ran_at < run.ended_at and not jobs.are_checking(view, "tests", run.started_at + 1):
        name = f" (`{run.approach}`)" if run.approach else ""
        seen = f"the last test run failed{name}, and your report does not say so"
        yield (
            seen,
            "Fix what failed, or tell the user that it fails.",
            (run.started_at, run.ended_at),
        )


def _candidate(found: Finding, said_at: int, subject: int) -> Candidate:
    seen, step, cited = found
    return Candidate(
        mode="goal-maintenance",
        trigger=seen,
        step=step,
        brief="Not finished yet: do the rest, or say what is left and why.",
        refs=quoting.events((*cited, said_at)),
        action="redirect",
        until=Until.RE_ENTRY,
        subject=subject,
    )
