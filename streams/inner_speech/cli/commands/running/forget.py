"""`inner-speech forget`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from inner_speech.cli import on_kafka
from inner_speech.cli.errors import CommandError
from inner_speech.cli.inputs import local_record
from inner_speech.cli.options import (
    DEFAULT_BROKER,
    DEFAULT_PREFIX,
    AsJson,
    Broker,
    Data,
    Fleet,
    Local,
    Prefix,
    check_local,
    checked_id,
)
from inner_speech.cli.views import display

if TYPE_CHECKING:
    from inner_speech.bus import Connection
    from inner_speech.protocol.forgetting import Order


def command(
    context: typer.Context,
    task: Annotated[
        str | None, typer.Option(metavar="ID", callback=checked_id, help="Forget this task.")
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option(
            metavar="ID", callback=checked_id, help="Forget this agent's part of every task."
        ),
    ] = None,
    fleet: Fleet = "default",
    wait: Annotated[
        int,
        typer.Option(
            min=1, max=86_400, metavar="SECONDS", help="The longest wait for each confirmation."
        ),
    ] = 60,
    folder: Annotated[
        Path | None,
        typer.Option(
            exists=True,
            file_okay=False,
            help="Delete from an in-process reflector's notes instead. Stop that process first.",
        ),
    ] = None,
    local: Local = False,
    data: Data = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    as_json: AsJson = False,
) -> None:
    """Remove a task's or an agent's state and notes, and say what only retention will remove.

    The running workers and reflectors do it, and confirm it. It cannot be undone, and is safe to
    repeat. It covers the past only: a task or agent that goes on sending starts afresh. The exit
    status is 0 only if everything was confirmed. With `--local` it erases a task's files, and a
    running gateway lets go of it too.

    Example: `inner-speech forget --agent builder --fleet shop`
    """
    import time
    from uuid import uuid4

    from inner_speech.protocol.forgetting import Order

    check_local(context, "broker", "prefix", "folder", "agent")
    if bool(task) == bool(agent):
        raise CommandError("say what to forget: give either --task ID or --agent ID", 2)
    order = Order(
        order_id=uuid4().hex, fleet=fleet, task_id=task or "", agent_id=agent or "", at=time.time()
    )
    if local:
        _from_record(order, data, as_json)
        return
    if folder:
        _from_folder(order, folder, as_json)
        return
    found = on_kafka.run(broker, prefix, lambda on: _forget(on, order, wait))
    if as_json:
        display.print_object(found)
    else:
        _show(order, found)
    if problems := _problems(found, wait):
        raise CommandError(f"not everything is forgotten: {'; '.join(problems)}")


def _from_record(order: "Order", data: Path | None, as_json: bool) -> None:
    erased = local_record(data).forget((order.fleet, order.task_id))
    if as_json:
        display.print_object({"confirmed": True, "tasks_removed": int(erased)})
    elif erased:
        display.say(f"Erased {_name(order)} from the local record.")
    else:
        display.say(f"The local record holds nothing of {_name(order)}; is the fleet right?")


def _from_folder(order: "Order", folder: Path, as_json: bool) -> None:
    from inner_speech.reflection.kafka.ordering import is_about
    from inner_speech.reflection.notebook import Notebook

    notebook = Notebook(folder)
    try:
        if not notebook.exists():
            raise CommandError(f"{folder} holds no notes; name the folder that a reflector keeps")
        notes = notebook.remove(lambda note: is_about(order, note))
    except OSError as error:
        raise CommandError(
            f"cannot rewrite the notes in {folder}: {error.strerror}; check the folder's rights"
        ) from None
    if as_json:
        display.print_object({"notes": notes})
    else:
        display.say(f"Deleted {display.counted(notes, 'note')} of {_name(order)} from {folder}.")


async def _forget(connection: "Connection", order: "Order", wait: int) -> dict[str, Any]:
    import time

    from msgspec.structs import replace

    from inner_speech.bus import BusError
    from inner_speech.operations.forgetting import retention, tasks
    from inner_speech.reflection.kafka.ordering import order_reflectors

    await tasks.await_workers(connection, wait)
    stays, are_actual = await retention.longest_stays(connection)
    order = replace(order, at=time.time())
    try:
        answers = await tasks.order_workers(connection, order, wait)
        withdrawn = await order_reflectors(connection, order, wait)
    except BusError as error:
        raise BusError(f"{error}; the order may be partly done, so run this again") from None
    start = time.time() + retention.CHECK_SECONDS
    return {
        "order_id": order.order_id,
        "confirmed": not (answers.waiting or answers.refused or withdrawn.waiting),
        "tasks_removed": sum(each.tasks for each in answers.done),
        "tasks_shared": sum(each.parts for each in answers.done),
        "cues_expired": sum(each.cues for each in answers.done),
        "partitions_waiting": sorted(answers.waiting),
        "partitions_refused": sorted(answers.refused),
        "notes_withdrawn": withdrawn.notes,
        "reflectors_running": withdrawn.running,
        "reflector_partitions_waiting": sorted(withdrawn.waiting),
        "retention_from": "kafka" if are_actual else "defaults",
        "kept_until": {
            topic.value: None if stay is None else display.in_utc(start + stay)
            for topic, stay in sorted(stays.items(), key=lambda pair: pair[1] or float("inf"))
        },
    }


def _show(order: "Order", found: dict[str, Any]) -> None:
    say, counted = display.say, display.counted
    say(f"{'Forgot' if found['confirmed'] else 'Began to forget'} {_name(order)}.", "bold")
    done = [f"removed {counted(n, 'task')}" for n in [found["tasks_removed"]] if n]
    done += [f"took its part out of {counted(n, 'task')}" for n in [found["tasks_shared"]] if n]
    done += [f"expired {counted(n, 'open cue')}" for n in [found["cues_expired"]] if n]
    unheard = found["partitions_waiting"] or found["partitions_refused"]
    nothing = "no confirmation" if unheard else "held nothing of it; is the fleet right?"
    say(f"  Workers: {', '.join(done) or nothing}")
    if not found["reflectors_running"]:
        reflectors = "none is running; the next to start drops what was stored of it"
    elif found["reflector_partitions_waiting"]:
        reflectors = "no confirmation"
    else:
        reflectors = "dropped what they held of it"
    say(f"  Reflectors: {reflectors}")
    notes = f"{found['notes_withdrawn']:,} withdrawn, never to be shown or prompted again"
    say(f"  Notes: {notes if found['notes_withdrawn'] else 'none'}")
    if found["tasks_shared"]:
        say("  A task shared with other agents keeps its goal and items; forget it with --task.")
    if order.task_id and (found["reflectors_running"] or found["notes_withdrawn"]):
        say("  A note made in an agent's later task may mention it; --agent covers those.")

    say("")
    say(
        "Only Kafka can remove the records already written. They stay until, at the latest:", "bold"
    )
    topics: dict[str | None, list[str]] = {}
    for topic, until in found["kept_until"].items():
        topics.setdefault(until, []).append(topic)
    for until, names in topics.items():
        when = f"{until[:10]} {until[11:16]} UTC" if until else "no set time"
        say(f"  {when:<22}{', '.join(names)}")
    say("state and pools go by compaction, which also needs a later write to the partition.", "dim")
    if found["retention_from"] == "defaults":
        say("Kafka did not give every topic's settings, so some of these are the defaults.", "dim")


def _problems(found: dict[str, Any], wait: int) -> list[str]:
    causes = {
        "partitions_refused": "the workers of partitions {} made a dead letter of the order, as an "
        "earlier release does, so upgrade them and run this again",
        "partitions_waiting": f"the workers of partitions {{}} did not answer in {wait} s, so "
        "check that they run, and run this again",
        "reflector_partitions_waiting": f"the reflectors of partitions {{}} did not answer in "
        f"{wait} s, so restart them on this release, which obeys the order as it starts",
    }
    return [
        words.format(", ".join(map(str, found[name])))
        for name, words in causes.items()
        if found[name]
    ]


def _name(order: "Order") -> str:
    whom = f"task {order.task_id}" if order.task_id else f"agent {order.agent_id}"
    return f"{whom} in fleet {order.fleet}"
