"""What a call does, judged from its tool's name and its arguments."""

import re
from functools import lru_cache
from typing import Any, Final

from msgspec import Struct

from inner_speech import shell
from inner_speech.facts import terms
from inner_speech.facts.flags import EDITS, READS, SENDS, SHELL, TESTS, UNDOES, WRITES
from inner_speech.facts.quoting import name

# Beside the flags of a stored call. Calls with one of these are not attempts at anything.
SLEEPS: Final = 1 << 16
PLANS: Final = 1 << 17
THINKS: Final = 1 << 18
NOT_AN_ATTEMPT: Final = SLEEPS | PLANS | THINKS
POLLS: Final = 1 << 19
"""It waits and then looks."""
_MAY_EDIT: Final = 1 << 20


def _verbs(flags: int, words: str) -> dict[str, int]:
    return dict.fromkeys(words.split(), flags)


_VERBS: Final = {
    **_verbs(READS, "get list read search find view fetch lookup look grep glob ls cat show"),
    **_verbs(READS, "describe check inspect calculate extract retrieve status browse count"),
    **_verbs(WRITES | _MAY_EDIT, "edit write replace patch insert append overwrite save editor"),
    **_verbs(WRITES | _MAY_EDIT, "update modify apply move rename"),
    **_verbs(WRITES, "set change exchange return deploy upload merge push assign approve close"),
    **_verbs(
        WRITES, "add submit reschedule upgrade restart reset rotate migrate grant enable disable"
    ),
    **_verbs(WRITES | UNDOES | _MAY_EDIT, "delete remove undo revert"),
    **_verbs(WRITES | UNDOES, "cancel drop destroy void revoke purge terminate"),
    **_verbs(WRITES | SENDS, "send publish notify pay buy invite reserve place withdraw"),
    **_verbs(WRITES | SENDS | _MAY_EDIT, "create"),
}
# These are nouns as well, so they count only at the start of a name that has no other verb.
_NOUN_VERBS: Final = terms.words(
    "book booking charge refund payment transfer post issue purchase schedule reply tweet"
)
_LIGHT_VERBS: Final = terms.words("make do process execute perform initiate")
_NOT_SENT: Final = terms.words("keys key input keystrokes command directory dir folder")
_FILES: Final = terms.words("file files notebook patch diff editor code")
_WORDS: Final = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_PATH_KEYS: Final = ("path", "file_path", "filepath", "filePath", "file", "filename")
_MORE_PATH_KEYS: Final = (*_PATH_KEYS, "file_name", "target_file", "notebook_path")
_PLAN_TOOLS: Final = frozenset({"taskcreate", "taskupdate", "updateplan", "tasktracker"})
_SLEEP_WORDS: Final = terms.words("sleep wait pause delay backoff back off for seconds time tool")
_WAIT_KEYS: Final = terms.words("wait wait_seconds wait_ms wait_time sleep delay delay_seconds")
# A pause that is written in another language than the shell's.
_PAUSE: Final = re.compile(r"\bsleep\(|Start-Sleep\b|^timeout /t ", re.IGNORECASE)
_PAUSE_CHARACTERS: Final = 80


class Deed(Struct, gc=False):
    """What one call does, as far as can be told before it runs."""

    approach: str
    flags: int
    command: str | None = None
    script: shell.Script | None = None
    paths: tuple[str, ...] = ()
    """The files that it changes."""


def words_of(tool: str) -> list[str]:
    """The words of a tool's own name, without the name of the server that offers it."""
    return [word.lower() for word in _WORDS.findall(tool.rpartition("__")[2])]


@lru_cache(maxsize=4_096)
def _by_name(tool: str) -> tuple[str, int]:
    return name(tool), _flags_of(words_of(tool))


def _flags_of(words: list[str]) -> int:
    joined, distinct = "".join(words), set(words)
    if joined in _PLAN_TOOLS or ("todo" in joined and ("write" in joined or "list" in words[1:])):
        return PLANS
    if joined in ("think", "thinking", "sequentialthinking"):
        return THINKS
    if words and distinct <= _SLEEP_WORDS:
        return SLEEPS
    if distinct & {"sleep", "wait", "await", "poll", "watch"}:
        return READS | POLLS
    verb = next((_VERBS[word] for word in words if word in _VERBS), None)
    if verb is None:
        if distinct & {"test", "tests", "pytest", "jest", "unittest"}:
            return TESTS
        deed = next((word for word in words if word not in _LIGHT_VERBS), "")
        return WRITES | SENDS if deed in _NOUN_VERBS else 0
    if verb & _MAY_EDIT and distinct & _FILES:
        return EDITS | _MAY_EDIT
    return verb & ~SENDS if distinct & _NOT_SENT else verb


@lru_cache(maxsize=4_096)
def _program(program: str) -> str:
    return name(program)


def read(tool: str, args: Any, command: str | None) -> Deed:
    """`command` is the shell command that the call carries, if any."""
    approach, flags = _by_name(tool)
    if command is not None:
        return _read_command(approach, command)
    if type(args) is dict and not flags & (WRITES | EDITS):
        if _is_a_pause(args.get("code") or args.get("command")):
            return Deed(approach, SLEEPS)
        if not _WAIT_KEYS.isdisjoint(args) and any(args.get(key) for key in _WAIT_KEYS):
            flags |= POLLS
    if flags & _MAY_EDIT:
        flags &= ~_MAY_EDIT
        if type(args) is dict:
            if args.get("command") in ("view", "read"):
                return Deed(approach, READS)
            for key in _MORE_PATH_KEYS:
                if type(path := args.get(key)) is str:
                    return Deed(approach, EDITS, paths=(path,))
    return Deed(approach, flags)


def _read_command(tool: str, command: str) -> Deed:
    script = shell.read(command)
    flags = SHELL | (READS if script.reads_only else EDITS if script.edits else 0)
    if script.tests:
        flags |= TESTS
    if script.sends:
        flags |= WRITES | SENDS
    if script.waits:
        only_sleeps = all(argv[0] in ("sleep", "echo") for argv in script.commands if argv)
        flags |= SLEEPS if only_sleeps else POLLS
    elif _is_a_pause(command) and not flags & (EDITS | READS):
        flags |= SLEEPS
    approach = _program(script.program) if script.program else tool
    return Deed(approach, flags, command, script, script.writes)


def _is_a_pause(code: object) -> bool:
    if type(code) is not str or len(code) > _PAUSE_CHARACTERS:
        return False
    return ("leep" in code or "/t " in code) and _PAUSE.search(code) is not None
