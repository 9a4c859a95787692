"""Runs scenarios: timelines of one task, with what the engine is expected to say.

A cue that no step expects fails its scenario, and so does a rule that raises. Changes of status and
feedback are checked only where they are expected.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Final

from inner_speech.analysis.scenario_file import (
    Expectation,
    ScenarioMoment,
    ScenarioScript,
    read_scripts,
)
from inner_speech.engine import Decision, Engine, PolicyError, Workspace
from inner_speech.engine.fleets import merged
from inner_speech.engine.settings import validate
from inner_speech.protocol import BaseEvent, Cue, Feedback, Policy
from inner_speech.redaction import scrub

START: Final = datetime(2026, 1, 1, tzinfo=UTC)
"""Where a scenario's clock stands until its first `wait`."""


@dataclass(frozen=True)
class Scenario:
    script: ScenarioScript

    @property
    def name(self) -> str:
        return self.script.name

    def run(self, policy: Policy | None = None) -> list[str]:
        """What went against expectation, a line each. The file's settings lie over `policy`."""
        tables = (policy or Policy()).model_dump()
        for override in self.script.overrides:
            tables = merged(tables, override)
        try:
            task = _Task(Engine(validate(Policy, tables)))
        except PolicyError as error:
            return [scrub(f"policy: {error}")]
        return [
            f"{moment.place}: {scrub(failure)}"
            for moment in self.script.moments
            for failure in task.live(moment)
        ]


def load(path: Path) -> list[Scenario]:
    """The scenarios in a file. Raises `BadFile`."""
    return [Scenario(script) for script in read_scripts(path)]


class _Task:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._workspace = Workspace()
        self._now = START.timestamp()
        self._cues: list[Cue] = []

    def live(self, moment: ScenarioMoment) -> Iterator[str]:
        what, engine = moment.what, self._engine
        if isinstance(what, float):
            decision = self._wait(what)
        elif isinstance(what, BaseEvent):
            decision = engine.step(self._workspace, what, self._now, explain=True)
        else:
            if (number := moment.cue_number) is not None:
                if max(number, 1) > len(self._cues):
                    yield f"there is no cue {f'number {number} ' if number else ''}to answer"
                    return
                what = what.model_copy(update={"cue_id": self._cues[number - 1].cue_id})
            decision = engine.join(self._workspace, what, self._now)

        for rule, error in decision.failed_rules:
            yield f"the rule {rule} raised {error}"
        if cue := decision.cue:
            self._cues.append(cue)
            if not any(expected.kind == "cue" for expected in moment.expected):
                yield f'unexpected cue from {cue.rule}: "{cue.cue}"'
        for expected in moment.expected:
            yield from _check(expected, decision)

    def _wait(self, seconds: float) -> Decision:
        self._now += seconds
        if not self._workspace.touched or self._now < self._engine.deadline(self._workspace):
            return Decision()
        decision = self._engine.tick(self._workspace, self._now)
        if decision.evict:
            self._workspace = Workspace()
        return decision


def _check(expected: Expectation, decision: Decision) -> list[str]:
    if expected.kind == "silence":
        # A cue here has been reported as unexpected, unless it is expected too and outranked this.
        if _is_withheld(expected, decision):
            return []
        wanted = ", ".join(map(str, expected.fields.values()))
        return [f"expected silence ({wanted}), got {_silence(decision)}"]
    if expected.kind == "cue":
        if decision.cue is None:
            rule = expected.fields.get("rule")
            return [f"expected a cue{f' from {rule}' if rule else ''}, got {_silence(decision)}"]
        return _differences("the cue", expected.fields, decision.cue)
    what = "the change of status" if expected.kind == "status" else "the feedback"
    records = decision.changes if expected.kind == "status" else decision.feedback
    nearest = min((_differences(what, expected.fields, r) for r in records), key=len, default=None)
    return [f"expected {what}, but there was none"] if nearest is None else nearest


def _is_withheld(expected: Expectation, decision: Decision) -> bool:
    reason, rule = expected.fields.get("reason"), expected.fields.get("rule")
    if rule is None:
        return reason in (None, decision.silence)
    return any(
        finding.rule == rule and finding.withheld and reason in (None, finding.withheld)
        for finding in decision.findings
    )


def _silence(decision: Decision) -> str:
    if decision.ignored:
        return f"nothing: it was ignored as a {decision.ignored.replace('-', ' ')}"
    seen = [f"{f.rule} saw {f.trigger}: {f.withheld or 'spoke'}" for f in decision.findings]
    got = "a cue" if decision.cue else "silence"
    return f"{got} ({'; '.join(seen) or decision.silence or 'only an event can get a cue'})"


def _differences(what: str, fields: dict[str, Any], record: Cue | Feedback) -> list[str]:
    actual = record.model_dump(mode="json")
    found = []
    for key, wanted in fields.items():
        if key in ("says", "never_says"):
            for part in wanted if isinstance(wanted, list) else [wanted]:
                if (str(part).casefold() in record.cue.casefold()) != (key == "says"):
                    fault = "does not say" if key == "says" else "says"
                    found.append(f'{what} {fault} "{part}": "{record.cue}"')
        elif actual[key] != wanted:
            found.append(f"{what} has {key} = {actual[key]!r}, expected {wanted!r}")
    return found
