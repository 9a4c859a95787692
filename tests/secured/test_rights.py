"""The pipeline under exactly the ACLs that `topics acls` prints."""

import asyncio
import json
import re
from pathlib import Path

import pytest
from aiokafka import AIOKafkaProducer, errors

import inner_speech
from inner_speech.bus import Connection, Topic
from inner_speech.bus.cluster import END, OPERATIONS
from inner_speech.bus.rights import RIGHTS, Role
from inner_speech.operations.topics.planning import apply
from inner_speech.sandbox.processes import free_port
from tests.cli.support import parsed, stuck
from tests.reflection.scripted import ScriptedModel
from tests.reflection.support import ASK, FAILURE, START, did
from tests.secured.kafka import environment, parse_acls
from tests.suite.waiting import eventually
from tests.topics.support import Site, said

ROOT = Path(__file__).parents[2]
POLICY = """
monologue = { quiet_seconds = 0.3, interval_seconds = 0.1 }
fleets.default.monologue.enabled = false
fleets.watched = { monologue.enabled = false, observer.answer_seconds = 120 }
fleets.musing.monologue.enabled = true
"""


def test_every_part_works_with_its_own_rights_and_is_denied_nothing(
    kafka, run, start, prefix, tmp_path, request
):
    kafka.grant(prefix, *Role)
    agent = kafka.settings(Role.AGENT, "PLAIN")
    operator = kafka.settings(Role.OPERATOR, "SCRAM-SHA-256")
    reviewer = kafka.settings(Role.REVIEWER, "mutual TLS")
    viewer = kafka.settings(Role.VIEWER, "OAUTHBEARER")

    def do(settings, command):
        status, out, err = run(settings, *command.split())
        assert status == 0, (command, out, err)
        return out

    def tail(topic):
        return parsed(do(viewer, f"tail {topic} --json --from-start --to-end"))

    def publish(events, **fields):
        (tmp_path / "run.jsonl").write_text("\n".join(json.dumps(e | fields) for e in events))
        do(agent, "publish run.jsonl")

    do(operator, "topics apply --partitions 1")
    (tmp_path / "ours.toml").write_text("cues.retention.ms = 999_999_999")
    do(operator, "topics apply --partitions 2 --overrides ours.toml")
    do(viewer, "topics plan --overrides ours.toml")

    model, port = ScriptedModel().__enter__(), free_port()
    request.addfinalizer(lambda: model.__exit__(None, None, None))
    (tmp_path / "policy.toml").write_text(POLICY)
    worker = start(kafka.settings(Role.WORKER), "worker", "--policy", tmp_path / "policy.toml")
    gateway = start(kafka.settings(Role.GATEWAY, "mutual TLS"), "gateway", "--port", port)
    whose = ("--fleet", "musing", "--agent", "ada", "--task", "mused")
    whisper = start(agent, "whisper", *whose, "--out", "said.json")
    eventually(
        lambda: worker.output().count("restored") == 3 and "connected" in gateway.output(), 120
    )

    for url in f"kafka://{agent['broker']}", f"http://127.0.0.1:{port}":
        with environment(agent | {"prefix": prefix}), inner_speech.connect(url) as client:
            task = client.task()
            task.started("Ship it.")
            for _ in range(3):
                task.action("deploy", {}, "error", "No route")
            task.outcome(eventually(lambda task=task: task.cue(wait=20), 120), "helpful")
            task.finished("success")
            assert client.flush(60)
    eventually(lambda: len(tail("feedback")) == 2 and tail("evidence"))

    do(reviewer, "rollout shadow --rule goal-drift --reason Trial")
    assert "Trial" in do(reviewer, "policy history")
    do(reviewer, "proposals list --json")
    eventually(lambda: "following the published policy" in worker.output())

    asking = ("--model-url", model.url, "--model", "small")
    reflector = start(kafka.settings(Role.REFLECTOR, "OAUTHBEARER"), "reflect", *asking)
    eventually(lambda: "an observer is present" in worker.output(), 120)
    publish([START, FAILURE, ASK], task_id="seen", fleet="watched")
    publish([START, did("work")], task_id="mused", fleet="musing", agent_id="ada")
    eventually(lambda: any(cue.get("model") == "small" for cue in tail("cues")))
    eventually(lambda: json.loads((tmp_path / "said.json").read_text())["message_to_worker"])
    assert "Lint first" in eventually(lambda: do(viewer, "notes memories"))

    Site(Connection(prefix=prefix, **agent), None).write(Topic.EVENTS, b"bad", b"{", acks="all")
    eventually(lambda: do(viewer, "dead-letters list --json"))
    do(operator, "dead-letters retry --all --force")
    assert "seen" in do(viewer, "inspect seen --fleet watched")
    do(operator, "forget --agent ada --fleet musing")
    do(viewer, "report --json")
    assert "seen" in do(viewer, "explain --task seen")
    do(viewer, "doctor --role viewer")

    fleet = start(agent, "simulate", "--agents", 2, "--step", 0.05)
    eventually(lambda: any(event.get("fleet") == "simulated" for event in tail("events")), 120)

    for child in worker, gateway, reflector, whisper, fleet:
        assert child.status is None
        assert not re.search("denie[ds]|Authoriz|s3cret|eyJ", child.output())
    # `doctor` and `forget` ask about more than they need, to learn what they may see.
    services = re.compile("User:(agent|gateway|worker|reflector|reviewer) ")
    assert not [line for line in kafka.denials(prefix) if services.search(line)]
    status, _, err = run(reviewer, "proposals", "list")
    assert status == 0 and "takes the rights of the viewer role" in err

    kafka.deny(Role.WORKER, "Write", f"{prefix}.state")
    assert worker.wait(120) == 1  # The simulated fleet still gives it work.
    assert re.search(f"denied access to a topic.*{prefix}.state.*acls worker", worker.output())


