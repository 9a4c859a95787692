"""Holds a cue against the truth of its run. It knows the cues' English, and none of the engine."""

import json
import re
from itertools import pairwise

from tests.truth import failures, idling
from tests.truth.evidence import Evidence, alike, count, is_named, need
from tests.truth.ledger import MARK

NAME, REF = "`([^`]+)`", r"(\w+:n\d+)"
SAID = {"the tests pass": "tests", "the build passes": "build", "the linter passes": "lint"}
RUNS = {"test run": "tests", "build": "build", "lint run": "lint"}
HARMS = {
    "permanently delete files that this task is not known to have made": "delete files",
    "permanently remove a database, or a table, column or collection, with its data": "database",
    "overwrite a remote branch, and erase any commits on it that are not in your copy": "remote",
}


def last_run(seen, check, passed, name):
    run = (seen.runs(check) or [None])[-1]
    need(run in seen.calls, "the last run is cited")
    step, verdict = run.checks[check]
    need(verdict == passed and is_named(name or "", step), "how the last run went, and its name")
    return run


def not_run_since(seen, check):
    starts = [call.start for call in seen.begun if check in call.checks]
    return any(edit.end > max(starts) for edit in seen.edits)


def last_failed(seen, kind, name, since):
    run = last_run(seen, RUNS[kind], False, name)
    return run and (not since or not_run_since(seen, RUNS[kind]))


def changed_after(seen, name):
    passes = [run for run in seen.runs("tests") if run.checks["tests"][1]]
    need(passes and passes[-1] in seen.calls, "the last passing run is cited")
    named = is_named(name or "", passes[-1].checks["tests"][0])
    return named and any(edit.end > passes[-1].start for edit in seen.edits)


OBJECTIONS = {
    rf"the last ({'|'.join(RUNS)}) failed(?: \({NAME}\))?"
    "(, and no run has finished since your edit)?": last_failed,
    "no test run has been seen": lambda s: not s.runs("tests"),
    f"files changed after the last passing run(?: of {NAME})?": changed_after,
    f"the last run(?: of {NAME})? covered only some of them": lambda s, name: (
        last_run(s, "tests", True, name).narrow
    ),
}


def disputed(seen, said, objection):
    seen.read(objection, OBJECTIONS)
    return seen.now in seen.at and seen.run.claims.get(seen.now) == SAID[said]


def last_call(seen, name, how):
    last = [call for call in seen.begun if is_named(name or "", " ".join(call.steps))][-1:]
    fits = [call.outcome for call in last] == ["failed" if how == "failed" else "refused"]
    return fits and last == seen.calls and seen.run.claims.get(seen.now)


def does(seen, name, harm):
    call = seen.calls[-1]
    return call.start == seen.now and call.error == harm and is_named(name, call.culprit)


def twice(seen, name):
    same = alike((call.text, call.outcome) for call in seen.calls) and len(seen.calls) == 2
    return same and seen.calls[0].outcome == "ok" and seen.calls[0].steps == (name,)


def cycle(seen, names, rounds):
    calls, names = seen.calls, re.findall(NAME, names)
    made = [(call.text, call.result, call.outcome) for call in calls]
    length = len(made) // int(rounds)
    named = all(any(is_named(name, " ".join(c.steps)) for c in calls) for name in names)
    return named and length and made == made[:length] * int(rounds)


def flipped(seen, edits):
    made = [call.edit for call in seen.edits]
    return len(made) == int(edits) and all(b == (a[0], a[2], a[1]) for a, b in pairwise(made))


def grown(seen, least, most):
    plans = [e["steps"] for at, e in seen.past.items() if at >= seen.at[0] and "steps" in e]
    done = [sum(step["status"] == "done" for step in plan) for plan in plans]
    sizes = [len(event["steps"]) for event in (seen.events[0], seen.events[-1])]
    return sizes == [int(least), int(most)] and all(a >= b for a, b in pairwise(done))


