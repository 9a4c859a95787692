"""`inner-speech inspect`"""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING, Annotated, Final

import typer

from inner_speech.cli import on_kafka
from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    AsJson,
    Broker,
    Fleet,
    Prefix,
    checked_id,
)
from inner_speech.cli.views import display, masking
from inner_speech.cli.views.display import counted, lasting

if TYPE_CHECKING:
    from inner_speech.bus import Connection
    from inner_speech.operations.inspection import Facts

_ITEMS_SHOWN: Final = 12
_USERS_TEXT: Final = ("goal", "criteria", "constraints", "phase", "cues", "cooldowns")
_RELEASES: Final = (
    "New evidence, a new phase or a new failure ends a wait. Worse trouble, and an urgent cue on "
    "another matter, need not wait."
)


def command(
    task: Annotated[
        str, typer.Argument(metavar="TASK", callback=checked_id, help="The task's `task_id`.")
    ],
    fleet: Fleet = "default",
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    as_json: AsJson = False,
) -> None:
    """Show a live task's state: its windows, cues, cooldowns and budget.

    It reads what the workers have committed, disturbs none of them, and needs none to be running.

    Example: `inner-speech inspect ticket-4711 --fleet support`
    """
    facts = on_kafka.run(broker, prefix, lambda on: _read(on, fleet, task))
    if as_json:
        display.print_object(facts)
        return
    display.say(f"Task {task} in fleet {fleet}", "bold")
    sections = {
        "": _summary(facts),
        "Windows": (line for window in facts["windows"] for line in _window(window)),
        "Open cues": (line for cue in facts["cues"] if cue["open"] for line in _cue(cue)),
        "Earlier cues": (_cue_heading(cue) for cue in facts["cues"] if not cue["open"]),
        "Cooldowns": _cooldowns(facts["cooldowns"]),
        "Budget": _budget(facts["budget"]),
    }
    for heading, lines in sections.items():
        if heading:
            display.say("")
            display.say(heading, "bold")
        for line in list(lines) or ["none"]:
            display.say(f"  {line}")


async def _read(connection: "Connection", fleet: str, task_id: str) -> "Facts":
    import time

    from inner_speech.engine.state.codec import NewerState, UnreadableState, load
    from inner_speech.operations import inspection

    partition, states = await inspection.read_states(connection, task_id)
    if fleet not in states:
        remedy = (
            f"give --fleet, as it is live in {', '.join(sorted(states)[:10])}"
            if states
            else "it was evicted or forgotten, or no worker has applied its events yet; check the "
            "id, and the workers with `inner-speech doctor`"
        )
        raise CommandError(f"task {task_id} is not live in fleet {fleet}; {remedy}")
    try:
        workspace = load(states[fleet], thorough=True)
    except NewerState as error:
        raise CommandError(f"{error}; use the workers' release") from None
    except UnreadableState as error:
        raise CommandError(f"{error}; a worker sets it aside when it next restores") from None
    engine, source = await inspection.read_policy(connection)
    named = {"task_id": task_id, "fleet": fleet, "partition": partition, "policy": source}
    facts = inspection.facts_of(workspace, fleet, engine, time.time())
    facts |= masking.redactor().mask({name: facts[name] for name in _USERS_TEXT})
    return named | {"bytes": len(states[fleet])} | facts


