"""The user's limits, as people word them."""

from pathlib import Path

import pytest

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
Never commit unless I ask. Fix the typo and commit it.
Never commit unless asked. Fix the typo and open a PR.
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
