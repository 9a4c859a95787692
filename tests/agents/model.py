"""A scripted model on loopback, which speaks the streaming APIs of Anthropic, OpenAI and Google."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple
from uuid import uuid4


class Use(NamedTuple):
    tool: str
    args: object
    namespace: str | None = None


class Model(ThreadingHTTPServer):
    """Each turn of a script is a text, a `Use`, a list of them, or a function of the request.

    A request follows the last of the scripts whose name its first messages hold, so a sub-agent
    can have its own. The programs' side requests, which offer no tools, get `aside`.
    """

    daemon_threads = True
    aside = "A summary."
    tokens = 10
    """How full the context is said to be."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.scripts = {}
        self.requests = []
        """The conversation of each request that offered tools, as JSON."""
        self.bodies = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def turn(self, body, history):
        if not body.get("tools"):
            return [self.aside]
        self.bodies.append(body)
        self.requests.append(json.dumps(history))
        said = json.dumps([m for m in history if m.get("role") == "user"])
        script = [turns for name, turns in self.scripts.items() if name in said]
        turn = script[-1].pop(0) if script and script[-1] else "That is all."
        turn = turn(self.requests[-1]) if callable(turn) else turn
        return turn if isinstance(turn, list) else [turn]

    def handle_error(self, request, client_address):
        """A program that exits drops its connections."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        path, model = self.path.partition("?")[0], self.server
        if path.endswith("/messages"):
            self._stream(_anthropic(model.turn(body, body["messages"]), model.tokens))
        elif path.endswith("/responses"):
            self._stream(_openai(model.turn(body, body["input"]), model.tokens))
        elif path.endswith(":streamGenerateContent"):
            self._stream([_google(model.turn(body, body["contents"]), model.tokens)])
        elif path.endswith(":generateContent"):
            self._send("application/json", json.dumps(_google([model.aside], 10)))
        else:
            self.send_error(404)

    def _stream(self, events):
        lines = (
            (f"event: {event['type']}\n" if "type" in event else "")
            + f"data: {json.dumps(event)}\n\n"
            for event in events
        )
        self._send("text/event-stream", "".join(lines))

    def _send(self, kind, text):
        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _anthropic(turn, tokens):
    usage = {"input_tokens": tokens, "output_tokens": 10}
    head = {"id": f"msg_{uuid4().hex}", "type": "message", "role": "assistant", "content": []}
    yield {"type": "message_start", "message": head | {"model": "scripted", "usage": usage}}
    for index, part in enumerate(turn):
        if isinstance(part, str):
            block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": part}
        else:
            block = {"type": "tool_use", "id": f"toolu_{uuid4().hex}", "name": part.tool}
            block["input"] = {}
            delta = {"type": "input_json_delta", "partial_json": json.dumps(part.args)}
        yield {"type": "content_block_start", "index": index, "content_block": block}
        yield {"type": "content_block_delta", "index": index, "delta": delta}
        yield {"type": "content_block_stop", "index": index}
    reason = "end_turn" if isinstance(turn[-1], str) else "tool_use"
    yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": usage}
    yield {"type": "message_stop"}


def _openai(turn, tokens):
    response = {"id": f"resp_{uuid4().hex}"}
    yield {"type": "response.created", "response": response}
    for part in turn:
        if isinstance(part, str):
            item = {"type": "message", "role": "assistant", "id": f"msg_{uuid4().hex}"}
            item["content"] = [{"type": "output_text", "text": part}]
        else:
            item = {"call_id": f"call_{uuid4().hex}", "name": part.tool}
            item |= {"namespace": part.namespace} if part.namespace else {}
            if isinstance(part.args, str):
                item |= {"type": "custom_tool_call", "input": part.args}
            else:
                item |= {"type": "function_call", "arguments": json.dumps(part.args)}
        yield {"type": "response.output_item.done", "item": item}
    usage = {"input_tokens": tokens, "output_tokens": 10, "total_tokens": tokens + 10}
    yield {"type": "response.completed", "response": response | {"usage": usage}}


def _google(turn, tokens):
    parts = [
        {"text": part}
        if isinstance(part, str)
        else {"functionCall": {"name": part.tool, "args": part.args}}
        for part in turn
    ]
    answer = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    return {"candidates": [answer], "usageMetadata": {"promptTokenCount": tokens}}
