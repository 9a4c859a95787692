"""The one way to show a cue, and to put other people's text on a terminal.

Everything that came from a record or a file passes through `safe` and reaches rich as `Text`, so
it can be neither an escape sequence nor markup. rich is imported only when something is shown.
"""

import json
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Final

from inner_speech.analysis.plain_text import counted as counted
from inner_speech.analysis.plain_text import excerpt as excerpt
from inner_speech.analysis.plain_text import safe as safe
from inner_speech.analysis.times import lasting as lasting

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions, RenderableType, RenderResult
    from rich.text import Text

    from inner_speech.protocol import Cue, Feedback

_URGENCY_STYLES: Final = {"low": "cyan", "medium": "yellow", "high": "red"}
_OUTSIDER_FIELDS: Final = {
    "current_frame": "frame",
    "blind_spot_candidate": "blind spot",
    "outside_observation": "from outside",
    "reversal_signal": "reversed by",
    "reason": "reason",
}


def in_utc(seconds: float) -> str:
    """An epoch time, in RFC 3339."""
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds))


def feedback_text(feedback: "Feedback") -> str:
    """An inferred record stores a recovery as a verdict, which nobody gave."""
    if feedback.verdict_source != "inferred":
        return f"{feedback.verdict} ({feedback.verdict_source})"
    course = "recovery" if feedback.verdict == "helpful" else "no recovery"
    return f"{course} (inferred, with no baseline)"


def say(line: str, style: str | None = None, *, stderr: bool = False) -> None:
    console(stderr).print(safe(line), style=style, soft_wrap=True)


def warn(message: object) -> None:
    """Masked, since it may quote an argument, such as a URL with a password."""
    text = str(message)
    with suppress(ImportError):  # That may be what it has to tell.
        from inner_speech.redaction import scrub

        text = scrub(text)
    print(f"inner-speech: {safe(text)}", file=sys.stderr)


def print_json(line: bytes) -> None:
    """Writes one line of JSON at once. A terminal gets escapes for what it could act on."""
    if sys.stdout.isatty() and not (text := line.decode()).isprintable():
        line = "".join(c if c.isprintable() else json.dumps(c)[1:-1] for c in text).encode()
    sys.stdout.buffer.write(line + b"\n")
    sys.stdout.buffer.flush()


def print_object(fields: object) -> None:
    print_json(json.dumps(fields, ensure_ascii=False).encode())


def console(stderr: bool = False) -> "Console":
    """A console that reads no markup, and survives a terminal that cannot show a character."""
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="backslashreplace")
    # A file or pipe has no width of its own, and rich's 80 columns would fold our tables.
    width = None if stream.isatty() else 120
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def task_name(fleet: str | None, task_id: str, agent_id: str | None = None) -> str:
    name = task_id if fleet in (None, "", "default") else f"{fleet}/{task_id}"
    return safe(f"{name} ({agent_id})" if agent_id else name)


def cue_heading(cue: "Cue", with_task: bool = True) -> "Text":
    """One line: whose cue it is, the rule, and what it recommends or what became of it."""
    from rich.text import Text

    heading = Text()
    if with_task:
        heading.append(task_name(cue.fleet, cue.task_id, cue.agent_id), "bold")
        heading.append(f"  event {cue.workspace_revision}  ", "dim")
    heading.append(safe(cue.rule), _URGENCY_STYLES[cue.urgency])
    if cue.status == "proposed":
        heading.append(f"  {cue.recommended_action}", "bold")
        heading.append(f"  {cue.mode}, {cue.urgency} urgency", "dim")
    else:
        heading.append(f"  {cue.status}", "bold")
        if why := cue.status_reason or cue.review_condition:
            heading.append(f"  {safe(why, 200)}", "dim")
    return heading


def cue_view(cue: "Cue", with_task: bool = True, indent: int = 0) -> "RenderableType":
    """A proposed cue in full, or a later change of its status in one line."""
    from rich.console import Group
    from rich.text import Text

    heading = Indented(cue_heading(cue, with_task), indent)
    if cue.status != "proposed":
        return heading
    notes = {} if cue.trigger.lower() in cue.cue.lower() else {"saw": cue.trigger}
    notes |= {label: getattr(cue, field) for field, label in _OUTSIDER_FIELDS.items()}
    notes["cites"] = ", ".join(cue.source_refs)
    lines = [Text(safe(cue.cue))]
    lines += [Text(f"{label}: {safe(note)}", "dim") for label, note in notes.items() if note]
    return Group(heading, *(Indented(line, indent + 2) for line in lines))


class Indented:
    """Text that wraps under its own start. rich's `Padding` would fill each line with spaces."""

    def __init__(self, text: "Text", indent: int) -> None:
        self._text = text
        self._indent = indent

    def __rich_console__(self, console: "Console", options: "ConsoleOptions") -> "RenderResult":
        from rich.text import Text

        for line in self._text.wrap(console, max(options.max_width - self._indent, 1)):
            line.rstrip()
            yield Text.assemble(" " * self._indent, line)
