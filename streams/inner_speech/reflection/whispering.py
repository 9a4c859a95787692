"""Keeps a whisper file fresh: from Kafka, or from a log file with no broker at all.

A whisper that is written to the file counts as delivered, so it is judged like any other cue.
"""

import asyncio
import logging
import time
from collections.abc import Callable
from contextlib import closing, suppress
from pathlib import Path
from typing import Final

from inner_speech import wire
from inner_speech.bus import BusError, Connection, Publisher, Reader, Topic, wait_for_broker
from inner_speech.engine import Decision, Engine, Workspace
from inner_speech.engine.fleets import merged
from inner_speech.engine.rules import configure
from inner_speech.protocol import BadRecord, BaseOutcome, Cue, CueDelivered, Policy
from inner_speech.redaction import Redactor
from inner_speech.reflection import log_file
from inner_speech.reflection.agents import AgentKey
from inner_speech.reflection.bounded_map import BoundedMap
from inner_speech.reflection.local import Reflector
from inner_speech.reflection.log_file import LogFile
from inner_speech.reflection.tasks import TaskKey
from inner_speech.reflection.trouble import log
from inner_speech.reflection.whisper_file import WhisperFile

_LOOK_SECONDS: Final = 0.1
_LOOKBACK_SECONDS: Final = 3_600
_MOST_QUEUED: Final = 200
_feedback_log: Final = logging.getLogger("inner_speech.feedback")


async def from_kafka(
    connection: Connection, file: WhisperFile, whose: Callable[[Cue], bool]
) -> None:
    async def expire() -> None:
        while True:
            file.expire()
            await asyncio.sleep(_LOOK_SECONDS)

    async def follow() -> None:
        while True:
            try:
                await wait_for_broker(connection, patience=10)
                await _follow_cues(connection, file, whose)
            except BusError as error:
                log.warning("%s", error)
                await asyncio.sleep(1)

    await asyncio.gather(expire(), follow())


async def _follow_cues(
    connection: Connection, file: WhisperFile, whose: Callable[[Cue], bool]
) -> None:
    async with (
        Reader(connection, Topic.CUES) as reader,
        Publisher(connection) as publisher,
    ):
        await reader.rewind(time.time() - _LOOKBACK_SECONDS)

        def whispers(values: list[bytes | None]) -> list[Cue]:
            found = []
            for value in values:
                with suppress(BadRecord):
                    found.append(wire.decode_cue(value))
            return [cue for cue in found if cue.role == "monologue" and whose(cue)]

        async def take(cues: list[Cue]) -> None:
            for cue in cues:
                if file.take(cue):
                    await publisher.send(_delivered(cue))

        # A later record may end an earlier whisper, which then must not show even for a moment.
        past = [c async for batch in reader.to_end() for c in whispers([r.value for r in batch])]
        over = {cue.cue_id for cue in past if cue.status not in ("proposed", "accepted")}
        await take([cue for cue in past if cue.cue_id not in over or cue.status != "proposed"])
        log.info("following %s", connection.name(Topic.CUES))
        async for batch in reader.follow():
            await take(whispers([record.value for record in batch]))


def _delivered(cue: Cue) -> CueDelivered:
    return CueDelivered(fleet=cue.fleet, task_id=cue.task_id, cue_id=cue.cue_id)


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
        # Nobody would see a rule's cue, yet it would crowd out a whisper.
        silent = {"rules": {rule.name: {"enabled": False} for rule in configure(policy)}}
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
        self._workspaces: BoundedMap[TaskKey, Workspace] = BoundedMap()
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
                        self._apply(line, is_fresh)
                    except BadRecord as bad:
                        log.warning("skipped a line of the log: %s", bad.reason)
                self._listen()
                await asyncio.sleep(_LOOK_SECONDS if read is None else 0)

    def _apply(self, line: bytes, is_fresh: bool) -> None:
        record, now = self._redactor.apply(log_file.record_of(line)), time.time()
        if self._named and not record.fleet:
            record.fleet = self._named.fleet
        workspace = self._workspaces.get(record.task) or Workspace()
        self._workspaces.put(record.task, workspace, 0)
        if isinstance(record, BaseOutcome):
            self._show(self._engine.join(workspace, record, now))
            return
        if self._named and not record.agent_id:
            record.agent_id = self._named.agent_id
        decision = self._engine.step(workspace, record, now)
        self._show(decision)
        who = (record.task[0], record.agent_id or "")
        given = record.type == "task_started" or getattr(record, "role", "") == "user"
        if self._agent is None and not given:
            self._agent = who
        if who == self._agent and record.task != self._task:
            self._task = record.task
            if not record.agent_id:
                self._file.clear()  # Without a name, it may be another agent.
        if not decision.ignored:
            self._companion.note(
                record, workspace.revision, now, None, is_fresh and who == self._agent
            )

    def _listen(self) -> None:
        self._file.expire()
        if self._task and (workspace := self._workspaces.get(self._task)):
            for offer, came in self._companion.offers(self._task):
                decision = self._engine.offer(workspace, offer, came)
                if decision.cue and self._file.take(decision.cue):
                    self._engine.join(workspace, _delivered(decision.cue), came)

    def _show(self, decision: Decision) -> None:
        for change in decision.changes:
            self._file.take(change)
        for feedback in decision.feedback:
            _feedback_log.info("%s", wire.to_json(feedback).decode())
