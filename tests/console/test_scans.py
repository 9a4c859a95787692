import threading

import pytest

from inner_speech.analysis.questions.source import Source, Unanswerable
from inner_speech.console import scans
from inner_speech.redaction import Redactor
from tests.suite.waiting import eventually


class Slow(Source):
    """A quarter of the way through nothing, until it is let go."""

    def __init__(self):
        super().__init__(Redactor())
        self.go, self.ended, self.error = threading.Event(), False, None

    def progress(self):
        return 1, 4

    def arrivals(self, task_id=None, since=None):
        try:
            while not self.go.wait(0.01):
                self._go_on()
            if self.error:
                raise self.error
            self.note("the workers are behind")
            yield []
        finally:
            self.ended = True

    def judge(self, verdict):
        raise NotImplementedError


@pytest.fixture
def slow(console):
    made = []
    reader = console(new_source=lambda: made.append(Slow()) or made[-1], patience=0.02)
    yield reader, made
    for source in made:
        source.go.set()


def answer(reader, path):
    while (shown := reader.get(path)).status == 202:
        pass
    return shown


def test_a_long_scan_shows_progress_and_then_its_answer_and_a_reload_asks_anew(slow):
    reader, made = slow

    for _ in range(2):
        shown = reader.get("/stuck?fleet=a%20b")
        assert '"The scan" value="25"' in shown.html and "2; url=/stuck?fleet=a%20b" in shown.html
    assert reader.head(shown.url).headers["scan-percent"] == "25"
    made[0].go.set()
    eventually(lambda: reader.head(shown.url).status == 200)
    assert "the workers are behind. No task is stuck" in answer(reader, shown.url).text
    assert len(made) == 1
    assert reader.get(shown.url).status == 202 and len(made) == 2


def test_troubles_are_kept_until_they_are_read_again(slow):
    reader, made = slow
    reader.get("/troubles")
    made[0].go.set()
    shown = answer(reader, "/troubles")

    assert shown.status == reader.get("/troubles").status == 200
    [again] = [has["href"] for _, has in shown.elements if "scan=" in has.get("href", "")]
    assert reader.get(again).status == 202


def test_a_scan_ends_when_it_is_stopped_or_left_and_few_run_at_once(slow, monkeypatch):
    reader, made = slow
    statuses = [reader.get("/stuck", fleet=number).status for number in range(scans.AT_ONCE + 1)]
    assert statuses == [202] * scans.AT_ONCE + [503]

    assert "The scan was stopped" in reader.post("/stuck?fleet=0").text
    eventually(lambda: made[0].ended)
    monkeypatch.setattr(scans, "_ABANDONED_SECONDS", 0)
    reader.get("/stuck", fleet=1)
    eventually(lambda: made[1].ended)
    assert not made[2].ended


@pytest.mark.parametrize(
    ("error", "status", "said"),
    [
        (Unanswerable("it is away"), 503, "it is away"),
        (KeyError("hunter2"), 500, "bug"),
    ],
)
def test_a_failure_is_a_page_and_is_not_kept(slow, error, status, said):
    reader, made = slow
    reader.get("/troubles")
    made[0].error = error
    made[0].go.set()

    shown = answer(reader, "/troubles")
    assert shown.status == status and said in shown.text and "hunter2" not in shown.html
    assert reader.get("/troubles").status == 202
