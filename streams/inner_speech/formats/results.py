"""The one judgement of how a call went, for files, hooks, spans and adapters alike.

A failure that is not there costs more than one that is missed, since it can become a needless cue.
So only what a tool says about itself counts: an exit code, an error field, or an error at the very
start or end of the text. The word "error" in the middle of a file or a search result does not.
Nor is a call taken to have worked for want of a complaint. Patterns see only short pieces of the
two ends.
"""

import ast
import re
import warnings
from typing import Any, Final, NamedTuple

from inner_speech.facts.output import endings
from inner_speech.formats import content, own_text
from inner_speech.protocol.events import ActionStatus, NotRun

_END_CHARACTERS: Final = 2_000
_LINE_CHARACTERS: Final = 300
_STRUCTURED_CHARACTERS: Final = 1_000_000

_STILL_RUNNING: Final = re.compile(
    r"^(?:Command running in background with ID|Async agent launched"
    r"|Process running with session ID)",
    re.MULTILINE,
)
_EXIT_CODE: Final = re.compile(
    r"<returncode>(-?\d+)</returncode>"
    r"|[\[(]?(?:(?:the )?(?:command|process) (?:finished|completed|exited|failed) with "
    r"(?:exit )?(?:code|status)|(?:exit|return)[ _]?(?:code|status))[:= ]+(-?\d+)\.?[\])]?",
    re.IGNORECASE,
)
_EXCEPTION: Final = r"(?:[a-z_][\w]*\.)*[A-Z]\w*(?:Error|Exception)"
_OPENS_WITH_ERROR: Final = re.compile(
    rf"{_EXCEPTION}(?:[:(]|$)|Traceback \(most recent call last\)"
    r"|(?i:<(?:tool_use_)?error>|\[error\]"
    r"|(?:(?:tool|api|mcp|http|\w+ing|validation|execution|connection|syntax|input) )?"
    r"(?:error|exception|fatal|failed|failure)(?: ?\[\w+\]| -?\d+)?"
    r"(?:$|!|:(?!\s*(?:0|none|null|false)\s*(?:$|,))| - )"
    r"|error (?:(?!handling|logging|reporting|tracking|monitoring)\w+ing|in|while|during|from) "
    r"|an? (?:unexpected )?(?:error|exception) (?:has )?occurred"
    r"|(?:failed|unable) to |could not |(?:tool |command |request )(?:call |execution )?"
    r"(?:failed|timed out)|permission denied|access denied|unknown tool"
    r"|(?:http(?:/[\d.]+)? )[45]\d\d\b|[45]\d\d (?:client error|server error|bad |not found"
    r"|unauthorized|forbidden|too many|internal server|service unavailable))"
)
_ENDS_WITH_ERROR: Final = re.compile(
    r"[\w./-]+: .*(?:command not found|: not found|No such file or directory|Permission denied)$"
    r"|(?:fatal|error|ERROR|E): |npm (?:ERR!|error) |g?make(?:\[\d+\])?: \*\*\* "
    r"|FAILED \((?:failures|errors)=|=* ?[1-9]\d* (?:failed|errors?)\b.* in \d"
)
_EXCEPTION_LINE: Final = re.compile(rf"{_EXCEPTION}(?::|$)")
_SAYS_IT_WORKED: Final = re.compile(
    r"(?i)\b(?:ok|done|success\w*|succeeded|sent|created|saved|written|wrote|updated|added|deleted"
    r"|removed|booked|paid|charged|refunded|submitted|posted|published|scheduled|confirmed)\b"
)
_DOUBT: Final = re.compile(
    r"(?i)\b(?:no|not|never|nothing|cannot|unable|already|but|pending|fail\w*|error|invalid"
    r"|declined|denied|rejected|refused|insufficient|blocked|bounced)\b|n't\b"
)
_PROMPT: Final = re.compile(r"(?:\(\S+\) )?[\w.-]+@[\w.-]+:\S*[#$]$")

_MCP_KEYS: Final = {"content", "isError", "is_error", "structuredContent", "meta", "_meta"}
_EXIT_KEYS: Final = ("exit_code", "exitCode", "returncode", "return_code", "exit_status")
_EXPLANATIONS: Final = frozenset(
    ("status", "message", "reason", "detail", "details", "code", "error", "errors", "error_code")
)


class ResultFields(NamedTuple):
    """The fields of an action that tell how its call went."""

    status: ActionStatus
    output: str | None = None
    exit_code: int | None = None
    job_id: str | None = None
    not_run: NotRun | None = None


