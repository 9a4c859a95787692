import socket

import psutil
import pytest

from inner_speech.sandbox.broker import LocalBroker
from inner_speech.sandbox.errors import SandboxError
from inner_speech.sandbox.processes import free_port
from tests.sandbox.support import descendants, read_first, read_until, running, survivors, write


@pytest.mark.kafka
async def test_the_command_keeps_its_data_through_kill_9_and_leaves_no_process(tmp_path):
    port, data = free_port(), tmp_path / "a földer\\with: 🙂"
    with running("kafka", "--port", port, "--data", data) as first:
        read_until(first, f"ready at 127.0.0.1:{port}")
        await write(f"127.0.0.1:{port}", b"kept")
        started = descendants(first)
        sockets = [c for process in started for c in process.net_connections()]
        listening = {c.laddr for c in sockets if c.status == psutil.CONN_LISTEN}
        assert {address.ip for address in listening} == {"127.0.0.1"}

        with running("kafka", "--port", free_port(), "--data", data) as rival:
            assert "another Kafka is using the data folder" in rival.stdout.read()
            assert rival.wait() == 1

    with running("kafka", "--port", port, "--data", data) as second:
        read_until(second, "is ready at")
        assert not survivors(started)
        assert await read_first(f"127.0.0.1:{port}") == b"kept"
        started = descendants(second)
        second.terminate()
        assert second.wait() == 0
        assert not survivors(started)


def test_a_busy_port_is_refused_in_one_line():
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = busy.getsockname()[1]
        with running("kafka", "--port", port) as command:
            [line] = command.stdout.read().splitlines()
            assert f"port {port} is in use" in line
            assert command.wait() == 1


def test_a_file_is_refused_as_the_data_folder(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(SandboxError, match="cannot use the data folder"):
        LocalBroker(data=tmp_path / "file").start()


@pytest.mark.kafka
def test_a_property_that_kafka_refuses_is_named_and_temporary_data_is_removed():
    broker = LocalBroker(properties={"num.io.threads": "many"})
    with pytest.raises(SandboxError, match=r"num\.io\.threads"), broker:
        pass
    assert not broker.data.exists()
