"""Reads files of any known format as one stream of records and problems."""

import io
import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from itertools import chain, islice
from pathlib import Path
from typing import Final, cast

from inner_speech import os_errors, wire
from inner_speech.formats import files, formats, values
from inner_speech.formats.problems import FileProblem, Flaw, Foreign, NotUnderstood, Unreadable
from inner_speech.formats.values import Value
from inner_speech.protocol import BadRecord, Event, Outcome

_STANDARD_INPUT: Final = "-"
_LOOK_AHEAD: Final = 200
"""How many values of no known shape may come before the one that settles a file's format."""
_BLOCK_BYTES: Final = 256 * 1024

Item = Event | Outcome | FileProblem


class Reading:
    """One pass over some files. Iterate over it once; nothing is read before that."""

    def __init__(self, paths: Iterable[str | os.PathLike[str]]) -> None:
        self.origins: dict[str, str] = {}
        """The file that each converted task came from, by its `task_id`."""
        self.skipped: list[str] = []
        """Files found in a folder that hold no run, such as an index or a configuration."""
        self._paths = [os.fspath(path) for path in paths]
        self._claims: Counter[str] = Counter()
        self._total = self._done = 0
        self._stream: io.BufferedReader | None = None

    def progress(self) -> tuple[int, int]:
        """Bytes read and bytes in all, as they lie on disk. Safe to call from another thread."""
        stream, done = self._stream, self._done
        try:
            # Asking the system, not the stream, takes no lock that the reader needs.
            within = os.lseek(stream.fileno(), 0, os.SEEK_CUR) if stream else 0
        except (OSError, ValueError):
            within = 0
        return min(done + within, self._total), self._total

    def __iter__(self) -> Iterator[Item]:
        return chain.from_iterable(self.blocks())

    def blocks(self) -> Iterator[list[Item]]:
        """The same items, as many at a time as can be had without waiting."""
        found: list[tuple[str, bool]] = []
        errors: list[OSError] = []
        for path in self._paths:
            if path != _STANDARD_INPUT and os.path.isdir(path):
                inside = [(str(file), False) for file in files.files_in(Path(path), errors.append)]
                if not inside:
                    yield [
                        FileProblem(path, None, "the folder holds no .json, .jsonl or .ndjson file")
                    ]
                found += inside
            else:
                found.append((path, True))
        for error in errors:
            yield [FileProblem(error.filename, None, f"cannot be read: {os_errors.explain(error)}")]
        self._total = sum(_size(path) for path, _ in found)
        for path, named in found:
            yield from self._file(path, named)
            self._stream = None
            self._done += _size(path)
        if found and len(self.skipped) == len(found):
            yield [FileProblem(self._paths[0], None, f"no file here holds {formats.NAMES}")]

    def _file(self, path: str, named: bool) -> Iterator[list[Item]]:
        name = "standard input" if path == _STANDARD_INPUT else path
        try:
            with ExitStack() as stack:
                if path == _STANDARD_INPUT:
                    self._stream = _standard_input()
                else:
                    self._stream = stack.enter_context(open(path, "rb"))
                # What comes down a pipe may be live, so none of it waits for more.
                block = _BLOCK_BYTES if self._stream.seekable() else 0
                yield from self._lines(name, files.lines_of(self._stream), block)
        except OSError as error:
            yield [FileProblem(name, None, f"cannot be read: {os_errors.explain(error)}")]
        except Unreadable as error:
            if isinstance(error, Foreign) and not named:
                self.skipped.append(name)
            else:
                yield [FileProblem(name, None, str(error))]

    def _lines(self, name: str, lines: Iterator[bytes], block_bytes: int) -> Iterator[list[Item]]:
        head, one_a_line = _layout(lines)
        parsed: Iterator[Value | Flaw]
        if one_a_line:
            kind = _format_of_lines(head, lines)
            if kind == "events":
                return _event_blocks(name, chain(head, lines), block_bytes)
            numbered = enumerate(chain(head, lines), 1)
            parsed = chain.from_iterable(values.from_line(*pair) for pair in numbered)
        else:
            kind, parsed = _format_of_values(values.from_document(chain(head, lines)))
        items = _records(name, parsed) if kind == "events" else self._converted(name, kind, parsed)
        return ([item] for item in items)

    def _converted(
        self, name: str, kind: formats.Format, parsed: Iterator[Value | Flaw]
    ) -> Iterator[Item]:
        flaws: list[Flaw] = []

        def sound() -> Iterator[Value]:
            # A cut-off archive ends the values, so that the converter still finishes its tasks.
            try:
                for item in parsed:
                    if isinstance(item, Flaw):
                        flaws.append(item)
                    else:
                        yield item
            except Unreadable as error:
                flaws.append(Flaw(None, str(error)))

        convert = import_module(f"{__package__}.{kind}").convert
        try:
            yield from _records(name, convert(sound(), partial(self._claim, name)))
        except RecursionError:
            flaws.append(Flaw(None, values.TOO_DEEP))
        yield from (FileProblem(name, *flaw) for flaw in flaws)

    def _claim(self, name: str, task_id: str, shared: bool) -> str:
        """Numbers an id that another run already has, unless the two are parts of one task."""
        if shared:
            self.origins.setdefault(task_id, name)
            return task_id
        self._claims[task_id] += 1
        if self._claims[task_id] > 1:
            task_id = f"{task_id}-{self._claims[task_id]}"
        self.origins[task_id] = name
        return task_id


