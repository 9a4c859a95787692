"""`inner-speech demo`"""

import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import engine_for
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from inner_speech.cli.views.demo_screen import Screen
    from inner_speech.sandbox.demo import Demo

_ENDINGS = (signal.SIGINT, signal.SIGTERM)


def command(
    seconds: Annotated[
        int, typer.Option(min=1, metavar="N", help="How long the fleet takes on new tasks.")
    ] = 30,
    keep_running: Annotated[
        bool, typer.Option("--keep-running", help="Go on until Ctrl-C.")
    ] = False,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides what the agents do.")] = 0,
    policy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A policy in place of the demo's own.")
    ] = None,
    mishaps: Annotated[
        bool,
        typer.Option("--mishaps", help="Add an outage and a broken record, to try out alerts."),
    ] = False,
) -> None:
    """Watch a simulated fleet get its cues, from a real worker on a real Kafka.

    Most agents are healthy, and hear nothing. Some get into trouble, read their cue, answer it and
    give a verdict. One rule is held out from half its tasks, to show its lift; another misleads,
    and earns a proposal. The demo ends by itself with a summary, and stops all that it started. It
    needs no Docker and no model. The first run downloads Kafka (44 MB).

    Example: `inner-speech demo --keep-running`
    """
    for ending in _ENDINGS:
        signal.signal(ending, signal.default_int_handler)
    console = display.console()
    try:
        import asyncio
        import logging

        from inner_speech.bus import BusError
        from inner_speech.cli.views.demo_screen import Screen
        from inner_speech.sandbox.demo import Demo, stage
        from inner_speech.sandbox.errors import SandboxError

        # If Kafka dies, one line of ours says so better than each client's retries.
        logging.disable(logging.ERROR)
        if policy:
            engine_for(policy)  # To refuse a bad file before anything starts.
        screen = Screen(console)
        screen.introduce()
        try:
            with stage(policy, screen.say) as ready:
                demo = Demo(ready, seed, None if keep_running else seconds, with_mishaps=mishaps)
                with screen.showing(demo):
                    asyncio.run(_watch(demo, screen))
        except (BusError, SandboxError) as error:
            raise CommandError(display.safe(error)) from None
        screen.summarise(demo)
    except KeyboardInterrupt:
        console.print("Stopped. Nothing is left running.")


async def _watch(demo: "Demo", screen: "Screen") -> None:
    import asyncio

    running = asyncio.create_task(demo.run())
    for ending in _ENDINGS:
        asyncio.get_running_loop().add_signal_handler(ending, running.cancel)
    try:
        while not running.done():
            await asyncio.wait([running], timeout=0.1)
            screen.refresh(demo)
    finally:
        # The screen can fail too, as when its pipe is closed.
        running.cancel()
        await asyncio.wait([running])
    if not running.cancelled():
        running.result()
