import re
import shutil

import pytest

from inner_speech.analysis.questions.files import FileSource
from inner_speech.console import views
from inner_speech.engine import Engine
from inner_speech.formats import read
from inner_speech.operations.forgetting.erasing import forget_locally
from inner_speech.redaction import Redactor
from tests.questions.support import PAYING, SECRET, ask, call, planted, saved, task

HOSTILE = "\"'><img src=x onerror=alert(1)>&amp; `<img src=x>` #?/../\u202e"
FAILING = task("t", *[PAYING] * 3)


def test_the_stuck_list_leads_to_the_cue_beside_what_it_cites(console):
    reader = console(*planted())

    stuck = reader.get("/")
    [row] = stuck.all("row", "href")
    assert "1 stuck task" in stuck.text and "last of 2 cues" in stuck.text
    assert " 3 s 3 300 " in stuck.text
    assert "<code>charge_card</code> has failed" in stuck.html
    shown = reader.get(row)
    assert row == "/task?id=stuck&fleet=shop&event=6" and shown.html.count("autofocus") == 1
    first = shown.html.split('class="cited"')[1].partition("</article>")[0]
    assert re.findall(r'class="revision"[^>]*>(\d+)', first) == ["2", "3", "4"]
    assert "Silent: " in shown.text and len(shown.all("verdict", "action")) == 2
    assert "No task is stuck under this filter" in reader.get("/stuck", fleet="other").text
    # Its events have old stamps, and have only just come.
    assert "1 stuck task" in reader.get("/stuck", since="1h", until="").text
    assert "No task is stuck under this filter" in reader.get("/stuck", since="2999-01-01").text

    troubles = reader.get("/troubles")
    assert re.search(r"get_label \S+ new 18 of 48 tasks.* r2 stands out 18 of 24", troubles.text)
    assert troubles.text.count("stands out") == 1
    assert "no such template" in reader.get(troubles.all("row", "href")[0]).text
    assert len(reader.get("/task", id="order-4", fleet="shop").all("timeline", "class")) == 1
    assert "48 tasks fit that name" in reader.get("/task", id="order").text


def test_a_task_that_has_only_calls_has_a_page(console):
    shown = console(*(each for each in FAILING if each["type"] != "task_started")).get(
        "/task", id="t"
    )
    assert len(shown.all("timeline", "class")) == 1 and "3 failed calls" in shown.text


def test_the_queue_takes_verdicts_on_sent_and_shadow_cues_which_count_apart(console, cli):
    shadowed = task("s", *[PAYING] * 3, fleet="trial")
    reader = console(*FAILING, *shadowed, policy="fleets.trial.rollout.state = 'shadow'")

    shown = reader.get("/review")
    for place in 1, 2:
        assert f"Cue {place} of 2" in shown.text and "It cites" in shown.text
        verdict = "misleading" if "in shadow, not sent" in shown.text else "helpful"
        [form] = shown.all("verdict", "action")
        shown = reader.post(form, verdict=verdict, note=f"Why é {SECRET}")
        assert f"The last cue was judged {verdict}" in shown.text
    assert "the last of this sample" in shown.text
    assert "Every cue has a verdict" in reader.get("/review").text
    figures = reader.get("/rules").text
    assert "repeated-failure 1 1 0 0 100% (21% to 100%)" in figures
    assert "repeated-failure in shadow 1 0 0 1 0% (0% to 79%)" in figures
    judged = reader.get("/task", id="t")
    assert "Judged helpful Why é" in judged.text and SECRET not in judged.html
    assert not judged.all("verdict", "action")
    assert ask(cli, "report", "--local")[0]["reported"]["helpful"] == 1
    again = reader.post(form, verdict="neutral")
    assert again.status == 409 and "already" in again.text


def test_a_cue_that_was_held_out_or_is_from_files_offers_no_verdict(console, tmp_path):
    held = console(*FAILING, policy="rules.repeated-failure.holdout = 99").get("/task", id="t")
    assert "held out, not sent" in held.text and not held.all("verdict", "action")

    file = saved(tmp_path, FAILING)
    reader = console(
        kind="files", new_source=lambda: FileSource(read([file]), Engine(), Redactor())
    )
    queue = reader.get("/review")
    assert "Files keep no verdicts" in queue.text and "It cites" in queue.text
    assert not queue.all("verdict", "action")


