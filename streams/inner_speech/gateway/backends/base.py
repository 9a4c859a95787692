"""What the routes need of an engine, wherever it runs."""

from abc import ABC, abstractmethod
from collections.abc import Container, Sequence
from contextlib import AbstractAsyncContextManager

from inner_speech.client.claims import CueClaim
from inner_speech.client.current import TaskKey
from inner_speech.engine import Engine
from inner_speech.engine.local_policy import LocalPolicy
from inner_speech.gateway.batches import Input, Ready
from inner_speech.protocol import Cue

Receipts = dict[TaskKey, bytes]
"""The token of the receipt for each task's last event."""


class Backend(ABC):
    """All but `encode` is called on one event loop. Whatever cannot be done raises `Refusal`."""

    @abstractmethod
    def running(self) -> AbstractAsyncContextManager[None]:
        """Requests are served inside it."""

    @abstractmethod
    def engine(self) -> Engine | None:
        """That of the policy in force, or None while that is not known."""

    @abstractmethod
    def local_policy(self) -> LocalPolicy | None:
        """What a client's local check goes by, or None while that is not known."""

    @abstractmethod
    async def require_ready(self, *, patient: bool) -> None:
        """Passes if records can be taken and cues given."""

    @abstractmethod
    async def require_cues(self, task: TaskKey) -> None:
        """Passes if the absence of a cue would mean that there is none."""

    @abstractmethod
    def encode(self, record: Input) -> bytes:
        """The record as it will be kept. Raises `BadRecord`."""

    @abstractmethod
    async def take(self, batch: Sequence[Ready], *, receipts: bool) -> Receipts:
        """Returns once the records would outlive this process."""

    @abstractmethod
    async def remind(self, task: TaskKey, event_id: str) -> bytes:
        """Gets a receipt under way for an event that any instance may have taken: its token."""

    @abstractmethod
    async def seen(self, task: TaskKey, token: bytes, seconds: float) -> bool:
        """Waits for the receipt with that token. The task's cues are then as of that event."""

    async def advised(self, task: TaskKey, seconds: float) -> None:
        """Waits for any advice that a model is writing. After that, the rule's own cue stands."""
        return

    @abstractmethod
    def current(
        self, task: TaskKey, agent_id: str | None, skip: Container[str], claim: CueClaim | None
    ) -> Cue | None:
        """The agent's current cue, but not those in `skip` and any that `claim` would lose."""

    @abstractmethod
    async def wait(
        self,
        task: TaskKey,
        agent_id: str | None,
        seconds: float,
        skip: Container[str],
        claim: CueClaim | None,
    ) -> None:
        """Ends when the agent may have a current cue, or the time is up."""

    @abstractmethod
    async def claim(self, cue: Cue, claim: CueClaim) -> bool:
        """Whether the cue goes to this claim, and to no other on any instance."""
