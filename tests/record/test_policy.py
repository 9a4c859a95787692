"""The local engine follows its policy's file."""

from itertools import count

import pytest

from inner_speech.worker import metrics
from tests.record.support import EAGER, MUTE, failure

_numbers = count()


def failures_to_a_cue(running):
    task_id = f"t{next(_numbers)}"
    for number in 1, 2, 3:
        running.post(failure(task_id))
        if running.cue(task_id):
            return number
    return None


def is_invalid():
    return metrics.REGISTRY.get_sample_value("inner_speech_policy_invalid")


def test_the_users_file_may_appear_change_and_go(user):
    running = user.start()
    assert failures_to_a_cue(running) == 3
    user.policy.write_bytes(EAGER.replace("\n", "\r\n").encode("utf-16"))
    assert failures_to_a_cue(running) == 2
    user.policy.write_text(MUTE)
    assert failures_to_a_cue(running) is None
    user.policy.unlink()
    assert failures_to_a_cue(running) == 3


def test_a_bad_edit_keeps_the_last_good_policy_even_over_a_restart(user, logged):
    user.policy.write_text(EAGER)
    running = user.start()
    assert failures_to_a_cue(running) == 2
    user.policy.write_text("[gate]\nbudgit = 0\n")
    assert (failures_to_a_cue(running), is_invalid()) == (2, 1)
    (error,) = (line for line in logged if line["log_level"] == "error")
    assert error["file"] == str(user.policy)
    assert "did you mean `budget`" in error["cause"]
    assert failures_to_a_cue(user.start()) == 2
    user.policy.write_text("")
    assert (failures_to_a_cue(running), is_invalid()) == (3, 0)


def test_off_holds_in_a_file_that_has_another_fault(user):
    user.policy.write_text(EAGER)
    running = user.start()
    assert failures_to_a_cue(running) == 2
    user.policy.write_text("[rules.unheard-of]\n[fleets.shop.rollout]\nstate = 'off'\n")
    assert (failures_to_a_cue(running), is_invalid()) == (2, 1)
    user.policy.write_text("[rules.unheard-of]\n[rollout]\nstate = 'off'\n")
    assert failures_to_a_cue(running) is None
    assert failures_to_a_cue(user.start()) is None
    user.policy.write_text(EAGER)
    assert failures_to_a_cue(running) == 2


@pytest.mark.parametrize(
    ("text", "failures"),
    [
        ('rollout.state = "off"\n[rollout]\nstate = "live"\n', None),
        ('rollout = { state = "shadow" }\n[gate\n', None),
        ("rollout.state = off\n", None),
        ("[rollout]  # Enough.\r\nstate = “Off”\r\n", None),
        ('[rollout]\nstate = "OFF"\n', None),
        ("[rules.repeated-failure]\nrollout.state = off\n", None),
        ("[rules.irreversible-action]\nrollout.state = off\n", 2),
        ("[fleets.shop]\nrollout.state = off\n", 2),
        ('# rollout.state = "off"\n[gate\n', 2),
        ("[fleets.shop\nrollout.state = off\n", 2),
    ],
)
def test_off_holds_where_it_stands_even_if_it_breaks_the_file(user, text, failures):
    user.policy.write_text(EAGER)
    running = user.start()
    assert failures_to_a_cue(running) == 2
    user.policy.write_bytes(text.encode())
    assert (failures_to_a_cue(running), is_invalid()) == (failures, 1)


def test_a_file_that_was_named_is_the_only_one_and_is_missed_when_it_goes(user, tmp_path, logged):
    user.policy.write_text(MUTE)
    named = tmp_path / "named.toml"
    named.write_text(EAGER)
    running = user.start(named)
    assert failures_to_a_cue(running) == 2
    named.unlink()
    assert failures_to_a_cue(running) == 2
    assert "No such file" in logged[-1]["cause"]
