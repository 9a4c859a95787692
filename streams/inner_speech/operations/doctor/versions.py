"""Whether this release suits its libraries, the brokers, the stored state and the policy."""

from collections.abc import AsyncIterator, Iterator, Mapping
from importlib import metadata
from typing import Final

from packaging.requirements import Requirement

from inner_speech.bus import Reader, Topic
from inner_speech.bus.control.policies import read_history
from inner_speech.bus.records.state import CHECKPOINT_KEY, load_checkpoint, task_of
from inner_speech.bus.requests import DESCRIBE_PRODUCERS
from inner_speech.engine import Engine, parse_policy
from inner_speech.engine.state import codec
from inner_speech.operations.answers import named, read_answers
from inner_speech.operations.doctor.findings import Diagnosis, Subject, ok, problem, unseen, warning
from inner_speech.protocol import PolicyError

_PRODUCE: Final = 0
_RELEASES: Final = {13: "4.1", 12: "4.0", 11: "3.8", 10: "3.7", 9: "2.8", 8: "2.4"}
"""The release of Kafka that brought each version of the Produce request. It tells no other."""
_SINCE_2_4: Final = range(45, 1000)
"""The keys of the requests that came with that release or later. Vendors' own lie above."""
_TRANSACTIONS: Final = {22, 24, 25, 26, 28}
_TESTED: Final = 12
_LATEST_RECORDS: Final = 100
_UPGRADE: Final = "run the release that wrote it, or a newer one; older workers stop on meeting it"


def libraries() -> Iterator[Diagnosis]:
    wrong, pinned = [], []
    for needed in map(Requirement, metadata.requires("inner-speech") or ()):
        if needed.marker and not needed.marker.evaluate({"extra": ""}):
            continue
        try:
            found = metadata.version(needed.name)
        except metadata.PackageNotFoundError:
            found = None
        if found is None or not needed.specifier.contains(found, prereleases=True):
            wrong.append(needed)
            yield problem(
                f"{needed.name} is {found or 'missing'}, and this release needs {needed.specifier}",
                f"pip install '{needed.name}{needed.specifier}'",
            )
        elif str(needed.specifier).startswith("=="):
            pinned.append(f"{needed.name} {found}")
    if not wrong:
        yield ok(f"inner-speech {metadata.version('inner-speech')}, with {', '.join(pinned)}")


async def kafka(subject: Subject) -> AsyncIterator[Diagnosis]:
    answers = await subject.cluster.versions(subject.layout)
    known = {node: answer for node, answer in answers.items() if answer}
    if others := [answer for answer in known.values() if _is_other_make(answer)]:
        yield _of_other_make(others)
    else:
        yield of_brokers({node: answer[_PRODUCE] for node, answer in known.items()})


def _is_other_make(versions: Mapping[int, int]) -> bool:
    """Redpanda, for one, has later requests beside a Produce that would date Kafka before 2.4."""
    return versions[_PRODUCE] < min(_RELEASES) and any(key in _SINCE_2_4 for key in versions)


def _of_other_make(brokers: list[dict[int, int]]) -> Diagnosis:
    text = "the broker is another make than Apache Kafka, such as Redpanda"
    for needed, without, judge in (
        (_TRANSACTIONS, "transactions, which workers need", problem),
        ({DESCRIBE_PRODUCERS.key}, "DescribeProducers, which finds hanging transactions", warning),
    ):
        if not all(needed <= versions.keys() for versions in brokers):
            return judge(f"{text}, and lacks {without}", "upgrade it, or use Kafka 4.0 or later")
    return ok(f"{text}; it has transactions, but only Apache Kafka is tested")


