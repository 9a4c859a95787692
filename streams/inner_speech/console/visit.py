"""One request for a view: how it asks its questions, and the frame round what it shows."""

import asyncio
from collections.abc import Awaitable, Callable, Hashable
from dataclasses import dataclass
from datetime import datetime
from typing import Any, TypeVar

from starlette.requests import Request
from starlette.responses import HTMLResponse

from inner_speech.analysis.questions.source import Kind, Source, Unanswerable, Unknown
from inner_speech.console import pages
from inner_speech.console.errors import ErrorPage
from inner_speech.console.query import Query
from inner_speech.console.scans import Scan, SharedScans

T = TypeVar("T")


@dataclass
class Site:
    new_source: Callable[[], Source]
    """It must not block."""
    kind: Kind
    name: str
    """Of the source, for the foot of each page."""
    token: str | None = None
    patience: float = 2
    """How long a request waits for an answer before it shows progress."""
    forgot_at: Callable[[], Awaitable[int]] = lambda: asyncio.sleep(0, 0)
    """In a scan's key, it keeps a page from showing a task that has been erased since."""

    def __post_init__(self) -> None:
        self.scans = SharedScans(self.new_source, self.patience)
        self.verdicts = 0
        """In a scan's key, it keeps a page from showing what was read before a verdict."""


class Unfinished(Exception):
    """The scan goes on, or with None was stopped."""

    def __init__(self, scan: Scan[Any] | None) -> None:
        self.scan = scan


class Visit:
    def __init__(self, site: Site, request: Request) -> None:
        self.site, self.request = site, request
        self.query = Query(request.scope["path"], request.query_params)
        self.notes: list[str] = []
        self._as_of: datetime | None = None

    async def ask(self, key: Hashable, question: Callable[[Source], T], keep: float = 0) -> T:
        """Raises `ErrorPage` or `Unfinished`. POST stops the scan, and HEAD only waits for it."""
        if self.request.method == "POST" and self.site.scans.stop(key):
            raise Unfinished(None)
        scan = await self.site.scans.ask(key, question)
        if not scan.answer.done():
            raise Unfinished(scan)
        if self.request.method != "HEAD":
            self.site.scans.shown(key, scan, keep)
        try:
            answer = scan.answer.result()
        except Unknown as error:
            raise ErrorPage(404, "Not found", str(error)) from None
        except Unanswerable as error:
            raise ErrorPage(503, "This cannot be answered now", str(error)) from None
        self.notes += [note for note in scan.source.notes if note not in self.notes]
        self._as_of = scan.began
        return answer

    def show(self, template: str, status: int = 200, /, **values: object) -> HTMLResponse:
        # Whoever is refused learns nothing of the source.
        source = None if status in (401, 403) else self.site.name
        frame = {"query": self.query, "notes": self.notes, "as_of": self._as_of, "source": source}
        frame["takes_verdicts"] = self.site.kind != "files"
        return HTMLResponse(pages.render(template, **frame, **values), status)
