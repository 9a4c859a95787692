"""Changing the published policy: a file, a roll-out, or a step back.

Each change is written by `governance`, and then put to the running workers. All raise `BusError`,
`PolicyError` if nothing was written, and `NotInForce` if it was but a worker does not follow it.
"""

import asyncio
import getpass
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import pairwise
from typing import Final

from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import BusError, Denied
from inner_speech.engine import parse_policy
from inner_speech.engine.cues.switches import tables_in
from inner_speech.operations.answers import PolicyAnswers, named, read_answers
from inner_speech.operations.policy import governance, rollbacks, rollouts
from inner_speech.operations.policy.edits import PolicyDifference, differences
from inner_speech.operations.policy.governance import Ledger, LedgerEntry
from inner_speech.protocol import PolicyError, PolicyVersion
from inner_speech.protocol.policy_versions import Origin
from inner_speech.redaction import scrub

ANSWER_SECONDS: Final = 30
"""Longer than a worker that was killed stays in its group, by default."""
_PAUSE_SECONDS: Final = 0.1


@dataclass(frozen=True)
class PolicyChange:
    ledger: Ledger
    """As it was before."""
    entry: LedgerEntry
    """It has no versions if that is how things stood already."""
    answers: PolicyAnswers


class PolicyConflict(PolicyError):
    """Someone else's change is in the way. `details` has a heading, and then what they did."""

    def __init__(self, message: str, details: Sequence[object]) -> None:
        super().__init__(message)
        self.details = [str(line) for line in details]


class NotInForce(Exception):
    """One line that names who refused and why, or who did not answer."""

    def __init__(self, message: str, change: PolicyChange) -> None:
        super().__init__(message)
        self.change = change


async def publish(
    connection: Connection,
    text: str,
    reason: str,
    author: str | None = None,
    parent: int | None = None,
) -> PolicyChange:
    """Makes `text` the whole policy. With `parent`, only if that is the latest version."""
    parse_policy(text)
    expected = [] if parent is None else [parent]

    def decide(ledger: Ledger) -> LedgerEntry:
        expected.append(ledger.number)
        if ledger.number != expected[0]:
            raise PolicyError(
                f"the latest version is {ledger.number}, not {expected[0]}, so nothing was "
                "published; start again from `inner-speech policy show`"
            )
        if ledger.number and (latest := ledger.version(ledger.number)) and latest.text == text:
            return LedgerEntry()
        if parent is None:
            _refuse_to_undo(ledger, text)
        return next_version(ledger, text, "publish", author, reason)

    return await make(connection, decide)


async def roll_out(
    connection: Connection, order: rollouts.RolloutOrder, reason: str, author: str | None = None
) -> PolicyChange:
    """A worker obeys a kill switch even in a version that it refuses, so that is no failure."""

    def decide(ledger: Ledger) -> LedgerEntry:
        try:
            before = latest_text(ledger)
        except PolicyError:
            if not order.is_kill_switch:
                raise
            after = rollouts.switched_off(_latest_toml(ledger), order)
        else:
            after = rollouts.carried_out(before, order)
            # A fleet's own setting counts even where it equals that of all, which may change.
            is_own = order.fleet and tables_in(before) != tables_in(after)
            # With nothing published, some worker may have another file, so it must be written.
            if ledger.number and not (is_own or differences(before, after)):
                return LedgerEntry()
        return next_version(ledger, after, "rollout", author, reason)

    return await make(connection, decide, kills=order.is_kill_switch)


async def roll_back(
    connection: Connection, reason: str, author: str | None = None, version: int | None = None
) -> PolicyChange:
    """Publishes an earlier version again. By default each call goes one further back.

    From a version that workers refuse, that is back to the one which they run on. What `roll_out`
    has silenced since stays so until the next call, since this one may only be meant as a repair.
    """
    found, before = [], PolicyAnswers([], [], [])
    with suppress(Denied):  # `make` tells of that, once the way back has been taken.
        before = await read_answers(connection, 0)

    def decide(ledger: Ledger) -> LedgerEntry:
        found.append(ledger.number)
        if not ledger.number:
            raise PolicyError("nothing is published, so there is nothing to roll back")
        if ledger.number != found[0]:
            raise PolicyError(
                f"version {ledger.number} has just been published, so nothing was rolled back; "
                "see `inner-speech policy history`"
            )
        kept = [each.version for each in before.refusing if each.seen == ledger.number]
        if (number := version) is None:
            number = min(kept) if kept else rollbacks.one_back(ledger)
        text = whole = version_in(ledger, number).text
        if kept and version is None:
            text = rollbacks.as_quiet_as_since(ledger, number, text)
        if (latest := ledger.version(ledger.number)) and latest.text == text:
            return LedgerEntry()
        if not before.workers:  # Otherwise they judge it, since they may have rules that we lack.
            _require_valid(number, text)
        why = rollbacks.reason_for(number, text != whole, reason)
        return next_version(ledger, text, "rollback", author, why)

    return await make(connection, decide)


