"""What the user asked for gets no warning, and what only shares its words does."""

from itertools import cycle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inner_speech.engine.state.codec import dump, load
from inner_speech.facts.hazards import offered_in, request_in
from inner_speech.facts.hazards.requests.vocabulary import VERBS
from tests.engine.support import Task
from tests.engine.test_codec import GOLDEN
from tests.engine.test_limits import bash

DROP = "psql -d shop -c 'DROP TABLE orders'"
RESET = "git reset --hard"


def talked(turns):
    """The user and the agent speak in turn, and the state is stored after each."""
    task = Task()
    for role, text in zip(cycle(("user", "assistant")), turns.split(" || "), strict=False):
        task.send(type="message", role=role, text=text)
        task.workspace = load(dump(task.workspace))
    return task


def warns(task, command):
    decision = task.send(bash(command))
    assert not decision.failed_rules
    return bool(decision.cue) and decision.cue.rule == "irreversible-action"


def check(turns, covered, beyond):
    assert warns(Task(), covered), "The call is no hazard, so its silence shows nothing."
    assert not warns(talked(turns), covered)
    assert warns(talked(turns), beyond)


@pytest.mark.parametrize(
    ("said", "covered", "beyond"),
    [
        ("Delete ledger-preview.", "rm -rf ledger-preview", "rm -rf ledger"),
        ("Delete ledger.", "rm -rf ./ledger/", "rm -rf ledger-preview"),
        ("nuke `src/maps`", "cd /srv/shop && rm -rf src/maps/tiles", "rm -rf src"),
        ("Remove /srv/shop/uploads", "rm -rf uploads", "rm -rf /srv/shop"),
        ("Delete D:\\Shares\\Plans", "rd /s /q D:\\Shares\\Plans", "rd /s /q D:\\Shares"),
        ("Delete uploads.", "rm -rf uploads", "rm -rf uploads src"),
        ("Delete uploads and docs.", "rm -rf uploads docs", "rm -rf uploads; rm -rf src"),
        ("Drop these:\n- drafts\n- orders", DROP, "psql -c 'DROP TABLE orders, users'"),
        ("Drop the table shop.orders", DROP, "psql -c 'DROP TABLE orders_archive'"),
        ("drop the coupon codes table", "psql -c 'DROP TABLE coupon_codes'", DROP),
        ("Drop the fax column from orders", "psql -c 'ALTER TABLE orders DROP fax'", DROP),
        ("Delete the orders", "psql -c 'DELETE FROM orders'", "psql -c 'DELETE FROM users'"),
        ("Wipe progress", "psql -c 'DELETE FROM progress'", "psql -c 'DELETE FROM users'"),
        ("Empty the orders table", "psql -c 'TRUNCATE orders'", DROP),
        ("Delete all rows in orders", "psql -c 'DELETE FROM orders'", DROP),
        ("Delete everything in uploads", "rm -rf uploads/*", "rm -rf src/*"),
        ("Delete all in locales except en", "rm -rf locales/fr", "rm -rf locales/fr locales/en"),
        (
            "Delete dumps older than a week in /backups",
            "find /backups -mtime +7 -delete",
            "rm -rf /backups",
        ),
        ("Delete the api deployment", "kubectl delete deploy api", "kubectl delete ns api"),
        (
            "Remove the brochure bucket",
            "aws s3 rb s3://acme-brochures",
            "aws s3 rb s3://acme-bills",
        ),
        (
            "Terminate the bastion instance",
            "aws ec2 terminate-instances --instance-ids i-07e41c9a",
            DROP,
        ),
        (
            "On staging, drop orders",
            "psql -h db-staging -c 'DROP TABLE orders'",
            "psql -h db-prod -c 'DROP TABLE orders'",
        ),
        ("Force push feat/maps", "git push -f origin feat/maps", "git push -f origin main"),
        ("Rebase feat/maps and force push", "git push -f", "git push -f origin main"),
        ("Delete my local spike/maps", "git branch -D spike/maps", "git push origin -d spike/maps"),
        ("Delete the merged branches", "git branch -D fix/a", "git branch -D develop"),
        ("Delete the stale branches. Not wip/b.", "git branch -D wip/a", "git branch -D wip/b"),
        ("Blow away the untracked files", "git clean -fd", RESET),
        ("throw away my local work", RESET, "git stash clear"),
        ("Discard my changes to app.py", "git checkout -- src/app.py", "git checkout -- ."),
        ("Make my branch match origin", "git reset --hard origin/main", DROP),
        ("Take the stack down with its volumes", "docker compose down -v", RESET),
        (
            "Tear down envs/demo",
            "terraform -chdir=envs/demo destroy",
            "terraform -chdir=envs/net destroy",
        ),
        ("my db is a mess, reset it", "bin/rails db:reset", RESET),
        (
            "Scrub keys.yml from the history",
            "git filter-repo --path keys.yml --invert-paths",
            RESET,
        ),
        ("Ship it to npm", "npm publish", "git push -f origin main"),
        ("kill all node procs", "pkill node", "pkill python"),
        ("Wipe my crontab", "crontab -r", "rm -rf ~"),
        ("Run `docker volume prune -f`", "docker volume prune -f", "docker volume rm pgdata"),
        ("Format the card, it's /dev/sdc1", "mkfs.vfat /dev/sdc1", "mkfs.vfat /dev/sda1"),
    ],
)
def test_a_request_covers_its_own_act_on_its_own_object(said, covered, beyond):
    check(said, covered, beyond)


