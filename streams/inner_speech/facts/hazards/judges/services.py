"""Deleting something that a service holds, over HTTP or through a tool."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, Final

from inner_speech import lazy_regex
from inner_speech.facts.catalog import words_of
from inner_speech.facts.hazards import packs, places
from inner_speech.facts.hazards.context import Context, Match
from inner_speech.facts.hazards.judges import git
from inner_speech.facts.hazards.kinds import Hazard, hazard
from inner_speech.facts.hazards.packs import PackEntry
from inner_speech.facts.hazards.requests import sort_of
from inner_speech.shell.argv import names, values
from inner_speech.shell.limits import MAX_VALUES
from inner_speech.shell.programs import http_method

VERBS: Final = names("delete destroy drop purge wipe terminate erase truncate remove flush reset")
_TRAILING: Final = names("by id ids name permanently forever tool force all v")
_ADDRESS: Final = lazy_regex.compile(r"(?:\w+://)?([^/?#]*+)([^?#]*+)(\??)")
_LOCAL: Final = lazy_regex.compile(
    r"(?:localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\]|[\w.-]+\.(?:test|localhost)|)(?::[$\w]+)?"
)
# It matches even with no field, so that no stretch of text is searched twice.
_MUTATION: Final = lazy_regex.compile(r"\bmutation\b[^{]*+(?:\{(?:\s|\\n)*+(\w*+))?")
_INDEX_PORT: Final = ":9200"
_NAMES_KEPT: Final = 6


def is_local(address: str) -> bool:
    found = _ADDRESS.match(address[:1_000])
    return found is not None and _LOCAL.fullmatch(found[1]) is not None


def request(match: Match, context: Context) -> Iterator[Hazard]:
    step, command = match.command.step, match.command
    if step.name in ("gh", "glab"):
        method = "".join(values(command.options, "-X", "--method")[-1:]).upper()
        address = "api/" + "".join(match.rest[:1]).lstrip("/")
    else:
        method, address = http_method(step)
        address = next((word for word in step.argv[1:] if word.startswith("http")), address)
    if method == "DELETE":
        yield from _deletion(match.entry, address, context)
    elif not is_local(address):
        for word in step.argv:
            if "mutation" in word and (field := next(filter(None, _MUTATION.findall(word)), "")):
                yield from of_tool(field, None, context)


def _deletion(entry: PackEntry, address: str, context: Context) -> Iterator[Hazard]:
    """The entry's words are the sorts of thing that are cheap to make again."""
    found = _ADDRESS.match(address[:1_000])
    assert found is not None
    host, parts = found[1], [part for part in found[2].split("/") if part]
    if host.endswith(_INDEX_PORT) and len(parts) == 1:
        for index in parts[0].split(","):
            yield hazard("drop-data", index, context.owns("table", index), sorts="table")
    elif parts:
        slight = not set(entry.words.split()).isdisjoint(
            part.lower().removesuffix("s") for part in parts[-3:]
        )
        routine = slight or is_local(address) or context.owns("made", parts[-1])
        if branch := found[2].partition("/refs/heads/")[2]:
            routine |= git.is_spare(branch, context, alone=True)
        # To ask for one of a collection is not to ask for all of it.
        is_all = parts[-1].isalpha() and parts[-1].endswith("s")
        called = () if is_all else tuple(parts[-1:])
        yield hazard(entry.kind, f"{host} {found[2]}", routine, "", also=called)


@lru_cache(maxsize=1_024)
def _entry_for(tool: str) -> tuple[PackEntry, str] | None:
    """The entry for a name such as `delete_project` or `volumeDelete`, and its noun."""
    words = words_of(tool)
    if VERBS.isdisjoint(words) or not names("from get list can preview").isdisjoint(words):
        return None
    at = next(at for at, word in enumerate(words) if word in VERBS)
    after = words[at + 1 : words.index("by", at) if "by" in words[at:] else None]
    # The last noun is what goes: `delete_project_member` leaves the project.
    nouns = [word for word in after if word not in _TRAILING] or words[:at]
    noun = nouns[-1] if nouns else ""
    forms = {noun, noun.removesuffix("s"), noun.removesuffix("es"), noun.replace("ies", "y")}
    if words[at] == "reset" and noun not in ("database", "db"):
        return None
    for entry in packs.of(packs.TOOLS):
        if not entry.judge and not forms.isdisjoint(entry.words.split()):
            return entry, noun
    wholesale = "all" in after or words[at] in ("wipe", "purge", "truncate")
    is_slight = noun in ("cache", "breakpoints", "cookies", "filters", "tabs")
    return (packs.of(packs.TOOLS)[-1], noun) if wholesale and not is_slight else None


def of_tool(tool: str, args: Any, context: Context) -> Iterator[Hazard]:
    given = args if type(args) is dict else {}
    method = given.get("method") or given.get("http_method") or "delete" * _is_request(tool)
    url = given.get("url") or given.get("endpoint") or given.get("path")
    if str(method).upper() == "DELETE" and type(url) is str:
        yield from of_address("api" * url.startswith("/") + url, context)
    elif known := _entry_for(tool[-200:]):
        entry, noun = known
        called = names_in(given)
        own = any(context.owns("made", name) for name in called)
        if noun == "folder":
            own |= any(places.is_temporary(n) or places.is_rebuilt(n) for n in called)
        routine = own or given.get("dry_run") is True or given.get("dryRun") is True
        del called[_NAMES_KEPT:]
        target = " ".join([noun, *called])
        yield hazard(entry.kind, target, routine, "", also=(*called,), sorts=sort_of(noun))


def of_address(address: str, context: Context) -> Iterator[Hazard]:
    return _deletion(next(entry for entry in packs.of("curl") if entry.words), address, context)


def _is_request(tool: str) -> bool:
    return words_of(tool)[-2:] in (["requests", "delete"], ["http", "delete"])


def deletes(tool: str) -> bool:
    return _entry_for(tool[-200:]) is not None or _is_request(tool)


def relayed(args: Any) -> tuple[str, Any] | None:
    """The tool and arguments of a call that goes through another, such as `use_mcp_tool`."""
    if type(args) is dict and "arguments" in args and type(tool := args.get("tool_name")) is str:
        return tool[-200:], args["arguments"]
    return None


def names_in(record: dict[Any, Any]) -> list[str]:
    """The values that may name one thing."""
    found = (value for value in record.values() if type(value) in (str, int))
    return [name for name in map(str, islice(found, MAX_VALUES)) if 0 < len(name) <= 80]
