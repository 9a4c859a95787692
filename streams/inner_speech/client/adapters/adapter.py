"""What an application gives to an adapter, whatever its framework."""

from collections.abc import Callable
from typing import Any, Literal

from inner_speech.client.adapters.core import AdapterOptions, AgentRun, Ending, within
from inner_speech.client.client import Client, connect
from inner_speech.client.settings import SettingsError
from inner_speech.client.task import Task
from inner_speech.protocol import Cue


class Adapter:
    """One serves any number of runs at once.

    Args:
        client: a client, or a URL for `inner_speech.connect`.
        wait: the most seconds that a model call waits for the engine to catch up with the task.
        placement: where a cue goes: `last`, after the last tool result, or in the `system` prompt.
        check_finish: whether a cue about the final answer gets the agent one more turn.
        outcome: tells from a run's output how its task ended.
        on_cue: is told of each cue that a model is shown, with the task to give a verdict to.
        agent_id: tells this agent from others that work side by side in one task.
    """

    def __init__(
        self,
        client: Client | str | None = None,
        *,
        wait: float = 1.0,
        placement: Literal["last", "system"] = "last",
        check_finish: bool = False,
        outcome: Callable[[Any], Ending | None] | None = None,
        on_cue: Callable[[Task, Cue], object] | None = None,
        agent_id: str | None = None,
    ) -> None:
        if placement not in ("last", "system"):
            raise SettingsError(f"placement: {placement!r} is neither 'last' nor 'system'")
        self.client = client if isinstance(client, Client) else connect(client)
        self._options = AdapterOptions(wait, placement, check_finish, outcome, on_cue)
        self._agent_id = agent_id

    @property
    def task(self) -> Task | None:
        """Inside a tool, the task that called it: for plans, evidence and the like."""
        scope = within.get()
        return scope.run.task if scope else None

    def _begin(self, task_id: object, name: str | None, user_id: object = None) -> AgentRun:
        if scope := within.get():
            return scope.sub_agent(self._agent_id or name, self._options)
        return AgentRun(self.client.task(task_id, self._agent_id, user_id=user_id), self._options)
