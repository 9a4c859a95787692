"""Which words of a tidied message are the user's own, and which they only show.

A log, a letter or a prompt that is to be written is full of orders, and none is for the agent.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts import layout

_PRINTED: Final = lazy_regex.compile(
    r" *+(?:```|[\[(]?\d\d(?::\d\d\b|\d\d[-/]\d\d[-/]\d\d[ T]\d)|[A-Z][a-z]{2} [ \d]?\d \d\d:"
    r"|\[(?i:warn\w*|error|info|debug)\] |(?:\S+ )?(?:WARN|ERR!|ERROR|FATAL|INFO|DEBUG)\b"
    r"|(?:remote|hint|fatal|error|panic|[\w.]*(?:Error|Exception|[a-z]Warning))(?:\[\w+\])?: "
    r"|[\w./-]+\.\w+[:(]\d+[:,)]|[\w-]+ \| |\$ |// |/\*|= (?:note|help): )"
)
"""A line that a program wrote, or a comment in one."""
_MAY_BE_PRINTED: Final = lazy_regex.compile(r" *+(?:(?:warning|WARNING|note|info): |#)")
"""People write these too, so it takes a printed line beside them."""

_COPY: Final = r"banner|prompt|template|draft|text|wording|tooltip|label|docstring|fixture"
_MATERIAL: Final = (
    rf"{_COPY}|logs?|output|errors?|warnings?|traces?|traceback|messages?|header|comment|e-?mail"
    r"|slack|letter|reply|thread|chat|transcript|conversation|post-?mortem|example|sample|snippet"
    r"|excerpt|line|paragraph|notice|string"
)
_WHICH: Final = (
    r"(?: (?:below|is|was|to|(?:should|must|to) (?:be|say|read)|that (?:says|reads))"
    r"|,? (?:from|for|in|of|at|to|on|with|that|which|i|we|append|add) [^:]{1,80}| \([^()]{1,60}\))?"
)
_TO_WRITE: Final = (
    rf"(?:{_COPY}){_WHICH}|(?:translate|proofread|reword|rephrase|summari[sz]e"
    r"|(?:add|append|put|insert|paste|write|rewrite) (?:this|these|the following))\b[^:]{0,80}"
)
_PRESENTS: Final = lazy_regex.compile(
    rf"(?i)\b(?:(?P<to_write>{_TO_WRITE})|(?:{_MATERIAL}){_WHICH}"
    r"|(?:says?|saying|reads?|wrote|writes|posted|prints?|shows?|displays?|complains?"
    r"|rule was|had a rule"
    r"|(?:starts?|begins?|ends?|fails?|failed|dies|crashes) with|(?:i|we) (?:get|got|see)"
    r"|used to be)(?: (?:this|the following))?)\Z"
)
"""The words before a colon."""
_ADDRESSES: Final = lazy_regex.compile(
    r"(?i)\b(?:(?:i|we)(?: have|'ve)? wrote|(?:for|to) you\b|your |rules\b|notes?\b|constraints"
    r"|requirements|(?:last|previous|earlier|first) message|one (?:last |more )?(?:warning|comment)"
    r"|(?:bottom|red|hard) line|(?:word of|fair) warning)|\A\W*+(?:warning|comment|notice)\Z"
)
_ADOPTS: Final = lazy_regex.compile(
    r"(?i)(?<!not )(?<!n't )\b(?:(?:follow|obey|respect|honou?r|(?:stick|keep) to|abide by|go by)"
    r" (?:it|that|this|these|those|them|the (?:above|rules?|instructions)|his|her|their)\b"
    r"|do (?:what|as) \w+(?: \w+)? (?:says?|said|asks?|asked|wants?)"
    r"|(?:goes for|applies to|binds|includes) you)"
)
_QUOTED: Final = lazy_regex.compile(
    r'(?m)^>.*+|(?<!\w)["\u201c](?=[^"\u201c\u201d]{0,400}?\b(?i:not|don.t|never|only|no) \w)'
    r'[^"\u201c\u201d]{8,2000}+["\u201d](?!\w)'
)
"""A name or a command between quotation marks is the user's own, so these must hold an order."""
_TAGGED: Final = lazy_regex.compile(
    r"(?ims)^<(?:\w{1,20}[_-])?(log|output|error|e-?mail|transcript|example|sample|file|document"
    r"|code|diff|stdout|stderr)s?(?:[_-]contents?)?(?: [^<>\n]*+)?>\n"
    r"(?:(?!</?[\w-]{0,21}\1).)*+</[\w-]++>"
)
_RUNS_ON: Final = lazy_regex.compile(
    r"(?i)\W{0,3}(?:(?:hi|hello|dear|hey)\b[^\n,]{0,30},|(?:from|subject): |you are an? "
    r"|you are \w+, )"
)
"""How a letter or a prompt opens. It may have several paragraphs."""
_SIGNS_OFF: Final = lazy_regex.compile(r"(?im)^(?:thanks|regards|best|cheers|sincerely)\b.{0,30}$")
_COLON: Final = lazy_regex.compile(r":(?: |\Z)")
_SENTENCE_END: Final = lazy_regex.compile(r"[.!?] ")
_LEAD_CHARACTERS: Final = 160
_MOST_COLONS: Final = 8


