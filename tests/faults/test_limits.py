"""Past each limit comes a refusal or a counted eviction, from a worker with capped resources."""

import sys

from inner_speech.bus import Connection, Topic
from inner_speech.bus.records.state import task_key
from inner_speech.engine.state.codec import load
from inner_speech.protocol import Policy, limits
from tests.pipeline.harness import Commands
from tests.suite.waiting import until
from tests.worker.harness import Topics, phase, trouble

# Memory that it may write to, the stacks of its threads included, and CPU time.
CAPPED = (
    sys.executable,
    "-c",
    "import resource;"
    "resource.setrlimit(resource.RLIMIT_DATA, (512 * 2**20,) * 2);"
    "resource.setrlimit(resource.RLIMIT_CPU, (60, 60));"
    "from inner_speech.cli import main; main()",
)
WORKSPACE = Policy().workspace
LIVE_TASKS = 1_000


def plan(task, steps):
    listed = [{"text": f"step {n}", "status": "pending"} for n in range(steps)]
    return {"task_id": task, "type": "plan", "steps": listed}


def action(task, **fields):
    return {"task_id": task, "type": "action", "tool": "read", "status": "ok", **fields}


def nested(depth):
    return b'{"task_id": "a", "type": "intent", "tool": "t", "args": %b0%b}' % (
        b"[" * depth,
        b"]" * depth,
    )


async def test_a_capped_worker_refuses_or_evicts_past_each_limit_and_goes_on(
    broker, prefix, tmp_path
):
    connection = Connection(broker=broker, prefix=prefix, partitions=1)
    refused = [
        (action("a", output="x" * limits.RECORD_BYTES), "too-large", "bytes"),
        (nested(200), "too-deep", "200"),
        (nested(1_000_000), "too-deep", "200"),
        (phase("x" * (limits.ID_CHARACTERS + 1)), "too-large", "task_id"),
        (plan("a", limits.PLAN_STEPS + 1), "too-large", "steps"),
        (plan("a", 80_000), "too-large", "steps"),
    ]
    within = [
        action("large", output="x" * (limits.RECORD_BYTES - 200)),
        nested(199),
        phase("x" * limits.ID_CHARACTERS),
        plan("long", limits.PLAN_STEPS),
    ]
    item = {"task_id": "items", "type": "item", "kind": "evidence", "statement": "seen"}
    items = [item | {"id": f"i{n}"} for n in range(WORKSPACE.items + 100)]
    agents = [action("agents", agent_id=f"a{n}") for n in range(WORKSPACE.agents + 100)]

    with Commands(connection, tmp_path) as commands:
        worker = commands.worker("--max-tasks", str(LIVE_TASKS), program=CAPPED)
        async with Topics(connection) as topics:
            for record in [*(record for record, *_ in refused), *within]:
                await topics.send(record)
            await topics.send(*items, *agents)
            applied = len(within) + len(items) + len(agents)
            await until(lambda: worker.metric("events_total") == applied)

            letters = await topics.read(Topic.DEAD_LETTERS)
            for letter, (_, cause, named) in zip(letters, refused, strict=True):
                assert letter.cause == cause
                assert named in letter.reason
            state = {record.key: record.value for record in await topics.raw(Topic.STATE)}
            assert len(load(state[task_key(("default", "items"))]).items) == WORKSPACE.items
            assert len(load(state[task_key(("default", "agents"))]).windows) == WORKSPACE.agents
            for kind in "item", "agent":
                await until(lambda k=kind: worker.metric("workspace_drops_total", kind=k) == 100)

            await topics.send(*(phase(f"task-{n}") for n in range(5 * LIVE_TASKS)))
            await topics.send(*trouble("last"))
            await until(lambda: worker.metric("events_total") == applied + 5 * LIVE_TASKS + 3)
            live = await topics.revisions()
            assert 0.9 * LIVE_TASKS < len(live) <= LIVE_TASKS
            begun = len(within) + 2 + 5 * LIVE_TASKS + 1
            await until(
                lambda: worker.metric("evictions_total", reason="limit") == begun - len(live)
            )
            assert "last" in {cue.task_id for cue in await topics.read(Topic.CUES)}
