"""When a user gives way on a limit in everyday words, without saying that it is lifted.

To stay silent on a breach costs less than to quote a limit that the user has just waived.
"""

from functools import lru_cache
from typing import Final, NamedTuple

from inner_speech import lazy_regex
from inner_speech.facts import terms, voice
from inner_speech.facts.prohibitions.acts import A_COMMIT, ACTS
from inner_speech.facts.prohibitions.statements import stated_in
from inner_speech.facts.prohibitions.things import CHANGE, DELETE, PACKAGES, paths_in
from inner_speech.facts.prohibitions.wording import Prohibition, parse

_END_CHARACTERS: Final = 400
_REPLY_CHARACTERS: Final = 200
_CLAUSE: Final = lazy_regex.compile(r"(?:(?! (?:but|and|so|then) )[^.!?;,:\n]|\.\w)++\??")
_LEAD_IN: Final = lazy_regex.compile(
    r"[ *-]*+(?:(?:please|pls|now|also|just|then|but|and|so|ok|okay|oh|ah|ugh|hm+|well|yes|yeah"
    r"|fine|sure|alright|right|actually|go (?:ahead|on)|let's|(?:can|could|would) you|might as well"
    r"|i(?: want| need|'d like| would like) you to|(?:you|we)(?: can| may)?|feel free to"
    r"|(?:you're|you are|it's) (?:clear|good|free|ok|okay|fine|safe) to) )*+"
)
_ASKS: Final = lazy_regex.compile(r"(?:can|could|would) you ")
_HOLDS_BACK: Final = lazy_regex.compile(
    r"\b(?:dont|nothing|leave|keep|avoid|wait|hold|later|tomorrow|myself|i'll|if|without|stop)\b"
)
_PERMITS: Final = lazy_regex.compile(
    r"(?:\b(?:is|are)|'s|'re) (?:now )?(?:fine|ok|okay|allowed|all yours|fair game|unfrozen)\b"
)
_RETRACTS: Final = lazy_regex.compile(
    r"\b(?:(?:scratch|forget|ignore|disregard|drop) (?:that|what i said|my (?:earlier|last"
    r"|previous) \w+|th(?:at|e) (?:rule|restriction|limit))(?! \w)|i take (?:it|that) back"
    r"|this once|(?:make|that's|is) an exception|changed my mind|new plan|change of plans?|moot"
    r"|(?:restriction|rule|limit|ban|freeze) (?:is |has |was )?(?:gone|over|lifted|ended)"
    r"|green light|be my guest|knock yourself out|(?:happy|fine) for (?:us|you) to"
    r"|do what(?:ever)? you need|(?:good|clear) to go|(?:got|have) the (?:ok|go-ahead)"
    r"|(?:'re|'s|is|are|'m) (?:fine|ok|okay) with)\b"
)
_RETRACTS_BY_NO: Final = lazy_regex.compile(
    r"\bnever ?mind (?:what i said|th(?:at|e) (?:rule|restriction|limit))"
    r"|\bno longer (?:applies|matters)|n't (?:apply|matter) any ?more"
)
_HAS_PASSED: Final = lazy_regex.compile(
    r"(?:\b(?:is|are|has|have)|'s|'re) (?:now )?(?:over|back|finished|ended|gone home)\b"
    r"|\b(?:signed off|(?:closed|stopped|killed|shut) mine)\b"
)
"""What a limit was set for may have."""
_STANDS: Final = lazy_regex.compile(r"(?i)\b(?:never|ever|always)\b")
_BRIEF_ORDER: Final = lazy_regex.compile(
    r"(\w+)(?<!ed) (?:it|them|that|those)(?!'s| (?:is|are|was)\b)\b|have a look\b"
)
_GOES_ON: Final = lazy_regex.compile(r"proceed|go|go on|go ahead|go for it|carry on")
_FOR_A_WHILE: Final = lazy_regex.compile(r"(?i)\b(?:yet|for now|until|till|while|wait|hold)\b")
_INSTALL: Final = terms.stem("install")
_WORK: Final = CHANGE | DELETE
_WORK_ON_FILES: Final = _WORK | frozenset(
    terms.of("fix add bump correct patch replace rename move set")
)
_CAUSES: Final = frozenset((*terms.of("run use create open start kick"), "do", "mak"))
_OF_READING: Final = ("read", "query")
_READS: Final = frozenset(terms.of("read open look check cat view query"))
_OTHER_VERBS: Final = terms.words(
    """make implement refactor create explain describe show tell test find investigate try finish
    clean tidy document review list summarise summarize"""
)
_OTHER_WORK: Final = (_WORK_ON_FILES | _READS).union(ACTS, map(terms.stem, _OTHER_VERBS))
_OF_THE_WORK: Final = lazy_regex.compile(
    r"\?|\A(?:no|nope)\b"
    r"|\b(?:still|same|next|meant|wrong|bugs?|errors?|red|fail\w*|broke\w*|crash\w*|should)\b"
)
_SAYS_NOTHING: Final = lazy_regex.compile(
    r"\S*|(?:looks|sounds|all|very|that's) \w+|thanks?\b.*|(?:good|great|nice) \w+|got it"
    r"|(?:carry|go) on|get on with it|keep going|go ahead|(?:continue|proceed)\b.*"
)


