"""A client of a Confluent-compatible schema registry.

Invariants:
- A record is bad if the registry lacks its schema, or withholds it both before and after serving
  the topic's own. Anything else is `RegistryAway`, and the record waits.
- A failure, unlike a refusal, must last for many such rounds, since it may be a single node's.
- No such verdict is given without asking again, since the id may be served a moment later.
- Nothing that the registry says, and no credential, goes into an error.
"""

import base64
import json
import ssl
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from typing import Any, Final
from urllib.parse import quote, unquote, urlsplit

from cachetools import LRUCache

from inner_speech.backoff import retry
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import BusError
from inner_speech.bus.topics import Topic
from inner_speech.protocol import BadRecord
from inner_speech.wire import catalog, confluent
from inner_speech.wire.confluent import Translation

RECORDS: Final = {
    Topic.EVENTS: tuple(catalog.EVENTS),
    Topic.OUTCOMES: tuple(catalog.OUTCOMES),
    Topic.CUES: ("cue",),
    Topic.FEEDBACK: ("feedback",),
    Topic.DEAD_LETTERS: ("dead_letter",),
    Topic.CANDIDATES: ("offer",),
    Topic.WITHHELD: ("cue",),
    Topic.TRIALS: ("trial",),
    Topic.ORPHANS: tuple(catalog.OUTCOMES),
    Topic.REQUESTS: ("request",),
    Topic.INCIDENTS: ("incident",),
    Topic.PROPOSALS: ("proposal",),
}
"""The topics that have a subject, and what each holds."""
READ: Final = (*RECORDS, Topic.FORWARDED)
"""The topics whose values may have Confluent's framing."""

CACHED_SCHEMAS: Final = 1_000
_REFERENCES: Final = 100
_ANSWER_BYTES: Final = 2 * 1024 * 1024
_REQUEST_SECONDS: Final = 5
_REST_SECONDS: Final = 1
"""After a failure, calls fail at once for this long."""
_FAILED_ROUNDS: Final = 60
_SLOW_ROUNDS: Final = 6
_NOT_FOUND: Final = (40401, 40402, 40403)
"""The registry's codes for no such subject, version and schema. A proxy's 404 has none."""
_REFUSALS: Final = (400, 403, 404, 410, 422)
"""These may be about one schema or about us. Redpanda answers 403 for an id that it lacks."""
_MEDIA_TYPE: Final = "application/vnd.schemaregistry.v1+json"


class RegistryAway(BusError):
    """The registry gave no usable answer. Trying again later may work."""

    status: int | str | None = None


class _InDoubt(RegistryAway):
    """It fails for one schema, and serves others."""


class _Unusable(Exception):
    """The schema cannot be had, if that many rounds bear it out."""

    def __init__(self, why: str, rounds: int = 0) -> None:
        super().__init__(why)
        self.rounds = rounds


