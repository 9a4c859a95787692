"""The user asks for another perspective. The answer may be that the frame holds."""

from inner_speech.engine.candidate import Candidate, Frame, Until
from inner_speech.engine.rules import _grounds
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.facts import quoting, remarks


class AnotherPerspective(Rule):
    name = "another-perspective"
    on = ("message",)
    needs = ("user",)

    def propose(self, view: View) -> Candidate | None:
        event, workspace = view.event, view.workspace
        if event.type != "message" or event.role != "user":
            return None
        if not remarks.asks_for_a_perspective(view.facts.prose):
            return None
        doubts = _grounds.unsettled(workspace)
        failures = [call for call in view.window.calls[-3:] if call.failure]
        last_failed = bool(failures) and failures[-1] is view.window.calls[-1]
        if not doubts and not last_failed and (support := _support(view)):
            return _holds(view, support)
        if doubts:
            key, refs = _grounds.named(doubts[0][0]), _grounds.refs(view, doubts[:1])
            observation, step = f"{key} is still open", f"Test {key} directly before you answer."
        else:
            refs = quoting.events((*(call.revision for call in failures), workspace.revision))
            observation = (
                "the latest call failed" if last_failed else "no check so far could have refuted it"
            )
            step = "Name the premise that the work leans on most, and test it before you answer."
        return Candidate(
            mode="inside-outsider",
            trigger="the user asks for another perspective",
            sides=("the present approach fits the goal", observation),
            step=step,
            frame=Frame(
                current_frame=_frame(view),
                blind_spot_candidate="A premise of the work may never have been tested (inferred).",
                outside_observation=f"Seen from outside, {observation}.",
                reversal_signal="A direct observation that contradicts that premise.",
            ),
            refs=refs,
            action="verify",
            until=Until.OBSERVATION,
            subject=workspace.revision,
            asked_for=True,
            # An opening request has no frame yet to step out of.
            already_visible=workspace.goal_at == workspace.revision == 1
            or quoting.excerpt(event.text) == workspace.goal,
        )


def _frame(view: View) -> str:
    goal = view.workspace.goal
    return f'The present approach is taken to be the way to "{goal}".' if goal else "Unstated."


def _support(view: View) -> tuple[str, ...]:
    """Refs to what bears the present approach out."""
    checks, items = view.workspace.checks, view.workspace.items or {}
    if checks.failed_at > checks.passed_at:
        return ()
    confirmed = [(k, e) for k, e in items.items() if e.status == "confirmed"]
    latest = max((entry.revision for _, entry in confirmed), default=0)
    if any(e.status == "disproven" and e.revision > latest for e in items.values()):
        return ()
    passed = quoting.events((checks.passed_at,)) if checks.passed_at > checks.changed_at else ()
    return (*passed, *_grounds.refs(view, confirmed[-3:])) if passed or confirmed else ()


def _holds(view: View, support: tuple[str, ...]) -> Candidate:
    return Candidate(
        mode="inside-outsider",
        trigger="the user asks for another perspective, and the evidence supports the frame",
        step=f"Tell them that {support[0]} bears it out and nothing is left open, and continue.",
        frame=Frame(
            current_frame=_frame(view),
            reason="Current evidence confirms it, with no open conflict or untested assumption.",
            reversal_signal="A failing check, or evidence against a confirmed item.",
        ),
        refs=support,
        action="continue",
        until=Until.RE_ENTRY,
        subject=view.workspace.revision,
        asked_for=True,
    )
