"""The goal, its boundaries, and where the task stands."""

from collections.abc import Sequence
from typing import Final

from inner_speech import lazy_regex
from inner_speech.engine.state.anchors import consent
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Constraint, Workspace
from inner_speech.engine.state.workspace.checks import Checks
from inner_speech.facts import claims, digests, hazards, layout, prohibitions, quoting, terms
from inner_speech.facts.speech import goals
from inner_speech.protocol import Message, Phase, TaskFinished, TaskStarted, Waiting
from inner_speech.protocol.limits import LIST_ENTRIES
from inner_speech.protocol.policy import WorkspacePolicy
from inner_speech.redaction import scrub

_CRITERIA_KEPT: Final = 8
_SAID_IN_PASSING: Final = 128
"""The constraints that are kept beside the task's own."""
_GOAL_TERMS: Final = 256
_BEFORE_A_LIST: Final = lazy_regex.compile(r"\?(?:\n|(?<! \?) [^\n]{0,200}+\s++[-*|`\d])")
"""A question with what it asks about after it."""
_NO_LISTS: Final = goals.Listed()


def task_started(view: View, event: TaskStarted, _: WorkspacePolicy) -> None:
    workspace, scrubbed = view.workspace, view.facts.scrubbed
    listed, goal = goals.listed_in(layout.tidied(scrubbed)), quoting.start_of(scrubbed)
    # A sub-agent's goal is a part of its parent's.
    leads = view.agent in ("", next(iter(workspace.windows)))
    whole = digests.of(" ".join(scrubbed.split())) if goal.endswith("…") else 0
    is_other = goal != workspace.goal or workspace.whole_goal not in (0, whole)
    if workspace.finished or (leads and workspace.goal_at and is_other):
        view.new_goal = True
        _leave_behind(workspace)
    workspace.goal, workspace.whole_goal = goal, whole
    workspace.own = hazards.remember_goal(workspace.own, layout.tidied(event.goal))
    workspace.goal_at = workspace.revision
    _aim(workspace, event.success_criteria or listed.criteria)
    if event.constraints is not None:
        given = [prohibitions.inlined(layout.tidied(scrub(text))) for text in event.constraints]
        texts = [prohibitions.with_its_file(text, scrubbed) for text in given]
        # One constraint may hold several orders, of which only the first is parsed with it.
        several = (text for text in given if ". " in text or "\n" in text)
        texts += [order for text in several for order in prohibitions.stated_in(text)[1:]]
        del texts[LIST_ENTRIES:]
        workspace.constraints = tuple(
            Constraint(workspace.revision, prohibitions.kept(text)) for text in texts
        )
    _user_spoke(view, event.goal, listed.constraints)


def _aim(workspace: Workspace, criteria: Sequence[str]) -> None:
    workspace.criteria = tuple(map(quoting.excerpt, criteria[:_CRITERIA_KEPT]))
    # Drift is measured from observable criteria (§6.2); a goal alone says too little.
    texts = (*map(quoting.excerpt, criteria[:_GOAL_TERMS]), workspace.goal) if criteria else ()
    aims = dict.fromkeys(term for text in texts for term in terms.of(text) if len(term) > 2)
    # With only some of them, work on the others would look like drift.
    workspace.goal_terms = " ".join(aims) if len(aims) <= _GOAL_TERMS else ""


def _leave_behind(workspace: Workspace) -> None:
    """A new goal inherits what the task has made and edited, but no failure and no ban."""
    workspace.constraints, workspace.jobs = (), ()
    workspace.checks = Checks(workspace.checks.changed_at)
    for window in workspace.windows.values():
        window.calls.clear()
        window.unresolved, window.failed_last, window.plan = (), False, None


def message(view: View, event: Message, _: WorkspacePolicy) -> None:
    if event.role != "user":
        if view.window.unresolved and "disowns" in view.facts.topics:
            view.window.unresolved = ()
        if len(event.text) > 2 * claims.END_CHARACTERS:
            view.dropped = "message"
        end = event.text[-consent.QUESTION_CHARACTERS :]
        if "?" in end or "\uff1f" in end or hazards.is_an_offer(end):
            consent.asked(view.workspace, end)
        elif (mark := event.text.rfind("?")) >= 0 and _BEFORE_A_LIST.match(event.text, mark):
            around = slice(max(0, mark - consent.QUESTION_CHARACTERS), mark + len(end))
            consent.asked(view.workspace, event.text[around])
        return
    workspace, scrubbed, listed = view.workspace, view.facts.scrubbed, _NO_LISTS
    if not workspace.goal_at:
        workspace.goal, workspace.goal_at = quoting.start_of(scrubbed), workspace.revision
        workspace.own = hazards.remember_goal(workspace.own, layout.tidied(event.text))
        listed = goals.listed_in(layout.tidied(scrubbed))
        _aim(workspace, listed.criteria)
    elif workspace.constraints and (not view.agent or view.window.attempts):
        # A sub-agent's opening prompt is its parent's word, which cannot lift the user's.
        consent.lift(workspace, layout.tidied(event.text))
    _user_spoke(view, event.text, listed.constraints)


def _user_spoke(view: View, text: str, listed: tuple[str, ...]) -> None:
    workspace = view.workspace
    workspace.asked_at = workspace.revision
    view.window.astray = 0
    view.window.waiting_since = None
    if len(text) > terms.MESSAGE_CHARACTERS:
        view.dropped = "message"
    text, stated = layout.tidied(text), prohibitions.stated_in(layout.tidied(view.facts.scrubbed))
    if listed:
        stated += [each for each in listed if not any(order in each for order in stated)]
    for sentence in stated:
        # What a sub-agent is told binds that agent alone.
        agent = view.agent if isinstance(view.event, Message) else ""
        _constrain(view, Constraint(workspace.revision, prohibitions.kept(sentence), agent))
    if not view.agent or view.window.attempts or len(workspace.windows) == 1:
        consent.note(workspace, text)
    else:
        workspace.request = hazards.request_in(text)


def _constrain(view: View, new: Constraint) -> None:
    workspace = view.workspace
    kept, limit = workspace.constraints, prohibitions.parse(new.text)
    for old in kept:
        if old.leave and not new.agent and limit and prohibitions.parse(old.text) == limit:
            old.leave = ""  # To say it again takes the leave back.
    if all(old.text != new.text or old.agent not in ("", new.agent) for old in kept):
        passing = [old for old in kept if old.revision != workspace.goal_at]
        if len(passing) >= _SAID_IN_PASSING or len(kept) >= LIST_ENTRIES + _SAID_IN_PASSING:
            view.dropped, oldest = "constraint", (passing or kept)[0]
            kept = tuple(old for old in kept if old is not oldest)
        workspace.constraints = (*kept, new)


def phase(view: View, event: Phase, _: WorkspacePolicy) -> None:
    workspace, name = view.workspace, quoting.name(event.name)
    if name.casefold() != workspace.phase.casefold():
        view.left_phase = workspace.phase
        workspace.phase, workspace.phase_at = name, workspace.revision
        view.window.astray = 0
        view.window.waiting_since = None


def waiting(view: View, event: Waiting, _: WorkspacePolicy) -> None:
    view.window.waiting_since = view.workspace.time


def task_finished(view: View, event: TaskFinished, _: WorkspacePolicy) -> None:
    if event.outcome in ("success", "failure"):
        view.workspace.outcome = event.outcome
