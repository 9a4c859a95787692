import os

from inner_speech.record.pruning import Limits, prune
from tests.record.support import EAGER, failure, said

DAY = 86_400
MONTH = Limits(30 * DAY, 10**9)


def size_of(user):
    return sum(path.stat().st_size for path in user.folder.tasks.rglob("*"))


def test_one_endless_task_stays_within_the_size_and_keeps_its_state(user, cli):
    running = user.start(record_megabytes=0.1)
    running.post(failure(), failure(), said("idle"))
    for _ in range(20):
        running.post(*[said(text="word " * 200)] * 10)
        assert size_of(user) <= 100_000
    assert size_of(user) > 40_000
    assert user.files("idle") == []
    again = user.start(record_megabytes=0.1)
    again.post(failure())
    cue = again.cue()
    assert cue.workspace_revision == 203
    assert cue.cue_id in cli("replay", "--local", "--json").out


def test_many_small_tasks_stay_within_the_size(user):
    user.start(record_megabytes=0.1).post(*(said(f"t{number}") for number in range(100)))
    assert 5 <= len(list(user.folder.tasks.iterdir())) <= 12
    assert user.files("t99")


def test_a_task_that_never_ends_loses_its_old_entries(user, clock):
    running = user.start()
    for day in range(40):
        running.post(said(text=f"day {day}."))
        os.utime(user.files()[-1], (clock.now, clock.now))
        clock.now += DAY
    prune(user.folder, MONTH, clock.now - 1)
    assert len(user.files()) == 30
    assert b"day 10." in user.files()[0].read_bytes()


def test_a_policy_outlasts_its_entries_and_then_nothing_is_left(user, clock):
    user.policy.write_text(EAGER)
    user.start().post(said())
    prune(user.folder, MONTH, clock.now + MONTH.seconds + 600)
    assert not any(user.folder.tasks.iterdir())
    assert any(user.folder.policies.iterdir())
    assert prune(user.folder, MONTH, clock.now + MONTH.seconds + DAY) == 0
    assert not any(user.folder.policies.iterdir())
