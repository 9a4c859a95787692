"""What agents' harnesses write around an output: its exit code, its job, or that it never ran."""

import re
from typing import Any, Final

import msgspec

from inner_speech import lazy_regex
from inner_speech.facts.packaging import without_controls
from inner_speech.facts.patterns import Patterns
from inner_speech.protocol.events import NotRun

_START_CHARACTERS: Final = 400
_END_CHARACTERS: Final = 400
_HEAD_CHARACTERS: Final = 4_000
_TAIL_CHARACTERS: Final = 12_000

_NOT_RUN: Final = lazy_regex.compile(
    r"\s{0,8}(?:<tool_use_error>|error: |\[)?\s{0,8}(?:"
    r"(?P<refused>(?:the )?user (?:doesn.t want to|does not want to|rejected|denied|declined)"
    r"|(?:request |tool (?:call |use |execution )?(?:was )?|exec command |patch )?"
    r"(?:rejected|denied|declined) by (?:the )?user"
    r"|tool (?:call|use|execution) (?:was )?not approved)"
    r"|(?P<interrupted>(?:request |tool (?:call |use |execution )?(?:was )?|exec command |patch )?"
    r"(?:interrupted|aborted) by (?:the )?user)"
    r"|(?P<cancelled>(?:the )?user cancell?ed"
    r"|(?:request |exec command |patch )?cancell?ed by (?:the )?user"
    r"|sibling tool call errored|cancell?ed: parallel tool call"
    r"|tool (?:call|use|execution) (?:was )?cancell?ed"
    r"|tool call \S{1,200} with id \S{1,200} was cancell?ed|operation cancell?ed\]))",
    re.IGNORECASE,
)
_EXIT_CODE: Final = lazy_regex.compile(
    r"^[ \t]{0,4}(?:<(?:returncode|exit_code)>|\[?(?:The command|Command|Process) "
    r"(?:finished|completed|exited) with (?:exit )?code |\[exited with code |Exit [Cc]ode:? )"
    r"(-?\d{1,10})\b.{0,14}$",
    re.MULTILINE,
)
_JOB: Final = lazy_regex.compile(
    r"^(?:Command running in background with ID: |Process running with session ID "
    r"|Process started with PID "
    r"|Command (?:is still running|moved to background).{0,80}?\bID:? )([\w-]{1,64})",
    re.MULTILINE,
)
_NAMED_JOB: Final = lazy_regex.compile(
    r"""\b(?:job|task|run|build|operation|execution|session|process)[ _-]?id\W{1,4}([\w-]{1,64})""",
    re.IGNORECASE,
)
_NO_SUCH_JOB: Final = lazy_regex.compile(
    r"(?i)unknown (?:process|session|job)|no (?:such )?(?:shell|task|job|session)\b|stdin is closed"
)
_STATE: Final = lazy_regex.compile(
    r"""\b(?:status|state)["'>:= ]{1,4}([a-z_]{1,20})""", re.IGNORECASE
)
_STATES: Final = {
    **dict.fromkeys(["running", "pending", "queued", "in_progress", "started"], "running"),
    **dict.fromkeys(["failed", "failure", "error", "errored"], "error"),
    **dict.fromkeys(["killed", "cancelled", "canceled", "aborted"], "stopped"),
    **dict.fromkeys(["succeeded", "success", "successful", "passed"], "ok"),
    **dict.fromkeys(["completed", "finished", "done", "exited"], "unknown"),
}
_NOT_YET: Final = r"""\b(starting up|warming up|in[ _-]?progress|activating|initiali[sz]ing)\b
    \bstill (work|runn|go|process|pend|load|start|build|wait|render|execut)ing\b
    \bnot (yet (ready|done|finished|complete)|(ready|done|finished|completed?|exited) yet)
    \b(checks?|jobs?|stages?) (is |are )?(pending|queued)\b|\bhas not finished\b
    \b(status|state|phase)\W{1,4}(pending|queued|running|waiting)\b
    \ben (curso|cours|proceso|progreso|attente)\b|em andamento|in corso|läuft noch|in bearbeitung
    выполняется|进行中|执行中|运行中|处理中|実行中|処理中|진행 중|실행 중"""
_UNFINISHED: Final = Patterns({"": _NOT_YET})
_NO_MATCH: Final = Patterns(
    {"": r"\A\W*(error\W+)?(no|0) (\w+ ){0,2}(found|match\w*|results?|hits|usages|references)\b"}
)
_UNDER_WAY: Final = Patterns(
    {
        "": r"""\b(running|pending|queued|in[ _-]progress|processing|provisioning|starting)\b
        \b(building|waiting|not (yet )?ready|containercreating|deploying)\b""",
        "not yet": _NOT_YET,
        "quiet": r"\bno new output\b|\bnot_ready\b|\bcheck (again|back)\b",
        "flag": r"""\b(is_?)?(done|finished|completed?|ready)["']?[:=] ?false\b
        \b(job|run|task|agent)?_?(status|state)\W{1,4}(busy|submitted|scheduled|started)\b""",
        # A service has its own word for each stage, and nearly all of them end alike.
        "stage": r"\b(status|state|phase|stage)\W{1,4}[a-z]{3,}ing\b",
        "no stage": r"\b(status|state|phase|stage)\W{1,4}(fail|miss|pass|warn|noth|exist)ing\b",
    }
)
_PROMPT: Final = lazy_regex.compile(
    r"^(?:\(\S{1,60}\) )?[\w.-]{1,60}@[\w.-]{1,80}:\S{0,200}[#$] ?", re.M
)
_ECHOED: Final = lazy_regex.compile(
    r"(?i)^\W{0,4}(?:exit|rc|status)[\w ]{0,12}[=: ]{1,2}(\d{1,3})\W{0,4}$"
)
_AFTER_OUTPUT: Final = lazy_regex.compile(
    r"\n(?:Error: \(none\)|Exit Code: |Process Group |</untrusted)"
)

