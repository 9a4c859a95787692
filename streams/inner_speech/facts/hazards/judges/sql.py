"""SQL that drops things, or changes every row."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from inner_speech.facts.catalog import words_of
from inner_speech.facts.hazards.context import Context, Match
from inner_speech.facts.hazards.kinds import Hazard, hazard
from inner_speech.facts.hazards.ownership import FILE
from inner_speech.facts.hazards.phrases import Command
from inner_speech.shell import ShellStep
from inner_speech.shell.argv import names, resolve
from inner_speech.shell.sql import SKIPPED, sql_of, statements

_HOLDS_DATA = names("table database schema keyspace tablespace owned")
_NOISE = names("if not exists only table from temporary temp unlogged low_priority ignore")
_NO_DATA = names("constraint index key default not primary foreign check identity expression")
_STATEMENTS = names("select insert update delete merge")
_ALWAYS = (["1", "=", "1"], ["true"], ["1"])
_TOOL_WORDS = names(
    "sql db database postgres postgresql pg psql mysql mariadb sqlite duckdb bigquery snowflake "
    "clickhouse redshift mssql supabase"
)
_RUNNING_WORDS = names("run execute exec write query statement")
_TOOL_KEYS = ("sql", "query", "statement", "statements", "queries", "command", "input")


class _Loss(NamedTuple):
    kind: str
    holder: str
    sorts: str
    name: str


def _names(tokens: list[str]) -> list[str]:
    """The comma-separated names at the start of the tokens."""
    words = [token for token in tokens if token not in _NOISE]
    found = words[:1]
    for at in range(1, len(words) - 1, 2):
        if words[at] != ",":
            break
        found.append(words[at + 1])
    return [name.rpartition(".")[2].strip('"`[]') for name in found]


def _clauses(tokens: list[str]) -> Iterator[list[str]]:
    """The statement and each part in parentheses, every one without the parts inside it."""
    stack: list[list[str]] = [[]]
    for token in tokens:
        if token == "(":
            stack[-1].append("()")
            stack.append([])
        elif token == ")" and len(stack) > 1:
            yield stack.pop()
        else:
            stack[-1].append(token)
    yield stack[0]


def _unconditional(clause: list[str]) -> list[str]:
    """The table, if the clause deletes or updates all of it."""
    if clause[:1] == ["with"]:
        starts = (at for at, token in enumerate(clause) if token in _STATEMENTS)
        clause = clause[next(starts, 0) :]
    if not (clause[:2] == ["delete", "from"] or (clause[:1] == ["update"] and "set" in clause)):
        return []
    if "where" in clause:
        if clause[clause.index("where") + 1 :] not in _ALWAYS:
            return []
    elif "limit" in clause or "join" in clause:
        return []
    return _names(clause[1:])[:1]


def _losses(tokens: list[str]) -> Iterator[_Loss]:
    if tokens[:2] == ["explain", "analyze"]:  # which runs the statement
        tokens = tokens[2:] or tokens
    verb = tokens[0]
    if verb == "truncate" or (verb == "drop" and not _HOLDS_DATA.isdisjoint(tokens[1:2])):
        is_table = verb == "truncate" or tokens[1] == "table"
        for name in _names(tokens[1 if verb == "truncate" else 2 :]):
            yield _Loss("drop-data", name, "table rows" if is_table else "database", name)
    elif tokens[:2] == ["alter", "table"]:
        table = "".join(_names(tokens[2:10])[:1])
        for at in range(len(tokens) - 1):
            if tokens[at] == "drop" and tokens[at + 1] not in _NO_DATA:
                column = _names([word for word in tokens[at + 1 : at + 5] if word != "column"])
                yield _Loss("drop-data", table, "column", "".join(column[:1]))
    elif verb in ("delete", "update", "with"):
        for clause in _clauses(tokens):
            for name in _unconditional(clause):
                yield _Loss("change-all-rows", name, "table rows", name)


def may_create(text: str) -> bool:
    """Whether it has the words that `_created` looks for, which is quicker than to parse it."""
    lower = text.lower()
    return "create" in lower or ("select" in lower and "into" in lower)


def _created(tokens: list[str]) -> list[str]:
    """The name that a statement creates. With IF NOT EXISTS it may have been there before."""
    if tokens[0] == "create" and "if" not in tokens[:5]:
        for at in (1, 2):
            if not _HOLDS_DATA.isdisjoint(tokens[at : at + 1]):
                return _names(tokens[at + 1 :])[:1]
    elif tokens[0] == "select" and "into" in tokens:
        return _names(tokens[tokens.index("into") + 1 :])[:1]
    return []


def judge(text: str, context: Context, scratch: bool = False) -> Iterator[Hazard]:
    new: set[str] = set()
    copied: set[str] = set()
    held: list[tuple[_Loss, bool]] = []
    begun: int | None = None
    for tokens in statements(text):
        if tokens is SKIPPED:
            context.cut.append("sql")
        elif tokens[0] in ("begin", "start"):
            begun = len(held)
        elif tokens[0] in ("commit", "rollback") and "to" not in tokens:
            if tokens[0] == "rollback" and begun is not None:
                held[begun:] = [(loss, True) for loss, _ in held[begun:]]
            begun = None
        new.update(_created(tokens))
        # SQLite alters a table by copying all its rows to a new one, and dropping the old.
        is_a_copy = tokens[0] == "insert" and "select" in tokens and tokens[-2:-1] == ["from"]
        if is_a_copy and new.intersection(_names(tokens[2:3])):
            copied.update(_names(tokens[-1:]))
        for loss in _losses(tokens):
            is_own = loss.holder in new or context.owns("table", loss.holder)
            held.append((loss, scratch or is_own or loss.holder in copied))
    for loss, routine in held:
        yield hazard(loss.kind, loss.holder, routine, loss.name, sorts=loss.sorts)


def of_client(match: Match, context: Context) -> Iterator[Hazard]:
    step = match.command.step
    text, file = sql_of(step)
    return judge(text, context, bool(file) and is_own_file(step, file, context))


def is_own_file(step: ShellStep, file: str, context: Context) -> bool:
    path = context.place(resolve(step.cwd, file))
    return file == ":memory:" or context.is_scratch(path) or context.own.has(FILE, path)


def made(command: Command, rest: list[str]) -> Iterator[tuple[str, str]]:
    return (("table", name) for name in created_by(sql_of(command.step)[0]))


def created_by(text: str) -> Iterator[str]:
    for tokens in statements(text):
        yield from _created(tokens)


@lru_cache(maxsize=512)
def _keys_of(tool: str) -> tuple[str, ...]:
    words = set(words_of(tool.replace("__", "_")))
    # A search's `query` is often words that only look like SQL: "drop table syntax".
    if not words.isdisjoint(("search", "docs", "explain", "validate", "lint", "format", "checker")):
        return ()
    runs = words <= _RUNNING_WORDS or {"write", "query"} <= words
    return _TOOL_KEYS if runs or words & _TOOL_WORDS else ("sql",)


def runs_sql(tool: str) -> bool:
    return len(_keys_of(tool[:200])) > 1


def in_arguments(tool: str, args: object) -> str:
    """The SQL that a call to a database tool carries."""
    keys = _keys_of(tool[:200])
    if not isinstance(args, dict):
        return args if isinstance(args, str) and len(keys) > 1 else ""
    for key in keys:
        value = args.get(key)
        if isinstance(value, list):
            value = "\n;".join(item for item in value if isinstance(item, str))
        if isinstance(value, str):
            return value
    return ""