@pytest.mark.parametrize(
    ("role", "named"),
    [
        (Role.AGENT, "cues policy state forwarded candidates"),
        (Role.GATEWAY, "cues policy state"),
        (Role.WORKER, "policy reviews events"),
        (Role.REFLECTOR, "cues policy state"),
    ],
)
def test_a_role_cannot_write_what_is_not_its_own(kafka, role, named):
    prefix = "shared"
    kafka.grant(prefix, role)
    admin = Site(Connection(broker=kafka.address, prefix=prefix, partitions=1), None)
    asyncio.run(apply(admin.connection))
    own = {right.name for right in RIGHTS[role] if right.operation == "Write"}
    forbidden = [topic for topic in Topic if topic not in own]
    assert set(named.split()) <= set(forbidden)

    async def ends(cluster):
        return await cluster.offsets((await cluster.layout()).leaders(forbidden), END)

    async def write_everywhere():
        options = Connection(**kafka.settings(role)).client_options("test")
        async with AIOKafkaProducer(**options, retry_backoff_ms=5) as producer:
            for topic in Topic:
                sending = producer.send_and_wait(f"{prefix}.{topic}", b"forged", b"t")
                if topic in forbidden:
                    with pytest.raises(errors.TopicAuthorizationFailedError):
                        await sending
                else:
                    await sending

    before = admin.ask(ends)
    asyncio.run(write_everywhere())

    assert admin.ask(ends) == before
    assert any(f"User:{role} " in line for line in kafka.denials(prefix))


def test_a_command_without_the_right_names_what_was_denied(kafka, run, prefix, tmp_path):
    kafka.grant(prefix, Role.AGENT, Role.VIEWER)
    agent, viewer = kafka.settings(Role.AGENT), kafka.settings(Role.VIEWER)
    (tmp_path / "run.jsonl").write_text(json.dumps(stuck("t")[0]))
    status, _, err = run(agent, "publish", "run.jsonl")
    assert status == 1 and "is missing" in err and "topics apply" in err
    run({"broker": kafka.address}, "topics", "apply", "--partitions", 1)
    run(agent, "publish", "run.jsonl")
    (tmp_path / "ours.toml").write_text("cues.retention.ms = 999_999_999")

    for settings, command, named in (
        (agent, "rollout off --reason Mine", f"a topic ({prefix}."),
        (agent, "tail state --to-end", f"{prefix}.state"),
        (agent, "tail events --from-start --to-end", f"{prefix}.events"),
        (agent, "topics plan", "DescribeConfigs"),
        (viewer, "rollout off --reason Mine", "a transactional id"),
        (viewer, "publish run.jsonl", "may write no topic"),
        (viewer, "topics apply --overrides ours.toml", f"AlterConfigs on the topic {prefix}.cues"),
        (kafka.settings("nobody"), "publish run.jsonl", f"{prefix}.events"),
    ):
        status, _, err = run(settings, *command.split())

        assert (status, err.count("\n")) == (1, 1), (command, err)
        assert named in err and "topics acls" in err, (command, err)


