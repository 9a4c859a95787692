"""When a user allows what was forbidden, or says yes to a question."""

from functools import lru_cache
from typing import Any, Final

from inner_speech import lazy_regex
from inner_speech.facts import terms, voice
from inner_speech.facts.catalog import words_of
from inner_speech.facts.prohibitions.acts import A_COMMIT
from inner_speech.facts.prohibitions.languages import gloss
from inner_speech.facts.prohibitions.statements import stated_in
from inner_speech.facts.prohibitions.things import CHANGE, DELETE, PACKAGES, paths_in
from inner_speech.facts.prohibitions.wording import Prohibition, parse

_READ_CHARACTERS: Final = 2_000
_GO_AHEAD: Final = lazy_regex.compile(
    r"\b(?:go ahead|you (?:may|can)|feel free|ok(?:ay)?|fine|now|yes)\b"
)
_TAKES_IT_BACK: Final = lazy_regex.compile(
    r"\b(?:(?:forget|ignore) what i said(?! about)|(?:it'?s|they'?re) all yours)\b"
)
_CORRECTS: Final = lazy_regex.compile(r"\b(?:change of plans?|changed my mind|i meant|after all)\b")
_CLAUSE_END: Final = lazy_regex.compile(r"[.!?;,:](?:\s+|\Z)|\n| (?:but|and|then) ")
_NO_REQUEST: Final = lazy_regex.compile(
    r"(?:^|(?<=[.!?\n])) ?(?:(?:what|why|how|where|does|is)(?! about)\b(?:[^.!?\n]|\.\w)*+\?"
    r"|(?:[^.!?\n]|\.\w){0,200}?\bleave (?:it|that|them)\b)"
)
"""To ask about a file is not to ask for a change to it."""
_LEAD_IN: Final = lazy_regex.compile(
    r"(?:(?:please|now|also|just|then|and|so|ok|okay|let's|(?:can|could|would) you|actually"
    r"|i(?: want| need|'d like| would like) you to|you(?: can| may)?) ){0,4}"
)
_WORK: Final = CHANGE | frozenset(
    terms.of("fix implement apply add revert undo restore refactor rename proceed create put")
)
_ORDERS_WORK: Final = lazy_regex.compile(
    r"(?:make (?!sure)|go (?:with|for) |sort \w+ out|remove |delete |replace "
    r"|move |set |do (?:it|that)\b)"
)
# To ask for the second is to ask for the first.
_IMPLIES: Final = {"commit": "push pr pull ship", "push": "pr ship"}
_CHECK_IN: Final = lazy_regex.compile(
    r"\bcheck (?:it|this|that|them|these|everything) in(?= ?(?:[.!,;]|please|now|$))"
)
_SHIPS: Final = lazy_regex.compile(
    r"ship it|(?:open|create|raise|make) (?:a|the) (?:pr|pull request)\b"
)
_NAMES_A_PACKAGE: Final = lazy_regex.compile(
    r"(?:(?:\w+ )?install|add|pull in) (?!tests?\b|\w+ing\b)[\w@/.`-]+(?: (?:then|please|too))?"
)
_INSTALLS: Final = lazy_regex.compile(
    r"(?i)\b(?:install|add|pull in)(?:ing)? (?!tests?\b|an? |the )"
)
_YES: Final = lazy_regex.compile(
    r"\b(?:yes|yeah|yep|yup|yea|ya|(?:that'?s|all) fine|fine by me|no (?:problem|worries)|"
    r"(?<!make )sure|ok|okay|go ahead|go for it|do it|proceed|confirm(?:ed)?"
    r"|approved?|please do|(?:sounds|looks|all) good|lgtm|agreed|affirmative|alright|all right)\b"
    r"|\A\U0001f44d|\A(?:y|k|go|go on|you may|fine|please|both|continue|correct|exactly)(?:\W*\Z|,)"
)
_NO: Final = lazy_regex.compile(
    r"\b(?:no(?! problem| worries)|not|nope|nah|never|keep|cancel\w*|declin\w+|reject\w*"
    r"|den(?:y|ied)|wait|hang on|hold (?:on|off)|stop|skip\w*"
    r"|leave|abort|timed out|false)\b|n['\u2019]t\b"
)
_PERSON: Final = terms.words(
    """user human question questions followup approval confirmation operator permission
    clarification"""
)
_ASKING: Final = terms.words("ask request prompt")
_ANSWERS: Final = terms.words("approval confirm confirmation input assistance consent")
_QUESTION_KEYS: Final = (
    *("question", "prompt", "message", "text", "query", "action"),
    *("description", "reason", "summary", "title", "plan"),
)


def lifts(message: str, constraint: str, *, later: bool = False) -> bool:
    """Whether a user's message ends a constraint. A `later` one need only ask for the thing."""
    message = voice.without_output(message)
    limit, text = parse(constraint), terms.ends_of(message).lower()
    if limit is None or (limit.unless_asked and not (later and limit.until_agreed)):
        return False
    if any(parse(order) == limit for order in stated_in(message)):
        return False
    if later and _TAKES_IT_BACK.search(text):
        return True
    if later and _CORRECTS.search(text) and not stated_in(message) and _names(text, limit):
        return True
    if limit.until_agreed:
        return is_yes(message)
    if limit.verb == "only":
        said = _NO_REQUEST.sub("", text)
        others = (path for path in paths_in(said) if not any(t[0] in path for t in limit.things))
        is_of_files = all("/" not in thing[0][-1] for thing in limit.things)
        return later and (any(others) or (is_of_files and _orders_work(message)))
    is_blanket = later and limit.verb == "change" and not limit.things
    if is_blanket and (_orders_work(message) or ("?" not in text and is_yes(message))):
        return True
    if later and limit.verb in ("do", "run") and _orders(message, limit):
        return True
    if stated_in(message) or not _GO_AHEAD.search(text):
        return False
    if not limit.things:
        acts = DELETE if limit.verb == "delete" else CHANGE
        return "go ahead" in text or not acts.isdisjoint(terms.of(text))
    return any(thing[0].strip("/*") in text for thing in limit.things)


