"""An event as named facts. Each is worked out when it is first asked for, and most never are.

Facts are pure: they depend on the event and the catalog, and on nothing that came before.
"""

from collections.abc import Callable, Sequence
from typing import Any, Final, Generic, TypeVar

from msgspec import Struct

from inner_speech.facts import (
    claims,
    digests,
    effects,
    endings,
    errors,
    hazards,
    parts,
    remarks,
    reports,
    results,
    sameness,
)
from inner_speech.facts.catalog import ARGUMENTS, Catalog
from inner_speech.facts.claims import Assertion
from inner_speech.facts.effects import Effect
from inner_speech.facts.hazards import Hazard, HazardSettings
from inner_speech.facts.parts import Part
from inner_speech.facts.results import Result
from inner_speech.protocol import Event
from inner_speech.redaction import scrub

T = TypeVar("T")

_SEARCHED_CHARACTERS: Final = 16_000
_CONTROL_C: Final = ("\x03", "C-c", "\\x03", "\\u0003")


class _Lazy(Generic[T]):
    """As `functools.cached_property`, without the lock that it takes before Python 3.12."""

    def __init__(self, work: Callable[[Any], T]) -> None:
        self._work, self._name = work, work.__name__

    def __get__(self, facts: Any, _: object = None) -> T:
        value = facts.__dict__[self._name] = self._work(facts)
        return value


