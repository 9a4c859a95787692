"""`inner-speech dead-letters`"""

import re
import time
from collections import Counter
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Final

import typer

from inner_speech.cli import on_kafka
from inner_speech.cli.errors import CommandError
from inner_speech.cli.options import DEFAULT_BROKER, DEFAULT_PREFIX, AsJson, Broker, Prefix
from inner_speech.cli.views import display, masking

if TYPE_CHECKING:
    from inner_speech.bus import Connection
    from inner_speech.operations.dead_letters.reading import Letter

command = typer.Typer(
    no_args_is_help=True, help="See the records that workers refused, and send them again."
)

_SHOWN: Final = 20
_UNITS: Final = {"s": 1, "m": 60, "h": 3_600, "d": 86_400}


def _causes() -> list[str]:
    from typing import get_args

    from inner_speech.protocol import dead_letters

    return list(get_args(dead_letters.Cause))


Cause = Annotated[
    str | None,
    typer.Option(
        "--cause",
        metavar="CAUSE",
        autocompletion=_causes,
        help="With this cause only, such as `engine-error`.",
    ),
]
Source = Annotated[
    str | None, typer.Option(metavar="NAME", help="From this topic only, such as `events`.")
]
Task = Annotated[str | None, typer.Option(metavar="ID", help="With this task as their key only.")]
Since = Annotated[
    str | None, typer.Option(metavar="AGE", help="No older than this, such as `90m` or `2d`.")
]


@command.command("list")
def list_letters(
    cause: Cause = None,
    topic: Source = None,
    task: Task = None,
    since: Since = None,
    retried: Annotated[bool, typer.Option("--retried", help="Include those retried.")] = False,
    last: Annotated[
        int | None,
        typer.Option(
            min=1, max=10_000, metavar="N", help=f"The newest this many: {_SHOWN}, or all in JSON."
        ),
    ] = None,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
    as_json: AsJson = False,
) -> None:
    """Print the dead letters that have not been retried, each with its id and the reason.

    Secrets are masked. With `--json`, a key or value is otherwise whole: as text where it is valid
    UTF-8, and else as base64.

    Example: `inner-speech dead-letters list --since 1h`
    """
    matches = _filter(prefix, cause, topic, task, since)
    causes: Counter[str] = Counter()

    async def read(connection: "Connection") -> None:
        import heapq

        from inner_speech.operations.dead_letters.reading import read_letters

        # Held as they will be shown, which is far smaller than a letter may be.
        newest: list[tuple[float, int, int, list[str]]] = []
        async for letter in read_letters(connection):
            if not matches(letter) or (letter.retried and not retried):
                continue
            causes[letter.record.cause if letter.record else "unreadable"] += 1
            lines = [_json(connection, letter)] if as_json else _lines(connection, letter)
            if as_json and not last:
                display.print_json(lines[0].encode())
                continue
            heapq.heappush(newest, (letter.refused_at, letter.partition, letter.offset, lines))
            if len(newest) > (last or _SHOWN):
                heapq.heappop(newest)
        for *_, (heading, *details) in sorted(newest):
            if as_json:
                display.print_json(heading.encode())
                continue
            display.say(heading, "bold")
            for detail in details:
                display.say(f"  {detail}")

    on_kafka.run(broker, prefix, read)
    if as_json:
        return
    if not (total := causes.total()):
        display.say(
            "No dead letters match."
            if any((cause, topic, task, since))
            else "No dead letter waits."
        )
        return
    shown = f" The newest {last or _SHOWN:,} are above." if total > (last or _SHOWN) else ""
    by_cause = ", ".join(f"{count:,} {name}" for name, count in causes.most_common())
    display.say("")
    display.say(f"{display.counted(total, 'dead letter')}: {by_cause}.{shown}")


