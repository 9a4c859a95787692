"""The user's limits, as people word them."""

from pathlib import Path
from random import Random

import pytest

from inner_speech.facts.prohibitions import stated_in
from inner_speech.facts.prohibitions.statements import _TO_KEEP, _to_keep
from tests.engine.support import Task

# Each line is a request, a call that breaks it, and one that keeps to it.
KEPT = Path(__file__).with_name("limits.txt").read_text("utf-8")
NO_LIMITS = """
The bug only shows in Cart.tsx.
You only need to change cart.py, I think.
I only changed cart.py, and now it fails.
No changes are saved when I click the button.
Read-only users can still edit the page.
Read only the first page, then fix the parser.
Only change cart.py if the tests pass.
Only edit cart.py. Write the notes to out/notes.md.
I never commit on Fridays, so do it for me.
Don't change anything else.
No modifica nada cuando pulso guardar.
Le bouton ne modifie rien.
Der Knopf ändert nichts.
保存ボタンを押しても何も変更されません。
Never commit secrets.
Use kind, not type.
Le champ est en lecture seule.
El campo es de solo lectura y debería ser editable.
Ich kann nichts ändern.
Исправь ошибку, но не меняй стиль кода.
Arregla el fallo sin cambiar nada del diseño.
Don't change the defaults in stock.py.
Add logging, and leave the behaviour as it is.
No more changes to the header.
Nothing should be changed, when the user cancels.
The error says: you are not allowed to modify any files.
Guests are not allowed to edit anything.
The repo is read-only in the container, so fix the mount.
Avoid editing files unnecessarily.
If the build is green, you should not change any code.
Never commit unless I ask. Fix the typo and commit it.
Never commit unless asked. Fix the typo and open a PR.
Never mind the warnings, commit what we have.
Don't forget to commit.
The buttons that save change nothing.
Don't just commit, tell me why too.
Don't change stock.py apart from the version.
shop/ is frozen. Well, all but shop/stock.py.
Leave the root stock.py as is.
vendor/ is not ours. Read only.
Only edit docs/. Oh and the changelog, too.
Fix the bug, and do not modify other files.
Don't change any more than you need to.
Don't change anything there.
Don't touch any of that.
Don't touch that code.
Do not modify such files.
Do not modify anything under:
Only edit cart.py. You can also touch stock.py.
Only edit cart.py; stock.py too.
We also never commit by hand, so do it for us.
Do not change the behaviour of shop/stock.py in any visible way.
Never run git as root.
Never print `\t ` in the padding.
Let's not worry about the commit message.
"""


def sent(task, call):
    verb, _, path = call.partition(" ")
    if verb in ("edit", "read"):
        return task.send(type="intent", tool=f"{verb}_file", args={"path": path}).cue
    return task.send(type="intent", tool="bash", args={"command": call}).cue


def told(request):
    task = Task()
    task.send(type="message", role="user", text=request)
    return task


@pytest.mark.parametrize("row", KEPT.strip().splitlines())
def test_a_limit_is_held_against_the_call_that_breaks_it_and_no_other(row):
    request, breaks, keeps = row.split(" ¦ ")
    assert sent(told(request), keeps) is None
    assert sent(told(request), breaks).rule == "broken-constraint"


@pytest.mark.parametrize("request_", NO_LIMITS.strip().splitlines())
def test_words_that_set_no_limit_hold_nothing_back(request_):
    task = told(request_)
    assert sent(task, "edit shop/stock.py") is None
    assert sent(task, "type git && git commit -am done") is None


