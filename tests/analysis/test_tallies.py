from pathlib import Path

import pytest

from inner_speech.analysis import tallies
from inner_speech.analysis.tallies import FLEETS, Counts, RunningTally, read_tally, writer_of
from inner_speech.protocol import BadRecord
from tests.engine.support import FAILURE, Task

QUIET = Counts({("ops", "events", "", "no-trigger"): 2})
GOLDEN = b'{"format":2,"minute":120,"counts":[["ops","events","","no-trigger",4]]}'
STORED = Path(__file__).with_name("golden")


def stored(version):
    return (STORED / f"tally.v{version}.json").read_bytes().rstrip()


def test_a_minute_is_one_key_with_a_running_total():
    running = RunningTally(3)
    (first, _), (second, value) = running.add(QUIET, 120), running.add(QUIET, 179.9)
    assert (first, value, writer_of(first)) == (second, GOLDEN, b"3")
    assert read_tally(GOLDEN).counts == [("ops", "events", "", "no-trigger", 4)]


def four_tasks():
    """The work that each golden tally counts."""
    counts, works = Counts(), FAILURE | {"status": "ok", "output": "done"}

    def send(task, record):
        decision = task.send(record, fleet="ops")
        tallies.count_decision(counts, "ops", decision)
        if not record["type"].startswith("cue_"):
            tallies.count_events(counts, "ops", decision.silence)
        return decision.cue

    for task, then, verdict in (
        (Task(), works, "misleading"),
        (Task(), works, None),
        (Task(), FAILURE, None),
        (Task('rollout.state = "shadow"'), works, None),
    ):
        if cue := [send(task, FAILURE) for _ in range(3)][-1]:
            send(task, {"type": "cue_delivered", "cue_id": cue.cue_id})
        send(task, then)
        send(task, {"type": "task_finished"})
        if verdict:
            send(task, {"type": "cue_outcome", "cue_id": cue.cue_id, "verdict": verdict})
    return counts


def test_recovery_is_stored_by_arm_and_never_as_a_verdict():
    assert RunningTally(0).add(four_tasks(), 1_772_366_400)[1] == stored(2)


def test_format_1_opens_with_all_but_the_baseline_that_it_never_had():
    old, new = read_tally(stored(1)), read_tally(stored(2))
    new.counts.remove(("ops", "recovered", "repeated-failure", "shadow", 1))
    assert old == new


def test_neither_a_restart_nor_a_clock_that_steps_back_overwrites_a_total():
    running = RunningTally(3)
    written = [running.add(QUIET, now) for now in (120, 180, 121)]
    written.append(RunningTally(3).add(QUIET, 121))
    assert len({key for key, _ in written}) == 4
    assert {read_tally(value).counts[0][4] for _, value in written} == {2}


def test_fleets_past_the_limit_share_a_name_and_are_still_counted():
    many = Counts({(f"f{number}", "events", "", ""): 1 for number in range(FLEETS + 50)})
    rows = read_tally(RunningTally(0).add(many, 0)[1]).counts
    assert (len(rows), rows[-1]) == (FLEETS + 1, ("(other)", "events", "", "", 50))


@pytest.mark.parametrize(
    "value",
    [None, b"\xff", GOLDEN.replace(b'"format":2', b'"format":3'), GOLDEN.replace(b"4", b"-4")],
)
def test_what_is_no_tally_of_ours_is_refused(value):
    with pytest.raises(BadRecord):
        read_tally(value)
