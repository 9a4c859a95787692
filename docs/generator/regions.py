"""What goes in each marked region."""

from collections.abc import Callable

from docs.generator import client, commands, limits, metrics, records, rights, routes
from inner_speech import Client, Task, connect
from inner_speech.client.adapters.adapter import Adapter
from inner_speech.engine.policy_file import default_policy_text
from inner_speech.gateway import metrics as gateway
from inner_speech.protocol.cues import Cue
from inner_speech.protocol.events import BaseEvent, Event
from inner_speech.protocol.outcomes import BaseOutcome, Feedback, Outcome
from inner_speech.reflection import metrics as reflector
from inner_speech.worker import metrics as worker

WRITERS: dict[str, Callable[[], str]] = {
    "commands": commands.reference,
    "connect": lambda: client.arguments(connect),
    "client": lambda: client.methods(Client),
    "task": lambda: client.methods(Task),
    "adapter": lambda: client.arguments(Adapter),
    "routes": routes.reference,
    "rights": rights.reference,
    "limits": limits.reference,
    "event-fields": lambda: records.fields(BaseEvent),
    "events": lambda: records.kinds(Event, BaseEvent),
    "outcome-fields": lambda: records.fields(BaseOutcome),
    "outcomes": lambda: records.kinds(Outcome, BaseOutcome),
    "cue": lambda: records.fields(Cue),
    "feedback": lambda: records.fields(Feedback),
    "policy": lambda: f"```toml\n{default_policy_text().strip()}\n```",
    "worker-metrics": lambda: metrics.reference(worker.REGISTRY),
    "gateway-metrics": lambda: metrics.reference(gateway.REGISTRY),
    "reflector-metrics": lambda: metrics.reference(reflector.Metrics().registry),
}