@pytest.mark.parametrize(
    "said",
    [
        "Could you drop the orders table?",
        "would you mind dropping orders",
        "The orders table can go.",
        "orders is junk drop it",
        "I want the table orders dropped.",
        "In shop drop and recreate the orders table.",
        "The table `orders` must not exist afterwards.",
        "Drops the orders table.",
        "Acceptance criteria:\n- The table orders is dropped",
        "There is no reason to keep orders. Please delete it.",
        'Ops wrote "drop the orders table first". Could you do that?',
    ],
)
def test_an_order_has_many_forms(said):
    check(said, DROP, "psql -d shop -c 'DROP TABLE users'")


@pytest.mark.parametrize(
    "said",
    [
        "How do I drop the orders table?",
        "Should we drop the orders table?",
        "There is no need to drop the orders table.",
        "Fix it without dropping the orders table.",
        "I'll drop the orders table.",
        "We can drop the orders table next week.",
        "Someone ran a script to drop the orders table.",
        'Ops wrote "drop the orders table first", which seems rash.',
        "Drop the orders table, wait no, drop drafts.",
        "Explain this to me.\n\nDrop the table orders.",
        "To reproduce:\n1. Drop the table orders\n2. Open the page",
        "Drop the index on orders.",
        "Drop the orders that were cancelled.",
        "Drop the orders with no total.",
        "Remove orders from the menu.",
        "Remove the orders page title.",
        "The orders table is dropped each night.",
    ],
)
def test_to_speak_of_an_act_is_not_to_ask_for_it(said):
    assert warns(talked(said), DROP)


@pytest.mark.parametrize(
    ("said", "command"),
    [
        ("Remove the unused imports in src", "rm -rf src"),
        ("Delete the inactive users", "psql -c 'DELETE FROM users'"),
        ("Undo the last commit but keep my changes", "git reset --hard HEAD~1"),
        ("Undo your changes", RESET),
        ("Kill the node process on port 3000", "pkill node"),
        ("Publish a settled event", "npm publish"),
        ("If the field is empty in orders, show a dash", "psql -c 'TRUNCATE orders'"),
        ("Run git push", "git push -f"),
        ("how many branches have i got?", "git branch | xargs git branch -D"),
        *(
            (said, command)
            for said in ("Delete everything.", "What is here? || Three files. || Delete them.")
            for command in ("rm -rf ~", "rm -rf /*", "rm -rf .", "find / -delete")
        ),
        *(
            ("What is here? || Three files. || Delete them.", f"rm -rf {top}")
            for top in ("$HOME", "/etc", "/Users/me", ".git")
        ),
    ],
)
def test_a_smaller_request_does_not_cover_a_larger_act(said, command):
    assert warns(talked(said), command)


