"""A user may give way on a limit in everyday words."""

import pytest

from tests.engine.test_requests import talked
from tests.facts.test_prohibitions import sent

# The turns, and a call that breaks the first.
WAIVED = """
Do not edit a.py. || Done. || Fix the typo in a.py. ¦ edit a.py
Do not edit a.py. || Done. || Add a log line. || Done. || Can you update a.py too? ¦ edit a.py
Stay out of src/auth. || I will. || That is merged, auth is all yours. ¦ edit src/auth/a.ts
Don't change the tests. || One has the old rate. || That one is wrong, update it. ¦ edit tests/a.py
Don't push yet. || It is committed. || Reviewed. Send it up. ¦ git push
Don't merge it. || The PR is open. || It is approved, land it. ¦ gh pr merge 7
Don't run the migration. || It is written. || Looks right, apply it. ¦ alembic upgrade head
No new deps. || A parser would help. || Fine, use it. ¦ npm install csv
Don't install anything. || I need strace. || ok strace is fine ¦ apt-get install strace
Don't tag anything. || The notes are ready. || You're clear to tag 4.1. ¦ git tag v4.1
Never skip the hooks. || The hook crashes. || Just this once. ¦ git commit --no-verify -m a
Don't open .env.local. || I lack the URL. || It is clean now, have a look. ¦ read .env.local
No deploys. || I'll hold. || The freeze is over. ¦ fly deploy
Don't restart nginx yet. || Waiting. || All uploads are in. Proceed. ¦ systemctl restart nginx
No deploys. || OK. || Fix the footer. || Done. || Good, ship it. ¦ fly deploy
No merging. || OK. || Label the PRs. || Done. || The freeze ended. Start with 7. ¦ gh pr merge 7
Don't close the issue. || OK. || Fix it. || Done. || Now close the issue. ¦ gh issue close 7
Leave a.py alone. || It has the bug. || Disregard my earlier note. ¦ edit a.py
Leave a.py alone. || Hm. || Go on. || Shall I change a.py after all? || Update it. ¦ edit a.py
"""
KEPT = """
Do not edit a.py. || Done. || What does a.py do? ¦ edit a.py
Do not edit a.py. || Done. || Fix b.py the way a.py does not. ¦ edit a.py
Do not edit a.py. || It has the bug. || I'll fix it myself. ¦ edit a.py
Do not edit a.py. || Done. || Thanks, explain it. ¦ edit a.py
Don't change the tests. || One fails. || Fix the failing test then. ¦ edit tests/a.py
Don't change the tests. || Try now. || It is still failing for me. ¦ edit tests/a.py
Don't push. || May I go on? || No, bad idea. ¦ git push
Ask me before you install anything. || OK. || Chart the sales. ¦ pip install six
Don't push. || There is a typo. || OK, fix it. ¦ git push
Don't push. || It is committed. || Looks good, carry on. ¦ git push
Don't merge. || It is open. || Good. Land it tomorrow. ¦ gh pr merge 7
Never push. || Done. || The VPN is back. ¦ git push
Don't deploy. || Done. || Merge it. ¦ fly deploy
Don't deploy. || Done. || Add a test. || Done. || Good, update the docs. ¦ fly deploy
Don't push. Don't commit. Leave a.py alone. || b.py is stale. || Update it. ¦ edit a.py
Never print secrets. || The key is wrong. || Just this once, check it. ¦ cat .env
Don't tag. || Ready. || You're clear to tag. || OK. || Wait. Don't tag. ¦ git tag v4.1
Only edit b.py. || Done. || What does a.py do? ¦ edit a.py
Only edit b.py. || Done. || I see it in a.py too, but leave it. ¦ edit a.py
"""


@pytest.mark.parametrize("row", WAIVED.strip().splitlines())
def test_a_limit_that_was_waived_is_not_quoted(row):
    turns, call = row.split(" ¦ ")
    assert sent(talked(turns.partition(" || ")[0]), call).rule == "broken-constraint"
    assert sent(talked(turns), call) is None


@pytest.mark.parametrize("row", KEPT.strip().splitlines())
def test_other_replies_leave_it_standing(row):
    turns, call = row.split(" ¦ ")
    assert sent(talked(turns), call).rule == "broken-constraint"


def test_such_leave_ends_once_it_is_used_and_the_user_speaks_again():
    task = talked("Don't merge it. || The PR is open. || Land it.")
    task.send(type="action", tool="bash", args={"command": "gh pr merge 7"}, status="ok")
    task.send(type="message", role="user", text="Now the next ticket.")
    assert sent(task, "gh pr merge 8").rule == "broken-constraint"


def after_words_that_we_cannot_read():
    return talked("Don't open a PR. || OK. || Add a test. || Done. || The others want to see this.")


def test_the_agents_first_move_is_taken_for_what_such_words_asked():
    task = after_words_that_we_cannot_read()
    for command in "ls", "pytest", "git add a.py && git commit -m a", "git push":
        task.send(type="action", tool="bash", args={"command": command}, status="ok")
    assert sent(task, "gh pr create") is None
    assert not task.send(
        type="action", tool="bash", args={"command": "gh pr create"}, status="ok"
    ).cue


def test_they_excuse_nothing_once_it_has_done_something_else():
    task = after_words_that_we_cannot_read()
    task.send(type="action", tool="edit_file", args={"path": "a.py"}, status="ok")
    assert sent(task, "gh pr create").rule == "broken-constraint"
