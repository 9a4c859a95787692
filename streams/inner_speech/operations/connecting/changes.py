"""What connecting or removing changes. Every file is read and checked before any is written."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from inner_speech.operations.connecting import agents, codex_trust
from inner_speech.operations.connecting.agents import CODEX, GEMINI_CLI, CodingAgent, Hooks
from inner_speech.operations.connecting.settings_file import SettingsFile, UnusableFile, text_of


class FileChange(NamedTuple):
    path: Path
    text: str
    """The file's new text. If it is empty, the file goes."""
    is_dos: bool
    lines: list[str]
    """For the user. They show our entries alone, since the rest may hold secrets."""

    def apply(self) -> None:
        """Raises `OSError`. A link into the user's dotfiles stays a link."""
        path = self.path.resolve()
        if not self.text and not self.path.is_symlink():
            path.unlink(missing_ok=True)
            return
        path.parent.mkdir(parents=True, exist_ok=True)
        # A running agent reads its settings again when they change, and must not see half of them.
        draft = path.with_name(f".{path.name}.{os.getpid()}")
        try:
            draft.touch(0o600)
            text = self.text or ("{}\n" if path.suffix == ".json" else "")
            draft.write_text(text, "utf-8", newline="\r\n" if self.is_dos else "\n")
            if path.exists():
                path.open("a").close()  # A read-only file is refused, not replaced.
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)


def plan(agent: CodingAgent, project: Path | None, ours: Hooks) -> list[FileChange]:
    """What leaves just these hooks of ours, or with none, removes us. Raises `UnusableFile`."""
    file = open_settings(agent, agent.file(project))
    hooks = _merged(agent, file, ours)
    changes = []
    if hooks != file.hooks:
        lines = [*_told("-", agent, file.hooks, hooks), *_told("+", agent, hooks, file.hooks)]
        changes.append(FileChange(file.path, file.with_hooks(hooks), file.is_dos, lines))
    if agent is CODEX:
        text, is_dos = text_of(config := codex_trust.config_file())
        if (new := codex_trust.updated(text, file.path, file.hooks, hooks)) != text:
            line = f"{'+' if ours else '-'} [hooks.state]: Codex's trust in those hooks"
            changes.append(FileChange(config, new, is_dos, [line]))
    return changes


def open_settings(agent: CodingAgent, path: Path) -> SettingsFile:
    return SettingsFile(path, takes_comments=agent is GEMINI_CLI)


def our_handlers(agent: CodingAgent, hooks: Hooks) -> Iterator[tuple[str, dict[str, Any]]]:
    for event, _, _, handler in agents.placed_handlers(hooks):
        if agents.is_ours(handler, agent):
            yield event, handler


def _merged(agent: CodingAgent, file: SettingsFile, ours: Hooks) -> Hooks:
    """Ours take the place of those that we had, so that no other hook moves."""
    merged: Hooks = {}
    for event in file.hooks | ours:
        groups = file.hooks.get(event, [])
        new = ours.get(event, [])
        if not isinstance(groups, list):
            if new:
                raise UnusableFile(f"{file.path}: `hooks.{event}` must be a list")
            merged[event] = groups
            continue
        kept = []
        for group in groups:
            handlers = agents.handlers_of(group)
            others = [each for each in handlers if not agents.is_ours(each, agent)]
            if len(others) == len(handlers):
                kept.append(group)
            elif others:
                kept.append(group | {"hooks": others})
            else:
                kept, new = kept + new, []
        if kept or new or not groups:
            merged[event] = kept + new
    return merged


def _told(sign: str, agent: CodingAgent, hooks: Hooks, others: Hooks) -> Iterator[str]:
    """Our entries that are in `hooks` and not in `others`."""
    same = list(our_handlers(agent, others))
    events: dict[str, list[str]] = {}
    for event, handler in our_handlers(agent, hooks):
        if (event, handler) not in same:
            does = f"run {handler['command']}" if "command" in handler else "post to a gateway"
            events.setdefault(does, []).append(event)
    for does, names in events.items():
        yield f"{sign} on {', '.join(names)}"
        yield f"{sign} {does}"
