"""Where a step back leads. A rollback's reason begins with the version that it went back to."""

import re
from typing import Final

from inner_speech.engine.cues.switches import MODELLED, Switches, tables_in
from inner_speech.engine.rules import PRIORITY
from inner_speech.operations.policy import rollouts
from inner_speech.operations.policy.governance import Ledger
from inner_speech.protocol import PolicyError, PolicyVersion

_WENT_BACK: Final = re.compile(r"back to version ([0-9]+)(, but no louder)?:")


def reason_for(number: int, is_quieter: bool, reason: str) -> str:
    return f"back to version {number}{', but no louder' if is_quieter else ''}: {reason}"


def stopped_short(version: PolicyVersion) -> bool:
    """Whether it is a rollback that left switches as they had been thrown."""
    return bool((went := _went_back(version)) and went[2])


def one_back(ledger: Ledger) -> int:
    """A rollback stands for the version that it went back to, if it went all the way."""
    latest, before = ledger.version(ledger.number), ledger.number
    for version in reversed(ledger.versions):
        if version.version > before:
            continue
        if version.version < before and not (latest and latest.text == version.text):
            return version.version
        went = _went_back(version)
        if went and went[2]:
            return int(went[1])
        before = int(went[1]) if went else version.version
    raise PolicyError(
        "the policy is as it was at first, so there is nothing further back; to go to another "
        "version, name it"
    )


def as_quiet_as_since(ledger: Ledger, number: int, text: str) -> str:
    """The text of that version, with what the roll-outs among the refused ones have silenced."""
    doubted: set[str] = set()
    sure = {*MODELLED, *(rule.name for rule in PRIORITY)}
    for later in (each for each in ledger.versions if each.version > number):
        switches = Switches.read(tables_in(later.text) or {})
        # A rule that came with the first refusal, or with a file, may be what the workers lack.
        if later.version == number + 1 or later.origin != "rollout":
            doubted.update(switches.others.rules, *(own.rules for own in switches.fleets.values()))
        if later.origin == "rollout":
            text = rollouts.no_louder(text, switches, doubted - sure)
    return text


def _went_back(version: PolicyVersion) -> re.Match[str] | None:
    return _WENT_BACK.match(version.reason) if version.origin == "rollback" else None