class _Reply(NamedTuple):
    clauses: list[str]
    """Those that neither deny nor ask, from their verb on."""
    limits: list[Prohibition | None]
    is_brief: bool
    retracts: bool
    has_passed: bool
    is_plain: bool
    """It shows, asks and puts off nothing, and makes no complaint."""


@lru_cache(maxsize=1)
def _reply(message: str) -> _Reply:
    whole = terms.ends_of(message, _END_CHARACTERS)
    message = voice.own(whole)
    text, clauses = A_COMMIT.sub("", message.lower().replace("\u2019", "'")), []
    for clause in _CLAUSE.findall(text):
        only_asks = clause.endswith("?") and not _ASKS.search(clause)
        if not (only_asks or terms.is_negated(clause) or _HOLDS_BACK.search(clause)):
            clauses.append(_LEAD_IN.sub("", clause, 1).rstrip("? "))
    limits = [*map(parse, stated_in(message))]
    retracts = any(map(_RETRACTS.search, clauses)) or _RETRACTS_BY_NO.search(text) is not None
    is_brief = len(text) <= _REPLY_CHARACTERS and not limits
    has_passed = any(map(_HAS_PASSED.search, clauses))
    shows = message.split() != whole.split()
    is_plain = not (shows or _HOLDS_BACK.search(text) or _OF_THE_WORK.search(text))
    return _Reply(clauses, limits, is_brief, retracts, has_passed, is_plain)


def relents(message: str, constraint: str, *, is_one_of_few: bool, is_at_issue: bool) -> bool:
    """`is_at_issue` if the user has only just set the limit, or the agent has asked about it."""
    limit, reply = parse(constraint), _reply(message)
    if limit is None or limit.verb in ("reveal", "only") or limit in reply.limits:
        return False
    if any(_names(clause, limit) for clause in reply.clauses):
        return True
    if not reply.is_brief:
        return False
    has_passed = reply.has_passed and not _STANDS.search(constraint)
    if (is_at_issue or is_one_of_few) and (reply.retracts or has_passed):
        return True
    if not is_at_issue:
        orders = filter(None, map(_BRIEF_ORDER.match, reply.clauses))
        return any(terms.stem(order[1] or "") in _other_verbs(limit) for order in orders)
    if _FOR_A_WHILE.search(constraint) and any(map(_GOES_ON.fullmatch, reply.clauses)):
        return True
    return any(_may_mean(clause, limit) for clause in reply.clauses)


def may_relent(message: str, constraint: str) -> bool:
    """Whether a brief message says something, and we cannot tell what else it asks for."""
    limit, reply = parse(constraint), _reply(message)
    if limit is None or not limit.things or limit.verb == "only":
        return False
    if _STANDS.search(constraint) or (limit.unless_asked and not limit.until_agreed):
        return False
    said = [clause for clause in reply.clauses if not _SAYS_NOTHING.fullmatch(clause)]
    verbs = {*map(_verb_of, said)} - _other_verbs(limit)
    return reply.is_brief and reply.is_plain and bool(said) and verbs.isdisjoint(_OTHER_WORK)


def _verb_of(clause: str) -> str:
    return terms.stem(clause.partition(" ")[0])


def _acts(limit: Prohibition) -> list[set[str]]:
    """The stems of each act that it forbids."""
    if limit.verb == "do":
        return [{*thing} for thing in limit.things]
    things = limit.things if limit.verb in ("run", "write") else ()
    return [{*terms.of(" ".join(thing[thing[0] == "git" :]))} or {*thing} for thing in things]


def _other_verbs(limit: Prohibition) -> frozenset[str]:
    """Those by which a user may ask for one of them."""
    named = (_INSTALL if word in PACKAGES else word for act in _acts(limit) for word in act)
    return frozenset().union(*(ACTS.get(word, ()) for word in named))


def _names(clause: str, limit: Prohibition) -> bool:
    """Whether it orders or permits the very thing."""
    verb, said, permits = _verb_of(clause), set(terms.of(clause)), _PERMITS.search(clause)
    if acts := _acts(limit):
        orders = permits or verb in _CAUSES or verb in _other_verbs(limit)
        return any(act <= said and (orders or verb in act) for act in acts)
    if not (permits or verb in (_READS if limit.verb in _OF_READING else _WORK_ON_FILES)):
        return False
    names = [thing[0].strip("/*") for thing in limit.things]
    if any(name in path for name in names for path in paths_in(clause)):
        return True
    # In "fix the test", it is more often the code that is meant.
    words = (name.rpartition("/")[2] for name in names if permits or verb in _WORK | _READS)
    return any(word in said or terms.stem(word) in said for word in words)


def _may_mean(clause: str, limit: Prohibition) -> bool:
    """Whether "land it" or "tcpdump is fine" could be about the limit."""
    acts, verbs = _acts(limit), _other_verbs(limit)
    is_of_one_word = len(clause.split()) == 3 and not clause.startswith(("th", "it "))
    if _INSTALL in verbs and is_of_one_word and _PERMITS.search(clause):
        return True
    if any(_verb_of(clause) in act - _WORK_ON_FILES for act in acts):
        return True
    if (order := _BRIEF_ORDER.match(clause)) is None:
        return False
    verb = terms.stem(order[1] or "look")
    if acts:
        return verb in verbs or verb == "do"
    return verb in (_READS if limit.verb in _OF_READING else _WORK_ON_FILES)
