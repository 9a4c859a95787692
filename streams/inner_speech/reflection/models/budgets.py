"""What each agent and each fleet has spent on the model in the last hour.

A call is charged before it is made, at the most that it can cost, and corrected afterwards. Taking
in a charge twice changes nothing, so reflectors share a budget by sending each other their charges.
"""

from typing import Final

from msgspec import Struct

from inner_speech.protocol.offers import Producer
from inner_speech.protocol.policy import ModelPolicy
from inner_speech.reflection.boundary import AgentKey

HOUR: Final = 3_600
MONOLOGUE_SHARE: Final = 0.75
"""The monologue stops here, which leaves the rest of each budget to the observer and to advice."""


class Charge(Struct, array_like=True, frozen=True):
    """Stored as an array: a new field goes last, and has a default."""

    call_id: str
    agent: AgentKey
    at: float
    calls: int
    tokens: int
    final: bool = False


class SpendingLedger:
    def __init__(self) -> None:
        self._charges: dict[str, Charge] = {}
        self._spent: dict[AgentKey | str, tuple[int, int]] = {}

    def add(self, charge: Charge) -> None:
        if earlier := self._charges.get(charge.call_id):
            if earlier.final:
                return
            self._count(earlier, -1)
        self._charges[charge.call_id] = charge
        self._count(charge, 1)

    def forget(self, now: float) -> None:
        for old in [charge for charge in self._charges.values() if charge.at <= now - HOUR]:
            self._count(self._charges.pop(old.call_id), -1)

    def allows(self, agent: AgentKey, tokens: int, role: Producer, policy: ModelPolicy) -> bool:
        share = MONOLOGUE_SHARE if role == "monologue" else 1
        budgets: tuple[tuple[AgentKey | str, int, int], ...] = (
            (agent, policy.agent_calls_per_hour, policy.agent_tokens_per_hour),
            (agent.fleet, policy.fleet_calls_per_hour, policy.fleet_tokens_per_hour),
        )
        for spender, most_calls, most_tokens in budgets:
            calls, spent = self._spent.get(spender, (0, 0))
            if calls >= share * most_calls or spent + tokens > share * most_tokens:
                return False
        return True

    def _count(self, charge: Charge, sign: int) -> None:
        for spender in (charge.agent, charge.agent.fleet):
            calls, tokens = self._spent.pop(spender, (0, 0))
            spent = calls + sign * charge.calls, tokens + sign * charge.tokens
            if any(spent):
                self._spent[spender] = spent
