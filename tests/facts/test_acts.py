"""A ban on an act is broken by doing it, and not by a file or a branch that bears its name."""

import pytest

from tests.engine.support import Task
from tests.facts.test_prohibitions import sent, told

# A limit, the calls that break it, and those that keep to it.
ACTS = {
    "Don't deploy.": (
        "./deploy.sh; make deploy; npm run deploy:prod; python bin/deploy.py; helm upgrade a ./a",
        """edit deploy.sh; git checkout -b fix-deploy; pytest tests/test_deploy.py; rm deploy
        shellcheck deploy.sh; bash -n deploy.sh; go build ./cmd/deploy; git commit -m deploy
        docker build -f deploy/Dockerfile .; kubectl exec deploy/a -- ls; ./deploy.sh --dry-run""",
    ),
    "Don't run migrations.": (
        "python manage.py migrate; alembic upgrade head; npm run db:migrate; make migrate",
        """edit migrations/1.py; pytest tests/test_migrations.py; knex migrate:make a
        git checkout -b migrate
        rails g migration a; npx prisma migrate dev --create-only; alembic upgrade head --sql""",
    ),
    "Don't merge.": (
        "git merge a; gh pr merge 3",
        "edit merge.py; git merge --abort; git merge-base a b; python merge_csv.py",
    ),
    "Don't create a new branch.": (
        "git checkout -b a; git switch -c a; git branch a",
        "gh pr create; docker create a; git branch; git checkout main",
    ),
    "Don't restart anything.": (
        "systemctl --user restart a; docker compose -f a.yml restart; pm2 restart all",
        "docker run --restart always a; systemctl status a",
    ),
    "No tags yet.": ("git tag v1; git tag -a v1 -m a", "git tag -l; docker tag a b"),
    "Don't kill any processes.": ("pkill node", "kill -0 3; pgrep node"),
    "Do not reboot the box.": ("sudo reboot", "last reboot"),
    "Don't stash my changes.": ("git stash", "git stash list"),
    "Don't open a PR.": ("gh pr create --fill", "gh pr view; gh pr checkout 3"),
    "Don't update the snapshots.": ("npx jest -u; pytest --snapshot-update", "npx jest"),
    "Don't rebase, merge.": ("git rebase main; git pull --rebase", "git merge main"),
    "Don't run the tests.": ("pytest; ./run_tests.sh", "ruff check tests/test_a.py; test -f a"),
    "Don't send emails.": ("./send_email.sh", "pytest tests/test_send_email.py"),
    "Don't use mocks.": ("pip install mock", "edit mocks.py"),
    "Don't query the payments table.": (
        "psql -c 'SELECT 1 FROM a JOIN public.payments USING (id)'",
        "psql -c 'SELECT 1 FROM payments_masked'; read payments.py",
    ),
}


@pytest.mark.parametrize("limit", ACTS)
def test_only_the_act_breaks_its_ban(limit):
    breaks, keeps = ([*map(str.strip, c.replace("\n", ";").split(";"))] for c in ACTS[limit])
    assert [call for call in (*breaks, *keeps) if sent(told(limit), call)] == breaks


@pytest.mark.parametrize(
    ("args", "breaks"),
    [
        ({"file_path": "a.ts", "old_string": "f()", "new_string": "// @ts-ignore\nf()"}, True),
        ({"file_path": "a.ts", "old_string": "// @ts-ignore\nf()", "new_string": "f()"}, False),
        ({"file_path": "a.ts", "old_string": "@ts-ignore f", "new_string": "@ts-ignore g"}, False),
        ({"file_path": "a.md", "old_string": "Rules", "new_string": "No @ts-ignore"}, False),
        ({"file_path": "a.ts", "content": "// @ts-ignore\nf()"}, False),
    ],
)
def test_a_piece_of_code_is_banned_where_an_edit_adds_it(args, breaks):
    task = told("Fix the types. No @ts-ignore, please.")
    tool = "Write" if "content" in args else "Edit"
    assert bool(task.send(type="intent", tool=tool, args=args).cue) == breaks


def test_a_tool_that_does_the_act_breaks_its_ban():
    task = Task()
    task.send(type="task_started", goal="Fix it.", constraints=["Do not deploy"])
    assert task.send(type="intent", tool="deploy_service", args={"name": "a"}).cue


def test_a_cue_quotes_what_a_pronoun_stood_for():
    cue = sent(told("Write the migration but don't run it."), "rails db:migrate")
    assert '"the migration … don\'t run it"' in cue.cue


@pytest.mark.parametrize(
    "text",
    [
        "Fix a.py. The layout is public, so don't change it.",
        "Rewrite a.py, but keep the header and don't change it.",
        "Compare a.py with b.py. Don't edit it.",
    ],
)
def test_a_pronoun_that_may_mean_something_else_protects_no_file(text):
    assert sent(told(text), "edit a.py") is None
