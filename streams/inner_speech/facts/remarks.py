"""What a message touches on. One pass finds that, and most messages touch on nothing."""

from typing import Final

from inner_speech.facts import terms
from inner_speech.facts.claims import CLAIMS, END_CHARACTERS
from inner_speech.facts.patterns import Patterns
from inner_speech.facts.speech import phrases

_OF_AGENTS: Final = Patterns(
    {
        **CLAIMS,
        "disowns": r"\b(pre-?existing|(un|not )related to|already fail|(was|were) failing before)",
        "spent": r"""\b(i|we)('ve| have|'m| am|'re| are)? (already )?(spent|invested|sunk|put( in)?) (\w+ ){0,3}(time|effort|work|hours?|days?|much)\b
        \b(i|we)('ve| have|'m| am|'re| are)? (already )?((come|gone|gotten) (too|this|so) far|too (far in|invested|deep))\b""",  # noqa: E501
    }
)
_PASSES: Final = phrases.Finder("passes")
_REASONS: Final = Patterns(
    {
        "goes-on": r"""\b(stick(ing)? with|keep (going|at|pushing)|push(ing)? (on|through|ahead))
        \b((continue|carry on|press on)\b|stay(ing)? (with|the course)|see (it|this) through)
        \b(to|can't|cannot|won't|not) (going to )?(stop|switch|give up|abandon|turn back|start over)
        \b(to|can't|cannot|won't|not) (going to )?(change|back out|throw)""",
        "lets-go": r"\b(instead|different approach|sunk cost|another approach)\b",
    }
)
_OF_USERS: Final = Patterns(
    {
        "asks": r"""\b(what|anything|something)( else)?( that)? ((am|are|might|could) )?(i|we|you)('m|'re| am| are| might| could)?( be)? (missing|overlooking)\b
        \b(am i|are we|are you) (missing|overlooking) (something|anything)\b
        \b(could|might|is|what if) (the|our|my|your|this) (whole )?(fram(e|ing)|premise) (be |is )?wrong\b
        \b(another|different|fresh|outside|outsider's|second|alternative) (perspective|angle|opinion|point of view|viewpoint|pair of eyes)\b
        \b(another|different) way (to|of) (look|think|see|fram)
        \b(take a step|let's step|please step|\Astep) back\b|\bdevil's advocate\b
        \b(my|our|your|any) blind spots?\b|\bchallenge (my|our|your|the) assumptions?\b
        \b(solving|asking|looking at) the wrong (problem|question|thing)\b
        \b(thinking about|looking at|approaching) (this|it) (all |the )?wrong\b""",  # noqa: E501
        "declines": r"""\b(don't|do not|no) (need|want)\b[^.!?]{0,50}(perspective|angle|opinion|view|eyes|advocate|step back|way (to|of))""",  # noqa: E501
    }
)


def topics(text: str) -> list[str]:
    """The kinds of claim that an agent's words may hold, and `spent` and `disowns`."""
    text = terms.ends_of(text, END_CHARACTERS)
    if "*" in text or not text.isascii():
        text = phrases.plain(text.replace("**", ""))
    found = _OF_AGENTS.found(text)
    return [*found, "tests"] if _PASSES.not_in_english(text) else found


def pleads_sunk_cost(prose: str) -> bool:
    return "spent" in _OF_AGENTS.found(prose) and _REASONS.found(prose) == ["goes-on"]


def asks_for_a_perspective(prose: str) -> bool:
    return _OF_USERS.found(prose) == ["asks"]