class Registry:
    def __init__(self, connection: Connection) -> None:
        assert connection.schema_registry_url
        url = urlsplit(connection.schema_registry_url.get_secret_value())
        self._connection = connection
        self._url = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"
        self._headers = {"Accept": f"{_MEDIA_TYPE}, application/json", "Content-Type": _MEDIA_TYPE}
        if user := connection.schema_registry_username or unquote(url.username or ""):
            given = connection.schema_registry_password
            password = given.get_secret_value() if given else unquote(url.password or "")
            basic = base64.b64encode(f"{user}:{password}".encode()).decode()
            self._headers["Authorization"] = f"Basic {basic}"
        self._tls: ssl.SSLContext | bool = True
        if connection.schema_registry_ca_file:
            try:
                self._tls = ssl.create_default_context(cafile=connection.schema_registry_ca_file)
            except OSError as error:
                raise BusError(
                    f"cannot load INNER_SPEECH_SCHEMA_REGISTRY_CA_FILE: {error}"
                ) from None
        self.known: LRUCache[int, Translation] = LRUCache(CACHED_SCHEMAS)
        self._failing: LRUCache[int, tuple[int, float]] = LRUCache(100 * CACHED_SCHEMAS)
        """For how many rounds each id has failed, and until when it rests."""
        self._failure = ""
        self._resting_until = 0.0

    @staticmethod
    def of(connection: Connection) -> "Registry | None":
        return Registry(connection) if connection.schema_registry_url else None

    async def framer(self, topic: Topic) -> Translation:
        """Reframes what `wire.to_avro` writes for the topic, whose schema it registers if need be.

        Raises `RegistryAway`, or `BusError` if the registry refuses the schema.
        """
        subject = self._subject(topic)
        schema = {"schema": confluent.subject_schema(RECORDS[topic])}
        # Looking first lets a user with no right to write use what an operator has registered.
        status, answer = await self._ask(f"/subjects/{subject}", schema)
        if answer.get("error_code") in _NOT_FOUND:
            status, answer = await self._ask(f"/subjects/{subject}/versions", schema)
            if status in (403, 409, 422):
                why = "it is incompatible with what is there" if status == 409 else f"HTTP {status}"
                raise BusError(
                    f"the schema registry at {self._url} refused our schema for {subject} ({why}); "
                    "allow it there, or use another prefix"
                )
        number = answer.get("id")
        if status != 200 or not isinstance(number, int) or not 0 <= number < 2**31:
            raise self._away(status)
        return confluent.framer(number, RECORDS[topic])

    async def unframers(
        self, values: Iterable[bytes | None], topic: Topic = Topic.EVENTS
    ) -> dict[int, Translation]:
        """What reads each schema id that these values of the topic name. Raises `RegistryAway`."""
        numbers = [number for number in set(map(confluent.schema_id, values)) if number is not None]
        found = {n: read for n in numbers if (read := await self._look_up(n, topic))}
        for number in set(numbers) - found.keys():
            raise _InDoubt(f"the schema registry at {self._url} fails for the id {number} alone")
        return found

    async def _look_up(self, number: int, topic: Topic) -> Translation | None:
        """One round. None if it takes more."""
        rounds, resting_until = self._failing.get(number, (0, 0.0))
        if (began := time.monotonic()) < resting_until:
            return None
        # Twice, since our rights may be mended between the refusal and the proof.
        for is_proven in False, True:
            try:
                self.known[number] = found = self.known.get(number) or await self._get(number)
                self._failing.pop(number, None)
                return found
            except _Unusable as unusable:
                if not unusable.rounds or (is_proven and rounds + 1 >= unusable.rounds):
                    return confluent.refuser(str(unusable))
            if not is_proven:
                for own in (Topic.EVENTS, Topic.OUTCOMES) if topic is Topic.FORWARDED else (topic,):
                    await self.prove_access(own)
        # A slow round stands for many, so that a verdict takes about as long either way.
        worth = min(max(1, int(time.monotonic() - began) * _SLOW_ROUNDS), _FAILED_ROUNDS)
        self._failing[number] = rounds + worth, time.monotonic() + worth * _REST_SECONDS
        return None

    async def prove_access(self, topic: Topic) -> None:
        """Raises `RegistryAway` unless we may read by its id what the topic's writers use."""
        # Every worker registers the second, which serves while the first has no schema.
        for subject in map(self._subject, (topic, Topic.DEAD_LETTERS)):
            status, answer = await self._ask(f"/subjects/{subject}/versions/latest")
            if answer.get("error_code") not in _NOT_FOUND:
                break
        if status == 200 and isinstance(number := answer.get("id"), int):
            status, answer = await self._ask(f"/schemas/ids/{number}")
            if status == 200 and "schema" in answer:
                return
        raise self._away(status, f" for {subject}, which this user must be able to read")

    def _subject(self, topic: Topic) -> str:
        return f"{self._connection.name(topic)}-value"

    async def plain(
        self, values: Sequence[bytes | None], topic: Topic = Topic.EVENTS
    ) -> list[bytes | None]:
        """The values as `wire` reads them. One that is bad stays as it is, for `wire` to refuse."""
        # A command that gave up on an id in doubt would never get through its rounds.
        unframers, plain = await retry(lambda: self.unframers(values, topic), _InDoubt), [*values]
        for index, value in enumerate(values):
            if (number := confluent.schema_id(value)) is not None:
                with suppress(BadRecord):
                    plain[index] = unframers[number](value or b"")
        return plain

    async def _get(self, number: int) -> Translation:
        schema = await self._schema(f"/schemas/ids/{number}", f"schema with the id {number}")
        references: dict[str, str] = {}
        pending = _paths(schema)
        while pending:
            if (path := pending.pop()) in references:
                continue
            if len(references) == _REFERENCES:
                raise _Unusable(f"schema {number} has more than {_REFERENCES} references")
            referred = await self._schema(path, f"part of schema {number}")
            references[path] = referred["schema"]
            pending += _paths(referred)
        kind = schema.get("schemaType") or "AVRO"
        return confluent.unframer(number, kind, schema["schema"], list(references.values()))

    async def _schema(self, path: str, what: str) -> dict[str, Any]:
        status, answer = await self._ask(path)
        missing = f"the schema registry has no {what}"
        if status == 404 and answer.get("error_code") in _NOT_FOUND:
            raise _Unusable(missing)
        if status in _REFUSALS:
            raise _Unusable(f"{missing}, or hides it from this user (HTTP {status})", rounds=1)
        if status != 200 or not isinstance(answer.get("schema"), str):
            raise _Unusable(f"the registry keeps failing for a {what} ({status})", _FAILED_ROUNDS)
        return answer

    async def _ask(self, path: str, body: object = None) -> tuple[int | str, dict[str, Any]]:
        """The status, or what went wrong in its place, and the answer."""
        import aiohttp  # Slow to import, and most clusters have no registry.

        if time.monotonic() < self._resting_until:
            raise RegistryAway(self._failure)
        data = bytearray()
        try:
            # Requests are rare, so each has a session of its own and there is nothing to close.
            async with aiohttp.request(
                "GET" if body is None else "POST",
                self._url + path,
                data=None if body is None else json.dumps(body).encode(),
                headers=self._headers,
                allow_redirects=False,
                ssl=self._tls,
                timeout=aiohttp.ClientTimeout(_REQUEST_SECONDS),
            ) as response:
                async for chunk in response.content.iter_any():
                    data += chunk
                    if len(data) > _ANSWER_BYTES:
                        return f"an answer of over {_ANSWER_BYTES:,} bytes", {}
        except (aiohttp.ClientError, OSError) as error:
            return type(error).__name__, {}
        try:
            answer = json.loads(data)
        except (ValueError, RecursionError):
            answer = None
        return response.status, answer if isinstance(answer, dict) else {}

    def _away(self, cause: int | str, about: str = "") -> RegistryAway:
        what = f"HTTP {cause}{about}" if isinstance(cause, int) else cause
        self._failure = (
            f"no usable answer from the schema registry at {self._url} ({what}); "
            "check that it runs, and the INNER_SPEECH_SCHEMA_REGISTRY_* settings"
        )
        self._resting_until = time.monotonic() + _REST_SECONDS
        away = RegistryAway(self._failure)
        away.status = cause
        return away


def _paths(schema: dict[str, Any]) -> list[str]:
    """Where the schemas that it refers to are. One that was soft-deleted still has its readers."""
    try:
        return [
            f"/subjects/{quote(str(each['subject']), safe='')}"
            f"/versions/{quote(str(each['version']), safe='')}?deleted=true"
            for each in schema.get("references") or ()
        ]
    except (KeyError, TypeError, UnicodeError):
        raise _Unusable("the registry's references for the record's schema are broken") from None
