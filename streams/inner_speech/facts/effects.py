"""What one call does, as far as can be told before it runs."""

import re
import shlex
from typing import Any, Final

from msgspec import Struct

from inner_speech import lazy_regex, shell
from inner_speech.facts import quoting
from inner_speech.facts.catalog import ARGUMENTS, Meaning
from inner_speech.shell.files import patched_by
from inner_speech.shell.limits import MAX_VALUES
from inner_speech.shell.status import label
from inner_speech.shell.wrappers import PYTHONS

# A pause that is written in another language than the shell's.
_PAUSE: Final = lazy_regex.compile(r"\bsleep\(|Start-Sleep\b|^timeout /t ", re.IGNORECASE)
_PAUSE_CHARACTERS: Final = 80
_NO_CHECKS: Final = ("git", "gh", "pip", "kill", "pkill", "killall", "sleep")
_PROBES_A_SERVICE: Final = ("curl", "wget", "diff", "cmp")
_TAKE_A_PATTERN: Final = ("grep", "egrep", "rg", "sed", "awk", "jq")
_MODIFIERS: Final = frozenset(("is_input", *ARGUMENTS["background"]))
_WAIT_KEYS: Final = frozenset(ARGUMENTS["wait"])
_PROCESSES: Final = (*ARGUMENTS["job"], "process", "session", "terminal", "terminal_id")
_TYPED: Final = (*ARGUMENTS["typed"], "text", "data", "stdin")
_WRITING_METHODS: Final = ("POST", "PUT", "PATCH", "DELETE")


class Effect(Struct, gc=False):
    approach: str
    """The tool, or the program that a shell command runs, in characters that are safe to quote."""
    reads: bool = False
    """It changes nothing."""
    edits: bool = False
    """It changes files."""
    writes: bool = False
    """It changes something other than files."""
    once: bool = False
    """What it does would happen twice if it ran twice."""
    undoes: bool = False
    tests: bool = False
    waits: bool = False
    """It lets time pass, and then looks."""
    aside: str = ""
    """`pause`, `plan`, `think`, `poll` or `stop`, for a call that is no attempt at anything."""
    command: str | None = None
    script: shell.Script | None = None
    paths: tuple[str, ...] = ()
    """The files that it changes."""
    checks: bool = False
    """It runs tests, a build or a linter."""
    may_check: bool = False
    """It runs some program, which may be a check of the agent's own."""
    job: str = ""
    """The id that its arguments give, which may be a job's."""
    relays: bool = False
    """It is a poll whose status is the job's."""
    on_screen: bool = False
    """It types into a terminal, so only the screen tells how it went."""
    detaches: bool = False
    """It asks its tool to run it in the background."""
    log: str = ""
    """The file to which it sends a check's output."""
    refined: Meaning | None = None
    """The tool's meaning, if that has more to say than its effect."""
    overran: bool = False
    """Its `failed_when` was asked, and went past the cost limit."""


def read(meaning: Meaning, args: Any) -> Effect:
    command = command_of(meaning, args)
    effect = _of_tool(meaning, args) if command is None else _of_shell(meaning, args, command)
    if meaning.is_refined:
        effect.refined = meaning
        if meaning.starts:
            effect.job = ""  # Its result will name the job.
    return effect


def _of_shell(meaning: Meaning, args: Any, command: str) -> Effect:
    on_screen, is_input, detaches = not meaning.exit_status, False, False
    if type(args) is dict:
        on_screen = on_screen or "keystrokes" in args
        if not _MODIFIERS.isdisjoint(args):
            is_input = args.get("is_input") in (True, "true")
            detaches = any(args.get(key) is True for key in ARGUMENTS["background"])
    # With no command, or with input for the one that runs, a shell tool shows more of that one.
    if is_input or not command or command.isspace() or command == "C-c":
        return Effect(meaning.name, aside="poll", relays=not on_screen, on_screen=on_screen)
    effect = _of_command(meaning, command)
    effect.on_screen, effect.detaches = on_screen, detaches
    return effect


def typed(args: Any) -> str:
    """What a poll types into its job."""
    found = (args.get(key) for key in ARGUMENTS["typed"]) if type(args) is dict else ()
    return next((text for text in found if type(text) is str), "")


def only_listens(args: Any) -> bool:
    """To type nothing into a process is to wait for it, whatever the tool is called."""
    if type(args) is not dict or args.keys().isdisjoint(_PROCESSES):
        return False
    return any(type(text := args.get(key)) is str and not text.strip() for key in _TYPED)


def has_a_writing_method(args: Any) -> bool:
    """A tool that is named for fetching may send any HTTP request."""
    method = args.get("method") if type(args) is dict else None
    return type(method) is str and method.upper() in _WRITING_METHODS


def sender(effect: Effect) -> str:
    """The step whose effect would happen twice."""
    steps = [step for step in effect.script.steps if step.traits.sends] if effect.script else []
    return (quoting.program(label(steps[0])) if steps else "") or effect.approach


