import asyncio
import json
from functools import partial

from aiokafka import TopicPartition
from aiokafka.admin import RecordsToDelete

from inner_speech.bus import Topic, ensure_topics, key_of, partition_of
from inner_speech.bus.admin import admin_client
from tests.pipeline.conftest import commands as commands
from tests.questions.support import (
    PAYING,
    STRICTER,
    ask,
    call,
    check_planted,
    check_report,
    task,
    traffic,
)
from tests.suite.waiting import until
from tests.worker.harness import Topics


async def test_each_question_finds_what_was_planted_and_agrees_with_the_workers(commands, cli):
    connection, folder = commands.connection, commands.folder
    source = ("--broker", connection.broker, "--prefix", connection.prefix)
    do = partial(asyncio.to_thread, cli)
    await ensure_topics(connection)
    worker, sent = commands.worker(), 0

    def asked(*arguments):
        return asyncio.to_thread(ask, cli, *arguments, *source)

    async def shown(*arguments):
        status, out, err = await do(*arguments, *source)
        assert status == 0, err
        return out

    async def send(*records, **where):
        nonlocal sent
        if where:
            async with Topics(connection) as topics:
                await topics.send(*(json.dumps(each).encode() for each in records), **where)
        elif records:
            await shown("publish", commands.file("in.jsonl", records))
        sent += len(records)
        await until(lambda: worker.metric("events_total") == sent)

    async def changes(policy, *arguments):
        (folder / "candidate.toml").write_text(policy)
        found = await asked("backtest", "candidate.toml", *arguments)
        return [(each["change"], each["task_id"], each["verdict"]) for each in found], found

    await send(*traffic())
    cue_id = await asyncio.to_thread(check_planted, cli, *source)
    await until(lambda: worker.metric("stuck_tasks", fleet="shop") == 1)
    check_report((await asked("report", "--fleet", "shop"))[0])

    # Records that a producer put in the wrong partition count once, where they were forwarded to.
    astray = (partition_of(key_of('a "stray"'), 4) + 1) % 4
    await send(*task('a "stray"', *[PAYING] * 3, fleet="other"), key=b"wrong", partition=astray)
    assert len(await asked("explain", "--task", 'a "stray"')) == 4

    # An outage silences cues that the engine alone would give.
    outage = [call("get_stock", "503 Service Unavailable")]
    await send(*(e for n in range(55) for e in task(f"hit-{n}", *outage, fleet="busy")))
    await until(lambda: worker.metric("open_incidents"))
    await send(*task("hushed", *outage * 3, fleet="busy"))
    [hushed] = await asked("stuck", "--fleet", "busy")
    assert (hushed["said"], hushed["silence"]) == ([], "incident")

    said = {cue["cue_id"] for cue in commands.tail("cues")}
    _, same = await changes("")
    assert len(said) > 20
    assert {(each["cue_id"], each["change"]) for each in same} == {(i, "same") for i in said}

    assert cue_id in [cue["cue_id"] for cue in await asked("review", "--fleet", "shop")]
    assert (await do("judge", cue_id[:12], "helpful", *source)).status == 0
    assert "helpful already" in (await do("judge", cue_id, "neutral", *source)).err
    await until(lambda: worker.metric("verdicts_total", verdict="helpful"))
    assert cue_id not in [cue["cue_id"] for cue in await asked("review", "--fleet", "shop")]
    assert [row["cue_id"] for row in await asked("export", "feedback")] == [cue_id]
    assert (await asked("report"))[0]["reported"]["helpful"] == 1
    stricter, _ = await changes(STRICTER, "--fleet", "shop")
    assert ("gone", "mended", "helpful") in stricter

    # Verdicts lead to a proposal, which explains itself from first to last.
    assert "10 more misled tasks would raise" in await shown("proposals", "list")
    misled = [event for n in range(10) for event in task(f"misled-{n}", *[PAYING] * 3)]
    await do("publish", commands.file("in.jsonl", misled), "--fleet", "new", *source)
    sent += len(misled)
    await send()
    cues = [
        {key: cue[key] for key in ("task_id", "fleet", "cue_id")}
        for cue in await asked("review", "--fleet", "new")
    ]
    verdicts = [cue | {"type": "cue_outcome", "verdict": "misleading"} for cue in cues]
    delivered = [cue | {"type": "cue_delivered"} for cue in cues[:3]]
    await do("publish", commands.file("in.jsonl", delivered + verdicts), *source)
    await until(lambda: worker.metric("proposals_total"))
    [proposal] = [each["proposal_id"] for each in await asked("proposals", "list")]
    told = await shown("proposals", "show", proposal)
    assert "3 delivered, 7 only reviewed" in told and "new/misled-9" in told and "failed 3" in told
    approved = await shown("proposals", "approve", proposal, "--reason", "Fine")
    assert "0 cues would stay, 10 go and 0 come" in approved and "Published version 1" in approved
    assert "rolled back" not in await shown("proposals", "list")
    await shown("policy", "rollback")
    assert "approved, rolled back in version 2" in await shown("proposals", "show", proposal)

    # A task meets the versions of its time, and stays stuck when the budget silences us.
    await send(*task("across", PAYING, PAYING))
    (folder / "mute.toml").write_text("gate.budget = 0")
    assert (await do("policy", "publish", "mute.toml", "--reason", "Quiet", *source)).status == 0
    await send(task("across", PAYING)[1])
    across = await asked("explain", "--task", "across")
    assert [entry.get("policy_version") for entry in across] == [2, 2, 2, 3]
    stuck = {each["task_id"]: each["silence"] for each in await asked("stuck")}
    assert across[-1]["silence"] == stuck["across"] == "budget"

    assert "no task is called nobody" in (await do("explain", "--task", "nobody", *source)).err
    home = TopicPartition(connection.name(Topic.EVENTS), partition_of(key_of("across"), 4))
    async with admin_client(connection) as admin:
        await admin.delete_records({home: RecordsToDelete(-1)})
    assert "has left retention" in (await do("explain", "--task", "across", *source)).err
    await send(task("across", PAYING)[1])
    [rest] = await asked("explain", "--task", "across")
    assert (rest["start"], rest["workspace_revision"]) == ("cut", 5)
    assert "not the whole task" in (await do("explain", "--task", "across", *source)).out
    assert {change for change, *_ in (await changes(""))[0]} == {"same"}

    wrong = await do("stuck", "--broker", connection.broker, "--prefix", "mistyped")
    assert wrong.status == 1 and "has no topic mistyped." in wrong.err
