"""An agent's JSON settings. Only the text of `hooks` is rewritten, so the rest stays as typed."""

import json
import re
from pathlib import Path
from typing import Any, Final

from inner_speech import os_errors, saved_text
from inner_speech.operations.connecting.agents import Hooks

FILE_BYTES: Final = 4 * 1024 * 1024

_STRING_OR_COMMENT: Final = re.compile(r'"(?:[^"\\]|\\.)*+"?|(//.*|/\*(?s:.*?)(?:\*/|\Z))')
_BETWEEN: Final = re.compile(r"[\s,:]*")
_INDENT: Final = re.compile(r'\n([ \t]+)"')


class UnusableFile(Exception):
    """The message names the file and the cause, and quotes nothing: the file may hold secrets."""


def text_of(path: Path) -> tuple[str, bool]:
    """Empty if there is no such file. Also whether its lines end as on Windows."""
    try:
        with path.open("rb") as file:
            raw = file.read(FILE_BYTES + 1)
        if len(raw) > FILE_BYTES:
            raise UnusableFile(f"{path} has more than {FILE_BYTES:,} bytes")
        return saved_text.decode(raw), b"\r\n" in raw
    except FileNotFoundError:
        return "", False
    except OSError as error:
        raise UnusableFile(f"cannot read {path}: {os_errors.explain(error)}") from None
    except saved_text.NotText as error:
        raise UnusableFile(f"{path}: {error}") from None


class SettingsFile:
    def __init__(self, path: Path, takes_comments: bool) -> None:
        """Raises `UnusableFile`."""
        text, self.is_dos = text_of(path)
        self.path, self._text = path, text if text.strip() else "{}\n"
        # With comments as spaces, so that a place in it is the same place in the text.
        self._bare = _STRING_OR_COMMENT.sub(_blank, self._text) if takes_comments else self._text
        try:
            self.settings: dict[str, Any] = json.loads(self._bare)
        except json.JSONDecodeError as error:
            raise UnusableFile(f"{path} is not JSON: line {error.lineno}: {error.msg}") from None
        except (RecursionError, ValueError):
            raise UnusableFile(f"{path} is not JSON that can be read") from None
        if not isinstance(self.settings, dict):
            raise UnusableFile(f"{path} must hold a JSON object")
        self.hooks: Hooks = self.settings.get("hooks", {})
        if not isinstance(self.hooks, dict):
            raise UnusableFile(f"{path}: `hooks` must be an object")

    def with_hooks(self, hooks: Hooks) -> str:
        """The file's new text, which is empty if nothing is left in it. Raises `UnusableFile`."""
        text, found = self._text, _INDENT.search(self._bare)
        indent = found[1] if found else "  "
        value = json.dumps(hooks, indent=indent, ensure_ascii=False).replace("\n", f"\n{indent}")
        members = self._members()
        ours = [i for i, (name, *_) in enumerate(members) if name == "hooks"]
        if not ours:
            at = members[-1][3] if members else self._bare.index("{") + 1
            new = f'\n{indent}"hooks": {value}'
            return text[:at] + (f",{new}" if members else f"{new}\n") + text[at:]
        _, key, start, end = members[ours[-1]]
        if text[start:end] != self._bare[start:end]:
            raise UnusableFile(
                f"{self.path} has comments inside `hooks`, which would be lost; move them"
            )
        if hooks or ours[1:]:
            return text[:start] + value + text[end:]
        if len(members) == 1:
            left = text[:key] + text[end:]
            return "" if "".join(left.split()) == "{}" else left
        if ours[0]:  # It goes with the comma before it, and the first with the one after.
            comma = self._bare.rindex(",", 0, key)
            between = text[comma + 1 : key].rstrip(" \t").removesuffix("\n")
            return text[:comma] + between + text[end:]
        comma = self._bare.index(",", end)
        return text[:key] + text[end:comma] + text[comma + 1 :].lstrip()

    def _members(self) -> list[tuple[str, int, int, int]]:
        """Each top-level name, where it begins, and where its value begins and ends."""
        members, at, decode = [], self._bare.index("{") + 1, json.JSONDecoder().raw_decode
        while self._bare[key := self._skip(at)] != "}":
            name, at = decode(self._bare, key)
            at = decode(self._bare, start := self._skip(at))[1]
            members.append((name, key, start, at))
        return members

    def _skip(self, at: int) -> int:
        between = _BETWEEN.match(self._bare, at)
        return between.end() if between else at


def _blank(found: re.Match[str]) -> str:
    return re.sub(r"[^\n]", " ", found[0]) if found[1] else found[0]
