import re
from pathlib import Path

from inner_speech.bus import Topic
from inner_speech.worker import metrics

DOCS = Path(__file__).parents[2] / "docs"


def test_fleet_labels_are_bounded_whatever_agents_send(monkeypatch):
    monkeypatch.setattr(metrics, "_fleets", {"default"})

    odd = {metrics.fleet_label(name) for name in ("x" * 500, "a\nb")}
    many = {metrics.fleet_label(f"fleet-{n}") for n in range(1000)}

    assert odd == {metrics.OTHER_FLEETS}
    assert len(many) == metrics.FLEETS
    assert [metrics.fleet_label(name) for name in ("fleet-0", "default")] == ["fleet-0", "default"]


def test_the_manual_lists_every_topic():
    rows = re.findall(r"^\| `([\w-]+)` \|", (DOCS / "topics.md").read_text(), re.M)

    assert sorted(rows) == sorted(Topic)
