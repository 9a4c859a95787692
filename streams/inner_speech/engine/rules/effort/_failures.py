"""The ways in which failures add up. Each finder returns failed calls, newest first.

All of them stop at a failure that was smaller than the one before it, since that is progress.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import takewhile
from typing import Final

from inner_speech.engine.state.workspace.window import Call, Failure
from inner_speech.facts.output.errors import CLASSES

KINDS: Final = {
    "missing": "something that is not there",
    "malformed": "a call that is not valid",
    "denied": "a refusal",
}
"""The kinds of failure that say the same thing each time, however they are worded."""

# A check that comes round less often than this is no longer what the agent is working on.
_ATTEMPTS_APART: Final = 16
_EACH_ITS_OWN: Final = ("exception", "missing-program", "missing-module")


def of(call: Call) -> Failure:
    assert call.failure is not None
    return call.failure


def kind_of(call: Call) -> str:
    return CLASSES[of(call).error].kind


def since_progress(calls: Sequence[Call], within: int) -> Iterator[Call]:
    for call in calls[: -within - 1 : -1]:
        yield call
        if call.failure and call.failure.shrank:
            return


def one_an_attempt(failures: list[Call]) -> list[Call]:
    return list({failure.attempt: failure for failure in failures[::-1]}.values())[::-1]


def _has_tried(failure: Failure) -> bool:
    return not (failure.inquired or failure.error == "refused")


def same_error(calls: list[Call], within: int, asked_at: int) -> list[Call]:
    """One error, whatever the arguments, with little but looking around in between."""
    last, found, runs, edited_at = calls[-1], [], 0, of(calls[-1]).edited_at
    for call in since_progress(calls, within if last.result else 1):
        if call.failure:
            if call.failure.edited_at != edited_at:
                break
            # "No such file" is a new answer for each file that is looked for.
            another = call.failure.inquired and not call.shell
            # So is "not found" for each value that the user offers.
            another = another or (call.reads and call.revision < asked_at)
            if call.result == last.result and not (another and call.identity != last.identity):
                found.append(call)
        elif call.attempt != last.attempt and not call.undecided:
            worked = any(call.approach == failure.approach for failure in found)
            runs += not call.reads
            if worked or call.edits or runs > 1:
                break
    return found


def same_call(calls: list[Call]) -> list[Call]:
    """One call with one error, whatever came between but an edit."""
    last, found = calls[-1], []
    for call in since_progress(calls, len(calls) if last.identity and last.result else 1):
        if call.identity == last.identity and not call.undecided:
            if not call.failure or call.failure.edited_at != of(last).edited_at:
                break
            if call.result == last.result:
                found.append(call)
    return found


def _runs_like(last: Call, unresolved: Sequence[Call]) -> Iterator[Call]:
    """The failed runs of one check or program, while they follow each other closely."""
    later, scope = last, of(last).scope
    for call in reversed(unresolved):
        failure = call.failure
        same = failure and call.approach == last.approach and failure.scope == scope
        if same or (last.result and call.result == last.result):
            if later.attempt - call.attempt > _ATTEMPTS_APART:
                return
            yield (later := call)
            if failure and failure.shrank:
                return


def _after_edits(runs: Iterable[Call]) -> list[Call]:
    """To run a thing again with no edit, for another look at its output, is no new attempt."""
    return list({of(call).edited_at: call for call in list(runs)[::-1]}.values())[::-1]


def despite_edits(last: Call, unresolved: Sequence[Call]) -> list[Call]:
    """One error, which edits have not changed."""
    runs = _runs_like(last, unresolved)
    return _after_edits(call for call in runs if last.result and call.result == last.result)


def same_tests(last: Call, unresolved: Sequence[Call]) -> list[Call]:
    """The same tests fail their assertions, whatever values they get."""
    tests = of(last).tests if of(last).error == "assertion" else 0
    runs = (call for call in _runs_like(last, unresolved) if of(call).error == "assertion")
    return _after_edits(call for call in runs if tests and of(call).tests == tests)


def no_less(last: Call, unresolved: Sequence[Call]) -> list[Call]:
    """Runs of one check or call, each after an edit, of which the latest fails no less."""
    runs = (c for c in _runs_like(last, unresolved) if of(c).check or c.identity == last.identity)
    return _after_edits(takewhile(lambda call: not 0 < of(last).size < of(call).size, runs))


def failed_fixes(last: Call, unresolved: Sequence[Call]) -> list[Call]:
    """Those, if an error has come back. While each is new, the agent is getting somewhere."""
    found = no_less(last, unresolved)
    return found if last.result and any(c.result == last.result for c in found[1:]) else []


def in_a_row(calls: list[Call], since: int) -> list[Call]:
    """The failures that end the window, with nothing done about them in between."""
    found: list[Call] = []
    last = of(calls[-1])
    # To find out what a machine has is not to be stuck.
    for call in since_progress(calls, 0 if last.inquired else len(calls)):
        # A call whose result is not known may have worked.
        if call.revision < since or not (call.failure or (call.undecided and call.outline)):
            # A batch in which anything worked is no failed attempt.
            found = [failure for failure in found if failure.attempt != call.attempt]
            break
        if call.failure:
            if call.failure.edited_at != last.edited_at:
                break
            if _has_tried(call.failure):
                found.append(call)
    return found


def going_nowhere(row: list[Call], enough: int) -> list[Call]:
    """The row, if its errors are alike or it is very long. Errors that change are progress."""
    if len(row) < enough:
        return row
    # To run failing tests in another way is to look at their output.
    row = one_an_attempt(list({_look_at(call): call for call in row[::-1]}.values())[::-1])
    results = [call.result for call in row]
    classes = Counter(of(call).error for call in row if of(call).error not in _EACH_ITS_OWN)
    alike = len(set(results)) < len(results) or max(classes.values(), default=0) >= enough - 1
    return row if alike or len(row) > enough + 1 else []


def _look_at(call: Call) -> tuple[str, int]:
    failure = of(call)
    shown = failure.check == "tests" and failure.error in ("tests", "assertion")
    return (call.approach, failure.scope) if shown else ("", call.revision)


def same_kind(row: list[Call]) -> list[Call]:
    if not row or (kind := kind_of(row[0])) not in KINDS:
        return []
    return list(takewhile(lambda c: kind_of(c) == kind and of(c).error not in _EACH_ITS_OWN, row))


def refused_changes(calls: list[Call]) -> list[Call]:
    """Changes that their tool turned down: edits of one file, or writes with few that worked."""
    last, found, through = calls[-1], [], 0
    changes = not last.shell and (last.writes or last.edits)
    for call in since_progress(calls, len(calls) if changes else 0):
        if call.shell or not ((call.writes and last.writes) or (call.edits and last.edits)):
            continue
        if call.failure:
            if call.failure.scope == of(last).scope and _has_tried(call.failure):
                found.append(call)
        elif not call.undecided and (through := through + 1) > last.writes:
            break
    return found


def mostly(calls: list[Call], within: int) -> list[Call]:
    """The recent failures that nothing has cleared, if an error among them has come back."""
    found, worked, batches, last = [], set(), set(), of(calls[-1])
    for call in since_progress(calls, within):
        if not (call.failure or call.undecided):
            batches.add(call.attempt)
            if call.identity and not call.reads:
                worked.add(call.identity)
        elif call.failure and call.failure.edited_at != last.edited_at:
            break
        elif call.failure and call.identity not in worked and _has_tried(call.failure):
            found.append(call)
    found = [failure for failure in found if failure.attempt not in batches]
    results = [failure.result for failure in found if failure.result]
    return found if len(set(results)) < len(results) else []
