"""Codex runs a hook only if the user's config.toml holds its digest, under its place in its file.

To connect is to ask for our hooks to run, so we enter theirs. Other hooks keep the trust that they
had, also when taking ours away moves them.
"""

import json
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from inner_speech.operations.connecting import agents
from inner_speech.operations.connecting.agents import CODEX, Hooks
from inner_speech.operations.connecting.settings_file import UnusableFile


def config_file() -> Path:
    return CODEX.home() / "config.toml"


def updated(text: str, file: Path, before: Hooks, after: Hooks) -> str:
    """The config's new text. `after` has the very handlers of `before`. Raises `UnusableFile`."""
    config, state = _parsed(text)
    old = {id(handler): (key, state.get(key)) for key, _, handler in _handlers(file, before)}
    wanted: dict[str, Any] = dict.fromkeys(key for key, _ in old.values())
    for key, event, handler in _handlers(file, after):
        if agents.is_ours(handler, CODEX):
            wanted[key] = {"trusted_hash": _digest(event, handler)}
        else:
            wanted[key] = old[id(handler)][1]
    changes = {key: entry for key, entry in wanted.items() if state.get(key) != entry}
    if not changes:
        return text
    table = config.setdefault("hooks", tomlkit.table(True)).setdefault("state", tomlkit.table(True))
    for key, entry in changes.items():
        if entry is None:
            del table[key]
        else:
            table[key] = entry
    if not table:
        del config["hooks"]["state"]
        if not config["hooks"]:
            del config["hooks"]
    return re.sub(r"\n+\Z", "\n", tomlkit.dumps(config)).lstrip("\n")


def is_trusted(text: str, file: Path, hooks: Hooks) -> bool:
    """Whether Codex will run all of ours. Raises `UnusableFile`."""
    state = _parsed(text)[1]
    return all(
        isinstance(entry := state.get(key), dict)
        and entry.get("trusted_hash") == _digest(event, handler)
        and entry.get("enabled") is not False
        for key, event, handler in _handlers(file, hooks)
        if agents.is_ours(handler, CODEX)
    )


def _parsed(text: str) -> tuple[Any, dict[str, Any]]:
    try:
        config = tomlkit.parse(text)
    except TOMLKitError as error:
        line = f": line {error.line}" if hasattr(error, "line") else ""
        raise UnusableFile(f"{config_file()} is not TOML{line}") from None
    hooks = config.unwrap().get("hooks", {})
    if not (isinstance(hooks, dict) and isinstance(state := hooks.get("state", {}), dict)):
        raise UnusableFile(f"{config_file()}: `hooks.state` must be a table")
    return config, state


def _handlers(file: Path, hooks: Hooks) -> Iterator[tuple[str, str, Any]]:
    for name, i, j, handler in agents.placed_handlers(hooks):
        event = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()
        yield f"{file}:{event}:{i}:{j}", event, handler


def _digest(event: str, handler: dict[str, Any]) -> str:
    identity = {"event_name": event, "hooks": [handler | {"async": False}]}
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return f"sha256:{sha256(text.encode()).hexdigest()}"
