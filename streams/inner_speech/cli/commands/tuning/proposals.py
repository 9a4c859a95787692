"""`inner-speech proposals`"""

from typing import TYPE_CHECKING, Annotated

import typer

from inner_speech.cli.commands.tuning import governing
from inner_speech.cli.commands.tuning.governing import Author, Reason, say, say_all, when
from inner_speech.cli.options import DEFAULT_BROKER, DEFAULT_PREFIX, AsJson, Broker, Prefix
from inner_speech.cli.views import display

if TYPE_CHECKING:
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
    from inner_speech.operations.policy import reviews

    ledger = governing.read(broker, prefix, proposals=True)
    with governing.explained():
        proposal = reviews.find(ledger, proposal_id)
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
    if proposal.status == "pending-review" and (since := reviews.since(ledger, proposal)):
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
    from inner_speech.operations.policy import reviews

    governing.change(
        broker, prefix, lambda on: reviews.approve(on, proposal_id, reason, reviewer, against)
    )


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
    from inner_speech.operations.policy import reviews

    review = governing.run(
        broker, prefix, lambda on: reviews.reject(on, proposal_id, reason, reviewer)
    )
    say(f"Rejected {review.proposal_id}. The policy is unchanged.")


def _say_heading(proposal: "Proposal") -> None:
    say(f"{proposal.proposal_id}  {proposal.status}  {when(proposal.raised_at)}", "bold")
    misled = f"Misled {proposal.misled_tasks:,} of {proposal.judged_tasks:,} tasks."
    say(f"  {proposal.change} {misled}")
