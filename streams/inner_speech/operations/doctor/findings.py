"""What a check looks at, and what it finds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Final, Literal, NamedTuple

from inner_speech.analysis.tallies import Counts
from inner_speech.bus import Topic
from inner_speech.bus.cluster import Cluster, Layout, Place
from inner_speech.bus.rights import Role

_NAMED: Final = 3


class Diagnosis(NamedTuple):
    status: Literal["ok", "skipped", "warning", "problem"]
    text: str
    remedy: str | None = None


def ok(text: str) -> Diagnosis:
    return Diagnosis("ok", text)


def warning(text: str, remedy: str) -> Diagnosis:
    return Diagnosis("warning", text, remedy)


def problem(text: str, remedy: str) -> Diagnosis:
    return Diagnosis("problem", text, remedy)


def unseen(what: str) -> Diagnosis:
    return Diagnosis(
        "skipped", f"this user may not see {what}", "run doctor as a viewer or an operator"
    )


def some(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMED} more" if len(names) > _NAMED else ""
    return ", ".join(names[:_NAMED]) + more


@dataclass
class Subject:
    cluster: Cluster
    layout: Layout
    role: Role | None
    max_lag: float
    counts: Counts | None = None
    """The workers' recent tallies, once a check has read them."""

    def may(self, operation: str, topic: Topic) -> bool:
        return self.layout.topics[topic].allows(operation)

    def name(self, topic: Topic) -> str:
        return self.cluster.connection.name(topic)

    def places(self, places: Sequence[Place]) -> str:
        return some([f"{self.name(topic)} partition {number}" for topic, number in places])
