"""An adapter logs its troubles, and never raises them into the agent."""

from functools import cache
from typing import Final

from inner_speech.client.trouble import TroubleLog, describe

warn: Final = TroubleLog().warn


class harmless:  # Named as `contextlib.suppress` is.
    """Whatever goes wrong inside is logged, and the agent carries on."""

    def __enter__(self) -> None:
        return None

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> bool:
        if isinstance(error, Exception):
            warn("adapter", f"an adapter skipped a step: {describe(error)}")
        return isinstance(error, Exception)


@cache
def warn_of_no_task() -> None:
    """Once, when a run goes on with a conversation that has no id."""
    warn(
        "no-task",
        "a conversation has no id, so each turn is a new task and no cue or whisper is carried "
        "into the next; give its runs one thread_id, session or task_id",
    )
