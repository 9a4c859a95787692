import json

from inner_speech.bus import Topic
from inner_speech.sandbox import fleet
from tests.analysis.report.support import Page
from tests.analysis.test_tallies import STORED, stored
from tests.suite.waiting import until
from tests.worker.harness import Topics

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
    [lift], [recovery] = live["lift"], live["recovery"]
    assert (live["delivered"], lift["cued"]["delivered"], recovery["delivered"]) == (0, 0, None)
    assert recovery["baseline"]["cues"] >= lift["withheld"]["tasks"] > 0
    assert (recovery["rule"], recovery["withheld_by"]) == ("repeated-failure", ["holdout"])
    for filters in (("--fleet", "another"), ("--until", "1h")):
        empty = report(*filters)
        assert (empty["events"], empty["lift"], empty["noisiest_tasks"]) == (0, [], [])
        assert empty["recovery"] == []


async def test_what_was_stored_as_an_inferred_verdict_is_shown_as_recovery(commands):
    def report():
        figures = json.loads(commands.run("report", "--json").stdout)
        [recovery] = figures["recovery"]
        assert (figures["reported"]["helpfulness"], figures["unreadable_records"]) == (0, 0)
        return figures["events"], figures["delivered"], recovery["delivered"], recovery["baseline"]

    async with Topics(commands.connection) as topics:
        await topics.send(stored(1), topic=Topic.TALLIES, key=b"0/old")
        assert report() == (20, 3, {"cues": 3, "recovered": 2}, None)
        page = Page(commands.run("report", "-o", "-").stdout).text
        assert "2 of 3 cues deliveredno baseline" in page and "0 of 1 reported verdicts" in page

        await topics.send(stored(2), topic=Topic.TALLIES, key=b"0/new")
        assert report() == (40, 6, {"cues": 6, "recovered": 4}, {"cues": 1, "recovered": 1})

        feedback = map(bytes.fromhex, (STORED / "feedback.v1.hex").read_text().split())
        await topics.send(*feedback, topic=Topic.FEEDBACK)

    shown = commands.run("tail", "feedback", "--from-start", "--to-end").stdout
    assert [line.split("  ")[-1] for line in shown.splitlines() if "repeated-failure" in line] == [
        "recovery (inferred, with no baseline)",
        "misleading (reported)",
        "no recovery (inferred, with no baseline)",
    ]
    assert [r["verdict"] for r in commands.tail("feedback")] == ["helpful", "misleading", "neutral"]
