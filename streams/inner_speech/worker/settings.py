"""What an operator may set for a worker, beside its connection and policy."""

from pydantic import Field

from inner_speech.service.settings import ServiceSettings


class WorkerSettings(ServiceSettings):
    max_tasks: int = Field(500_000, ge=1)
    """Live tasks in one process. Past it, those idle the longest are evicted."""
    commit_seconds: float = Field(0.4, gt=0, le=3600)
    """The longest that applied work waits for its commit. A cue does not wait."""
    session_seconds: float = Field(6, ge=1, le=300)
    """How long a silent worker keeps its partitions. Kafka allows no less than 6 by default."""
