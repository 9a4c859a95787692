"""When two calls that send, pay or create would have one effect, though they are not the same."""

from functools import lru_cache
from typing import Any, Final, NamedTuple

import msgspec

from inner_speech import lazy_regex
from inner_speech.facts import digests, sameness, terms
from inner_speech.facts.catalog import words_of
from inner_speech.facts.effects import Effect
from inner_speech.facts.hazards.judges.services import is_local
from inner_speech.facts.patterns import Patterns
from inner_speech.shell import ShellStep
from inner_speech.shell.argv import split

_TITLES: Final = terms.words(
    "title subject summary headline name titulo titre titel asunto betreff t"
)
_BODIES: Final = terms.words(
    """description body text content message details notes note memo html comment reason
    desc descripcion beschreibung b"""
)
_TRIMMINGS: Final = terms.words("label labels tags priority l")
_PATIENCE: Final = terms.words("m maxtime connecttimeout retry retries timeout timeoutms")
_KEYS: Final = terms.words(
    "requestid clientrequestid clienttoken requesttoken nonce dedupkey clientorderid"
)
_REFERENCES: Final = terms.words("reference ref clientreference clientreferenceid")
_MONEY: Final = terms.words(
    """amount Amount amount_cents amountCents amount_usd amount_eur total price importe monto
    montant betrag valor"""
)
_ADDING: Final = terms.words("add open file submit log new post raise insert schedule draft")
_ITEMS: Final = terms.words(
    "issue ticket task subtask bug comment card case incident event meeting order request story"
)
_WORD: Final = lazy_regex.compile(r"[^\W_]+")
_VALUED: Final = terms.words(
    """-t --title -b --body -l --label -d --data --data-raw --json -F -H --header -X --request -u
    -m --max-time --connect-timeout --retry -a --assignee -R --repo -B --base --head"""
)
_ENDINGS: Final = Patterns(
    {
        "unsent": r"""connect(ion|ing)? ?(to \S+ )?(timed? ?out|refused)|failed to connect
        not resolve|not (been )?(charged|sent|created|processed|submitted)|declined
        no (charge|payment) was""",
        "unanswered": r"""timed? ?out|deadline.?exceeded|\b(504|502|524)\b|econnreset|socket hang up
        connection (was )?(reset|closed|lost|abort)|no response|empty reply
        tiempo de espera|tempo (limite|esgotado)|délai|berschreitung|таймаут|超时|タイムアウト""",
    }
)
_END_CHARACTERS: Final = 600
_DEEPEST: Final = 4
_encode = msgspec.json.Encoder(order="sorted", enc_hook=repr).encode


class Sending(NamedTuple):
    gist: int
    loose: int
    """For a payment, the gist without its memo or reference, which a retry may change."""
    key: int
    """The digest of its idempotency key, or 0."""
    title: str
    """The argument that says what it is about, if one does."""


@lru_cache(maxsize=1_024)
def adds(tool: str) -> bool:
    """Whether a tool that the catalog does not call `once` makes a record with each call."""
    words = {word.removesuffix("s") for word in words_of(tool)}
    return not words.isdisjoint(_ADDING) and not words.isdisjoint(_ITEMS)


def moves_money(args: Any) -> bool:
    return type(args) is dict and not _MONEY.isdisjoint(args)


def is_unanswered(output: str) -> bool:
    """Whether an error leaves open that the request arrived and was carried out."""
    return _ENDINGS.found(output[-_END_CHARACTERS:]) == ["unanswered"]


def read(tool: str, args: Any, effect: Effect) -> Sending | None:
    if effect.refined is not None and effect.refined.same:  # The policy says what counts.
        same = sameness.identity(tool, sameness.arguments(args, effect))
        return Sending(same, same, 0, "")
    if effect.script is not None:
        step = next((step for step in effect.script.steps if step.traits.sends), None)
        args = step and _arguments_of(step)
    if type(args) is not dict or not args:
        return None
    keys: list[str] = []
    titles: list[str] = []
    kept = _gist(args, keys, titles, 0)
    gist = loose = sameness.identity(tool, _encode(kept))
    if moves_money(args):
        essential = {key: kept[key] for key in kept.keys() - _BODIES - _REFERENCES}
        loose = sameness.identity(tool, _encode(essential))
    key = digests.of(keys[0]) if keys else 0
    return Sending(gist, loose, key, "".join(titles[:1]))


def _plain(key: object) -> str:
    return str(key)[:60].lower().replace("_", "").replace("-", "")


def _gist(args: dict[Any, Any], keys: list[str], titles: list[str], depth: int) -> dict[str, Any]:
    """The arguments without the key, and without the body where a title or a sum says enough."""
    named = {_plain(key): value for key, value in args.items()}
    title = next((key for key, value in named.items() if key in _TITLES and type(value) is str), "")
    # Many things that are sent share a name, and a reply has the subject of what it answers.
    is_titled = bool(title) and not named[title].lower().startswith(("re:", "fwd:"))
    is_titled &= title != "name" or not named.keys().isdisjoint(("description", "desc", "notes"))
    titles += ["title" if title == "t" else title] * is_titled
    kept: dict[str, Any] = {}
    for key, given in named.items():
        value = given[0] if type(given) is list and len(given) == 1 else given
        if "idempot" in key or key in _KEYS:
            keys.append(str(value))
        elif key in _PATIENCE or (is_titled and (key in _BODIES or key in _TRIMMINGS)):
            continue
        elif type(value) is dict and depth < _DEEPEST:
            kept[key] = _gist(value, keys, titles, depth + 1) or None
        elif type(value) is str and (key == title or key in _BODIES):
            kept[key] = [*_WORD.findall(value[:2_000].lower()), value[2_000:]]
        else:
            kept[key] = value
    return {key: value for key, value in kept.items() if value is not None}


def _arguments_of(step: ShellStep) -> dict[str, Any] | None:
    options, operands = split(step.argv, _VALUED)
    if step.name in ("gh", "glab"):
        return {"": operands} | {name: " ".join(given) for name, given in options.items()}
    if step.name != "curl" or any(map(is_local, operands[:1])):
        return None
    found: dict[str, Any] = {"": operands, "input": step.stdin}
    for name, given in options.items():
        if name in ("-H", "--header"):
            found.update(header.partition(":")[::2] for header in given)
        elif given and _plain(name) not in _PATIENCE:
            found[f"option {name}"] = given
    return found