@lru_cache(maxsize=1)
def without_output(text: str) -> str:
    """Without code, and what programs wrote. Each of a task's limits asks this of one message."""
    return _unprinted(layout.without_code(text))


def own(text: str) -> str:
    """Without what other people wrote too, unless the user makes it their own."""
    text = layout.without_code(text)
    if _ADOPTS.search(text):
        text = text.replace("\n> ", "\n")
    else:
        text = _QUOTED.sub("```", _TAGGED.sub("```", text))
        text = "\n\n".join(_unshown([each for each in text.split("\n\n") if each.strip()]))
    return _unprinted(text)


def _unprinted(text: str) -> str:
    lines = text.split("\n")
    printed = [bool(_PRINTED.match(line)) for line in lines]
    for at in (*range(len(lines)), *reversed(range(len(lines)))):
        if any(printed[max(0, at - 1) : at + 2]) and _MAY_BE_PRINTED.match(lines[at]):
            printed[at] = True
    return "\n".join(line for line, is_so in zip(lines, printed, strict=True) if not is_so)


def _unshown(paragraphs: list[str]) -> Iterator[str]:
    """Without what a colon presents."""
    at = 0
    while at < len(paragraphs):
        lines, at = paragraphs[at].strip("\n").split("\n"), at + 1
        kept = []
        for number, line in enumerate(lines, 1):
            said, presents = _before_material(line)
            kept.append(said)
            is_last = number == len(lines)
            below = "".join(paragraphs[at : at + 1]) if is_last else lines[number]
            runs_on = line.endswith(":") and _RUNS_ON.match(below)
            if not (presents or runs_on):
                continue
            shown, at = (below.split("\n"), at + 1) if is_last else (lines[number:], at)
            if runs_on:
                at = _after_a_letter(paragraphs, at)
            elif not _PRINTED.match(shown[-1]) and any(map(_PRINTED.match, shown)):
                kept += shown[-1:] * (at >= len(paragraphs))  # The request, with no gap before it.
            break
        yield "\n".join(kept)


def _before_material(line: str) -> tuple[str, bool]:
    """The line without what it presents, and whether that stands below it."""
    for colon in islice(_COLON.finditer(line), _MOST_COLONS):
        before, after = line[: colon.start()], line[colon.end() :]
        lead = _SENTENCE_END.split(before[-_LEAD_CHARACTERS:])[-1]
        if (found := _PRESENTS.search(lead)) and not _ADDRESSES.search(lead):
            # A message is one sentence as a rule, but what is to be written has no such end.
            is_open = found["to_write"] and not after.startswith("```")
            rest = [] if is_open else _SENTENCE_END.split(after.replace("```", "."), 1)[1:]
            return ". ".join([before, *rest]), not after
    return line, False


def _after_a_letter(paragraphs: list[str], at: int) -> int:
    """The last paragraph is the user's again, if no greeting ends the letter before."""
    ends = (n for n in range(at - 1, len(paragraphs)) if _SIGNS_OFF.search(paragraphs[n]))
    return max(at, next(ends, len(paragraphs) - 2) + 1)
