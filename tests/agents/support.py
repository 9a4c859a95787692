import json
import re
from pathlib import Path
from uuid import uuid4

from inner_speech import hook
from inner_speech.client.adapters import hooks
from inner_speech.client.current import current
from inner_speech.engine import Engine, Workspace
from inner_speech.engine.cues import lifecycle
from inner_speech.engine.cues.switches import Switches
from inner_speech.formats.values import Value
from inner_speech.protocol import BaseOutcome, Policy

MARK = "<inner-speech-cue"


def payloads(name):
    """What the real program sent to its hooks."""
    return (Path(__file__).parent / "payloads" / f"{name}.jsonl").read_text().splitlines()


class Live:
    """One session's hooks against the engine. `file` is the session's file so far."""

    def __init__(self, agent, policy=None, **options):
        self.agent, self.id, self.file, self.events = agent, uuid4().hex, [], []
        self.options = hooks.Options(holding=hooks.holding(policy or Policy()), **options)
        self.engine, self.workspace = Engine(policy), Workspace()
        self.switches = Switches()

    def hook(self, name, **fields):
        payload = json.loads(json.dumps({"session_id": self.id, "hook_event_name": name, **fields}))
        end = [Value(0, line) for line in json.loads(json.dumps(self.file[-32:]))]
        hook = hooks.read(self.agent, payload, self.options, transcript=end)
        self._publish(hook.records)
        cues = [lifecycle.record_of(cue) for cue in self.workspace.cues if not cue.delivered]
        waiting = {}
        while cue := current(cues, hook.agent_id, delivered=waiting):
            waiting[cue.cue_id] = cue
        reply = hook.reply(hook.choose([*waiting.values()], self.switches))
        self._publish(reply.records)
        return reply.body

    def _publish(self, records):
        for record in records:
            if isinstance(record, BaseOutcome):
                self.engine.join(self.workspace, record)
            elif not self.engine.step(self.workspace, record).ignored:
                self.events.append(dict(record))


def patient_hook(folder):
    """The path of a copy of the hook, with time limits that a busy machine does not reach."""
    source = Path(hook.__file__).read_text()
    source, count = re.subn(r"(?m)^(MOST)?_SECONDS = .*", r"\g<0> * 20", source)
    assert count == 2
    (copy := folder / "hook.py").write_text(source)
    return str(copy)
