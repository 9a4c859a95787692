"""What a task runs on, and what it has cost so far."""

from functools import lru_cache

from inner_speech.engine.state.workspace import Spent, Workspace
from inner_speech.protocol import Event
from inner_speech.redaction import scrub

_scrubbed = lru_cache(maxsize=1_024)(scrub)


def note(workspace: Workspace, event: Event, agent: str) -> None:
    spent = workspace.spent = workspace.spent or Spent()
    if usage := event.usage:
        spent.tokens += (usage.input_tokens or 0) + (usage.output_tokens or 0)
        spent.seconds += usage.seconds or 0
    model, release = event.model or spent.model, event.release or spent.release
    if model != spent.model or release != spent.release:
        model, release = _scrubbed(model), _scrubbed(release)
        # A sub-agent may run on another model, which is not the task's.
        if agent == next(iter(workspace.windows)):
            spent.model, spent.release = model, release
        else:
            spent.model, spent.release = spent.model or model, spent.release or release
