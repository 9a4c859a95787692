"""Finds the line of a policy file that a complaint is about. The parser keeps no positions."""

import re
import tomllib
from collections.abc import Iterator
from typing import Any, Final

from inner_speech.engine.settings import key_path

_STATEMENT_LINES: Final = 400
_BETWEEN_PROBLEMS: Final = re.compile(r"(?<=; )")


def with_lines(complaint: str, text: str) -> str:
    """Each problem of the complaint starts with its key, and gets that key's line before it."""
    lines: dict[str, int] = {}
    for number, key in _keys(text):
        for depth in range(1, len(key) + 1):
            lines.setdefault(key_path(*key[:depth]), number)
    return "".join(_placed(each, lines) for each in _BETWEEN_PROBLEMS.split(complaint))


def _placed(problem: str, lines: dict[str, int]) -> str:
    key, found, _ = problem.partition(": ")
    # A key that is missing is placed at its table.
    while found and key and key not in lines:
        key = key.rpartition(".")[0]
    return f"line {lines[key]}: {problem}" if found and key else problem


def _keys(text: str) -> Iterator[tuple[int, tuple[str, ...]]]:
    """A statement is the fewest lines that are TOML by themselves."""
    table: tuple[str, ...] = ()
    statement: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        statement.append(line)
        try:
            parsed = tomllib.loads("\n".join(statement))
        except tomllib.TOMLDecodeError:
            if len(statement) > _STATEMENT_LINES:
                return
            continue
        is_header = statement[0].lstrip().startswith("[")
        for key in _leaves(parsed):
            table = key if is_header else table
            yield number + 1 - len(statement), key if is_header else (*table, *key)
        statement = []


def _leaves(table: dict[str, Any]) -> Iterator[tuple[str, ...]]:
    for name, value in table.items():
        if isinstance(value, dict) and value:
            yield from ((name, *key) for key in _leaves(value))
        else:
            yield (name,)
