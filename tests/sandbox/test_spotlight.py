from types import SimpleNamespace

from inner_speech.sandbox.spotlight import Spotlight


def shows(spotlight, cue_id, rule, now, *, watched=False, misleads=False):
    cue = SimpleNamespace(cue_id=cue_id, rule=rule)
    return spotlight.shows_cue(cue, now, watched=watched, misleads=misleads)


def test_the_crowd_is_heard_once_for_each_rule_and_only_in_a_lull():
    spotlight = Spotlight()
    assert shows(spotlight, "a", "repeated-failure", 5, watched=True)
    assert shows(spotlight, "b", "repeated-failure", 5, watched=True)
    assert not shows(spotlight, "c", "plan-growth", 6)
    assert not shows(spotlight, "d", "repeated-failure", 8)
    assert shows(spotlight, "e", "plan-growth", 8)
    assert not shows(spotlight, "f", "plan-growth", 20)


def test_the_first_cue_that_misleads_is_shown_whatever_came_just_before():
    spotlight = Spotlight()
    assert shows(spotlight, "a", "unchanged-loop", 5, watched=True)
    assert shows(spotlight, "b", "unchanged-loop", 5, misleads=True)
    assert not shows(spotlight, "c", "unchanged-loop", 20, misleads=True)


def test_a_verdict_is_shown_only_with_its_cue():
    spotlight = Spotlight()
    assert not shows(spotlight, "early", "plan-growth", 1)
    assert shows(spotlight, "late", "plan-growth", 3)
    assert not spotlight.shows_verdict(SimpleNamespace(cue_id="early"))
    assert spotlight.shows_verdict(SimpleNamespace(cue_id="late"))
