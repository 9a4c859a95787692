"""A model server on loopback that speaks both APIs, and does what a test tells it to."""

import json
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()
DROP = object()


@dataclass
class Http:
    status: int
    body: bytes = b'{"error": {"message": "no"}}'
    headers: dict = field(default_factory=dict)


class Call:
    def __init__(self, path, headers, body):
        self.path, self.headers, self.body, self.at = path, headers, body, time.monotonic()
        self.system = body.get("system") or body["messages"][0]["content"]
        self.user = body["messages"][-1]["content"]
        marks = {"current_frame": "observer", "next_step": "advice", "background": "monologue"}
        self.role = next((role for mark, role in marks.items() if mark in self.system), "agent")
        self.lines = [json.loads(line) for line in self.user.split("\n")[1:-2]]
        self.refs = [ref for ref, _, _ in self.lines if ref]


def challenge(call, **fields):
    return {
        "current_frame": "The deploy itself is at fault.",
        "outside_observation": "Every attempt fails before it reaches the host.",
        "blind_spot_candidate": "The route to the region.",
        "reversal_signal": "Another call reaches the region.",
        "result": "challenge",
        "cue": "Check the route before deploying again.",
        "reentry_action": "verify",
        "confidence": "medium",
        "source_refs": list(call.refs[-1:]),
    } | fields


def musing(call, **fields):
    return {
        "reflection": "The same check has come late twice.",
        "message_to_worker": "Run the linter before the tests.",
        "memory": "Lint first in this repository.",
        "recommended_action": "verify",
        "confidence": "medium",
        "source_refs": list(call.refs[-1:]),
    } | fields


def sensible(call):
    if call.role == "advice":
        return {"next_step": "Add the route to the table.", "source_refs": call.refs[-1:]}
    return challenge(call) if call.role == "observer" else musing(call)


class ScriptedModel:
    """`script` turns a call into a reply: fields, a text, an `Http`, `HANG` or `DROP`."""

    def __init__(self, script=sensible):
        self.script, self.calls = script, []
        self.released = threading.Event()
        model = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                model.calls.append(call := Call(self.path, self.headers, body))
                reply = model.script(call)
                if reply is HANG:
                    model.released.wait()
                    reply = sensible(call)
                if reply is DROP:
                    return
                http = reply if isinstance(reply, Http) else _answer(call, reply)
                with suppress(OSError):
                    self.send_response(http.status)
                    sized = {"Content-Type": "application/json", "Content-Length": len(http.body)}
                    for name, value in (sized | http.headers).items():
                        self.send_header(name, str(value))
                    self.end_headers()
                    self.wfile.write(http.body)

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self._server.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self._server.shutdown()
        self._server.server_close()

    def of(self, role):
        return [call for call in self.calls if call.role == role]


def _answer(call, reply):
    text = reply if isinstance(reply, str) else json.dumps(reply)
    if call.path == "/v1/messages":
        usage = {"input_tokens": 700, "output_tokens": 90}
        body = {"type": "message", "content": [{"type": "text", "text": text}], "usage": usage}
    elif call.path == "/v1/chat/completions":
        usage = {"prompt_tokens": 700, "completion_tokens": 90}
        body = {"choices": [{"message": {"role": "assistant", "content": text}}], "usage": usage}
    else:
        return Http(404)
    return Http(200, json.dumps(body).encode())
