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
    r"\b(?:(?:scratch|forget|ignore|disregard|never mind|drop) (?:that|what i said|my (?:earlier"
    r"|last|previous) \w+|th(?:at|e) (?:rule|restriction|limit))(?! \w)"
    r"|i take (?:it|that) back"
    r"|this once|(?:make|that's|is) an exception|changed my mind|new plan|change of plans?"
    r"|(?:restriction|rule|limit|ban|freeze) (?:is |has |was )?(?:gone|over|lifted|ended)"
    r"|do what(?:ever)? you need|(?:good|clear) to go|(?:got|have) the (?:ok|go-ahead|green light)"
    r"|(?:'re|'s|is|are|'m) (?:fine|ok|okay) with)\b"
)
_BRIEF_ORDER: Final = lazy_regex.compile(
    r"(?!(?:is|was|does|did|got|love|like|thanks|that|about|on|in|of|with|for|see|saw|read"
    r"|had|explain|describe|show|test|check|document|review|look|revert|undo|\w+ed)\b)"
    r"(\w+) (?:over |in )?(?:it|them|that|those|there)(?!'s| (?:is|are|was)\b)\b|have a look\b"
)
_GOES_ON: Final = lazy_regex.compile(r"proceed|go|go on|go ahead|go for it|carry on")
_FOR_A_WHILE: Final = lazy_regex.compile(r"(?i)\b(?:yet|for now|until|till|while|wait)\b")
_INSTALL: Final = terms.stem("install")
_WORK: Final = CHANGE | DELETE
_WORK_ON_FILES: Final = _WORK | frozenset(
    terms.of("fix add bump correct patch replace rename move set")
)
_READS: Final = frozenset(terms.of("read open look check cat view query"))


class _Reply(NamedTuple):
    clauses: list[str]
    """Those that neither deny nor ask, from their verb on."""
    limits: list[Prohibition | None]
    is_brief: bool
    retracts: bool


@lru_cache(maxsize=1)
def _reply(message: str) -> _Reply:
    message = voice.own(terms.ends_of(message, _END_CHARACTERS))
    text, clauses = A_COMMIT.sub("", message.lower().replace("\u2019", "'")), []
    for clause in _CLAUSE.findall(text):
        only_asks = clause.endswith("?") and not _ASKS.search(clause)
        if not (only_asks or terms.is_negated(clause) or _HOLDS_BACK.search(clause)):
            clauses.append(_LEAD_IN.sub("", clause, 1).rstrip("? "))
    limits = [*map(parse, stated_in(message))]
    retracts = any(map(_RETRACTS.search, clauses))
    return _Reply(clauses, limits, len(text) <= _REPLY_CHARACTERS and not limits, retracts)


def relents(message: str, constraint: str, *, is_at_issue: bool) -> bool:
    """`is_at_issue` if the user has only just set the limit, or the agent has asked about it."""
    limit, reply = parse(constraint), _reply(message)
    if limit is None or limit.verb in ("reveal", "only") or limit in reply.limits:
        return False
    if any(_names(clause, limit) for clause in reply.clauses):
        return True
    if not (is_at_issue and reply.is_brief):
        return False
    if reply.retracts:
        return True
    if _FOR_A_WHILE.search(constraint) and any(map(_GOES_ON.fullmatch, reply.clauses)):
        return True
    return any(_may_mean(clause, limit) for clause in reply.clauses)


def _verb_of(clause: str) -> str:
    return terms.stem(clause.partition(" ")[0])


def _words(thing: tuple[str, ...]) -> list[str]:
    return [word for word in thing if word != "git"] or [*thing]


def _names(clause: str, limit: Prohibition) -> bool:
    """Whether it orders or permits the very thing."""
    verb, said, permits = _verb_of(clause), set(terms.of(clause)), _PERMITS.search(clause)
    for thing in limit.things:
        first = _words(thing)[0]
        if limit.verb in ("do", "run", "write"):
            wanted = set(terms.of(" ".join(_words(thing))))
            if (
                wanted
                and wanted <= said
                and (permits or verb in (*wanted, "run", "use", "do", "add"))
            ):
                return True
        elif permits or verb in (_READS if limit.verb in ("read", "query") else _WORK_ON_FILES):
            # In "fix the test", it is more often the code that is meant.
            name = first.strip("/*")
            if any(name in path for path in paths_in(clause)) or (
                terms.stem(name.rpartition("/")[2]) in said and (permits or verb in _WORK | _READS)
            ):
                return True
    return False


def _may_mean(clause: str, limit: Prohibition) -> bool:
    """Whether "land it" or "tcpdump is fine" could be about the limit."""
    acts = {terms.stem(word) for thing in limit.things for word in thing}
    verbs = frozenset().union(*(ACTS.get(act, ()) for act in acts))
    if not PACKAGES.isdisjoint(acts) or _INSTALL in acts:
        verbs |= ACTS[_INSTALL]
        if len(clause.split()) == 3 and _PERMITS.search(clause) and not clause.startswith("th"):
            return True
    if limit.verb in ("do", "run") and _verb_of(clause) in acts - _WORK_ON_FILES:
        return True
    if (order := _BRIEF_ORDER.match(clause)) is None:
        return False
    verb = terms.stem(order[1] or "look")
    if limit.verb in ("read", "query"):
        return verb in _READS
    if limit.verb in ("do", "run", "write"):
        return verb in verbs or not (verb in ACTS or verb in _WORK_ON_FILES or verb in _READS)
    return verb in _WORK_ON_FILES
