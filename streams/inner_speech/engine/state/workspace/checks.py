"""What was changed, and the latest run of each check."""

from typing import Literal

from msgspec import Struct

from inner_speech.facts.output.results import Verdict


class CheckRun(Struct, array_like=True, gc=False):
    """The latest run of one check over one scope."""

    check: str
    approach: str
    breadth: str
    scope: bytes
    verdict: Verdict
    started_at: int
    ended_at: int
    passes: int = 0
    hollow: Literal["", "empty", "thinned"] = ""
    """It passed with no test run, or without the tests that had failed."""
    failures: int = 0


class ChangedPath(Struct, array_like=True, gc=False):
    path: int
    revision: int


class Checks(Struct, array_like=True, gc=False):
    """What the task's calls can vouch for. Agents share it, as they share the files."""

    changed_at: int = 0
    passed_at: int = 0
    failed_at: int = 0
    """These two are of tests, whichever."""
    ran_at: int = 0
    """A program ran cleanly that may have been the agent's own check."""
    runs: tuple[CheckRun, ...] = ()
    changes: tuple[ChangedPath, ...] = ()
    """The edits since something began to fail."""
    thinned_at: int = 0
    """While tests were failing, an edit told their runner to pass over some."""
    doubted_at: int = 0
    """A program that is no known runner said that checks failed, and none has run clean since."""