class Facts(Struct, dict=True):
    """Ask only for those that fit the event's type."""

    _event: Any
    _catalog: Catalog

    # Of an intent or an action.

    @_Lazy
    def effect(self) -> Effect:
        return effects.read(self._catalog.meaning(self._event.tool), self._event.args)

    @_Lazy
    def arguments(self) -> bytes:
        """In one spelling, without narration."""
        return sameness.arguments(self._event.args, self.effect.command, self.effect.writes)

    @_Lazy
    def identity(self) -> int:
        """Equal for calls that are the same. 0 if the arguments are unknown."""
        event = self._event
        if event.args is None:
            return 0
        spelled = sameness.arguments(event.args, self.effect.command, self.effect.writes)
        return sameness.identity(event.tool, spelled)

    @_Lazy
    def steps(self) -> tuple[Part, ...]:
        """Those that could fail."""
        effect, event = self.effect, self._event
        if effect.script is not None:
            return parts.of_script(effect.script, effect.on_screen)
        if effect.tests:
            return parts.of_test_tool(effect.approach, event.args)
        return (Part(effect.approach, "work"),)

    def hazard(self, own: bytes, settings: HazardSettings) -> Hazard | None:
        """What the call could not take back, in a task that has made `own`."""
        event = self._event
        meaning = self._catalog.meaning(event.tool)
        command = effects.command_of(meaning, event.args)
        if command is not None and not hazards.may_be_in(command, settings):
            return None
        return hazards.assess(event.tool, event.args, self.effect.script, own, settings)

    # Of an action.

    @_Lazy
    def result(self) -> Result:
        event, effect = self._event, self.effect
        status, output, script = event.status, event.output or "", effect.script
        if status == "ok" and not (event.not_run or event.exit_code or effect.checks):
            # Most calls only look, or are no commands, and then their word is enough.
            if script is None or (
                effect.reads
                and not effect.on_screen
                and not (len(output) <= 600 and ": " in output)
            ):
                return results.OK
        elif status != "ok" or event.not_run:
            if never_ran := event.not_run or endings.not_run(output):
                return (
                    results.refused(effect.approach) if never_ran == "refused" else results.STOPPED
                )
            if status == "running":
                return results.RUNNING
        if script is None and not effect.tests:
            status = _by_code(status, event.exit_code)
            return results.of_tool(status, event.output, effect.approach)
        if status != "error" and (effect.detaches or (" ID" in output[:200] and self._names_a_job)):
            return results.RUNNING
        if effect.on_screen:
            output, finished = endings.on_screen(output)
            found = results.of_parts(self.steps, "unknown", None, output)
            if found.state == "unknown":
                return results.OK if finished and not found.checks else found
            return found
        code = event.exit_code
        if code is None and not effect.reads and "$?" not in (effect.command or ""):
            code = endings.exit_code(output)
        if code is not None:
            status = _by_code(status, code)
        if status == "ok" and not effect.checks:
            if not results.may_hide_a_failure(output, effect.reads):
                return results.OK
            # A script that shows a traceback and still exits with 0 has caught it.
            if not any(part.hidden for part in self.steps) and results.shows_a_crash(output):
                return results.OK
        return results.of_parts(self.steps, status, code, endings.printed(output))

    @property
    def _names_a_job(self) -> bool:
        return endings.job_started(self._event.output, is_command=True) is not None

    @_Lazy
    def job(self) -> int:
        """The digest of the id of the job that the call starts or asks about, or 0."""
        event, effect = self._event, self.effect
        named = event.job_id or effect.job
        if not named and event.output and not (effect.reads or effect.edits or effect.aside):
            named = endings.job_started(event.output, is_command=effect.script is not None)
        return digests.of(named) if named else 0

    @_Lazy
    def files_read(self) -> list[int]:
        """Digests of the names, without folder or ending, of what a read looks at."""
        script, args = self.effect.script, self._event.args
        if script is not None:
            paths = [word for argv in script.commands[:8] for word in argv[1:8]]
        else:
            paths = [str(args.get(key)) for key in ARGUMENTS["path"] if type(args) is dict]
        return [digests.of(effects.stem(path)) for path in paths]

    def result_of_job(self, steps: Sequence[Part]) -> Result:
        """How the job with those steps stands, by this call that asks about it."""
        event, effect = self._event, self.effect
        output, typed = event.output or "", effects.typed(event.args)
        if effect.aside == "stop" or typed.strip() in _CONTROL_C or event.not_run == "interrupted":
            return results.STOPPED
        if event.not_run or endings.not_run(output) or endings.is_no_such_job(output):
            return results.RUNNING
        is_poll = effect.aside == "poll" or effect.job or event.job_id
        code = endings.exit_code(output) if event.exit_code is None else event.exit_code
        status = endings.job_state(output) if is_poll else None
        if status == "stopped":
            return results.STOPPED
        if code is not None and code != -1:
            status = "error" if code else "ok"
        elif status is None:
            relays = effect.relays or event.job_id or (is_poll and event.status == "error")
            status = event.status if relays else "running"
        output = endings.on_screen(output)[0] if effect.on_screen else endings.printed(output)
        if status == "running":
            # A summary ends a run of tests, even if its process lives on to watch for changes.
            report = reports.of_tests(output) if any(p.check == "tests" for p in steps) else None
            if not report or (event.status == "running" and not report.count):
                return results.RUNNING
            status = "unknown"
        return results.of_parts(steps, status, code, output)

    @_Lazy
    def missing_word(self) -> str:
        """The name that the call's error is about, if the agent itself wrote that in the call."""
        error = self.result.error
        written = self.effect.command or self.arguments.decode(errors="replace")
        word = errors.word_in(error, scrub(written[:_SEARCHED_CHARACTERS])) if error else ""
        return word if scrub(word) == word else ""

    # Of a message or a claim.

    @_Lazy
    def prose(self) -> str:
        return claims.prose(self._event.text)

    @_Lazy
    def topics(self) -> list[str]:
        return remarks.topics(self._event.text)

    @_Lazy
    def claims(self) -> list[Assertion]:
        """That tests, a build or a linter pass."""
        kinds = self.topics and [kind for kind in self.topics if kind in ("tests", "build", "lint")]
        return claims.of_success(self.prose, kinds) if kinds else []

    @_Lazy
    def claims_to_be_done(self) -> bool:
        return "done" in self.topics and bool(claims.of_success(self.prose, ["done"]))


def _by_code(status: str, code: int | None) -> str:
    # Shells that return before the command has ended report -1.
    if code is None or status == "error":
        return status
    return "unknown" if code == -1 else "error" if code else "ok"


interpret: Final[Callable[[Event, Catalog], Facts]] = Facts
