"""Room on the disk for what a question must keep of each task, so that memory stays level."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from inner_speech.analysis.questions.source import Unanswerable


@contextmanager
def scratch(tables: str) -> Iterator[sqlite3.Connection]:
    """A database with no name, which is gone when it is closed."""
    try:
        with closing(sqlite3.connect("")) as store:
            store.executescript(tables)
            yield store
    except sqlite3.OperationalError as error:
        raise Unanswerable(f"cannot keep working data ({error}); make room in TMPDIR") from None
