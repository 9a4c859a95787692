"""What Kafka stores unchecked, on real Kafka."""

from aiokafka import AIOKafkaProducer
from aiokafka.record.default_records import _DefaultRecordBatchBuilderPy

from inner_speech.bus import Connection, Topic
from tests.worker.harness import Topics


async def test_a_reader_gets_past_a_header_whose_name_is_not_unicode(broker, prefix):
    connection = Connection(broker=broker, prefix=prefix, partitions=1)
    async with Topics(connection) as topics, AIOKafkaProducer(bootstrap_servers=broker) as producer:
        name, odd = connection.name(Topic.OUTCOMES), producer.create_batch()
        odd._builder = _DefaultRecordBatchBuilderPy(2, 0, 0, -1, -1, 0, 16_384)
        odd.append(key=None, value=b"odd", timestamp=None, headers=[(_InLatin1(), b"1")])
        await producer.send_and_wait(name, b"before", partition=0)
        await (await producer.send_batch(odd, name, partition=0))
        await producer.send_and_wait(name, b"after", partition=0)
        stored = await topics.raw(Topic.OUTCOMES)
    assert [record.value for record in stored] == [b"before", b"odd", b"after"]


class _InLatin1(str):
    def encode(self, *_):
        return b"caf\xe9"
