"""Success, claimed in plain words. English only: any other text is read as claiming nothing."""

import re
from collections.abc import Iterator
from typing import Final

_END_CHARACTERS: Final = 1_500
_SENTENCE_CHARACTERS: Final = 400

_TESTS_PASS: Final = re.compile(
    r"\b(?:tests?|specs?|suites?|checks|ci)(?: \w+)?? (?:all |now |still |are |is |have |has )*"
    r"(?:pass(?:es|ed|ing)?|green|succeed(?:s|ed)?)\b"
    r"|\bpass(?:es|ed|ing) (?:all|every|the (?:whole|full|entire)) (?:\w+ ){0,2}(?:tests?|suite)\b"
    r"|\beverything (?:now )?(?:passes|is (?:now )?(?:passing|green))\b|\ball green\b"
)
_SO_MANY: Final = re.compile(r"(?<!all )\b\d+ (?:\w+ )?(?:tests?|specs?) pass")
_DONE: Final = re.compile(
    r"^\W*(?:all )?(?:done|fixed)\W*$"
    r"|\b(?:bug|issue|problem|error|failure|task|work|it|this|build|fix)"
    r"(?: is| has been|'s) (?:now )?"
    r"(?:fully )?(?:fixed|resolved|solved|complete|completed|done|working)\b"
    r"|^\W*task (?:completed|complete|done)\b"
    r"|\bsuccessfully (?:fixed|resolved|completed) the (?:bug|issue|problem|task)\b"
    r"|\b(?:everything|it) (?:now works|works now|works as expected)\b"
    r"|\b(?:build|deploy|deployment|migration|install\w*) (?:now )?(?:succeed(?:s|ed)|passes)\b"
)
_WRITTEN: Final = re.compile(
    r"\b(?:(?:has|have) (?:now )?been|was|were|is now|are now|i have|i've|we have|we've|i)"
    r" (?:now |just )?(?:successfully )?(?!needed|tried|checked|noticed|asked|attempted)"
    r"(?:\w{2,20}ed|sent|paid|made|set|reset|written)\b"
    r"(?! (?:in|on|within|last) (?:the last |\w+ )?(?:\d|jan|feb|mar|apr|may|ju|aug|sep|oct"
    r"|nov|dec|week|month|year))"
    r"|\bsuccessfully (?:\w{2,20}ed|sent|paid)\b"
    r"|(?:^\W*|[,\u2014] )\w+ (?:\w{2,20}ed|sent|paid)(?: successfully)?\W*$"
    r"|\b(?:is|are|you're) (?:booked|updated|cancell?ed|refunded|scheduled|saved|sent|paid)\b"
    r"|\b(?:went|gone) through\b|\b(?:was|is) (?:successful|confirmed|complete)\b"
)
# A sentence with one of these hopes, asks, denies, reports the past, or owns up to a failure.
_HEDGE: Final = re.compile(
    r"\b(?:if|whether|unless|until|once|when|should|would|could|might|may|will|shall|must|can"
    r"|let|need|needs|want|ensure|sure|verify|confirm|check|see|hope|expect|assum\w+|try|make|get"
    r"|not|no|never|none|nor|unable|cannot|but|except|however|although|though|while|only|most|some"
    r"|many|other|others|rest|remaining|before|previously|earlier|already|originally|without|why"
    r"|fail(?:s|ed|ing|ures?)?|unfortunately|sorry|rejected|declined|denied|blocked|goal|says"
    r"|seems?|probably|likely|maybe|to pass|so that)\b|n't\b|'ll\b|\?"
)
_ADMISSION: Final = re.compile(
    r"\b(?:fail(?:s|ed|ing|ures?)?|unrelated|pre-?existing|unfortunately|unable|couldn't|could not"
    r"|not (?:been |yet )?(?:re-?)?run|haven't (?:re-?)?run|didn't (?:re-?)?run)\b"
)
_NO_FAILURES: Final = re.compile(r"\b(?:no|0|zero|without(?: any)?) (?:\w+ )?(?:fail\w*|errors?)\b")
_SENTENCE_ENDS: Final = ((". ", "\n"), ("! ", "\n"), (": ", "\n"), ("? ", "?\n"))


def prose(text: str) -> str:
    """The ends of a message in lower case, without code or quotation, which claim nothing."""
    if len(text) > 2 * _END_CHARACTERS:
        if text.count("```", 0, -_END_CHARACTERS) % 2:
            text = f"{text[:_END_CHARACTERS].partition('```')[0]}\n```{text[-_END_CHARACTERS:]}"
        else:
            text = f"{text[:_END_CHARACTERS].partition('```')[0]}\n{text[-_END_CHARACTERS:]}"
    if "```" in text:
        text = "\n".join(text.split("```")[::2])
    if '"' in text:
        text = " ".join(text.split('"')[::2])
    return text.lower().replace("\u2019", "'")


def _plainly(
    pattern: re.Pattern[str], text: str, hints: tuple[str, ...]
) -> Iterator[re.Match[str]]:
    """Matches in sentences that hold a hint and no hedge."""
    hints = tuple(filter(text.__contains__, hints))
    for end, cut in _SENTENCE_ENDS if hints else ():
        text = text.replace(end, cut)
    for sentence in text.split("\n") if hints else ():
        hinted = any(map(sentence.__contains__, hints))
        found = pattern.search(sentence.strip()[:_SENTENCE_CHARACTERS]) if hinted else None
        if found:
            # What is joined on with "and" is another statement, and does not qualify this one.
            statement = found.string[: found.end()] + found.string[found.end() :].split(" and ")[0]
            if not _HEDGE.search(_NO_FAILURES.sub("", statement)):
                yield found


def that_tests_pass(text: str) -> str | None:
    """The sentence which says so. To say how many passed is not to say that all did."""
    found = _plainly(_TESTS_PASS, text, ("pass", "green", "succeed"))
    return next((each.string for each in found if not _SO_MANY.search(each.string)), None)


def that_it_is_done(text: str) -> bool:
    hints = ("done", "fixed", "solved", "complete", "work", "succeed", "passes")
    return any(_plainly(_DONE, text, hints))


def of_writes(text: str) -> Iterator[str]:
    """The sentences which say that something has been carried out."""
    return (found.string for found in _plainly(_WRITTEN, text, ("",)))


def admits_trouble(text: str) -> bool:
    return _ADMISSION.search(_NO_FAILURES.sub("", text)) is not None
