"""An agent's own loop, with no framework.

python examples/plain_client.py                       # the engine in this process
INNER_SPEECH_URL=kafka://127.0.0.1:9092 python examples/plain_client.py
"""

import inner_speech


def model(messages: list[str]) -> str:
    """Stands in for a model that repeats itself until something makes it look."""
    return "make deps" if "<inner-speech-cue" in messages[-1] else "make test"


def shell(command: str) -> tuple[bool, str]:
    """Stands in for a tool."""
    if command == "make deps":
        return True, "Installed yaml"
    return False, "ModuleNotFoundError: No module named 'yaml'"


task = inner_speech.connect().task()
messages = ["Get the tests running."]
task.started(messages[0])

for _ in range(8):
    # The cue stays in the history, so that each request begins with the whole of the one before.
    cue = task.cue(wait=2)
    if cue:
        messages.append(inner_speech.render(cue))
        print(messages[-1])
        task.accept(cue)
    args = {"command": model(messages)}

    advice = task.check("shell", args)
    if advice and advice.hold:
        messages.append(advice.text)
        continue
    worked, output = shell(args["command"])
    task.action("shell", args, "ok" if worked else "error", output)
    messages.append(f"{output}\n{advice.text}" if advice else output)
    print(f"$ {args['command']}\n{output}")
    if worked:
        task.outcome(cue, "helpful", action_taken="installed what was missing")
        task.finished("success")
        break
else:
    task.finished("failure")
    raise SystemExit("No cue came. If INNER_SPEECH_URL is set, is a worker running?")
