"""Real Apache Kafka on the loopback address, with no Docker and no root.

Invariants:
- The JVM dies with the process that started it, and holds the data folder's lock until it does.
- A broker listens on its own ports and on one chosen at random for its controller, never on a
  neighbour's. Ports are not stored, so the same data can come back on another one.
- Only a temporary data folder, made here, is ever deleted.
"""

import base64
import errno
import fcntl
import os
import re
import shutil
import tempfile
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Self

from inner_speech.sandbox import jars
from inner_speech.sandbox.errors import SandboxError
from inner_speech.sandbox.java import find_java
from inner_speech.sandbox.processes import LOOPBACK, Child, check_port, free_port

QUICK = (
    "-XX:TieredStopAtLevel=1",
    # Each growth of these would cost a full collection.
    "-Xms384m",
    "-XX:MetaspaceSize=128m",
    # The jars' sums have been checked. A later Java may not know the option.
    "-XX:+IgnoreUnrecognizedVMOptions",
    "-XX:+UnlockDiagnosticVMOptions",
    "-XX:-BytecodeVerificationRemote",
)
"""JVM options for a short life: far less CPU at the start, and a lower top speed."""

_START_SECONDS = 180
_READY = "Kafka Server started"
_EXCEPTION = re.compile(r"(?:\w+\.)+\w+(?:Exception|Error): (.+)")
_JVM_OPTIONS = (
    "-Xms128m",
    "-Xmx1g",
    "-XX:+UseSerialGC",
    "-XX:-UsePerfData",
    "-XX:+ExitOnOutOfMemoryError",
    "--enable-native-access=ALL-UNNAMED",
    "-Djava.net.preferIPv4Stack=true",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSSZ",
)


@dataclass(frozen=True)
class _Quorum:
    cluster_id: str
    controller_ports: tuple[int, ...]

    @classmethod
    def of(cls, size: int) -> Self:
        cluster_id = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        return cls(cluster_id, tuple(free_port() for _ in range(size)))