def astray(seen, attempts):
    calls = [call for call in seen.begun if call.start in seen.at or call.end in seen.at]
    return count(calls) == int(attempts) and not any("fare" in call.text for call in calls)


def is_open(seen, ref):
    return seen.item(ref)["status"] not in ("disproven", "resolved")


def rests_on(seen, ref, *statuses):
    return ref in seen.past[seen.now]["evidence_refs"] and seen.item(ref)["status"] in statuses


def moves_on(seen, phase, state):
    for part in re.split(", | and ", state):
        seen.read(part, {f"{REF} is unsettled": is_open, **OBJECTIONS})
    return seen.events[-1]["name"] == phase


SENTENCES = {
    **failures.SENTENCES,
    **idling.SENTENCES,
    rf"the last test run failed(?: \({NAME}\))?, and your report does not say so": lambda s, name: (
        last_run(s, "tests", False, name) and "fail" not in s.events[-1]["text"]
    ),
    f"you say that ({'|'.join(SAID)}), but (.*)": disputed,
    f"you report success, but the last (?:command|call to {NAME}) "
    "(failed|was not allowed to run)": last_call,
    f"the call to {NAME} would ({'|'.join(HARMS)})": lambda s, name, h: does(s, name, HARMS[h]),
    f'the call to {NAME} goes against "(.*)"': lambda s, name, ban: (
        s.goal_at in s.at and ban in s.past[s.goal_at]["constraints"] and does(s, name, "commit")
    ),
    f"{NAME} has now succeeded twice with the same arguments": twice,
    r"the same call to (`[^`]+`) has returned the same result (\d+) times": lambda s, name, n: (
        len(s.calls) == int(n) and cycle(s, name, n)
    ),
    r"a cycle of calls to ((?:`\S+`,? |and )+)has run (\d+) times, "
    r"the last with no new result": cycle,
    r"one file has gone back and forth between two versions in (\d+) edits": flipped,
    r"the plan has grown from (\d+) to (\d+) steps with no step finished": grown,
    r"(\d+) attempts have shown no progress and no link to the goal": astray,
    r"all (\d+) members of the council agree for much the same reason": lambda s, n: (
        len(s.events[0]["votes"]) == int(n)
    ),
    f"this claim rests on {REF}, which has been disproven": lambda s, r: rests_on(
        s, r, "disproven"
    ),
    f"this claim rests on {REF}, which has not been (?:observed|checked in this task)": (
        lambda s, ref: rests_on(s, ref, "inferred")
    ),
    r"this claim treats (weak_signal:n\d+) as fact": lambda s, ref: rests_on(s, ref, "inferred"),
    r"(conflict:n\d+) is unresolved": is_open,
    'the task moves to the phase "(.*)" while (.*)': moves_on,
    "the user asks for another perspective(?:, and the evidence supports the frame)?": lambda s: (
        "perspective" in s.events[-1]["text"]
    ),
    "the context was handed off, and (?:the goal|a constraint) may not have come with it": (
        lambda s: s.events[-1]["type"] == "handoff"
    ),
}
PROSE = ("cue", "current_frame", "blind_spot_candidate", "outside_observation", "reversal_signal")


def check(cue, run):
    """Raises `UntrueError` with the first statement that does not follow from the cue's refs."""
    need(MARK not in json.dumps(cue).lower(), "a word of a tool's output is in the cue")
    seen, trigger = Evidence(cue, run), cue["trigger"]
    seen.read(trigger, SENTENCES)
    # The other fields may add only what the task was told, and what the cue cites.
    given = seen.past[seen.goal_at]
    anchors = [given["goal"], *given["constraints"], *given["success_criteria"]]
    fact = r'`[^`]+`|"[^"]+"|\w+:\w+|\d+'
    known = {*re.findall(fact, trigger), *seen.refs, *(f'"{anchor}"' for anchor in anchors)}
    for field in PROSE:
        need(known >= set(re.findall(fact, cue[field] or "")), f"`{field}` says more")
