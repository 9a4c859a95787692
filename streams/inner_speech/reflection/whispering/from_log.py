"""The engine and the monologue beside a log, with no broker."""

import asyncio
import logging
import time
from contextlib import closing
from pathlib import Path
from typing import Final

from cachetools import LRUCache

from inner_speech import wire
from inner_speech.engine import Decision, Engine, Workspace
from inner_speech.engine.fleets import merged
from inner_speech.engine.rules import configure
from inner_speech.protocol import BadRecord, BaseOutcome, Event, Outcome, Policy
from inner_speech.redaction import Redactor
from inner_speech.reflection.boundary import AgentKey
from inner_speech.reflection.local import Reflector
from inner_speech.reflection.tasks import TaskKey
from inner_speech.reflection.trouble import log
from inner_speech.reflection.whispering.log_file import LogFile
from inner_speech.reflection.whispering.log_lines import LogLines
from inner_speech.reflection.whispering.whisper_file import LOOK_SECONDS, WhisperFile, delivery_of

_NAMELESS: Final = "agent"
"""The `agent_id` of a log's agent that has none, so that its tasks are one whole too."""
_MOST_QUEUED: Final = 200
_TASKS: Final = 10_000
_feedback_log: Final = logging.getLogger("inner_speech.feedback")


class FromLog:
    """The engine and the monologue, for one agent of a log. By default that is the first to act."""

    def __init__(
        self,
        reflector: Reflector,
        policy: Policy,
        redactor: Redactor,
        file: WhisperFile,
        agent: AgentKey | None,
    ) -> None:
        # Nobody would see a rule's cue.
        silent = {
            "rules": {rule.name: {"enabled": False} for rule in configure(policy)},
            "house": {},
        }
        # A log is one whole, however many tasks it names.
        whole = {"monologue": {"memory": "agent"}}
        fleets = {name: merged(own, whole) | silent for name, own in policy.fleets.items()}
        policy = Policy.model_validate(
            merged(policy.model_dump(), whole) | silent | {"fleets": fleets}
        )
        self._engine = Engine(policy)
        self._companion = reflector._serve(policy)
        self._redactor, self._file, self._named = redactor, file, agent
        self._agent = None if agent is None else agent[:2]
        self._workspaces: LRUCache[TaskKey, Workspace] = LRUCache(_TASKS)
        self._lines = LogLines()
        self._task: TaskKey | None = None
        """The agent's latest."""

    async def follow(self, path: Path) -> None:
        with closing(LogFile(path)) as lines, closing(self._companion):
            log.info("following %s", ascii(str(path)))
            while True:
                is_fresh = not lines.backlog
                read = lines.read() if self._companion.queued < _MOST_QUEUED else None
                for line in read or ():
                    try:
                        for record in self._lines.records(line):
                            self._apply(record, is_fresh)
                    except BadRecord as bad:
                        log.warning("skipped a line of the log: %s", bad.reason)
                self._listen()
                await asyncio.sleep(LOOK_SECONDS if read is None else 0)

    def _apply(self, given: Event | Outcome, is_fresh: bool) -> None:
        record, now = self._redactor.apply(given), time.time()
        if self._named and not record.fleet:
            record.fleet = self._named.fleet
        workspace = self._workspaces.setdefault(record.task, Workspace())
        if isinstance(record, BaseOutcome):
            self._show(self._engine.join(workspace, record, now))
            return
        hands_out = record.type == "task_started" or getattr(record, "role", "") == "user"
        if self._agent is None and not hands_out:
            self._agent = record.task[0], record.agent_id or _NAMELESS
        if self._agent and not record.agent_id:
            record.agent_id = self._agent[1]
        decision = self._engine.step(workspace, record, now)
        self._show(decision)
        is_its = (record.task[0], record.agent_id) == self._agent
        if is_its:
            self._task = record.task
        if not decision.ignored:
            self._companion.note(record, workspace.revision, now, None, is_fresh and is_its)

    def _listen(self) -> None:
        self._file.expire()
        if self._task and (workspace := self._workspaces.get(self._task)):
            for offer, came in self._companion.offers(self._task):
                decision = self._engine.offer(workspace, offer, came)
                if decision.cue and self._file.take(decision.cue):
                    self._engine.join(workspace, delivery := delivery_of(decision.cue), came)
                    self._companion.answered(delivery)

    def _show(self, decision: Decision) -> None:
        for change in decision.changes:
            self._file.take(change)
        for feedback in decision.feedback:
            _feedback_log.info("%s", wire.to_json(feedback).decode())
