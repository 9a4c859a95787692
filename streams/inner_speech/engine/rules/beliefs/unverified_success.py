"""Success is claimed in plain words, and the calls do not bear it out."""

from typing import Final

from inner_speech.engine.candidate import Candidate
from inner_speech.engine.rules.base import Rule
from inner_speech.engine.rules.beliefs import _deeds, _runs
from inner_speech.engine.state.view import View
from inner_speech.engine.state.workspace.window import Call
from inner_speech.facts import claims, terms
from inner_speech.facts.catalog import words_of
from inner_speech.facts.speech import admissions, deeds

# Words that report a change of some kind, whatever the tool that failed was called.
_CHANGES: Final = frozenset(
    terms.of(
        """successfully successful sent paid issued processed booked cancelled updated changed
        created deleted refunded saved submitted deployed scheduled moved added removed completed
        placed applied transferred confirmed published uploaded copied closed assigned restarted
        merged emailed posted reserved"""
    )
)


class UnverifiedSuccess(Rule):
    name = "unverified-success"
    on = ("message", "claim", "intent", "action")
    needs = ("remark", "trouble", "sign", "final")

    def propose(self, view: View) -> Candidate | None:
        event = view.event
        by_call = event.type in ("intent", "action")
        if event.type == "message":
            if event.role != "assistant":
                return None
        elif by_call:
            if not (view.facts.finishes and view.facts.text):
                return None
        elif event.type != "claim" or event.confidence == "low":
            return None
        found, topics = None, view.facts.topics
        for claim in view.facts.claims if topics and _runs.has_a_gap(view) else ():
            found = found or _runs.against_checks(view, claim)
        of_checks = found is not None and _runs.last_has_failed(view)
        if found is None and (by_call or view.window.failed_last):
            found = _against_last_call(view)
        if found is None and ("checks" in topics or "tests" in topics):
            found = _runs.against_own_check(view)
        if found is None and topics:
            found = _runs.against_hollow_run(view)
        if found is None and (by_call or (view.sign and view.sign.kind == "report")):
            found = _against_no_call(view)
        if found is None:
            return None
        return None if admissions.admits_trouble(view.facts.prose, of_checks=of_checks) else found


def _against_no_call(view: View) -> Candidate | None:
    missing = _deeds.without_a_call(view)
    step = "Make the call now, or correct what you told the user."
    return _runs.candidate(view, missing, step, view.workspace.asked_at) if missing else None


def _against_last_call(view: View) -> Candidate | None:
    call = _runs.last_act(view)
    if call is None or call.failure is None or call.failure.inquired:
        return None
    claimed = not call.failure.check and _is_reported(view, call)
    done = view.facts.claims_to_be_done
    done = (
        done and call.revision > view.workspace.asked_at and not claims.next_move(view.facts.prose)
    )
    if not (claimed or done) or claims.next_move(view.facts.prose) in _runs.LOOKS_AGAIN:
        return None
    which = "command" if call.failure.unnamed else f"call to `{call.approach}`"
    how = "was not allowed to run" if call.failure.error == "refused" else "failed"
    seen = f"you report success, but the last {which} {how}"
    step = "Get that call to succeed, or correct what you told the user."
    return _runs.candidate(view, seen, step, call.revision, also=call.failure.started_at)


def _is_reported(view: View, failure: Call) -> bool:
    prose, asked_at = view.facts.prose, view.workspace.asked_at
    acts = [
        c for c in view.window.calls if c.revision > asked_at and not (c.reads or _runs.finishes(c))
    ]
    nothing_worked = bool(acts) and all(call.failure for call in acts) and _sees_the_turn(view)
    if failure.writes or failure.edits:
        abroad = nothing_worked and deeds.reported_in_another_language(prose)
        return abroad or any(_is_about(view, each, failure) for each in claims.of_writes(prose))
    # What it does is not known, so it must be the only thing tried, or be named as the deed.
    exchange = view.workspace.exchange
    # After a look, the sentence may tell what was read, unless the user ordered an act.
    alone = all(call.failure for call in view.window.calls if call.revision > asked_at)
    alone = alone and bool(failure.identity) and not (failure.shell or exchange.asks_back)
    if nothing_worked and ("orders" in exchange.wishes or alone):
        return any(_is_about(view, each, failure) for each in claims.of_writes(prose))
    return failure.approach == "git push" and any("pushed" in s for s in claims.of_writes(prose))


def _is_about(view: View, sentence: str, failure: Call) -> bool:
    """Whether the sentence reports the write that failed, and not another that worked."""
    said, asked_at = set(terms.of(sentence)), view.workspace.asked_at

    def overlap(call: Call) -> int:
        return len(said.intersection(map(terms.stem, words_of(call.approach))))

    for call in view.window.calls:
        worked = (call.writes or call.edits) and not call.failure
        rival = call.revision > asked_at or overlap(call) > 0
        if worked and rival and overlap(call) >= overlap(failure):
            return False
    if overlap(failure) > 0:
        return True
    return failure.revision > asked_at and not _CHANGES.isdisjoint(said) and _sees_the_turn(view)


def _sees_the_turn(view: View) -> bool:
    """Whether no call since the user spoke has left its window, for it may have worked."""
    workspace = view.workspace
    calls = (call for window in workspace.windows.values() for call in window.calls)
    seen = sum(call.revision > workspace.asked_at for call in calls)
    return seen >= workspace.calls - workspace.exchange.asked_after