def of_brokers(produce: Mapping[int, int]) -> Diagnosis:
    """`produce` is each broker's newest version of that request."""
    oldest = min(produce.values(), default=0)
    release = _RELEASES.get(min(oldest, max(_RELEASES)))
    if release is None:
        return problem("Kafka is older than 2.4", "upgrade it to 4.0 or later")
    text = f"Kafka speaks the protocol of {release}"
    if len(set(produce.values())) > 1:
        return warning(f"{text}, and some brokers a later one", "finish the brokers' upgrade")
    if oldest < _TESTED:
        return warning(f"{text}, and only Kafka 4 is tested", "upgrade it to 4.0 or later")
    return ok(f"{text} or later")


async def state(subject: Subject) -> AsyncIterator[Diagnosis]:
    if not subject.may("Read", Topic.STATE):
        yield unseen("the state")
    elif Topic.STATE in subject.layout.existing:
        async with Reader(subject.cluster.connection, Topic.STATE) as reader:
            # The end of each partition has its checkpoint, and what the latest release there wrote.
            await reader.rewind_by(_LATEST_RECORDS)
            latest = {(r.partition, r.key): r.value async for rs in reader.to_end() for r in rs}
        count = len(subject.layout.topics[Topic.STATE].partitions)
        found: dict[Diagnosis, list[int]] = {}
        for (number, key), value in latest.items():
            if value is not None and (finding := _about(key, value, count)):
                found.setdefault(finding, []).append(number)
        for finding, numbers in found.items():
            where = subject.places([(Topic.STATE, number) for number in sorted(set(numbers))])
            yield finding._replace(text=f"{finding.text}, in {where}")
        if not found:
            readable = f"the latest state and checkpoints are readable (format {codec.FORMAT})"
            yield ok(readable if latest else "no state is stored yet")


def _about(key: bytes | None, value: bytes, partitions: int) -> Diagnosis | None:
    try:
        if task_of(key):
            codec.load(value)
        elif key == CHECKPOINT_KEY and (count := load_checkpoint(value).partitions) != partitions:
            return problem(
                f"the state was written for {count} partitions and there are now {partitions}",
                "its tasks are stranded, and workers will not start; move to a new prefix",
            )
    except codec.NewerState as error:
        return problem(str(error), _UPGRADE)
    except codec.UnreadableState:
        if key == CHECKPOINT_KEY:
            return problem(
                "a checkpoint is damaged",
                "write a tombstone for the key `checkpoint`, to go on from the group's offsets",
            )
        return warning(
            "a task's state is damaged",
            "the next restore sets it aside; then see `inner-speech dead-letters list`",
        )
    return None


async def policy(subject: Subject) -> AsyncIterator[Diagnosis]:
    if not subject.may("Read", Topic.POLICY):
        yield unseen("the policy")
    elif Topic.POLICY in subject.layout.existing:
        history = await read_history(subject.cluster.connection)
        if (number := history.latest) < 1:
            yield ok("no policy is published, so workers use their own file or the defaults")
            return
        try:
            if number not in history.versions:
                raise PolicyError("this release cannot read its record")
            Engine(parse_policy(history.versions[number].text), number)
        except PolicyError as error:
            yield problem(
                f"policy version {number} is invalid here ({error}), so workers like this one "
                "keep an earlier version",
                "install the release or the custom rules that it needs, or run "
                "`inner-speech policy rollback`",
            )
        else:
            yield ok(f"policy version {number} is valid")
        async for finding in _answers(subject, number):
            yield finding


async def _answers(subject: Subject, number: int) -> AsyncIterator[Diagnosis]:
    connection = subject.cluster.connection
    group = await subject.cluster.group(connection.group, subject.layout)
    if group.allowed == frozenset() or not subject.may("Read", Topic.STARTING_POLICY):
        yield unseen("which policy the workers follow")
        return
    answers = await read_answers(connection, number)
    for refusal in answers.refusals():
        yield problem(
            refusal, "install what is missing there, or run `inner-speech policy rollback`"
        )
    if answers.silent:
        silent = f"{named(answers.silent)} gave no answer to policy version {number}"
        yield warning(silent, "see the log there")
    elif answers.following and not answers.refusing:
        yield ok(f"every running worker follows version {number}")