def files(effect: Effect, args: Any) -> list[str]:
    """Those that the call changes or, if it changes none, those that it reads."""
    if effect.edits or effect.paths:
        return list(effect.paths)
    if effect.script is None:
        named = map(args.get, ARGUMENTS["path"]) if type(args) is dict else ()
        return [path for path in named if type(path) is str]
    found = []
    for step in effect.script.steps:
        if step.traits.reads and not step.traits.trivial:
            operands = [word for word in step.argv[1:] if word[:1] != "-" and not word.isdigit()]
            found += operands[step.name in _TAKE_A_PATTERN :]
    return found


def stem(path: str) -> str:
    return path[-200:].rpartition("/")[2].partition(".")[0]


def command_of(meaning: Meaning, args: object) -> str | None:
    """The shell command that a call carries, if it is one."""
    if not meaning.command:
        return None
    if not isinstance(args, dict):
        return _text(args, "") if meaning.takes_text else None
    for key in meaning.command:
        value = args.get(key)
        if isinstance(value, str):
            rest = _text(args["args"], "") if key != "args" and "args" in args else None
            return f"{value} {rest}" if rest else value
        if value:
            return _text(value, key)
    action = args.get("action")  # OpenAI's shell tools nest their arguments
    if isinstance(action, dict):
        return _text(action.get("command"), "") or _text(action.get("commands"), "commands")
    return None


def _text(value: object, key: str) -> str | None:
    if isinstance(value, str):
        return value
    if isinstance(value, list | tuple) and value:
        words = [str(word) for word in value if isinstance(word, str | int | float)]
        if len(words) == len(value):
            return "\n".join(words) if key == "commands" else shlex.join(words)
    return None


def _of_tool(meaning: Meaning, args: Any) -> Effect:
    name, kind = meaning.name, meaning.effect
    writes, waits = kind in ("write", "once", "undo"), kind == "watch"
    if type(args) is dict:
        if not (writes or kind == "edit"):
            if _is_a_pause(args.get("code") or args.get("command")):
                return Effect(name, aside="pause")
            if not _WAIT_KEYS.isdisjoint(args):
                waits = waits or any(args.get(key) for key in _WAIT_KEYS)
        if meaning.path and args.get("command") in ("view", "read"):
            return Effect(name, reads=True)
        for key in meaning.path:
            if type(path := args.get(key)) is str:
                return Effect(name, edits=True, paths=(path,))
    effect = Effect(
        name,
        kind in ("read", "watch"),
        kind == "edit",
        writes,
        kind == "once",
        kind == "undo",
        kind == "verify",
        waits,
        kind if kind in ("pause", "plan", "think", "poll", "stop") else "",
    )
    effect.checks, effect.may_check = kind == "verify", kind == "run"
    if kind == "edit":
        effect.paths = _patched(args)
    elif type(args) is dict:
        for key in meaning.job:
            if type(job := args.get(key)) in (str, int):
                effect.job = str(job)
                break
    effect.relays = kind == "poll" and meaning.exit_status
    return effect


def _patched(args: Any) -> tuple[str, ...]:
    if type(args) is dict and type(changes := args.get("changes")) is list:
        paths = (each.get("path") for each in changes[:MAX_VALUES] if type(each) is dict)
        return tuple(path for path in paths if type(path) is str)
    texts = [args.get(key) for key in ARGUMENTS["patch"]] if type(args) is dict else [args]
    return tuple(path for text in texts if type(text) is str for path in patched_by(text))


def _of_command(meaning: Meaning, command: str) -> Effect:
    script = shell.read(command)
    reads, traits = script.reads_only, script.traits
    edits, waits, aside = traits.edits and not reads, traits.waits, ""
    if waits:
        if all(argv[0] in ("sleep", "echo") for argv in script.commands if argv):
            waits, aside = False, "pause"
    elif not (edits or reads) and _is_a_pause(command):
        aside = "pause"
    checks = traits.tests or traits.builds or traits.lints
    effect = Effect(
        quoting.program(script.program) or meaning.name,
        reads,
        edits,
        traits.sends,
        traits.sends,
        False,
        traits.tests,
        waits,
        aside,
        command,
        script,
        script.writes,
        checks,
    )
    if not reads:
        for step in script.steps:
            does = step.traits
            if does.tests and step.writes:
                effect.log = step.writes[-1]
            elif not (does.reads or does.trivial or does.builds or does.lints):
                runs = step.runs or step.name in PYTHONS or not does.edits
                effect.may_check |= bool(runs) and step.name not in _NO_CHECKS
            elif step.name in _PROBES_A_SERVICE:
                effect.may_check = True
    else:
        effect.may_check = script.program in _PROBES_A_SERVICE
    return effect


def _is_a_pause(code: object) -> bool:
    if type(code) is not str or len(code) > _PAUSE_CHARACTERS:
        return False
    return ("leep" in code or "/t " in code) and _PAUSE.search(code) is not None
