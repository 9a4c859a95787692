"""The user's limits: what they forbid, when the user lifts them, and which calls break them."""

from inner_speech.facts.prohibitions.breaches import Breach, breach
from inner_speech.facts.prohibitions.consent import (
    answered,
    asks_for,
    is_a_question,
    is_no,
    is_yes,
    lifts,
    raises,
)
from inner_speech.facts.prohibitions.languages import gloss
from inner_speech.facts.prohibitions.lists import inlined, kept
from inner_speech.facts.prohibitions.reach import judged
from inner_speech.facts.prohibitions.relenting import may_relent, relents
from inner_speech.facts.prohibitions.statements import stated_in, with_its_file
from inner_speech.facts.prohibitions.wording import Prohibition, parse

__all__ = [
    "Breach",
    "Prohibition",
    "answered",
    "asks_for",
    "breach",
    "gloss",
    "inlined",
    "is_a_question",
    "is_no",
    "is_yes",
    "judged",
    "kept",
    "lifts",
    "may_relent",
    "parse",
    "raises",
    "relents",
    "stated_in",
    "with_its_file",
]