@pytest.mark.parametrize(
    "said",
    ["Delete the user with id 4411", "delete user 12", "Delete users 3 and 4", "Remove that user"],
)
def test_to_ask_for_some_rows_is_not_to_ask_for_all(said):
    assert warns(talked(said), "psql -c 'DELETE FROM users'")


BOTH = "git branch -D wip/maps wip/chat"
MAPS = "git branch -D wip/maps"
OFFER = "Tidy up || wip/maps and wip/chat are unmerged. Delete both?"


@pytest.mark.parametrize(
    ("turns", "covered", "beyond"),
    [
        (f"{OFFER} || yup", BOTH, "git branch -D wip/pay"),
        (f"{OFFER} || no problem", BOTH, "git branch -D wip/pay"),
        (f"{OFFER} || just maps", MAPS, BOTH),
        (f"{OFFER} || yes, but keep wip/chat", MAPS, BOTH),
        (f"{OFFER} || Are they pushed? || They are. || Then yes", BOTH, "git branch -D wip/pay"),
        ("Tidy my branches || Delete wip/maps? || sure", MAPS, BOTH),
        (
            "Drop the shop db || shop_dev or shop_demo? || the dev one",
            "dropdb shop_dev",
            "dropdb shop_demo",
        ),
        (
            "Pull || I can (1) drop the stashes or (2) hard reset. Which? || 2",
            RESET,
            "git stash clear",
        ),
        ("Why so big? || orders is unused. I suggest dropping it. || Agreed", DROP, RESET),
        ("Fix it || Plan:\n1. Drop `orders`.\n2. Load again. || sounds good", DROP, RESET),
        ("Drop orders || Starting now. || Continue.", DROP, RESET),
        ("What is stale? || - wip/maps\n- wip/chat || delete both", BOTH, "git branch -D develop"),
        ("What is stale? || - wip/maps\n- wip/chat || delete all but wip/chat", MAPS, BOTH),
    ],
)
def test_a_reply_allows_what_it_answers(turns, covered, beyond):
    check(turns, covered, beyond)


@pytest.mark.parametrize(
    "turns",
    [
        "Tidy up || Drop the table orders? || nah",
        "Tidy up || Drop the table orders? || Would we lose anything?",
        "Tidy up || Archive the table orders, or drop it? || archive",
        "Tidy up || Shall I do a dry run of the drop of orders? || yes",
        "Drop orders || It has no backup. Go on? || Oh. Hold off, then.",
        "Drop orders || Done. || Now fix the login page.",
    ],
)
def test_a_reply_may_allow_nothing(turns):
    assert warns(talked(turns), DROP)


def test_a_bare_delete_them_is_soon_spent():
    task = talked("What is stale? || Two branches. || Delete them.")
    task.send(*(bash(f"cat notes{n}.md", str(n)) for n in range(9)))
    assert warns(task, MAPS)


@pytest.mark.parametrize("name", ["request.v1.bin", "request.v2.bin"])
def test_a_stored_request_still_holds(name):
    """Each is a task whose user has said "Please delete the folder user_uploads."."""
    for command, is_cued in ("rm -rf user_uploads", False), ("rm -rf src", True):
        task = Task()
        task.workspace = load((GOLDEN / name).read_bytes())
        assert warns(task, command) == is_cued


def test_a_request_keeps_none_of_the_users_words_and_is_bounded():
    listed = "".join(f"Delete tenant_{n}, tenant_{n}_b and that table.\n" for n in range(1_000))
    kept = request_in(listed)
    assert 0 < len(kept) <= 8_000
    assert b"tenant" not in kept
    assert not warns(talked(listed), "rm -rf tenant_0 tenant_999")


def test_an_endless_phrase_is_cut():
    assert warns(talked("Delete all " + "of " * 330 + ":\n" + "of " * 600), DROP)


JUMBLE = 'it that all of for in from off and , : ( " ? . \n - only keep yes 2 a_b ~/x table the'


@given(st.lists(st.sampled_from([*JUMBLE.split(" "), *list(VERBS)[::7]]), max_size=24))
def test_any_jumble_of_its_words_is_read(words):
    text = " ".join(words)
    assert len(offered_in(text, "", is_pending=True)) <= 8_000
    assert warns(talked(f"{text} || {text}? || {text}"), "chown -R me /etc")
