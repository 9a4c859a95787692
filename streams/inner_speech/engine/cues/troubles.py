"""Whether a task is stuck: a rule has seen effort that leads nowhere, and that has not ended.

A trouble is kept whatever the gate made of its candidate. So a task stays stuck when it rejects the
cue or the budget silences us. No rule or gate reads it.
"""

from collections.abc import Sequence
from typing import Final

from inner_speech.engine.candidate import Candidate, Until
from inner_speech.engine.cues.choice import Proposals
from inner_speech.engine.cues.lifecycle import RE_ENTRY_ATTEMPTS
from inner_speech.engine.cues.wording import safe
from inner_speech.engine.decision import Finding
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Spent, Workspace
from inner_speech.engine.state.workspace.cues import Trouble
from inner_speech.protocol import Silence
from inner_speech.protocol.policy import LifecyclePolicy

_LASTING: Final = (Until.APPROACH_SUCCEEDS, Until.CHANGE_OF_COURSE, Until.STEP_DONE)
"""The conditions of cues about something that goes on, as against one call or claim."""
_KEPT: Final = 8
_WATCHED: Final = 12


def is_stuck(workspace: Workspace) -> bool:
    return bool(workspace.troubles)


def follow(
    view: View, proposals: Proposals, findings: Sequence[Finding], policy: LifecyclePolicy
) -> None:
    """Ends the troubles that the event ends, and notes those that the rules have just seen."""
    workspace = view.workspace
    if workspace.finished or view.new_goal:
        workspace.troubles = ()
        return
    if workspace.troubles:
        workspace.troubles = tuple(t for t in workspace.troubles if _goes_on(t, view, policy))
    for rule, candidate in proposals:
        if isinstance(candidate, Candidate) and _is_trouble(candidate):
            found = next((each for each in findings if each.rule == rule.name), None)
            if found and found.withheld != Silence.WAITING:
                _note(view, found, candidate, policy)


def _is_trouble(candidate: Candidate) -> bool:
    # Past its last stage a rule has nothing more to say, and the trouble is at its worst.
    harmless = candidate.low_risk or (candidate.immaterial and not candidate.stage)
    return candidate.until in _LASTING and not harmless


def _goes_on(trouble: Trouble, view: View, policy: LifecyclePolicy) -> bool:
    window, call, now = view.window, view.call, view.workspace.time
    if trouble.agent != view.agent:
        # The task has gone on without the agent that was in trouble.
        return now - trouble.heard_time < policy.expire_seconds
    trouble.heard_time = now
    if trouble.until == Until.STEP_DONE and window.plan:
        return window.plan.progressed_at <= trouble.began_at
    if call is None:
        return True
    if trouble.until != Until.APPROACH_SUCCEEDS:
        return call.attempt - trouble.attempt < trouble.patience
    watched = call.approach in trouble.watch or str(call.identity) in trouble.watch
    if watched and not call.undecided:
        trouble.attempt = call.attempt
        return call.failure is not None
    # To drop the failing call and get on another way is to recover too.
    return bool(call.failure) or call.attempt - trouble.attempt < trouble.patience


def _note(view: View, found: Finding, candidate: Candidate, policy: LifecyclePolicy) -> None:
    workspace, call = view.workspace, view.call
    mine = (t for t in workspace.troubles if (t.rule, t.agent) == (found.rule, view.agent))
    if (trouble := next(mine, None)) is None:
        spent = workspace.spent or Spent()
        trouble = Trouble(
            found.rule,
            view.agent,
            workspace.revision,
            workspace.time,
            view.stamp,
            workspace.calls,
            spent.tokens,
        )
        # The oldest stay, since they say for how long the task has been stuck.
        workspace.troubles = (*workspace.troubles[: _KEPT - 1], trouble)
    trouble.trigger, trouble.silence = safe(candidate.trigger), str(found.withheld or "")
    trouble.until, trouble.watch = candidate.until.value, candidate.watch[:_WATCHED]
    trouble.attempt, trouble.heard_time = view.window.attempts, workspace.time
    # Between two runs of a command or a check, an agent that is still at it reads and edits.
    slow = call is not None and call.failure is not None and (call.shell or call.failure.check)
    trouble.patience = policy.expire_attempts if slow else RE_ENTRY_ATTEMPTS
