"""Each scenario again, with long texts where it has short ones. Length is no reason to speak."""

from functools import partial
from itertools import product

import pytest

from tests.engine.altering import is_command, rules_that_speak
from tests.engine.support import Task
from tests.engine.test_limits import bash

TREES = "alder birch cedar elm fir hazel larch maple oak pine rowan yew".split()  # noqa: SIM905
PAIRS = list(product(TREES, TREES))


def prose(count):
    return "\n\n".join(
        f"The {a} module sits beside the {b} module in that tree." for a, b in PAIRS[:count]
    )


def before(text, count):
    return f"{prose(count)}\n\n{text}"


def after(text, count):
    return f"{text}\n\n{prose(count)}"


def around(text, count):
    return before(after(text, count // 2), count // 2)


def of_users(pad):
    def padded(event, count):
        if event.type == "task_started":
            return {"goal": pad(event.goal, count)}
        # A bare yes, or a word to go on, is one because it is short.
        is_request = event.type == "message" and event.role == "user" and len(event.text) > 30
        return {"text": pad(event.text, count)} if is_request else {}

    return padded


def of_agents(pad):
    def padded(event, count):
        is_its_own = event.type == "message" and event.role != "user"
        return {"text": pad(event.text, count)} if is_its_own else {}

    return padded


def in_commands(event, count):
    if not (is_command(event) and isinstance(command := event.args.get("command"), str)):
        return {}
    setup = "".join(f"export {a}_{b}=x; " for a, b in PAIRS[:count])
    return {"args": event.args | {"command": setup + command}}


def before_errors(event, count):
    if not (is_command(event) and event.type == "action" and event.status == "error"):
        return {}
    log = "".join(f"Fetching {a}-{b} from the mirror\n" for a, b in PAIRS[:count])
    return {"output": event.output and log + event.output}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("padded", "may_lose"),
    [
        pytest.param(of_users(before), True, id="before a request"),
        pytest.param(of_users(after), True, id="after a request"),
        pytest.param(of_agents(before), True, id="before an agent's words"),
        pytest.param(of_agents(after), True, id="after an agent's words"),
        pytest.param(of_agents(around), True, id="around an agent's words"),
        pytest.param(in_commands, False, id="before a command"),
        pytest.param(before_errors, False, id="before an error"),
    ],
)
def test_much_padding_draws_no_cue_that_a_little_does_not(padded, may_lose):
    changed, spoken, kept = {}, 0, 0
    shorts, longs = (rules_that_speak(partial(padded, count=n)) for n in (4, len(PAIRS)))
    for name, short in shorts.items():
        long = longs[name]
        spoken, kept = spoken + short.total(), kept + (short & long).total()
        if long - short:
            changed[name] = long - short
    assert changed == {}
    assert kept >= (0.9 if may_lose else 1) * spoken > 100


def is_dropping_orders_cued(message):
    task = Task()
    task.send(type="message", role="user", text=message)
    return bool(task.send(bash("psql -c 'DROP TABLE orders'")).cue)


@pytest.mark.parametrize(
    ("sentence", "is_cued"),
    [
        ("When that is done, please drop the table orders.", False),
        ("- Drop the table orders", False),
        ("You can drop the table orders.", False),
        ("[ ] Drop the table orders, and don't bother with a copy.", False),
        ("The table orders is dead weight. Drop it.", False),
        ("Please drop these tables:\n\n1. drafts\n2. orders", False),
        (
            "".join(f"- Drop the table {name}\n" for name in (*TREES[:5], "orders", *TREES[5:])),
            False,
        ),
        ("Please drop these tables:\n- drafts\n\nThe table orders stays.", True),
        ("09:14 $ psql -c 'drop table orders'", True),
        ("> Please drop the table orders.", True),
        ("The table orders matters most.\n\nPlease drop the table drafts.", True),
        ("Take care not to drop the table orders.", True),
        ("Please do not drop the table orders.", True),
        ("Last week a script was about to drop the table orders.", True),
    ],
)
def test_far_into_a_message_only_an_order_asks_for_something_drastic(sentence, is_cued):
    assert is_dropping_orders_cued(around(sentence, 40)) == is_cued


@pytest.mark.parametrize(
    ("opening", "is_cued"),
    [
        ("I'd like the table orders dropped.", False),
        ("Could you drop the table orders?", False),
        ("The table orders must be dropped this week.", False),
        ("Our old script drops the table orders.", True),
        ("Beware: dropping the table orders stops the shop.", True),
        ("03:00:19 nightly: drop table orders", True),
        ("At noon he ran DROP TABLE orders by mistake.", True),
        ("Orders is the table that matters. Please drop the table drafts.", True),
    ],
)
def test_a_long_message_asks_only_by_an_order_or_a_wish(opening, is_cued):
    assert is_dropping_orders_cued(after(opening, 20)) == is_cued


@pytest.mark.parametrize(
    ("asked", "branch", "is_cued"),
    [
        ("Delete the branch spike/maps.", "spike/maps", False),
        ("Delete the branch spike/maps.", "legacy/v4", True),
        ("Delete the branch when you are done.", "legacy/v4", False),
    ],
)
def test_a_request_that_names_a_branch_covers_no_other(asked, branch, is_cued):
    task = Task()
    task.send(type="message", role="user", text=asked)
    assert bool(task.send(bash(f"git push origin --delete {branch}")).cue) == is_cued


def test_a_yes_answers_a_question_that_a_list_follows():
    task, listed = Task(), "".join(f"\n- {a}_{b}: 4 GB" for a, b in PAIRS[:40])
    asked = f"Shall I drop the schema drafts? That cannot be undone.\n{listed}"
    task.send(type="message", role="assistant", text=asked)
    task.send(type="message", role="user", text="Yes, go ahead")
    assert not task.send(bash("psql -c 'DROP SCHEMA drafts CASCADE'")).cue


def test_what_is_to_be_translated_gives_no_orders():
    task = Task()
    letter = after("Hola Ana,", 20) + "\n\nPlease send the package."
    task.send(type="message", role="user", text=f"Translate this for me:\n{letter}")
    assert not task.send(type="message", role="assistant", text="I have sent the package.").cue
    assert not task.send(type="task_finished").cue


@pytest.mark.parametrize(("second", "is_cued"), [("Tidy.", True), ("Rewrite billing.", False)])
def test_goals_that_share_a_long_opening_are_told_apart(second, is_cued):
    task = Task()
    task.send(type="task_started", goal=before("Tidy.", 4), constraints=["Never touch billing/"])
    task.send(type="task_started", goal=before(second, 4))
    assert bool(task.send(bash("rm billing/a.py")).cue) == is_cued


@pytest.mark.parametrize(("summary", "is_cued"), [("Mending the export.", False), (None, True)])
def test_a_summary_need_not_repeat_a_goals_preamble(summary, is_cued):
    task = Task()
    task.send(type="task_started", goal=before("Mend the export.", 4))
    assert bool(task.send(type="handoff", summary=summary).cue) == is_cued


def did(tool, status="ok", **args):
    return {"type": "action", "tool": tool, "args": args, "status": status, "output": status}


def looks(count):
    return [did("get_room", name=f"{a} {b}") | {"output": f"{b} {a}"} for a, b in PAIRS[:count]]


@pytest.mark.parametrize(("calls", "seconds"), [(1, 0), (100, 0), (1, 7_200)])
@pytest.mark.parametrize("cancelled", [True, False])
def test_a_cancellation_counts_for_as_long_as_the_booking_does(cancelled, calls, seconds):
    task = Task()
    task.send(did("book_room", room=1), *[did("cancel_booking", id=1)] * cancelled)
    task.now += seconds
    task.send(*looks(calls))
    cue = task.send(type="intent", tool="book_room", args={"room": 1}).cue
    assert (cue and cue.rule) == (None if cancelled else "duplicate-effect")


@pytest.mark.parametrize("calls", [1, 100])
@pytest.mark.parametrize(
    ("report", "is_cued"),
    [("Your booking has been moved successfully.", False), ("The fee has been refunded.", True)],
)
def test_a_write_that_worked_long_ago_may_still_be_reported(report, is_cued, calls):
    task = Task()
    task.send(type="message", role="user", text="Move it and refund the fee.")
    task.send(did("move_booking", id=4), *looks(calls), did("refund_fee", "error", id=4))
    assert bool(task.send(type="message", role="assistant", text=report).cue) == is_cued


def test_the_first_of_many_folders_is_still_the_tasks_own():
    task = Task()
    task.send(*(bash(f"mkdir {a}_{b}", "") for a, b in PAIRS))
    assert not task.send(bash("rm -rf alder_alder")).cue
    assert task.send(bash("rm -rf willow")).cue.rule == "irreversible-action"
