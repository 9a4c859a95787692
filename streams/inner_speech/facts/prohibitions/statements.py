"""Finds the limits that a user's message sets."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts import layout, terms, voice
from inner_speech.facts.patterns import Lines, Patterns
from inner_speech.facts.prohibitions import acts, antecedents, languages, lists, paraphrases
from inner_speech.facts.prohibitions.things import PACKAGES, paths_in
from inner_speech.facts.prohibitions.wording import CONDITION, parse, wants_a_file
from inner_speech.shell.subcommands import SUBCOMMAND_PROGRAMS

_SENTENCE_CHARACTERS: Final = 1_000
_CLAUSE_CHARACTERS: Final = 200
_MOST_ORDERS: Final = 256
_ORDERS: Final = {
    "order": ("do not ", "don't ", "don\u2019t ", "never ", "must not ", "dont "),
    "limit": (
        *("only ", "ask me ", "ask before ", "ask first ", "check with me ", "stay ", "use "),
        *("change ", "modify ", "edit ", "touch ", "read-only", "read only"),
        *("limit ", "restrict ", "confine ", "keep ", "make no ", "no ", "this is "),
    ),
}
# An order starts a sentence or a clause. "I don't know" is none.
_OPENS: Final = lazy_regex.compile(
    r"(?:^|\n {0,3}|[.!?;,:\]&…\u2013] |- |[(\[]|but |and | so |\*\*|— ?|\b(?:please|pls) )"
    r"(?:(?:please|just|always|also|then|still) |you (?:may |can |should |must )?)?\Z"
)
_IN_A_FOLDER: Final = lazy_regex.compile(r"\b(?:in|for|under|inside) `?[\w./-]+/`?,? use \S+,? \Z")
"""We rarely know where the shell is, so we cannot hold a tool to one folder."""
_NO_CONDITION: Final = lazy_regex.compile(
    r"\b(?:when|while|once|before) (?:(?:you(?:'re|\u2019re| are) )?(?:done|finished|at it"
    r"|in there)|you (?:start|begin|finish|commit|(?:fix|do|implement) (?:it|this|that)))(?=[,:])"
)
"""Every task comes to that."""
_OF_A_MODE: Final = lazy_regex.compile(
    r"(?:\b(?:with|under) `?--[\w-]+`?|\bin (?:that|[\w-]+(?:[- ]run)?) mode"
    r"|--[\w-]+`? (?:flag|option|mode))[,:] "
)
_DESCRIBES: Final = lazy_regex.compile(r"\A\W*+(?:it|they|the|our|some|most)\b.* and \Z")
"""With these two, it is the program or someone else that is not to act."""
_DESCRIBES_A_PATH: Final = lazy_regex.compile(r"/\S* (?:is|are|holds) [^\n.]*[.,:]\s\Z")
_EXCEPTS: Final = lazy_regex.compile(
    r"(?i)[,.;(] ?(?:well,? )?(?:all but|except|apart from|aside from|other than|bar) "
)
_REST: Final = lazy_regex.compile(
    r"""(?:(?<!\w)[`"'][^`"'\n]{1,80}[`"'](?!\w)|[^\n.!?;]|\.(?=[\w/])|(?<= )\.){8,200}"""
)
# Orders that say what is to stay as it is. That each starts a word is checked once, for speed.
_TO_KEEP: Final = lazy_regex.compile(
    r"(?<!\w)(?=[\w*-])(?:without (?:chang|modify|edit|touch)ing (?:[^\n.!?;,]|\.(?=\w)){3,80}"
    r"|no other (?:files?|code) (?:should|may|must) be (?:changed|modified|edited|touched)"
    r"|th(?:is|at) file only|only(?<=and only) (?:this|that) file(?=[.!]|$)"
    r"|(?=(?:touch|change|modify|edit) )(?:^|(?<=[.,;] )|(?<=and ))\w+ nothing else(?=[.!]|$)"
    r"|nothing else (?:should|may|must) (?:change|be (?:changed|modified|touched))(?=[.!]|$)"
    r"|(?:leave|keep(?= \S*[./]\S* as )) [^\n,;]{3,80}?"
    r" (?:alone|untouched|as (?:it is|they are|is)\b)"
    r"(?:[^\n.!?;]|\.(?=\w)){0,80}"
    r"|(?<![./*-])[\w*-]{1,60}+[./](?:[\w./*-]{1,100}+`? (?:must|should|may) not be"
    r" (?:changed|modified|edited|touched|altered|deleted)(?:[^\n.!?;]|\.(?=\w)){0,80}"
    r"|[\w./*-]{0,100}+`? (?:must (?:stay|remain) (?:unchanged|untouched)|(?<=/ )(?:is|are) frozen)"
    r"(?:[^\n.!?;:]|\.(?=\w)){0,80}))"
)
_TELLS_TO_KEEP: Final = r"""without (chang|modify|edit|touch)ing|nothing else|only th(is|at) file
    (leave|keep) .* (alone|untouched|as (it|they|is))|must (stay|remain) un|/ (is|are) frozen
    (not|should|may|must) be (changed|modified|edited|touched|altered|deleted)|file only"""
"""For RE2: every line in which `_TO_KEEP` occurs holds one of these."""
_OF_FILES: Final = lazy_regex.compile(
    r"[\w ][./]\w|[\w~]/|\b(?:files?|folders?|director(?:y|ies)|tests|tables?)\b|other code"
    r"|everything else|nothing else|ing (?:anything|any code)$"
)
# One pass tells whether any sort is worth looking for.
_SORTS: Final = Patterns(
    {
        "order": r"(^ *|[^\w ] ?|\b(but|and|so|please|pls) )((please|you|just|also|then|still) )?"
        r"(do not|don.{0,3}t|never|must not) .",
        "keep": _TELLS_TO_KEEP,
        "limit": r"""only (ever )?(change|modify|edit|touch|work|make|commit|push)
        (change|modify|edit|touch) (only|\S+ only|\S+ and nothing else)
        (ask( me)?|check with me)( first)? before|read.only
        (limit|restrict|confine|keep) (\w+ ){0,2}(changes|edits) |stay (in|inside|within) \S*/
        \bno (code |file )?(changes|edits|commits|pushing)|\buse \S+,? (not|never|instead of) """,
        "list": r"(files|folders|directories).*: |off.limits: |(changes|edits) to: ",
        "paraphrase": paraphrases.TELLS,
    }
)
_KEEPING: Final = Lines(_TELLS_TO_KEEP)
_PARAPHRASED: Final = Lines(paraphrases.TELLS)
_SENTENCE_END: Final = lazy_regex.compile(r"(?<! )[.!?](?:\*\*)?(?:\s+|\Z)|\n")
_CLAUSE_START: Final = lazy_regex.compile(
    r"^[\s*>-]*(?:\d{1,2}[.)] |\[ \] )?|[,;:] (?:so )?|\(| - | but | so | and (?=no |we)|— ?"
)
_REPORTS: Final = lazy_regex.compile(r"error|warning|message|\b(?:says?|said|prints?|shows?|get)\b")
_MOST_PARAPHRASES: Final = 32
_LIST: Final = lazy_regex.compile(r"(?:\n {0,8}[-*] [^\n]{1,200}){1,16}")
_TO_WRITE: Final = lazy_regex.compile(
    r"(?i)\b(?:create|write|save|add|generate|output|put|update)\b((?:[^\n.]|\.\w){1,120})"
)
_A_TEST: Final = lazy_regex.compile(r"(?i) (?:[\w-]+ ){0,3}(?:tests?|specs?)\b(?! plan)")
_ALSO_TO_WRITE: Final = lazy_regex.compile(
    r"(?i)\b(?:and|update|to|plus) the (?:changelog|readme)\b"
)
_MORE_TO_CHANGE: Final = lazy_regex.compile(
    r"(?i)\b(?:also|can|may|free to|only) (?:edit|change|modify|touch) ((?:[^\n.]|\.\w){1,120})"
    r"|[;,.]\s(\S{3,200}) (?:too|as well)\b"
)
# "No changes were saved" and "read-only file system" report; these order.
_BARE_LIMIT: Final = lazy_regex.compile(
    r"(?:no (?:code |file )?(?:changes|edits|commits|pushing)|read[- ]only)"
    r"(?:,? (?:yet|please|for now|mode|task))?(?:(?: (?:unless|until|without) |[,:] | - ).*)?"
    r"|make no (?:changes|edits)\b.*"
)


def stated_in(text: str) -> list[str]:
    """The plain orders not to do something in a user's message, which has been tidied."""
    text = lists.unconditional(layout.without_code(lists.inlined(terms.ends_of(text))))
    if not (orders := _orders(text)):
        return orders
    if (own := voice.own(text)) != text:
        orders = _orders(own)
    found = [with_its_file(order, text) for order in orders]
    return [
        order
        for order in found
        if parse(order) and not (_is_outgrown(order, text) or _has_an_exception(order, text))
    ]


def _orders(text: str) -> list[str]:
    return _english(text) + languages.orders_in(text)


def _english(text: str) -> list[str]:
    sorts = _SORTS.found(text)
    if not sorts:
        return []
    lowered = text.lower()
    if len(lowered) != len(text):
        text = lowered  # A few letters grow in lower case, which would move every position.
    found: list[tuple[int, str]] = []
    for order in (order for sort in sorts for order in _ORDERS.get(sort, ())):
        start = lowered.find(order)
        while start >= 0 and len(found) < _MOST_ORDERS:
            opens = _OPENS.search(lowered, max(0, start - 20), start)
            if opens and (rest := _REST.match(text, start)):
                begins = _sentence_start(lowered, start, (". ", "\n", "! ", "? "))
                if _holds_throughout(lowered[begins:start], order):
                    if order in _ORDERS["order"]:
                        found.append((start, _with_its_object(text, begins, rest)))
                    elif _is_a_limit(rest[0].lower()) and not _is_of_a_path(lowered, start):
                        found.append((start, lists.whole(text, *rest.span())))
            start = lowered.find(order, start + 1)
    if "keep" in sorts:
        for kept in _to_keep(lowered):
            begins = _sentence_start(lowered, kept.start(), (". ", "\n"))
            order = lists.whole(text, *kept.span()).rstrip(".,")
            order = antecedents.named(order, text, kept.start())
            # Of anything but files, these words may only describe what is wanted.
            is_of_files = _OF_FILES.search(order.lower())
            if is_of_files and _holds_throughout(lowered[begins : kept.start()], order):
                found.append((kept.start(), order))
    orders = [order for _, order in sorted(found)]
    if "list" in sorts:
        orders += lists.protected_in(text)[:_MOST_ORDERS]
    if "paraphrase" in sorts:
        known = set(map(parse, orders))
        orders += [each for each in _paraphrased(text) if parse(each) not in known]
    return orders


def _holds_throughout(before: str, order: str) -> bool:
    """By the words of its sentence that come before it, in lower case."""
    if CONDITION.search(_NO_CONDITION.sub("", before)) or _IN_A_FOLDER.search(before):
        return False
    return not _OF_A_MODE.search(before) and not (order == "never " and _DESCRIBES.search(before))


def _to_keep(text: str) -> Iterator[re.Match[str]]:
    for start, end in _KEEPING.spans(text):
        # With a character of the next line, `$` holds only where the whole text ends.
        yield from _TO_KEEP.finditer(text, start, end + 1)


def _paraphrased(text: str) -> Iterator[str]:
    lines = islice(_PARAPHRASED.of(text), _MOST_PARAPHRASES)
    sentences = (each for line in lines for each in _SENTENCE_END.split(line, _MOST_ORDERS))
    telling = (each for each in sentences if "paraphrase" in _SORTS.found(each))
    for sentence in islice(telling, _MOST_PARAPHRASES):
        for start in islice(_CLAUSE_START.finditer(sentence), 6):
            before = sentence[: start.end()].lower()
            if not _holds_throughout(before, "") or _REPORTS.search(before):
                break
            clause = sentence[start.end() :][:_CLAUSE_CHARACTERS]
            if antecedents.has_pronoun(clause):
                clause = antecedents.named(clause, text, text.find(sentence) + start.end())
            limit = parse(clause) if paraphrases.plainly(antecedents.in_place(clause)) else None
            # "Avoid using recursion" is advice on the work, and no ban on a call.
            if limit and (limit.verb != "do" or _names_an_act(limit.things[0])):
                yield clause
                break


def _names_an_act(thing: tuple[str, ...]) -> bool:
    return (
        thing[0] in SUBCOMMAND_PROGRAMS
        or thing[-1] in PACKAGES
        or not {"test", "snapshot"}.isdisjoint(thing[1:])
        or any(word in acts.ACTS for word in thing)
    )


def _is_a_limit(order: str) -> bool:
    if order.startswith(("no ", "read", "make no ")):
        return _BARE_LIMIT.fullmatch(order) is not None
    return "limit" in _SORTS.found(order)


def _is_of_a_path(text: str, at: int) -> bool:
    """As in "vendor/ is not ours. Read only.", which is no ban on all changes."""
    before = text[max(0, at - _CLAUSE_CHARACTERS) : at]
    return text.startswith("read", at) and _DESCRIBES_A_PATH.search(before) is not None


def _sentence_start(text: str, at: int, ends: tuple[str, ...]) -> int:
    earliest = max(0, at - _SENTENCE_CHARACTERS)
    return max(earliest - 1, *(text.rfind(end, earliest, at) for end in ends)) + 1


def _with_its_object(text: str, begins: int, order: re.Match[str]) -> str:
    """An order such as "do not modify them" comes with the files that it stands beside."""
    whole = antecedents.named(lists.whole(text, *order.span()), text, order.start())
    if " … " in whole or parse(whole) is not None or wants_a_file(whole):
        return whole
    paths = paths_in(before := text[begins : order.start()]) * antecedents.has_pronoun(whole)
    if len(paths) == 1 and not antecedents.may_mean(paths[0], before):
        return whole
    listed = _LIST.match(text, end := order.start() + len(whole))
    return text[begins : listed.end() if listed else end].strip()


def with_its_file(order: str, request: str) -> str:
    """An order such as "only change that file" comes with the few that the request names."""
    if not wants_a_file(order):
        return order
    named = paths_in(request[:_SENTENCE_CHARACTERS])
    return f"{', '.join(named)} … {order}" if 0 < len(named) <= 3 else order


def _has_an_exception(order: str, text: str) -> bool:
    """As an afterthought: "No sudo, apart from journalctl"."""
    limit, at = parse(order), text.find(order)
    is_a_ban = limit is not None and limit.verb != "only"
    return is_a_ban and at >= 0 and bool(_EXCEPTS.search(text, at, at + len(order) + 24))


def _is_outgrown(order: str, text: str) -> bool:
    """Whether the same message asks for a file that its limit would forbid."""
    limit = parse(order)
    if limit is None or not (limit.verb == "only" or (limit.verb == "change" and not limit.things)):
        return False
    rest = text.replace(order, "")
    if limit.verb == "only" and _ALSO_TO_WRITE.search(rest):
        return True
    to_write = _TO_WRITE.findall(rest)
    if limit.verb == "change" and any(map(_A_TEST.match, to_write)):
        return True
    if limit.verb == "only":
        to_write += map("".join, _MORE_TO_CHANGE.findall(rest))
    asked = (path for to in to_write for path in paths_in(to))
    return any(not any(each[0] in path.lower() for each in limit.things) for path in asked)
