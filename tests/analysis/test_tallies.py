import pytest

from inner_speech.analysis.tallies import FLEETS, Counts, RunningTally, read_tally, writer_of
from inner_speech.protocol import BadRecord

QUIET = Counts({("ops", "events", "", "no-trigger"): 2})
GOLDEN = b'{"format":1,"minute":120,"counts":[["ops","events","","no-trigger",4]]}'


def test_a_minute_is_one_key_with_a_running_total():
    running = RunningTally(3)
    (first, _), (second, value) = running.add(QUIET, 120), running.add(QUIET, 179.9)
    assert (first, value, writer_of(first)) == (second, GOLDEN, b"3")
    assert read_tally(GOLDEN).counts == [("ops", "events", "", "no-trigger", 4)]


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
    [None, b"\xff", GOLDEN.replace(b'"format":1', b'"format":2'), GOLDEN.replace(b"4", b"-4")],
)
def test_what_is_no_tally_of_ours_is_refused(value):
    with pytest.raises(BadRecord):
        read_tally(value)
