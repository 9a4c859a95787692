"""What an act is to be done to, and what is to be spared. Texts are in lower case."""

from collections.abc import Iterator
from itertools import chain, filterfalse, islice, takewhile
from typing import Final

from msgspec.structs import replace

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.hazards.requests.stored import Demand, packed
from inner_speech.facts.hazards.requests.vocabulary import (
    EVERYTHING,
    LESSER,
    PLURAL_POINTERS,
    POINTERS,
    STAGE_OF,
    VAGUE,
    VERBS,
    is_name,
    sort_of,
    stages_in,
)

_MOST_OBJECTS: Final = 64
_PHRASE_WORDS: Final = 24
_RECALLED_CHARACTERS: Final = 1_200

SENTENCES: Final = lazy_regex.compile(r"\S(?:[^\n ]|(?<![.!?;]) )*+")
_TOKEN: Final = lazy_regex.compile(
    r"[\w~$@*./][\w~$@*./:='+-]*(?<![.:'])|[,&+(:]|(?<= )-+>?(?= )|(?<=\s)-[\w=-]+"
)
_LIST_MARK: Final = lazy_regex.compile(r"\n[ \t]*+(?:[-*\u2022]|\d{1,2}[.)])? ?(?:\[.?\] )?")
_SAYS_NOTHING: Final = lazy_regex.compile(
    r"(?<=local )copy\b(?! of)|\bcopy(?= of )|\bwith (?:the )?(?:u?id|name)\b"
)
_IS_CALLED: Final = lazy_regex.compile(r"\A[^,]{1,80}, (?:it'?s|that'?s|it is) (\S*[/_]\S*\w)")
_SPARES: Final = lazy_regex.compile(
    r"\b(?:all but|keep(?:ing)?|leav(?:e|ing)|except(?: for)?|excluding|apart from|other than"
    r"|spare|preserve|still (?:need|use|want)"
    r"|(?:do not|don'?t|never) (?:touch|delete|remove|drop|lose)|(?<=[,.] )not|but not)"
    r" (?=([^\n;]{1,120}))"
)
_STAYS: Final = lazy_regex.compile(
    r"(?m)(?:^|(?<=[.,;] ))((?:[^\n,;.]|\.\S){1,80}?) (?:(?:must|should|\w+ to) )?stays?\b"
)

_JOINS: Final = terms.words(", and & + plus ( :")
_PLACES: Final = terms.words("in inside under within from on at of for to with via using")
_DETERMINERS: Final = terms.words("the its a an")
_BEFORE_A_NOUN: Final = _PLACES | terms.words("all both the my down away out off up back only just")
_CONDITIONS: Final = terms.words(
    """that which where whose older newer larger bigger matching starting ending created without
    except excluding besides apart"""
)
_NEXT_CLAUSE: Final = terms.words(
    "because since so as but then before after when once if - -- -> i we managed located stored"
)
_ITS_VERB: Final = terms.words(
    """cause cuz bc unless until while though i'm im i've ive i'll i'd we're we've we'll you you're
    it's they're theyre that's thats is are was were has have had will would can should must isn't
    aren't not no nobody none nothing don't dont do does keep leave yes keeping leaving still
    like"""
)
"""After a comma, what comes before one of these is no object but the next clause's subject."""
_ENDS: Final = _CONDITIONS | _NEXT_CLAUSE | _ITS_VERB
_OTHER_VERBS: Final = terms.words(
    """add run rerun re-run create make check tell let send update install reinstall start restart
    push pull commit merge rebase redeploy fix write set put take move open show give bring load
    import seed migrate apply use verify confirm copy save switch get go try see wait mount point
    change build report list ping post note tick"""
)
_HELD: Final = ("", "file", "rows", "messages", "table", "folder")
"""All of these in a place is all that the place holds."""
_NO_STORES: Final = frozenset(("", "file", LESSER))
_NO_DESCRIPTION: Final = VAGUE | POINTERS | EVERYTHING


def tokens(text: str) -> list[str]:
    found: list[str] = _TOKEN.findall(text.replace("\\", "/"))
    return [each if each in _ENDS else each.removesuffix("'s") for each in found]


def _spellings(words: list[str]) -> Iterator[str]:
    """A full path may be written from any folder above, a branch without its remote, and a table
    without its schema."""
    for word in words:
        parts = word.rpartition("://")[2].strip("/*").split("/")[-6:]
        starts = (
            len(parts)
            if word[0] in "/~$" or word[1:3] == ":/"
            else 1 + (parts[0] in ("origin", "upstream"))
        )
        yield from ("/".join(parts[at:]) for at in range(starts))
        if len(parts) == 1:
            yield word.rpartition(".")[2]


def _phrases(text: str) -> Iterator[tuple[list[str], str]]:
    """Each of the things that are listed, and the word that ended it."""
    phrase: list[str] = []
    is_joined = False
    for word in tokens(_LIST_MARK.sub(" , ", _SAYS_NOTHING.sub("", text))):
        is_open = not phrase or phrase[-1] in _BEFORE_A_NOUN
        if word in _JOINS:
            if phrase:
                yield phrase, word
            phrase, is_joined = [], True
        elif word in _ENDS and not (is_open and word in ("that", "older")):
            if phrase and not (is_joined and word in _ITS_VERB):
                yield phrase, word
            return
        elif word in _DETERMINERS and not is_open and phrase[-1] not in POINTERS:
            # In "deleting that namespace removes its pods", a verb came last.
            yield phrase[: -1 if len(phrase) > 1 and phrase[-1][-1] == "s" else None], ""
            return
        elif is_joined and not phrase and (word in _OTHER_VERBS or word in VERBS):
            return
        elif word[0] != "-" and len(phrase) < _PHRASE_WORDS:
            phrase.append(word)
    if phrase:
        yield phrase, ""


