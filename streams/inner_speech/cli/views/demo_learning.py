"""How the demo shows recovery, lift and proposals."""

from collections.abc import Iterator, Sequence

from rich.console import Group, RenderableType
from rich.text import Text

from inner_speech.analysis.lift import LEAST_TASKS, Lift
from inner_speech.analysis.recovery import Followed, RuleRecovery
from inner_speech.analysis.report import wording
from inner_speech.cli.views import display
from inner_speech.protocol import Proposal
from inner_speech.sandbox.demo import Demo
from inner_speech.sandbox.fleet import FLEET


def recovery_line(recoveries: Sequence[RuleRecovery]) -> Text:
    """Of the rule that has the best baseline."""
    return next(_compared(recoveries), Text("no baseline yet", "dim"))


def _compared(recoveries: Sequence[RuleRecovery]) -> Iterator[Text]:
    for each in recoveries:
        if each.delivered and each.baseline:
            yield Text.assemble(
                _recovered(each.delivered, "delivered, "),
                _recovered(each.baseline, "withheld"),
                (f" ({display.safe(each.rule)})", "dim"),
            )


def _recovered(followed: Followed, how: str) -> Text:
    share = f"{followed.recovered / followed.cues:.0%}"
    return Text.assemble((share, "bold cyan"), (f" of {followed.cues:,} {how}", "dim"))


def lift_line(lift: Lift | None) -> Text:
    if lift is None:
        return Text("no task has ended in a holdout yet", "dim")
    name, difference, is_share = next(
        measure for measure in wording.measures(lift) if measure[1].finding != "not-applicable"
    )
    if difference.estimate is None:
        return Text(f"not enough data: {_arms(lift)}", "dim")
    basis = f" in {name.lower()} ({wording.interval(difference, is_share)}), a simulated effect"
    return Text.assemble((wording.estimate(difference, is_share), "bold cyan"), (basis, "dim"))


def proposal_line(proposals: Sequence[Proposal]) -> Text:
    if not proposals:
        return Text("none yet", "dim")
    change = proposals[-1].change.removesuffix(f", for the fleet {FLEET}.")
    return Text(display.safe(change, 200), "magenta")


def announcement(proposal: Proposal) -> RenderableType:
    heading = Text.assemble(
        (display.safe(proposal.proposal_id, 40), "bold"),
        ("  proposal  ", "dim"),
        ("waits for review", "bold magenta"),
    )
    lines = (display.safe(text, 300) for text in (proposal.change, proposal.expected_benefit))
    return Group(heading, *(display.Indented(Text(line), 2) for line in lines), Text())


def _recovery_summary(recoveries: Sequence[RuleRecovery]) -> Iterator[RenderableType]:
    if recoveries:
        yield Text("\nRecovery: how often a cue's trouble cleared", "bold")
    yield from (display.Indented(line, 2) for line in _compared(recoveries))
    for lack, rules in (
        ("No baseline", [each.rule for each in recoveries if not each.baseline]),
        ("None delivered", [each.rule for each in recoveries if not each.delivered]),
    ):
        if rules:
            yield display.Indented(Text(display.safe(f"{lack}: {', '.join(rules)}"), "dim"), 2)


def summary(demo: Demo) -> Iterator[RenderableType]:
    yield from _recovery_summary(demo.figures.recovery(FLEET))
    if (lift := demo.lift) is None:
        yield Text("\nLift: no task ended in a holdout.", "bold")
    else:
        yield Text(f"\nLift of {display.safe(lift.rule)}: {_arms(lift)}", "bold")
        for name, difference, is_share in wording.measures(lift):
            if difference.estimate is None:
                yield Text(f"  {name:<14}{wording.FINDINGS[difference.finding]}")
                continue
            figure = f"{wording.estimate(difference, is_share):>13}"
            basis = f"  95% interval {wording.interval(difference, is_share)}"
            yield Text.assemble(f"  {name:<14}", (figure, "bold"), (basis, "dim"))
        if lift.steps.finding == "not-enough-data":
            yield Text(f"  Each arm needs {LEAST_TASKS} tasks: run the demo for longer.", "dim")
        elif lift.steps.estimate is not None:
            yield Text("  The effect is simulated: it is no evidence that cues help real agents.")
    if not demo.proposals:
        yield Text("\nNo proposal was raised.", "bold")
    for proposal in demo.proposals[-1:]:
        misled = f"{proposal.misled_tasks} of {proposal.judged_tasks} tasks were misled"
        yield Text(f"\nProposal, which only a review can apply: {misled}", "bold")
        yield display.Indented(proposal_line([proposal]), 2)


def _arms(lift: Lift) -> str:
    return f"{display.counted(lift.cued.tasks, 'task')} cued, {lift.withheld.tasks:,} withheld"
