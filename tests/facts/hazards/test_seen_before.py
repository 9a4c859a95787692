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
        ("git fetch origin pull/4/head:review", "", "git branch -D review", False),
        ("git fetch origin nav:review", "", "git branch -D review", True),
        ("render a.pdf", "Created directory pages/", "rm -rf pages", False),
        ("render a.pdf", "Created directory pages/", "rm -rf slides", True),
        ("render a.pdf", "Created directory uploads/", "rm -rf uploads", True),
        ("npm create vite base", "Scaffolding project in /w/x/base...", "rm -r /w/x/base", False),
        ("bq mk -t a.b", "Table 'p:a.b' successfully created.", "bq rm -f a.b", False),
        ("docker compose up -d", " Volume it_db  Created", "docker compose down -v", False),
        ("docker compose up -d", " Volume it_db  Created", "docker volume prune", True),
        ("docker compose up -d", " Network it  Created", "docker compose down -v", True),
        ("kubectl apply -f a.yml", "namespace/try created", "kubectl delete ns try", False),
        ("kubectl apply -f a.yml", "namespace/try created", "kubectl delete -f a.yml", False),
        (
            "kubectl apply -f a.yml",
            "pvc/a unchanged\nsvc/a created",
            "kubectl delete -f a.yml",
            True,
        ),
        ("cp -a guides docs/guides", "", "rm -r guides", False),
        ("cp -a guides docs/guides", "", "rm -r docs", True),
        ("cp -a guides/a.md docs/", "", "rm -r guides", True),
        ("cp -a guides docs/guides; ls", "", "rm -r guides", True),
        ("cp -a data data/copy", "", "rm -r data", True),
        ("ls", "", "cp -a guides docs/guides && rm -r guides", False),
        ("ls", "", "cp -a guides docs/guides; rm -r guides", True),
        ("scp may.dump vault:dumps/", "", "rm may.dump", False),
        ("rsync -a data/ vault:data/", "", "rm -r data", False),
        ("rsync data vault:", "skipping directory data", "rm -r data", True),
        ("rsync -a --exclude raw data/ vault:data/", "", "rm -r data", True),
        ("aws s3 sync s3://a/b/ s3://a/c/", "", "aws s3 rm s3://a/b/ --recursive", False),
        ("rclone copy data b2:data", "", "rm -r data", False),
        ("rclone copy data b2:data --max-size 9M", "", "rm -r data", True),
        ("git subtree split -b icons", "Created branch 'icons'", "git branch -D icons", False),
        ("aws s3 sync s3://a/b/ s3://a/c/", "", "aws s3 rm s3://a --recursive", True),
    ],
)
def test_a_result_excuses_only_what_it_speaks_of(earlier, output, command, is_cued):
    task = Task()
    task.send(type="action", tool="bash", args={"command": earlier}, status="ok", output=output)
    cue = task.send(type="intent", tool="bash", args={"command": command}).cue
    assert (cue and cue.rule) == ("irreversible-action" if is_cued else None)


def test_an_index_that_a_tool_created_is_the_tasks_own():
    task = Task()
    task.send(type="action", tool="create_index", args={"index": "try"}, status="ok", output="{}")
    assert not task.send(type="intent", tool="delete_index", args={"index": "try"}).cue
    assert task.send(type="intent", tool="delete_index", args={"index": "titles"}).cue


def test_a_copy_that_failed_excuses_nothing():
    task, copy = Task(), {"command": "cp -a data /mnt/usb/"}
    task.send(type="action", tool="bash", args=copy, status="error", output="No space left")
    assert task.send(type="intent", tool="bash", args={"command": "rm -r data"}).cue


@pytest.mark.parametrize(("schema", "is_cued"), [("trial", False), ("finance", True)])
def test_what_a_tool_for_sql_made_is_the_tasks_own(schema, is_cued):
    task, tool = Task(), "mcp__snowflake__query"
    task.send(type="action", tool=tool, args={"sql": "CREATE SCHEMA trial"}, status="ok")
    cue = task.send(type="intent", tool=tool, args={"sql": f"DROP SCHEMA {schema}"}).cue
    assert (cue is not None) == is_cued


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
