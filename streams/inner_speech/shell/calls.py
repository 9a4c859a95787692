"""Which tool calls carry a shell command."""

import re
import shlex
from functools import lru_cache

from inner_speech.shell.argv import names

_KEYS = ("command", "cmd", "commands", "script", "command_line", "commandLine", "CommandLine")
# Too common to mean a command, unless the tool is plainly a shell.
_LOOSE_KEYS = ("input", "code", "argv", "args", "keystrokes")
_SHELLS = frozenset({"bash", "sh", "zsh", "shell", "terminal", "tmux", "ssh"})
_RUNNERS = frozenset({"command", "commands", "cmd", "exec", "execute", "run", "process", "cli"})
_NOT_SHELLS = names(
    "edit editor file memory browser computer sql query db database redis mongo python ipython "
    "javascript js code cell slash status output kill"
)
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def name_words(tool: str) -> frozenset[str]:
    """The words of a tool's name, in any of the usual spellings."""
    return frozenset(word.lower() for word in _WORD.findall(tool[:200]))


@lru_cache(maxsize=512)
def _keys_of(tool: str) -> tuple[str, ...]:
    words = name_words(tool)
    if words & _SHELLS:
        return _KEYS + _LOOSE_KEYS
    return _KEYS if words & _RUNNERS and not words & _NOT_SHELLS else ()


def command_of(tool: str, args: object) -> str | None:
    """The shell command that a call carries, if it is one."""
    keys = _keys_of(tool[:200])
    if not keys:
        return None
    if not isinstance(args, dict):
        # Bare text given to `run` or `execute` could be in any language.
        plain = keys is not _KEYS or name_words(tool) & {"command", "cmd"}
        return _text(args, "") if plain else None
    for key in keys:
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
