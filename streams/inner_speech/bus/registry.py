"""A client of a Confluent-compatible schema registry.

Invariants:
- Only the registry's own word makes a record bad: that it lacks the schema, or a refusal of that
  schema both before and after it served the topic's own. Any other failure is `RegistryAway`, and
  the record waits.
- That word is never remembered past one call, since the id may be given out a moment later.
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
_NOT_FOUND: Final = (40401, 40402, 40403)
"""The registry's codes for no such subject, version and schema. A proxy's 404 has none."""
_REFUSALS: Final = (400, 403, 404, 410, 422)
"""These may be about one schema or about us. Redpanda answers 403 for an id that it lacks."""
_MEDIA_TYPE: Final = "application/vnd.schemaregistry.v1+json"


class RegistryAway(BusError):
    """The registry gave no usable answer. Trying again later may work."""


class _Unusable(Exception):
    """The registry has answered, and the schema cannot be had."""


class _Refused(_Unusable):
    """Or so it seems: bad credentials can get the same answer."""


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
        self._known: LRUCache[int, Translation] = LRUCache(CACHED_SCHEMAS)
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
        numbers = {number for number in set(map(confluent.schema_id, values)) if number is not None}
        found, refused = await self._look_up(numbers)
        if refused:
            for own in (Topic.EVENTS, Topic.OUTCOMES) if topic is Topic.FORWARDED else (topic,):
                await self._prove_access(own)
            # Our rights may have been mended between the refusal and the proof.
            found |= (await self._look_up(refused))[0]
        return found

    async def _look_up(self, numbers: set[int]) -> tuple[dict[int, Translation], set[int]]:
        found, refused = {}, set()
        for number in numbers:
            try:
                found[number] = self._known.get(number) or await self._get(number)
            except _Unusable as unusable:
                found[number] = confluent.refuser(str(unusable))
                if isinstance(unusable, _Refused):
                    refused.add(number)
                continue
            self._known[number] = found[number]
        return found, refused

    async def _prove_access(self, topic: Topic) -> None:
        """Raises `RegistryAway` unless we may read by its id what the topic's writers use."""
        # Every worker registers the second, which serves while the first has no schema.
        for subject in map(self._subject, (topic, Topic.DEAD_LETTERS)):
            status, answer = await self._ask(f"/subjects/{subject}/versions/latest")
            if answer.get("error_code") not in _NOT_FOUND:
                break
        if status == 200 and isinstance(number := answer.get("id"), int):
            status, answer = await self._ask(f"/schemas/ids/{number}")
            if status == 200 and ("schema" in answer or "too_large" in answer):
                return
        raise self._away(f"HTTP {status} for {subject}, which this user must be able to read")

    def _subject(self, topic: Topic) -> str:
        return f"{self._connection.name(topic)}-value"

    async def plain(
        self, values: Sequence[bytes | None], topic: Topic = Topic.EVENTS
    ) -> list[bytes | None]:
        """The values as `wire` reads them. One that is bad stays as it is, for `wire` to refuse."""
        unframers, plain = await self.unframers(values, topic), list(values)
        for index, value in enumerate(values):
            if (number := confluent.schema_id(value)) is not None:
                with suppress(BadRecord):
                    plain[index] = unframers[number](value or b"")
        return plain

    async def _get(self, number: int) -> Translation:
        missing = f"the schema registry has no schema with the id {number}"
        # Ids are signed. A registry answers a larger one as it does an unknown route.
        if number >= 2**31:
            raise _Unusable(missing)
        schema = await self._schema(f"/schemas/ids/{number}", missing)
        references: dict[str, str] = {}
        pending = _paths(schema)
        while pending:
            if (path := pending.pop()) in references:
                continue
            if len(references) == _REFERENCES:
                raise _Unusable(f"schema {number} has more than {_REFERENCES} references")
            referred = await self._schema(path, f"the registry lacks a part of schema {number}")
            references[path] = referred["schema"]
            pending += _paths(referred)
        kind = schema.get("schemaType") or "AVRO"
        return confluent.unframer(number, kind, schema["schema"], list(references.values()))

    async def _schema(self, path: str, missing: str) -> dict[str, Any]:
        status, answer = await self._ask(path)
        if status == 404 and answer.get("error_code") in _NOT_FOUND:
            raise _Unusable(missing)
        if status in _REFUSALS:
            raise _Refused(f"{missing}, or hides it from this user (HTTP {status})")
        if status == 200 and answer.get("too_large"):
            raise _Unusable(f"the record's schema has more than {_ANSWER_BYTES:,} bytes")
        if status != 200 or not isinstance(answer.get("schema"), str):
            raise self._away(status)
        return answer

    async def _ask(self, path: str, body: object = None) -> tuple[int, dict[str, Any]]:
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
                        # A proxy's page, however long, is no word of the registry's.
                        return response.status, {"too_large": True} if data[:1] == b"{" else {}
        except (aiohttp.ClientError, OSError) as error:
            raise self._away(type(error).__name__) from None
        try:
            answer = json.loads(data)
        except (ValueError, RecursionError):
            answer = None
        return response.status, answer if isinstance(answer, dict) else {}

    def _away(self, cause: int | str) -> RegistryAway:
        what = f"HTTP {cause}" if isinstance(cause, int) else cause
        self._failure = (
            f"no usable answer from the schema registry at {self._url} ({what}); "
            "check that it runs, and the INNER_SPEECH_SCHEMA_REGISTRY_* settings"
        )
        self._resting_until = time.monotonic() + _REST_SECONDS
        return RegistryAway(self._failure)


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