def read(paths: Iterable[str | os.PathLike[str]]) -> Reading:
    """The events, outcomes and problems of files and folders, in order. `-` is standard input."""
    return Reading(paths)


def _size(path: str) -> int:
    try:
        return 0 if path == _STANDARD_INPUT else os.path.getsize(path)
    except OSError:
        return 0


def _standard_input() -> io.BufferedReader:
    if sys.stdin is None:
        raise Unreadable("it is closed")
    stream = sys.stdin.buffer
    if isinstance(stream, io.BufferedReader):
        return stream
    return io.BufferedReader(cast(io.RawIOBase, stream))


def _layout(lines: Iterator[bytes]) -> tuple[list[bytes], bool]:
    """The lines looked at, and whether the file has one value a line."""
    head: list[bytes] = []
    seen = 0
    for line in lines:
        head.append(line)
        content = values.trimmed(line)
        if not content:
            continue
        seen += 1
        if values.is_whole(line) and (seen == 1 or line.startswith(b"{")):
            return head, True
        # Otherwise these may be bad lines at the top of a file of good ones.
        if (seen == 1 and content[:1] + content[-1:] in (b"[[", b"[,", b"[}", b"{[")) or seen == 20:
            break
    if not seen:
        raise Foreign("it is empty")
    return head, False


def _format_of_lines(head: list[bytes], lines: Iterator[bytes]) -> formats.Format:
    """Reads on into `head` as far as it takes to tell."""

    def looked_at() -> Iterator[Value | Flaw]:
        yield from values.from_line(len(head), head[-1])
        for line in lines:
            head.append(line)
            yield from values.from_line(len(head), line)

    return _format_of_values(looked_at())[0]


def _format_of_values(
    parsed: Iterator[Value | Flaw],
) -> tuple[formats.Format, Iterator[Value | Flaw]]:
    head: list[Value | Flaw] = []
    for item in islice(parsed, _LOOK_AHEAD):
        head.append(item)
        if isinstance(item, Value) and (kind := formats.format_of(item.data)):
            return kind, chain(head, parsed)
    if not head:
        raise Foreign("it holds only an empty array")
    # Broken JSON and would-be events get their own, more exact, reasons.
    if any(isinstance(item, Flaw) or formats.is_nearly_event(item.data) for item in head):
        return "events", chain(head, parsed)
    unknown = f"unknown format; expected {formats.NAMES}"
    # In a folder, only a file with no calls may be passed over as holding no run.
    if calls := _calls_in(head) and _calls_in(chain(head, parsed)):
        raise Unreadable(f"{unknown}. {calls[0].cause}")
    raise Foreign(unknown)


def _calls_in(parsed: Iterable[Value | Flaw]) -> list[Flaw]:
    from inner_speech.formats import foreign_calls  # Our own format loads no converter.

    calls = NotUnderstood()
    for item in parsed:
        for kind in foreign_calls.kinds_anywhere(item.data) if isinstance(item, Value) else ():
            calls.add(item.line, kind)
    return calls.flaws()


def _event_blocks(name: str, lines: Iterator[bytes], block_bytes: int) -> Iterator[list[Item]]:
    """Decodes many lines before it gives any: a CPU is faster at code that it has just run."""
    # The hot path. Whatever is unusual about a line is looked into only once it has been refused.
    decode = wire.decode_input
    block: list[Item] = []
    size = 0
    try:
        for number, line in enumerate(lines, 1):
            try:
                block.append(decode(line))
            except BadRecord as error:
                if error.cause == "too-large" and not values.trimmed(line).startswith(b"["):
                    block.append(FileProblem(name, number, error.reason))
                else:
                    yield [*block, *_records(name, values.from_line(number, line))]
                    block, size = [], 0
            size += len(line)
            if size >= block_bytes:
                yield block
                block, size = [], 0
    except (OSError, Unreadable):
        yield block  # What came before the damage still counts.
        raise
    yield block


def _records(name: str, parsed: Iterable[Value | Flaw]) -> Iterator[Item]:
    last = None
    for item in parsed:
        if isinstance(item, Flaw):
            yield FileProblem(name, *item)
            continue
        try:
            yield wire.parse_input(item.data)
        except BadRecord as error:
            # One fault in a call spoils both its intent and its action.
            if (problem := FileProblem(name, item.line, error.reason)) != last:
                yield problem
            last = problem
