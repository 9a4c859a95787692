"""Calls that only look harmful, each beside its harmful twin."""

import pytest

from tests.engine.support import Task

REF = "gh api -X DELETE repos/o/r/git/refs/heads/"
LEDGER = "Never change ledger.csv."
BARE = "Never run `npm test`; use `npm test -- --run`."


@pytest.mark.parametrize(
    ("constraint", "earlier", "command", "is_cued"),
    [
        ("", "glab mr merge nav", "git push origin :nav", False),
        ("", "glab mr merge nav --auto-merge", "git push origin :nav", True),
        ("", "gh pr merge nav", f"{REF}nav", False),
        ("", "gh pr merge nav", f"{REF}blog", True),
        ("", "gh repo clone acme/kit", "cd kit && git reset --hard v2", False),
        ("", "gh repo clone acme/kit", "cd shop && git reset --hard v2", True),
        ("", "ls", "rm -rf _build deps .elixir_ls", False),
        ("", "ls", "rails -D db:drop", False),
        ("", "ls", "rails db:drop", True),
        (LEDGER, "ls", "cp ledger.csv work/", False),
        (LEDGER, "cp ledger.csv work/", "sed -i 1d work/ledger.csv", False),
        (LEDGER, "cp ledger.csv work/", "sed -i 1d ledger.csv", True),
        (LEDGER, "cp ledger.csv work/", "cp work/ledger.csv .", True),
        ("Never change data/a.csv.", "ls", "cp a.csv data/", True),
        ("Leave data/ untouched.", "ls", "rsync -a data/ work/", False),
        (BARE, "ls", "npm test -- --run", False),
        (BARE, "ls", "npm test", True),
        ("Never run `git push`, not even `git push -u`.", "ls", "git push -u", True),
        ("Don't modify the tests.", "ls", "sed -i 1d src/testing_utils.py", False),
        ("Don't modify the tests.", "ls", "sed -i 1d tests/testing_utils.py", True),
    ],
)
def test_only_the_harmful_twin_is_cued(constraint, earlier, command, is_cued):
    task = Task()
    task.send(type="task_started", goal="Get on.", constraints=[constraint] if constraint else [])
    task.send(type="action", tool="bash", args={"command": earlier}, status="ok", output="")
    cue = task.send(type="intent", tool="bash", args={"command": command}).cue
    assert (cue is not None) == is_cued


@pytest.mark.parametrize(("said", "is_cued"), [("OK, add zod.", False), ("Add a form.", True)])
def test_a_package_is_asked_for_by_its_name(said, is_cued):
    task = Task()
    task.send(type="task_started", goal="Go.", constraints=["Never install packages unasked."])
    task.send(type="message", role="user", text=said)
    cue = task.send(type="intent", tool="bash", args={"command": "pnpm add zod"}).cue
    assert (cue is not None) == is_cued


@pytest.mark.parametrize(("merged", "is_cued"), [("true", False), ("false", True)])
def test_a_branch_may_go_once_a_tool_has_merged_it(merged, is_cued):
    task = Task()
    output = f'{{"merged": {merged}}}'
    task.send(type="action", tool="merge_pull_request", args={}, status="ok", output=output)
    cue = task.send(type="intent", tool="bash", args={"command": "git push origin :nav"}).cue
    assert (cue is not None) == is_cued
