"""`inner-speech forget`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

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
    Local,
    Prefix,
    check_local,
    checked_id,
)
from inner_speech.cli.views import display, masking

if TYPE_CHECKING:
    from inner_speech.operations.forgetting.erasing import Erased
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
    fleet: Annotated[
        str | None,
        typer.Option(
            envvar="INNER_SPEECH_FLEET",
            metavar="NAME",
            callback=checked_id,
            help="Its fleet. By default the one that has it; if several do, none is touched.",
        ),
    ] = None,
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
    """Erase a task's or an agent's state and notes, and say what only retention will remove.

    The running workers and reflectors do it, and confirm it. It cannot be undone, and is safe to
    repeat. It covers the past only: a task or agent that goes on sending starts afresh. The exit
    status is 0 only if everything was confirmed. With `--local` it erases a task's files, and a
    running gateway lets go of it too.

    Example: `inner-speech forget --agent builder --fleet support`
    """
    from inner_speech.operations.forgetting.erasing import WhichFleet, forget, new_order

    check_local(context, "broker", "prefix", "folder", "agent")
    if bool(task) == bool(agent):
        raise CommandError("say what to forget: give either --task ID or --agent ID", 2)
    task, agent, fleet = task or "", agent or "", fleet or None
    try:
        if local:
            _from_record(task, fleet, data, as_json)
        elif folder:
            _from_folder(new_order(task, agent, fleet), bool(fleet), folder, as_json)
        else:
            erased = on_kafka.run(
                broker,
                prefix,
                lambda on: forget(on, task_id=task, agent_id=agent, fleet=fleet, seconds=wait),
            )
            (_print if as_json else _show)(erased)
            if not erased.confirmed:
                raise CommandError(f"not everything is forgotten: {_problems(erased, wait)}")
    except WhichFleet as error:
        raise CommandError(display.safe(error)) from None


def _from_record(task: str, fleet: str | None, data: Path | None, as_json: bool) -> None:
    from inner_speech.operations.forgetting.erasing import forget_locally

    order, erased = forget_locally(local_record(data), task, fleet)
    if as_json:
        display.print_object({"confirmed": True, "tasks_removed": int(erased)})
    elif erased:
        display.say(f"Erased {_name(order)} from the local record.")
    else:
        display.say(f"The local record holds nothing of {_name(order)}.")


def _from_folder(order: "Order", has_fleet: bool, folder: Path, as_json: bool) -> None:
    from inner_speech.operations.forgetting.erasing import in_its_fleet
    from inner_speech.reflection.notebook import Notebook

    notebook = Notebook(folder)
    try:
        if not notebook.exists():
            raise CommandError(f"{folder} holds no notes; name the folder that a reflector keeps")
        order = order if has_fleet else in_its_fleet(order, notebook.fleets_of(order))
        notes = notebook.remove(order.is_about)
    except OSError as error:
        raise CommandError(
            f"cannot rewrite the notes in {folder}: {error.strerror}; check the folder's rights"
        ) from None
    if as_json:
        display.print_object({"notes": notes})
    else:
        display.say(f"Deleted {display.counted(notes, 'note')} of {_name(order)} from {folder}.")


def _print(erased: "Erased") -> None:
    from msgspec.structs import asdict

    fields = asdict(erased)
    order = fields.pop("order")
    fields["kept_until"] = {
        t: until and display.in_utc(until) for t, until in erased.kept_until.items()
    }
    fleet = masking.redactor().mask(order.fleet)
    about = {"order_id": order.order_id, "fleet": fleet, "confirmed": erased.confirmed}
    display.print_object(about | fields)


def _show(erased: "Erased") -> None:
    say, counted, notes = display.say, display.counted, erased.notes_withdrawn
    say(f"{'Forgot' if erased.confirmed else 'Began to forget'} {_name(erased.order)}.", "bold")
    done = [f"removed {counted(n, 'task')}" for n in [erased.tasks_removed] if n]
    done += [f"took its part out of {counted(n, 'task')}" for n in [erased.tasks_shared] if n]
    done += [f"expired {counted(n, 'open cue')}" for n in [erased.cues_expired] if n]
    nothing = "no confirmation" if erased.partitions_waiting else "held nothing of it"
    say(f"  Workers: {', '.join(done) or nothing}")
    if not erased.reflectors_running:
        reflectors = "none is running; the next to start drops what was stored of it"
    elif erased.reflector_partitions_waiting:
        reflectors = "no confirmation"
    else:
        reflectors = "dropped what they held of it"
    say(f"  Reflectors: {reflectors}")
    say(f"  Notes: {f'{notes:,} erased' if notes else 'none'}")
    if erased.tasks_shared:
        say("  A task shared with other agents keeps its goal and items; forget it with --task.")
    if erased.order.task_id and (erased.reflectors_running or notes):
        say("  If an agent's memory spans its tasks, a later note may mention it; see --agent.")

    say("")
    say("Only Kafka can remove the other records. They stay until, at the latest:", "bold")
    topics: dict[float | None, list[str]] = {}
    for topic, until in erased.kept_until.items():
        topics.setdefault(until, []).append(topic)
    for until, names in topics.items():
        when = f"{display.in_utc(until)[:16].replace('T', ' ')} UTC" if until else "no set time"
        say(f"  {when:<22}{', '.join(names)}")
    say("state, stuck and pools go by compaction, which also needs a later write.", "dim")
    if erased.retention_from == "defaults":
        say("Kafka did not give every topic's settings, so some of these are the defaults.", "dim")


def _problems(erased: "Erased", wait: int) -> str:
    silent = {
        "workers": erased.partitions_waiting,
        "reflectors": erased.reflector_partitions_waiting,
    }
    found = [
        f"the {who} of partitions {', '.join(map(str, numbers))} did not answer in {wait} s"
        for who, numbers in silent.items()
        if numbers
    ]
    return f"{' and '.join(found)}; check that they run, and run this again"


def _name(order: "Order") -> str:
    """A secret in an id is a likely reason to forget it."""
    return str(masking.redactor().mask(f"{order.whom} in fleet {order.fleet}"))
