"""The manual's page on house rules, followed on real Kafka."""

import shlex
from pathlib import Path

from inner_speech.bus import Topic
from tests.cli.support import parsed
from tests.docs.pages import ROOT, blocks
from tests.engine.test_house import HEAVY, LORRY
from tests.operations.test_controls import working
from tests.worker.harness import counted


async def test_a_newcomer_writes_tests_and_publishes_a_rule_while_tasks_run(rig, operate, cli):
    policy, scenarios, check, commands = list(blocks(ROOT / "docs/policy.md"))[1:5]
    publish, tail, go_live, show = (
        shlex.split(line, comments=True)[1:] for line in commands.text.splitlines()
    )
    Path("policy.toml").write_text(policy.text)
    Path("parcels.toml").write_text(scenarios.text)
    assert "2 scenarios passed, 0 failed" in cli(*shlex.split(check.text)[1:]).out

    revisions = {}

    async def play(**events):
        for task, event in events.items():
            await rig.send({"task_id": task, **event})
            revisions[task] = revisions.get(task, 0) + 1
        await rig.reach(revisions)

    worker = await working(rig)
    await play(early=LORRY)
    assert "house.heavy-parcel: added" in (await operate(*publish)).out
    await play(early=HEAVY, shadowed=HEAVY, booked=LORRY)
    assert [cue["task_id"] for cue in parsed((await operate(*tail, "--json")).out)] == ["shadowed"]

    await operate(*go_live)
    await rig.stop(worker)
    await working(rig)
    before = counted("cues_total", rule="heavy-parcel")
    await play(early=HEAVY, shadowed=HEAVY, booked=HEAVY)
    cues = await rig.read(Topic.CUES)
    assert [(c.task_id, c.rule, c.policy_version) for c in cues] == [
        ("shadowed", "heavy-parcel", 2)
    ]
    assert counted("cues_total", rule="heavy-parcel") == before + 1

    text = (await operate(*show)).out + '[tools."*_lorry"]\neffect = "write"\n'
    Path("policy.toml").write_text(text)
    await operate(*publish)
    tools = parsed((await operate("tools", "--json")).out)
    assert [(t["tool"], t["calls"], t["source"]) for t in tools] == [
        ("ship_parcel", 5, "nothing"),
        ("book_lorry", 2, "policy"),
    ]
    Path("policy.toml").write_text("")
    assert "house.heavy-parcel: removed" in (await operate(*publish)).out
