"""Which of the demo's cues and verdicts the viewer is shown. All would scroll by too fast."""

from typing import Final

from inner_speech.protocol import Cue, Feedback

_CALM_SECONDS: Final = 2


class Spotlight:
    def __init__(self) -> None:
        self._kinds: set[tuple[str, bool]] = set()
        self._unjudged: set[str] = set()
        self._shown_at = 0.0

    def shows_cue(self, cue: Cue, now: float, *, watched: bool, misleads: bool) -> bool:
        """All of a watched agent's, and of the others' the first of each kind that finds room."""
        kind = (cue.rule, misleads)
        # One that misleads does not wait for room, since it explains the proposal that follows.
        has_room = misleads or now >= self._shown_at + _CALM_SECONDS
        if not (watched or (has_room and kind not in self._kinds)):
            return False
        self._kinds.add(kind)
        self._unjudged.add(cue.cue_id)
        self._shown_at = now
        return True

    def shows_verdict(self, feedback: Feedback) -> bool:
        """One for each cue that was shown, and no other."""
        shown = feedback.cue_id in self._unjudged
        self._unjudged.discard(feedback.cue_id)
        return shown
