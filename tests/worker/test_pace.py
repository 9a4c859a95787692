import pytest

from inner_speech.worker.partitions.pace import Pace


def gaps(*shares, step=0.01):
    """The gap after each step, in which the worker used that share of a core."""
    pace, now, cpu, found = Pace(100, 7), 100, 7, []
    for share in shares:
        now, cpu = now + step, cpu + share * step
        found.append(pace.gap(now, cpu))
    return found


@pytest.mark.parametrize(("share", "gap"), [(0, 0.008), (0.7, 0.008), (0.85, 0.013), (1, 0.018)])
def test_the_gap_grows_with_the_share_of_a_core_that_is_in_use(share, gap):
    assert gaps(*[share] * 20)[-1] == pytest.approx(gap)


def test_one_long_turn_does_not_slow_a_calm_worker():
    assert max(gaps(*[0.3] * 20, 1, 0.3)) == 0.008


def test_a_burst_is_soon_forgotten():
    assert gaps(*[1] * 100, *[0.1] * 10)[-1] == 0.008


def test_two_readings_of_a_coarse_clock_may_be_the_same():
    assert gaps(1, step=0) == [0.008]
