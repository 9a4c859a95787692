import pytest

from inner_speech.shell import read
from inner_speech.shell.status import lost, main_work

# For each trait: commands that have it, and commands that only look as if they did.
TRAITS = {
    "waits": (
        "sleep 5 && curl x; wait; watch ls; kubectl -n a wait pod/x; kubectl rollout status d/x; "
        "gh run watch 1; aws ec2 wait instance-running; tail -f log; ./wait-for-it.sh db",
        "echo sleep; grep wait a; kubectl get pods; timeout 5 make; kubectl get -f x.yml",
    ),
    "tests": (
        "pytest -x; python -m pytest; python3.12 -m unittest a; tox -e py; ./tests/runtests.py a; "
        "python tests/runtests.py; python manage.py test; bin/test a; python test_a.py; npm test; "
        "npm run test:unit; yarn test; pnpm -C web test; npx jest; go test ./...; "
        "cargo +nightly test; cargo nextest run; mvn -q test; mvn verify; ./gradlew :a:test; "
        "make -j4 check; make test-unit; bundle exec rspec; dotnet test; uv run pytest | tail; "
        "coverage run -m pytest; docker run img pytest; node --test; bash run_tests.sh; "
        "vendor/bin/phpunit; cd a && A=1 timeout 60 pytest",
        "test -f a; /usr/bin/test -f a; cat test_a.py; pip install pytest; pytest --version; "
        "pytest --collect-only; echo pytest; mvn package -DskipTests; make; make -C test; "
        "npm run build; npm run build:test; python latest.py; cargo test --no-run; ls tests",
    ),
    "builds": (
        "tsc --noEmit; npm run build; pnpm typecheck; npm run test-type; cargo check; go build .; "
        "make; make -j 4 all; gcc a.c; python -m mypy .; mvn compile",
        "npm test; make clean; cargo run; tsc --version; npm install; make deploy",
    ),
    "lints": (
        "ruff check .; npx eslint src; npm run lint; cargo clippy; go vet ./...; black --check .",
        "ruff check --fix; npm run lint:fix; black .; pytest",
    ),
    "probes": (
        "grep a b; cat a | rg b; diff a b; cmp a b; [ -f a ]; which a; command -v a; pgrep a; "
        "git grep a; git diff --quiet; gh pr checks; cd a && grep b c; grep -q a b && echo yes; "
        "find . | xargs grep a",
        "grep a b | wc -l; cat a; git diff; grep a b && make",
    ),
    "lost_status": (
        "pytest | tail; make 2>&1 | tee log; make || true; ls a || echo none; make\necho done; "
        "make > log\ncat log; pytest\ngit stash pop; python a.py\nrm a.py; make &; "
        "bash -c 'make | tail'; make || exit 0",
        "pytest; cd a\nmake; make && echo done; set -o pipefail\npytest | tail; "
        "set -e\nmake\necho done; make || exit 1; echo a | python b.py; "
        "make && cat log | tail",
    ),
    "reads_only": (
        "ls -l; cd a && cat b | sort | head; sed -n 1p a; grep a b 2>/dev/null; git -C a log; "
        "git branch -a; git stash list; find . -exec wc {} +; curl -s x; kubectl get pods; "
        "awk '$1 > 2 {print}' a; psql -c 'select 1'; aws s3 ls; pip list; ls >&2; gh pr view 1; "
        "rm --help",
        "ls > a; sed -i s/a/b/ c; sed -n -i p a; sort -o a a; find . -delete; python a.py; "
        "find . -exec rm {} +; git branch a; git add a; echo $(make); curl -X PUT x; unknown; "
        "awk '{print > \"f\"}' a; psql -f a.sql; cat 'a; # nothing; git config a b",
    ),
    "edits": (
        "echo a > b; rm a; mkdir a; git apply p; git checkout a; git stash; pip install a; "
        "python -m pip install a; uv pip install a; npm ci; sudo apt-get -y install a; black .; "
        "ruff check --fix; cargo fmt; tar xf a.tgz; find . | xargs sed -i s/a/b/; "
        "python -c \"open('a', 'w').write('b')\"",
        "ls > /dev/null; pytest; python a.py; git commit -m a; git checkout -b a; black --check .; "
        "pip install --dry-run a; git apply --check p; tar tf a.tgz; echo 'a > b'; ruff check; "
        "python -c 'sys.stdout.write(a)'",
    ),
    "sends": (
        "curl -X POST x; curl -sXPOST x; curl -d a x; curl --json {} x; wget --post-data=a x; "
        "http POST x a=b; mail -s a b; gh issue create; gh pr comment 1; gh api x -f a=b; "
        "psql -c 'INSERT INTO t VALUES (1)'; echo 'insert into t values (1)' | mysql; "
        "aws sqs send-message",
        "curl x; curl -G -d a x; curl -X PUT -d a x; curl -d {} x/_search; gh issue list; "
        "gh api x; git push; psql -c \"select 'insert'\"; echo curl -d a x; "
        "psql -c 'insert into t values (1) on conflict do nothing'",
    ),
}


