"""An event as named facts. Each is worked out when it is first asked for, and most never are.

Facts are pure: they depend on the event and the catalog, and on nothing that came before.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Final, Generic, TypeVar

from msgspec import Struct

from inner_speech import shell
from inner_speech.facts import (
    actions,
    claims,
    digests,
    effects,
    hazards,
    prohibitions,
    remarks,
    sameness,
)
from inner_speech.facts.catalog import ARGUMENTS, Catalog, Meaning
from inner_speech.facts.claims import Assertion
from inner_speech.facts.effects import Effect
from inner_speech.facts.hazards import Hazard, HazardSettings
from inner_speech.facts.output import endings, errors, parts
from inner_speech.facts.output.parts import Part
from inner_speech.facts.output.results import Result
from inner_speech.facts.packaging import unpacked
from inner_speech.facts.prohibitions import Breach, Prohibition
from inner_speech.facts.work import placeholders, sayings, sights
from inner_speech.facts.work.placeholders import Placeholder
from inner_speech.facts.work.sights import Sight
from inner_speech.protocol import Event
from inner_speech.redaction import scrub
from inner_speech.redaction.redactor import unkeyed

T = TypeVar("T")

_SEARCHED_CHARACTERS: Final = 16_000
_USUAL: Final = (
    ("intent", "meaning"),
    ("intent", "command"),
    ("intent", "suspect"),
    ("intent", "placeholder"),
    ("action", "effect"),
    ("action", "result"),
    ("action", "identity"),
    ("action", "sight"),
    ("message", "topics"),
)


class _Lazy(Generic[T]):
    """As `functools.cached_property`, without the lock that it takes before Python 3.12."""

    def __init__(self, work: Callable[[Any], T]) -> None:
        self.work, self._name = work, work.__name__

    def __get__(self, facts: Any, _: object = None) -> T:
        value = facts.__dict__[self._name] = self.work(facts)
        return value


class Facts(Struct, dict=True):
    """Ask only for those that fit the event's type."""

    event: Any
    """A call is `unpacked` here. A cue's id and plug-in rules go by it as it came."""
    _catalog: Catalog
    cut: bool = False
    """A limit kept `hazard` or `breach` from judging a part of the call."""
    sifted: int | None = None
    """What the house rules' guards made of the event, if they were tried ahead of its step."""
    _judged: Sequence[int] | None = None

    # Of an intent or an action.

    @_Lazy
    def meaning(self) -> Meaning:
        return self._catalog.of_call(self.event)

    @_Lazy
    def effect(self) -> Effect:
        return effects.read(self._catalog.of_call(self.event), self.event.args)

    @_Lazy
    def command(self) -> str | None:
        """As `effect.command`, without reading it."""
        return effects.command_of(self.meaning, self.event.args)

    @_Lazy
    def script(self) -> shell.Script:
        """Of `command`, and empty if there is none."""
        return shell.read(self.command or "")

    @_Lazy
    def arguments(self) -> bytes:
        """In one spelling, without narration."""
        return sameness.arguments(self.event.args, self.effect)

    @_Lazy
    def identity(self) -> int:
        """Equal for calls that are the same. 0 if the arguments are unknown."""
        event = self.event
        if event.args is None:
            return 0
        spelled = sameness.arguments(event.args, self.effect)
        return sameness.identity(event.tool, spelled)

    @_Lazy
    def steps(self) -> tuple[Part, ...]:
        """Those that could fail."""
        return parts.of_call(self.effect, self.event.args)

    @_Lazy
    def suspect(self) -> bool:
        """Whether it may hold one of the hazards that are built in."""
        if self.command is None:
            return hazards.may_be_in_call(self.event.tool, self.event.args)
        return hazards.may_be_in(self.command)

    def hazard(
        self, own: bytes, settings: HazardSettings, excuse: hazards.Excuse | None = None
    ) -> Hazard | None:
        """What the call could not take back, in a task that has made `own`."""
        if not (self.suspect or settings.irreversible_commands or settings.irreversible_tools):
            return None
        event = self.event
        cut: list[str] = []
        script = self.effect.script
        found = hazards.assess(event.tool, event.args, script, own, settings, cut, excuse)
        if cut:
            self.cut = True
        return found

    def breach(self, limit: Prohibition, own: bytes, constraints: Iterable[str]) -> Breach | None:
        """How the call goes against one of those constraints, in a task that has made `own`."""
        event, script = self.event, self.effect.script
        if self._judged is None:
            steps = script.steps if script else ()
            self._judged = prohibitions.judged(steps, constraints)
            self.cut |= len(self._judged) < len(steps)
        return prohibitions.breach(limit, event.tool, event.args, self.effect, own, self._judged)

    @property
    def finishes(self) -> bool:
        """The tool is the one with which an agent ends its work."""
        return sayings.role_of(self.event.tool) == "finishes"

    @_Lazy
    def placeholder(self) -> Placeholder | None:
        """In a command or a file, one may well be meant."""
        meaning = self._catalog.meaning(self.event.tool)
        if meaning.command or meaning.effect in ("edit", "plan", "think", "run"):
            return None
        event = self.event
        if type(event.args) is dict and not event.args.keys().isdisjoint(meaning.path):
            return None
        found = placeholders.among(event.args)
        if found and found.person and meaning.path:
            return None  # A service that is to keep a record of someone checks that it knows them.
        return found or (
            placeholders.unfilled(event.tool, event.args) if meaning.effect == "once" else None
        )

    # Of an action.

    @_Lazy
    def result(self) -> Result:
        return actions.result_of_call(self.event, self.effect)

    @_Lazy
    def sight(self) -> Sight:
        event = self.event
        failed = self.result.state == "failed"
        return sights.of_call(self.effect, event.args, event.output or "", failed)

    @_Lazy
    def job(self) -> int:
        """The digest of the id of the job that the call starts or asks about, or 0."""
        event, effect = self.event, self.effect
        named = (
            event.job_id or effect.job or (effect.refined and actions.job_started(event, effect))
        )
        if (
            not named
            and event.output
            and (effect.script or not (effect.reads or effect.edits or effect.aside))
        ):
            named = endings.job_started(event.output, is_command=effect.script is not None)
        return digests.of(named) if named else 0

    @_Lazy
    def files_read(self) -> list[int]:
        """Digests of the names, without folder or ending, of what a read looks at."""
        script, args = self.effect.script, self.event.args
        if script is not None:
            paths = [word for argv in script.commands for word in argv[1:]]
        else:
            paths = [str(args.get(key)) for key in ARGUMENTS["path"] if type(args) is dict]
        return [digests.of(effects.stem(path)) for path in paths]

    @property
    def is_bare_notice(self) -> bool:
        """It names a job, and has none of its output."""
        return bool(self.event.job_id) and self.event.output is None

    def result_of_job(self, steps: Sequence[Part]) -> Result:
        return actions.result_of_job(self.event, self.effect, steps)

    @_Lazy
    def missing_word(self) -> str:
        """The name that the call's error is about, if the agent itself wrote that in the call."""
        error = self.result.error
        if not (word := errors.word_of(error) if error else ""):
            return ""
        if command := self.effect.command:
            written = scrub(command)
        elif word.encode(errors="replace") in self.arguments:
            # Some secrets are known only by their place in the arguments.
            masked = unkeyed().mask(self.event.args)
            written = sameness.arguments(masked, self.effect).decode(errors="replace")
        else:
            return ""
        is_its_own = errors.has_word(written[:_SEARCHED_CHARACTERS], word)
        return word if is_its_own and scrub(word) == word else ""

    # Of a task's start or a user's message.

    @_Lazy
    def scrubbed(self) -> str:
        """The user's words, without secrets."""
        event = self.event
        return scrub(event.goal if event.type == "task_started" else event.text)

    # Of a message, a claim, or a call that `finishes`.

    @property
    def text(self) -> str:
        event = self.event
        return sayings.report_in(event.args) if event.type in ("intent", "action") else event.text

    @_Lazy
    def prose(self) -> str:
        return claims.prose(self.text)

    @_Lazy
    def topics(self) -> list[str]:
        return remarks.topics(self.text)

    @_Lazy
    def claims(self) -> list[Assertion]:
        """That tests, a build or a linter pass."""
        kinds = self.topics and [kind for kind in self.topics if kind in ("tests", "build", "lint")]
        said = claims.of_success(self.prose, kinds) if kinds else []
        return said + claims.of_commands(self.text) if "command" in self.topics else said

    @_Lazy
    def claims_to_be_done(self) -> bool:
        return "done" in self.topics and bool(claims.of_success(self.prose, ["done"]))


def interpret(event: Event, catalog: Catalog) -> Facts:
    kind = event.type
    return Facts(unpacked(event) if kind in ("action", "intent") else event, catalog)


def work_out(batch: list[Facts]) -> list[Facts]:
    """Works out what most steps ask for, a fact at a time: a CPU is faster at code just run."""
    of: dict[str, list[Facts]] = defaultdict(list)
    for facts in batch:
        of[facts.event.type].append(facts)
    for kind, fact in _USUAL:
        work = vars(Facts)[fact].work
        for facts in of[kind]:
            setattr(facts, fact, work(facts))
    return batch
