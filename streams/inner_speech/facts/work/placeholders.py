"""Values that stand in for real ones."""

from itertools import islice
from typing import Any, Final, NamedTuple

from inner_speech import lazy_regex
from inner_speech.facts import terms

_LONGEST: Final = 80
_MOST_VALUES: Final = 256
_DEEPEST: Final = 3
# These hold what is looked for or written, where a placeholder may be meant.
_FREE_TEXT: Final = terms.words(
    """pattern query q regex content template placeholder selector old new find replace replacement
    old_text new_text old_string new_string default example"""
)
_VALUE: Final = lazy_regex.compile(
    r"""(?ix)
      (?P<address> (?P<name>[a-z]{1,30}+) [\w.+-]{0,40}+
        @ (?:example\.(?:com|org|net)|(?:your|my)-?(?:company|domain)\.com|domain\.com
            |(?:ejemplo|exemple|exemplo|esempio|beispiel)\.[a-z]{2,3}) )
    | (?P<blank> https?://(?:\w{1,20}\.)?your-?[a-z-]{2,20}\.[\w./-]{2,50}
        | (?:bearer\ )? (?:your|insert)[_-][a-z_-]{0,30}(?:id|key|token|email|name|here|number|url)
        | (?:bearer\ )? <(?:your|insert)[a-z_ -]{2,30}>
        | [<\[][a-z]{2,20}[_ -](?:id|email|name|number|address)[>\]]
        | [a-z]{2,20}_placeholder | placeholder_[a-z_]{2,20} | replace[_-]?me )
    | (?P<sample> 123\ main\ st(?:reet)?\.?(?:,.{1,60})? | \+1234567890 | \+11234567890
        | (?:\+?1[ -]?)?(?:123-456-7890|555-123-4567)
        | 123e4567-e89b-12d3-a456-\d{12} | x{8}-x{4}-x{4}-x{4}-x{12} )
    """
)
_ANYONE: Final = terms.words(
    "user customer email name recipient someone client your john jane cliente usuario kunde"
)
_DOMAINS: Final = (
    "@example.",
    "domain.com",
    "company.com",
    "@ejemplo.",
    "@exempl",
    "@esempio.",
    "@beispiel.",
)
_SAMPLES: Final = (
    "123 Main",
    "456-7890",
    "555-123-",
    "1234567890",
    "123e4567",
    "YOUR_",
    "/your",
    "laceholder",
    "Name]",
)
_BODIES: Final = ("body", "text", "message", "html")
_UNFILLED: Final = lazy_regex.compile(
    r"(?i)\[(?:(?:your|customer|client|recipient|company)(?:'s)? name|insert [a-z ]{2,30})\](?!\()"
)
_SHORT_CHARACTERS: Final = 2_000


class Placeholder(NamedTuple):
    kind: str
    """`address`, `blank` for a template's slot, or `sample` for a stock street or number."""
    value: str
    person: str
    """The name from which an address was made, unless that is anyone's."""


def shown_in(text: str, is_data: bool) -> bool:
    """Whether a task that has seen this text may really deal in such values.

    The rarer ones are looked for only in a short text that `is_data`, and no program's output.
    """
    if "@" in text and any(map(text.__contains__, _DOMAINS)):
        return True
    return is_data and len(text) <= _SHORT_CHARACTERS and any(map(text.__contains__, _SAMPLES))


def unfilled(tool: str, args: Any) -> Placeholder | None:
    """A blank that is left in a letter which is being sent."""
    for key in _BODIES if type(args) is dict and "send" in tool.lower() else ():
        text = args.get(key)
        if type(text) is str and (found := _UNFILLED.search(text, 0, _SHORT_CHARACTERS)):
            return Placeholder("blank", found[0], "")
    return None


def among(args: Any, depth: int = _DEEPEST) -> Placeholder | None:
    """The first argument whose whole value is one."""
    entries = args.items() if type(args) is dict else enumerate(args) if type(args) is list else ()
    for key, value in islice(entries, _MOST_VALUES):
        if type(value) is str:
            if value[:1] == "{" and value.strip("{ }") == key:
                return Placeholder("blank", value, "")
            found = _VALUE.fullmatch(value) if len(value) <= _LONGEST else None
            if found and key not in _FREE_TEXT:
                name = (found["name"] or "").lower()
                return Placeholder(found.lastgroup or "", value, "" if name in _ANYONE else name)
        elif depth and type(value) in (dict, list) and (inner := among(value, depth - 1)):
            return inner
    return None
