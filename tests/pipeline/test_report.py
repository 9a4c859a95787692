import json

from inner_speech.sandbox import fleet
from tests.worker.harness import until

DECIDED = ("events", "cues", "silences", "finished_tasks", "never_cued_tasks", "noisiest_tasks")


async def test_the_report_has_what_workers_did_across_a_kill_and_assumes_no_delivery(commands):
    def report(*arguments):
        return json.loads(commands.run("report", "--json", *arguments).stdout)

    events = list(fleet.generate(180, trouble=1))
    halves = events[: len(events) // 2], events[len(events) // 2 :]
    policy = commands.folder / "policy.toml"
    policy.write_text("rules.repeated-failure.holdout = 50")
    for half in halves:
        commands.run("publish", commands.file("half.jsonl", half))
        worker = commands.worker("--policy", str(policy))
        await until(lambda worker=worker, half=half: worker.metric("events_total") == len(half))
        worker.kill()

    live, replayed = report(), report(commands.file("all.jsonl", events), "--policy", policy)
    assert live["events"] == len(events) and live["silences"]["holdout"]
    assert [live[key] for key in DECIDED] == [replayed[key] for key in DECIDED]
    assert (live["delivered"], live["inferred"]["neutral"]) == (0, 0)
    assert replayed["delivered"] == replayed["cues"] and replayed["inferred"]["neutral"]
    [lift], [assumed] = live["lift"], replayed["lift"]
    assert lift["withheld"] == assumed["withheld"] and lift["withheld"]["tasks"]
    assert lift["steps"] == assumed["steps"]
    for filters in (("--fleet", "another"), ("--until", "1h")):
        empty = report(*filters)
        assert (empty["events"], empty["lift"], empty["noisiest_tasks"]) == (0, [], [])
