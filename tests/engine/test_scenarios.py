"""The rules' main tests are the timelines in tests/scenarios."""

from pathlib import Path
from typing import get_args

import pytest

from inner_speech.analysis.scenarios import load
from inner_speech.engine.rules import PRIORITY
from inner_speech.protocol.cues import Mode

FILES = sorted((Path(__file__).parents[1] / "scenarios").glob("*.toml"))


@pytest.mark.parametrize(
    "scenario", [s for path in FILES for s in load(path)], ids=lambda scenario: scenario.name
)
def test_scenario(scenario):
    assert scenario.run() == []


def test_every_rule_and_mode_is_expected_by_some_scenario():
    text = "".join(path.read_text(encoding="utf-8") for path in FILES)
    assert [rule.name for rule in PRIORITY if f'"cue", rule = "{rule.name}"' not in text] == []
    assert [mode for mode in get_args(Mode) if f'mode = "{mode}"' not in text] == []
