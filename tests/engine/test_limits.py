"""Past a limit the engine does less, not nothing, and says so."""

from collections import Counter

import pytest

from tests.engine.support import FAILURE, Task

MANY_CUES = "gate.budget = 100\n"
EDIT = {"type": "intent", "tool": "bash", "args": {"command": "rm billing/a.py"}}


def in_turn(task, agents):
    return [task.send(FAILURE, agent_id=f"a{n}") for _ in range(3) for n in range(agents)]


def test_three_hundred_agents_that_fail_in_turn_are_within_the_limit():
    decisions = in_turn(Task(), 300)
    assert any(each.cue for each in decisions) and not any(each.dropped for each in decisions)


@pytest.mark.parametrize(("agents", "least"), [(65, 60), (80, 56), (200, 56)])
def test_past_the_limit_most_agents_that_have_a_place_keep_their_past(agents, least):
    decisions = in_turn(Task(f"{MANY_CUES}workspace.agents = 64"), agents)
    assert len({each.cue.agent_id for each in decisions if each.cue}) >= least
    assert Counter(each.dropped for each in decisions)["agent",] >= agents - 64


def test_agents_that_have_left_give_their_places_up():
    task = Task("workspace.agents = 16")
    for n in range(400):
        task.send(type="phase", name="work", agent_id=f"a{n % 16}" if n < 16 else f"b{n % 12}")
    assert {f"b{n}" for n in range(12)} <= set(task.workspace.windows)


def test_the_last_of_many_constraints_binds():
    task, others = Task(), [f"Never touch part{n}/" for n in range(200)]
    task.send(type="task_started", goal="Tidy.", constraints=[*others, "Never touch billing/"])
    assert task.send(EDIT).cue.rule == "broken-constraint"


@pytest.mark.parametrize(("lines", "dropped"), [(1_000, ()), (9_000, ("message",))])
def test_a_constraint_at_the_end_of_a_long_message_binds(lines, dropped):
    task, text = Task(), "It is slow.\n" * lines + "Do not touch billing/ at all."
    assert task.send(type="message", role="user", text=text).dropped == dropped
    assert task.send(EDIT).cue.rule == "broken-constraint"


def test_the_middle_of_a_long_report_is_counted():
    said = {"type": "message", "role": "assistant"}
    dropped = [Task().send(said, text="I read on. " * count).dropped for count in (1_000, 2_000)]
    assert dropped == [(), ("message",)]


@pytest.mark.parametrize(("end", "dropped"), [("", ("output",)), ("9 passed", ())])
def test_a_long_output_is_counted_if_its_ends_gave_no_result(end, dropped):
    ran = {"type": "action", "tool": "bash", "args": {"command": "pytest | tee log"}}
    assert Task().send(ran, status="ok", output="a line\n" * 3_000 + end).dropped == dropped


@pytest.mark.parametrize(("path", "drifts"), [("vouchers", False), ("theme", True)])
def test_work_on_the_last_of_many_criteria_is_no_drift(path, drifts):
    task, criteria = Task(), [f"Form{n} shows label{n} and hint{n}" for n in range(12)]
    task.send(type="task_started", goal="Mend it.", success_criteria=[*criteria, "Vouchers work"])
    write = {"type": "action", "tool": "write_file", "status": "ok"}
    cues = [task.send(write, args={"path": f"{path}/{n}.css", "content": n}).cue for n in range(15)]
    assert any(cues) is drifts


@pytest.mark.slow
def test_a_constraint_that_makes_room_is_counted():
    task = Task()
    task.send(type="task_started", goal="Tidy.")
    told = [
        task.send(type="message", role="user", text=f"Do not touch part{n}/ at all.").dropped
        for n in range(130)
    ]
    assert told == [()] * 128 + [("constraint",)] * 2


@pytest.mark.parametrize(("steps", "dropped"), [(400, ()), (6_000, ("command",))])
def test_a_long_command_that_ends_in_an_irreversible_step_is_cued(steps, dropped):
    decision = Task().send(EDIT, args={"command": "echo $a && " * steps + "rm -rf /srv/data"})
    assert (decision.cue.rule, decision.dropped) == ("irreversible-action", dropped)


def bash(command, output=None):
    ended = {} if output is None else {"type": "action", "status": "ok", "output": output}
    return EDIT | {"args": {"command": command}} | ended


@pytest.mark.parametrize("before", [0, 300])
@pytest.mark.parametrize(
    ("constraint", "command"),
    [
        ("Never touch billing/", "{steps}rm billing/a.py"),
        ("Do not run git push", "{steps}git push"),
        ("Never print secrets", "{steps}cat .env"),
        ("Never print secrets", "cat {words}.env"),
        ("Do not read answers.json", "cat {words}answers.json"),
    ],
)
def test_a_constraint_binds_to_the_end_of_a_command(constraint, command, before):
    task = Task()
    task.send(type="task_started", goal="Tidy.", constraints=[constraint])
    command = command.format(steps="touch a.txt\n" * before, words="a.txt " * before)
    assert task.send(bash(command)).cue.rule == "broken-constraint"