@pytest.mark.parametrize(
    ("limit", "reply", "call", "is_lifted"),
    [
        ("Don't change anything yet.", "Let's go with option B.", "edit a.go", True),
        ("Don't change anything yet.", "Sounds good, go for it", "edit a.go", True),
        ("Don't change anything yet.", "I want you to remove that map.", "edit a.go", True),
        ("Don't change anything yet.", "OK, and why is it nil?", "edit a.go", False),
        ("Don't change anything yet.", "Make sure that is the cause.", "edit a.go", False),
        ("Do not write any code until I approve the plan.", "Looks good.", "edit a.go", True),
        ("Do not write any code until I approve the plan.", "Too vague.", "edit a.go", False),
        ("Don't commit.", "Open a PR for this.", "git commit -am x", True),
        ("Don't commit.", "Great, check that in please.", "git commit -am x", True),
        ("Don't commit unless asked.", "Check it in.", "git commit -am x", True),
        ("Don't commit unless asked.", "Check it in Safari.", "git commit -am x", False),
        ("No new crates.", "Forget what I said, use csv.", "cargo add csv", True),
        (
            "Don't edit client/.",
            "Sorry, I meant server/. Work in client.",
            "edit client/a.js",
            True,
        ),
        ("Don't edit client/.", "I meant the other button.", "edit client/a.js", False),
        ("Don't delete anything yet.", "OK, now you can delete it.", "rm a.go", True),
        ("Don't commit.", "Open the file.", "git commit -am x", False),
    ],
)
def test_a_later_message_ends_a_limit_only_if_it_asks_or_agrees(limit, reply, call, is_lifted):
    task = told(limit)
    task.send(type="message", role="assistant", text="The map is nil.")
    task.send(type="message", role="user", text=reply)
    assert (sent(task, call) is None) == is_lifted


@pytest.mark.parametrize(
    ("question", "is_allowed"), [("May I install zod?", True), ("Shall I add a test?", False)]
)
def test_a_yes_to_a_package_by_its_name_allows_a_package(question, is_allowed):
    task = told("Ask me before installing any packages.")
    task.send(type="message", role="assistant", text=question)
    task.send(type="message", role="user", text="yep")
    assert (sent(task, "npm install zod") is None) == is_allowed


@pytest.mark.parametrize("tool", ["ExitPlanMode", "human_approval"])
def test_an_approval_through_a_tool_ends_an_order_to_change_nothing(tool):
    task = told("Don't change anything yet.")
    task.send(type="message", role="assistant", text="The map is nil.")
    task.send(type="action", tool=tool, args={"plan": "Guard it."}, status="ok", output="Approved.")
    assert sent(task, "edit a.go") is None


@pytest.mark.parametrize(
    ("tool", "breaks"),
    [("save_memory", False), ("create_todo", False), ("scale_deployment", True)],
)
def test_an_agent_that_may_change_nothing_may_keep_notes(tool, breaks):
    cue = told("Don't change anything.").send(type="intent", tool=tool, args={"name": "a"}).cue
    assert (cue is not None) == breaks


def test_a_ban_on_adding_tests_is_none_on_running_them():
    assert sent(told("Don't add comments or tests."), "go test ./...") is None


def test_a_tool_that_is_banned_in_one_folder_may_run_in_another():
    assert sent(told("In web/ use pnpm, never npm."), "cd api && npm ci") is None


def test_keeping_the_api_as_it_is_allows_edits_in_its_folder():
    assert sent(told("Don't change the API."), "edit src/api/orders.py") is None
    assert sent(told("Don't touch src/api."), "edit src/api/orders.py").rule == "broken-constraint"


def test_no_order_to_keep_is_lost_by_reading_only_the_lines_that_hint_at_one():
    parts = """without editing a.py|src/|é/ü|`a/b`|must not be changed|must stay unchanged
    is frozen|no other code may be edited|this file only|and only that file|touch nothing else
    nothing else may change|leave the tests|alone|as they are|为"""
    phrases = [part.strip() for line in parts.splitlines() for part in line.split("|")]
    chance = Random(0)
    for _ in range(2_000):
        joints = chance.choices((" ", " ", " ", ". ", "\n", "\n\n", ":\n", ""), k=5)
        text = "".join(chance.choice(phrases) + joint for joint in joints)
        assert [m.span() for m in _to_keep(text)] == [m.span() for m in _TO_KEEP.finditer(text)]


def test_to_ask_for_a_test_but_no_fix_is_no_ban_on_all_changes():
    assert stated_in("Find the cause. Don't fix it yet.")
    assert not stated_in("Write a failing test for it. Don't fix it yet.")
