"""A supervisor hands one job to one sub-agent after another, and each meets the same error."""

from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.window import Call


def failures_in_turn(view: View) -> list[Call]:
    """For a call that has just returned: the failure of a different sub-agent within each of the
    agent's latest calls to that tool, newest first. Agents that work side by side have no turns."""
    last = view.call
    assert last is not None
    handed = [call for call in view.window.calls if call.approach == last.approach]
    ends = [call.revision for call in handed]
    failed = [
        call
        for agent, window in view.workspace.windows.items()
        if agent != view.agent and (call := _left_failing(window.calls))
    ]
    found: list[Call] = []
    for after, until in reversed(list(zip([0, *ends], ends, strict=False))):
        within = [call for call in failed if after < call.revision < until]
        same = [call for call in within if not found or call.result == found[0].result]
        if not same:
            break
        found.append(same[-1])
    return found


def _left_failing(calls: list[Call]) -> Call | None:
    """The last failure, unless something that did more than look has worked since."""
    for call in reversed(calls):
        if call.failure:
            return call if call.result else None
        if not (call.reads or call.undecided):
            break
    return None
