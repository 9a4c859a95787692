"""What is noted of nearly every result. It needs no state, so it is taken for many at a time."""

from typing import Any, Final

from msgspec import Struct

from inner_speech.facts import sameness
from inner_speech.facts.effects import Effect
from inner_speech.facts.work import looks, placeholders

_IDLE_OUTPUT: Final = 200


class Sight(Struct, gc=False):
    samples: bool
    """The output holds values that look like placeholders."""
    outline: int = 0
    lines: looks.LineRange | None = None
    """The stretch of a file that it shows."""
    idle: bool = False
    """The call can neither change nor show anything."""


def of_call(effect: Effect, args: Any, output: str, failed: bool) -> Sight:
    """Of a call that has `failed`, only `samples` is told."""
    sight = Sight(placeholders.shown_in(output, effect.script is None) if output else False)
    if failed:
        return sight
    sight.outline = sameness.outline(output)
    if not (effect.edits or effect.writes):
        sight.idle = len(output) < _IDLE_OUTPUT and looks.does_nothing(effect, args)
        if output and effect.reads:
            sight.lines = looks.lines_read(effect, args, output)
    return sight
