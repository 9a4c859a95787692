"""For whoever runs the services: whether they keep up, and what they cost."""

from grafana_foundation_sdk.models import dashboard, units

from grafana.generator.panels import Panel, bars, figure, frame, graph
from grafana.generator.queries import (
    counted,
    of_owner,
    over,
    per_minute,
    quantile,
    rate,
    series,
    total,
)
from inner_speech.gateway.routes import status

_NO_GATEWAY = "No gateway traffic"
_NO_MODEL = "No model calls"
_LAG = of_owner("lag_records", "topic, partition")


def build() -> dashboard.Dashboard:
    sections = {
        "Now": _headlines(),
        "Throughput and lag": _flow(),
        "Commits and restores": _commits(),
        "State": _state(),
        "Dead letters and faults": _faults(),
        "Gateway": _gateway(),
        "Model spend": _spend(),
    }
    return frame("Pipeline", "Whether the services keep up, and what they cost.", sections)


def _quantiles(name: str) -> dict[str, str]:
    return {f"p{level}": quantile(level / 100, name) for level in (50, 95, 99)}


def _headlines() -> list[Panel]:
    return [
        figure(
            "Workers",
            "Metrics ports that answer. One with `--processes` counts once.",
            units.Short,
            over("count", series("live_tasks")),
            empty="None",
        ),
        figure("Events", "Applied a second.", units.EventsPerSecond, rate("events_total")),
        figure("Lag", "Input offsets not yet committed.", units.Short, over("sum", _LAG)),
        figure(
            "Furthest behind",
            "The longest that a partition has gone without catching up.",
            units.Seconds,
            over("max", series("behind_seconds")),
            bad_from=60,
        ),
        figure(
            "Event to cue, p99",
            "From an event's Kafka time to its cue's commit, in this time range.",
            units.Seconds,
            f"{quantile(0.99, 'event_to_cue_seconds', count=total)} >= 0",
            empty="No cues",
        ),
        figure(
            "Dead letters",
            "Records that workers refused in this time range.",
            units.Short,
            counted("dead_letters_total"),
            bad_from=1,
        ),
    ]


def _flow() -> list[Panel]:
    return [
        graph(
            "Throughput by fleet",
            "Events applied a second.",
            units.EventsPerSecond,
            {"{{fleet}}": rate("events_total", "fleet")},
            stacked=True,
        ),
        graph(
            "Throughput by worker",
            "Events applied a second. A worker far above the others has a flooding task, or more "
            "partitions.",
            units.EventsPerSecond,
            {"{{instance}}": rate("events_total", "instance")},
        ),
        graph(
            "Throughput by partition",
            "Input offsets committed a second. A partition that has lag and reads 0 is stalled.",
            units.RecordsPerSecond,
            {"partition {{partition}}": rate("committed_offsets_total", "partition")},
        ),
        graph(
            "Lag by partition",
            "Input offsets not yet committed. It is unknown, and reads 0, during a restore.",
            units.Short,
            {"partition {{partition}}": over("sum", _LAG, "partition")},
        ),
        graph(
            "Time behind",
            "Since each partition last had no input waiting. It also grows during a restore and "
            "while Kafka is away. The pools make incidents and proposals.",
            units.Seconds,
            {
                "partition {{partition}}": of_owner("behind_seconds", "partition"),
                "pools": over("max", series("pool_behind_seconds")),
            },
        ),
        graph(
            "Event-to-cue latency",
            "From an event's Kafka time, which its producer's clock sets, to its cue's commit. "
            "There is a gap wherever no cue was sent.",
            units.Seconds,
            _quantiles("event_to_cue_seconds"),
            empty="No cues",
        ),
    ]


def _commits() -> list[Panel]:
    return [
        graph(
            "Commits",
            "Transactions a second. A failed one makes its partition restore, and loses nothing.",
            units.OpsPerSecond,
            {"committed": rate("commit_seconds_count"), "failed": rate("recoveries_total")},
            width=12,
        ),
        graph(
            "Commit time",
            "One transaction. Every cue waits for one, so a slow Kafka shows here first.",
            units.Seconds,
            _quantiles("commit_seconds"),
            width=12,
        ),
        graph(
            "Restores",
            "Partitions restored a minute: after a start, a rebalance or a failed commit.",
            units.CountsPerMinute,
            {"restores": per_minute("restore_seconds_count")},
        ),
        graph(
            "Restore time",
            "How long a partition applied nothing while it read its state.",
            units.Seconds,
            _quantiles("restore_seconds"),
            empty="No restores",
        ),
        graph(
            "Partitions",
            "Assigned partitions. Together they should equal the topics' count.",
            units.Short,
            {"{{state}}": over("sum", series("partitions"), "state")},
            stacked=True,
        ),
    ]


def _state() -> list[Panel]:
    return [
        graph(
            "Live tasks",
            "Tasks in each worker's memory. At `--max-tasks` in a process, the idlest are evicted.",
            units.Short,
            {"{{instance}}": over("sum", series("live_tasks"), "instance")},
            width=6,
            stacked=True,
        ),
        graph(
            "State size",
            "The encoded size of those tasks. A worker's memory is larger.",
            units.BytesIEC,
            {"{{instance}}": over("sum", series("state_bytes"), "instance")},
            width=6,
            stacked=True,
        ),
        graph(
            "State written",
            "To the state topic, before compression.",
            units.BytesPerSecondIEC,
            {"written": rate("state_written_bytes_total")},
            width=6,
        ),
        graph(
            "Evictions",
            "Tasks forgotten a minute. Those at the limit were still live: add workers.",
            units.CountsPerMinute,
            {"{{reason}}": per_minute("evictions_total", "reason")},
            width=6,
        ),
    ]


