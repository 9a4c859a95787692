"""`inner-speech inspect`"""

import asyncio

from inner_speech import wire
from inner_speech.bus import Topic
from inner_speech.bus.records.state import task_key
from inner_speech.engine import Engine, Workspace
from inner_speech.engine.state.codec import FORMAT, dump, load
from inner_speech.operations.inspection import facts_of
from tests.cli.support import parsed
from tests.worker.harness import counted, phase, task_in, trouble

NOW = 2e9


async def test_a_live_task_is_shown_without_disturbing_its_worker(rig, operate, cli):
    rig.start("fleets.shop.gate = { budget = 4, cooldown_seconds = 7260 }")
    name = "t\x1b[2J[bold]"
    start = {"task_id": name, "fleet": "shop", "type": "task_started", "goal": "Ship [red]it."}
    await rig.send(start, *trouble(name, fleet="shop", agent_id="ada"))
    await rig.reach({name: 4})
    (cue,) = await rig.read(Topic.CUES)
    recoveries = counted("recoveries_total")

    shown = (await operate("inspect", name, "--fleet", "shop")).out
    for words in (
        "Task t\\x1b[2J[bold] in fleet shop",
        "Live after 4 events and 3 calls",
        "Goal: Ship [red]it.",
        "Policy: the workers' policy file",
        "events 2 to 4: deploy failed (denied) 3 times",
        f"{cue.rule} for ada at event {cue.workspace_revision}: proposed, not delivered",
        cue.cue,
        "the same matter: not again for 2 h",
        "1 cue spent. 3 of 4 are left, and 10 more if they are urgent.",
    ):
        assert words in shown
    (facts,) = parsed((await operate("inspect", name, "--fleet", "shop", "--json")).out)
    assert (facts["task_id"], facts["cues"][0]["cue_id"]) == (name, cue.cue_id)
    assert "it is live in shop" in (await operate("inspect", name, status=1)).err
    assert "evicted or forgotten" in (await operate("inspect", "other", status=1)).err

    await rig.send(phase(name, fleet="shop"))
    await rig.reach({name: 5})
    assert counted("recoveries_total") == recoveries

    newer = task_in(0)
    await rig.send(
        bytes([FORMAT + 1]), topic=Topic.STATE, key=task_key(("default", newer)), partition=0
    )
    assert "use the workers' release" in (await operate("inspect", newer, status=1)).err


async def test_a_mistyped_prefix_is_an_error_and_makes_no_topics(cli, broker, prefix):
    for command in ("inspect", "t"), ("dead-letters", "list"), ("forget", "--task", "t"):
        result = await asyncio.to_thread(cli, *command, "--broker", broker, "--prefix", prefix)
        assert result.status == 1 and "check --prefix" in result.err


def cued():
    engine, workspace = Engine(), Workspace()
    for event in trouble("t"):
        engine.step(workspace, wire.parse_input(event), NOW)
    return engine, workspace


def cooldowns(engine, workspace, after):
    return facts_of(load(dump(workspace)), "default", engine, NOW + after)["cooldowns"]


def test_a_cooldown_runs_out_with_time_or_ends_with_a_new_phase():
    engine, workspace = cued()
    (cooldown,) = cooldowns(engine, workspace, 800)
    assert (cooldown["seconds_left"], cooldown["same_matter"]) == (1_000, "cooldown")
    assert cooldowns(engine, workspace, 1_800) == []
    engine.step(workspace, wire.parse_input(phase("t")), NOW)
    assert cooldowns(engine, workspace, 0) == []


def test_a_rejected_matter_stays_closed_after_the_cooldown():
    engine, workspace = cued()
    answer = {"task_id": "t", "type": "cue_status", "status": "rejected"}
    engine.join(workspace, wire.parse_input(answer | {"cue_id": workspace.cues[0].cue_id}), NOW)
    (cooldown,) = cooldowns(engine, workspace, 5_000)
    assert (cooldown["same_matter"], cooldown["other_matters"]) == ("recently-rejected", None)
