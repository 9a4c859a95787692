from inner_speech.worker.tally import PendingMetrics
from tests.engine.test_rollout import one_in
from tests.worker.harness import counted


def test_a_task_that_resumes_is_counted_once_in_its_trial():
    task, tally, before = one_in("holdout"), PendingMetrics(), counted("trials_total")
    task.send(type="task_finished", outcome="success")
    task.cued()

    ends = []
    for _ in range(3):
        ends.append(task.send(type="task_finished", outcome="failure"))
        task.send(type="message", role="user", text="Try once more.")
    ends.append(task.wait(10**6))
    for decision in ends:
        tally.add_decision("default", decision)
    tally.publish(0)

    assert [len(decision.trials) for decision in ends] == [1] * 4
    assert counted("trials_total") - before == 1
