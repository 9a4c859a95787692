import pytest

from tests.cli.support import MUTE, calm, parsed, stuck
from tests.formats.support import lines, save

LABELS = "task_id,group,outcome\na,[b]web,failure\nb,[b]web,failure\nc,ops,success\nz,ops,success\n"
EVALUATE = ("evaluate", "runs", "--labels", "labels")


@pytest.fixture(autouse=True)
def files(tmp_path):
    save(tmp_path, lines(*stuck("a"), *calm("b"), *calm("c"), *stuck("unlabelled")), "runs")
    save(tmp_path, LABELS, "labels")
    save(tmp_path, MUTE, "mute")


def test_the_tables_count_by_group_and_by_rule_and_say_what_was_left_out(cli):
    status, out, err = cli(*EVALUATE)
    shown = " ".join(out.split())
    assert status == 0
    assert "[b]web 1 of 2 4 (100%) 0 of 0 - 1" in shown
    assert "repeated-failure 1 of 2 4 (100%) 0 of 1 - 1" in shown
    assert "1 run with no label, such as unlabelled" in err
    assert "1 label with no run, such as z" in err


def test_two_policies_show_what_would_change(cli):
    both = (*EVALUATE, "--policy", "default", "--policy", "mute")
    shown = " ".join(cli(*both).out.split())
    assert "would be 0 of 2" in shown
    assert "No longer cued: 1 failed run a repeated-failure at 4 -> silence" in shown

    [result] = parsed(cli(*both, "--json").out)
    assert [policy["total"]["failed"]["cued"] for policy in result["policies"]] == [1, 0]
    [change] = result["changes"]
    assert (change["before"]["cues"], change["after"]["cues"]) == ([["repeated-failure", 4]], [])


def test_a_bad_row_is_reported_and_the_rest_is_counted(cli, tmp_path):
    save(tmp_path, LABELS + "d,ops,maybe\n", "labels")
    status, out, err = cli(*EVALUATE, "--json")
    assert (status, parsed(out)[0]["policies"][0]["total"]["failed"]["runs"]) == (1, 2)
    assert err.startswith("inner-speech: labels: line 6:")


def test_labels_for_other_runs_are_an_error_that_shows_both_ids(cli, tmp_path):
    save(tmp_path, "task_id,outcome\nother,failure\n", "labels")
    status, out, err = cli(*EVALUATE)
    assert (status, out) == (1, "")
    assert "such as a, and labels has ids such as other" in err
