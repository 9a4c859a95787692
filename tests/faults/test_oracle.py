"""The campaign's load has one right answer, and its oracle notices every way of missing it."""

from collections import defaultdict
from copy import deepcopy
from random import Random

import pytest

from benchmarks.faults import changes, faults, oracle, plans, upgrade
from benchmarks.faults.campaign import Result
from benchmarks.faults.load import IDLE, Load
from inner_speech.bus import Topic, partition_of
from inner_speech.sandbox.worker import local_connection
from inner_speech.worker.partitions.transactions import COMMIT_STAGES, RESTORE_STAGES

pytestmark = pytest.mark.slow

NOW = 1_800_000_000
CONNECTION = local_connection("unused")


def tasks(seed, count=200):
    load = Load(seed)
    return [[e._replace(offset=number) for e in load.steady(NOW)] for number in range(count)]


def expect(entries):
    return oracle.expect(entries, NOW + 60, CONNECTION)


@pytest.fixture(scope="module")
def entries():
    return [entry for task in tasks(1) for entry in task]


@pytest.fixture(scope="module")
def expected(entries):
    return expect(entries)


def test_the_load_follows_its_seed():
    assert tasks(1, 30) == tasks(1, 30) != tasks(2, 30)


def test_the_load_has_every_sort_of_record_and_leaves_one_partition_idle(entries, expected):
    assert set(expected.counts()) == set(oracle.KINDS)
    assert {b"{", b"\xc3", b"\xff"} <= {(entry.value or b"")[:1] for entry in entries}
    keyed = [entry for entry in entries if entry.key not in (None, b"bad")]
    assert len(keyed) < 0.95 * len(entries)
    assert any(entry.partition != partition_of(entry.key, IDLE + 1) for entry in keyed)
    assert all(IDLE not in (e.partition, partition_of(e.key, IDLE + 1)) for e in keyed)
    reasons = {item.content.get("status_reason") for items in expected.values() for item in items}
    assert {"its time ran out", "the task went idle", "the agent's answer"} <= reasons


@pytest.mark.parametrize("seed", range(4))
def test_any_interleaving_of_the_partitions_gives_the_same_result(entries, expected, seed):
    logs = defaultdict(list)
    for entry in reversed(entries):
        logs[entry.topic, entry.partition, entry.offset].append(entry)
    turns = [name for name, log in logs.items() for _ in log]
    Random(seed).shuffle(turns)
    assert oracle.compare(expected, expect([logs[name].pop() for name in turns])) == []


@pytest.mark.parametrize("kind", oracle.KINDS)
@pytest.mark.parametrize("verdict", ["lost", "repeated", "wrong"])
def test_each_kind_of_record_is_missed_when_lost_repeated_or_wrong(expected, kind, verdict):
    key, item = next((k, i) for k, items in expected.items() for i in items if i.kind == kind)
    one = oracle.Ledger()
    one[key] = [item]
    found = oracle.Ledger()
    changed = item._replace(content=item.content | {next(iter(item.content)): "other"})
    found[key] = {"lost": [], "repeated": [item, item], "wrong": [changed]}[verdict]
    ((said, of, detail),) = oracle.compare(one, found)
    assert (said, of) == (verdict, kind)
    assert key in detail


def test_statuses_out_of_order_and_a_stranger_are_noticed(expected):
    key = next(key for key, items in expected.items() if len(items) > 1)
    found = oracle.Ledger()
    found.update(deepcopy(dict(expected)))
    found[key].reverse()
    found["stranger"] = found[key][:1]
    assert {each.verdict for each in oracle.compare(expected, found)} == {"reordered", "unexpected"}


def test_an_event_applied_twice_or_never_shows(entries, expected):
    event = next(
        e
        for e in entries
        if e.topic is Topic.EVENTS and b'"goal"' in (e.value or b"") and b"event_id" not in e.value
    )
    at = entries.index(event)
    assert oracle.compare(expected, expect([*entries[:at], event, *entries[at:]]))
    assert oracle.compare(expected, expect(entries[:at] + entries[at + 1 :]))


def test_where_kafka_stamps_the_records_only_a_time_of_arrival_may_differ():
    load = Load(1, backdated=False)
    sent = [[e._replace(offset=number) for e in load.steady(NOW)] for number in range(120)]
    assert min(task[0].stamp for task in sent) / 1000 + 3600 < NOW
    arrived = [e._replace(stamp=NOW * 1000 + n) for task in sent for n, e in enumerate(task)]
    times = oracle.arrivals(arrived)

    def outcome(inputs):
        oracle.allow_any_arrival(ledger := expect(inputs), times)
        return ledger

    events_first = sorted(arrived, key=lambda entry: entry.topic is Topic.OUTCOMES)
    outcomes_first = sorted(arrived, key=lambda entry: entry.topic is Topic.EVENTS)
    assert oracle.compare(expect(events_first), expect(outcomes_first))
    assert oracle.compare(outcome(events_first), outcome(outcomes_first)) == []
    late = outcome([entry._replace(stamp=entry.stamp + 5000) for entry in events_first])
    wrong = [each for each in oracle.compare(outcome(events_first), late) if each.kind == "trials"]
    assert any("observed_at" in each.detail for each in wrong)


def test_across_an_upgrade_an_event_or_a_cue_that_comes_twice_shows(entries, expected):
    everyone = set(oracle.arrivals(entries))
    event = next(
        e
        for e in entries
        if e.topic is Topic.EVENTS and b'"goal"' in (e.value or b"") and b"event_id" not in e.value
    )
    sides = (upgrade.comparable(each, everyone) for each in (expected, expect([*entries, event])))
    assert {"final states", "report totals"} <= {each.kind for each in oracle.compare(*sides)}

    assert upgrade.repeated_cues(expected) == []
    cue = next(item for items in expected.values() for item in items if item.kind == "cues")
    found = oracle.Ledger()
    found.update(old=[cue], new=[cue._replace(content=cue.content | {"cue_id": "another"})])
    assert [each[:2] for each in upgrade.repeated_cues(found)] == [("repeated", "cues")]


def test_an_act_without_a_guard_passes_only_if_the_oracle_catches_it():
    act = plans.UNGUARDED[0]
    caught = [oracle.Difference(act.symptom, "cues", "")]
    assert Result(act).problems
    assert Result(act, differences=caught, trouble="stalled").problems
    assert not Result(act, differences=caught).problems


def test_an_act_that_compared_nothing_fails():
    assert Result(plans.Act("empty", 1, [])).problems


def test_the_full_campaign_has_500_faults_of_every_kind_and_a_kill_at_every_stage():
    acts = [act for seed in plans.SEEDS for act in plans.full(Random(seed))]
    struck = [fault for act in acts for fault in act.faults]
    assert len(plans.SEEDS) >= 5
    assert len(struck) >= 500
    assert {*faults.QUOTAS, *changes.CLOCKS, *changes.UPGRADES} <= set(struck)
    assert not any(act.backdated for act in acts if {*act.faults} & {*changes.CLOCKS})
    assert not any(act.from_release for act in plans.short(Random(1)))
    assert {f for f in vars(faults).values() if isinstance(f, faults.Fault)} <= set(struck)
    kills = {fault.variant for fault in struck if fault.kind.startswith("kill -9")}
    assert {f"after {stage}" for stage in (*COMMIT_STAGES, *RESTORE_STAGES)} <= kills
