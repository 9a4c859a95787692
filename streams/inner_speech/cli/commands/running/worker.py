"""`inner-speech worker`"""

from typing import Annotated

import typer

from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    Broker,
    PolicyFile,
    Prefix,
    engine_for,
    policy_text,
)
from inner_speech.cli.serving import METRICS_PORT_HELP, MetricsHost, logging_as
from inner_speech.cli.views import masking


def command(
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    policy: PolicyFile = None,
    metrics_port: Annotated[
        int | None,
        typer.Option(
            envvar="INNER_SPEECH_METRICS_PORT",
            min=1,
            max=65535,
            metavar="PORT",
            help=METRICS_PORT_HELP,
        ),
    ] = None,
    metrics_host: MetricsHost = "127.0.0.1",
    processes: Annotated[
        int,
        typer.Option(
            envvar="INNER_SPEECH_PROCESSES",
            min=1,
            max=256,
            metavar="N",
            help="Run this many workers, one a core, with their metrics added up.",
        ),
    ] = 1,
    partitions: Annotated[
        int | None,
        typer.Option(
            envvar="INNER_SPEECH_PARTITIONS",
            metavar="N",
            help="Partitions for new topics, 8 by default: the most workers that can have work.",
        ),
    ] = None,
    max_tasks: Annotated[
        int | None,
        typer.Option(
            envvar="INNER_SPEECH_MAX_TASKS",
            metavar="N",
            help="Live tasks in one process, 500,000 by default. Past it some are evicted.",
        ),
    ] = None,
) -> None:
    """Read agents' events from Kafka and send them cues, exactly once.

    Creates missing topics, and waits whenever the broker is away. Start as many as you like: they
    share the partitions. SIGTERM or Ctrl-C commits, leaves the group and exits.

    `--policy` holds until a version is published, as by `inner-speech rollout`. The first version
    starts from that file.

    Example: `inner-speech worker --broker 127.0.0.1:9092 --metrics-port 9464`
    """
    from inner_speech.bus import Connection
    from inner_speech.worker import supervisor
    from inner_speech.worker.settings import WorkerSettings

    with logging_as("worker"):
        masking.redactor()  # A wrong pattern is told once, and not by each process.
        supervisor.run(
            Connection.load(broker=broker, prefix=prefix, partitions=partitions),
            WorkerSettings.load(max_tasks=max_tasks),
            engine_for(policy),
            policy_text=policy_text(policy) if policy else "",
            processes=processes,
            metrics_at=None if metrics_port is None else (metrics_host, metrics_port),
        )
