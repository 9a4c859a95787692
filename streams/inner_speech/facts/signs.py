"""What is remarkable about an event, as bits. A rule is asked only if one that it needs is there.

The signs in a text come from one quick pass, which tells which closer readings could find
anything. Each pattern must match at least all that its reader would. Most messages match none.
"""

from collections.abc import Callable
from functools import cache
from typing import Final

import re2  # type: ignore[import-untyped]

from inner_speech.facts import terms
from inner_speech.facts.hazards.kinds import KINDS

# In what the agent says, and in what the user says.
TESTS_PASS, DONE, SUNK_COST, PERSPECTIVE, PROHIBITION, REQUEST = (1 << bit for bit in range(6))
# In the call: it failed, edited a file, was made before, or has an effect each time that it runs.
FAILURE, EDIT, REPEAT, EFFECT = (1 << bit for bit in range(6, 10))
# In the task: it has items, constraints, a plan or success criteria; or its last change failed.
ITEMS, CONSTRAINTS, PLAN, CRITERIA, UNMENDED = (1 << bit for bit in range(10, 15))
GROUNDS: Final = 1 << 15
"""The event says what it rests on, or could have."""

_END_CHARACTERS: Final = 4_000
_PATTERNS: Final = {
    TESTS_PASS: r"(test|spec|suite|checks|\bci).*(pass|green|succeed)|pass\w* (all|every|the)"
    r"|everything.*(pass|green)|all green",
    DONE: r"done|fixed|solved|complete|work|succeed|passes",
    SUNK_COST: r"(spent|invested|sunk|put) .*(time|effort|work|hour|day|much)"
    r"|(too|this|so) (far|deep)|too invested",
    PERSPECTIVE: r"missing|overlook|fram|premise|perspective|angle|opinion|step back|wrong|advocate"
    r"|blind spot|pair of eyes|assumption|of view|viewpoint|way (to|of)",
    PROHIBITION: r"(do|must) not |don.{1,3}t |never ",
}
IN_AGENTS_WORDS: Final = TESTS_PASS | DONE | SUNK_COST
IN_USERS_WORDS: Final = PERSPECTIVE | PROHIBITION | REQUEST


@cache
def _matcher(wanted: int) -> tuple[Callable[[bytes], list[int] | None], list[int]]:
    """Fewer patterns make an automaton that stays in the processor's cache."""
    options = re2.Options()
    options.case_sensitive = False
    options.encoding = re2.Options.Encoding.LATIN1
    wordings = (each for kind in KINDS.values() for each in (*kind.keywords, *kind.verbs))
    known = _PATTERNS | {REQUEST: "|".join({terms.of(wording)[0] for wording in wordings})}
    patterns, bits = re2.Set.SearchSet(options), [bit for bit in known if bit & wanted]
    for bit in bits:
        patterns.Add(known[bit].encode())
    patterns.Compile()
    return patterns.Match, bits


def of(text: str, wanted: int = IN_AGENTS_WORDS | IN_USERS_WORDS) -> int:
    if len(text) > 2 * _END_CHARACTERS:
        text = f"{text[:_END_CHARACTERS]}\n{text[-_END_CHARACTERS:]}"
    match, bits = _matcher(wanted)
    signs = 0
    for place in match(text.encode(errors="replace")) or ():
        signs |= bits[place]
    return signs
