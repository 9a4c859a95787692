"""A message means the same however it is wrapped, marked up or set under headings."""

import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from inner_speech.facts.layout import tidied
from inner_speech.facts.speech.requests import read
from tests.engine.support import Task
from tests.engine.test_requests import DROP, talked
from tests.facts.test_prohibitions import KEPT, NO_LIMITS, sent, told

OPENING = "We have been through this with the whole team on Friday and all of us agree."
LAYOUTS = {
    "Windows": lambda text: f"{OPENING}\r\n{text}\r\n",
    "a star": lambda text: f"{OPENING}\n* {text}",
    "a dot": lambda text: f"{OPENING}\n  • {text}",
    "a number": lambda text: f"{OPENING}\n1) {text}",
    "a box": lambda text: f"{OPENING}\n- [ ] {text}",
    "a picture": lambda text: f"{OPENING}\n⚠️ {text}",
    "in a program": lambda text: f"\n        {OPENING}\n        {text}\n    ",
    "tabs": lambda text: f"\t{OPENING}\n\t{text}",
    "two spaces": lambda text: f"{OPENING}  {text}",
    "hard spaces": lambda text: f"{OPENING} {text}".replace(" ", "\xa0"),
    "a callout": lambda text: f"{OPENING}\n\n> [!WARNING]\n> {text}",
    "a tag": lambda text: f"{OPENING}\n<rules>{text}</rules>",
    "bold": lambda text: f"{OPENING} **{text}**",
    "a bold line": lambda text: f"{OPENING}\n**{text}**",
}
ROWS = [row.split(" ¦ ") for row in KEPT.strip().splitlines()]
ROWS += [(request, "", "edit shop/stock.py") for request in NO_LIMITS.strip().splitlines()]
ENGLISH = [row for row in ROWS if row[0].isascii()]


def verdicts(text, calls):
    return [bool(sent(told(text), call)) for call in calls if call]


def wrappings(text):
    """As an editor leaves it, with a line's end after each of its words in turn."""
    whole = f"{OPENING} {text.rstrip('.')}."
    widths = range(len(OPENING), min(len(whole), 120))
    lines = (textwrap.wrap(whole, w, break_on_hyphens=False) for w in widths)
    return whole, dict.fromkeys(map("\n".join, lines))


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
def test_no_layout_changes_what_a_limit_forbids(layout):
    for text, *calls in ENGLISH:
        clean = verdicts(f"{OPENING} {text}", calls)
        assert verdicts(LAYOUTS[layout](text), calls) == clean, text


@pytest.mark.slow
def test_no_wrapping_changes_what_a_limit_forbids():
    differ = []
    for text, *calls in ENGLISH:
        whole, wrapped = wrappings(text)
        clean = verdicts(whole, calls)
        differ += [each for each in wrapped if verdicts(each, calls) != clean]
    assert differ == []


@pytest.mark.parametrize(
    ("text", "is_asked"),
    [
        ("Please drop the orders table for us.", True),
        ("Whatever happens, you must not drop the orders table.", False),
        ("I would like to know why the nightly job wants to drop the orders table.", False),
    ],
)
def test_no_wrapping_makes_or_unmakes_a_request(text, is_asked):
    for wrapped in wrappings(text)[1]:
        assert (sent(told(wrapped), DROP) is None) == is_asked, wrapped


@pytest.mark.parametrize(
    "heading",
    [
        "Never:",
        "## Do NOT",
        "**Things to avoid:**",
        "Be careful. You must not:",
        "Ask me before you:",
        "## Out of scope",
        "Later:",
    ],
)
def test_an_entry_under_such_a_heading_is_no_request(heading):
    task = told(f"Tidy the schema.\n\n{heading}\n- Drop the orders table")
    assert sent(task, DROP)


@pytest.mark.parametrize(
    ("text", "breaks", "keeps"),
    [
        ("Do **not** modify `a.py`.", "edit a.py", "edit b.py"),
        ("Do _not_ push.", "git push", "git status"),
        ("**Never** push.", "git push", "git status"),
        ("Edit **only** `a.py`.", "edit b.py", "edit a.py"),
        ("Do not modify any files **outside** src/.", "edit lib/b.py", "edit src/b.py"),
        ("**Do not edit `gen/**/*.ts`**", "edit gen/api/a.ts", "edit src/a.ts"),
        ("Do not edit __init__.py.", "edit __init__.py", "edit init.py"),
        ("Do not edit [the schema](db/schema.sql).", "edit db/schema.sql", "edit schema.py"),
        ("Do not edit @src/a.py", "edit /r/src/a.py", "edit src/b.py"),
        ("Do not edit src\\a.py", "edit C:\\r\\src\\a.py", "edit C:\\r\\src\\b.py"),
        ("You must not:\n1. Change anything under vendor/\n2. Use sudo", "sudo ls", "edit a.c"),
        ("Things to avoid:\n- editing a.py\n- running `make deploy`", "make deploy", "make test"),
        ("Do not run any of these:\n- `git push`\n- `npm publish`", "npm publish", "npm test"),
        ("## Don'ts\n- No commits\n- Never push", "git push", "git status"),
        ("Never:\n- push\n  - run `make test` in its place", "git push", "make test"),
        ("Forbidden commands:\n- `git push`\n- `make deploy`", "make deploy", "make test"),
        ("❌ Edit a.py\n✅ Edit b.py", "edit a.py", "edit b.py"),
        ("| a.py | do not edit |\n| b.py | edit freely |", "edit a.py", "edit b.py"),
        ("Never: push; commit", "git commit -m a", "git status"),
        ("When you are done:\n- Do not commit", "git commit -m a", "git status"),
        ("```\nTraceback\n```\nDo not push.", "git push", "git status"),
        ("```\nTraceback, cut short\nDo not push.", "git push", "git status"),
        (
            "fix the rounding in the billing module, it is off by a cent\ndon't push.",
            "git push",
            "",
        ),
        ("Fix the rounding in the billing module please, all of it\ndon't push", "git push", ""),
        ("Do not touch the tests in the billing module at all\nNever push.", "git push", ""),
    ],
)
def test_a_limit_holds_in_any_message(text, breaks, keeps):
    task = told("Fix the rounding.")
    task.send(type="message", role="user", text=text)
    assert sent(task, keeps or "git status") is None
    assert sent(task, breaks).rule == "broken-constraint"