def test_a_viewers_plan_names_a_misspelt_setting(kafka, run, prefix, tmp_path):
    kafka.grant(prefix, Role.VIEWER)
    run({"broker": kafka.address}, "topics", "apply", "--partitions", 1)
    (tmp_path / "ours.toml").write_text("cues.retension.ms = 999_999_999")

    status, _, err = run(kafka.settings(Role.VIEWER), "topics", "plan", "--overrides", "ours.toml")

    assert status == 1 and "no setting retension.ms" in err


def test_an_apply_that_is_denied_one_topic_says_what_it_has_lowered(kafka, run, prefix, tmp_path):
    without = (f"{prefix}.cues", OPERATIONS["AlterConfigs"])
    kafka.grant(prefix, Role.OPERATOR, but=lambda acl: (acl[1], acl[5]) == without)
    run({"broker": kafka.address}, "topics", "apply", "--partitions", 1)
    (tmp_path / "ours.toml").write_text("cues.retention.ms = 9_999\nsignals.retention.ms = 9_999")

    status, out, err = run(
        kafka.settings(Role.OPERATOR), "topics", "apply", "--overrides", "ours.toml"
    )

    assert status == 1 and f"AlterConfigs on the topic {prefix}.cues" in err
    assert f"~ {prefix}.signals  retention.ms: " in out and f"{prefix}.cues" not in out


@pytest.mark.parametrize(
    ("withheld", "operation", "named"),
    [
        ("trials", "Write", "Write on the topic {}.trials"),
        ("workers", "Read", "{}.workers"),
        ("workers.", "Write", "transactional id"),
    ],
)
def test_a_worker_that_lacks_one_right_ends_and_names_it_as_doctor_does(
    kafka, run, start, prefix, withheld, operation, named
):
    without = (f"{prefix}.{withheld}", OPERATIONS[operation])
    kafka.grant(prefix, Role.WORKER, but=lambda acl: (acl[1], acl[5]) == without)
    run({"broker": kafka.address}, "topics", "apply", "--partitions", 1)
    settings = kafka.settings(Role.WORKER)

    worker = start(settings, "worker")
    status, out, _ = run(settings, "doctor", "--role", "worker", "--json")

    assert worker.wait(120) == status == 1 and "Traceback" not in worker.output()
    for told in worker.output().splitlines()[-1], said(parsed(out), "rights", "problem"):
        assert named.format(prefix) in told and "topics acls worker" in told


def test_doctor_warns_of_an_agent_that_could_write_cues(kafka, run, prefix):
    kafka.grant(prefix, Role.WORKER)

    found = parsed(run(kafka.settings(Role.WORKER), "doctor", "--role", "agent", "--json").out)

    assert f"Write on the topic {prefix}.cues" in said(found, "rights", "warning")


def test_the_printed_commands_grant_the_declared_rights_and_no_others(cli):
    for role in Role:
        who = "User:CN=it's; $(me)"
        out = cli("topics", "acls", role, "--principal", who, "--command-config", "a b").out

        acls = [acl for line in out.splitlines() for acl in parse_acls(line)]
        assert sorted((name, operation) for _, name, _, _, _, operation, _ in acls) == sorted(
            (f"inner-speech.{right.name}", OPERATIONS[right.operation]) for right in RIGHTS[role]
        )
        assert {acl[3] for acl in acls} == {who}
    assert cli("topics", "acls", "king").status == 2
    assert cli("topics", "acls", "agent", "--principal", "ada").status == 2
