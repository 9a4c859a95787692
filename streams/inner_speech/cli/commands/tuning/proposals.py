"""`inner-speech proposals`"""

from datetime import UTC, datetime
from typing import TYPE_CHECKING, Annotated

import typer

from inner_speech.cli.commands.tuning import governing
from inner_speech.cli.commands.tuning.governing import Author, Reason, say, say_all, when
from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import DEFAULT_BROKER, DEFAULT_PREFIX, AsJson, Broker, Prefix
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from inner_speech.operations.policy.governance import Entry, Ledger
    from inner_speech.protocol import Proposal

command = typer.Typer(
    no_args_is_help=True,
    help="Review the changes of policy that repeated misleading verdicts have suggested.",
)

Id = Annotated[str, typer.Argument(metavar="ID", help="A proposal's id, or the start of it.")]


@command.command("list")
def list_all(
    pending: Annotated[bool, typer.Option("--pending", help="Leave out the reviewed.")] = False,
    as_json: AsJson = False,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """List the proposals, oldest first, each with its status.

    Example: `inner-speech proposals list --pending`
    """
    from inner_speech import wire

    found = governing.read(broker, prefix, proposals=True).proposals.values()
    listed = [each for each in found if each.status == "pending-review" or not pending]
    if not (listed or as_json):
        say("No proposal waits for review." if found else "Nothing has been proposed.")
    for proposal in listed:
        if as_json:
            display.print_json(wire.to_json(proposal))
        else:
            _say_heading(proposal)


@command.command()
def show(
    proposal_id: Id,
    as_json: AsJson = False,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """Show a proposal's change, evidence and risk, and what has changed since it was made.

    Example: `inner-speech proposals show ispolicy-3f9a`
    """
    from inner_speech import wire

    ledger = governing.read(broker, prefix, proposals=True)
    proposal = _find(ledger, proposal_id)
    if as_json:
        display.print_json(wire.to_json(proposal))
        return
    _say_heading(proposal)
    facts = {
        "target": proposal.target,
        "benefit": proposal.expected_benefit,
        "risk": proposal.risk,
        "misleading": f"at least {proposal.misleading_percent_at_least:g}% (95% interval)",
        "made against": f"version {proposal.policy_version}",
        "cues": ", ".join(proposal.supporting_cue_feedback),
    }
    if proposal.reviewer:
        facts[proposal.status] = f"by {proposal.reviewer}, {when(proposal.reviewed_at)}"
        facts["reason"] = proposal.review_reason or ""
    if proposal.applied_in_version:
        facts["applied in"] = f"version {proposal.applied_in_version}"
    say_all(f"{name + ':':<14}{fact}" for name, fact in facts.items())
    if proposal.status == "pending-review" and (since := _since(ledger, proposal)):
        say("Since it was made:", "bold")
        say_all(since, limit=None)


@command.command()
def approve(
    proposal_id: Id,
    reason: Reason,
    reviewer: Author = None,
    against: Annotated[
        int | None,
        typer.Option(
            min=0,
            metavar="VERSION",
            help="The latest version, to say that you have seen what changed since the proposal.",
        ),
    ] = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """Apply a proposal's change, as the next version of the policy.

    If the policy has changed since the proposal was made, this shows how and applies nothing,
    until you name the latest version with `--against`.

    Example: `inner-speech proposals approve ispolicy-3f9a --reason "Retries are normal here"`
    """
    from inner_speech.operations.policy.edits import with_proposal
    from inner_speech.protocol import PolicyError

    seen = []

    def decide(ledger: "Ledger") -> "Entry":
        seen.append(ledger)
        proposal, before = _pending(ledger, proposal_id), governing.latest_text(ledger)
        try:
            text = with_proposal(before, proposal)
        except PolicyError as error:
            raise PolicyError(f"the proposal no longer applies: {error}; reject it") from None
        if against != ledger.number and (since := _since(ledger, proposal)):
            say(f"The proposal was made against version {proposal.policy_version}.", stderr=True)
            say_all(since, stderr=True, limit=None)
            raise CommandError(
                "the policy has changed as shown above, so nothing was applied; "
                f"if the proposal still holds, add --against {ledger.number}"
            )
        if against not in (None, ledger.number):
            raise CommandError(f"the latest version is {ledger.number}, not {against}")
        entry = governing.next_version(ledger, text, "proposal", reviewer, reason)
        entry.versions[-1].proposal_id = proposal.proposal_id
        entry.review = _reviewed(proposal, reviewer, reason)
        entry.review.status, entry.review.applied_in_version = "approved", ledger.number + 1
        return entry

    entry = governing.write(broker, prefix, decide, proposals=True)
    say(f"Approved {entry.versions[-1].proposal_id}.")
    governing.say_published(seen[-1], entry)


@command.command()
def reject(
    proposal_id: Id,
    reason: Reason,
    reviewer: Author = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """Turn a proposal down. The same change is never proposed again.

    Example: `inner-speech proposals reject ispolicy-3f9a --reason "Those tasks were stuck"`
    """
    from inner_speech.operations.policy.governance import Entry

    def decide(ledger: "Ledger") -> "Entry":
        review = _reviewed(_pending(ledger, proposal_id), reviewer, reason)
        review.status = "rejected"
        return Entry(review=review)

    if review := governing.write(broker, prefix, decide, proposals=True).review:
        say(f"Rejected {review.proposal_id}. The policy is unchanged.")


def _say_heading(proposal: "Proposal") -> None:
    say(f"{proposal.proposal_id}  {proposal.status}  {when(proposal.raised_at)}", "bold")
    misled = f"Misled {proposal.misled_tasks:,} of {proposal.judged_tasks:,} tasks."
    say(f"  {proposal.change} {misled}")


def _find(ledger: "Ledger", start: str) -> "Proposal":
    starts = (start, f"ispolicy-{start}")
    found = [each for key, each in ledger.proposals.items() if start and key.startswith(starts)]
    if len(found) != 1:
        how_many = f"{len(found)} proposals' ids start" if found else "no proposal's id starts"
        raise CommandError(
            f"{how_many} with `{display.safe(start, 80)}`; see `inner-speech proposals list`"
        )
    return found[0]


def _pending(ledger: "Ledger", start: str) -> "Proposal":
    proposal = _find(ledger, start)
    if proposal.status != "pending-review":
        said = f"{proposal.proposal_id} was {proposal.status} by {proposal.reviewer} already"
        raise CommandError(f"{display.safe(said)}; change the policy itself to overrule that")
    return proposal


def _reviewed(proposal: "Proposal", reviewer: str | None, reason: str) -> "Proposal":
    review = {"reviewer": governing.name_of(reviewer), "review_reason": reason}
    return proposal.model_copy(update=review | {"reviewed_at": datetime.now(UTC)})


def _since(ledger: "Ledger", proposal: "Proposal") -> list[str]:
    """What has happened to the policy since the proposal was made. Empty if nothing has."""
    lines = []
    for number, version in ledger.history.versions.items():
        if number > proposal.policy_version:
            lines.append(f"version {number}, by {version.author}: {version.reason}")
            changes = governing.changes(ledger.version(version.parent or 0), version)
            lines += [f"  {change}" for change in changes]
    if not lines and ledger.number != proposal.policy_version:
        lines.append(f"the latest version is {ledger.number}")
    if not (lines or ledger.number) and proposal.setting:
        # Version 0 is the workers' own file, which can change with no trace in the history.
        from inner_speech.engine import Engine, parse_policy

        book = Engine(parse_policy(ledger.start.text)).rulebook(proposal.fleet)
        value = getattr(book.rules.get(proposal.rule), proposal.setting, None)
        if value != proposal.current_value:
            lines.append(f"the workers' file has {proposal.setting} = {value}")
    return lines
