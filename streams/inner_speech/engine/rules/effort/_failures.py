"""The ways in which failures add up. Each finder returns failed calls, newest first.

All of them stop at a failure that was smaller than the one before it, since that is progress.
"""

from collections.abc import Iterator
from typing import Final

from inner_speech.engine.state.workspace import Call

KINDS: Final = {
    "missing": "something that is not there",
    "malformed": "a call that is not valid",
    "denied": "a refusal",
}
"""The kinds of failure that say the same thing each time, however they are worded."""


def since_progress(calls: list[Call], within: int) -> Iterator[Call]:
    for call in calls[: -within - 1 : -1]:
        yield call
        if call.shrank:
            return


def attempts(failures: list[Call]) -> int:
    return len({failure.attempt for failure in failures})


def same_error(calls: list[Call], within: int) -> list[Call]:
    """One error, whatever the arguments, with little but looking around in between."""
    last, found, runs = calls[-1], [], 0
    for call in since_progress(calls, within if last.result else 1):
        if call.failed:
            if call.result == last.result:
                found.append(call)
        elif call.attempt != last.attempt and not call.empty:
            worked = any(call.approach == failure.approach for failure in found)
            runs += not call.reads
            if worked or call.edits or runs > 1:
                break
    return found


def same_call(calls: list[Call]) -> list[Call]:
    """One call with one error, which no edit in between has changed."""
    last, found = calls[-1], []
    for call in since_progress(calls, len(calls) if last.identity and last.result else 1):
        if call.identity == last.identity:
            if not call.failed:
                break
            if call.result == last.result:
                found.append(call)
    return found


def in_a_row(calls: list[Call], since: int, across_edits: bool = False) -> list[Call]:
    """The failures that end the window, unbroken but for calls that edit."""
    found: list[Call] = []
    for call in since_progress(calls, len(calls)):
        if call.revision < since or not (
            call.failed or call.empty or (across_edits and call.edits)
        ):
            # A batch in which anything worked is no failed attempt.
            return [failure for failure in found if failure.attempt != call.attempt]
        if call.failed:
            found.append(call)
    return found


def failed_fixes(calls: list[Call], since: int) -> list[Call]:
    """Runs that fail after each edit. While each error is new, the agent is getting somewhere."""
    row = in_a_row(calls, since, across_edits=True)
    found = [call for call in row if call.approach == calls[-1].approach]
    errors = [call.result for call in found if call.result]
    return found if len(set(errors)) < len(errors) else []


def same_kind(row: list[Call]) -> list[Call]:
    found = []
    for call in row:
        if call.kind != row[0].kind or call.kind not in KINDS:
            break
        found.append(call)
    return found


def refused_changes(calls: list[Call]) -> list[Call]:
    """Changes that their tool turned down, back to the second that went through."""
    found, through = [], 0
    last = calls[-1]
    changes = not last.shell and (last.writes or last.edits)
    for call in since_progress(calls, len(calls) if changes else 0):
        alike = (call.writes and last.writes) or (call.edits and last.edits)
        if alike and call.failed:
            found.append(call)
        elif alike and (through := through + 1) > 1:
            break
    return found


def mostly(calls: list[Call], within: int) -> list[Call]:
    """The recent failures that nothing has cleared."""
    found, worked, batches = [], set(), set()
    for call in since_progress(calls, within):
        if not (call.failed or call.empty):
            batches.add(call.attempt)
            if call.identity and not call.reads:
                worked.add(call.identity)
        elif call.failed and call.identity not in worked:
            found.append(call)
    return [failure for failure in found if failure.attempt not in batches]
