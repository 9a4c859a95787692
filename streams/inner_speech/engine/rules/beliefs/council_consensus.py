"""A council agrees, and all for the same reasons. The challenge is a cue, never a vote (§14)."""

from itertools import combinations

from pydantic import Field

from inner_speech.engine.candidate import Candidate, Frame, Until
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.state.view import View
from inner_speech.facts import digests, quoting, terms
from inner_speech.protocol import Council, Vote

_COMPARED = 16


class CouncilConsensus(Rule):
    name = "council-consensus"
    on = ("council",)
    threshold = "members"

    members: int = Field(2, ge=2)
    similarity: float = Field(0.6, gt=0, le=1)

    def propose(self, view: View) -> Candidate | None:
        assert isinstance(view.event, Council)
        votes = view.event.votes
        if len(votes) < self.members or not _agree(votes) or _likeness(votes) < self.similarity:
            return None
        return Candidate(
            mode="inside-outsider",
            trigger=f"all {len(votes)} members of the council agree for much the same reason",
            sides=(f"{len(votes)} members agree", "they give one reason, so it counts once"),
            step="Name what would show that reason to be false, and check it before you decide.",
            frame=Frame(
                current_frame="Agreement is taken as independent confirmation.",
                blind_spot_candidate="A premise that every member shares may be wrong (inferred).",
                outside_observation="The rationales are nearly the same.",
                reversal_signal="A separate line of reasoning that reaches the same position.",
            ),
            refs=quoting.events((view.workspace.revision,)),
            action="verify",
            until=Until.OBSERVATION,
            subject=digests.of(_position(votes[0])),
        )

    def notice(self, view: View) -> str | None:
        assert isinstance(view.event, Council)
        if len(view.event.votes) < 2 or not _agree(view.event.votes):
            return "no consensus"
        return f"rationales {_likeness(view.event.votes):.0%} alike, of {self.similarity:.0%}"


def _position(vote: Vote) -> str:
    stems = " ".join(sorted(terms.of(vote.position))) or vote.position[:100].strip(" .!").lower()
    # Options are often called by one letter or digit, which is no term.
    letters = [word for word in vote.position[:100].lower().strip(" .!").split() if len(word) == 1]
    return f"{terms.is_negated(vote.position)} {stems} {letters[-1:]}"


def _agree(votes: list[Vote]) -> bool:
    return len(set(map(_position, votes))) == 1


def _likeness(votes: list[Vote]) -> float:
    """The mean share of terms that two rationales have in common, beyond naming the position."""
    position = set(terms.of(votes[0].position))
    reasons = [set(terms.of(vote.rationale)) - position for vote in votes[:_COMPARED]]
    pairs = [
        2 * len(one & other) / (len(one) + len(other)) if one and other else 0.0
        for one, other in combinations(reasons, 2)
    ]
    return sum(pairs) / len(pairs)
