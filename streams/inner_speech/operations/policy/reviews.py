"""Approving and rejecting proposals. Both raise as `changes` does."""

from contextlib import suppress
from datetime import UTC, datetime

from inner_speech.bus.connection import Connection
from inner_speech.engine import Engine, parse_policy
from inner_speech.operations.policy import changes, governance
from inner_speech.operations.policy.changes import PolicyChange, PolicyConflict
from inner_speech.operations.policy.edits import with_proposal
from inner_speech.operations.policy.governance import Ledger, LedgerEntry
from inner_speech.protocol import PolicyError, PolicyVersion, Proposal
from inner_speech.redaction import scrub


async def approve(
    connection: Connection,
    proposal_id: str,
    reason: str,
    reviewer: str | None = None,
    against: int | None = None,
) -> PolicyChange:
    """If the policy has changed since the proposal, `against` must be the latest version."""

    def decide(ledger: Ledger) -> LedgerEntry:
        proposal, before = _pending(ledger, proposal_id), changes.latest_text(ledger)
        try:
            text = with_proposal(before, proposal)
        except PolicyError as error:
            raise PolicyError(f"the proposal no longer applies: {error}; reject it") from None
        if against != ledger.number and (happened := since(ledger, proposal)):
            raise PolicyConflict(
                "the policy has changed as shown above, so nothing was applied; "
                f"if the proposal still holds, add --against {ledger.number}",
                [f"The proposal was made against version {proposal.policy_version}.", *happened],
            )
        if against not in (None, ledger.number):
            raise PolicyError(f"the latest version is {ledger.number}, not {against}")
        entry = changes.next_version(ledger, text, "proposal", reviewer, reason)
        entry.versions[-1].proposal_id = proposal.proposal_id
        entry.review = _reviewed(proposal, reviewer, reason)
        entry.review.status, entry.review.applied_in_version = "approved", ledger.number + 1
        return entry

    return await changes.make(connection, decide, proposals=True)


async def reject(
    connection: Connection, proposal_id: str, reason: str, reviewer: str | None = None
) -> Proposal:
    """Returns it as reviewed. The policy stays as it is, so no worker is asked."""

    def decide(ledger: Ledger) -> LedgerEntry:
        review = _reviewed(_pending(ledger, proposal_id), reviewer, reason)
        review.status = "rejected"
        return LedgerEntry(review=review)

    review = (await governance.write(connection, decide, proposals=True)).review
    assert review is not None
    return review


def candidate(ledger: Ledger, proposal_id: str) -> tuple[Proposal, Engine] | None:
    """With the engine of the policy that an approval would publish. None if it would fail."""
    with suppress(PolicyError):
        proposal = _pending(ledger, proposal_id)
        return proposal, Engine(parse_policy(with_proposal(changes.latest_text(ledger), proposal)))
    return None


def rolled_back_in(ledger: Ledger, proposal: Proposal) -> PolicyVersion | None:
    """The version since which an approved change is no longer in force, however it was undone."""
    found = None
    for number, version in reversed(ledger.history.versions.items()):
        if number <= (proposal.applied_in_version or number):
            break
        try:
            with_proposal(version.text, proposal)
        except PolicyError:
            break
        found = version
    return found


def find(ledger: Ledger, start: str) -> Proposal:
    starts = (start, f"ispolicy-{start}")
    found = [each for key, each in ledger.proposals.items() if start and key.startswith(starts)]
    if len(found) != 1:
        how_many = f"{len(found)} proposals' ids start" if found else "no proposal's id starts"
        raise PolicyError(f"{how_many} with `{start[:80]}`; see `inner-speech proposals list`")
    return found[0]


def _pending(ledger: Ledger, start: str) -> Proposal:
    proposal = find(ledger, start)
    if proposal.status != "pending-review":
        said = f"{proposal.proposal_id} was {proposal.status} by {proposal.reviewer} already"
        raise PolicyError(f"{said}; change the policy itself to overrule that")
    return proposal


def _reviewed(proposal: Proposal, reviewer: str | None, reason: str) -> Proposal:
    review = {"reviewer": changes.name_of(reviewer), "review_reason": scrub(reason)}
    return proposal.model_copy(update=review | {"reviewed_at": datetime.now(UTC)})


def since(ledger: Ledger, proposal: Proposal) -> list[str]:
    """What has happened to the policy since the proposal was made. Empty if nothing has."""
    lines = []
    for number, version in ledger.history.versions.items():
        if number > proposal.policy_version:
            lines.append(f"version {number}, by {version.author}: {version.reason}")
            lines += [f"  {change}" for change in changes.changes_in(ledger, version)]
    if not lines and ledger.number != proposal.policy_version:
        lines.append(f"the latest version is {ledger.number}")
    if not (lines or ledger.number) and proposal.setting:
        # Version 0 is the workers' own file, which can change with no trace in the history.
        book = Engine(parse_policy(ledger.start.text)).rulebook(proposal.fleet)
        value = getattr(book.rules.get(proposal.rule), proposal.setting, None)
        if value != proposal.current_value:
            lines.append(f"the workers' file has {proposal.setting} = {value}")
    return lines
