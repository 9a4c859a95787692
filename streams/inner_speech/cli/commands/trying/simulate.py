"""`inner-speech simulate`"""

from typing import Annotated

import typer

from inner_speech.cli.options import DEFAULT_BROKER, DEFAULT_PREFIX, Broker, Prefix
from inner_speech.cli.serving import METRICS_PORT_HELP, MetricsHost, logging_as, run_probed


def command(
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    agents: Annotated[
        int, typer.Option(min=1, max=10_000, metavar="N", help="How many tasks go on at once.")
    ] = 50,
    step: Annotated[
        float,
        typer.Option(
            min=0.05, max=3600, metavar="SECONDS", help="The mean time between an agent's events."
        ),
    ] = 1,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides what the agents do.")] = 0,
    metrics_port: Annotated[
        int | None, typer.Option(min=1, max=65535, metavar="PORT", help=METRICS_PORT_HELP)
    ] = None,
    metrics_host: MetricsHost = "127.0.0.1",
) -> None:
    """Play the demo's simulated fleet against your own Kafka and workers, until Ctrl-C.

    Its agents send events, read their cues, answer them and give verdicts, all in the fleet
    `simulated`. Use it to try a deployment and to fill its dashboards. It starts no Kafka and no
    worker; `inner-speech demo` does.

    Example: `inner-speech simulate --broker 127.0.0.1:9092 --agents 50`
    """
    from prometheus_client import REGISTRY

    from inner_speech.bus import Connection
    from inner_speech.sandbox.simulation import Simulation

    with logging_as("simulation"):
        connection = Connection.load(broker=broker, prefix=prefix)
        fleet = Simulation(connection, agents, step, seed)
        address = metrics_host, metrics_port
        run_probed(fleet.run, fleet.why_not_ready, connection, REGISTRY, address)
