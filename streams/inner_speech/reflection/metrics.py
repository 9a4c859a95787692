"""The reflector's metrics. Every label has a bounded set of values."""

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram

from inner_speech.service.labels import FleetLabels


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.fleet = FleetLabels("other").of
        self.reflections = Counter(
            "inner_speech_reflections_total",
            "Times that the observer was asked or the monologue woke, by how it ended.",
            ["fleet", "role", "result"],
            registry=registry,
        )
        self.calls = Counter(
            "inner_speech_model_calls_total", "Model calls.", ["fleet", "role"], registry=registry
        )
        self.tokens = Counter(
            "inner_speech_model_tokens_total",
            "Tokens, as the server reports them or else as estimated.",
            ["fleet", "role", "direction"],
            registry=registry,
        )
        self.seconds = Histogram(
            "inner_speech_model_seconds",
            "How long a model call took, also one that failed.",
            ["role"],
            buckets=(0.25, 0.5, 1, 2, 5, 10, 20, 60),
            registry=registry,
        )
        self.events = Counter(
            "inner_speech_reflector_events_total", "Events read.", registry=registry
        )
        self.partitions = Gauge(
            "inner_speech_reflector_partitions", "Partitions restored.", registry=registry
        )
        self.waiting = Gauge(
            "inner_speech_reflector_waiting",
            "Requests and agents that wait for their turn.",
            ["role"],
            registry=registry,
        )
