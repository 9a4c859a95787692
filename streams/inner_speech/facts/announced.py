"""Remembers what an intent's command does until its action comes, so that it is parsed once.

In a large fleet thousands of other events come between the two, which is more than the shell's own
cache spans. This is only a memo: to forget an entry changes no result.
"""

from typing import Any, Final

from inner_speech import shell
from inner_speech.facts import tools
from inner_speech.facts.tools import Deed

_ENTRIES: Final = 40_000
_COMMAND_CHARACTERS: Final = 2_048

_deeds: dict[tuple[str, str, str], Deed] = {}


def intent(task_id: str, tool: str, args: Any) -> Deed:
    command = shell.command_of(tool, args)
    deed = tools.read(tool, args, command)
    if command is not None and len(command) <= _COMMAND_CHARACTERS:
        if len(_deeds) >= _ENTRIES:
            _deeds.clear()
        _deeds[task_id, tool, command] = deed
    return deed


def action(task_id: str, tool: str, args: Any) -> Deed:
    command = shell.command_of(tool, args)
    known = None if command is None else _deeds.pop((task_id, tool, command), None)
    return known or tools.read(tool, args, command)
