"""Reads a policy file, and says what is wrong with one."""

import tomllib
from pathlib import Path
from typing import Final

from inner_speech import saved_text
from inner_speech.engine.engine import Engine
from inner_speech.engine.fleets import policy_of
from inner_speech.engine.policy_lines import with_lines
from inner_speech.engine.rules import configure
from inner_speech.engine.settings import key_path, unknown, validate
from inner_speech.protocol.policy import FORMAT, Policy, PolicyError

POLICY_BYTES: Final = 1024 * 1024


def default_policy_text() -> str:
    """The default policy as a file, with every setting explained."""
    return Path(__file__).with_name("default_policy.toml").read_text(encoding="utf-8")


def text_of(content: bytes | str) -> str:
    """A policy file's text, whatever its encoding and line ends."""
    if len(content) > POLICY_BYTES:
        raise PolicyError(f"a policy may be at most {POLICY_BYTES:,} bytes")
    try:
        return saved_text.plain(content) if isinstance(content, str) else saved_text.decode(content)
    except saved_text.NotText as error:
        raise PolicyError(f"{error} text; save it as UTF-8") from None


def parse_policy(content: bytes | str) -> Policy:
    """The policy in a TOML file. What the file leaves out keeps its default."""
    text = text_of(content)
    try:
        tables = tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise PolicyError(f"not valid TOML: {error}") from None
    except (RecursionError, ValueError):
        raise PolicyError("not valid TOML: a value is nested too deeply or is too long") from None
    if (version := tables.get("format", FORMAT)) not in (FORMAT, str(FORMAT)):
        raise PolicyError(f"format: this release reads format {FORMAT}, not {version!r}")
    try:
        policy = validate(Policy, tables)
        Engine(policy)  # Only an engine checks the tables of rules and of fleets.
        _check_advice(policy)
    except PolicyError as error:
        raise PolicyError(with_lines(str(error), text)) from None
    return policy


def _check_advice(policy: Policy) -> None:
    """The table for all fleets may name a house rule that only one has."""
    own: dict[tuple[str, ...], Policy] = {(): policy}
    own |= {("fleets", fleet): policy_of(policy, fleet) for fleet in policy.fleets}
    known = {rule.name for rule in configure(policy)}.union(*(each.house for each in own.values()))
    for path, each in own.items():
        for name in sorted(set(each.advice.rules) - known):
            cause = unknown("rule", name, sorted(known))
            raise PolicyError(f"{key_path(*path, 'advice', 'rules')}: `{key_path(name)}`: {cause}")
