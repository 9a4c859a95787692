"""One task as a scenario file, redacted, which expects the cues that the task got."""

import json
import re
from collections.abc import Iterator
from typing import Any, Final

from inner_speech.analysis import scenario_file
from inner_speech.analysis.questions.source import Arrival, Source, Unanswerable
from inner_speech.analysis.questions.timeline import Timeline, arrivals_of, timeline_of
from inner_speech.protocol import DEFAULT_FLEET, BaseEvent, BaseOutcome

_LEFT_OUT: Final = {"task_id", "fleet", "at", "cue_id", "user_id", "model", "release", "usage"}
_BARE_KEY: Final = re.compile(r"[A-Za-z0-9_-]+")
_WAIT_SECONDS: Final = 60
"""A shorter pause is only in the events' times, since no timer of the wall clock minds it."""


def scenario(source: Source, name: str, fleet: str | None = None) -> str:
    """Raises `Unanswerable` unless the name is that of one whole task."""
    found = arrivals_of(source, name, fleet)
    if len(found) > 1:
        some = ", ".join("/".join(task) for task in sorted(found)[:3])
        raise Unanswerable(f"{len(found):,} tasks have such a name, as {some}; give one in full")
    ((task, arrivals),) = found.items()
    timeline = timeline_of(source, task, arrivals)
    if timeline.start == "cut":
        raise Unanswerable(f"{timeline.notes[0]}, so it would not get the same cues")
    if any(entry.type == "forgotten" for entry in timeline.entries):
        raise Unanswerable("a part of it was forgotten, so it would not get the same cues")
    for note in timeline.notes:
        source.note(note)
    lines = [
        f"version = {scenario_file.VERSION}",
        "",
        "[[scenario]]",
        f"name = {_toml(f'the task {task[1]}')}",
        *([] if task[0] == DEFAULT_FLEET else [f"fleet = {_toml(task[0])}"]),
        "timeline = [",
        *_steps(source, timeline, arrivals),
        "]\n",
    ]
    text = "\n".join(lines)
    if (size := len(text.encode())) > scenario_file.FILE_BYTES:
        raise Unanswerable(
            f"the scenario would have {size:,} bytes, and the limit is {scenario_file.FILE_BYTES:,}"
        )
    return text


def _steps(source: Source, timeline: Timeline, arrivals: list[Arrival]) -> Iterator[str]:
    numbers: dict[str, int] = {}
    last = arrivals[0].received or 0
    for entry, arrival in zip(timeline.entries, arrivals, strict=True):
        record = arrival.record
        if not isinstance(record, BaseEvent | BaseOutcome):
            continue
        masked = source.redactor.apply(record)
        step = {"type": entry.type} | masked.model_dump(
            mode="json", exclude=_LEFT_OUT, exclude_none=True
        )
        if not isinstance(record, BaseOutcome):
            step["at"] = entry.at and entry.at.isoformat()
        elif number := numbers.get(record.cue_id):
            step["cue"] = number
        else:
            continue
        if (pause := (arrival.received or 0) - last) >= _WAIT_SECONDS:
            yield f'  {{ wait = "{round(pause)}s" }},'
        last = arrival.received or 0
        yield f"  {_toml(step)},"
        if cue := entry.decision.cue:
            numbers[cue.cue_id] = len(numbers) + 1
            yield f"  # {_toml(cue.cue)}"
            yield f"  {_toml({'expect': 'cue', 'rule': cue.rule})},"


def _toml(value: Any) -> str:
    """On one printable line. TOML has no null, so such a field is left out."""
    if isinstance(value, dict):
        pairs = (
            f"{key if _BARE_KEY.fullmatch(key) else _toml(key)} = {_toml(inner)}"
            for key, inner in value.items()
            if inner is not None
        )
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_toml, value))}]"
    text = json.dumps("null" if value is None else value, ensure_ascii=False)
    return "".join(c if c.isprintable() else f"\\U{ord(c):08x}" for c in text)
