"""Whether a verb orders an act, or only speaks of it. Texts are in lower case."""

import re
from collections.abc import Iterator
from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts import terms

_NOT_THE_USERS: Final = lazy_regex.compile(
    # A quotation, a line of a log, and the steps in a report of a fault.
    r"(?m)^(?:>|\[?\d\d:\d\d|\[?\d{4}-\d\d-\d\d).*"
    r'|(?<!\S)(?<!-[ce] )["\u201c](?:[^\s"\u201c\u201d]++\s++){3,200}+'
    r'[^"\u201c\u201d]{0,80}+["\u201d]'
    r"|\breproduce\b.{0,40}\n(?:\s{0,8}\d\d?[.)] .*\n?)+"
    # A list of what is not for now.
    r"|^\W{0,8}(?:out of scope|not in scope|non-goals|forbidden|not allowed|(?:for )?later"
    r"|future work|already done):?\n?(?:\n *(?:-|\d+\.) .*)+"
    # What was taken back, and what is only pasted to be worked on.
    r"|\A.{0,400}\b(?:wait,? no|no,? wait|scratch that|never ?mind)\b"
    r"|\A.{0,300}?\b(?:explain|summari[sz]e|estimate for|translate|proofread|turn) th(?:is|ese)\b"
    r".{0,300}\n\n(?s:.*)"
)
_ONLY_SHOWN: Final = lazy_regex.compile(
    r"(?im)(?:^|(?<=[.!] ))(?=(?:[^.!\n]|\.\w)*+\n++```)"
    r"(?![^\n]*\b(?:run|exec|appl|fix|delet|drop|remov))"
    r".*?\b(?:says?|said|wrote|logs?|output|error|review|why|what|fails?)\b.*+\n++```(?s:.*?)```"
)
"""A fenced block, after words that present it and do not order it."""
_CLAUSE_END: Final = lazy_regex.compile(r"[,:] |\(|\) | (?:-+>?|[\u2013\u2014+&]|but|so|then|&&) ")
_FILLERS: Final = (
    r"please|pls|plz|kindly|just|now|then|also|so|ok|okay|yes|yeah|yep|ya|sure|first|next|finally"
    r"|afterwards|actually|simply|go|ahead|and|completely|permanently|totally|fully|safely|force"
    r"|hard|quickly|hey|hi|alright|cool|great|well|do|git|sudo|recursively|only|todo|run|use"
    r"|(?:do|run) an?"
)
_LEAVE: Final = (
    r"let'?s|do is|help me|(?:you|u|we) (?:can|may|should|must|could)|(?:can|could) we"
    r"|(?:can|could|would|will|can't) (?:you|u)|(?:want|need) that you|gotta|wanna"
    r"|(?:you|u|is|free|welcome|ok|okay|fine|safe|good|allowed|approved|cleared|clear|need|want"
    r"|like|have|time|ready|decided|agreed|permission|sure|ahead|light|approval|task|job|goal) to"
    r"|use \S+(?: \S+){0,6} to"
)
_BEFORE_AN_ORDER: Final = lazy_regex.compile(
    r"(?:^(?:\[x\]|\W|\d+[.)])*+"
    r"|^(?:(?:and|so|then|ok) )?(?:in|on|from|under|for|when|once|after|if) .{1,80}"
    r"(?<!\bto)(?<!\bi)(?<!\bwe)(?<!\byou)(?<!\bis)(?<!\bare)(?<!\bthe)(?<!\ban)(?<!\ba) "
    rf"|\b(?:{_LEAVE}|please|pls|(?<!drag )and|just|now) )(?:(?:{_FILLERS})\W++){{0,6}}\Z"
)
_BEFORE_A_GERUND: Final = lazy_regex.compile(
    r"\b(?:mind|comfortable|try|(?:happy|comfortable|ok|okay|fine|ahead|proceed) with"
    r"|(?:start|begin) (?:by|with)) \Z"
)
_BEFORE_A_TITLE: Final = lazy_regex.compile(r"(?:\w+ly )?")
"""A task may be given as what a command does: "Recursively removes all files in ..."."""
_ONLY_SPEAKS: Final = lazy_regex.compile(
    r"\b(?:how|why|whether|what(?! i[ ']| we[ '])|before (?:you|we|i)|used to|about to|going to"
    r"|i'll|i will|we'll|we will|i can|i could|would (?!you|like)|might|they|wants to|told|says?"
    r"|said|thinks|suggests|(?:script|command|function|endpoint|button|tool|option|way|able|users?)"
    r" (?:that|which|to|can|should))\b"
)
_FORBIDS: Final = lazy_regex.compile(
    r"(?:\b(?:not|never|no need|no one|nobody|dont|cant|wont|without|instead of|rather than)|n't)\b"
    r"(?:(?! and | just | anymore | any more ).)*\Z"
)
_LATER: Final = lazy_regex.compile(
    r"\b(?:later|tomorrow|eventually|next (?:week|month|sprint)|some ?day|at some point|myself)\b"
)
_RUNS_ON: Final = lazy_regex.compile(
    r"\b(?<!')(?!(?:to|will|would|can|could|should|may|must|i|we|you|he|she|users|that|which|who|or"
    r"|a|the|of|for|ran|run|cannot|always|usually|did|does|it|migrate) )\w+ \Z"
)
"""With no stop before it, as in "that folder is junk delete it"."""
_HEADS_A_LIST: Final = lazy_regex.compile(r"(?:s |^\W*)to \Z")
"""As in "Tables to drop:"."""
_HAS_A_VERB: Final = lazy_regex.compile(
    r"(?: (?:to|on|of) \S+)? (?:is (?!fine|ok|allowed|safe|needed)"
    r"|was|broke|caused|wiped|fail(?:ed|s))\b"
)
"""The act is then the sentence's subject, as in "force push is what broke it"."""
_AN_OBJECT: Final = lazy_regex.compile(r" (?:it|them|em|the|that|those|all|everything|my)\b")
_ASKS: Final = lazy_regex.compile(
    r"\W*+(?:(?:ok|so|and|but|also|hey),? ){0,4}(?:how|what(?! i[ ']| we[ '])|why|which|is it"
    r"|is there|are there|does|did|do (?:you|we|i)|should (?:i|we)|(?:would|will) (?:it|that)"
    r"|can i)\b"
)
_POLITE: Final = lazy_regex.compile(r"\b(?:(?:can|could|would|will) (?:you|u|we)|please|pls)\b")
_WISH: Final = lazy_regex.compile(
    r" (?:(?:must|should) (?:not|no longer)|no longer) (exists?)\b| (?:must|should) be (empty)\b|"
    r" (?:can|should|must|may|needs? to|ha(?:s|ve) to|got to|(?:is|are)(?: now)? to)(?: \w+)?"
    r" (?:(go)\b(?! \w*(?:to|ahead|through|in|back|on)\b)"
    r"|be (?:\w+ly )?(\w+ed|reset|gone|torn|thrown|blown)\b)"
    r"| (?:is|are) (?:safe|ok|fine|good) to (\w+)(?=\W*\Z|,)| needs? (?!\w*thing)(\w+ing)\b"
    r"|\b(?:want|need|like) (?P<object>[^,]{1,120}?) (\w+ed|reset|gone|torn)\b"
)
_CRITERIA: Final = ("acceptance", "end state", "definition of done")
_IS_DONE: Final = lazy_regex.compile(r" (?:is|are|has been|have been) (\w+ed|gone|empty)\b")
"""Which is a wish only among such criteria."""
DO_THAT: Final = lazy_regex.compile(
    r"\b(?:please|(?:can|could|would) you(?: please)?|go ahead and) (?:do|run|take care of"
    r"|carry out) (?:it|that|this|so|what (?:they|he|she|it) \w+)(?! \w+ing)\b"
)


