"""Each private hook into Faust and aiokafka. If one fails after an upgrade, the hook has moved."""

import inspect
import struct
from importlib.metadata import version

import faust
import pytest
import zstandard
from aiokafka import TopicPartition
from aiokafka.errors import CorruptRecordException, OffsetOutOfRangeError
from aiokafka.record.default_records import DefaultRecordBatch, DefaultRecordBatchBuilder
from aiokafka.record.util import calc_crc32c
from faust.transport.drivers import aiokafka as driver

from inner_speech.bus import Topic
from inner_speech.bus.cluster import END, START
from inner_speech.bus.topics import declaration
from inner_speech.worker import group
from inner_speech.worker.group import Group
from inner_speech.worker.kafka import leaders
from inner_speech.worker.kafka.record_batches import committed, inflate
from tests.suite.waiting import until
from tests.worker.harness import phase


def test_the_hooked_libraries_are_the_pinned_ones():
    names = "faust-streaming", "aiokafka", "mode-streaming"

    assert [version(name) for name in names] == ["0.15.3", "0.14.0", "0.7.1"]


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (group._App, faust.App),
        (group._Boot, faust.App.BootStrategy),
        (group._Agent, faust.Agent),
        (group._Consumer, driver.Consumer),
        (group._MemberThread, driver.AIOKafkaConsumerThread),
    ],
)
def test_each_method_that_we_override_is_still_fausts(ours, theirs):
    overridden = {name for name, value in vars(ours).items() if inspect.isfunction(value)}

    assert overridden
    for name in overridden:
        assert inspect.iscoroutinefunction(getattr(ours, name)) == inspect.iscoroutinefunction(
            getattr(theirs, name)
        )


async def test_members_get_whole_partitions_and_faust_itself_fetches_and_writes_nothing(
    rig, tmp_path, monkeypatch
):
    async def take(turn):
        taken.append(turn)

    monkeypatch.chdir(tmp_path)
    await rig.send(phase("t"))
    taken, assigned = [], {}
    groups = [
        Group(
            rig.connection, 6, take, lambda tps, n=n: assigned.update({n: tps}), declaration().tasks
        )
        for n in range(2)
    ]
    try:
        for member in groups:
            await member.join()
            member.turns.add("turn")
        await until(lambda: [len(tps) for tps in assigned.values()] == [4, 4])
        for member in groups:
            await until(member.is_current)
            await member.check()

        assert sorted([*{tp.partition for tp in tps}] for tps in assigned.values()) == [[0], [1]]
        assert taken == ["turn", "turn"]
        assert not any(g._app.consumer._thread._consumer._fetcher._records for g in groups)
        assert list(tmp_path.iterdir()) == []

        coordinator = groups[0]._app.consumer._thread._consumer._coordinator
        coordinator.generation -= 1  # As in a member that slept through a rebalance.
        assert not await groups[0].is_current()
    finally:
        for member in groups:
            await member.leave()


async def test_a_fetch_gives_records_and_where_the_log_ends(rig):
    await rig.send(b"a", b"b", partition=0)
    await rig.send(b"c", partition=1)  # A new partition may have no leader yet; a send waits.
    client, name = rig.producer.client, rig.connection.name(Topic.EVENTS)
    first, second = TopicPartition(name, 0), TopicPartition(name, 1)
    node = leaders.leader_of(client, first)

    answers = await leaders.fetch(client, node, {first: 1, second: 5}, size=1000, wait=0)

    assert [(r.offset, r.value) for r in inflate(answers[first].batches, 2)[0]] == [(1, b"b")]
    assert answers[first][1:] == (2, 2, 2)
    assert isinstance(answers[second], OffsetOutOfRangeError)
    assert await leaders.log_offset(client, first, START) == 0
    assert await leaders.log_offset(client, first, END) == 2


def unpack(data, offset, aborted):
    return inflate(*committed(data, offset, aborted))


def batch(base, values, *, producer=-1, control=False, headers=(), mend=lambda data: data):
    builder = DefaultRecordBatchBuilder(2, 0, producer >= 0, producer, 0, 0, 2**20)
    for offset, value in enumerate(values):
        builder.append(offset, 0, value if control else None, value, list(headers))
    data = bytearray(mend(bytes(builder.build())))
    struct.pack_into(">q", data, 0, base)
    data[22] |= 0x20 * control
    struct.pack_into(">I", data, 17, calc_crc32c(bytes(data[21:])))
    return bytes(data)


def test_unpacking_skips_aborted_records_markers_and_a_cut_off_batch():
    abort, commit = b"\0\0\0\0", b"\0\0\0\1"
    data = [
        batch(0, [b"seen", b"plain"]),
        batch(2, [b"aborted"], producer=7),
        batch(3, [b"other"], producer=8),
        batch(4, [], producer=7, control=True),
        batch(5, [abort], producer=7, control=True),
        batch(6, [b"again"], producer=7),
        batch(7, [commit], producer=7, control=True),
        batch(8, [b"cut off"])[:-1],
    ]

    records, until_offset = unpack(b"".join(data), 1, [(7, 2)])

    assert ([r.value for r in records], until_offset) == ([b"plain", b"other", b"again"], 8)


def test_a_header_name_that_is_not_unicode_does_not_block_its_batch():
    data = batch(0, [b"v"], headers=[("name", b"x")], mend=lambda d: d.replace(b"name", b"n\xffme"))

    (record,), _ = unpack(data, 0, ())

    assert (record.value, record.headers) == (b"v", [("n\\xffme", b"x")])


def streamed(records):
    """With no size in the frame's header, as Java's producer writes it."""
    writer = zstandard.ZstdCompressor().compressobj()
    return writer.compress(records) + writer.flush()


@pytest.mark.parametrize(
    "compress",
    [zstandard.compress, streamed, lambda records: streamed(records[:9]) + streamed(records[9:])],
)
def test_a_zstd_batch_gives_what_aiokafka_reads_from_it(compress):
    def packed(data):
        head, records = bytearray(data[:61]), compress(data[61:])
        head[22] |= DefaultRecordBatch.CODEC_ZSTD
        struct.pack_into(">i", head, 8, len(head) - 12 + len(records))
        return bytes(head) + records

    values = [b"first", b"x" * 300_000, b""]
    data = batch(5, values, headers=[("name", b"x")], mend=packed)

    ours, theirs = (
        [(r.offset, r.timestamp, r.value, r.headers) for r in records]
        for records in (unpack(data, 0, ())[0], DefaultRecordBatch(data))
    )

    assert ours == theirs
    assert [value for _, _, value, _ in ours] == values


def test_a_damaged_batch_is_never_passed_over():
    with pytest.raises(CorruptRecordException):
        unpack(batch(0, [b"value"]).replace(b"value", b"vAlue"), 0, ())
