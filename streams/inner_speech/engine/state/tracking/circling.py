"""Looks that show an agent nothing new. Any change starts all of it afresh."""

from typing import Any, Final

from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.traces import (
    MOST_CITED,
    Circling,
    FileSeen,
    Restart,
    Search,
    Sign,
)
from inner_speech.engine.state.workspace.window import Call, Window
from inner_speech.facts import digests, terms
from inner_speech.facts.work import looks

_FILES_KEPT: Final = 4
_STRETCHES_KEPT: Final = 6
_SEEN_KEPT: Final = 40
_TERMS_KEPT: Final = 16
_NEXT_TO_NOTHING: Final = 0.15


def note(view: View, call: Call, event: Any) -> None:
    """For a call that worked, and is not known to have changed anything."""
    window, sight = view.window, view.facts.sight
    state = window.circling
    if sight.idle:
        state = window.circling = state or Circling()
        state.idle = _with(state.idle, call.revision)
        view.sign = Sign("idle", state.idle, state.idle[0])
        return
    if state is not None:
        state.idle, state.planned = (), 0
        if state.restart is not None:
            _after_handoff(view, state.restart, call)
    if sight.lines:
        state = window.circling = state or Circling()
        _read(view, state, call, sight.lines)
    elif (
        (output := event.output)
        and _is_used_again(window, call)
        and (query := looks.query_of(view.facts.effect, event.args))
    ):
        _search(view, call, query, output)
    elif state is not None and not call.reads:
        state.readings = []  # What it ran may have changed them.


def planned(view: View) -> None:
    """To write the same to-do list again, with no call between, does nothing."""
    window, identity = view.window, view.facts.identity
    state = window.circling = window.circling or Circling()
    if identity and identity == state.planned:
        state.idle = _with(state.idle, view.workspace.revision)
        view.sign = Sign("idle", state.idle, state.idle[0])
    else:
        state.idle, state.planned = (), identity


def _is_used_again(window: Window, call: Call) -> bool:
    """Most searches stand alone, and so cost no more than this."""
    calls = window.calls
    return bool(calls) and call.approach in (calls[-1].approach, calls[-2:][0].approach)


def _with(revisions: tuple[int, ...], revision: int) -> tuple[int, ...]:
    return (*revisions[1 - MOST_CITED :], revision)


def _read(view: View, state: Circling, call: Call, lines: looks.LineRange) -> None:
    path, first, last = digests.of(lines.path), lines.first, lines.last
    for reading in state.readings:
        if reading.path == path:
            break
    else:
        state.readings.append(FileSeen(path, [(first, last)]))
        del state.readings[:-_FILES_KEPT]
        return
    old = sum(max(0, min(last, to) - max(first, since) + 1) for since, to in reading.seen)
    if old >= (1 - _NEXT_TO_NOTHING) * (last - first + 1) and not (
        call.waited or _has_moved(view, call)
    ):
        reading.again = _with(reading.again, call.revision)
        view.sign = view.sign or Sign("reread", reading.again, path)
    else:
        reading.again = ()
    apart = []
    for since, to in reading.seen:
        if to + 1 < first or since - 1 > last:
            apart.append((since, to))
        else:
            first, last = min(first, since), max(last, to)
    reading.seen = [*apart[1 - _STRETCHES_KEPT :], (first, last)]


def _has_moved(view: View, call: Call) -> bool:
    """Whether the same read showed something else last time, as with a log that grows."""
    last = next((c for c in reversed(view.window.calls) if c.identity == call.identity), None)
    return last is not None and (
        last.outline != call.outline or last.result not in (0, call.result)
    )


def _search(view: View, call: Call, query: str, output: str) -> None:
    state = view.window.circling = view.window.circling or Circling()
    search, wording = state.search, digests.of(query)
    words = [terms.root(term) for term in terms.in_any_script(query)[:_TERMS_KEPT]]
    same_tool = search is not None and search.approach == call.approach
    rewords = search is not None and any(digests.has(search.terms, word) for word in words)
    # Once a question is being reworded, it may be so in synonyms alone.
    if not (search and same_tool and (rewords or (search.hits and " " in query))):
        # Hits cost the most to compare, so that begins with a query that rewords another.
        state.search = Search(call.approach, b"", digests.pack(words), (), ())
        return
    hits = looks.hits(output, query)
    if not looks.are_the_same(hits, search.hits, query):
        known = digests.added(search.terms, words, _TERMS_KEPT)
        kept = hits if rewords else b""
        state.search = Search(call.approach, kept, known, (wording,), (call.revision,))
    elif wording not in search.wordings:
        search.terms = digests.added(search.terms, words, _TERMS_KEPT)
        search.wordings = (*search.wordings[1 - MOST_CITED :], wording)
        search.made = _with(search.made, call.revision)
        view.sign = view.sign or Sign("search", search.made, search.made[0])


def handoff(view: View) -> None:
    window, now = view.window, view.workspace.revision
    state = window.circling = window.circling or Circling()
    last = state.restart
    # What was read has left the agent's context, so it is news again.
    state.readings, state.search = [], None
    looked = [call.identity for call in window.calls if not (call.edits or call.writes)]
    seen = tuple(dict.fromkeys([*(last.seen if last else ()), *looked]))[-_SEEN_KEPT:]
    in_vain = last is not None and len(last.again) >= max(1, 3 * last.fresh)
    state.restart = Restart((*last.handoffs[-3:], now) if last and in_vain else (now,), seen)


def _after_handoff(view: View, restart: Restart, call: Call) -> None:
    if call.identity and call.identity in restart.seen:
        restart.again = _with(restart.again, call.revision)
        if len(restart.handoffs) > 1 and len(restart.again) >= 3 * restart.fresh:
            view.sign = Sign("restart", restart.again, restart.handoffs[0])
    elif call.reads or call.tests:
        restart.fresh += 1
    else:
        # A new call that does more than look may be the work itself.
        restart.handoffs, restart.again = restart.handoffs[-1:], ()
        restart.fresh += _SEEN_KEPT
