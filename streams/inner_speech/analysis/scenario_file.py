"""The format of scenario files. An unknown key is an error, so that no slip passes as a test."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, time
from pathlib import Path
from typing import Any, Final

from inner_speech import wire
from inner_speech.analysis.text_files import BadFile, read_text
from inner_speech.engine.settings import unknown
from inner_speech.protocol import BadRecord, BaseOutcome, Cue, Event, Feedback, Outcome, Silence
from inner_speech.wire import catalog

VERSION: Final = 1
FILE_BYTES: Final = 4 * 1024 * 1024
STEPS: Final = 100_000
"""In one file, with every repeat counted."""
TASK_ID: Final = "scenario"

_EXPECTED_KEYS: Final = {
    "cue": (*Cue.model_fields, "says", "never_says"),
    "status": tuple(Cue.model_fields),
    "feedback": tuple(Feedback.model_fields),
    "silence": ("reason", "rule"),
}
_DURATION: Final = re.compile(r"(\d{1,9}(?:\.\d+)?) ?([smhd])")
_UNIT_SECONDS: Final = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}
_LONGEST_WAIT: Final = 366 * 86_400


@dataclass(frozen=True)
class Expectation:
    kind: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class ScenarioMoment:
    """One thing that happens, and what is expected of it."""

    place: str
    what: Event | Outcome | float
    """A record, or seconds to wait."""
    cue_number: int | None = None
    """For an outcome: which of the scenario's cues it is about, from 1. 0 is the latest."""
    expected: list[Expectation] = field(default_factory=list)


@dataclass(frozen=True)
class ScenarioScript:
    name: str
    overrides: tuple[dict[str, Any], ...]
    moments: list[ScenarioMoment]


def read_scripts(path: Path) -> list[ScenarioScript]:
    """Raises `BadFile`, naming the scenario and the step."""
    try:
        document = tomllib.loads(read_text(path, FILE_BYTES))
    except BadFile:
        raise
    except tomllib.TOMLDecodeError as error:
        raise BadFile(f"not valid TOML: {error}") from None
    except (RecursionError, ValueError):
        raise BadFile("not valid TOML: a value is nested too deeply or is too long") from None
    _check_keys(document, ("version", "policy", "scenario"))
    if (version := document.get("version")) not in (VERSION, str(VERSION)):
        found = "is missing" if version is None else f"is {version!r}"
        raise BadFile(f"version {found}; this release reads `version = {VERSION}`")

    scripts: dict[str, ScenarioScript] = {}
    room = STEPS
    for number, table in enumerate(_tables(document.get("scenario"), "[[scenario]]"), 1):
        name = table.get("name")
        if not isinstance(name, str) or not name or name in scripts:
            raise BadFile(f"scenario {number}: it needs a name that no other in the file has")
        try:
            _check_keys(table, ("name", "fleet", "policy", "timeline"))
            overrides = (document.get("policy", {}), table.get("policy", {}))
            if not all(isinstance(override, dict) for override in overrides):
                raise BadFile("policy must be a table of settings")
            moments = _moments(_tables(table.get("timeline"), "timeline"), room, table.get("fleet"))
        except BadFile as error:
            raise BadFile(f'scenario "{name}": {error}') from None
        scripts[name] = ScenarioScript(name, overrides, moments)
        room -= sum(1 + len(moment.expected) for moment in moments)
    return list(scripts.values())


def _tables(value: Any, what: str) -> list[dict[str, Any]]:
    if not (isinstance(value, list) and value and all(isinstance(v, dict) for v in value)):
        raise BadFile(f"{what} must be a list of one or more tables")
    return value


def _check_keys(table: dict[str, Any], known: tuple[str, ...], place: str = "") -> None:
    where = f"{place}: " if place else ""
    for key in table:
        if key not in known:
            raise BadFile(f"{where}`{key}`: {unknown('key', key, known)}")


