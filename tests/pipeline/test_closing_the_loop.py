"""From verdicts to a changed policy, and from an outage to an incident, on two workers."""

import json
from collections import Counter

from inner_speech.bus import Topic
from tests.suite.waiting import until
from tests.worker.harness import Topics, task_in, trouble

PARTITIONS = 4
POLICY = "# Ours, and it must survive.\n[gate]\nbudget = 7\n"


async def two_workers(commands, *arguments):
    workers = [commands.worker(*arguments) for _ in range(2)]
    await until(lambda: [worker.running for worker in workers] == [2, 2], 120)
    return workers


def summed(workers, name, **labels):
    return sum(worker.metric(name, **labels) for worker in workers)


class Fleet:
    """Sends rounds of troubled tasks, one or more to every partition and so to both workers."""

    def __init__(self, topics, workers):
        self.topics = topics
        self.workers = workers
        self.rounds = 0

    async def cues_of(self, name, failures, each=1):
        self.rounds += 1
        stems = [f"round-{self.rounds}-{n}" for n in range(each)]
        tasks = [task_in(p, PARTITIONS, stem) for stem in stems for p in range(PARTITIONS)]
        events = [e for task in tasks for e in trouble(task, fleet=name)[:1] * failures]
        applied = summed(self.workers, "events_total") + len(events)
        await self.topics.send(*events)
        await until(lambda: summed(self.workers, "events_total") == applied)
        return [cue for cue in await self.topics.read(Topic.CUES) if cue.task_id in tasks]

    async def follows(self, version):
        await until(lambda: [w.metric("policy_version") for w in self.workers] == [version] * 2)


async def test_misleading_verdicts_change_behaviour_only_once_approved(commands, tmp_path):
    (tmp_path / "policy.toml").write_text(POLICY)
    async with Topics(commands.connection) as topics:
        workers = await two_workers(commands, "--policy", str(tmp_path / "policy.toml"))
        fleet = Fleet(topics, workers)

        def spoke(cues):
            return Counter((cue.workspace_revision, cue.policy_version) for cue in cues)

        cues = await fleet.cues_of("support", failures=3, each=5)
        verdict = {"type": "cue_outcome", "fleet": "support", "verdict": "misleading"}
        await topics.send(*({"task_id": c.task_id, "cue_id": c.cue_id} | verdict for c in cues))
        await until(lambda: summed(workers, "proposals_total"))
        assert spoke(await fleet.cues_of("support", failures=3)) == {(3, 0): PARTITIONS}

        (proposal,) = map(
            json.loads, commands.run("proposals", "list", "--json").stdout.split("\n")[:-1]
        )
        assert proposal["status"] == "pending-review"
        assert proposal["target"] == "trigger-policy:repeated-failure-threshold"
        assert len(proposal["supporting_cue_feedback"]) == 10
        assert set(proposal["supporting_cue_feedback"]) < {cue.cue_id for cue in cues}
        assert proposal["expected_benefit"] and proposal["risk"]
        assert await topics.raw(Topic.POLICY) == []

        commands.run(
            "proposals", "approve", proposal["proposal_id"], "--reason", "Retries are fine"
        )
        await fleet.follows(1)
        assert spoke(await fleet.cues_of("support", failures=4)) == {(4, 1): PARTITIONS}
        assert spoke(await fleet.cues_of("sales", failures=3)) == {(3, 1): PARTITIONS}
        assert commands.run("policy", "show").stdout.startswith(POLICY)

        commands.run("policy", "rollback")
        await fleet.follows(2)
        assert spoke(await fleet.cues_of("support", failures=3)) == {(3, 2): PARTITIONS}

        commands.run("rollout", "off", "--fleet", "support")
        await fleet.follows(3)
        assert await fleet.cues_of("support", failures=3) == []
        assert spoke(await fleet.cues_of("sales", failures=3)) == {(3, 3): PARTITIONS}

        assert [w.metric("silences_total", reason="off") for w in workers] == [2, 2]
        assert len(await topics.read(Topic.PROPOSALS)) == 1
    assert not any("Traceback" in worker.output() for worker in workers)


async def test_500_tasks_in_one_outage_give_one_incident_and_then_no_cues(commands):
    def outage(task, times):
        return (
            trouble(task, output=f"HTTP 503 Service Unavailable (request {hash(task) % 9999})")[:1]
            * times
        )

    def known(name, **labels):
        return summed(workers, name, **labels)

    tasks = [f"task-{n}" for n in range(500)]
    async with Topics(commands.connection) as topics:
        workers = await two_workers(commands)
        await topics.send(*outage("early", 3))
        await until(lambda: known("cues_total") == 1)

        await topics.send(*(event for task in tasks for event in outage(task, 1)))
        await until(lambda: [w.output().count("withholding cues") for w in workers] == [1, 1])
        await topics.send(*(event for task in tasks for event in outage(task, 2)))
        await topics.send(
            *trouble("other-error"),
            *({"fleet": "sales"} | event for event in outage("other-fleet", 3)),
            {"task_id": tasks[0], "type": "intent", "tool": "bash", "args": "git push --force"},
        )
        await until(lambda: known("events_total") == 3 + 1500 + 7)

        cued = {cue.task_id: cue.rule for cue in await topics.read(Topic.CUES, 4)}
        assert cued.keys() == {"early", "other-error", "other-fleet", tasks[0]}
        assert cued[tasks[0]] == "irreversible-action"
        assert known("silences_total", reason="incident") == 500
        assert all(worker.metric("silences_total", reason="incident") for worker in workers)
        await until(lambda: known("open_incidents", fleet="default", kind="unavailable") == 1)
        (incident,) = commands.tail("incidents")
        assert (incident["status"], incident["tasks"]) == ("open", 50)
