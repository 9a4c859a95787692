"""Opens a workspace of format 1.

That kept what a call did as bits, knew only the kind of an error, and no scope of a test run. It
also took an error's digest of other lines, so that digest is replaced when the error comes again.
"""

from typing import Any, Final

from msgspec import msgpack
from msgspec.structs import astuple

from inner_speech import lazy_regex
from inner_speech.engine.state.workspace import Workspace
from inner_speech.engine.state.workspace.checks import ChangedPath, CheckRun, Checks
from inner_speech.engine.state.workspace.window import Call, Failure, Window
from inner_speech.facts import digests, sameness
from inner_speech.facts.edits import Edit

_WINDOWS, _CHECKS, _CALLS = 6, 7, 1
_BITS: Final = "failed waited shrank undecided reads edits writes once tests undoes shell counted"
_CLASS_OF_KIND: Final = {"malformed": "usage", "failing": "tests", "": "other"}
_EXCEPTION: Final = lazy_regex.compile(r"[\w.]{1,120}(?:Error|Exception)\w{0,20}: \S[^\n]{8,300}")
_FAILED_TEST: Final = lazy_regex.compile(
    r"\n(FAILED [^\s(][^\n]{0,300}|(?:FAIL|ERROR): \w{1,200} \([\w.]{1,300}\)|--- FAIL: \S{1,200}"
    r"|test \S{1,300} \.\.\. FAILED)"
)


def load(stored: bytes) -> Workspace:
    fields = msgpack.decode(stored, type=list[Any])
    calls = {}
    for agent, window in dict(fields[_WINDOWS]).items():
        calls[agent] = _calls(window[_CALLS])
        window[_CALLS] = calls[agent]
    fields[_CHECKS] = _checks([call for each in calls.values() for call in each], *fields[_CHECKS])
    workspace = msgpack.decode(msgpack.encode(fields), type=Workspace)
    for window in workspace.windows.values():
        _restore_failures(window)
    return workspace


def _calls(stored: list[list[Any]]) -> list[Call]:
    calls, edited_at = [], 0
    for revision, time, attempt, approach, flags, identity, outline, *rest in stored:
        result, size, kind, edit = rest
        bits = {name: bool(flags >> bit & 1) for bit, name in enumerate(_BITS.split())}
        failed, shrank, counted = bits.pop("failed"), bits.pop("shrank"), bits.pop("counted")
        call = Call(revision, time, attempt, approach, identity, **bits)  # type: ignore[arg-type]
        call.outline, call.result, call.edit = outline, result, Edit(*edit) if edit else None
        edited_at = revision if call.edit else edited_at
        if failed:
            error = _CLASS_OF_KIND.get(kind, kind)
            failure = call.failure = Failure(error, size if counted else 0, revision, edited_at)
            failure.check, failure.shrank = "tests" if call.tests else "", shrank
            failure.scope, failure.of_format_1 = digests.of_bytes(b""), True
        calls.append(call)
    return calls


def _restore_failures(window: Window) -> None:
    unresolved: list[Call] = []
    for call in window.calls:
        if call.once:
            window.sent_at = call.revision
        if call.edit:
            window.edited_at = call.revision
        if call.failure is None:
            ended = [
                c for c in unresolved if c.identity == call.identity or (c.tests and call.tests)
            ]
            unresolved = [c for c in unresolved if c not in ended or call.undecided]
        elif (call.shell or call.tests) and not call.reads:
            unresolved.append(call)
    window.unresolved = tuple(unresolved[-10:])


def _checks(
    calls: list[Call], changed_at: int, passed_at: int, failed_at: int, ran_at: int, *_: object
) -> Checks:
    checks = Checks(changed_at, passed_at, failed_at, ran_at)
    if latest := max(passed_at, failed_at):
        name = next((call.approach for call in calls if call.revision == latest), "")
        verdict: Any = "failed" if failed_at > passed_at else "passed"
        checks.runs = (CheckRun("tests", name, "all", b"", verdict, latest, latest),)
    if failed_at > passed_at:
        edits = ((call.edit, call.revision) for call in calls if call.revision > passed_at)
        checks.changes = tuple(ChangedPath(edit.path, at) for edit, at in edits if edit)[-24:]
    return checks


def match_failures(window: Window, call: Call, output: str | None) -> None:
    """Gives this failure's facts to those of format 1 that had the same error."""
    old = [c for c in (*window.calls, *window.unresolved) if c.failure and c.failure.of_format_1]
    if not old or call.failure is None:
        return
    digest = _digest(output) if output and not output.isspace() else call.identity
    for earlier in old:
        if earlier.failure and earlier.result == digest:
            started_at, edited_at = earlier.failure.started_at, earlier.failure.edited_at
            earlier.result, earlier.failure = call.result, Failure(*astuple(call.failure))
            earlier.failure.started_at, earlier.failure.edited_at = started_at, edited_at
            if earlier.identity == call.identity:
                earlier.approach = call.approach
            else:  # The step that it names was chosen without the output.
                earlier.failure.unnamed |= earlier.approach != call.approach


def _digest(output: str) -> int:
    end = output[-600:]
    last = end.rstrip().rpartition("\n")[2]
    if failed := _FAILED_TEST.findall(output[-16_000:]):
        output = "\n".join(sorted(failed))
    elif _EXCEPTION.match(last) and ('File "' in end or "Traceback" in output):
        output = last
    return sameness.result(output.encode(errors="replace"), failed=True)