def test_agents_text_is_redacted_and_stays_text_in_every_view(console):
    failing = call(HOSTILE, f"{HOSTILE}\n{SECRET}\x1b[2J")
    who = dict.fromkeys(("fleet", "agent_id", "model", "release"), HOSTILE)
    reader = console(*(e for n in "12" for e in task(HOSTILE + n, *[failing] * 3, **who)))

    pages = [
        reader.get(path, fleet=HOSTILE) for path in ("/stuck", "/troubles", "/review", "/rules")
    ]
    pages += [reader.get(pages[0].all("row", "href")[0]), reader.get("/task", id=HOSTILE)]
    pages.append(reader.post(pages[2].all("verdict", "action")[0], verdict="neutral", note=HOSTILE))
    assert {page.status for page in pages} == {200}
    for page in *pages, reader.get("/task", id=f"x{HOSTILE}"), reader.get("/stuck", since=HOSTILE):
        assert "<img src=x" not in page.html and "onerror=alert(1)&gt;" in page.html, page.url
        assert not re.search(f"{SECRET}|[\x1b\u202e]", page.html), page.url
        addresses = [has.get(key, "/") for _, has in page.elements for key in ("src", "href")]
        assert all(re.match("/(?!/)", address) for address in addresses)
        assert "default-src 'none'" in page.headers["content-security-policy"]


def test_a_long_task_opens_at_the_event_that_the_link_names(console, monkeypatch):
    monkeypatch.setattr(views, "ENTRIES", 5)
    reader = console(*task("t", *(call(f"look_{n}") for n in range(8)), *[PAYING] * 3))

    assert "It cites" not in reader.get("/task", id="t").text
    for shown in reader.get("/task", id="t", event=12), reader.get("/task", id="t", page=99):
        assert "Page 3 of 3" in shown.text and "It cites" in shown.text
    brief = reader.get("/task", id="t", only="notable").text
    assert "It cites" in brief and "look_" not in brief


def test_a_task_whose_start_is_gone_is_not_shown_as_whole(console, user):
    reader = console(*FAILING)
    [file] = next(user.folder.tasks.iterdir()).glob("*.jsonl")
    file.write_text(file.read_text().partition("\n")[2])

    assert "not the whole task" in reader.get("/task", id="t").text


def test_a_cue_whose_task_has_gone_is_not_shown_with_another_tasks_events(console, user):
    reader = console(*FAILING)
    queue = reader.get("/review")
    shutil.rmtree(next(user.folder.tasks.iterdir()))
    user.start().post(*task("t2", *[PAYING] * 3))

    assert "That was the last of this sample" in reader.get(queue.url).text


def test_the_queue_passes_over_a_cue_that_was_erased_from_the_record(console, user):
    reader = console(*FAILING)
    queue = reader.get("/review")
    assert "Cue 1 of 1" in queue.text
    assert forget_locally(user.folder, "t")[1]

    after = reader.get(queue.url).text
    assert "Cue 1 of 1" not in after and "That was the last of this sample" in after


def test_a_forgotten_task_leaves_the_troubles_at_once(console, user):
    async def forgot_at():
        return user.folder.forgot_at()

    reader = console(*task("one", PAYING), *task("two", PAYING), forgot_at=forgot_at)
    assert "2 of 2 tasks" in reader.get("/troubles").text
    user.start().post(*task("three", PAYING))
    assert "2 of 2 tasks" in reader.get("/troubles").text, "only forgetting ends a kept answer"

    assert forget_locally(user.folder, "two")[1] and forget_locally(user.folder, "three")[1]

    assert "No error recurs" in reader.get("/troubles").text


def test_with_nothing_recorded_each_view_says_so(console):
    reader = console()

    empty = {"/": "No task is stuck", "/troubles": "No error recurs", "/review": "No cue to judge"}
    for path, said in (empty | {"/rules": "No rule has spoken"}).items():
        assert said in reader.get(path).text


@pytest.mark.parametrize(
    ("address", "status", "cause"),
    [
        ("/task?id=nobody", 404, "no task is called nobody"),
        ("/task", 400, "give a task's id"),
        ("/task?id=t&event=-1", 400, "event must be a whole number"),
        (f"/task?id={'x' * 2000}", 400, "more than 1,025 characters"),
        ("/stuck?since=yesterday", 400, "since: yesterday is no time; write"),
        ("/rules?since=1h&until=2h", 400, "since must be earlier"),
        ("/verdict", 404, "no such page"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_a_wrong_address_gets_a_page_that_names_the_cause(console, address, status, cause):
    shown = console(*FAILING).get(address)

    assert shown.status == status and cause in shown.text


def test_a_bad_verdict_is_refused_and_leaves_the_cue_unjudged(console):
    reader = console(*FAILING)
    [form] = reader.get("/task", id="t").all("verdict", "action")

    assert reader.post(form, verdict="great").status == 400
    assert reader.post(form, verdict="helpful", note="x" * 2_001).status == 400
    assert reader.post(form, verdict="helpful", note="x" * 66_000).status == 413
    taken = reader.post(f"{form}&next=//example.invalid/review?", verdict="neutral")
    assert taken.url.startswith("/task?") and "Judged neutral" in taken.text
