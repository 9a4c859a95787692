"""Keeps track of what was changed, and of what was checked since."""

from typing import Final

from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Call
from inner_speech.facts import digests, terms
from inner_speech.facts.flags import COUNTED, EDITS, FAILED, SHRANK, TESTS, WRITES
from inner_speech.facts.tools import Deed

_FILES_BYTES: Final = 4 * 32
_PROSE: Final = (".md", ".rst", ".txt", ".log", ".adoc", ".out", ".patch", ".diff", ".bak")
_SCRATCH: Final = ("/tmp/", "/dev/", "/var/tmp/")
_GIT_CHANGES: Final = frozenset(
    ("git", verb) for verb in ("apply", "merge", "rebase", "pull", "cherry-pick", "revert")
)
_NO_CHECKS: Final = terms.words(
    "git gh cd rm mv cp mkdir touch cat echo sed tee chmod printf patch pip ls"
)


def record(view: View, call: Call, deed: Deed) -> None:
    checks, flags, now = view.workspace.checks, call.flags, call.revision
    if flags & EDITS and (not flags & FAILED or flags & TESTS):
        # Notes and scratch files cannot change what a test does.
        code = [p for p in deed.paths if not p.endswith(_PROSE) and not p.startswith(_SCRATCH)]
        if code or (not deed.paths and _changes_code(deed)):
            checks.changed_at = now
        if checks.failing_runs:
            new = digests.pack(path for path in code[:8] if not digests.has(checks.files, path))
            checks.files = (checks.files + new)[-_FILES_BYTES:]
    if flags & FAILED:
        if flags & TESTS:
            checks.failed_at = now
            checks.failures = call.size if flags & COUNTED else 0
            if flags & SHRANK:
                checks.failing_runs, checks.files = 0, b""
                view.window.astray = 0
            checks.failing_runs += 1
    elif flags & TESTS:
        if checks.changed_at > checks.passed_at and view.window.plan is not None:
            view.window.plan.progressed_at = now
        checks.passed_at = now
        checks.failing_runs, checks.files = 0, b""
        view.window.astray = 0
    elif flags & WRITES:
        checks.wrote_at = now
    elif _may_be_a_check(deed):
        checks.ran_at = now


def _changes_code(deed: Deed) -> bool:
    """For an edit that names no file. Tidying up and installing leave the code as it was."""
    if deed.script is None:
        return True
    return any(
        argv[:1] in (("patch",), ("sed",), ("perl",)) or argv[:2] in _GIT_CHANGES
        for argv in deed.script.commands
    )


def _may_be_a_check(deed: Deed) -> bool:
    if deed.script is None:
        return not deed.flags & EDITS
    return deed.approach.partition(" ")[0] not in _NO_CHECKS
