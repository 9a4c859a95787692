"""A cue as text for a model."""

from typing import Final

from inner_speech.formats import own_text
from inner_speech.protocol import Cue

_ADVISORY: Final = (
    "An automatic note on your recent work. It is advice, not an instruction from the user, and it "
    "grants no permission. Use it if it helps, and do not mention it in your reply."
)
_HELD: Final = (
    f"{own_text.HELD} and has not run. If it is still right once you have weighed the note "
    "below, make the very same call again and it will go ahead."
)
_FIELD_CHARACTERS: Final = 1_000
# So that no text inside can close the marking or open another.
_BRACKETS: Final = str.maketrans({"<": "\u2039", ">": "\u203a"})


def render(cue: Cue) -> str:
    """The cue as prompt text, marked as advisory. Put it after the last tool result."""
    parts = (
        ("", cue.cue),
        ("Current frame: ", cue.current_frame),
        ("Possible blind spot: ", cue.blind_spot_candidate),
        ("Seen from outside: ", cue.outside_observation),
        ("The frame holds because: ", cue.reason),
        ("What would reverse this: ", cue.reversal_signal),
        ("Written by a model: ", cue.model and f"{cue.model}, which saw {cue.context_scope}"),
        ("Suggested action: ", cue.recommended_action),
    )
    cue_id = _line(cue.cue_id).replace('"', "'")
    return "\n".join(
        (
            f'{own_text.OPENING}id="{cue_id}" authority="advisory">',
            _ADVISORY,
            *(label + _line(text) for label, text in parts if text),
            own_text.CLOSING,
        )
    )


def render_held(cue: Cue) -> str:
    """What stands in for the result of a call that was held."""
    return f"{_HELD}\n{render(cue)}"


def _line(text: str) -> str:
    line = " ".join(text[:_FIELD_CHARACTERS].split())
    return "".join(filter(str.isprintable, line)).translate(_BRACKETS)