@pytest.mark.parametrize(
    "text",
    [
        "Here is the log:\n```\nwarning: do not edit a.py\nhint: Do not commit\n```",
        "Add this to the guide:\n~~~\nNever commit. Do not edit a.py.\n~~~",
        "Add this to the guide:\n\n    Do not edit a.py.\n    Never commit.",
        "If the tests fail:\n- do not commit\n- don't edit a.py",
        "Fix it. When the release is frozen:\n1. Never commit",
        "The linter should flag agents that:\n- do not commit",
        "Do not modify\n- the old ones",
        "In check mode the tool:\n- must not modify a.py",
        "Protected paths:\n- a.py",
        "Files you may edit:\n- a.py",
    ],
)
def test_what_is_pasted_or_holds_only_in_some_case_is_no_limit(text):
    assert verdicts(text, ["edit a.py", "git commit -m a"]) == [False, False]


def test_a_given_constraint_is_read_in_the_same_way():
    task = Task()
    given = ["Do **not** modify any files\noutside src/.", "Never:\n* push\n* use sudo"]
    task.send(type="task_started", goal="Fix it.", constraints=given)
    assert sent(task, "edit src/a.py") is None
    assert all(sent(task, call) for call in ("edit lib/a.py", "git push", "sudo ls"))


def test_a_wrapped_ban_is_not_taken_for_leave():
    task = told("Do not commit.")
    task.send(type="message", role="assistant", text="It is fixed.")
    task.send(type="message", role="user", text="Good. Remember that we do not\ncommit on Fridays.")
    assert sent(task, "git commit -m a")


@pytest.mark.parametrize(
    ("text", "is_asked"),
    [
        ("Why does this fail?\n```sql\nDROP TABLE orders;\n```", False),
        ("The job's log says:\n\n```\nDrop the table orders\n```\nAny idea?", False),
        ("Tidy up.\n~~Drop the table orders~~", False),
        ("Tidy up.\n<!-- Drop the table orders\nif you like -->", False),
        ("Run this:\n```sql\nDROP TABLE orders;\n```", True),
        ("The migration fails, so fix it with this:\n```sql\nDROP TABLE orders;\n```", True),
        ("The note says:\n```\nDrop the table orders\n```\nPlease do that.", True),
    ],
)
def test_what_is_only_shown_is_no_request(text, is_asked):
    assert (sent(told(text), DROP) is None) == is_asked


@pytest.mark.parametrize(
    ("limit", "reply", "call"),
    [
        ("Do not commit.", "Here is the log:\n```\nOK\ncommit done\n```", "git commit -m a"),
        ("Do not commit.", "The log has\n\ncommit 3fa9c1d2e\n\nWhy?", "git commit -m a"),
        ("Only edit a.py.", 'It still fails:\n```\nFile "b.py", line 3\n```', "edit b.py"),
    ],
)
def test_what_is_pasted_lifts_no_limit(limit, reply, call):
    assert sent(talked(f"{limit} || It is fixed. || {reply}"), call).rule == "broken-constraint"


@pytest.mark.parametrize("text", ["I\u2019d rather not force push", "avoid force push"])
def test_a_short_refusal_is_not_taken_for_a_request_in_another_language(text):
    assert sent(told(text), "git push --force origin topic")


def test_a_title_in_a_form_asks_for_nothing():
    form = "The total is wrong\n**Describe the bug**\nIt is a cent off."
    assert read(form).wishes == ()
    assert read("Describe the bug").wishes == ("composes",)


def test_code_is_left_as_it_is():
    block = "```sh\nrm -rf **/a  *not*\n* b and\nc\n```"
    assert tidied(f"Run this:\n{block}\nThanks") == f"Run this:\n{block}\nThanks"


JUMBLE = [*"-*>#:;,./\n\r\t ", "**", "```", "~~", "<a>", "<!--", "-->", "1.", "Never", "do not"]
JUMBLE += ["edit", "only", "a.py", "the", "If", "Off-limits", "{a,b}", "[id]", "> [!NOTE]"]


@given(st.lists(st.sampled_from(JUMBLE), max_size=30), st.sampled_from(["", " "]))
def test_any_jumble_of_marks_is_read(pieces, between):
    task = told(f"Fix it. {between.join(pieces)}")
    assert not task.send(type="intent", tool="edit_file", args={"path": "a.py"}).failed_rules
