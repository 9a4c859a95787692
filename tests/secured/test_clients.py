"""Every Kafka client in the source is built from the one settings object."""

import ast
from pathlib import Path

import pytest

import inner_speech
from inner_speech.bus import Connection
from inner_speech.bus.clients import producer_for

SOURCE = Path(inner_speech.__file__).parent
MAKERS = {
    *("AIOKafkaProducer", "AIOKafkaConsumer", "AIOKafkaAdminClient", "AIOKafkaClient"),
    *("AIOKafkaConnection", "create_conn", "new_client"),
}
OTHER_LIBRARIES = {"confluent_kafka", "kafka", "quixstreams"}
SETTINGS_OWN = ("bootstrap_servers", "security_protocol", "ssl_", "sasl_")
EXCUSED = {
    # Its callers are checked instead.
    "worker/kafka/leaders.py: AIOKafkaClient is not built from client_options",
    # It tries other protocols on purpose, to say which one the broker wants.
    "bus/sign_in.py: create_conn is not built from client_options",
}


def name_of(node):
    return getattr(node, "id", None) or getattr(node, "attr", None)


def faults_in(text):
    for node in ast.walk(ast.parse(text)):
        match node:
            case ast.Call() if (maker := name_of(node.func)) in MAKERS:
                yield from faults_of_call(maker, node)
            case ast.Call(args=[first, *_]) if (
                name_of(node.func) == "partial" and name_of(first) in MAKERS
            ):
                yield "a client's class is passed on"
            case ast.ClassDef() if MAKERS & {name_of(base) for base in node.bases}:
                yield "a client is subclassed"
            case ast.alias(name, asname) if name in MAKERS and asname:
                yield f"{name} is renamed"
            case ast.Import([ast.alias(module)]) | ast.ImportFrom(str(module)):
                if module.partition(".")[0] in OTHER_LIBRARIES:
                    yield f"{module} is another client"


def faults_of_call(maker, call):
    whole = [*call.args, *(k.value for k in call.keywords if k.arg is None)]
    if not any(isinstance(w, ast.Call) and name_of(w.func) == "client_options" for w in whole):
        yield f"{maker} is not built from client_options"
    given = {k.arg: ast.unparse(k.value) for k in call.keywords if k.arg}
    if any(name.startswith(SETTINGS_OWN) for name in given):
        yield f"{maker} has a security setting of its own"


def test_every_client_takes_the_settings():
    found = {
        f"{path.relative_to(SOURCE)}: {fault}"
        for path in SOURCE.rglob("*.py")
        for fault in faults_in(path.read_text())
    }

    assert found == EXCUSED


async def test_the_one_kind_of_producer_waits_for_all_replicas(broker):
    async with producer_for(Connection(broker=broker), "test") as producer:
        assert producer._sender._acks == -1


@pytest.mark.parametrize("maker", ["AIOKafkaProducer(", "AIOKafkaConsumer("])
def test_producers_and_consumers_are_made_in_one_place(maker):
    places = [path.name for path in SOURCE.rglob("*.py") if maker in path.read_text()]

    assert places == ["clients.py"]


@pytest.mark.parametrize(
    "text",
    [
        "aiokafka.AIOKafkaConsumer(bootstrap_servers=connection.broker)",
        "AIOKafkaAdminClient(**options)",
        "AIOKafkaConsumer(**c.client_options('x'), ssl_context=None)",
        "kafka_hooks.new_client({}, 5)",
        "partial(AIOKafkaProducer, linger_ms=1)",
        "class Ours(AIOKafkaConsumer): pass",
        "from aiokafka import AIOKafkaProducer as Producer",
        "from confluent_kafka.admin import AdminClient",
    ],
)
def test_the_check_sees_another_way(text):
    assert list(faults_in(text))
