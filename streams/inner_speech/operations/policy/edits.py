"""Edits of a policy's text that keep its comments, and what differs between two policies."""

import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any, Final, NamedTuple

import tomlkit
from tomlkit.exceptions import TOMLKitError
from tomlkit.items import InlineTable

from inner_speech.engine import Engine, parse_policy
from inner_speech.engine.fleets import merged, policy_of
from inner_speech.engine.rulebook import every_rule, section_of
from inner_speech.protocol import Policy, PolicyError, Proposal

Key = tuple[str, ...]

_WHOLE_RULE: Final = object()

# Each kind of string is matched only to be skipped.
_COMMENT: Final = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}|"(?:\\.|[^"\\])*"|' r"'''.*?'{3,5}|'[^']*'|(#[^\n]*)", re.DOTALL
)


class PolicyDifference(NamedTuple):
    key: Key
    before: object
    after: object

    def __str__(self) -> str:
        if _WHOLE_RULE in (self.before, self.after):
            return f"{dotted(self.key)}: {'removed' if self.after is None else 'added'}"
        return f"{dotted(self.key)}: {_shown(self.before)} -> {_shown(self.after)}"


def dotted(key: Key) -> str:
    return ".".join(tomlkit.key(part).as_string() for part in key)


def _shown(value: object) -> str:
    return "unset" if value is None else json.dumps(value, ensure_ascii=False, default=str)


def edited(text: str, values: Mapping[Key, object]) -> str:
    """The policy with those keys set. Raises `PolicyError` if that is no valid policy."""
    result = with_values(text, values)
    parse_policy(result)
    return result


def with_values(text: str, values: Mapping[Key, object]) -> str:
    """As `edited`, for any TOML."""
    wanted = tomllib.loads(text)
    for key, value in values.items():
        nested: Any = value
        for part in reversed(key):
            nested = {part: nested}
        wanted = merged(wanted, nested)
    result = _in_place(text, values, wanted)
    if result is None:
        # Some layouts of dotted keys cannot take an edit. The comments then move to the top.
        comments = filter(None, _COMMENT.findall(text))
        result = "\n".join([*comments, tomlkit.dumps(wanted)])
    return result


def _in_place(text: str, values: Mapping[Key, object], wanted: dict[str, Any]) -> str | None:
    with suppress(TOMLKitError, ValueError, TypeError, KeyError, AttributeError):
        for key, value in values.items():
            document = tomlkit.parse(text)
            _put(document, key, value)
            text = tomlkit.dumps(document)
        if tomllib.loads(text) == wanted:
            return text
    return None


def _put(table: Any, key: Key, value: object) -> None:
    while len(key) > 1 and key[0] in table:
        table, key = table[key[0]], key[1:]
    for depth, part in enumerate(reversed(key[1:])):
        inline = isinstance(table, InlineTable)
        inner = tomlkit.inline_table() if inline else tomlkit.table(is_super_table=depth > 0)
        inner[part] = value
        value = inner
    table[key[0]] = value


def with_proposal(text: str, proposal: Proposal) -> str:
    """The policy with the proposal's change. Raises `PolicyError` if there is none left to make."""
    rule = Engine(parse_policy(text)).rulebook(proposal.fleet).rules.get(proposal.rule)
    if rule is None:
        raise PolicyError(f"{proposal.rule} is switched off for that fleet, or is not installed")
    table = ("fleets", proposal.fleet, section_of(rule), proposal.rule)
    if proposal.action == "shadow":
        live = [part for part in ("state", "rest") if getattr(rule.rollout, part) == "live"]
        if not live:
            raise PolicyError(f"{proposal.rule} is no longer live for that fleet")
        return edited(text, {(*table, "rollout", part): "shadow" for part in live})
    if not (proposal.setting and proposal.setting == rule.threshold and proposal.proposed_value):
        raise PolicyError(f"it names no threshold that {proposal.rule} has")
    if (current := getattr(rule, proposal.setting)) >= proposal.proposed_value:
        raise PolicyError(f"{proposal.setting} is {current} already")
    return edited(text, {(*table, proposal.setting): proposal.proposed_value})


def differences(before: str, after: str) -> list[PolicyDifference]:
    """The settings that take another value, whether written out or left to their defaults.

    A fleet's setting is listed only where one of the two policies sets it for that fleet.
    """
    old, new = parse_policy(before), parse_policy(after)
    found = _differing((), _settings(old), _settings(new))
    for fleet in old.fleets | new.fleets:
        own = old.fleets.get(fleet, {}), new.fleets.get(fleet, {})
        if own[0] != own[1]:
            named = {("fleets", fleet, *key) for table in own for key, _ in _flat(table)}
            named |= {key[:4] for key in named}
            settings = _settings(policy_of(old, fleet)), _settings(policy_of(new, fleet))
            found += [d for d in _differing(("fleets", fleet), *settings) if d.key in named]
    return found


def _differing(
    place: Key, old: dict[Key, object], new: dict[Key, object]
) -> list[PolicyDifference]:
    """A house rule that only one of them has is one difference, and not one for each key."""
    both = old.keys() & new.keys()
    keys = (key for key in old | new if key[0] != "house" or key[:2] in both or not key[2:])
    pairs = (PolicyDifference((*place, *key), old.get(key), new.get(key)) for key in keys)
    return [pair for pair in pairs if pair.before != pair.after]


def _settings(policy: Policy) -> dict[Key, object]:
    tables = policy.model_dump(exclude={"fleets"})
    for rule in every_rule(policy):
        tables[section_of(rule)][rule.name] = rule.model_dump(exclude={"name"})
    return dict(_flat(tables)) | {("house", name): _WHOLE_RULE for name in policy.house}


def _flat(table: Mapping[str, Any]) -> Iterator[tuple[Key, object]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from (((name, *key), inner) for key, inner in _flat(value))
        else:
            yield (name,), whole(value)


def whole(value: object) -> object:
    """10.0 as 10, the way that people write it."""
    return int(value) if isinstance(value, float) and value.is_integer() else value
