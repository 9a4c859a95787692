from dataclasses import replace

from inner_speech.analysis.evaluation import ChangedRun, Count, LabelledRun, changes, match, report
from inner_speech.analysis.labels import Label, Labels


def run(task_id, group, failed, events, *cues):
    return LabelledRun("default", task_id, group, failed, events, cues)


RUNS = [
    run("a", "web", True, 10, ("loop", 2), ("loop", 5), ("claim", 9)),
    run("b", "web", True, 8, ("claim", 8)),
    run("c", "web", False, 4),
    run("d", "ops", True, 6),
    run("e", "ops", False, 4, ("loop", 1)),
]


def test_a_run_counts_once_and_its_first_cue_says_how_early():
    result = report(RUNS, ["loop", "claim", "idle"])
    assert result.total.failed == Count(3, 2, 4, 5, 0.6)
    assert result.total.successful == Count(2, 1, 1, 1, 0.25)
    assert result.groups["ops"].failed == Count(1, 0, 0, None, None)
    assert result.rules["loop"].failed == Count(3, 1, 2, 2, 0.2)
    assert result.rules["claim"].failed == Count(3, 2, 2, 8.5, 0.95)
    assert result.rules["idle"].failed.cued == 0
    assert result.rules_by_group["web"]["loop"].successful == Count(1, 0, 0, None, None)


def test_only_runs_whose_cues_differ_are_changes():
    later = replace(RUNS[4], cues=(("loop", 2),))
    assert changes(RUNS, [*RUNS[:4], later]) == [ChangedRun(RUNS[4], later)]


def test_a_label_finds_its_task_by_id_fleet_or_file():
    bad, good = Label(True, ""), Label(False, "")
    runs = {
        ("", "a"): bad,
        ("eu", "a"): good,
        ("", "monday"): good,
        ("", "s1"): bad,
        ("", "x"): bad,
    }
    tasks = [("us", "a"), ("eu", "a"), ("us", "chat-1f"), ("us", "s1-9c"), ("us", "x-2")]
    origins = {"chat-1f": "logs/monday.json.gz", "s1-9c": "logs/trajectory.json"}
    labelled, unused = match(tasks, Labels(runs, []), origins)
    assert labelled == dict(zip(tasks, [bad, good, good, bad], strict=False))
    assert unused == ["x"]
