import json
import os
import threading
import time
import uuid
from contextlib import ExitStack, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest

import inner_speech
from inner_speech.sandbox.worker import LocalWorker, local_connection
from tests.client.support import PATIENCE


@pytest.fixture
def connect(monkeypatch):
    """`inner_speech.connect`, blind to the environment, and with its clients closed at the end."""
    for name in os.environ:
        if name.startswith("INNER_SPEECH_"):
            monkeypatch.delenv(name)
    with ExitStack() as stack:

        def connect(*arguments, **options):
            client = inner_speech.connect(*arguments, **options)
            stack.callback(client.close, 0)
            return client

        yield connect


@pytest.fixture(scope="package")
def served(broker, tmp_path_factory):
    """The connection to topics that a real worker serves."""
    connection = local_connection(broker, f"client-{uuid.uuid4().hex[:12]}")
    with LocalWorker(connection, tmp_path_factory.mktemp("client") / "worker.log") as worker:
        worker.wait_until_working(8)
        yield connection


@pytest.fixture
def server():
    """Answers as `server.answer(records)` says, and keeps what it was sent."""
    state = SimpleNamespace(requests=[], answer=lambda records: (200, {}, b"{}"))
    state.engine = threading.Event()  # A wait for the engine lasts until this is set.

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            records = json.loads(
                self.rfile.read(int(self.headers.get("Content-Length", 0))) or "[]"
            )
            if "after=" in self.path:
                state.engine.wait(PATIENCE)
            status, headers, body = state.answer(records)
            names = [record.get("name") for record in records]
            state.requests.append(
                SimpleNamespace(
                    path=self.path,
                    headers=self.headers,
                    records=records,
                    names=names,
                    status=status,
                    at=time.monotonic(),
                )
            )
            with suppress(OSError):
                self.send_response(status)
                for name, value in headers.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(body)

        do_GET = do_POST

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as http:
        threading.Thread(target=http.serve_forever, args=[0.01], daemon=True).start()
        state.url = f"http://127.0.0.1:{http.server_port}"
        state.accepted = lambda: [n for r in state.requests if r.status == 200 for n in r.names]
        yield state
        state.engine.set()
        http.shutdown()
