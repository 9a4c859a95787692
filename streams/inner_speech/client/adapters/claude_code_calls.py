"""How one of Claude Code's calls went. Each of the three hooks that tell has a shape of its own.

A call that was interrupted, turned down or sent to the background is `running`: it is evidence
neither against the approach nor for it.
"""

import re
from typing import Any, Final

from inner_speech.formats import content
from inner_speech.formats.results import Result, judge, unwrapped

_START_CHARACTERS: Final = 400
# These pass on text that is not their own, in which an error may well be what was looked for.
_RELAYS: Final = frozenset({"Bash", "PowerShell", "Read", "Grep", "Glob", "Agent", "Task"})
_FAILED: Final = re.compile(
    r"<tool_use_error>|(?:Error: )?(?:Exit code [1-9]|Command timed out|File does not exist"
    r"|File content \(.*\) exceeds|EISDIR:|EACCES:|Request failed with status code)"
)
_TURNED_DOWN: Final = re.compile(
    r"(?:<tool_use_error>|Error: )?(?:Permission (?:to use|for this) .*(?:denied|rejected)"
    r"|Claude requested permissions|PreToolUse:\S+ hook|Hook PreToolUse)",
    re.DOTALL,
)
_HELD: Final = re.compile(r"This call was held and has not run\..*<inner-speech-cue ", re.DOTALL)


def of_success(response: Any) -> Result:
    """`PostToolUse` has the tool's own structure."""
    fields = content.fields(response)
    if "stdout" in fields:
        streams = (content.words(fields.get(name)) for name in ("stdout", "stderr"))
        output = "\n".join(filter(None, streams))
        unfinished = fields.get("interrupted") or fields.get("backgroundTaskId")
        return Result("running" if unfinished else "ok", output)
    if fields.get("status") == "async_launched":
        return Result("running", None)
    text, failed = unwrapped(response)
    return judge(text, bool(failed))


def of_failure(error: Any, interrupted: bool) -> Result:
    """`PostToolUseFailure` has the error's text."""
    text = content.output(error)
    if interrupted or _TURNED_DOWN.match(_start(text)):
        return Result("running", text)
    return judge(text, True)


def of_batch(tool: str, response: Any) -> Result | None:
    """`PostToolBatch` has what the model reads, with no flag. None for a call that we held."""
    text = content.output(response)
    start = _start(text)
    if _HELD.search(start):
        return None
    if _TURNED_DOWN.match(start):
        return Result("running", text)
    failed = True if _FAILED.match(start) else False if tool in _RELAYS else None
    return judge(text, failed)


def _start(text: str | None) -> str:
    return (text or "")[:_START_CHARACTERS].lstrip()
