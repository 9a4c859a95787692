"""A test of `gateway` runs on both backends, unless it also asks for Kafka's `connection`."""

from uuid import uuid4

import pytest

from inner_speech.sandbox.worker import LocalWorker, local_connection
from tests.gateway.harness import TOKENS, Local, OnKafka


def pytest_generate_tests(metafunc):
    if "backend" in metafunc.fixturenames:
        names = [pytest.param("kafka", marks=pytest.mark.kafka)]
        if "connection" not in metafunc.fixturenames:
            names.append("local")
        metafunc.parametrize("backend", names, indirect=True, scope="package")


@pytest.fixture(scope="package")
def connection(broker, tmp_path_factory):
    connection = local_connection(broker, f"gateway-{uuid4().hex[:8]}")
    log = tmp_path_factory.mktemp("worker") / "log"
    with LocalWorker(connection, log, arguments=["--partitions", "2"]) as worker:
        worker.wait_until_working(2)
        yield connection


@pytest.fixture(scope="package")
def backend(request, tmp_path_factory):
    if request.param == "kafka":
        return OnKafka(request.getfixturevalue("connection"))
    return Local(tmp_path_factory.mktemp("local"))


@pytest.fixture(scope="package")
def another(backend, tmp_path_factory):
    def start(*arguments, **settings):
        return backend.start(tmp_path_factory.mktemp("gateway") / "log", *arguments, **settings)

    return start


@pytest.fixture(scope="package")
def gateway(another):
    with another() as gateway:
        yield gateway
        assert "met a bug" not in gateway.output()


@pytest.fixture(scope="package")
def guarded(another):
    listed = ",".join(f"{fleet}:{token}" for fleet, token in TOKENS.items())
    with another(gateway_tokens=listed, log_level="debug") as gateway:
        yield gateway
        assert "met a bug" not in gateway.output()
