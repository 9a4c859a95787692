"""`make picture`: saves the console's view of a simulated task as docs/console.webp."""

import asyncio
import tempfile
from datetime import timedelta
from pathlib import Path

from docs.generator.browser import browser
from docs.generator.pages import DOCS
from inner_speech.console.query import link
from inner_speech.gateway.backends.local import LocalBackend
from inner_speech.gateway.backends.policy_file import FollowedPolicy
from inner_speech.gateway.batches import Ready
from inner_speech.gateway.settings import GatewaySettings
from inner_speech.protocol import Event
from inner_speech.record.folder import Folder
from inner_speech.sandbox import fleet
from inner_speech.sandbox.console import LocalConsole

WIDTH, HEIGHT = 1040, 690


def _record(folder: Folder) -> str:
    """Returns the id of a task that does not hear its cue, and is still at it."""
    folder.make()
    backend = LocalBackend(folder, GatewaySettings(), FollowedPolicy(folder, None, ""))
    agent = next(fleet.agents())
    events: list[Event] = []
    while not agent.done:
        events.append(agent.act(fleet.START + timedelta(seconds=7 * len(events))))
    batch = [Ready(event, backend.encode(event)) for event in events[:-2]]
    asyncio.run(backend.take(batch, receipts=False))
    return agent.task_id


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        data = Path(scratch, "record")
        task_id = _record(Folder(data))
        console = LocalConsole(["--local", "--data", str(data)], Path(scratch, "log"))
        with console, browser(WIDTH, HEIGHT) as page:
            console.wait_until_listening()
            page.goto(link(f"{console.url}/task", id=task_id, only="notable"))
            page.wait_for_selector(".cue")
            page.screenshot(path=DOCS / "console.webp", quality=75)


if __name__ == "__main__":
    main()
