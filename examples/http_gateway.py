"""An agent that speaks plain HTTP, as one in any language would. It needs a worker and a gateway.

INNER_SPEECH_URL=http://127.0.0.1:8787 python examples/http_gateway.py
"""

import json
import os
import sys
import urllib.request
import uuid

URL = os.environ.get("INNER_SPEECH_URL", "http://127.0.0.1:8787")
TOKEN = os.environ.get("INNER_SPEECH_TOKEN")
TASK, CLAIM = uuid.uuid4().hex, uuid.uuid4().hex


def ask(path: str, record: dict | None = None) -> dict | None:
    """Whatever happens to the gateway, the agent carries on."""
    headers = {"Content-Type": "application/json"}
    headers |= {"Authorization": f"Bearer {TOKEN}"} if TOKEN else {}
    body = record and json.dumps({"task_id": TASK, **record}).encode()
    try:
        with urllib.request.urlopen(
            urllib.request.Request(URL + path, body, headers), None, 15
        ) as r:
            return json.loads(r.read() or "null")
    except OSError as error:
        print(f"going on without the gateway: {error}", file=sys.stderr)
        return None


for _ in range(6):
    print("$ make test\nModuleNotFoundError: No module named 'yaml'")
    action = {
        "type": "action",
        "event_id": uuid.uuid4().hex,
        "tool": "shell",
        "args": {"command": "make test"},
        "status": "error",
        "output": "ModuleNotFoundError: No module named 'yaml'",
    }
    ask("/v1/events?wait=10", action)  # Returns as soon as the engine has seen it.
    # The cue is kept for this process, even if the answer is lost, until it reports the delivery.
    if cue := ask(f"/v1/tasks/{TASK}/cue?peek=true&claim={CLAIM}"):
        print(f"cue: {cue['cue']}\n$ make deps\nInstalled yaml")
        ask("/v1/outcomes", {"type": "cue_delivered", "cue_id": cue["cue_id"]})
        ask("/v1/outcomes", {"type": "cue_outcome", "cue_id": cue["cue_id"], "verdict": "helpful"})
        ask("/v1/events", {"type": "task_finished", "outcome": "success"})
        break
else:
    raise SystemExit("No cue came. Are a worker and a gateway running?")
