"""The commands behind the manual's costs, at a small size."""

import re

import pytest

from benchmarks import cost
from inner_speech.bus import Topic


@pytest.mark.kafka
def test_disk_use_is_measured_on_every_topic(capsys):
    cost.main(["disk", "--pool", "20", "--rate", "100", "--seconds", "1"])
    found = dict(re.findall(r"^([a-z-]+) +([\d.]+)  ", capsys.readouterr().out, re.MULTILINE))
    assert found.keys() == set(Topic)
    assert all(float(found[topic]) > 0 for topic in ("events", "state", "receipts", "histories"))


@pytest.mark.programs
def test_cues_are_counted_as_they_are_prompted(capsys):
    cost.main(["tokens", "--pool", "40"])
    whole, own = map(int, re.findall(r"median (\d+)", capsys.readouterr().out))
    assert whole > own > 5
