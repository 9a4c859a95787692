"""`inner-speech topics`"""

import json
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Final

import typer

from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import DEFAULT_BROKER, DEFAULT_PREFIX, AsJson, Broker, Prefix
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from inner_speech.bus.rights import Role
    from inner_speech.operations.topics.drift import Drift, TopicPlan

DRIFTED: Final = 3
REFUSED: Final = 4
ROLES: Final = "`agent`, `gateway`, `worker`, `reflector`, `reviewer`, `viewer` or `operator`"

command = typer.Typer(
    help="Compare Kafka's topics with their declaration, mend them, and print each role's ACLs.",
    no_args_is_help=True,
)

Partitions = Annotated[
    int | None,
    typer.Option(
        envvar="INNER_SPEECH_PARTITIONS",
        metavar="N",
        help="The most workers that can have work. By default as the topics have it, or 8.",
    ),
]
Replication = Annotated[
    int | None,
    typer.Option(
        envvar="INNER_SPEECH_REPLICATION",
        metavar="N",
        help="Replicas of each partition. By default 3, or fewer on a smaller cluster.",
    ),
]
Overrides = Annotated[
    Path | None,
    typer.Option(
        envvar="INNER_SPEECH_TOPIC_OVERRIDES",
        metavar="FILE",
        help="Your own values for Kafka's settings, such as retention: a TOML table a topic.",
    ),
]
AllowDeletion = Annotated[
    bool,
    typer.Option("--allow-deletion", help="Shorten retention even where records are stored."),
]
Wait = Annotated[
    float,
    typer.Option(
        min=0,
        max=86_400,
        metavar="SECONDS",
        help="How long to wait for a broker, and for one for each replica.",
    ),
]


def _comparing(change: bool) -> Callable[..., None]:
    """`plan` and `apply` take the same options, so that a plan shows what they would apply."""

    def compare(
        broker: Broker = DEFAULT_BROKER,
        prefix: Prefix = DEFAULT_PREFIX,
        partitions: Partitions = None,
        replication: Replication = None,
        overrides: Overrides = None,
        allow_deletion: AllowDeletion = False,
        wait: Wait = 5,
        as_json: AsJson = False,
    ) -> None:
        from inner_speech.bus import BusError, Connection
        from inner_speech.bus.topics import configs_with
        from inner_speech.operations.topics import planning
        from inner_speech.service import interrupts

        async def main() -> "TopicPlan":
            connection = Connection.load(
                broker=broker,
                prefix=prefix,
                partitions=partitions,
                replication=replication,
                topic_overrides=overrides,
            )
            configs_with(connection.topic_overrides)  # A bad file is told before any wait.
            await planning.wait_for_brokers(connection, wait)
            act = planning.apply if change else planning.plan
            return await act(connection, allow_deletion=allow_deletion)

        try:
            plan = interrupts.run(main())
        except planning.PartlyApplied as error:
            _report_part(error.done, prefix, as_json)
            raise CommandError(display.safe(error)) from None
        except BusError as error:
            raise CommandError(display.safe(error)) from None
        _report(plan, prefix, change, as_json)

    return compare


command.command(
    "plan",
    help="""Show how the topics differ from their declaration. Changes nothing.

    Exit status: 0 if nothing differs, 3 if `apply` would mend it all, 4 if it would refuse
    something, and 1 if Kafka could not be asked or would say no.

    Example: `inner-speech topics plan --broker 127.0.0.1:9092`
    """,
)(_comparing(change=False))
command.command(
    "apply",
    help="""Create missing topics, and give the others their declared partitions and settings.

    It asks nothing, and can be run again at any time. It refuses a count of partitions that would
    strand state, and then changes nothing. Exit status: 0 if the topics are now as declared, 4 if
    it refused something, and 1 if Kafka could not be asked or said no.

    Example: `inner-speech topics apply --broker 127.0.0.1:9092 --wait 120`
    """,
)(_comparing(change=True))


