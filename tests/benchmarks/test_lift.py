"""The lift estimator, over hundreds of simulated trials."""

import pytest

from benchmarks import lift as validation

pytestmark = pytest.mark.slow


def test_through_the_engine_a_planted_effect_is_covered_and_found():
    for name, rates in validation.measure(heeds=0.6).items():
        assert 0.91 <= rates.covered <= 0.995, name
        assert rates.claimed > 0.3 or name == "steps", name


def test_through_the_engine_no_effect_is_seldom_claimed():
    for name, rates in validation.measure(heeds=0).items():
        assert rates.claimed <= 0.07, name
        assert rates.covered >= 0.93, name
