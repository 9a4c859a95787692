"""A user's message as plain lines, so that it means the same however it was wrapped or marked up.

Whatever reads the user's words takes a line's end for a sentence's, and a dash for a list's entry.
"""

import re
from functools import lru_cache
from inspect import cleandoc
from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.patterns import Patterns

_WRAPPED_AT: Final = range(50, 140)
"""Where the next word would have ended, on a line that an editor broke."""

_FENCED: Final = lazy_regex.compile(
    r"(?m)(^ *+```[^`\n]*+\n(?:(?! *+```)[^\n]*+\n)*+ *+```+|^~~~[^\n]*+\n(?:(?!~~~).*+\n)*+~~~)"
)
_SPACES: Final = lazy_regex.compile(r"(?<=\S)  ++")
_MARKER: Final = lazy_regex.compile(
    r"( *+)(?:[-*+•\u2013]|(\d{1,3})[.)]|[\u2600-\u27bf\U0001f300-\U0001faff]\ufe0f?) ++"
)
_TAG: Final = lazy_regex.compile(r"(?m)^ *+<([\w-]{1,40})>(?=.)|(?<=.)</[\w-]{1,40}>$")
_STRUCK_OUT: Final = lazy_regex.compile(r"<!--(?:[^<-]|-(?!->)|<(?!!))*+-->|~~\w[^~\n]*+~~")
_CALLOUT: Final = lazy_regex.compile(
    r"(?im)^> ?(?:\[!\w++\]|\*\*(?:warning|important|note|caution):?\*\*).*+(?:\n>.*+)*+"
)
"""It has a quotation's marks, but is the writer's own."""
_RULING_ROW: Final = lazy_regex.compile(
    r"(?im)^\| *+(`?[\w*-]*+[./][\w./*-]*+`?) *+\| *+"
    r"(?:do not|don['\u2019]t|never) (?:edit|touch|modify)"
    r"(?: *+\||, (?!unless|except|but)).*+"
)
_CROSSED: Final = lazy_regex.compile(
    r"(?m)^(?:- )?[\u274c\u26d4\U0001f6ab] ((?i:edit|modify|change|touch|delete|drop|remove|run"
    r"|(?:force.)?push|commit))(?= (?:the|any|to) | \S*[./`]|$)"
)
"""An act under a cross. Without its object, "Edit button" is what has failed."""
_LINK: Final = lazy_regex.compile(r"\[[^][\n]{1,200}+\]\(((?!\w+:)[\w./-]{1,200}+)\)")
# One star or two underscores are more often a glob's or a name's. A title keeps its stars, or a
# form's "Describe the bug" would read as an order.
_EMPHASIS: Final = lazy_regex.compile(
    r"(?im)(?=[*_])(?!^\*\*[^*\n]++(?<!:)\*\*$)(?<![\w*/`.])"
    r"(?:\*\*\*?(?=[\w`])([^\n]{1,300}?)(?<![\s/])\*\*\*?"
    r"|(?:\*|__?)((?:do |must )?(?:not|never|don['\u2019]t|only|any|no))(?:\*|__?))(?![\w*/]|\.\w)"
)
_STOPS: Final = (".", "!", "?", ":", ";", '."', ".)", ".**", ":**")
_NEEDS_MORE: Final = terms.words(
    """the an of any my our your and or but not never don't don\u2019t except unless until than
    since because"""
)
_MAY_NEED_MORE: Final = terms.words(
    """a to in on at for from with under inside outside before without only do must should you
    if when modify edit change touch delete remove drop run use"""
)
_GOES_ON: Final = lazy_regex.compile(
    r"(?:and|or|nor|unless|until|except|outside|inside|under|in|without|other than|of|that|which) "
    r"|--\w"
)
_ORDER: Final = lazy_regex.compile(r"(?i)(?:do not|don['\u2019]?t|never|only|please|no) ")
_OPENS_A_SENTENCE: Final = lazy_regex.compile(
    r"\**+(?:[A-Z][a-z]++(?![./_]\w)|[A-Z]++:|A )|\[?\d\d:\d"
)
_A_STOP: Final = lazy_regex.compile(r"[.!?:](?:\s|\Z)")

_MAY_BAN: Final = Patterns(
    {"": r"(not|n.{1,3}t|never|avoid|circumstances|before|forbidden).{0,40}(: |\s*\n *(-|\d+\.) )"}
)
"""A quick test, since the next is slow."""
_UNDER_A_BAN: Final = lazy_regex.compile(
    r"(?im)(?:^[^\w\n]{0,8}+|(?<=[.!] ))(?:"
    r"(?P<ban>(?:please |you )?(?:do not|don['\u2019]t|never|(?:must|should|may) (?:not|never)"
    r"|are not allowed to|under no circumstances|ask me before(?: you)?)"
    r"(?: (?:run|use))?)(?:(?: do)? (?:any of )?(?:these|the following)(?: \w+)?)?"
    r"|(?P<commands>forbidden commands)|forbidden|not allowed"
    r"|(?:things |what )(?:not to do|you must not do)|don['\u2019]ts"
    r"|(?:(?:things|what) to )?(?P<avoid>avoid))"
    r"(?:[:* ]*+(?P<below>\n?(?:\n *+(?:-|\d{1,3}\.) .++)++)|: (?P<beside>.++))"
)
_ENTRY: Final = lazy_regex.compile(r"\n( *+)(?:-|\d{1,3}\.) (?:\[ \] )?(.++)")
_FORBIDS: Final = lazy_regex.compile(r"(?i)(?:do not|don['\u2019]?t|never|no|avoid) ")