def judge(
    output: str | None,
    failed: bool | None = None,
    *,
    returned: bool = False,
    exit_code: int | None = None,
    job_id: str | None = None,
    not_run: NotRun | None = None,
) -> ResultFields:
    """Takes what the source states outright, and reads the rest from the output.

    `failed` is the source's error flag: False only if the source flags every failure. `returned`
    says less: that a function ended without raising, as many do that return their errors. `job_id`
    is for a call that has left that job running.
    """
    output = output and own_text.without_cues(output)
    start = (output or "")[:_END_CHARACTERS].lstrip()
    if own_text.is_hold(start):
        not_run = "cancelled"
    if not_run := not_run or endings.not_run(start):
        return ResultFields("unknown", output, not_run=not_run)
    if job_id or (not failed and _STILL_RUNNING.search(start[:_LINE_CHARACTERS])):
        return ResultFields("running", output, job_id=job_id)
    if exit_code is not None and not -(2**31) <= exit_code < 2**32:
        exit_code, failed = None, True
    # Shells that return before the command ends report -1.
    if exit_code not in (None, -1):
        failed = failed or exit_code != 0
    elif failed is None and output is not None:
        failed = _has_failed(output)
    if failed is None and returned and not _raises_a_doubt(start[:_LINE_CHARACTERS]):
        failed = False
    return ResultFields(
        "unknown" if failed is None else "error" if failed else "ok", output, exit_code
    )


def unwrapped(result: Any) -> tuple[str | None, bool | None]:
    """A result's text and error flag, taken out of an MCP result or a LangChain tool message."""
    wrapper = content.fields(content.parsed(result))
    if wrapper.get("type") == "tool":
        wrapper = content.fields(wrapper.get("data")) or wrapper
        if "content" in wrapper:
            return content.output(wrapper["content"]), wrapper.get("status") == "error" or None
    if isinstance(wrapper.get("content"), list) and wrapper.keys() <= _MCP_KEYS:
        failed = wrapper.get("isError") is True or wrapper.get("is_error") is True
        said = wrapper["content"] or wrapper.get("structuredContent")
        return content.output(said), failed or None
    return content.output(result), None


def _has_failed(output: str) -> bool | None:
    """None if the output does not say."""
    structure = _structure(output)
    if isinstance(structure, dict):
        return _reports_failure(structure)
    if isinstance(structure, list):
        return False

    first = _lines(output[:_END_CHARACTERS])[:4]
    last = _lines(output[-_END_CHARACTERS:])[-5:]
    for line in first + last[::-1]:
        if code := _EXIT_CODE.fullmatch(line):
            return {"0": False, "-1": None}.get(code[1] or code[2], True)
    if not first or not last:
        return None
    if _OPENS_WITH_ERROR.match(first[0].removeprefix('"')):
        return True
    while len(last) > 1 and _PROMPT.match(last[-1]):
        last.pop()
    if _EXCEPTION_LINE.match(last[-1]):
        return "Traceback (most recent call last)" in output or '  File "' in output or None
    if _ENDS_WITH_ERROR.match(last[-1]):
        return True
    is_receipt = len(output) <= _LINE_CHARACTERS and _SAYS_IT_WORKED.search(first[0])
    return False if is_receipt and not _DOUBT.search(output) else None


def _raises_a_doubt(words: str) -> bool:
    return _DOUBT.search(words.replace("_", " ")) is not None


def _lines(text: str) -> list[str]:
    return [line[:_LINE_CHARACTERS] for line in map(str.strip, text.splitlines()) if line]


def _structure(output: str) -> Any:
    """The object in a result that is JSON, or a Python dict that was passed through `str`."""
    if len(output) > _STRUCTURED_CHARACTERS:
        return None
    if not output.startswith("{'"):
        return content.parsed(output)
    if len(output) > _END_CHARACTERS * 10:
        return None
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(output)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return None


def _reports_failure(result: dict[Any, Any]) -> bool | None:
    for holder in (result, content.fields(result.get("metadata"))):
        for key in _EXIT_KEYS:
            if type(code := holder.get(key)) is int:
                return code != 0
    for key, failed in (("isError", True), ("is_error", True), ("success", False), ("ok", False)):
        if isinstance(flag := result.get(key), bool):
            return flag == failed
    error = result.get("error")
    if (
        error
        and not isinstance(error, float)
        and str(error).lower() not in ("none", "null", "false")
    ):
        return True
    if isinstance(result.get("errors"), list) and result["errors"] and not result.get("data"):
        return result.keys() - {"data", "extensions"} <= _EXPLANATIONS or None
    for key in ("status_code", "statusCode", "status"):
        if type(code := result.get(key)) is int:
            return 400 <= code < 600
    # A failed build that was looked up has a name and a time too, and the look-up itself worked.
    status = str(result.get("status")).lower()
    if status == "error" or (status in ("failed", "failure") and result.keys() <= _EXPLANATIONS):
        return True
    said = (result.get(key) for key in ("status", "state", "result", "outcome", "message"))
    words = " ".join(each[:_LINE_CHARACTERS] for each in said if isinstance(each, str))
    return None if _raises_a_doubt(words) else False
