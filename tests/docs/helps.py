"""The example in each command's help, and what it takes for granted."""

import asyncio
import re
from pathlib import Path

from typer.main import get_command

from inner_speech import wire
from inner_speech.bus import Connection, Topic
from inner_speech.bus.control.policies import read_history
from inner_speech.cli.app import build
from tests.analysis.test_proposals import proposed, verdicts
from tests.worker.harness import Topics

SERVICES = {
    "simulate": "playing",
    "gateway": "listening",
    "whisper": "following",
    "console": "listening",
    "reflect": "reflecting",
    "mcp": None,
}
"""Each logs that word once it is at work, and runs until stopped. `mcp` ends with its input."""
IN_THE_MANUAL = ("demo", "kafka", "worker")
"""Each is too dear to start twice, so its example must be a block of the manual."""
CHANGE_THE_POLICY = ("policy", "rollout", "proposals")


def _examples(command, name=""):
    if not hasattr(command, "commands"):
        if not command.hidden:
            found = re.search(rf"Example[^\n]*?(inner-speech {name}\b[^`)]*)", command.help)
            yield name, found and found[1]
        return
    for word, child in command.commands.items():
        yield from _examples(child, f"{name} {word}".strip())


EXAMPLES = dict(_examples(get_command(build())))


def prepared(name, site, do):
    """The example, once what it names exists, with a real id for a made-up one."""
    line = EXAMPLES[name]
    if "cue-3f9a" in line:
        return line.replace("cue-3f9a", site.play_the_ticket("ticket-to-judge").cue_id)
    if name in ("policy publish", "policy show", "policy history", "policy rollback"):
        do(f"inner-speech rollout --rule conflict --holdout {list(EXAMPLES).index(name)}")
    if name == "policy publish":
        Path("policy.toml").write_text(do("inner-speech policy show") + "\n[gate]\nbudget = 5\n")
    if "ispolicy-3f9a" in line:
        rule = {"show": "sunk-cost", "approve": "weak-signal", "reject": "edit-undo"}
        return line.replace("ispolicy-3f9a", asyncio.run(_proposal(rule[name.split()[1]])))
    return line


async def _proposal(rule):
    connection = Connection.load()
    async with Topics(connection) as topics:
        latest = max((await read_history(connection)).versions, default=0)
        [proposal] = proposed(verdicts(10, rule=rule))
        proposal = proposal.model_copy(update={"policy_version": latest})
        await topics.send(wire.to_avro(proposal), topic=Topic.PROPOSALS)
    return proposal.proposal_id
