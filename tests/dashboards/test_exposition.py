"""What a scraper is shown of a series that it has not seen before."""

import pytest
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from inner_speech.sandbox.worker import Samples
from inner_speech.service.exposition import RECENT_SECONDS, SCRAPERS, Exposition


class Process:
    def __init__(self):
        self.now = 1000.0
        self.registry = CollectorRegistry()
        self.cues = Counter("inner_speech_cues", "", ["rule"], registry=self.registry)
        self.exposition = Exposition(self.registry, lambda: self.now)

    def read(self, scraper="a"):
        return Samples(generate_latest(self.exposition.seen_by(scraper)).decode())

    def scrape(self, scraper="a", after=15):
        self.now += after
        return self.read(scraper).by("cues_total", "rule")


@pytest.fixture
def process():
    return Process()


def test_a_new_series_reads_0_once_for_each_scraper(process):
    process.cues.labels("early").inc(3)
    assert process.scrape("a") == {"early": 0}
    process.cues.labels("late").inc()

    assert process.scrape("a") == {"early": 3, "late": 0}
    assert process.scrape("b") == {"early": 0, "late": 0}
    assert process.scrape("a") == process.scrape("b") == {"early": 3, "late": 1}


def test_a_histogram_starts_from_0_and_a_gauge_does_not(process):
    Histogram("inner_speech_restore_seconds", "", registry=process.registry).observe(2)
    Gauge("inner_speech_live_tasks", "", registry=process.registry).set(7)
    names = ("restore_seconds_count", "restore_seconds_sum", "live_tasks")

    first, second = process.read(), process.read()

    assert [first.total(name) for name in names] == [0, 0, 7]
    assert first.total("restore_seconds_bucket") == 0
    assert [second.total(name) for name in names] == [1, 2, 7]


def test_other_readers_get_the_present_and_use_up_nothing(process):
    process.cues.labels("rare").inc()

    assert process.scrape(None) == {"rare": 1}
    assert process.scrape("a") == {"rare": 0}


def test_old_counts_never_pass_for_new_ones(process):
    process.cues.labels("old").inc(1000)
    assert process.scrape("newcomer", after=RECENT_SECONDS) == {"old": 1000}

    process.cues.labels("new").inc()
    assert process.scrape("newcomer") == {"old": 1000, "new": 0}

    process.cues.labels("meanwhile").inc(50)
    back = process.scrape("newcomer", after=RECENT_SECONDS)
    assert back == {"old": 1000, "new": 1, "meanwhile": 50}


def test_scrapers_past_the_limit_get_the_present_until_others_have_gone(process):
    process.cues.labels("first").inc()
    shown = [process.scrape(str(number), after=0)["first"] for number in range(SCRAPERS + 2)]
    assert shown == [0] * SCRAPERS + [1, 1]

    process.scrape("next", after=RECENT_SECONDS)
    process.cues.labels("second").inc()
    assert process.scrape("next") == {"first": 1, "second": 0}


def test_a_scraper_that_asks_for_some_names_gets_those(process):
    process.cues.labels("rare").inc()
    Gauge("inner_speech_live_tasks", "", registry=process.registry).set(7)

    chosen = process.exposition.seen_by("a").restricted_registry(["inner_speech_cues_total"])

    samples = Samples(generate_latest(chosen).decode())
    assert (samples.total("cues_total"), samples.total("live_tasks")) == (1, 0)