@command.command("retry")
def retry_letters(
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID", help="As `list` shows them, such as `3:17`.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="Every one that waits.")] = False,
    cause: Cause = None,
    topic: Source = None,
    task: Task = None,
    since: Since = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what it would do.")] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Send the letters named by id even if retried before.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Send even those that this release would refuse.")
    ] = False,
    broker: Broker = DEFAULT_BROKER,
    prefix: Prefix = DEFAULT_PREFIX,
) -> None:
    """Send dead letters to their source topic again, once the cause has been mended.

    Each is sent once, however often this is run. A task takes it as its newest event. The exit
    status is 1 if any of the chosen letters could not be sent.

    Example: `inner-speech dead-letters retry --cause unknown-schema`
    """
    named = set(ids or ())
    if odd := sorted(each for each in named if not re.fullmatch(r"[0-9]+:[0-9]+", each)):
        raise CommandError(f"{odd[0]} is no letter's id; give one that `list` shows, as 3:17", 2)
    if not any((named, everything, cause, topic, task, since)):
        raise CommandError("say which letters: give their ids, a filter, or --all", 2)
    if again and not named:
        raise CommandError("--again could apply a record twice, so name each letter by its id", 2)
    matches = _filter(prefix, cause, topic, task, since)
    missing, counts = set(named), Counter[bool]()

    def is_chosen(letter: "Letter") -> bool:
        return matches(letter) and (letter.id in named if named else not letter.retried)

    async def send(connection: "Connection") -> None:
        from inner_speech.operations.dead_letters.retrying import retry

        verdicts = retry(connection, is_chosen, again=again, force=force, dry_run=dry_run)
        async for letter, target, why_not in verdicts:
            missing.discard(letter.id)
            counts[bool(target)] += 1
            verb = "would go" if dry_run else "sent"
            fate = f"{verb} to {connection.name(target)}" if target else f"not sent: {why_not}"
            display.say(f"{letter.id}  {fate}")

    on_kafka.run(broker, prefix, send)
    for each in sorted(missing):
        display.say(f"{each}  not sent: no such letter matches; retention may have removed it")
    verb = "Would retry" if dry_run else "Retried"
    display.say(f"{verb} {display.counted(counts[True], 'dead letter')}.", "bold")
    if left := counts[False] + len(missing):
        raise CommandError(
            f"{display.counted(left, 'letter')} cannot be sent; the line of each says what to do"
        )


def _filter(
    prefix: str, cause: str | None, topic: str | None, task: str | None, since: str | None
) -> Callable[["Letter"], bool]:
    from inner_speech.bus import Topic

    if cause is not None and cause not in _causes():
        raise CommandError(f"there is no cause {cause}; choose from {', '.join(_causes())}", 2)
    if topic is not None and (topic := topic.removeprefix(f"{prefix}.")) not in list(Topic):
        raise CommandError(f"there is no topic called {topic}; give one such as events", 2)
    age = re.fullmatch(r"([0-9]{1,9})([smhd])", since or "")
    if since is not None and not age:
        raise CommandError("--since takes a number and s, m, h or d, such as 90m", 2)
    oldest = time.time() - int(age[1]) * _UNITS[age[2]] if age else float("-inf")
    key = None if task is None else task.encode(errors="surrogateescape")
    wanted = (cause, topic and f"{prefix}.{topic}", key)

    def matches(letter: "Letter") -> bool:
        record = letter.record
        found = (record.cause, record.topic, record.key) if record else (None, None, None)
        pairs = zip(wanted, found, strict=True)
        return letter.refused_at >= oldest and all(a is None or a == b for a, b in pairs)

    return matches


def _json(connection: "Connection", letter: "Letter") -> str:
    import msgspec

    from inner_speech.cli.views.records import letter_fields
    from inner_speech.operations.dead_letters.retrying import obstacle

    fields = {
        "id": letter.id,
        "refused_at": display.in_utc(letter.refused_at),
        "retried": letter.retried,
        "cannot_retry": obstacle(connection, letter),
    }
    whole = letter_fields(letter.record) if letter.record else {}
    return msgspec.json.encode(fields | whole).decode()


def _lines(connection: "Connection", letter: "Letter") -> list[str]:
    from inner_speech.operations.dead_letters.retrying import obstacle

    lines = [f"{letter.id}  {display.in_utc(letter.refused_at)}"]
    if record := letter.record:
        place = display.safe(f"{record.topic}[{record.partition}] offset {record.offset}", 300)
        lines[0] += f"  {record.cause}  {place}{'  (retried)' if letter.retried else ''}"
        lines.append(display.safe(masking.redactor().mask(record.reason), 500))
        for name, held in (("key", record.key), ("value", record.value)):
            if held:
                masked = masking.redactor().mask(held)
                start = display.excerpt(masked[:1_000].decode(errors="backslashreplace"), 110)
                lines.append(f"{name}: {start}")
    if why_not := obstacle(connection, letter):
        lines.append(f"cannot be retried: {why_not}")
    return lines
