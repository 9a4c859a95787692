"""`inner-speech proposals`"""

import time
from collections.abc import Callable, Coroutine
from typing import TYPE_CHECKING, Annotated, Any, Final, TypeVar

import typer

from inner_speech.cli.commands.tuning import governing
from inner_speech.cli.commands.tuning.governing import Author, Reason, say, say_all, when
from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import DEFAULT_BROKER, DEFAULT_PREFIX, AsJson, Broker, Prefix
from inner_speech.cli.views import display
from inner_speech.cli.views import proposals as views

if TYPE_CHECKING:
    from inner_speech.bus import Connection

T = TypeVar("T")

_CHANGES: Final = 5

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
    from inner_speech.operations.policy import reviews

    ledger = governing.read(broker, prefix, proposals=True)
    found = ledger.proposals.values()
    for proposal in found:
        if proposal.status == "pending-review" or not pending:
            undone = reviews.rolled_back_in(ledger, proposal)
            if as_json:
                display.print_object(views.fields(proposal, undone))
            else:
                views.say_heading(proposal, undone)
    if not as_json and all(each.status != "pending-review" for each in found):
        from inner_speech.operations.questions.evidence import distances

        say("No proposal waits for review." if found else "Nothing has been proposed.")
        near = _if_allowed(broker, prefix, "the verdicts", lambda on: distances(on, time.time()))
        if near is not None:
            views.say_distances(near)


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
    from inner_speech.operations.policy import reviews
    from inner_speech.operations.questions.evidence import supporting

    ledger = governing.read(broker, prefix, proposals=True)
    with governing.explained():
        proposal = reviews.find(ledger, proposal_id)
    undone = reviews.rolled_back_in(ledger, proposal)
    cues = _if_allowed(broker, prefix, "its cues", lambda on: supporting(on, proposal))
    if as_json:
        display.print_object(views.fields(proposal, undone, cues))
        return
    views.say_heading(proposal, undone)
    facts = {
        "target": proposal.target,
        "benefit": proposal.expected_benefit,
        "risk": proposal.risk,
        "misleading": f"at least {proposal.misleading_percent_at_least:g}% (95% interval)",
        "made against": f"version {proposal.policy_version}",
    }
    if proposal.reviewer:
        facts[proposal.status] = f"by {proposal.reviewer}, {when(proposal.reviewed_at)}"
        facts["reason"] = proposal.review_reason or ""
    if proposal.applied_in_version:
        facts["applied in"] = f"version {proposal.applied_in_version}"
    if undone:
        facts["rolled back"] = (
            f"in version {undone.version}, by {undone.author}, {when(undone.published_at)}"
        )
    say_all(f"{name + ':':<14}{fact}" for name, fact in facts.items())
    views.say_cues(proposal, cues or [])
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
    backtest: Annotated[
        bool,
        typer.Option(help="First show the change's backtest, which reads all retained events."),
    ] = True,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """Show a proposal's backtest, and apply its change as the next version of the policy.

    If the policy has changed since the proposal was made, this shows how and applies nothing,
    until you name the latest version with `--against`.

    Example: `inner-speech proposals approve ispolicy-3f9a --reason "Retries are normal here"`
    """
    from inner_speech.operations.policy import reviews

    if backtest:
        _backtest(broker, prefix, proposal_id)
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


def _if_allowed(
    broker: str, prefix: str, what: str, read: Callable[["Connection"], Coroutine[Any, Any, T]]
) -> T | None:
    """A reviewer's rights do not reach to what agents did and said."""
    from inner_speech.bus.errors import Denied

    async def attempt(connection: "Connection") -> T | None:
        try:
            return await read(connection)
        except Denied:
            display.warn(f"to see {what} takes the rights of the viewer role")
            return None

    return governing.run(broker, prefix, attempt)


def _backtest(broker: str, prefix: str, proposal_id: str) -> None:
    """Whatever keeps it from being shown does not stand in the way of the approval."""
    from inner_speech.analysis.questions.backtest import backtest
    from inner_speech.analysis.questions.source import Filter
    from inner_speech.cli import asking
    from inner_speech.cli.views import answers
    from inner_speech.operations.policy import reviews

    found = reviews.candidate(governing.read(broker, prefix, proposals=True), proposal_id)
    if found is None:
        return
    (proposal, engine), source = found, asking.kafka_source(broker, prefix)
    say(f"Backtest, on the retained traffic of the fleet {proposal.fleet}:", "bold")
    try:
        with asking.answered(source):
            changes = backtest(source, engine, Filter(proposal.fleet))
            answers.show_backtest(asking.gathered(changes, asking.progress_of(source)), _CHANGES)
    except CommandError as error:
        display.warn(f"there is no backtest: {error}")
