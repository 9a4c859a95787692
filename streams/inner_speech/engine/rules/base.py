"""What a rule is."""

from typing import ClassVar

from pydantic import Field, field_validator

from inner_speech.engine.candidate import Candidate
from inner_speech.engine.state.view import View
from inner_speech.protocol.policy import Rollout, Settings


class Rule(Settings):
    """A trigger. Its fields are its settings, which the policy gives under `[rules.<name>]`.

    A rule must be a pure function of its view and its settings, or workers and replays will
    disagree. It writes nothing. If it raises, it is counted and skipped.
    """

    name: ClassVar[str]
    on: ClassVar[tuple[str, ...]]
    """The types of event that it is shown."""
    needs: ClassVar[tuple[str, ...]] = ()
    """Marks of the event and its task, without one of which it has nothing to say and is not asked.

    `state.marks` lists them by type of event, and only those of the event's type count. This only
    saves time, and is not inherited."""

    threshold: ClassVar[str | None] = None
    """The whole-number setting that makes it speak less when raised, for a proposal to name."""

    enabled: bool = True
    rollout: Rollout = Field(default_factory=Rollout)
    holdout: float = Field(0, ge=0, lt=100)

    def propose(self, view: View) -> Candidate | None:
        raise NotImplementedError

    def notice(self, view: View) -> str | None:
        """For `explain`: what the rule saw in an event about which it proposed nothing."""
        return None


class UrgentRule(Rule):
    """A rule about harm that cannot be undone."""

    @field_validator("holdout")
    @classmethod
    def _is_never_withheld(cls, holdout: float) -> float:
        if holdout:
            raise ValueError("a warning about an irreversible action is never held out")
        return holdout
