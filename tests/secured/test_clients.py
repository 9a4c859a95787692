"""Every Kafka client in the source is built from the one settings object."""

import ast
from pathlib import Path

import pytest

import inner_speech

SOURCE = Path(inner_speech.__file__).parent
MAKERS = {
    *("AIOKafkaProducer", "AIOKafkaConsumer", "AIOKafkaAdminClient", "AIOKafkaClient"),
    *("AIOKafkaConnection", "create_conn", "new_client"),
}
OTHER_LIBRARIES = {"confluent_kafka", "kafka", "quixstreams"}
SETTINGS_OWN = ("bootstrap_servers", "security_protocol", "ssl_", "sasl_")
EXCUSED = {
    # Its callers are checked instead.
    "worker/kafka/internals.py: AIOKafkaClient is not built from client_options",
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
    # aiokafka makes an idempotent or transactional producer use acks=all, and refuses any other.
    durable = given.get("acks") == "'all'" or given.get("enable_idempotence") == "True"
    if maker == "AIOKafkaProducer" and not (durable or "transactional_id" in given):
        yield "a producer does not wait for all replicas"


def test_every_client_takes_the_settings_and_every_producer_waits_for_all_replicas():
    found = {
        f"{path.relative_to(SOURCE)}: {fault}"
        for path in SOURCE.rglob("*.py")
        for fault in faults_in(path.read_text())
    }

    assert found == EXCUSED


@pytest.mark.parametrize(
    "text",
    [
        "aiokafka.AIOKafkaConsumer(bootstrap_servers=connection.broker)",
        "AIOKafkaAdminClient(**options)",
        "AIOKafkaConsumer(**c.client_options('x'), ssl_context=None)",
        "AIOKafkaProducer(**c.client_options('x'))",
        "AIOKafkaProducer(**c.client_options('x'), acks=1)",
        "kafka_hooks.new_client({}, 5)",
        "partial(AIOKafkaProducer, linger_ms=1)",
        "class Ours(AIOKafkaConsumer): pass",
        "from aiokafka import AIOKafkaProducer as Producer",
        "from confluent_kafka.admin import AdminClient",
    ],
)
def test_the_check_sees_another_way(text):
    assert list(faults_in(text))
