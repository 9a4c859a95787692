"""`inner-speech rollout`"""

from contextlib import suppress
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from inner_speech.cli.commands.tuning import governing
from inner_speech.cli.commands.tuning.governing import Author, Reason, say, say_all
from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import DEFAULT_BROKER, DEFAULT_PREFIX, Broker, Prefix
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from inner_speech.bus import Connection
    from inner_speech.protocol import Policy


class State(StrEnum):
    LIVE = "live"
    SHADOW = "shadow"
    OFF = "off"


def command(
    state: Annotated[
        State | None,
        typer.Argument(
            metavar="STATE",
            show_default=False,
            help="`live` sends cues, `shadow` only records them, and `off` does neither.",
        ),
    ] = None,
    rule: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only this rule, or `monologue` or `advice`.")
    ] = None,
    fleet: Annotated[str | None, typer.Option(metavar="NAME", help="Only this fleet.")] = None,
    percent: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=100,
            metavar="N",
            help="Only this share of tasks, by a stable hash. The others keep their state.",
        ),
    ] = None,
    rest: Annotated[
        State | None, typer.Option(metavar="STATE", help="Another state for those others.")
    ] = None,
    holdout: Annotated[
        float | None,
        typer.Option(
            min=0,
            max=100,
            metavar="N",
            help="Withhold the rule's cues from this percentage of tasks, to measure their effect.",
        ),
    ] = None,
    reason: Reason = "no reason given",
    author: Author = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """Set a rule, a fleet or everything to live, shadow or off, on all workers within seconds.

    It publishes a version of the policy with only that changed, and waits for the workers' answer.
    With no STATE and no `--holdout`, it shows how things stand. The exit status is 1 if a worker
    refuses the version or does not answer, but `off` holds even in a version that is refused.

    The kill switch: `inner-speech rollout off`

    Example: `inner-speech rollout shadow --rule goal-drift --fleet support --percent 50`
    """
    from inner_speech.engine import PolicyError, parse_policy
    from inner_speech.operations.policy import changes
    from inner_speech.operations.policy.rollouts import RolloutOrder
    from inner_speech.protocol import limits

    if holdout is not None and not rule:
        raise CommandError("a holdout measures one rule; name it with --rule", 2)
    if state is None and (percent is not None or rest):
        raise CommandError("--percent and --rest need a STATE: live, shadow or off", 2)
    if rest and percent is None:
        raise CommandError("--rest is for the tasks outside --percent; give that too", 2)
    if percent is not None and not percent <= 100:
        raise CommandError("--percent needs a number from 0 to 100", 2)
    for option, name in ("--fleet", fleet), ("--rule", rule):
        # An empty one, as from an unset variable, must not come to mean all of them.
        if name is not None and not (0 < len(name) <= limits.ID_CHARACTERS and name.isprintable()):
            raise CommandError(
                f"{option} needs 1 to {limits.ID_CHARACTERS} printable characters", 2
            )

    if state is None and holdout is None:
        governing.run(broker, prefix, lambda on: _show_standing(on, fleet, rule))
        return

    share = 100 if percent is None else percent
    states: list[Any] = [each and each.value for each in (state, rest)]
    order = RolloutOrder(states[0], share, states[1], holdout, rule, fleet)
    made = governing.change(broker, prefix, lambda on: changes.roll_out(on, order, reason, author))
    ledger = made.ledger
    now = made.entry.versions[-1] if made.entry.versions else ledger.history.versions[ledger.number]
    if not made.answers.refusing:
        say("")
        with suppress(PolicyError):  # A kill switch may be thrown in what is invalid here.
            _show(now.version, parse_policy(now.text), None, None)
    if fleet:
        governing.run(broker, prefix, lambda on: _doubt_fleet(on, fleet))


async def _doubt_fleet(connection: "Connection", fleet: str) -> None:
    """A switch that is thrown for a misspelt fleet stops nothing."""
    from inner_speech.operations.activity import fleets_heard

    if (heard := await fleets_heard(connection, minutes=60)) and fleet not in heard:
        others = ", ".join(sorted(heard)[:10])
        display.warn(f"workers have had no event of fleet {fleet} for an hour, only of {others}")


async def _show_standing(connection: "Connection", fleet: str | None, rule: str | None) -> None:
    from inner_speech.engine import PolicyError, parse_policy
    from inner_speech.operations.answers import read_answers
    from inner_speech.operations.policy import changes, governance

    ledger = await governance.read_ledger(connection)
    answers = await read_answers(connection, ledger.number) if ledger.number else None
    objections = changes.objections(answers) if answers else ""
    try:
        _show(ledger.number, parse_policy(changes.latest_text(ledger)), fleet, rule)
    except PolicyError:
        if not objections:
            raise
    if answers:
        governing.say_answers(answers, connection.broker, connection.prefix)
    if objections:
        raise PolicyError(f"version {ledger.number} is not in force: {objections}")


def _show(version: int, policy: "Policy", fleet: str | None, rule: str | None) -> None:
    from inner_speech.operations.policy.rollouts import rollout_of

    if rule:
        rollout_of(policy, fleet, rule)
    say(f"Version {version}:" if version else "Nothing is published. Workers start with:", "bold")
    common = _standing(policy, None, rule)
    lines = [] if fleet else [f"every fleet, {name}: {words}" for name, words in common.items()]
    for name in [fleet] if fleet else policy.fleets:
        own = _standing(policy, name, rule)
        for what, words in (own if fleet else dict.fromkeys(common, "live") | own).items():
            if fleet or words != common.get(what):
                lines.append(f"fleet {name}, {what}: {words}")
    say_all(lines, limit=None)
    if len(lines) > 1:
        say("A rule is never louder than its fleet.", "dim")


def _standing(policy: "Policy", fleet: str | None, only: str | None) -> dict[str, str]:
    """The state of all rules together, and of each that is not simply live."""
    from inner_speech.engine.cues.switches import MODELLED
    from inner_speech.engine.fleets import policy_of
    from inner_speech.engine.rulebook import every_rule
    from inner_speech.operations.policy.rollouts import in_words

    policy = policy_of(policy, fleet) if fleet else policy
    standing = {"all rules": in_words(policy.rollout)}
    modelled = {name: getattr(policy, name) for name in MODELLED}
    for name, own in ({rule.name: rule for rule in every_rule(policy)} | modelled).items():
        enabled = getattr(own, "enabled", True)
        words = in_words(own.rollout) if enabled else "off, by `enabled = false`"
        words += f", with a holdout of {own.holdout:g}%" if own.holdout else ""
        if name == only or (only is None and words != "live"):
            standing[name] = words
    return standing
