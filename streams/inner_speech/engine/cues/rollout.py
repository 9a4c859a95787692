"""Which tasks hear a rule. A task's lot is a hash, so it is the same on every worker and run."""

from typing import Final

from xxhash import xxh3_64_intdigest

from inner_speech.protocol.policy import Rollout, RolloutState

_QUIETEST_FIRST: Final = ("off", "shadow", "live")


def lot(purpose: str, task: tuple[str, str]) -> float:
    """A number from 0 up to 100. Lots for different purposes are independent."""
    drawn = "\0".join((purpose, *task)).encode(errors="replace")
    return xxh3_64_intdigest(drawn) % 1_000_000 / 10_000


def state_of(
    task: tuple[str, str], fleet: Rollout, rule: str, own: Rollout | None = None
) -> RolloutState:
    states = [_state(fleet, "rollout", task)]
    if own is not None:
        states.append(_state(own, f"rollout {rule}", task))
    return quietest(*states)


def quietest(*states: RolloutState) -> RolloutState:
    return min(states, key=_QUIETEST_FIRST.index)


def _state(rollout: Rollout, purpose: str, task: tuple[str, str]) -> RolloutState:
    within = rollout.percent == 100 or lot(purpose, task) < rollout.percent
    return rollout.state if within else rollout.rest


def is_held_out(task: tuple[str, str], rule: str, percent: float) -> bool:
    return lot(f"holdout {rule}", task) < percent