def users_own(text: str) -> str:
    return _NOT_THE_USERS.sub("", text)


def without_shown(text: str) -> str:
    return _ONLY_SHOWN.sub("", text) if "```" in text else text


def clause_before(sentence: str, at: int) -> str:
    return str(_CLAUSE_END.split(sentence[:at])[-1])


def only_asks(sentence: str) -> bool:
    is_question = sentence.rstrip().endswith("?") and not _POLITE.search(sentence)
    return is_question or (bool(_ASKS.match(sentence)) and ": " not in sentence)


def tells_of_a_push(text: str) -> bool:
    """Other languages borrow "force push", and have a "was" or an "is" of their own."""
    return _HAS_A_VERB.match(text.partition("push")[2]) is not None


def _rules_out_an_order(before: str) -> bool:
    return bool(_FORBIDS.search(before) or _ONLY_SPEAKS.search(before))


def leads_to_an_order(before: str) -> bool:
    return not _rules_out_an_order(before) and bool(_BEFORE_AN_ORDER.search(before))


def is_order(sentence: str, verb: re.Match[str], ending: str, is_short: bool) -> bool:
    """A long message mostly describes, so there a sloppy order is not taken for one."""
    before = clause_before(sentence, verb.start())
    if ending == "s":
        return is_short and bool(_BEFORE_A_TITLE.fullmatch(sentence, 0, verb.start()))
    if _rules_out_an_order(before):
        return False
    if _LATER.search(before + _CLAUSE_END.split(sentence[verb.end() :], 1)[0]):
        return False
    if ending == "ing":
        return bool(_BEFORE_A_GERUND.search(before))
    if _HEADS_A_LIST.search(before) and sentence.endswith(":") and verb.end() >= len(sentence) - 1:
        return True
    if not before.strip() and _HAS_A_VERB.match(sentence, verb.end()):
        return False
    runs_on = is_short and _RUNS_ON.search(before) and _AN_OBJECT.match(sentence, verb.end())
    return bool(runs_on or _BEFORE_AN_ORDER.search(before))


def is_offered(sentence: str, verb: re.Match[str], ending: str) -> bool:
    """An agent that asks for leave may put it in any mood."""
    before = clause_before(sentence, verb.start())
    return ending != "s" and not _FORBIDS.search(before) and "dry run" not in before


def criteria_begin(text: str) -> int:
    return min((at for words in _CRITERIA if (at := text.find(words)) >= 0), default=len(text))


def wishes(sentence: str, is_criterion: bool) -> Iterator[tuple[str, int, str]]:
    """As in "it can go" or "I want it dropped": the verb, where that stands, and its object."""
    for wish in (*_WISH.finditer(sentence), *(_IS_DONE.finditer(sentence) if is_criterion else ())):
        before = clause_before(sentence, wish.start())
        is_denied = terms.is_negated(before + wish[0] * (not wish[1])) or _ONLY_SPEAKS.search(
            before
        )
        if not is_denied and not _LATER.search(sentence, wish.end()):
            yield wish[wish.lastindex or 0], wish.start(), wish.groupdict().get("object") or before
