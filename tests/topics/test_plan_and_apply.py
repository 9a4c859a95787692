import asyncio

import pytest

from inner_speech.bus import Connection, Topic, ensure_topics
from inner_speech.bus.cluster import Cluster, FoundTopic, Layout, Replicas
from inner_speech.bus.records.state import CHECKPOINT_KEY
from inner_speech.bus.topics import declaration
from inner_speech.operations.topics import planning
from inner_speech.operations.topics.drift import Survey, compare
from tests.cli.support import parsed

DRIFTED, REFUSED = 3, 4
MONTH = "2592000000"


def counts_for(common):
    return dict.fromkeys(Topic, common) | declaration().own_partitions


def test_a_plan_changes_nothing_and_apply_makes_it_once(site):
    status, drift = site.drift("--partitions", 1)
    assert (status, set(drift)) == (DRIFTED, {(topic, "missing") for topic in Topic})
    assert not site.topics()

    assert f"Made {len(Topic)} changes." in site.apply("--partitions", 1).out

    assert site.counts() == counts_for(1)
    assert site.drift() == (0, {})
    assert site.apply().out == f"All {len(Topic)} topics are as declared.\n"


def test_several_may_apply_at_once_and_beside_a_worker(site):
    connection = site.connection.model_copy(update={"partitions": 1})

    async def race():
        await asyncio.gather(
            *(planning.apply(connection) for _ in "abc"), ensure_topics(connection)
        )

    asyncio.run(race())

    assert site.drift() == (0, {})


def test_each_declared_setting_is_mended_and_others_are_left_alone(site):
    site.create(Topic.EVENTS, 1, **{"cleanup.policy": "compact", "compression.type": "lz4"})
    site.create(Topic.TALLIES, 1, **{"cleanup.policy": "delete, compact"})

    _, drift = site.drift()
    text = site.run("topics", "plan").out
    applied = parsed(site.apply("--json").out)

    assert {what for topic, what in drift if topic == "events"} == {
        "message.timestamp.type",
        "cleanup.policy",
        "max.message.bytes",
    }
    assert ("tallies", "cleanup.policy") not in drift
    assert f"~ {site.connection.prefix}.events  cleanup.policy: compact -> delete\n" in text
    assert len(applied) == len(drift) and all(line["applied"] for line in applied)
    wanted = declaration().configs[Topic.EVENTS] | {"compression.type": "lz4"}
    assert wanted.items() <= site.config(Topic.EVENTS).items()
    assert site.counts() == counts_for(1)


def test_a_setting_that_the_broker_ignores_is_left_to_it(site, monkeypatch):
    real, ignored = Cluster.configs, "min.cleanable.dirty.ratio"

    async def without_it(cluster, topics, **options):
        found = await real(cluster, topics, **options)
        return {t: {k: v for k, v in each.items() if k != ignored} for t, each in found.items()}

    monkeypatch.setattr(Cluster, "configs", without_it)

    assert f"state  {ignored} is left to the broker" in site.apply("--partitions", 1).out


def test_partitions_grow_until_state_is_stored_and_then_nothing_is_changed(site):
    site.apply("--partitions", 1)
    site.apply("--partitions", 2)
    assert site.counts() == counts_for(2)
    site.write(Topic.STATE, CHECKPOINT_KEY, b"{}")
    site.set(Topic.CUES, "max.message.bytes", "1000")

    for verb, count in ("plan", 3), ("apply", 3), ("apply", 1):
        status, out, err = site.run("topics", verb, "--partitions", count)

        assert (status, err.count("\n")) == (REFUSED, 1)
        assert f"state  partitions: 2 -> {count}" in out
        assert "would strand it" in err and "move to a new prefix" in err
    assert site.counts() == counts_for(2)
    assert site.config(Topic.CUES)["max.message.bytes"] == "1000"


def test_retention_is_shortened_over_stored_records_only_when_allowed(site, tmp_path):
    site.apply("--partitions", 1)
    site.write(Topic.EVENTS, b"t", b"{}")
    for topic in Topic.EVENTS, Topic.OUTCOMES:
        site.set(topic, "retention.ms", MONTH)

    status, _, err = site.run("topics", "apply")

    assert status == REFUSED and "--overrides" in err and "--allow-deletion" in err
    assert site.config(Topic.EVENTS)["retention.ms"] == MONTH
    assert site.config(Topic.OUTCOMES)["retention.ms"] != MONTH

    ours = tmp_path / "ours.toml"
    ours.write_bytes(f"\ufeff[events]\r\nretention.ms = {MONTH}\r\n".encode())
    assert [*site.drift("--overrides", ours)[1]] == [("memories", "retention.ms")]
    site.apply("--overrides", ours)
    assert site.config(Topic.EVENTS)["retention.ms"] == MONTH
    assert int(site.config(Topic.MEMORIES)["retention.ms"]) > int(MONTH)
    site.apply("--allow-deletion")
    assert site.drift() == (0, {})


