"""Measurements and fault campaigns. They run from a checkout, and are not part of the package."""

from pathlib import Path

SENDERS_TIME = Path(__file__).with_name("senders_time.toml")
ROOT = Path(__file__).parents[1]