@command.command()
def acls(
    role: Annotated[str, typer.Argument(metavar="ROLE", help=f"{ROLES}.")],
    principal: Annotated[
        str | None,
        typer.Option(metavar="User:NAME", help="Who gets the rights. By default `User:ROLE`."),
    ] = None,
    command_config: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Passed on: how `kafka-acls.sh` is to sign in."),
    ] = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """Print the `kafka-acls.sh` commands that give a role the least rights it needs.

    It does not connect to Kafka.

    Example: `inner-speech topics acls worker --principal User:cues-worker > grant.sh`
    """
    from inner_speech.bus import BusError, Connection
    from inner_speech.operations.topics.acls import acl_commands

    chosen = role_named(role)
    principal = principal or f"User:{chosen}"
    kind, _, name = principal.partition(":")
    if not (kind and name and principal.isprintable()):
        raise CommandError("a principal has a type and a name; write --principal User:NAME", 2)
    try:
        connection = Connection.load(broker=broker, prefix=prefix)
    except BusError as error:
        raise CommandError(display.safe(error)) from None
    extra = shlex.join(["--command-config", command_config]) if command_config else ""
    print(*acl_commands(chosen, connection, principal, extra), sep="\n")


def role_named(name: str) -> "Role":
    from inner_speech.bus.rights import Role

    if name not in tuple(Role):
        choices = ", ".join(Role)
        raise CommandError(f"there is no role {display.safe(name, 60)}; choose from {choices}", 2)
    return Role(name)


def _report_part(done: "TopicPlan | None", prefix: str, as_json: bool) -> None:
    if done is None:
        display.warn("some changes may have been made; `inner-speech topics plan` shows the rest")
    elif done.changes:
        _report(done, prefix, True, as_json)


def _report(plan: "TopicPlan", prefix: str, changed: bool, as_json: bool) -> None:
    from inner_speech.bus import Topic
    from inner_speech.operations.topics.drift import Drift

    changes = plan.changes
    # Under a refused count, the rest would only bury the reason.
    for drift in plan.refused if plan.blocked and not as_json else plan.drifts:
        topic = f"{prefix}.{drift.topic}"
        if as_json:
            fields = vars(drift) | {"topic": topic, "applied": changed and drift in changes}
            display.print_json(json.dumps(fields).encode())
        else:
            print(display.safe(_line(topic, drift, plan)))
    for limit in () if plan.blocked else plan.limits:
        topic = f"{prefix}.{limit.topic}"
        if as_json:
            drift = Drift(limit.topic, limit.setting, limit.allowed, limit.declared)
            fields = vars(drift) | {"topic": topic, "applied": False, "limited": True}
            display.print_json(json.dumps(fields).encode())
        else:
            print(display.safe(f"= {topic}  {limit}"))
    if not as_json:
        count = display.counted(len(changes), "change")
        if changes:
            print(
                f"Made {count}." if changed else f"`inner-speech topics apply` would make {count}."
            )
        elif plan.drifts:
            print("Nothing was changed." if changed else "Nothing would be changed.")
        else:
            but = ", within the broker's limits" if plan.limits else ""
            print(f"All {len(Topic)} topics are as declared{but}.")
    if reasons := list(dict.fromkeys(drift.refusal for drift in plan.refused)):
        for reason in reasons[:-1]:
            display.warn(f"refused: {reason}")
        raise CommandError(f"refused: {reasons[-1]}", REFUSED)
    if changes and not changed:
        raise typer.Exit(DRIFTED)


def _line(topic: str, drift: "Drift", plan: "TopicPlan") -> str:
    from inner_speech.operations.topics.drift import MISSING

    if drift.what == MISSING:
        partitions = display.counted(int(drift.wanted), "partition")
        return f"+ {topic}  {partitions}, {display.counted(plan.replication, 'replica')}"
    mark = "!" if drift.refusal else "~"
    return f"{mark} {topic}  {drift.what}: {drift.found or 'unset'} -> {drift.wanted}"