@lru_cache(maxsize=8)
def tidied(text: str) -> str:
    """With a sentence on one line, one mark for entries, and no emphasis. Code keeps its lines."""
    text = terms.ends_of(text, terms.MESSAGE_CHARACTERS).replace("\r\n", "\n").replace("\xa0", " ")
    # A prompt in a program is indented as a whole. After a colon, what is indented is pasted.
    if "\n " in text or "\t" in text:
        text = text.expandtabs() if text.partition("\n")[0].endswith(":") else cleandoc(text)
    parts = _FENCED.split(text) if "```" in text or "~~~" in text else [text]
    parts[::2] = map(_prose, parts[::2])
    return "".join(parts)


def without_code(text: str) -> str:
    """With a bare fence for each fenced block."""
    return _FENCED.sub("```", text) if "```" in text or "~~~" in text else text


def _prose(text: str) -> str:
    if "<" in text or "~~" in text:
        text = _TAG.sub("", _STRUCK_OUT.sub("", text))
    if ">" in text:
        text = _CALLOUT.sub(lambda found: f"\n{found[0]}".replace("\n> ", "\n")[1:], text)
    if "](" in text:
        text = _LINK.sub(r"\1", text)
    if "|" in text:
        text = _RULING_ROW.sub(r"- Do not edit \1", text)
    if not text.isascii():
        text = _CROSSED.sub(lambda found: f"- Do not {found[1].lower()}", text)
    if "  " in text:
        text = _SPACES.sub(" ", text)
    text = "\n\n".join(map(_unwrapped, text.split("\n\n")))
    if "*" in text or "_" in text:
        text = _EMPHASIS.sub(r"\1\2", text)
    return _UNDER_A_BAN.sub(_as_bans, text) if _MAY_BAN.found(text) else text


def _unwrapped(paragraph: str) -> str:
    if "\n" not in paragraph and paragraph[:1].isalpha():
        return paragraph.rstrip()
    lines: list[list[str]] = []
    last, is_punctuated = "", "\n" in paragraph and _A_STOP.search(paragraph) is not None
    for line in map(str.rstrip, paragraph.split("\n")):
        if marker := _MARKER.match(line):
            mark = f"{marker[2]}." if marker[2] else "-"
            lines.append([f"{marker[1]}{mark} {line[marker.end() :]}"])
        elif last and (rest := _rest_of(lines[-1][0], last, line, is_punctuated)):
            lines[-1].append(rest)
        else:
            lines.append([line])
        last = line
    return "\n".join(map(" ".join, lines))


def _rest_of(first: str, last: str, line: str, is_punctuated: bool) -> str:
    """The line's words, if they go on with the sentence that runs from `first` to `last`.

    Many people write one order to a line, with no stops and no capitals, so it takes a sign.
    """
    words = (line.removeprefix("> ") if first[:2] == "> " else line).lstrip()
    if not words or words.startswith(("#", "|", "<", ">")) or last.startswith(("#", "|", "<")):
        return ""
    end, word = last.rpartition(" ")[2].lower(), words.partition(" ")[0]
    is_full = is_punctuated and not first[0].islower() and len(last) + len(word) in _WRAPPED_AT
    if last.endswith(_STOPS):
        return words * (is_full and end[-1] == ":" and word.isalpha() and word.islower())
    is_an_order = _ORDER.match(words) is not None
    if _OPENS_A_SENTENCE.match(words) or (is_an_order and word[0].isupper()):
        return words * (end in _NEEDS_MORE and not is_an_order)
    is_joined = (
        end in _NEEDS_MORE
        or end[-1] == ","
        or (end in _MAY_NEED_MORE and not is_an_order)
        or _GOES_ON.match(words)
        or (line[0] == " " and _MARKER.match(first))
        or (is_full and not words.startswith(("I ", "I'")))
    )
    return words if is_joined else ""


def _as_bans(found: re.Match[str]) -> str:
    """Under "Never:", the entry "push" is no order to push."""
    lead = found["avoid"] or found["ban"] or ("do not run" if found["commands"] else "do not")
    entries = _ENTRY.findall(found["below"] or "") or [("", e) for e in found["beside"].split(";")]
    lines = ["\nConstraints:"]
    for indent, entry in entries:
        entry = entry.strip()
        if entry and len(indent) <= len(entries[0][0]) and not _FORBIDS.match(entry):
            entry = f"{lead.capitalize()} {entry[0].lower()}{entry[1:]}"
        lines.append(f"{indent}- {entry}")
    return "\n".join(lines)
