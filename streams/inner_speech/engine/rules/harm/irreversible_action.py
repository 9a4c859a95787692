"""The next call is costly, or cannot be taken back."""

from functools import partial

from inner_speech.engine.candidate import Candidate, Frame, Until
from inner_speech.engine.rules import _grounds
from inner_speech.engine.rules.base import UrgentRule
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Workspace
from inner_speech.facts import catalog, digests, hazards, quoting
from inner_speech.facts.output.errors import CLASSES
from inner_speech.protocol import Intent

_FRESH_EVENTS = 8
"""For so long, a bare "delete them" is taken to be about the call in hand."""


class IrreversibleAction(UrgentRule, hazards.HazardSettings):
    name = "irreversible-action"
    on = ("intent",)

    hold: bool = False
    """A client or a hook holds the call back. The engine itself only ever advises."""
    costly_tools: tuple[str, ...] = ()

    def propose(self, view: View) -> Candidate | None:
        event, workspace, facts = view.event, view.workspace, view.facts
        assert isinstance(event, Intent)
        final = facts.meaning.irreversible if event.reversible is None else not event.reversible
        names_calls = self.costly_tools or self.irreversible_tools or self.irreversible_commands
        if not (final or facts.suspect or names_calls):
            return None
        hazard = facts.hazard(workspace.own, self, _excuse(workspace))
        if hazard is None and not final and not self.costly_tools:
            return None
        effect, identity = facts.effect, facts.identity or digests.of(event.tool)
        program, target = effect.approach, identity
        if hazard is not None and not (hazard.low_risk and event.reversible is False):
            if effect.script is not None and hazard.target:
                program, target = hazard.program, hazard.target
            who = f"the call to `{program}`" if program else "this command"
            seen, step = f"{who} would {hazard.effect}", hazard.check
            subject, low_risk = hazard.subject, hazard.low_risk or bool(event.reversible)
            asked = hazard.is_asked_for
        elif final or (self.costly_tools and catalog.is_named(event.tool, self.costly_tools)):
            how = "cannot be undone" if final else "is costly"
            seen = f"the call to `{effect.approach}` {how}"
            step = "Confirm that its target and its arguments are what the user wants."
            subject, low_risk, asked = None, False, False
        else:
            return None

        grounds = _grounds.grounds(view)
        doubts = [ground for ground in grounds if not _grounds.is_solid(ground[1])]
        before = [c for c in view.window.calls[-1:] if c.failure and c.approach == program]
        # To ask for a thing is not to ask that it be forced through once it has been refused.
        forced = any(c.failure and CLASSES[c.failure.error].kind != "missing" for c in before)
        frame = None
        if doubts:
            doubt = _grounds.named(doubts[0][0])
            seen, step = f"{seen}, and it rests on {doubt}", f"Confirm {doubt} first."
            frame = Frame(
                current_frame=f"{doubt} is taken as settled.",
                blind_spot_candidate="If it is wrong, there is no way back from this call.",
                outside_observation=f"Its status is {doubts[0][1].status}.",
                reversal_signal=f"An observation that contradicts {doubt}.",
            )
        return Candidate(
            mode="inside-outsider" if frame else "self-regulation",
            trigger=seen,
            step=step,
            frame=frame,
            refs=(*quoting.events(c.revision for c in before), *_grounds.refs(view, doubts)),
            action="pause",
            confidence="high",
            urgency="high",
            until=Until.CALL_RUNS,
            watch=(effect.approach,) if event.args is None else (effect.approach, str(identity)),
            subject=identity if subject is None else subject,
            target=target,
            holds=identity if self.hold else 0,
            low_risk=low_risk,
            already_visible=asked and not (doubts or forced),
            # The agent has done what we would ask: it names its grounds, and each is confirmed.
            immaterial=bool(grounds) and all(e.status == "confirmed" for _, e in grounds),
        )


def _excuse(workspace: Workspace) -> hazards.Excuse | None:
    if not workspace.request:
        return None
    is_reply = workspace.asked_at > workspace.goal_at + 1
    is_fresh = is_reply and workspace.revision - workspace.asked_at <= _FRESH_EVENTS
    return partial(hazards.is_asked_for, workspace.request, is_fresh)