def _faults() -> list[Panel]:
    return [
        graph(
            "Dead letters by cause",
            "Records refused a minute. `inner-speech dead-letters list` shows each.",
            units.CountsPerMinute,
            {"{{topic}}: {{cause}}": per_minute("dead_letters_total", "topic, cause")},
            width=12,
            stacked=True,
            empty="No dead letters",
        ),
        graph(
            "Alerts firing",
            "Each has an entry in the runbook.",
            units.Short,
            {
                "{{alertname}}": "count by (alertname) "
                '(ALERTS{alertstate="firing", alertname=~"InnerSpeech.+"})'
            },
            width=12,
            stacked=True,
            empty="No alerts",
        ),
        figure(
            "Input lost",
            "Offsets that retention removed unread, in this time range. Add workers or lengthen "
            "retention.",
            units.Short,
            counted("lost_offsets_total"),
            width=6,
            bad_from=1,
        ),
        figure(
            "Rule errors",
            "Times that a rule raised and was skipped, in this time range. The log names it.",
            units.Short,
            counted("rule_errors_total"),
            width=6,
            bad_from=1,
        ),
        figure(
            "Policy version",
            "The oldest that any worker follows, or 0 while none is published.",
            units.NoUnit,
            over("min", series("policy_version")),
            width=6,
        ),
        figure(
            "Workers refusing the policy",
            "They keep their last good version, and even the kill switch does not reach them. "
            "Run `inner-speech policy rollback`.",
            units.Short,
            over("sum", series("policy_invalid")),
            width=6,
            bad_from=1,
        ),
    ]


def _gateway() -> list[Panel]:
    probes = "|".join(sorted(getattr(route, "name", "") for route in status.router.routes))
    work = f'route!~"{probes}"'
    return [
        graph(
            "Gateway requests",
            "Answers a second by HTTP status, without probes and scrapes.",
            units.RequestsPerSecond,
            {"{{status}}": rate("gateway_requests_total", "status", work)},
            stacked=True,
            empty=_NO_GATEWAY,
        ),
        graph(
            "Gateway records and cues",
            "Records that Kafka acknowledged, and cues handed to agents, a second.",
            units.RecordsPerSecond,
            {
                "records in": rate("gateway_records_total"),
                "cues out": rate("gateway_cues_delivered_total"),
                "cues let go": rate("gateway_cues_forgotten_total"),
            },
            empty=_NO_GATEWAY,
        ),
        graph(
            "Gateway's wait for Kafka",
            "From sending a request's records to their acknowledgement.",
            units.Seconds,
            _quantiles("gateway_ack_seconds"),
            empty=_NO_GATEWAY,
        ),
        graph(
            "Gateway refusals",
            "Bad records a minute, which never reach the dead letters, and hooks that were "
            "answered with nothing to keep an error from the agent.",
            units.CountsPerMinute,
            {
                "{{cause}}": per_minute("gateway_refused_records_total", "cause"),
                "hook, {{status}}": per_minute("gateway_hooks_failed_open_total", "status"),
            },
            empty="No refusals",
        ),
        graph(
            "Agents waiting at the gateway",
            "Open long polls and streams.",
            units.Short,
            {"waiting": over("sum", series("gateway_waiters"))},
            empty=_NO_GATEWAY,
        ),
        graph(
            "Gateways",
            "Those that answer, and those of them that reach Kafka. The others answer 503.",
            units.Short,
            {
                "running": over("count", series("gateway_connected")),
                "connected": over("sum", series("gateway_connected")),
            },
            empty="No gateway",
        ),
    ]


def _spend() -> list[Panel]:
    return [
        graph(
            "Model tokens",
            "Tokens a minute, as the model's server reports them or else as estimated. Only the "
            "reflector calls a model.",
            units.CountsPerMinute,
            {"{{role}}, {{direction}}": per_minute("model_tokens_total", "role, direction")},
            width=12,
            stacked=True,
            empty=_NO_MODEL,
        ),
        bars(
            "Tokens by fleet",
            "In this time range. Multiply by your prices for input and output.",
            units.Short,
            "{{fleet}}, {{direction}}",
            counted("model_tokens_total", "fleet, direction"),
            width=12,
            empty=_NO_MODEL,
        ),
        graph(
            "Model calls",
            "Calls a minute, failed ones included.",
            units.CountsPerMinute,
            {"{{role}}": per_minute("model_calls_total", "role")},
            stacked=True,
            empty=_NO_MODEL,
        ),
        graph(
            "Model time, p95",
            "How long a call took, also one that failed.",
            units.Seconds,
            {"{{role}}": quantile(0.95, "model_seconds", "role")},
            empty=_NO_MODEL,
        ),
        bars(
            "How reflections ended",
            "In this time range. With over-budget, a limit of the policy stopped the call.",
            units.Short,
            "{{role}}: {{result}}",
            counted("reflections_total", "role, result"),
            empty=_NO_MODEL,
        ),
    ]
