"""SQL statements, as far as telling what they are needs: their words, without comments or text."""

import re
from collections.abc import Iterator
from itertools import islice

from inner_speech.shell.argv import names, split, values
from inner_speech.shell.limits import MAX_SQL_TOKENS, MAX_VALUES
from inner_speech.shell.script import ShellStep

# For each client: the options that carry SQL, and its other options that take a value.
_POSTGRES = ("-c --command", "-d -h -p -U -f -o -v -P -F")
_MYSQL = ("-e --execute", "-u -h -P -D -S")
_CLIENTS = {
    "psql": _POSTGRES,
    "pgcli": _POSTGRES,
    "mysql": _MYSQL,
    "mariadb": _MYSQL,
    "mycli": _MYSQL,
    "sqlite3": ("-cmd", "-separator -init"),
    "sqlite": ("-cmd", "-separator -init"),
    "duckdb": ("-c -s -cmd", "-separator -init"),
    "sqlcmd": ("-Q -q", "-S -U -P -d -i"),
    "clickhouse-client": ("-q --query", "-h -u -d"),
    "clickhouse": ("-q --query", "-h -u -d"),
    "cockroach": ("-e --execute", ""),
    "cqlsh": ("-e --execute", "-u -p -k"),
    "snowsql": ("-q --query", "-a -u -d"),
    "trino": ("--execute", ""),
    "sqlplus": ("", ""),
    "bq": ("", ""),
}
CLIENTS = frozenset(_CLIENTS)
EMBEDDED = names("sqlite3 sqlite duckdb")

# An unclosed comment or literal runs to the end, so no part of the text is scanned twice.
_TOKEN = re.compile(
    r"""--[^\n]*+|\#[ \t][^\n]*+|/\*.*?(?:\*/|\Z)|^[ \t]*+[\\.][a-z][^\n]*+
      |(?P<text>'(?:[^'\\]++|''|\\'(?=[ ]?\w)|\\\\?)*+'?
        |\$(?P<tag>[a-z_]{0,32})\$.*?(?:\$(?P=tag)\$|\Z))
      |(?P<word>(?:[\w.]++|"[^"]*+"?|`[^`]*+`?|\[\w++\])++|[;(),=])""",
    re.VERBOSE | re.DOTALL | re.MULTILINE,
)
_SAVES = re.compile(
    r"""(?im)(?:^;?[ \t]*\.(?:backup(?: main)?|clone|save)|\bvacuum into) ++["']?([^\s"';]++)"""
)
_END_CHARACTERS = 4096
SKIPPED = ["..."]
"""Stands for the statements that the limit left unread."""


def statements(text: str) -> Iterator[list[str]]:
    """Each statement's tokens in lower case. A literal is `'`; a quoted name keeps its quotes."""
    tokens: list[str] | None = []
    for match in _tokens(text):
        if match is None:
            tokens = None  # A statement that is cut may have lost its WHERE.
            yield SKIPPED
        elif (word := match["word"]) == ";":
            if tokens:
                yield tokens
            tokens = []
        elif tokens is not None and (word or match["text"]):
            tokens.append(word or "'")
    if tokens:
        yield tokens


def _tokens(text: str) -> Iterator[re.Match[str] | None]:
    """The first and the last, and None for any between them."""
    matches = _TOKEN.finditer(text := text.lower())
    yield from islice(matches, MAX_SQL_TOKENS)
    if more := next(matches, None):
        yield None
        at = max(more.start(), len(text) - _END_CHARACTERS)
        # With a quote left over, this would be the inside of a literal.
        while (at := text.find(";", at)) >= 0 and text.count("'", at) % 2:
            at += 1
        if at >= 0:
            yield from _TOKEN.finditer(text, at)


def copies_in(text: str) -> tuple[str, ...]:
    """The files to which SQLite's shell would save a database."""
    return tuple(_SAVES.findall(text)[:MAX_VALUES])


def sql_of(step: ShellStep) -> tuple[str, str]:
    """The SQL that a database client would run, and its database file if it has one."""
    carriers, others = _CLIENTS[step.name]
    options, operands = split(step.argv, names(f"{carriers} {others}"))
    texts = values(options, *carriers.split())
    file = ""
    if step.name in EMBEDDED:
        file = operands[0] if operands else ":memory:"
        texts += operands[1:]
    elif step.name == "bq" and operands[:1] == ["query"]:
        texts += operands[1:]
    return "\n;".join([*texts, step.stdin or ""]), file