def _moments(timeline: list[dict[str, Any]], room: int, fleet: Any) -> list[ScenarioMoment]:
    moments: list[ScenarioMoment] = []
    for count, (place, step) in enumerate(_unrolled(timeline, "step ", None), 1):
        if count > room:
            raise BadFile(f"the file is over the limit of {STEPS:,} steps; split it")
        if "expect" not in step:
            moments.append(_wait(step, place) if "wait" in step else _record(step, place, fleet))
        elif moments:
            moments[-1].expected.append(_expectation(step, place))
        else:
            raise BadFile(f"{place}: an expectation must follow the step that it is about")
    return moments


def _unrolled(
    steps: list[dict[str, Any]], prefix: str, outer_round: int | None
) -> Iterator[tuple[str, dict[str, Any]]]:
    for number, table in enumerate(steps, 1):
        place = f"{prefix}{number}"
        step = {key: value for key, value in table.items() if key != "repeat"}
        rounds = table.get("repeat", 1)
        if type(rounds) is not int or not 1 <= rounds <= STEPS:
            raise BadFile(f"{place}: repeat must be a whole number from 1 to {STEPS:,}")
        for n in range(1, rounds + 1):
            this_round = n if "repeat" in table else outer_round
            here = f"{place} (round {n})" if "repeat" in table else place
            if "steps" in step and "type" not in step:
                _check_keys(step, ("repeat", "steps"), place)
                inner = _tables(step["steps"], f"{place}: steps")
                yield from _unrolled(inner, f"{here}, step ", this_round)
            else:
                yield here, _as_json(step, this_round)


def _as_json(value: Any, n: int | None) -> Any:
    """Fills in `{n}`, and writes TOML's own dates as JSON has them."""
    if isinstance(value, dict):
        return {key: _as_json(inner, n) for key, inner in value.items()}
    if isinstance(value, list):
        return [_as_json(inner, n) for inner in value]
    if isinstance(value, date | time):
        return value.isoformat()
    return value.replace("{n}", str(n)) if n and isinstance(value, str) else value


def _wait(step: dict[str, Any], place: str) -> ScenarioMoment:
    _check_keys(step, ("wait",), place)
    duration = _DURATION.fullmatch(str(step["wait"]).strip().lower())
    seconds = float(duration[1]) * _UNIT_SECONDS[duration[2]] if duration else 0.0
    if not 0 < seconds <= _LONGEST_WAIT:
        raise BadFile(f'{place}: wait must be like "30s", "10m", "2h" or "1d", and at most a year')
    return ScenarioMoment(place, seconds)


def _record(step: dict[str, Any], place: str, fleet: Any) -> ScenarioMoment:
    if "type" not in step:
        raise BadFile(f"{place}: a step needs one of type, expect, wait and steps")
    fields = {"task_id": TASK_ID, "fleet": fleet, "cue_id": "latest", **step}
    try:
        record = wire.parse_input(fields)
    except BadRecord as error:
        if model := catalog.INPUTS.get(str(step["type"])):
            _check_keys(step, (*model.model_fields, "cue"), place)
        raise BadFile(f"{place}: {error.reason}") from None
    known = tuple(key for key in type(record).model_fields if key not in ("task_id", "fleet"))
    if not isinstance(record, BaseOutcome):
        _check_keys(step, known, place)
        return ScenarioMoment(place, record)
    _check_keys(step, (*known, "cue"), place)
    number = step.get("cue", 0)
    if type(number) is not int or ("cue" in step and number < 1):
        raise BadFile(f"{place}: cue must be the number of one of the scenario's cues, from 1")
    return ScenarioMoment(place, record, None if "cue_id" in step else number)


def _expectation(step: dict[str, Any], place: str) -> Expectation:
    kind = str(step["expect"]).strip().lower()
    if kind not in _EXPECTED_KEYS:
        raise BadFile(f"{place}: {unknown('expectation', kind, _EXPECTED_KEYS)}")
    fields = {key: value for key, value in step.items() if key != "expect"}
    _check_keys(fields, _EXPECTED_KEYS[kind], place)
    reasons = [reason.value for reason in Silence]
    if kind == "silence" and fields.get("reason", reasons[0]) not in reasons:
        raise BadFile(f"{place}: {unknown('reason', str(fields['reason']), reasons)}")
    return Expectation(kind, fields)
