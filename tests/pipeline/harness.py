"""The real commands, as processes."""

import json
import os
import subprocess
import sys
import urllib.request

from prometheus_client.parser import text_string_to_metric_families

from inner_speech import wire
from inner_speech.sandbox.processes import Child, free_port
from tests.worker.harness import total

PROGRAM = (sys.executable, "-m", "inner_speech")


class WorkerProcess(Child):
    def __init__(self, command, log, env):
        self.port = free_port()
        super().__init__([*command, "--metrics-port", str(self.port)], log, env=env)

    def metric(self, name, **labels):
        """The sum of the samples with those labels, or 0 while the worker is starting."""
        assert self.status is None, self.output()
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with opener.open(f"http://127.0.0.1:{self.port}/metrics", timeout=30) as response:
                text = response.read().decode()
        except OSError:
            return 0
        return total(text_string_to_metric_families(text), name, **labels)

    @property
    def running(self):
        return self.metric("partitions", state="running")


class Commands:
    def __init__(self, connection, folder):
        self.connection = connection
        self.folder = folder
        self.workers = []
        self.env = os.environ | {
            "INNER_SPEECH_BROKER": connection.broker,
            "INNER_SPEECH_PREFIX": connection.prefix,
            "INNER_SPEECH_PARTITIONS": str(connection.partitions),
            "INNER_SPEECH_SESSION_SECONDS": "3",
        }

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()
            print(worker.output())

    def worker(self, *arguments, program=PROGRAM, **env):
        log = self.folder / f"worker-{len(self.workers)}.log"
        self.workers.append(WorkerProcess([*program, "worker", *arguments], log, self.env | env))
        return self.workers[-1]

    def run(self, *arguments, status=0, given=None):
        done = subprocess.run(
            [*PROGRAM, *map(str, arguments)],
            input=given,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=120,
        )
        assert done.returncode == status, done.stderr
        return done

    def tail(self, topic):
        lines = self.run("tail", topic, "--json", "--from-start", "--to-end").stdout.splitlines()
        return [json.loads(line) for line in lines]

    def file(self, name, records):
        lines = (
            json.dumps(r).encode() if isinstance(r, dict) else wire.to_json(r) for r in records
        )
        (self.folder / name).write_bytes(b"\n".join(lines) + b"\n")
        return self.folder / name
