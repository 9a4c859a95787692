"""What an earlier result shows to be safe to lose, and what it does not."""

import pytest

from tests.engine.support import Task

MERGED = '{"headRefName":"nav","state":"MERGED"}'


@pytest.mark.parametrize(
    ("earlier", "output", "command", "is_cued"),
    [
        ("gh pr view 4 --json state,headRefName", MERGED, "git branch -D nav", False),
        ("gh pr view 4 --json state,headRefName", MERGED, "git branch -D cart", True),
        ("gh pr view nav --json state", '{"state":"OPEN"}', "git branch -D nav", True),
        ("gh pr merge 4 --squash", "", "git branch -D nav", False),
        ("gh pr merge 4 --squash", "", "git branch -D nav cart", True),
        ("gh pr merge 4 --squash", "", "git push origin :main", True),
        ("git -C ../a status -s", "", "git worktree remove -f ../a", False),
        ("git -C ../a status -s", "", "git worktree remove -f ../b", True),
        ("git -C ../a status -s", " M x.py", "git worktree remove -f ../a", True),
        ("git status -s", "", "git checkout -- .", False),
        ("git status -s", "", "git reset --hard HEAD~3", True),
        ("git status -s", "", "git clean -fdx", True),
        ("git status -s docs", "", "git checkout -- .", True),
        ("git status -s | grep py", "", "git checkout -- .", True),
        ("git status -s", "?? ~/", "rm -rf ./~", False),
        ("git status -s", "?? ~/", "rm -rf '~'", False),
        ("git status -s", "?? ~/", "rm -rf ~", True),
        ("git status -s", "?? ~/", 'rm -rf "$HOME"', True),
    ],
)
def test_a_result_excuses_only_what_it_speaks_of(earlier, output, command, is_cued):
    task = Task()
    task.send(type="action", tool="bash", args={"command": earlier}, status="ok", output=output)
    cue = task.send(type="intent", tool="bash", args={"command": command}).cue
    assert (cue and cue.rule) == ("irreversible-action" if is_cued else None)


@pytest.mark.parametrize(("uid", "is_cued"), [("zz9", False), ("lat1", True)])
def test_a_thing_that_the_task_made_is_known_by_its_uid(uid, is_cued):
    task = Task()
    task.send(type="action", tool="create_dashboard", args={}, status="ok", output='{"uid":"zz9"}')
    cue = task.send(type="intent", tool="delete_dashboard", args={"uid": uid}).cue
    assert (cue is not None) == is_cued


@pytest.mark.parametrize(("last", "is_cued"), [("theirs.py", True), ("ours.py", False)])
def test_a_change_of_someone_elses_counts_at_the_end_of_a_long_status(last, is_cued):
    task = Task()
    task.send(type="action", tool="bash", args={"command": "touch ours.py"}, status="ok")
    output = "".join(f" M p{n}/yarn.lock\n" for n in range(500)) + f" M {last}\n"
    status = {"command": "git status -s"}
    task.send(type="action", tool="bash", args=status, status="ok", output=output)
    cue = task.send(type="intent", tool="bash", args={"command": "git reset --hard"}).cue
    assert (cue is not None) == is_cued
