"""The real command as a process, and a plain HTTP client for it."""

import asyncio
import json
import os
import subprocess
import sys
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPMessage
from typing import NamedTuple
from urllib.parse import quote, urlencode
from uuid import uuid4

from inner_speech import wire
from inner_speech.bus import Reader, Topic
from inner_speech.protocol import BaseEvent
from inner_speech.record.folder import Folder
from inner_speech.record.reading import RecordReading, RecordReplay
from inner_speech.sandbox.processes import LOOPBACK, Child, free_port
from inner_speech.sandbox.worker import Samples
from tests.suite.waiting import eventually

COMMAND = (sys.executable, "-m", "inner_speech", "gateway")
TOKENS = {"red": "red-0123456789abcdef", "blue": "blue-0123456789abcdef=="}


class Answer(NamedTuple):
    status: int
    headers: HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


def environment(**settings):
    """Ours without its settings, and with these. A lower-case name gets `INNER_SPEECH_`."""
    kept = {k: v for k, v in os.environ.items() if not k.upper().startswith("INNER_SPEECH_")}
    named = {k if k.isupper() else f"INNER_SPEECH_{k.upper()}": v for k, v in settings.items()}
    return kept | {name: str(value) for name, value in named.items()}


def failures(count=3, task_id=None, **fields):
    """A task that makes the same failing call again and again."""
    call = {"task_id": task_id or uuid4().hex, "type": "action", "tool": "bash", "status": "error"}
    call |= {"args": {"command": "make deploy"}, "output": "connection refused"}
    return [call | {"event_id": uuid4().hex} | fields for _ in range(count)]


def cue_path(task_id, ending="cue", **query):
    return f"/v1/tasks/{quote(task_id, safe='')}/{ending}?{urlencode(query)}"


class GatewayProcess(Child):
    """Starts at once. A `with` block waits until it is healthy, and kills it at the end.

    With no broker it is a local one.
    """

    def __init__(self, broker, prefix, log, *arguments, port=None, **settings):
        self.port = port or free_port()
        self.url = f"http://{LOOPBACK}:{self.port}"
        where = ["--broker", broker, "--prefix", prefix] if broker else ["--local"]
        command = [*COMMAND, *where, "--port", str(self.port)]
        super().__init__([*command, *map(str, arguments)], log, env=environment(**settings))

    def __enter__(self):
        eventually(lambda: self.health() == 200)
        return self

    def __exit__(self, *_):
        self.kill()
        print(self.output())

    def health(self):
        assert self.status is None, self.output()
        try:
            return self.get("/health").status
        except (OSError, HTTPException):
            return None

    def begin(self, method, path, body=None, headers=None, token=None):
        """A connection on which the request has been sent, and its answer not yet read."""
        http = HTTPConnection(LOOPBACK, self.port, timeout=90)
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        if isinstance(body, dict | list):
            body = json.dumps(body).encode()
        try:
            http.request(method, path, body, bearer | (headers or {}))
        except OSError:
            http.close()
            raise
        return http

    def get(self, path, **options):
        return finish(self.begin("GET", path, **options))

    def post(self, path, body, **options):
        return finish(self.begin("POST", path, body, **options))

    def cue(self, task_id, token=None, **query):
        return self.get(cue_path(task_id, **query), token=token)

    def metric(self, name, **labels):
        return self.samples().total(f"gateway_{name}", **labels)

    def samples(self):
        return Samples(self.get("/metrics").body.decode())


def _forget(task_id, *where, **settings):
    command = [sys.executable, "-m", "inner_speech", "forget", "--task", task_id, *where]
    subprocess.run(command, env=os.environ | settings, capture_output=True, check=True)


class OnKafka:
    def __init__(self, connection):
        self._connection = connection

    def start(self, log, *arguments, **settings):
        where = self._connection.broker, self._connection.prefix
        return GatewayProcess(*where, log, *arguments, **settings)

    def forget(self, task_id):
        _forget(task_id, "--broker", self._connection.broker, "--prefix", self._connection.prefix)

    def events(self, task_id):
        return published(self._connection, Topic.EVENTS, wire.decode_event, task_id)

    def outcomes(self, task_id):
        return published(self._connection, Topic.OUTCOMES, wire.decode_outcome, task_id)


class Local:
    """Gateways that share one record, for a user whose folders are in `home`."""

    def __init__(self, home):
        self.data = home / "state" / "inner-speech"
        self.settings = {"XDG_STATE_HOME": home / "state", "XDG_CONFIG_HOME": home / "config"}

    def start(self, log, *arguments, **settings):
        return GatewayProcess(None, None, log, *arguments, **self.settings | settings)

    def forget(self, task_id):
        _forget(task_id, "--local", **self.settings)

    def events(self, task_id):
        return [each for each in self._kept(task_id) if isinstance(each, BaseEvent)]

    def outcomes(self, task_id):
        return [each for each in self._kept(task_id) if not isinstance(each, BaseEvent)]

    def feedback(self, task_id):
        replay = RecordReplay(reading := RecordReading(Folder(self.data)))
        decisions = [replay.apply(each) for each in reading if each.task_id == task_id]
        return [each for decision in decisions for each in decision.feedback]

    def _kept(self, task_id):
        return [each for each in RecordReading(Folder(self.data)) if each.task_id == task_id]


def finish(http):
    with closing(http):
        response = http.getresponse()
        return Answer(response.status, response.headers, response.read())


def published(connection, topic, decode, task_id):
    """The task's committed records in a topic."""

    async def read():
        async with Reader(connection, topic, from_start=True) as reader:
            found = [record async for records in reader.to_end() for record in records]
        return [decode(record.value) for record in found if record.key == task_id.encode()]

    return asyncio.run(read())