class LocalBroker:
    """One Kafka node. As a context manager it is started, and closed at the end.

    Without `port` it takes a free one, and without `data` a temporary folder. `properties` are
    added to the server's, and `jvm_options` to the JVM's. After `stop` or `kill`, `start` brings
    it back at the same address with the same data.

    `listeners` adds listeners, by name and security protocol, each on a free port that `addresses`
    gives. Their TLS and SASL settings are `properties`. `format_options` go to Kafka's storage
    tool when the data folder is new, as `--add-scram` must.
    """

    def __init__(
        self,
        port: int | None = None,
        data: Path | None = None,
        *,
        properties: Mapping[str, object] | None = None,
        jvm_options: Sequence[str] = (),
        report: Callable[[str], None] = lambda _: None,
        listeners: Mapping[str, str] | None = None,
        format_options: Sequence[str] = (),
    ) -> None:
        self.port = port or free_port()
        self.address = f"{LOOPBACK}:{self.port}"
        self.addresses = {name: f"{LOOPBACK}:{free_port()}" for name in listeners or ()}
        self.data = (data or Path(tempfile.mkdtemp(prefix="inner-speech-kafka-"))).absolute()
        self.log = self.data / "kafka.log"
        self.node_id = 1
        self._temporary = data is None
        self._properties = dict(properties or {})
        self._jvm_options = tuple(jvm_options)
        self._report = report
        self._protocols = {"PLAINTEXT": "PLAINTEXT", "CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self._format_options = tuple(format_options)
        self._quorum: _Quorum | None = None
        self._child: Child | None = None

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def pid(self) -> int | None:
        """The JVM's process id, while it runs."""
        return self._child.pid if self._child and self._child.status is None else None

    def start(self) -> None:
        """Returns once clients can connect. Raises SandboxError if that cannot be."""
        if self.pid is not None:
            return
        self.kill()
        try:
            with self._lock() as lock:
                self._check_port()
                self._launch(lock.fileno())
        except OSError as error:
            raise SandboxError(
                f"cannot use the data folder {self.data}: {error.strerror}; choose another"
            ) from None
        except BaseException:
            self.kill()
            raise

    def stop(self) -> None:
        """Shut down cleanly."""
        if self._child:
            self._child.stop()

    def kill(self) -> None:
        """`kill -9`."""
        if self._child:
            self._child.kill()

    def restart(self) -> None:
        self.stop()
        self.start()

    def close(self) -> None:
        """Stop for good. Temporary data is deleted, so it needs no clean shutdown."""
        if self._temporary:
            self.kill()
            shutil.rmtree(self.data, ignore_errors=True)
        else:
            self.stop()

    def wait(self) -> SandboxError:
        """Blocks until the broker ends by itself, and returns why."""
        if self._child:
            self._child.wait()
        return self._failure("stopped")

    def _lock(self) -> IO[str]:
        self.data.mkdir(parents=True, exist_ok=True)
        lock = (self.data / "kafka.lock").open("w")
        # The JVM of a process that was just killed needs a moment to die.
        for _ in range(60):
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                time.sleep(0.05)
            else:
                return lock
        lock.close()
        raise SandboxError(
            f"another Kafka is using the data folder {self.data}; stop it, or choose another folder"
        )

    def _check_port(self) -> None:
        try:
            check_port(self.port)
        except OSError as error:
            if error.errno == errno.EADDRINUSE:
                cause = f"port {self.port} is in use; stop what listens there, or choose another"
            else:
                cause = f"cannot listen on port {self.port}: {error.strerror}; choose another"
            raise SandboxError(cause) from None

    def _launch(self, lock: int) -> None:
        java = [find_java(), *_JVM_OPTIONS, *self._jvm_options]
        # In the environment, the long class path stays out of `ps`.
        env = {**os.environ, "CLASSPATH": os.pathsep.join(map(str, jars.obtain(self._report)))}
        quorum = self._quorum or _Quorum.of(1)
        config = self.data / "kafka.properties"
        config.write_text(
            "".join(f"{key}={_escape(value)}\n" for key, value in self._settings(quorum).items())
        )
        if not (self.data / "topics" / "meta.properties").exists():
            tool = ["kafka.tools.StorageTool", "format", f"--cluster-id={quorum.cluster_id}"]
            command = [*java, *QUICK, *tool, *self._format_options, "--config", str(config)]
            self._child = Child(command, self.log, env=env, pass_fds=[lock])
            if self._child.wait(_START_SECONDS) != 0:
                raise self._failure("could not prepare its data folder")
            self._child.kill()
        command = [*java, "kafka.Kafka", str(config)]
        self._child = Child(command, self.log, env=env, pass_fds=[lock])
        deadline = time.monotonic() + _START_SECONDS
        while _READY not in self._child.output():
            if self._child.status is not None or time.monotonic() > deadline:
                raise self._failure("did not start")
            time.sleep(0.05)

    def _settings(self, quorum: _Quorum) -> dict[str, object]:
        controllers = [f"{LOOPBACK}:{port}" for port in quorum.controller_ports]
        replicas = min(len(controllers), 3)
        in_sync = replicas // 2 + 1
        served = _pairs({"PLAINTEXT": self.address, **self.addresses}, "://")
        return {
            "process.roles": "broker,controller",
            "node.id": self.node_id,
            "controller.quorum.voters": ",".join(
                f"{node}@{address}" for node, address in enumerate(controllers, 1)
            ),
            "controller.listener.names": "CONTROLLER",
            "listeners": f"{served},CONTROLLER://{controllers[self.node_id - 1]}",
            "advertised.listeners": served,
            "listener.security.protocol.map": _pairs(self._protocols, ":"),
            "log.dirs": self.data / "topics",
            "num.partitions": 4,
            "default.replication.factor": replicas,
            "min.insync.replicas": in_sync,
            "offsets.topic.num.partitions": 4,
            "offsets.topic.replication.factor": replicas,
            "transaction.state.log.num.partitions": 4,
            "transaction.state.log.replication.factor": replicas,
            "transaction.state.log.min.isr": in_sync,
            "share.coordinator.state.topic.replication.factor": replicas,
            "share.coordinator.state.topic.min.isr": in_sync,
            "group.initial.rebalance.delay.ms": 0,
            # A killed node is let back in only once its old session has run out.
            "broker.heartbeat.interval.ms": 500,
            "broker.session.timeout.ms": 6000,
            "log.cleaner.dedupe.buffer.size": 32 * 1024 * 1024,
            **self._properties,
        }

    def _failure(self, what: str) -> SandboxError:
        output = self._child.output() if self._child else ""
        causes = _EXCEPTION.findall(output)
        status = self._child.status if self._child else None
        cause = causes[-1][:300] if causes else f"exit status {status}"
        if status is None:
            cause = f"not ready after {_START_SECONDS} seconds"
        where = "" if self._temporary else f"; see {self.log}"
        return SandboxError(f"Kafka {what} ({cause.strip()}){where}")


class LocalCluster:
    """Several nodes that replicate each topic, so that a minority of `brokers` may be killed."""

    def __init__(
        self,
        size: int = 3,
        *,
        properties: Mapping[str, object] | None = None,
        jvm_options: Sequence[str] = (),
        listeners: Mapping[str, str] | None = None,
    ) -> None:
        quorum = _Quorum.of(size)
        self.brokers = [
            LocalBroker(properties=properties, jvm_options=jvm_options, listeners=listeners)
            for _ in range(size)
        ]
        for node_id, broker in enumerate(self.brokers, 1):
            broker.node_id, broker._quorum = node_id, quorum
        self.address = ",".join(broker.address for broker in self.brokers)

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def start(self) -> None:
        """Start every node that is down: together, as none is ready without a majority."""
        with ThreadPoolExecutor(len(self.brokers)) as pool:
            list(pool.map(LocalBroker.start, self.brokers))

    def close(self) -> None:
        for broker in self.brokers:
            broker.close()


def _pairs(values: Mapping[str, str], between: str) -> str:
    return ",".join(f"{name}{between}{value}" for name, value in values.items())


def _escape(value: object) -> str:
    """A value for a Java properties file, which is read as Latin-1."""
    units = memoryview(str(value).encode("utf-16")[2:]).cast("H")
    return "".join(chr(u) if 32 <= u < 127 and u != ord("\\") else f"\\u{u:04x}" for u in units)
