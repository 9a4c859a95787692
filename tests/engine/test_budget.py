from inner_speech.engine.cues.lifecycle import CUES_KEPT
from tests.engine.support import FAILURE, Task

HOLD = (
    "rules.irreversible-action.hold = true\ngate = { budget = 0, urgent_reserve = 0, ceiling = 1 }"
)


def will(command, **more):
    return {"type": "intent", "tool": "bash", "args": {"command": command}, **more}


def sure(number):
    return {"type": "claim", "text": f"It is disk {number}.", "confidence": "high"}


def test_each_of_forty_requests_gets_the_cue_for_its_own_loop():
    task, cues = Task(), []
    for _ in range(40):
        task.send(type="message", role="user", text="Deploy it now.")
        cues.append(task.cued())
        task.now += 60
    assert [cue.mode for cue in cues] == ["micro-planning"] * 40


def test_the_budget_refills_with_time():
    task = Task("gate = { budget = 2, cooldown_events = 0 }")
    assert [task.send(sure(n)).silence for n in (11, 12, 13)] == [None, None, "budget"]
    task.now += 3_599
    assert task.send(sure(14)).silence == "budget"
    task.now += 2
    assert task.send(sure(15)).cue


def test_each_of_forty_sub_agents_is_warned_and_that_costs_the_others_nothing():
    task = Task()
    assert all(task.send(will("dropdb shop", agent_id=f"a{n}")).cue for n in range(40))
    assert task.cued()


def test_one_table_on_another_host_is_another_call_and_the_same_one_is_not():
    task, drop = Task("gate = { budget = 0, urgent_reserve = 0 }"), "-c 'DROP TABLE fares'"
    assert task.send(will(f"psql -h north {drop}")).cue
    assert task.send(will(f"psql -h south {drop}")).cue
    assert task.send(will(f"psql -h south {drop} && echo gone")).silence == "cooldown"


def test_a_flood_meets_the_ceiling_and_the_task_stays_bounded():
    task, ended = Task("gate.ceiling = 200"), []
    for number in range(200):
        decision = task.send(will(f"dropdb shop{number}"))
        assert decision.cue
        ended += [cue.status_reason for cue in decision.changes]
    assert task.send(will("dropdb last")).silence == "budget"
    assert len(task.workspace.cues) == CUES_KEPT
    assert ended == ["newer cues took its place"] * (200 - CUES_KEPT)
    task.now += 3_601
    assert task.send(will("dropdb last")).cue


def test_a_granted_hold_stops_every_call_once_whatever_has_been_spent():
    task, drop = Task(HOLD), will("dropdb shop")
    assert task.send(drop).cue
    assert task.send(drop).cue is None
    assert task.send(will("dropdb shop && echo gone")).cue
    task.send(FAILURE | drop | {"type": "action", "status": "ok"})
    assert task.send(drop).cue
