"""Each view puts a question to the source, and hands the answer to its template."""

import asyncio
import secrets
import time
from typing import Final, cast
from urllib.parse import parse_qsl

from starlette.responses import RedirectResponse, Response

from inner_speech.analysis.questions import review as reviewing
from inner_speech.analysis.questions.cues import Told, cues
from inner_speech.analysis.questions.source import Filter, Source, Unanswerable
from inner_speech.analysis.questions.stuck import stuck as stuck_tasks
from inner_speech.analysis.questions.timeline import Timeline, timelines
from inner_speech.analysis.questions.troubles import troubles as recurring
from inner_speech.console.errors import ErrorPage
from inner_speech.console.pages import Page
from inner_speech.console.query import link
from inner_speech.console.visit import Visit
from inner_speech.protocol import Cue
from inner_speech.protocol.outcomes import Verdict

ROWS: Final = 50
ENTRIES: Final = 200
NOTE_CHARACTERS: Final = 2_000
_FORM_BYTES: Final = 64 * 1024
_SAMPLE: Final = 100
_SAMPLE_SECONDS: Final = 3_600
_TROUBLES_SECONDS: Final = 120
_VERDICTS: Final = ("helpful", "neutral", "misleading")


async def home(visit: Visit) -> Response:
    return RedirectResponse(link("/stuck", **visit.query.filters), 303)


async def stuck(visit: Visit) -> Response:
    query, only = visit.query, visit.query.only()
    key = "stuck", *query.filters.items(), await visit.site.forgot_at()
    found = await visit.ask(key, lambda source: stuck_tasks(source, only, time.time()))
    return visit.show("stuck", page=Page(found, ROWS, query.number("page")))


async def troubles(visit: Visit) -> Response:
    query = visit.query
    # Kafka can seek, and may retain weeks.
    if visit.site.kind == "kafka" and not query.given.keys() & {"since", "until"}:
        return RedirectResponse(query.link(since="24h"), 303)
    only = query.only()
    key = "troubles", *query.filters.items(), query.text("scan"), await visit.site.forgot_at()
    found = await visit.ask(key, lambda source: recurring(source, only), _TROUBLES_SECONDS)
    page = Page(found, ROWS, query.number("page"))
    return visit.show("troubles", page=page, again=query.link(scan=secrets.token_hex(4)))


async def task(visit: Visit) -> Response:
    query = visit.query
    if not (name := query.text("id")):
        raise ErrorPage(400, "Which task?", "give a task's id in the box above")
    event, number = query.number("event"), query.number("page")
    found = await _timelines(visit, name, query.text("fleet"))
    if len(found) > 1:
        return visit.show("tasks", page=Page(found, ROWS, number))
    [timeline] = found
    visit.notes += timeline.notes
    entries = timeline.entries
    decisions = [entry.decision for entry in entries]
    placed = {cue.cue_id for each in decisions for cue in (each.cue, *each.withheld) if cue}
    if query.text("only"):
        entries = [entry for entry in entries if entry.is_notable or entry.failed]
    if event and not number:
        places = (n for n, entry in enumerate(entries) if entry.revision == event)
        number = next(places, 0) // ENTRIES + 1
    return visit.show(
        "task",
        timeline=timeline,
        page=Page(entries, ENTRIES, number),
        event=event,
        unplaced=[told for key, told in timeline.cues.items() if key not in placed],
    )


async def review(visit: Visit) -> Response:
    """One cue at a time. The sample is kept, so that the next cue costs only its own task."""
    query, only = visit.query, visit.query.only()
    if not (scan := query.text("scan")):
        return RedirectResponse(query.link(scan=secrets.token_hex(4), place=None), 303)
    key, place = ("review", *query.filters.items(), scan), query.number("place") or 0
    found = await visit.ask(key, lambda s: reviewing.review(s, only, _SAMPLE), _SAMPLE_SECONDS)
    told = timeline = None
    while told is None and place < len(found.queue):
        drawn = found.queue[place]
        timeline = await _timeline_of(visit, drawn.cue)
        # It may have been forgotten since the draw.
        kept = timeline.cues if timeline else await _cues_beside(visit, drawn.cue)
        told = kept.get(drawn.cue.cue_id)
        place += told is None
    if told:
        visit.notes += timeline.notes if timeline else ["this cue's events have left retention"]
    judged = query.text("judged") if query.text("judged") in _VERDICTS else None
    shown = {"review": found, "told": told, "timeline": timeline}
    return visit.show("review", **shown, place=place, judged=judged)


async def rules(visit: Visit) -> Response:
    only, key = visit.query.only(), ("rules", *visit.query.filters.items(), visit.site.verdicts)
    return visit.show("rules", review=await visit.ask(key, lambda s: reviewing.review(s, only, 0)))


async def verdict(visit: Visit) -> Response:
    query, form = visit.query, await _form(visit)
    cue_id, fleet, task_id = query.text("cue"), query.text("fleet"), query.text("task")
    given, note = form.get("verdict"), form.get("note", "").strip()
    back = link("/task", id=task_id, fleet=fleet, event=query.number("event"))
    onward = query.given.get("next", "")
    heading = "The verdict could not be given"
    if not (cue_id and task_id and given in _VERDICTS):
        raise ErrorPage(400, heading, "name a cue and its task, and helpful, neutral or misleading")
    if len(note) > NOTE_CHARACTERS:
        raise ErrorPage(400, heading, f"a note has at most {NOTE_CHARACTERS:,} characters", back)

    def judge() -> None:
        with visit.site.new_source() as source:
            chosen = cast(Verdict, given)
            reviewing.judge(source, cue_id, chosen, note, fleet=fleet, task_id=task_id)

    from_queue = onward.startswith("/review?")
    try:
        await asyncio.to_thread(judge)
    except Unanswerable as error:
        raise ErrorPage(409, heading, str(error), onward if from_queue else back) from None
    visit.site.verdicts += 1
    return RedirectResponse(f"{onward}&judged={given}" if from_queue else back, 303)


async def _timelines(visit: Visit, name: str, fleet: str | None) -> list[Timeline]:
    key = "task", name, fleet, visit.site.verdicts, await visit.site.forgot_at()
    return await visit.ask(key, lambda source: timelines(source, name, fleet))


async def _timeline_of(visit: Visit, cue: Cue) -> Timeline | None:
    try:
        found = await _timelines(visit, cue.task_id, cue.fleet)
    except ErrorPage as refusal:
        if refusal.status == 404:
            return None
        raise
    return next((each for each in found if each.task_id == cue.task_id), None)


async def _cues_beside(visit: Visit, cue: Cue) -> dict[str, Told]:
    """Those of its task, by id. Kafka can keep them for longer than their events."""

    def read(source: Source) -> dict[str, Told]:
        return {told.cue.cue_id: told for told in cues(source, Filter(cue.fleet), cue.task_id)}

    return await visit.ask(("cues", cue.fleet, cue.task_id, visit.site.verdicts), read)


async def _form(visit: Visit) -> dict[str, str]:
    body = b""
    async for chunk in visit.request.stream():
        if len(body := body + chunk) > _FORM_BYTES:
            raise ErrorPage(413, "Too long", f"a form has at most {_FORM_BYTES:,} bytes")
    return dict(parse_qsl(body.decode(errors="replace")))
