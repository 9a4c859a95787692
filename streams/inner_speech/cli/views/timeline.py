"""Shows what the engine made of each record of a task."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from inner_speech import wire
from inner_speech.analysis.questions.entries import CHARACTERS, WHY, ShownRecord
from inner_speech.analysis.questions.timeline import Timeline
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.text import Text

    from inner_speech.engine import Decision
    from inner_speech.protocol import Cue, Feedback

_INDENT: Final = 9


def as_json(timeline: Timeline, entry: ShownRecord) -> bytes:
    decision = entry.decision
    fields = {
        "task_id": timeline.task_id,
        "fleet": timeline.fleet,
        "start": timeline.start != "whole" and timeline.start,
        "agent_id": entry.agent_id,
        "workspace_revision": entry.revision,
        "type": entry.type,
        "at": entry.at and entry.at.isoformat().replace("+00:00", "Z"),
        "policy_version": entry.policy_version,
        "summary": entry.summary,
        "findings": [
            {"rule": found.rule, "trigger": found.trigger, "withheld": found.withheld}
            for found in decision.findings
        ],
        "cue": decision.cue and json.loads(wire.to_json(decision.cue)),
        "withheld": [json.loads(wire.to_json(cue)) for cue in decision.withheld],
        "silence": decision.silence,
        "changes": [
            change.model_dump(include={"cue_id", "rule", "status", "status_reason"})
            for change in decision.changes
        ],
        "feedback": [json.loads(wire.to_json(feedback)) for feedback in decision.feedback],
        "ignored": decision.ignored,
        "failed_rules": dict(decision.failed_rules),
    }
    return json.dumps({key: value for key, value in fields.items() if value}).encode()


def view(entry: ShownRecord) -> "Iterator[RenderableType]":
    from rich.text import Text

    line = Text(no_wrap=True, overflow="ellipsis")
    line.append(f"{entry.revision or '':>5}  ", "dim")
    line.append(f"{entry.type:<14}", "red" if entry.failed else "bold")
    if entry.agent_id:
        line.append(f"({display.safe(entry.agent_id, 24)}) ", "cyan")
    line.append(entry.summary)
    yield display.Indented(line, 0)
    if entry.decision.cue:
        yield display.cue_view(entry.decision.cue, with_task=False, indent=_INDENT)
        yield display.Indented(Text(entry.decision.cue.cue_id, "dim"), _INDENT + 2)
    for consequence in _consequences(entry.decision):
        yield display.Indented(consequence, _INDENT)


def _consequences(decision: "Decision") -> "Iterator[Text]":
    from rich.text import Text

    if decision.ignored:
        yield Text(f"ignored as a {decision.ignored.replace('-', ' ')}", "dim")
    for found in decision.findings:
        if found.withheld:
            saw = display.safe(f"{found.rule} saw: {found.trigger}")
            why = WHY.get(found.withheld, "")
            if found.withheld == "no-trigger":
                yield Text(f"{saw}; {why}", "dim")
            else:
                yield Text(f"{saw}; withheld ({found.withheld}): {why}".rstrip(": "), "magenta")
    for rule, error in decision.failed_rules:
        yield Text(display.safe(f"{rule} raised {error}, and was skipped"), "red")
    for change in decision.changes:
        cause = change.status_reason or change.review_condition
        moved = f"{_which(change)} is now {change.status}{f' ({cause})' if cause else ''}"
        yield Text(display.safe(moved, 2 * CHARACTERS), "green")
    for feedback in decision.feedback:
        verb = "is followed by" if feedback.verdict_source == "inferred" else "is judged"
        said = f"{_which(feedback)} {verb} {display.feedback_text(feedback)}"
        yield Text(display.safe(said), "green")


def _which(cue: "Cue | Feedback") -> str:
    return f"the {cue.rule} cue of event {cue.workspace_revision}"
