"""Reads a table that says how each run ended."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final, NamedTuple
from unicodedata import normalize

from inner_speech.analysis.text_files import BadFile, read_text
from inner_speech.redaction import scrub

LABEL_BYTES: Final = 64 * 1024 * 1024
_HEADER_WITHIN_LINES: Final = 50

_TASK_COLUMNS: Final = ("taskid", "task", "runid", "run", "instanceid", "file", "id")
_OUTCOME_COLUMNS: Final = ("outcome", "result", "label", "status")
# Only under one of these headings does 1 or "yes" say which way it went.
_SUCCESS_COLUMNS: Final = ("success", "succeeded", "passed", "resolved", "reward")
_FAILED: Final = {
    **dict.fromkeys(("success", "successful", "succeeded", "pass", "passed", "ok"), False),
    **dict.fromkeys(("failure", "fail", "failed", "error", "unresolved"), True),
    "resolved": False,
}
_FAILED_BY_FLAG: Final = {
    **dict.fromkeys(("1", "1.0", "1,0", "true", "yes", "y"), False),
    **dict.fromkeys(("0", "0.0", "0,0", "false", "no", "n"), True),
}
_UNKNOWN: Final = ("", "unknown", "na", "n/a", "#n/a", "null", "none", "nan", "-", "?")


class Label(NamedTuple):
    failed: bool
    group: str


class Labels(NamedTuple):
    runs: dict[tuple[str, str], Label]
    """By fleet, which is empty if any will do, and by the task's id or its file's name."""
    problems: list[str]
    """Rows that were left out, each with its line and the cause."""


def read_labels(path: Path) -> Labels:
    """Takes tabs, commas, semicolons or bars, and a title above the header. Raises `BadFile`."""
    lines = normalize("NFC", read_text(path, LABEL_BYTES)).split("\n")
    start, delimiter, header = _header(lines)
    task = next(header.index(name) for name in _TASK_COLUMNS if name in header)
    outcome = next(header.index(n) for n in _OUTCOME_COLUMNS + _SUCCESS_COLUMNS if n in header)
    meanings = _FAILED | _FAILED_BY_FLAG if header[outcome] in _SUCCESS_COLUMNS else _FAILED

    labels = Labels({}, [])
    spellings: dict[str, str] = {}
    for line, cells in _rows(lines, start, delimiter):
        if not any(cells) or cells[0].startswith("#") or _names(cells) == header:
            continue
        row = dict(zip(header, cells, strict=False))
        if len(cells) <= max(task, outcome):
            labels.problems.append(f"line {line}: the row has too few columns")
        elif (word := cells[outcome].lower()) in _UNKNOWN:
            continue
        elif word not in meanings:
            found = scrub(cells[outcome])[:40]
            labels.problems.append(f"line {line}: the outcome is {found!r}, not success or failure")
        elif not cells[task]:
            labels.problems.append(f"line {line}: the row has no task_id")
        else:
            group = scrub(row.get("group", ""))
            label = Label(meanings[word], spellings.setdefault(group.casefold(), group))
            if labels.runs.setdefault((row.get("fleet", ""), cells[task]), label) != label:
                name = scrub(cells[task])[:80]
                labels.problems.append(f"line {line}: {name} already has another label")
    if not labels.runs:
        raise BadFile(labels.problems[0] if labels.problems else "no row has an outcome")
    return labels


def _names(cells: list[str]) -> list[str]:
    return [re.sub(r"[\W_]", "", cell.lower()) for cell in cells]


def _header(lines: list[str]) -> tuple[int, str, list[str]]:
    for number, line in enumerate(lines[:_HEADER_WITHIN_LINES], 1):
        for delimiter in "\t,;| ":
            names = _names(next(_rows([line[:10_000]], 0, delimiter), (0, list[str]()))[1])
            # A title may mention both words too, so with spaces the row must begin as a header.
            has_task = (
                "taskid" in names[:1] if delimiter == " " else set(names) & set(_TASK_COLUMNS)
            )
            if has_task and set(names) & {*_OUTCOME_COLUMNS, *_SUCCESS_COLUMNS}:
                return number, delimiter, names
    raise BadFile("no header found; the first row must name the columns task_id and outcome")


def _rows(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    text = io.StringIO("\n".join(lines[start:]))
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
    try:
        for cells in reader:
            yield start + reader.line_num, [cell.strip() for cell in cells]
    except csv.Error as error:
        raise BadFile(f"line {start + reader.line_num}: {error}; is a quote left open?") from None
