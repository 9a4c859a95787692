"""The text that we put into an agent's conversation, and how to know it when it comes back."""

from typing import Final

OPENING: Final = "<inner-speech-cue "
CLOSING: Final = "</inner-speech-cue>"
HELD: Final = "This call was held"
"""How the text begins that stands in for a held call's result."""

_START_CHARACTERS: Final = 200


def without_cues(text: str) -> str:
    if OPENING not in text:
        return text
    kept, *rest = text.split(OPENING)
    pieces = [kept.rstrip()]
    for piece in rest:
        _, closed, after = piece.partition(CLOSING)
        pieces.append(after.strip() if closed else OPENING + piece)
    return "\n".join(filter(None, pieces))


def is_hold(output: str) -> bool:
    """Agents put a few words of their own before it."""
    start = output[:_START_CHARACTERS]
    return HELD in start and "has not run" in start.partition(HELD)[2]
