"""What a decision has beside its cue, and what a model offers."""

from inner_speech.bus import Topic
from inner_speech.bus.control.presence import present
from tests.suite.waiting import until
from tests.worker.harness import counted, task_in, trouble

FINISHED = {"type": "task_finished", "outcome": "failure"}
OBSERVED = '[observer]\nmodes = ["inside-outsider"]\nanswer_seconds = {}\n'


def stuck(task):
    """Gets a plain cue, and then one that the observer may speak for."""
    return trouble(task)[:1] * 5


async def outsiders(rig, count):
    """The Inside-Outsider's cues, once there are that many."""

    async def found():
        cues = [c for c in await rig.read(Topic.CUES) if c.mode == "inside-outsider"]
        return len(cues) >= count and cues

    return await until(found)


def offer(task, offer_id, **fields):
    said = {"role": "observer", "model": "m", "context_scope": "the goal", "result": "challenge"}
    words = {"cue": "Check who owns the service.", "source_refs": ["event:1"]}
    return {"task_id": task, "offer_id": offer_id, **said, **words, **fields}


async def test_a_holdout_records_what_it_withheld_and_how_each_task_went(rig):
    fleet, tasks = rig.connection.prefix, [f"task-{n}" for n in range(30)]
    rig.start("[rules.repeated-failure]\nholdout = 50\n[feedback]\naudit = true\n")
    for task in tasks:
        await rig.send(*trouble(task, fleet=fleet), {"task_id": task, "fleet": fleet} | FINISHED)

    trials = await rig.read(Topic.TRIALS, len(tasks))

    withheld = {cue.task_id for cue in await rig.read(Topic.WITHHELD, 1)}
    cued = {cue.task_id for cue in await rig.read(Topic.CUES, 1)}
    assert {t.task_id for t in trials if t.arm == "withheld"} == withheld
    assert cued == set(tasks) - withheld
    await until(lambda: counted("trials_total", fleet=fleet, outcome="failure") == len(tasks))
    assert counted("trials_total", fleet=fleet, arm="withheld") == len(withheld)
    assert counted("unsent_cues_total", fleet=fleet, reason="holdout") == len(withheld)
    assert counted("cues_total", fleet=fleet) == len(cued)


async def test_recovery_is_counted_in_each_arm_and_is_no_evidence_for_a_proposal(rig):
    fleet, tasks = rig.connection.prefix, [f"task-{n}" for n in range(30)]
    rig.start("[rules.repeated-failure]\nholdout = 50\n")
    for task in tasks:
        works = trouble(task, fleet=fleet, status="ok", output="done")[0]
        await rig.send(*trouble(task, fleet=fleet), works)
    await rig.reach(dict.fromkeys(tasks, 4))
    cues = [cue for cue in await rig.read(Topic.CUES) if cue.status == "proposed"]

    named = [cue.model_dump(include={"task_id", "fleet", "cue_id"}) for cue in cues]
    await rig.send(*(each | {"type": "cue_delivered"} for each in named))
    await rig.send(named[0] | {"type": "cue_outcome", "verdict": "neutral"})

    await rig.read(Topic.FEEDBACK, len(cues) + 1)
    await until(lambda: counted("cue_recoveries_total", fleet=fleet, recovered="yes") == len(tasks))
    arms = [counted("cue_recoveries_total", fleet=fleet, arm=a) for a in ("delivered", "holdout")]
    assert arms == [len(cues), len(tasks) - len(cues)] and all(arms)
    assert counted("verdicts_total", fleet=fleet, source="inferred") == len(cues)
    assert len(await rig.raw(Topic.EVIDENCE)) == 1


async def test_an_orphan_is_kept_and_an_audit_is_no_verdict(rig):
    fleet = rig.connection.prefix
    stray = {"task_id": "t", "fleet": fleet, "type": "cue_delivered", "cue_id": "never-sent"}
    await rig.send(*trouble("t", fleet=fleet), stray)

    rig.start("[workspace]\nidle_seconds = 1\n[feedback]\naudit = true\n")

    assert [orphan.cue_id for orphan in await rig.read(Topic.ORPHANS, 1)] == ["never-sent"]
    await until(lambda: counted("audited_cues_total", fleet=fleet) == 1)
    assert counted("orphan_outcomes_total", fleet=fleet) == 1
    assert counted("verdicts_total", fleet=fleet) == 0
    assert await rig.raw(Topic.EVIDENCE) == []


async def test_the_observer_speaks_for_a_rule_only_while_it_holds_its_lease(rig):
    task = task_in(0)
    # So that only what forces a commit gets one.
    rig.start(OBSERVED.format(600), commit_seconds=3600)
    async with present(rig.connection):
        await until(lambda: counted("observer_present"))
        await rig.send(*stuck(task))
        (request,) = await rig.read(Topic.REQUESTS, 1)
        assert "inside-outsider" not in {cue.mode for cue in await rig.read(Topic.CUES)}

        await rig.send(offer(task_in(0, stem="unknown"), "x"), topic=Topic.CANDIDATES)
        await rig.send(offer(task, request.request_id), topic=Topic.CANDIDATES, partition=1)

        (cue,) = await outsiders(rig, 1)
        assert (cue.cue_id, cue.model) == (request.request_id, "m")
    await until(lambda: not counted("observer_present"))
    await rig.send(*stuck("alone"))

    assert {c.task_id: c.model for c in await outsiders(rig, 2)} == {task: "m", "alone": None}
    assert (await rig.revisions()).keys() == {task, "alone"}


async def test_a_lease_lapses_and_a_cue_that_was_held_goes_out_by_timer(rig):
    cues = counted("cues_total")
    rig.start(OBSERVED.format(1), commit_seconds=3600)
    await rig.send(*trouble("first"))
    await rig.read(Topic.CUES, 1)
    await rig.send(b'{"format":1,"role":"observer","holder":"h","seconds":6}', topic=Topic.PRESENCE)
    await until(lambda: counted("observer_present"))

    await rig.send(*stuck("t"))

    (request,) = await rig.read(Topic.REQUESTS, 1)
    assert request.request_id == (await outsiders(rig, 1))[0].cue_id
    await until(lambda: counted("cues_total") == cues + 3)
    await until(lambda: not counted("observer_present"))