def _require_valid(number: int, text: str) -> None:
    try:
        parse_policy(text)
    except PolicyError as error:
        raise PolicyError(
            f"version {number} is invalid here ({error}); name another, or start a worker that "
            "can judge it"
        ) from None


async def make(
    connection: Connection,
    decide: Callable[[Ledger], LedgerEntry],
    *,
    proposals: bool = False,
    kills: bool = False,
) -> PolicyChange:
    """Writes what `decide` makes of the ledger, and waits for every running worker's answer."""
    read = []

    def deciding(ledger: Ledger) -> LedgerEntry:
        read.append(ledger)
        return decide(ledger)

    entry = await governance.write(connection, deciding, proposals=proposals, urgent=kills)
    number = entry.versions[-1].version if entry.versions else read[-1].number
    deadline = time.monotonic() + ANSWER_SECONDS
    try:
        answers = await read_answers(connection, number)
        while answers.silent and time.monotonic() < deadline:
            await asyncio.sleep(_PAUSE_SECONDS)
            answers = await read_answers(connection, number)
    except BusError as error:
        raise BusError(
            f"version {number} is published, but the workers' answer cannot be read: {error}"
        ) from None
    change = PolicyChange(read[-1], entry, answers)
    if problems := objections(answers._replace(refusing=[]) if kills else answers):
        raise NotInForce(f"version {number} is published but not in force: {problems}", change)
    return change


def objections(answers: PolicyAnswers) -> str:
    """Who does not follow the version, why, and what to do. Empty if all do."""
    found = answers.refusals()
    if found:
        found.append("of that version, only `off` and `shadow` hold there")
        found.append("install what is missing there, or run `inner-speech policy rollback`")
    if answers.silent:
        found.append(f"{named(answers.silent)} gave no answer; see the log there")
    return "; ".join(found)


def next_version(
    ledger: Ledger, text: str, origin: Origin, author: str | None, reason: str
) -> LedgerEntry:
    """The first version brings version 0 with it, so that there is always a way back."""
    version = PolicyVersion(
        version=ledger.number + 1,
        parent=ledger.number,
        origin=origin,
        author=name_of(author),
        reason=scrub(reason),
        published_at=datetime.now(UTC),
        text=text,
    )
    return LedgerEntry([version] if ledger.history.latest >= 0 else [ledger.start, version])


def name_of(author: str | None) -> str:
    try:
        return author or getpass.getuser()
    except (KeyError, OSError):
        return "unknown"


def version_in(ledger: Ledger, number: int) -> PolicyVersion:
    if found := ledger.version(number):
        return found
    if number <= ledger.number:
        raise PolicyError(f"this release cannot read version {number}; use a later one")
    raise PolicyError(f"there is no version {number}; the latest is {ledger.number}")


def latest_text(ledger: Ledger) -> str:
    """The latest version, which must be valid here for an edit to start from it."""
    text = version_in(ledger, ledger.number).text
    try:
        parse_policy(text)
    except PolicyError as error:
        raise PolicyError(
            f"version {ledger.number} is invalid here ({error}); use the release and rules that "
            "the workers have, or go back with `inner-speech policy rollback`"
        ) from None
    return text


def changes_in(ledger: Ledger, version: PolicyVersion) -> list[str]:
    """In words, the settings in which it differs from its parent."""
    if (before := ledger.version(version.parent or 0)) is None:
        return ["(its parent cannot be read)"]
    try:
        return [str(each) for each in differences(before.text, version.text)]
    except PolicyError as error:
        switches = rollouts.switch_differences(before.text, version.text)
        return [*map(str, switches), f"(the rest cannot be compared here: {error})"]


def _refuse_to_undo(ledger: Ledger, text: str) -> None:
    """A file from before a kill switch was thrown must not quietly throw it back.

    A later file that left a setting as it found it does not make that setting a file's.
    """
    after = _latest_toml(ledger)
    untraced = {each.key: each for each in _compared(after, text)}
    undone: list[PolicyDifference] = []
    versions = [each for each in ledger.versions if tables_in(each.text) is not None]
    for before, file in reversed([*pairwise([ledger.start, *versions])]):
        if untraced and (file.origin == "publish" or not file.version):
            for each in _compared(file.text, after):
                if each.key in untraced:
                    undone.append(untraced.pop(each.key))
                    since = file.version
            for each in _compared(before.text, file.text):
                untraced.pop(each.key, None)
            after = before.text
    if undone:
        raise PolicyConflict(
            "the file would undo the settings above; start from `inner-speech policy show`, "
            f"or add --parent {ledger.number} if that is meant",
            [f"The file would undo what other means have set since version {since}:", *undone],
        )


def _compared(before: str, after: str) -> list[PolicyDifference]:
    try:
        return differences(before, after)
    except PolicyError:  # Of an invalid version, only the switches are in force.
        return rollouts.switch_differences(before, after)


def _latest_toml(ledger: Ledger) -> str:
    texts = (each.text for each in reversed(ledger.versions))
    return next((text for text in texts if tables_in(text) is not None), "")