def test_overrides_hold_for_whoever_creates_the_topics(site, tmp_path):
    ours = tmp_path / "ours.toml"
    ours.write_text(f'cues."retention.ms" = {MONTH}')
    given = {"topic_overrides": ours, "partitions": 1}

    asyncio.run(ensure_topics(site.connection.model_copy(update=given)))

    assert site.config(Topic.CUES)["retention.ms"] == MONTH


@pytest.mark.parametrize("exists", [False, True])
def test_a_misspelt_setting_is_named_by_the_plan_and_nothing_is_changed(site, tmp_path, exists):
    if exists:
        site.create(Topic.CUES, 1)
    (tmp_path / "ours.toml").write_text(f"cues.retension.ms = {MONTH}")
    before = site.drift()

    for command in "plan", "apply":
        status, _, err = site.run("topics", command, "--overrides", "ours.toml")
        assert status == 1 and "retension.ms" in err and err.count("\n") == 1

    assert site.drift() == before


def test_an_apply_that_fails_half_way_says_what_it_has_changed(site):
    site.create(Topic.CUES, 1)

    status, out, err = site.run("topics", "apply", "--partitions", 2, "--replication", 2)

    assert status == 1 and "refused to create" in err
    assert out == f"~ {site.connection.name(Topic.CUES)}  partitions: 1 -> 2\nMade 1 change.\n"


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("[evnets]", "'evnets' is no table of a topic"),
        ("events = 3", "'events' is no table"),
        ("[events", "cannot read"),
        ("events.retention.ms = '7d'", "whole number"),
        ("state.cleanup.policy = 'delete'", "must stay compact"),
        ("policy.retention.ms = 5", "must stay -1"),
        ("cues.max.message.bytes = 5", "at least"),
    ],
)
def test_a_bad_override_is_named_before_any_wait(cli, tmp_path, nowhere, text, named):
    (tmp_path / "ours.toml").write_text(text)

    status, _, err = cli(
        "topics", "apply", "--overrides", "ours.toml", "--broker", nowhere, "--wait", 3600
    )

    assert status == 1 and named in err and err.count("\n") == 1


def test_an_absent_broker_is_an_error_and_no_drift(cli, nowhere):
    status, out, err = cli("topics", "plan", "--broker", nowhere, "--wait", 0)

    assert (status, out) == (1, "") and f"no Kafka broker answers at {nowhere}" in err


def plan_for(counts, *, filled=(), workers=0, brokers=1, replicas=1, **settings):
    topics = {
        topic: FoundTopic([Replicas(1, replicas, replicas)] * count, None)
        for topic, count in (counts_for(4) | counts).items()
    }
    layout = Layout(dict.fromkeys(range(brokers), ""), topics)
    return compare(Connection(**settings), Survey(layout, {}, set(filled), workers))


@pytest.mark.parametrize(
    ("counts", "given", "reason", "blocked"),
    [
        ({}, {"partitions": 8}, None, False),
        ({}, {"partitions": 8, "workers": 1}, "stop them first", True),
        ({}, {"partitions": 8, "filled": [Topic.EVENTS]}, "earlier ones", True),
        ({}, {"partitions": 2}, "cannot remove partitions", True),
        ({Topic.OUTCOMES: 1}, {"filled": [Topic.STATE, Topic.OUTCOMES]}, None, False),
        ({Topic.OUTCOMES: 6}, {"filled": [Topic.STATE]}, "delete the topic", True),
        ({Topic.CUES: 1}, {"filled": [Topic.CUES]}, "earlier ones", False),
        ({Topic.POLICY: 3}, {"filled": [Topic.STATE]}, "cannot remove partitions", False),
        ({}, {"brokers": 3}, "kafka-reassign-partitions.sh", False),
        ({}, {"replicas": 3, "replication": 2}, "kafka-reassign-partitions.sh", False),
    ],
)
def test_what_is_refused(counts, given, reason, blocked):
    plan = plan_for(counts, **given)

    assert plan.drifts and plan.blocked == blocked
    assert bool(plan.refused) == bool(reason)
    assert all(reason in drift.refusal for drift in plan.refused)
    assert not (blocked and plan.changes)


def test_a_broker_that_is_down_is_no_drift_and_thins_no_new_topic():
    plan = plan_for({Topic.CUES: 0}, brokers=2, replicas=3)

    assert [drift.what for drift in plan.drifts] == ["missing"] and plan.replication == 3