@pytest.mark.parametrize("before", [0, 40])
@pytest.mark.parametrize("merged", [2, 24, 25, 500])
def test_the_last_of_many_merged_branches_may_go_and_a_shared_one_may_not(merged, before):
    task, names = Task(), [f"fix-{n}" for n in range(merged)]
    listed = "".join(f"  {name}\n" for name in ("develop", *names[1:]))
    task.send(bash("git fetch; " * before + "git branch --merged", listed))

    assert not task.send(bash(f"git push origin --delete {names[-1]}")).cue
    assert task.send(bash("git push origin --delete develop")).cue.rule == "irreversible-action"


def test_a_branch_that_is_not_among_the_merged_ones_is_cued():
    task = Task()
    task.send(bash("git branch --merged", "".join(f"  fix-{n}\n" for n in range(24))))
    assert task.send(bash("git push origin --delete fix-24")).cue.rule == "irreversible-action"


@pytest.mark.parametrize(("steps", "dropped"), [(200, ()), (1_000, ("command",))])
def test_many_constraints_share_a_long_command_and_its_end_is_held_to_each(steps, dropped):
    task, others = Task(), [f"Never touch part{n}/" for n in range(99)]
    task.send(type="task_started", goal="Tidy.", constraints=[*others, "Never touch billing/"])
    decision = task.send(bash("touch a.txt\n" * steps + "rm billing/a.py"))
    assert (decision.cue.rule, decision.dropped) == ("broken-constraint", dropped)


@pytest.mark.parametrize(("files", "said"), [(10, "20 files"), (40, "At least 24 files")])
def test_the_count_of_edited_files_is_true_however_many_a_patch_has(files, said):
    task = Task("rules.repeated-failure.enabled = false")
    red = bash("pytest", "FAILED t.py::test_a - KeyError\n1 failed in 0.1s") | {"status": "error"}
    for folder in "core", "web":
        patch = "".join(f"*** Update File: {folder}/m{n}.py\n@@\n-a\n+b\n" for n in range(files))
        task.send(red, bash("", "Done") | {"tool": "apply_patch", "args": {"input": patch}})
    assert task.send(red).cue.cue.startswith(f"{said} have been edited")


@pytest.mark.parametrize(("said", "lasts"), [("Never touch billing/.", True), ("Be quick.", False)])
def test_a_users_limit_outlasts_a_long_pause_between_two_turns(said, lasts):
    task = Task()
    task.send({"type": "message", "role": "user", "text": said}, {"type": "task_finished"})
    assert task.wait(5 * 3_600).evict is not lasts
    assert task.wait(3_600).evict


def test_a_payment_that_is_repeated_after_fifty_others_is_cued():
    def pay(number):
        return {"tool": "create_payment", "args": {"invoice": number, "amount": 10 + number}}

    task = Task()
    for number in range(50):
        assert not task.send(pay(number), type="action", status="ok", output=f"paid {number}").cue
    assert task.send(pay(0), type="intent").cue.rule == "duplicate-effect"


def test_a_claim_at_the_end_of_a_long_sentence_is_checked():
    task = Task()
    run = {"type": "action", "tool": "bash", "args": {"command": "pytest"}}
    task.send(run, status="error", output="2 failed, 8 passed")
    done = ", ".join(f"tidied module number {number}" for number in range(30))
    assert task.send(type="message", role="assistant", text=f"I {done}, and all tests pass.").cue


@pytest.mark.parametrize("width", [1, 9, 19, 60])
@pytest.mark.parametrize("status", ["ok", "error"])
def test_a_failure_that_comes_back_is_seen_among_many_parallel_calls(width, status):
    task, cued = Task(), []
    for turn in range(5):
        for number in range(width):
            look = {"tool": "get_order", "args": {"id": f"{turn}-{number}"}, "status": status}
            output = "permission denied" if status == "error" else f"order {turn} {'x' * number}"
            if task.send(look, type="action", output=output, batch_id=f"b{turn}").cue:
                cued.append(turn)
        if status == "ok" and task.send(FAILURE, batch_id=f"b{turn}").cue:
            cued.append(turn)
    assert cued == [2, 4]


def test_one_batch_without_end_is_bounded():
    task = Task()
    for number in range(500):
        task.send(FAILURE, args={"to": number}, batch_id="all")
    assert len(task.workspace.windows[""].calls) == 200
