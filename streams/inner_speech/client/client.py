"""The client, and how to get one."""

import os
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, Final, Self
from uuid import uuid4

from inner_speech import wire
from inner_speech.client import drafts, settings
from inner_speech.client.check import Checker
from inner_speech.client.dispatcher import Dispatcher, Who
from inner_speech.client.ends.local import Reflecting
from inner_speech.client.published import Published
from inner_speech.client.task import About, Task
from inner_speech.client.trouble import TroubleLog
from inner_speech.client.values import Copier, identifier
from inner_speech.client.waiting import block, suspend
from inner_speech.protocol import BaseOutcome, Event, Outcome, Policy, PolicyError
from inner_speech.redaction import Redactor

FLUSH_SECONDS: Final = 5.0
_GRACE_SECONDS: Final = 0.25


def connect(
    url: str | None = None,
    *,
    fleet: str | None = None,
    release: str | None = None,
    token: str | None = None,
    policy: Policy | str | os.PathLike[str] | None = None,
    redactor: Redactor | None = None,
    reflector: Reflecting | None = None,
) -> "Client":
    """A client. One serves a whole process: its threads, its event loops and its forks.

    It returns without waiting for the network, and raises only `SettingsError`.

    Args:
        url: `kafka://HOST:PORT[?prefix=NAME]`, a gateway's `http(s)://HOST:PORT`, or `local://`
            for the engine in this process. By default INNER_SPEECH_URL, or else `local://`.
        fleet: the fleet of this client's tasks. By default INNER_SPEECH_FLEET.
        release: the agent's version, by which reports are split. By default INNER_SPEECH_RELEASE.
        token: the gateway's bearer token. By default INNER_SPEECH_TOKEN.
        policy: a policy file, for the local check and the in-process engine. By default
            INNER_SPEECH_POLICY, or else the workers'. A file published to them replaces it.
        redactor: what to mask. By default secrets, and as INNER_SPEECH_REDACT_* says.
        reflector: a `Reflector`, for the monologue and the observer in this process.
    """
    drafts.prepare()
    policy, redactor = settings.load_policy(policy), settings.load_redactor(redactor)
    url, token = settings.setting(url, "URL"), settings.setting(token, "TOKEN")
    trouble = TroubleLog()
    try:
        published = Published(policy, trouble)
    except PolicyError as error:
        raise settings.SettingsError(f"the policy: {error}") from None
    end = settings.open_end(url, token, policy, redactor, trouble, reflector)
    published.listen_to(end)
    dispatcher = Dispatcher(end, Checker(published, redactor), trouble)
    fleet, release = settings.setting(fleet, "FLEET"), settings.setting(release, "RELEASE")
    return Client(dispatcher, identifier(fleet), identifier(release))


class Client:
    """Hands out tasks, and carries their records. Make one with `connect`. No method raises."""

    def __init__(
        self, dispatcher: Dispatcher, fleet: str | None, release: str | None = None
    ) -> None:
        self._dispatcher = dispatcher
        self._fleet = fleet
        self._release = release

    def task(
        self,
        task_id: object = None,
        agent_id: object = None,
        fleet: object = None,
        *,
        model: object = None,
        user_id: object = None,
    ) -> Task:
        """A handle on a task, with a new id if none is given. It is cheap and holds no state."""
        about = About(identifier(model), self._release, identifier(user_id))
        return Task(self._dispatcher, self._who(fleet, task_id, agent_id), about)

    def publish(self, record: Event | Outcome | Mapping[str, Any]) -> None:
        """Sends a ready-made event or outcome, or its JSON as a mapping."""
        try:
            if isinstance(record, Mapping):
                record = wire.parse_input(Copier().copy(record))
            fields = dict(record)
            who = self._who(fields["fleet"], fields["task_id"], fields.get("agent_id"))
        except Exception as error:
            self._dispatcher.trouble.invalid(error)
            return
        if isinstance(record, BaseOutcome):
            self._dispatcher.outcome(who, record.cue_id, fields)
        else:
            self._dispatcher.event(who, fields | {"event_id": record.event_id or None})

    @property
    def dropped(self) -> dict[str, int]:
        """The records given up on, by cause: invalid, buffer-full, refused or closed."""
        return self._dispatcher.trouble.dropped

    @property
    def forgotten_tasks(self) -> int:
        """How often a live task was forgotten, because there were too many."""
        return self._dispatcher.tracks.crowded_out

    def flush(self, timeout: float = FLUSH_SECONDS) -> bool:
        """Waits until nothing reported so far is left to send. False if the time ran out."""
        if flushed := self._dispatcher.end.flush():
            block(flushed, timeout)
        return _succeeded(flushed)

    async def aflush(self, timeout: float = FLUSH_SECONDS) -> bool:
        """As `flush`, without blocking the event loop."""
        if flushed := self._dispatcher.end.flush():
            await suspend(flushed, timeout)
        return _succeeded(flushed)

    def close(self, timeout: float = FLUSH_SECONDS) -> bool:
        """Flushes, then drops what is left and disconnects. At exit this happens by itself."""
        if closed := self._dispatcher.end.close(timeout):
            block(closed, timeout + _GRACE_SECONDS)
        return _succeeded(closed)

    async def aclose(self, timeout: float = FLUSH_SECONDS) -> bool:
        """As `close`, without blocking the event loop."""
        if closed := self._dispatcher.end.close(timeout):
            await suspend(closed, timeout + _GRACE_SECONDS)
        return _succeeded(closed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    def _who(self, fleet: object, task_id: object, agent_id: object) -> Who:
        task = identifier(task_id) or uuid4().hex
        return Who(identifier(fleet) or self._fleet, task, identifier(agent_id))


def _succeeded(future: Future[bool] | None) -> bool:
    return future is None or (future.done() and future.result())
