"""Where each coding agent keeps its hooks, and which of them we ask for."""

import math
import os
import shlex
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Final
from urllib.parse import urlencode

from inner_speech import hook
from inner_speech.formats import noting
from inner_speech.formats.agents.claude_code import SELF_EXPLAINING

Hooks = dict[str, Any]
"""As all three write them: for each event, a list of groups, each with a list of `hooks`."""

_AROUND_CALLS: Final = ("UserPromptSubmit", "PreToolUse", "SubagentStop", "Stop", "SessionEnd")
_FLAGS: Final = ("PostToolUse", "PostToolUseFailure")
_NEEDS_A_FLAG: Final = f"^(?!(?:{'|'.join(SELF_EXPLAINING)})$)"
# Beyond its wait for the engine, the gateway needs a moment to publish and to answer.
_SPARE_SECONDS: Final = 2
_CODEX_END_SECONDS: Final = 3
"""The most that Codex allows `SessionEnd`."""


@dataclass(frozen=True)
class CodingAgent:
    name: str
    title: str
    folder: str
    home_variable: str
    user_file: str
    project_file: str
    events: tuple[str, ...]

    def home(self) -> Path:
        if not (named := os.environ.get(self.home_variable)):
            return Path.home() / self.folder
        # Gemini CLI's variable stands for the user's home, and the others' for their own folder.
        return Path(named, self.folder if self is GEMINI_CLI else "").resolve()

    def file(self, project: Path | None) -> Path:
        return (
            project / self.folder / self.project_file if project else self.home() / self.user_file
        )


# A hook's command names paths of this machine, so in a project it goes where git does not look.
CLAUDE_CODE: Final = CodingAgent(
    "claude-code",
    "Claude Code",
    ".claude",
    "CLAUDE_CONFIG_DIR",
    "settings.json",
    "settings.local.json",
    (*_AROUND_CALLS, *_FLAGS, "PostToolBatch", "PostCompact"),
)
CODEX: Final = CodingAgent(
    "codex",
    "Codex",
    ".codex",
    "CODEX_HOME",
    "hooks.json",
    "hooks.json",
    (*_AROUND_CALLS, "PostToolUse", "PostCompact"),
)
GEMINI_CLI: Final = CodingAgent(
    "gemini-cli",
    "Gemini CLI",
    ".gemini",
    "GEMINI_CLI_HOME",
    "settings.json",
    "settings.json",
    ("BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"),
)
AGENTS: Final = {agent.name: agent for agent in (CLAUDE_CODE, CODEX, GEMINI_CLI)}


@dataclass(frozen=True)
class Choices:
    gateway: str | None = None
    """A URL, or None for the user's own process."""
    fleet: str | None = None
    check_finish: bool = False
    answers: bool = False
    wait: float = 1.5

    def query(self, batches: bool) -> str:
        flags = {"check_finish": self.check_finish, "answers": self.answers, "batches": batches}
        options = {"wait": f"{self.wait:g}", "fleet": self.fleet}
        options |= {name: "true" for name, is_on in flags.items() if is_on}
        return urlencode({name: value for name, value in options.items() if value})


def command(agent: CodingAgent, choices: Choices, state_folder: str) -> str:
    words = [sys.executable, "-I", "-S", hook.__file__, agent.name, state_folder]
    words += filter(None, (choices.query(agent is CLAUDE_CODE), choices.gateway))
    # Once we are uninstalled Python would exit with 2, which every agent takes for "block this".
    return f"{shlex.join(words)} || true"


def adding_notes(agent: CodingAgent, project: bool) -> str:
    """The agent's own command for our MCP server, which it keeps in files that it rewrites."""
    server = [sys.executable, "-m", "inner_speech", "mcp"]
    if agent is CODEX:
        return shlex.join(["codex", "mcp", "add", noting.SERVER, "--", *server])
    if agent is CLAUDE_CODE:
        scope = ["--scope", "local" if project else "user"]
        return shlex.join(["claude", "mcp", "add", *scope, noting.SERVER, "--", *server])
    scope = ["--scope", "project" if project else "user"]
    return shlex.join(["gemini", "mcp", "add", *scope, noting.SERVER, server[0], "--", *server[1:]])


def by_command(agent: CodingAgent, line: str) -> Hooks:
    def handler(event: str) -> dict[str, Any]:
        seconds = hook.MOST_SECONDS + _SPARE_SECONDS
        if agent is GEMINI_CLI:
            return {
                "type": "command",
                "name": "inner-speech",
                "command": line,
                "timeout": seconds * 1000,
            }
        ends_codex = agent is CODEX and event == "SessionEnd"
        return {
            "type": "command",
            "command": line,
            "timeout": _CODEX_END_SECONDS if ends_codex else seconds,
        }

    return {event: [_group(event, handler(event), agent is CLAUDE_CODE)] for event in agent.events}


def by_http(choices: Choices, token_variable: str | None, by_call: bool) -> Hooks:
    """For Claude Code, which goes on after an `http` hook that fails or times out."""
    address = (choices.gateway or "").rstrip("/")
    handler: dict[str, Any] = {
        "type": "http",
        "url": f"{address}/v1/hooks/{CLAUDE_CODE.name}?{choices.query(not by_call)}",
        "timeout": math.ceil(choices.wait) + _SPARE_SECONDS,
    }
    if token_variable:
        handler["headers"] = {"Authorization": f"Bearer ${token_variable}"}
        handler["allowedEnvVars"] = [token_variable]
    events = (*_AROUND_CALLS, *_FLAGS, "PreCompact") if by_call else CLAUDE_CODE.events
    return {event: [_group(event, handler, not by_call)] for event in events}


def is_ours(handler: object, agent: CodingAgent) -> bool:
    if not isinstance(handler, dict):
        return False
    return f"/v1/hooks/{agent.name}" in str(handler.get("url")) or bool(arguments(handler, agent))


def arguments(handler: dict[str, Any], agent: CodingAgent) -> list[str]:
    """The words of a command that `command` wrote, from whichever installation; or none."""
    try:
        words = shlex.split(str(handler.get("command")).removesuffix(" || true"))
    except ValueError:
        return []
    is_hook = len(words) > 6 and Path(words[3]).parts[-2:] == Path(hook.__file__).parts[-2:]
    return words if is_hook and words[4] == agent.name else []


def _group(event: str, handler: dict[str, Any], batches: bool) -> dict[str, Any]:
    return ({"matcher": _NEEDS_A_FLAG} if batches and event in _FLAGS else {}) | {
        "hooks": [handler]
    }


def placed_handlers(hooks: Hooks) -> Iterator[tuple[str, int, int, Any]]:
    """Each handler, after its event, its group's place and its own place in that group."""
    for event, groups in hooks.items():
        for i, group in enumerate(groups if isinstance(groups, list) else ()):
            for j, handler in enumerate(handlers_of(group)):
                yield event, i, j, handler


def handlers_of(group: object) -> list[Any]:
    handlers = group.get("hooks") if isinstance(group, dict) else None
    return handlers if isinstance(handlers, list) else []