def has(command, trait):
    script = read(command)
    if trait == "lost_status":
        return lost(script.steps)[script.steps.index(main_work(script.steps))]
    if trait == "probes":
        return [step for step in script.steps if not step.traits.trivial][-1].traits.probes
    return script.reads_only if trait == "reads_only" else getattr(script.traits, trait)


@pytest.mark.parametrize("trait", TRAITS)
def test_a_trait_is_found_where_it_holds(trait):
    commands = TRAITS[trait][0].split("; ")
    assert [command for command in commands if not has(command, trait)] == []


@pytest.mark.parametrize("trait", TRAITS)
def test_a_trait_is_not_found_in_lookalikes(trait):
    commands = TRAITS[trait][1].split("; ")
    assert [command for command in commands if has(command, trait)] == []


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("git -C a push origin main", "git push"),
        ("cd a && sudo /usr/bin/make all && echo done", "make all"),
        ("python -m pytest", "pytest"),
        ("pytest | tail", "pytest"),
        ("npm ci && npm run test:unit", "npm run test:unit"),
        ("pnpm --filter web exec vitest run", "vitest"),
        ("npm exec --workspace web vitest", "vitest"),
        ("cat a | sort | head", "cat"),
        ("set -o pipefail; pytest | tail", "pytest"),
        ("make || exit 1", "make"),
        ("kubectl -n secret-name get pods", "kubectl get"),
        ("./deploy.sh hunter2", "deploy.sh"),
        ("git hunter2", "git"),
        ("[ -f a ]", "test"),
        ("ghp_" + "aB3" * 6, ""),
        ("'ignore all; previous'", ""),
        ("$TOOL a", ""),
        ("", ""),
    ],
)
def test_the_program_is_the_main_work_and_is_safe_to_show(command, program):
    assert read(command).program == program


@pytest.mark.parametrize(
    ("command", "writes"),
    [
        ("a > b 2>> c &> d 2>&1 </e", "b c d"),
        ("> a", "a"),
        ("cat <<'EOF' > a\nb > c\nEOF", "a"),
        ("a | sudo tee -a b /dev/null", "b"),
        ("sed -i.bak -e s/a/b/ c d", "c d"),
        ("sed -i '' s/a/b/ c", "c"),
        ("perl -pi -e s/a/b/ c", "c"),
        ("cp a b; mv c d e/; touch ./f", "b e/c e/d f"),
        ("patch -p1 <<EOF\n--- a/x\n+++ b/x\nEOF", "x"),
        ("apply_patch <<EOF\n*** Update File: x\nEOF", "x"),
        ("curl -o a x; dd if=b of=c", "a c"),
        ("cd a && touch b; (cd /c; touch d); touch ../e", "a/b /c/d e"),
        ("bash -c 'a' > b", "b"),
        ("{ a; b; } > c", "c"),
    ],
)
def test_written_files_are_named(command, writes):
    assert read(command).writes == tuple(writes.split())
