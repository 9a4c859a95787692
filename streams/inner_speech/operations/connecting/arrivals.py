"""For `doctor`: which coding agents are connected, and whether their hooks arrive."""

import os
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from inner_speech import hook
from inner_speech.analysis.times import lasting
from inner_speech.operations.connecting import agents, changes, codex_trust
from inner_speech.operations.connecting.agents import AGENTS, CODEX, CodingAgent
from inner_speech.operations.connecting.settings_file import SettingsFile, UnusableFile, text_of
from inner_speech.operations.doctor.findings import Diagnosis, ok, problem, warning


class Connected(NamedTuple):
    agent: CodingAgent
    finding: Diagnosis


def examine(project: Path) -> Iterator[Connected]:
    """One for each file of the user's or of this project's in which `connect` has written."""
    for agent in AGENTS.values():
        for path in dict.fromkeys((agent.file(None), agent.file(project))):
            try:
                file = changes.open_settings(agent, path)
            except UnusableFile as error:
                if _mentions_us(path):
                    yield Connected(agent, problem(str(error), "mend the file"))
                continue
            commands = (
                agents.arguments(h, agent) for _, h in changes.our_handlers(agent, file.hooks)
            )
            if words := next(filter(None, commands), None):
                again = f"run `inner-speech connect {agent.name}"
                again += "` again" if path == agent.file(None) else " --project` again"
                yield Connected(
                    agent, _obstacle(agent, file, words, again) or _last(agent, path, words)
                )


def _mentions_us(path: Path) -> bool:
    try:
        return os.path.basename(hook.__file__) in text_of(path)[0]
    except UnusableFile:
        return False


def _obstacle(
    agent: CodingAgent, file: SettingsFile, words: list[str], again: str
) -> Diagnosis | None:
    if gone := [path for path in (words[0], words[3]) if not os.path.exists(path)]:
        return problem(f"the hooks in {file.path} run {gone[0]}, which is gone", again)
    config = file.settings.get("hooksConfig")
    if file.settings.get("disableAllHooks") or (
        isinstance(config, dict) and config.get("enabled") is False
    ):
        return problem(f"{file.path} turns all hooks off", "turn them on there")
    try:
        if agent is CODEX and not codex_trust.is_trusted(
            text_of(codex_trust.config_file())[0], file.path, file.hooks
        ):
            return problem(f"Codex does not trust the hooks in {file.path}", again)
    except UnusableFile as error:
        return problem(str(error), "mend the file")
    return None


def _last(agent: CodingAgent, path: Path, words: list[str]) -> Diagnosis:
    stamp = Path(words[5], hook.LAST_HOOK.format(agent=agent.name))
    whither = words[7] if words[7:] else "the local process"
    try:
        trouble, age = stamp.read_text(errors="replace"), time.time() - stamp.stat().st_mtime
    except OSError:
        return warning(
            f"connected in {path}, but no hook has arrived yet",
            f"start a new session of {agent.title}, in a folder that it trusts, and prompt it",
        )
    ago = f"{lasting(max(round(age), 0))} ago"
    if trouble:
        return problem(
            f"the last hook, {ago}, did not reach {whither}: {trouble}",
            f"{agent.title} carries on without cues until that is mended",
        )
    return ok(f"hooks are arriving at {whither}; the last came {ago}")
