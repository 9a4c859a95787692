"""The producers that share one model, and the turns that they take at it.

Invariants:
- Everything here runs on one event loop, and only a model call is ever awaited.
- Nothing queues without bound: a request waits only until its deadline, an agent only once.
- Requests go first, for a turn at the model as for the budget.
- Nothing of a task goes to the model unless the policy's switches let that task hear the answer,
  or the operator has put that very producer in shadow or on trial.
"""

import time
from collections.abc import Iterable
from typing import Final

from inner_speech.protocol import Policy
from inner_speech.reflection.agents import Agents
from inner_speech.reflection.metrics import Metrics
from inner_speech.reflection.models.client import Model
from inner_speech.reflection.producers.calls import Calls, Outlet
from inner_speech.reflection.producers.in_force import InForce
from inner_speech.reflection.producers.monologue import Monologue
from inner_speech.reflection.producers.requests import Requests

TURN_SECONDS: Final = 0.05
"""How often a host calls `turn`."""


class Producers:
    def __init__(self, model: Model, policy: Policy, outlet: Outlet, metrics: Metrics) -> None:
        self.in_force = InForce(policy)
        self.calls = Calls(model, self.in_force, outlet, metrics)
        self.requests = Requests(self.calls, self.in_force)
        self.monologue = Monologue(self.calls, self.in_force)

    def turn(self, all_agents: Iterable[Agents]) -> None:
        """Starts whatever is due."""
        now = time.time()
        self.calls.sweep(now)
        self.requests.turn(now)
        self.monologue.turn(list(all_agents), now, may_call=not self.requests.waiting)

    async def stop(self) -> None:
        """Gives up all that is under way, so that no cue stays held on our account."""
        self.requests.stop()
        await self.calls.stop()
