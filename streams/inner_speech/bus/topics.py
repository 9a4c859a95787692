"""The topics, as topics/topics.toml declares them."""

import re
import tomllib
from dataclasses import dataclass
from enum import StrEnum
from functools import cache
from pathlib import Path
from typing import Final

from inner_speech import resources, saved_text
from inner_speech.bus.errors import BusError

LEAST_MESSAGE_BYTES: Final = 1024 * 1024
"""We ask for no less, which leaves room for a worker's own largest records."""
KAFKA_SEGMENT_MS: Final = "604800000"
"""Kafka's default. A record can outstay its retention by as long."""


class Topic(StrEnum):
    EVENTS = "events"
    OUTCOMES = "outcomes"
    FORWARDED = "forwarded"
    CANDIDATES = "candidates"
    CUES = "cues"
    FEEDBACK = "feedback"
    RECEIPTS = "receipts"
    DEAD_LETTERS = "dead-letters"
    STATE = "state"
    STUCK = "stuck"
    WITHHELD = "withheld"
    TRIALS = "trials"
    TALLIES = "tallies"
    ORPHANS = "orphans"
    REQUESTS = "requests"
    SIGNALS = "signals"
    EVIDENCE = "evidence"
    POOLS = "pools"
    INCIDENTS = "incidents"
    PROPOSALS = "proposals"
    REVIEWS = "reviews"
    POLICY = "policy"
    STARTING_POLICY = "starting-policy"
    PRESENCE = "presence"
    REFLECTIONS = "reflections"
    MEMORIES = "memories"
    ORDERS = "orders"
    HISTORIES = "histories"
    REFLECTOR_STATE = "reflector-state"
    SPENDING = "spending"


@dataclass(frozen=True)
class Stage:
    """A consumer group, with inputs and a state topic that have equally many partitions."""

    name: str
    inputs: tuple[Topic, ...]
    state: Topic


POOLING: Final = Stage("pools", (Topic.SIGNALS, Topic.EVIDENCE), Topic.POOLS)


@dataclass(frozen=True)
class Declaration:
    partitions: int
    inputs: tuple[Topic, ...]
    """What the worker reads."""
    configs: dict[Topic, dict[str, str]]
    own_partitions: dict[Topic, int]
    """For the topics that do not share the common count."""
    outlasts: dict[Topic, list[str]]

    @property
    def tasks(self) -> Stage:
        return Stage("workers", self.inputs, Topic.STATE)


@cache
def declaration() -> Declaration:
    text = (resources.folder("topics") / "topics.toml").read_text(encoding="utf-8")
    declared = tomllib.loads(text)
    topics = {Topic(name): entry for name, entry in declared["topics"].items()}
    return Declaration(
        partitions=declared["partitions"],
        inputs=tuple(topic for topic, entry in topics.items() if entry.get("input")),
        own_partitions={t: e["partitions"] for t, e in topics.items() if "partitions" in e},
        outlasts={t: e["outlasts"] for t, e in topics.items() if "outlasts" in e},
        configs={
            # Stated, since a broker's own default may be to compact.
            topic: {"cleanup.policy": "delete"} | _flat(entry["config"])
            for topic, entry in topics.items()
        },
    )


def configs_with(overrides: Path | None) -> dict[Topic, dict[str, str]]:
    """Kafka's settings for each topic: as declared, and then as that file says."""
    configs = {topic: dict(config) for topic, config in declaration().configs.items()}
    if overrides is None:
        return configs
    try:
        given = tomllib.loads(saved_text.decode(overrides.read_bytes()))
    except (OSError, ValueError) as error:
        raise BusError(f"cannot read {overrides}: {error}; give a TOML file in UTF-8") from None
    for name, settings in given.items():
        if name not in configs or not isinstance(settings, dict):
            raise BusError(
                f"{overrides}: {name!r} is no table of a topic; write, for example, "
                "[events] and under it retention.ms = 86400000"
            )
        topic = Topic(name)
        for setting, value in _flat(settings).items():
            if why := _fixed(topic, setting, value):
                raise BusError(f"{overrides}: {setting} of {topic} {why}; remove that line")
            configs[topic][setting] = value
    for topic, others in declaration().outlasts.items():
        if "retention.ms" not in _flat(given.get(topic, {})):
            outlasted = [configs[Topic(name)] for name in others]
            configs[topic]["retention.ms"] = _outlasting(configs[topic], outlasted)
    return configs


def _outlasting(own: dict[str, str], others: list[dict[str, str]]) -> str:
    stays = [int(own["retention.ms"])]
    for config in others:
        if (kept := int(config["retention.ms"])) < 0:
            return "-1"
        stays.append(kept + int(config.get("segment.ms", KAFKA_SEGMENT_MS)))
    return str(max(stays))


def _fixed(topic: Topic, setting: str, value: str) -> str | None:
    """Why the setting cannot have that value, if the pipeline relies on the declared one."""
    declared = declaration().configs[topic].get(setting)
    if setting.endswith((".ms", ".bytes", ".replicas")) and not re.fullmatch(r"-?[0-9]+", value):
        return "must be a whole number"
    if value != declared and (setting == "cleanup.policy" or declared == "-1"):
        return f"must stay {declared}"
    if setting == "max.message.bytes" and int(value) < LEAST_MESSAGE_BYTES:
        return f"must be at least {LEAST_MESSAGE_BYTES}"
    return None


def _flat(settings: dict[str, object], start: str = "") -> dict[str, str]:
    """Kafka's names have dots, which TOML reads as tables unless they are quoted."""
    flat: dict[str, str] = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            flat |= _flat(value, f"{start}{name}.")
        else:
            flat[start + name] = str(value).lower() if isinstance(value, bool) else str(value)
    return flat