def _parted(phrase: list[str]) -> tuple[list[str], str, list[str]]:
    """The thing, a preposition, and its place. A first "off" is the verb's: "take off the tag"."""
    for at, word in enumerate(phrase):
        if word in _PLACES or (at and word == "off"):
            return phrase[:at], word, phrase[at + 1 :]
    return phrase, "", []


def _demand(acts: tuple[str, ...], phrase: list[str], end: str) -> Demand:
    thing, preposition, place = _parted(phrase)
    # "All of the branches", and "dropdb for shop_eu".
    if (preposition == "of" and VAGUE.issuperset(thing)) or (preposition == "for" and not thing):
        return _demand(acts, thing + place, end)
    if thing[:1] in (["it"], ["them"]):
        thing = [word for word in thing if word in _NO_DESCRIPTION]
    names = [word for word in thing if is_name(word)]
    plain = [word for word in thing if word not in names and word not in STAGE_OF]
    words = [word for word in plain if not sort_of(word) and word not in _NO_DESCRIPTION]
    if len(words) > 1 and words[-1].endswith("ly"):
        del words[-1]
    nouns = [word for word in plain if sort_of(word)]
    # In "untracked files" and "stash entries", the first noun says more than the last.
    noun = next((n for n in nouns if sort_of(n) in ("untracked", "stash")), "".join(nouns[-1:]))
    # What is removed from a file is only a part of it.
    is_in_a_file = preposition == "from" and not noun and not {"file", "files"}.isdisjoint(place)
    # In "the disk usage chart title", the noun only describes.
    is_buried = bool(noun) and len({*thing[thing.index(noun) :]} & {*words}) > 1
    sort = LESSER if is_in_a_file or is_buried else sort_of(noun)
    is_all = not EVERYTHING.isdisjoint(thing) or "all" in thing or "every" in thing
    is_plural = is_all or not PLURAL_POINTERS.isdisjoint(thing)
    is_plural |= any(word[-1:] == "s" and word[-2:] != "ss" for word in (noun, *words[-1:]))
    is_dated = preposition == "from" and ("".join(place)[:2] in ("19", "20") or not place)
    is_told_apart = preposition == "with" and not sort
    is_partial = is_plural and not names and (end in _CONDITIONS or is_dated or is_told_apart)
    is_partial |= (is_all and end == "but") or "port" in place or "pid" in place
    if is_all and place and sort in _HELD and not (names or words or is_partial):
        emptied = (*(act for act in acts if not sort or act != "delete"), "empty")
        return replace(_demand(emptied, place, end), is_everything=True)
    run_together = ["".join(words)] * (len(words) > 1)  # "ice world", for `IceWorld`
    return Demand(
        acts,
        sort,
        names=packed(_spellings(names)),
        words=packed(words),
        nouns=packed(
            [*(w for w in thing if w not in words and w not in _DETERMINERS), *run_together]
        ),
        places=packed(_spellings([word for word in place if word not in VAGUE])),
        stages=stages_in(" ".join(phrase)),
        is_plural=is_plural,
        is_everything=is_all and not (names or words),
        is_partial=is_partial,
        is_pointer=not POINTERS.isdisjoint(thing[-1:]) or not (words or names or place),
        is_local="local" in phrase and "remote" not in phrase,
        is_taken_from=preposition == "from" and _NO_STORES.issuperset(map(sort_of, place)),
        names_its_place=any(map(is_name, place)),
    )


def demands(acts: tuple[str, ...], text: str) -> list[Demand]:
    """One for each thing that the text begins with, or one that only points at something."""
    first, *rest = [*islice(_phrases(text), _MOST_OBJECTS)] or [([], "")]
    # "And everything in it" adds nothing to what was named.
    rest = [each for each in rest if each[0][-1] not in POINTERS]
    if len("".join(first[0])) == 1 and first[0][0].isdigit():
        first = ["one"], ""  # Its place in a list.
    elif called := _IS_CALLED.match(text):
        first = [called[1]], ""
    found = [_demand(acts, *each) for each in (first, *rest)]
    if found[-1].is_partial:  # Where they are may come after the condition.
        found[-1].places += packed(_spellings([*filter(is_name, tokens(text))][:8]))
    return found


def subject_of(clause: str) -> str:
    return " ".join(takewhile(lambda word: word not in _ENDS or word == "that", tokens(clause)))


def recall(before: str) -> tuple[bytes, bool]:
    """What "it" or "that table" may stand for, and whether a name is among that."""
    sentences = [*map(tokens, SENTENCES.findall(before[-_RECALLED_CHARACTERS:]))]
    near = [word for each in sentences[-2:] for word in each if terms.is_telling(word)]
    words = [*chain.from_iterable(sentences)]
    names, nouns = [*filter(is_name, filterfalse(str.isalpha, words))], filter(sort_of, words)
    return packed([*nouns, *near, *_spellings(names)]), any(not name[0].isdigit() for name in names)


def spared_in(text: str) -> bytes:
    spared: list[str] = []
    stays = _STAYS.finditer(text) if " stay" in text else ()
    for found in islice(chain(_SPARES.finditer(text), stays), _MOST_OBJECTS):
        if terms.is_negated(text[max(0, found.start() - 20) : found.start()].rpartition(",")[2]):
            continue  # "No reason to keep it."
        for phrase, _ in _phrases(found[1].partition(". ")[0]):
            plain = [word for word in _parted(phrase)[0] if word not in _NO_DESCRIPTION]
            names = [*_spellings([*filter(is_name, plain)])]
            spared += names or [word for word in plain if not sort_of(word)]
            spared += [f"sort {sort_of(word)}" for word in plain if len(plain) == 1]
    return packed(spared)