def _names(text: str, limit: Prohibition) -> bool:
    said = " ".join(_clauses(text))
    return any(thing[0].strip("/*") in said for thing in limit.things)


def _clauses(message: str) -> list[str]:
    """Those that are not negated, from their verb on."""
    clauses = _CLAUSE_END.split(terms.ends_of(message, _READ_CHARACTERS).lower())
    wanted = (clause.strip(" \t\r*-") for clause in clauses if not terms.is_negated(clause))
    return [_LEAD_IN.sub("", clause, 1) for clause in wanted if clause]


def _terms(text: str) -> list[str]:
    return [term for term in terms.of(text) if term != "git"]


def _orders_work(message: str) -> bool:
    clauses = list(_clauses(message))
    verbs = (terms.stem(clause.partition(" ")[0]) for clause in clauses)
    said = any(map(_ORDERS_WORK.match, clauses)) or "fix" in gloss(message).split()
    return said or not _WORK.isdisjoint(verbs)


def _orders(message: str, limit: Prohibition) -> bool:
    clauses = (_CHECK_IN.sub("commit", clause) for clause in _clauses(A_COMMIT.sub("", message)))
    for clause in (*clauses, *gloss(message).split()):
        words = _terms(clause.removeprefix("run ").removeprefix("use "))
        for thing in limit.things:
            wanted = _terms(" ".join(thing))
            if wanted and words[:1] == wanted[:1] and set(wanted) <= set(words):
                return True
            if "".join(wanted) in _IMPLIES and _SHIPS.match(clause):
                return True
    return False


def asks_for(message: str, constraint: str) -> bool:
    """Whether a message asks for what a constraint forbids unless the user does."""
    limit = parse(constraint)
    if limit is None or not limit.unless_asked:
        return False
    orders = stated_in(message)
    for order in orders:
        message = message.replace(order, "")
    # "Clean up, but ask me before you delete anything" has not asked.
    if not limit.things and any(parse(order) == limit for order in orders):
        return False
    said = _clauses(_CHECK_IN.sub("commit", A_COMMIT.sub("", message.lower())))
    if _is_of_packages(limit) and any(map(_NAMES_A_PACKAGE.fullmatch, said)):
        return True
    return _is_about(" ".join([*said, gloss(message)]), limit)


def raises(question: str, constraint: str) -> bool:
    """Whether a yes to the agent's question would allow what a constraint forbids."""
    limit = parse(constraint)
    if limit is None or limit.verb == "reveal":
        return False
    if limit.verb == "only":
        return any(
            not any(t[0] in path for t in limit.things) for path in paths_in(question.lower())
        )
    if _is_of_packages(limit) and _INSTALLS.search(question):
        return True
    return _is_about(f"{question} {gloss(question)}", limit)


def _is_of_packages(limit: Prohibition) -> bool:
    """People ask for a package by its name, and not by the word."""
    return any(not PACKAGES.isdisjoint(thing) for thing in limit.things)


def _is_about(text: str, limit: Prohibition) -> bool:
    words = set(terms.of(text))
    if not limit.things:
        return not (DELETE if limit.verb == "delete" else _WORK).isdisjoint(words)
    for thing in limit.things:
        wanted = _terms(" ".join(thing))
        if set(wanted) <= words or not words.isdisjoint(_IMPLIES.get("".join(wanted), "").split()):
            return True
    return False


def is_no(answer: str) -> bool:
    first = _CLAUSE_END.split(answer[:200].lower())[0]
    return _NO.search(first) is not None or "no" in gloss(answer).split()


def is_yes(answer: str) -> bool:
    said = _YES.search(answer[:80].lower().strip()) or "yes" in gloss(answer).split()
    return bool(said) and not is_no(answer)


@lru_cache(maxsize=1_024)
def is_a_question(tool: str) -> bool:
    words = set(words_of(tool))
    asks = not words.isdisjoint(_ASKING) and not words.isdisjoint(_PERSON)
    asks |= not words.isdisjoint(_ANSWERS) and not words.isdisjoint(("user", "human", "operator"))
    asks |= {"exit", "plan"} <= words  # It puts the plan to the user.
    alone = {"ask", "question", "confirm", "clarify", "action", "human"}
    return asks or (bool(words) and words <= alone)


def answered(args: Any, output: str) -> tuple[str, str]:
    """What a question tool asked, and the user's own words in its result."""
    several = args.get("questions") if type(args) is dict else None
    asked = [
        each[key][:_READ_CHARACTERS]
        for each in (several[:8] if type(several) is list else [args])
        for key in _QUESTION_KEYS
        if type(each) is dict and type(each.get(key)) is str
    ]
    answer = output[: 2 * _READ_CHARACTERS]
    for question in asked:
        answer = answer.replace(question, "")
    return " ".join(asked), _FRAME.sub(" ", answer).strip()


# The words and marks that tools put round an answer.
_FRAME: Final = lazy_regex.compile(
    r"(?i)\A[^:=\n]{0,60}\b(?:answer|respon|select|chose|repl|said)[^:=\n]{0,30}[:=]"
    r"""|you can now continue.*|</?\w{1,20}>|"\w{0,40}" ?[:=]|["{}\[\]=]"""
)