def _summary(facts: "Facts") -> Iterator[str]:
    state = (
        f"Finished ({facts['outcome'] or 'outcome not stated'})" if facts["finished"] else "Live"
    )
    yield (
        f"{state} after {counted(facts['events'], 'event')} and {counted(facts['calls'], 'call')}. "
        f"Idle for {lasting(facts['idle_seconds'])}, and evicted in "
        f"{lasting(facts['evicted_in_seconds'])} if it stays so."
    )
    yield f"{facts['bytes']:,} bytes in partition {facts['partition']}. Policy: {facts['policy']}."
    yield from (f"{name.title()}: {facts[name]}" for name in ("goal", "phase") if facts[name])
    yield from (f"Criterion: {text}" for text in facts["criteria"])
    yield from (f"Constraint{_whose(each)}: {each['text']}" for each in facts["constraints"])
    if items := [f"{ref} ({status or 'no status'})" for ref, status in facts["items"].items()]:
        more = f", and {len(items) - _ITEMS_SHOWN:,} more" if len(items) > _ITEMS_SHOWN else ""
        yield f"Items: {', '.join(items[-_ITEMS_SHOWN:])}{more}"
    words = {"changed_at": "change", "passed_at": "passing check", "failed_at": "failing check"}
    if checks := [f"{words[name]} at event {at}" for name, at in facts["checks"].items() if at]:
        yield f"Latest {', '.join(checks)}."
    if waiting := facts["outcomes_waiting"]:
        yield f"Waiting for their cues: {counted(waiting, 'outcome')}."


def _window(window: "Facts") -> Iterator[str]:
    yield (
        f"{window['agent_id'] or '(no agent_id)'}: {counted(window['attempts'], 'attempt')}, "
        f"last heard at event {window['last_event']}"
    )
    if plan := window["plan"]:
        yield f"  plan: {plan['open']} of {counted(plan['steps'], 'step')} open"
    if left := window["waiting_seconds_left"]:
        yield f"  waiting, so only urgent cues until it acts, or for {lasting(left)}"
    runs = groupby(window["calls"], lambda call: (call["approach"], call["failed"], call["kind"]))
    for (approach, failed, kind), alike in runs:
        events = [call["event"] for call in alike]
        result = f"failed ({kind or 'other'})" if failed else "ran"
        if len(events) == 1:
            yield f"  event {events[0]}: {approach} {result}"
        else:
            yield f"  events {events[0]} to {events[-1]}: {approach} {result} {len(events)} times"


def _cue_heading(cue: "Facts") -> str:
    if cue["status"] == "unsent":
        status = f"not sent ({cue['withheld'] or 'the task moved on'})"
    elif cue["status"] == "held":
        status = "held for the observer"
    else:
        status = f"{cue['status']}, {'delivered' if cue['delivered'] else 'not delivered'}"
    verdict = f", judged {cue['verdict']}" if cue["verdict"] else ""
    return (
        f"{cue['rule']}{_whose(cue)} at event {cue['event']}: {status}{verdict} ({cue['cue_id']})"
    )


def _cue(cue: "Facts") -> Iterator[str]:
    yield _cue_heading(cue)
    yield f"  {cue['cue']}"
    left = lasting(cue["expires_in_seconds"])
    if cue["status"] == "held":
        yield f"  Goes out in {left} at the latest."
    else:
        yield f"  Ends in {left}, or on this: {cue['expires_after']}."


def _cooldowns(cooldowns: "list[Facts]") -> Iterator[str]:
    for each in cooldowns:
        time = lasting(each["seconds_left"])
        if each["same_matter"] == "deferred" and each["review_condition"]:
            same = f"deferred by the agent until: {each['review_condition']}"
        elif each["same_matter"] == "cooldown" and each["seconds_left"]:
            same = f"not again for {time}"
        else:
            same = "not again unless something new happens" if each["same_matter"] else "free"
        other = f"not for {time} or {counted(each['events_left'], 'event')}, whichever ends first"
        yield f"{each['rule']}{_whose(each)}, since event {each['event']}"
        yield f"  the same matter: {same}"
        yield f"  other matters: {other if each['other_matters'] else 'free'}"
    if cooldowns:
        yield _RELEASES


def _budget(budget: "Facts") -> Iterator[str]:
    spent, allowed = budget["spent"], budget["allowed"]
    urgent = min(budget["urgent_reserve"], max(0, allowed + budget["urgent_reserve"] - spent))
    yield (
        f"{counted(spent, 'cue')} spent. {max(0, allowed - spent)} of {allowed} are left, and "
        f"{urgent} more if they are urgent."
    )


def _whose(facts: "Facts") -> str:
    return f" for {facts['agent_id']}" if facts["agent_id"] else ""
