"""What Claude Code's hooks say in a loop, and what they are answered. Claude Code is not needed.

python examples/claude_code_hooks.py                  # the engine in this process
INNER_SPEECH_URL=kafka://127.0.0.1:9092 python examples/claude_code_hooks.py

For the real thing, run `inner-speech connect claude-code`.
"""

import json
from uuid import uuid4

import inner_speech
from inner_speech.client.adapters import claude_code

speech = inner_speech.connect()
session_id = str(uuid4())


def post(name: str, **fields: object) -> dict[str, object]:
    """Does what the gateway does with a hook."""
    hook = claude_code.read({"session_id": session_id, "hook_event_name": name, **fields})
    for record in hook.records:
        speech.publish(record)
    reply = hook.reply(speech.task(hook.task_id, hook.agent_id).cue(2) if hook.wants_cue else None)
    for record in reply.records:
        speech.publish(record)
    print(f"{name} -> {json.dumps(reply.body, indent=2)}")
    return reply.body


post("UserPromptSubmit", prompt="Get the server to start.")
for attempt in range(8):
    call = {"tool_name": "Bash", "tool_input": {"command": "npm start"}}
    call["tool_use_id"] = f"toolu_{attempt}"
    post("PreToolUse", **call)
    call["tool_response"] = "Exit code 1\nError: Cannot find module 'express'"
    if post("PostToolBatch", tool_calls=[call]):
        break
else:
    raise SystemExit("No cue came. If INNER_SPEECH_URL is set, is a worker running?")
post("Stop", last_assistant_message="express is not installed.", stop_hook_active=False)
