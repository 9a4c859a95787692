"""A run's events, beside what really happened in each."""

from dataclasses import dataclass, field

MARK = "zq"
"""Starts every word that only a tool's output holds."""


@dataclass(eq=False)
class Call:
    text: str
    """The whole call. Two calls are the same if this is."""
    steps: tuple[str, ...]
    outcome: str = "ok"  # or failed, refused, cancelled, intended
    culprit: str = ""
    """The step that failed, or that does the harm."""
    error: str = ""
    """Its class, or the harm."""
    word: str = ""
    result: str = ""
    """What the culprit printed, or else the call."""
    checks: dict[str, tuple[str, bool]] = field(default_factory=dict)
    """For each kind of check that really ran: its step, and whether it passed."""
    narrow: bool = False
    edit: tuple[str, str, str] | None = None
    """The path, and the text before and after."""
    agent: str | None = None
    attempt: object = None
    start: int = 0
    end: int = 0


class Run:
    def __init__(self):
        self.events, self.calls, self.claims = [], [], {}
        self.agent, self.batch, self.banner = None, None, ""

    def add(self, type, **fields):
        """Returns the event's revision."""
        self.events.append({"type": type, "agent_id": self.agent, **fields})
        return len(self.events)

    def begin(self, call, tool, args, type="action", **fields):
        call.start = call.end = self.add(type, tool=tool, args=args, batch_id=self.batch, **fields)
        call.agent, call.attempt = self.agent, self.batch or call.start
        self.calls.append(call)

    def use(self, tool, args, output, outcome="ok", **truth):
        """A call to a tool that is no shell."""
        call = Call(f"{tool} {args}", (tool,), outcome, tool, result=output, **truth)
        status = "ok" if outcome == "ok" else "error"
        not_run = outcome if outcome in ("refused", "cancelled") else None
        self.begin(call, tool, args, status=status, output=output, not_run=not_run)
