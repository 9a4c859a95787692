"""That the benchmarks which start a Kafka run, at a tiny size. No figure is judged here."""

import re
import subprocess
import sys

import pytest

from benchmarks import ROOT, cost
from inner_speech.bus import Topic

pytestmark = pytest.mark.kafka


def test_the_worker_and_stock_faust_give_the_same_cues_in_a_tiny_run():
    options = ["throughput", "--scale", "0.005", "--peers", "faust", "--encodings", "avro"]
    options += ["--rounds", "1"]
    done = subprocess.run(
        [sys.executable, "-m", "benchmarks.speed", *options],
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert done.stdout.count("against Faust") == done.stdout.count("the same as ours") == 2


def test_disk_use_is_measured_on_every_topic(capsys):
    cost.main(["disk", "--pool", "20", "--rate", "100", "--seconds", "1"])
    found = dict(re.findall(r"^([a-z-]+) +([\d.]+)  ", capsys.readouterr().out, re.MULTILINE))
    assert found.keys() == set(Topic)
    assert all(float(found[topic]) > 0 for topic in ("events", "state", "receipts", "histories"))
