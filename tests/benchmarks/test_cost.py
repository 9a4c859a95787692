"""The commands behind the manual's costs, at a small size."""

import re

import pytest

from benchmarks import cost


@pytest.mark.programs
def test_cues_are_counted_as_they_are_prompted(capsys):
    cost.main(["tokens", "--pool", "40"])
    whole, own = map(int, re.findall(r"median (\d+)", capsys.readouterr().out))
    assert whole > own > 5
