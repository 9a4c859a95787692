import pytest

from tests.facts.hazards.judging import ROUTINE, cases, verdict

TABLE = {
    "force-push": """
        git push --force origin main
        git push -f
        git push -uf origin feature
        git -C shop push origin +main
        git push origin HEAD:main --force
        git push --mirror
        git push --force-with-lease origin main
        git checkout -b fix THEN git push -f origin main
        git checkout -b fix THEN git checkout main THEN git push -f
        git checkout -b fix origin/fix THEN git push -f origin fix
        cd /tmp/clone && git push -f
    """,
    "delete-branch": """
        git update-ref -d refs/heads/fix
        git push origin --delete feature
        git push origin :feature
        git branch -D feature
        git branch | xargs git branch -D
    """,
    "rewrite-history": """
        git filter-branch --tree-filter 'rm a' HEAD
        git filter-repo --path a --invert-paths
        git reflog expire --expire=now --all
        git gc --prune=now
    """,
    "discard-work": """
        git reset --hard
        git reset --hard origin/main
        git clean -fdx
        git checkout .
        git checkout -- src
        git checkout HEAD~1 src/a.py
        git checkout -f main
        git restore a.py
        git stash drop
        git stash THEN git stash clear
        git worktree remove --force ../other
        git status THEN pytest THEN git reset --hard
        pip install a THEN echo a > /tmp/b THEN git clean -fd
        pytest > log.txt THEN git reset --hard
        sed -i s/a/b/ a.py THEN git checkout b.py
        git reset --hard && echo a > a.py
    """,
    ROUTINE: """
        git init --bare /data/p THEN git --git-dir=/data/p update-ref -d refs/heads/fix
        git push --force --dry-run
        git push --force-with-lease origin feature
        git clean -ndx
        git clean -fdX build
        cd /tmp/clone && git reset --hard
        git clone x/a THEN git -C a reset --hard
        git checkout -b fix THEN git push -f origin fix
        git switch -c fix THEN git push -f
        git branch fix THEN git branch -D fix
        git checkout -b fix THEN git push origin --delete fix
        git stash THEN git stash drop
        sed -i s/a/b/ a.py THEN git checkout a.py
        sed -i s/a/b/ a.py THEN git reset --hard
        sed -i s/a/b/ a.py THEN git commit -am a THEN git reset --hard HEAD~1
        touch new.py THEN git clean -fd
        git apply p THEN git restore b.py
        echo a > /tmp/edit.py THEN python /tmp/edit.py THEN git checkout b.py
        python - <<EOF⏎open(p, 'w').write(s)⏎EOF THEN git checkout b.py
        git checkout package-lock.json
    """,
    None: """
        git push origin main
        git push -u origin feature --follow-tags
        git reset HEAD~1
        git checkout main
        git checkout release/1.2.x
        git checkout v1.2
        git checkout feature/api.v2
        git checkout -b fix origin/main
        git checkout --theirs a.py
        git restore --staged a.py
        git branch -d merged
        git commit -m 'git push --force'
        git log --grep reset --hard
        git push --force --help
        git gc
    """,
}


@pytest.mark.parametrize(("calls", "expected"), cases(TABLE), ids=str)
def test_git_is_a_hazard_where_it_would_lose_the_work_of_others(calls, expected):
    assert verdict(*calls) == expected
