"""Chromium, the command, a worker and Kafka."""

import json
import socket

import pytest
from playwright.sync_api import expect

from docs.generator.browser import browser
from inner_speech.sandbox.console import LocalConsole
from tests.pipeline.conftest import commands as commands
from tests.questions.support import PAYING, planted, task
from tests.suite.waiting import eventually

pytestmark = pytest.mark.programs

LONG = "<script>document.title = 'ran'</script>" + "w" * 150


def test_from_the_stuck_list_to_a_verdict_that_the_report_and_the_metrics_count(commands):
    connection, folder = commands.connection, commands.folder
    events = planted() + task(LONG, *[PAYING | {"tool": LONG, "output": LONG}] * 3, fleet="odd")
    worker = commands.worker()
    source = ["--broker", connection.broker, "--prefix", connection.prefix]
    with (
        socket.socket() as absent,
        LocalConsole(source, folder / "console.log") as console,
        browser(1200, 800) as page,
    ):
        absent.bind(("127.0.0.1", 0))
        nowhere = ["--broker", f"127.0.0.1:{absent.getsockname()[1]}"]
        eventually(lambda: worker.running == connection.partitions)
        commands.run("publish", commands.file("in.jsonl", events))
        eventually(lambda: worker.metric("events_total") == len(events))
        console.wait_until_listening()
        asked, errors = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: errors.append(message.text))
        page.on("pageerror", errors.append)

        def sees(text):
            expect(page.locator("main")).to_contain_text(text, timeout=60_000)
            page.wait_for_load_state()

        def press(*keys):
            for key in keys:
                page.keyboard.press(key)

        page.goto(console.url)
        sees("2 stuck tasks")
        press("j", "Enter")
        sees("It cites")
        assert page.url.endswith("/task?id=stuck&fleet=shop&event=6")
        # Neither a key alone nor Enter in the note gives a verdict.
        page.locator(".chosen input").fill("Right, and in time")
        press("Enter", "m", "h", "Enter")
        sees("Judged helpful Right, and in time")

        page.goto(f"{console.url}/review?fleet=shop")
        sees("Cue 1 of 2")
        press("s")
        sees("Cue 2 of 2")
        press("m", "Enter")
        sees("The last cue was judged misleading")
        page.get_by_role("link", name="Rules").click()
        sees("50% (9% to 91%)")

        page.set_viewport_size({"width": 340, "height": 700})
        page.emulate_media(color_scheme="dark")
        for view, text in {
            "stuck": LONG,
            "troubles?since=": "stands out",
            "review?fleet=odd": "It cites",
            f"task?id={LONG}": "It cites",
            "rules": "50%",
        }.items():
            page.goto(f"{console.url}/{view}")
            sees(text)
            assert page.evaluate("document.documentElement.scrollWidth") <= 340, view
            assert page.title() != "ran"
        expect(page.locator("body")).to_have_css("background-color", "rgb(18, 20, 23)")
        assert errors == [] and all(url.startswith(console.url) for url in asked)

        with LocalConsole(nowhere, folder / "away.log") as away:
            away.wait_until_listening()
            page.goto(away.url)
            sees("no Kafka broker answers")

    eventually(lambda: worker.metric("verdicts_total", source="reported") == 2)
    counted = json.loads(commands.run("report", "--json").stdout)["reported"]
    for verdict in "helpful", "misleading":
        assert counted[verdict] == worker.metric("verdicts_total", verdict=verdict) == 1
