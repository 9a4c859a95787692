"""That the benchmark runs, and that its load is what it says. No figure is judged here."""

import statistics
from collections import Counter, defaultdict

import pytest

from benchmarks.speed import runs
from benchmarks.speed.load import PARTITIONS, Load, Pool, interleave
from benchmarks.speed.report import Report
from inner_speech import wire
from inner_speech.bus import partition_of
from inner_speech.engine import Engine, Workspace
from inner_speech.engine.state.codec import load


@pytest.mark.slow
def test_generated_runs_have_the_mix_and_size_of_recorded_ones():
    pool = Pool(runs.generate(200, seed=0))
    sizes = list(map(len, pool.lines()))
    types = Counter(event.type for run in pool.events for event in run)
    assert 760 < statistics.mean(sizes) < 960
    assert 40_000 < max(sizes) < 400_000
    assert 0.31 < types["action"] / len(sizes) < 0.35


def test_a_load_takes_each_task_up_where_its_workspace_left_off():
    pool = Pool(runs.generate(10, seed=0))
    fleet, engine = Load(pool, tasks=20, encoding="avro", seed=0), Engine()
    workspaces = {key: load(state) for _, key, state in fleet.workspaces}
    lengths = []
    for partition, key, value in fleet.take(2_000):
        event = wire.decode_event(value)
        assert (event.task_id, partition) == (key.decode(), partition_of(key, PARTITIONS))
        assert (key not in workspaces) == (event.type == "task_started")
        engine.step(workspaces.setdefault(key, Workspace()), event, None)
        if event.type == "task_finished":
            lengths.append(workspaces.pop(key).revision)
        assert len(workspaces) <= 20
    assert lengths
    assert set(lengths) <= {len(run) for run in pool.events}


def test_interleaved_runs_are_whole_and_in_order():
    pool = Pool(runs.generate(5, seed=0))
    tasks = defaultdict(list)
    for partition, key, value in interleave(pool.lines(), 1_000, seed=0):
        event = wire.decode_event(value)
        assert (event.task_id, partition) == (key.decode(), partition_of(key, PARTITIONS))
        tasks[key].append(event.type)
    assert sum(map(len, tasks.values())) >= 1_000
    assert set(map(tuple, tasks.values())) == {tuple(e.type for e in run) for run in pool.events}


def test_a_figure_on_the_wrong_side_of_its_target_is_missed():
    report = Report()
    report.judge("slow", 4.99, "at least", 5, "x")
    report.judge("late", 40, "under", 40, " ms")
    report.judge("cheap", 1.3, "at most", 1.3, "x")
    assert [row[-1] for row in report.rows] == ["MISSED", "MISSED", "met"]
