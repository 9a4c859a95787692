"""Keeps track of what was changed, and of what was checked since."""

from typing import Final

from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace import Call
from inner_speech.facts import digests, terms
from inner_speech.facts.effects import Effect

_FILES_BYTES: Final = 4 * 32
_PROSE: Final = (".md", ".rst", ".txt", ".log", ".adoc", ".out", ".patch", ".diff", ".bak")
_SCRATCH: Final = ("/tmp/", "/dev/", "/var/tmp/")
_GIT_CHANGES: Final = frozenset(
    ("git", verb) for verb in ("apply", "merge", "rebase", "pull", "cherry-pick", "revert")
)
_NO_CHECKS: Final = terms.words(
    "git gh cd rm mv cp mkdir touch cat echo sed tee chmod printf patch pip ls"
)


def record(view: View, call: Call, effect: Effect) -> None:
    checks, now = view.workspace.checks, call.revision
    if call.edits and (not call.failed or call.tests):
        # Notes and scratch files cannot change what a test does.
        code = [p for p in effect.paths if not p.endswith(_PROSE) and not p.startswith(_SCRATCH)]
        if code or (not effect.paths and _changes_code(effect)):
            checks.changed_at = now
        if checks.failing_runs:
            new = digests.pack(path for path in code[:8] if not digests.has(checks.files, path))
            checks.files = (checks.files + new)[-_FILES_BYTES:]
    if call.failed:
        if call.tests:
            checks.failed_at = now
            checks.failures = call.size if call.counted else 0
            if call.shrank:
                checks.failing_runs, checks.files = 0, b""
                view.window.astray = 0
            checks.failing_runs += 1
    elif call.tests:
        if checks.changed_at > checks.passed_at and view.window.plan is not None:
            view.window.plan.progressed_at = now
        checks.passed_at = now
        checks.failing_runs, checks.files = 0, b""
        view.window.astray = 0
    elif call.writes:
        checks.wrote_at = now
    elif _may_be_a_check(effect):
        checks.ran_at = now


def _changes_code(effect: Effect) -> bool:
    """For an edit that names no file. Tidying up and installing leave the code as it was."""
    if effect.script is None:
        return True
    return any(
        argv[:1] in (("patch",), ("sed",), ("perl",)) or argv[:2] in _GIT_CHANGES
        for argv in effect.script.commands
    )


def _may_be_a_check(effect: Effect) -> bool:
    if effect.script is None:
        return not effect.edits
    return effect.approach.partition(" ")[0] not in _NO_CHECKS
