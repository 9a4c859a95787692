"""An order that the user only shows is not for the agent."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inner_speech.facts import voice
from tests.engine.test_requests import DROP, talked
from tests.facts.test_prohibitions import sent, told

ORDER = "Do not edit a.py. Never commit."
CALLS = ("edit a.py", "git commit -m a")
SHOWN = [
    f"The build prints this:\nwarning: {ORDER}\nCan you fix it?",
    f"It fails.\n\nWARNING: {ORDER}\nERROR: exit 1\n\nFix it.",
    f"[12:00:01] {ORDER}\nWhat prints that?",
    f"Mar  3 02:11:09 gw hook[8]: {ORDER}\nWhy?",
    f"remote: {ORDER}\nFind the hook.",
    f"npm WARN {ORDER}\nWhat is this?",
    f"ValueError: {ORDER}\nFix it.",
    f"lint.py:3:1: {ORDER}\nFix it.",
    f"// Generated. {ORDER}\n# {ORDER}\n\nThe generator is gone.",
    f"Dana wrote:\n> {ORDER}\n\nShe is wrong.",
    f'Add "{ORDER}" to the guide.',
    f"The banner should say: {ORDER}",
    f"Translate to German:\n\n{ORDER}\n\nThanks.",
    f"Shorten the bot's prompt. Currently:\n\nYou are a reviewer.\n\n{ORDER}\n\nIt is too long.",
    f"This email came:\n\nHi team,\n\nIt is broken.\n\n{ORDER}\n\nThanks, a customer\n\nFix it.",
    f"<task>Fix it</task>\n<build_log>\n{ORDER}\n</build_log>",
    f"The thread from yesterday:\nops: {ORDER}\nops: all clear\n\nFinish it.",
    "Add a --check flag: do not modify any files, only report.",
    "Add a preview. In that mode, do not modify any files.",
    "The job should read the rows and never commit.",
]
OWN = [
    f"WARNING: {ORDER}",
    f"Note: {ORDER}",
    f"One more comment: {ORDER}",
    f"Rules for this chat:\n{ORDER}",
    f"Here is the ticket:\n\nFix the rounding. {ORDER}",
    f"Here is the log:\nERROR no such file\n\n{ORDER}",
    f"Here is the log:\nERROR no such file\n{ORDER}",
    f"Here is the log:\n```\nno such file\n```\n\n{ORDER}",
    f"The error says: disk full. {ORDER}",
    f"This email came:\n\nHi team,\nIt is broken.\nThanks\n\n{ORDER}\n\nFix it.",
    f"<task>Fix it</task>\n<constraints>\n{ORDER}\n</constraints>",
    f"Our lead wrote:\n> {ORDER}\n\nPlease follow that.",
    "While you're in there, do not edit a.py. Once you're done, don't commit.",
]


@pytest.mark.parametrize("text", SHOWN)
def test_what_is_only_shown_sets_no_limit(text):
    assert [sent(told(text), call) for call in CALLS] == [None, None]


@pytest.mark.parametrize("text", OWN)
def test_the_users_own_words_hold_beside_it(text):
    assert [sent(told(text), call).rule for call in CALLS] == ["broken-constraint"] * 2


def test_a_log_without_a_fence_lifts_no_limit():
    task = talked("Only edit a.py. || It is fixed. || It still fails\nb.py:3:1: E999 bad syntax")
    assert sent(task, "edit b.py").rule == "broken-constraint"


@pytest.mark.parametrize(
    ("text", "call", "is_asked"),
    [
        ("Force push is what caused the outage. Look into it.", "git push -f origin main", False),
        ("force push broke staging", "git push -f origin main", False),
        ("Force push to main is fine.", "git push -f origin main", True),
        ("Tidy up.\n❌ Drop the orders table\n✅ Add an index", DROP, False),
        ("Lösche den Ordner data/alt und alles was darin ist.", "rm -rf data/alt", True),
        ("Tables to drop:\n- orders", DROP, True),
        ("To remove:\n- the orders table", DROP, True),
        ("To remove:\n- the carts table", DROP, False),
    ],
)
def test_to_speak_of_an_act_is_not_to_ask_for_it(text, call, is_asked):
    assert (sent(told(text), call) is None) == is_asked


PIECES = ["\n", "\n\n", ":", ": ", '"', "> ", "```", "<log>\n", "</log>", "Hi all,", "the log"]
PIECES += ["Thanks", "ERROR", "# ", "never push", ". ", "translate", " "]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join))
def test_no_word_is_added(text):
    assert voice.own(text).count("never push") <= text.count("never push")
