"""What may truly be said of some failures. Each word here rests on a call that `refs` cites."""

from typing import Final, Literal

from msgspec import Struct

from inner_speech.engine.rules.effort import _failures
from inner_speech.engine.rules.effort._failures import of
from inner_speech.engine.state.workspace.window import Call
from inner_speech.facts import quoting
from inner_speech.facts.output.errors import CLASSES

MOST_CITED: Final = 16
"""Each may take three refs: its start, its result and the edit before it."""

How = Literal["", "in a row", "turned down", "lately", "fixes"]

_OF_RUNNING: Final = ("assertion", "tests", "compile", "exception")
"""A change that fails so was taken, and then did not work."""
_VARIED: Final = "Pause, and find the cause of the latest error before you try another variation."


class Series(Struct, frozen=True):
    failures: list[Call]
    """Newest first, and one for each attempt."""
    needed: int
    how: How = ""

    @property
    def error(self) -> int:
        """The error that they share, if they do."""
        results = {call.result for call in self.failures}
        return results.pop() if len(results) == 1 else 0

    @property
    def approaches(self) -> tuple[str, ...]:
        return tuple({call.approach: None for call in self.failures})

    @property
    def _class(self) -> str:
        classes = {of(call).error for call in self.failures}
        return classes.pop() if len(classes) == 1 else ""

    @property
    def _edits(self) -> set[int]:
        began = of(self.failures[-1]).started_at
        return {at for call in self.failures if (at := of(call).edited_at) > began}

    @property
    def refs(self) -> tuple[str, ...]:
        calls = (at for call in self.failures for at in (of(call).started_at, call.revision))
        return quoting.events((*calls, *self._edits))

    @property
    def who(self) -> str:
        if any(of(call).unnamed for call in self.failures) or len(self.approaches) > 3:
            return "the command" if self._is_one_call else "one call or another"
        return " or ".join(f"`{approach}`" for approach in self.approaches)

    @property
    def _is_one_call(self) -> bool:
        identities = {call.identity for call in self.failures}
        return len(identities) == 1 and 0 not in identities

    def seen(self, word: str = "") -> str:
        """`word` is the name that the latest error is about."""
        times, latest = quoting.counted(len(self.failures), "time"), of(self.failures[0])
        who, error, error_class = self.who, self.error, self._class
        if error_class == "refused":
            return f"{who} has been refused {times}, and has not run"
        ran = any(of(call).error in _OF_RUNNING for call in self.failures)
        if self.how == "turned down" and not (error or ran):
            seen = f"{who} has been turned down {times}"
        else:
            how = {"in a row": " in a row", "lately": " lately"}.get(self.how, "")
            seen = f"{who} has failed {times}{'' if error else how}"
        what = CLASSES[error_class].what if error_class else ""
        kinds = {_failures.kind_of(call) for call in self.failures}
        same_tests = latest.tests and all(of(c).tests == latest.tests for c in self.failures)
        tests = "test" if latest.size == 1 else "tests"
        if same_tests and not (error and error_class != "tests"):
            seen += f" on the same {tests}"
            seen += f", each time with {what}" if what and error_class != "tests" else ""
        elif error and not any(of(call).vague for call in self.failures):
            named = f" (`{word}`)" if word and what and f"`{word}`" != who else ""
            seen += " with the same error"
            seen += (
                " in its tests" if error_class == "tests" else f", {what}{named}" if what else ""
            )
        elif error and latest.size:
            seen += f" with {quoting.counted(latest.size, 'failure')} each time"
        else:
            what = what or (_failures.KINDS.get(kinds.pop(), "") if len(kinds) == 1 else "")
            seen += f", each time on {what}" if what else ""
            if self.how == "fixes":
                return f"{seen}, with edits between, and the latest error is not new"
        if self._edits and self.how != "turned down":
            return f"{seen}, despite the edits between"
        if self._is_one_call:
            return f"{seen}, and the call has not changed"
        # "One call or another" has said so already.
        varied = who.startswith("`") and all(call.identity for call in self.failures)
        return f"{seen}, though the call was varied" if error and varied else seen

    @property
    def step(self) -> str:
        if self._class and (self.error or self._class != "other"):
            return CLASSES[self._class].step
        kinds = {_failures.kind_of(call) for call in self.failures}
        alike = len(kinds) == 1 and kinds.pop() in _failures.KINDS
        return CLASSES[of(self.failures[0]).error].step if alike else _VARIED


def series(failures: list[Call], needed: int, how: How = "") -> Series:
    return Series(_failures.one_an_attempt(failures)[:MOST_CITED], needed, how)