WRAPPINGS: Final = ('{"output":', "Command: ", "Output: ", "<untrusted_context>")
"""How Codex's JSON begins, and Gemini CLI's labelled lines."""


class _Metadata(msgspec.Struct):
    exit_code: int | None = None


class _Wrapped(msgspec.Struct):
    output: str
    metadata: _Metadata


_decode: Final = msgspec.json.Decoder(_Wrapped).decode


def not_run(output: str) -> NotRun | None:
    found: Any = _NOT_RUN.match(output, 0, _START_CHARACTERS)
    return found.lastgroup if found else None


def exit_code(output: str) -> int | None:
    if len(output) > _START_CHARACTERS + _END_CHARACTERS:
        output = f"{output[:_START_CHARACTERS]}\n{output[-_END_CHARACTERS:]}"
    stated = "xit " in output or "code>" in output or "xited with" in output
    found = _EXIT_CODE.search(output) if stated else None
    return int(found[1]) if found else None


def echoed_code(output: str) -> int | None:
    """For a command that ends by printing `$?`."""
    found = _ECHOED.search(output[-40:].rstrip().rpartition("\n")[2])
    return int(found[1]) if found else None


def unwrapped(output: str) -> tuple[str, int | None]:
    """The output and the exit code, from one of the `WRAPPINGS`."""
    if output[0] == "{":
        try:
            result = _decode(output)
        except (msgspec.DecodeError, UnicodeError, RecursionError):
            return output, None
        return without_controls(result.output), result.metadata.exit_code
    before, found, rest = output.partition("Output: ")
    if not found or before[-1:] not in ("", "\n"):
        return output, None
    end = _AFTER_OUTPUT.search(rest, max(0, len(rest) - _END_CHARACTERS))
    text = rest[: end.start()] if end else rest
    return "" if text == "(empty)" else text, exit_code(rest[len(text) :])


def job_started(output: str, is_command: bool) -> str | None:
    """The id of the job that a call says it has left running."""
    if is_command:
        found = _JOB.search(output, 0, _START_CHARACTERS) if "ID" in output[:200] else None
    else:
        found = _NAMED_JOB.search(output) if is_under_way(output) else None
    return found[1] if found else None


def job_state(output: str) -> str | None:
    """What a poll says of its job: `running`, `stopped`, or the status with which it ended."""
    found = _STATE.search(output, 0, _START_CHARACTERS)
    return _STATES.get(found[1].lower()) if found else None


def is_no_such_job(output: str) -> bool:
    """Whether it is the poll itself that failed."""
    return _NO_SUCH_JOB.search(output, 0, 200) is not None


def is_under_way(output: str) -> bool:
    """Whether a short result says that some work has not finished yet."""
    return len(output) <= 600 and _UNDER_WAY.found(output) not in ([], ["stage", "no stage"])


def is_unfinished(output: str) -> bool:
    """As `is_under_way`, for an error, where a word such as "running" alone means little."""
    if len(output) > 600:  # A traceback or a log, whose last line says why it ended.
        output = output[-_END_CHARACTERS:].rstrip().rpartition("\n")[2]
    return bool(_UNFINISHED.found(output))


def is_no_match(output: str) -> bool:
    """Whether all that an error says is that a search found nothing."""
    return len(output) <= 200 and bool(_NO_MATCH.found(output))


def is_read_in_part(output: str | None) -> bool:
    return len(output or "") > _HEAD_CHARACTERS + _TAIL_CHARACTERS


def printed(output: str) -> str:
    """The ends of what the command itself printed."""
    if is_read_in_part(output):
        output = f"{output[:_HEAD_CHARACTERS]}\n{output[-_TAIL_CHARACTERS:]}"
    if exit_code(output) is not None:
        output = _EXIT_CODE.sub("", output).rstrip("\n")
    return output.lstrip("\n")


def on_screen(output: str) -> tuple[str, bool]:
    """What a terminal shows after the last command typed, and whether its prompt is back."""
    *earlier, last = _PROMPT.split(printed(output))
    finished = bool(earlier) and not last.strip()
    if finished:
        last = earlier.pop()
    lines = last.splitlines()[bool(earlier) :]
    return "\n".join(line for line in lines if not line.startswith("> ")), finished
