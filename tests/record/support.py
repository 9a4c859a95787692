"""The local backend in this process, with no server round it."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from inner_speech import user_folders, wire
from inner_speech.gateway.backends.local import LocalBackend
from inner_speech.gateway.backends.policy_file import FollowedPolicy
from inner_speech.gateway.batches import Ready
from inner_speech.gateway.settings import GatewaySettings
from inner_speech.record.folder import Folder, files_of, name_of

MUTE = "[gate]\nbudget = 0\n"
EAGER = "[rules.repeated-failure]\nsame_error = 2\n"


def failure(task_id="t", **fields):
    call = {"type": "action", "tool": "bash", "args": {"command": "make"}, "status": "error"}
    return {"task_id": task_id, **call, "output": "No module named yaml", **fields}


def said(task_id="t", text="Looking."):
    return {"task_id": task_id, "type": "message", "role": "assistant", "text": text}


@dataclass
class Clock:
    now: float


class Running:
    def __init__(self, folder, policy, settings):
        folder.make()
        followed = FollowedPolicy(folder, policy, policy.read_text() if policy else "")
        self.backend = LocalBackend(folder, GatewaySettings(**settings), followed)

    def post(self, *records):
        parsed = map(wire.parse_input, records)
        batch = [Ready(record, self.backend.encode(record)) for record in parsed]
        asyncio.run(self.backend.take(batch, receipts=False))

    def peek(self, task_id="t"):
        return self.backend.current(("default", task_id), None, (), None)

    def cue(self, task_id="t"):
        if cue := self.peek(task_id):
            self.post({"type": "cue_delivered", "task_id": task_id, "cue_id": cue.cue_id})
        return cue


class User:
    def __init__(self):
        self.folder = Folder()
        self.policy = Path(user_folders.policy_file())
        self.policy.parent.mkdir(parents=True)

    def start(self, policy=None, **settings):
        return Running(self.folder, policy, settings)

    def files(self, task_id="t"):
        return files_of(self.folder.tasks / name_of(("default", task_id)))
