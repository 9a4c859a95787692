"""A client of a Confluent-compatible schema registry.

Invariants:
- A record is bad only if its schema is withheld both before and after the topic's own is served.
  Until then it waits. No status is proof: Redpanda's 403 and Karapace's 404 may each be about us.
- A refusal must outlast a replica's lag. A failure must last longer, since it may be one node's.
- No verdict is given without asking again, since the id may be served a moment later.
- Nothing that the registry says, and no credential, goes into an error.
"""

import base64
import json
import ssl
import time
from collections.abc import Iterable, Sequence
from typing import Any, Final
from urllib.parse import quote, unquote

from cachetools import LRUCache

from inner_speech.backoff import retry
from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import BusError
from inner_speech.bus.topics import Topic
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
"""Between an id's rounds, and between proofs of access."""
_FAILED_ROUNDS: Final = 60
_SLOW_ROUNDS: Final = 6
NOT_FOUND: Final = (40401, 40402, 40403)
"""The registry's codes for no such subject, version and schema. A proxy's 404 has none."""
_REFUSALS: Final = (400, 403, 404, 410, 422, *NOT_FOUND)
_DENIALS: Final[dict[int | str, str]] = {
    403: "this user may not write it",
    409: "it is incompatible with what is there",
    422: "the registry is read-only, or a rule there forbids it",
}
_MEDIA_TYPE: Final = "application/vnd.schemaregistry.v1+json"


class RegistryAway(BusError):
    """The registry gave no usable answer. Trying again later may work."""


class _InDoubt(RegistryAway):
    """It withholds one schema, and serves others."""


class _Unusable(Exception):
    """Why the schema cannot be had, and for how many rounds that must last."""


class Registry:
    refused_rounds = 3

    def __init__(self, connection: Connection) -> None:
        assert connection.schema_registry_url
        # Not `urlsplit`, whose errors quote the credentials.
        scheme, _, rest = connection.schema_registry_url.get_secret_value().partition("://")
        credentials, _, place = rest.rpartition("@")
        user, _, password = map(unquote, credentials.partition(":"))
        self._connection, self.url = connection, f"{scheme}://{place.rstrip('/')}"
        self._headers = {"Accept": f"{_MEDIA_TYPE}, application/json", "Content-Type": _MEDIA_TYPE}
        if user := connection.schema_registry_username or user:
            given = connection.schema_registry_password
            pair = f"{user}:{given.get_secret_value() if given else password}"
            self._headers["Authorization"] = f"Basic {base64.b64encode(pair.encode()).decode()}"
        self._tls: ssl.SSLContext | bool = True
        if connection.schema_registry_ca_file:
            try:
                self._tls = ssl.create_default_context(cafile=connection.schema_registry_ca_file)
            except OSError as error:
                why = f"cannot load INNER_SPEECH_SCHEMA_REGISTRY_CA_FILE: {error}"
                raise BusError(why) from None
        self.known: LRUCache[int, Translation] = LRUCache(CACHED_SCHEMAS)
        self._failing: LRUCache[int, tuple[int, float]] = LRUCache(100 * CACHED_SCHEMAS)
        """For how many rounds each id has failed, and until when it rests."""
        self._proofs: dict[Topic, tuple[float, str | None]] = {}
        """Until when the last proof of access stands, and why it failed if it did."""

    @staticmethod
    def of(connection: Connection) -> "Registry | None":
        return Registry(connection) if connection.schema_registry_url else None

    async def framer(self, topic: Topic) -> Translation:
        """Reframes `wire.to_avro`'s values, registering our schema if new. Raises `BusError`."""
        subject = self.subject(topic)
        schema = {"schema": confluent.subject_schema(RECORDS[topic])}
        # Looking first lets a user with no right to write use what an operator has registered.
        status, answer = await self._ask(f"/subjects/{subject}", schema)
        if status in NOT_FOUND:
            status, answer = await self._ask(f"/subjects/{subject}/versions", schema)
            if why := _DENIALS.get(status):
                what = f"the schema registry at {self.url} refused our schema for {subject}"
                raise BusError(f"{what} ({why}); allow it there, or use another prefix")
        number = answer.get("id")
        if status != 200 or not isinstance(number, int) or not 0 <= number < 2**31:
            raise RegistryAway(self._complaint(status, topic))
        return confluent.framer(number, RECORDS[topic])

    async def unframers(
        self, values: Iterable[bytes | None], topic: Topic, found: dict[int, Translation]
    ) -> None:
        """Adds what reads each id in the values, in their order. `RegistryAway` if not all."""
        numbers = dict.fromkeys(n for n in map(confluent.schema_id, values) if n is not None)
        for number in numbers:
            if number not in found and (read := await self._look_up(number, topic)):
                found[number] = read
        for number in numbers.keys() - found.keys():
            raise _InDoubt(f"the schema registry at {self.url} withholds the id {number} alone")

    async def _look_up(self, number: int, topic: Topic) -> Translation | None:
        """One round. None if it takes more."""
        rounds, resting_until = self._failing.get(number, (0, 0.0))
        if number in self.known or (began := time.monotonic()) < resting_until:
            return self.known.get(number)
        stands_until, failure = self._proofs.get(topic, (0.0, None))
        if failure and began < stands_until:
            raise RegistryAway(failure)
        # Twice, since our rights may be mended between the refusal and the proof.
        for is_proven in False, True:
            try:
                self.known[number] = found = await self._get(number)
                self._failing.pop(number, None)
                return found
            except _Unusable as unusable:
                why, needed = unusable.args
            # Refusals share a proof. A failure needs its own, since it may be a rate limit.
            if is_proven or (began < stands_until and needed != _FAILED_ROUNDS):
                break
            await self._prove_access(topic)
        if rounds + 1 >= needed:
            return confluent.refuser(why)
        # A slow round stands for many, so that a verdict takes about as long either way.
        worth = min(max(1, int(time.monotonic() - began) * _SLOW_ROUNDS), needed)
        self._failing[number] = rounds + worth, time.monotonic() + worth * _REST_SECONDS
        return None

    async def _prove_access(self, topic: Topic) -> None:
        failure = None
        for own in (Topic.EVENTS, Topic.OUTCOMES) if topic is Topic.FORWARDED else (topic,):
            if status := await self.obstacle(own):
                failure = self._complaint(status, own)
        self._proofs[topic] = time.monotonic() + _REST_SECONDS, failure
        if failure:
            raise RegistryAway(failure)

    async def obstacle(self, topic: Topic) -> int | str | None:
        """The status that keeps us from reading by its id what the topic's writers use."""
        path = f"/subjects/{self.subject(topic)}/versions/latest?deleted=true"
        status, answer = await self._ask(path)
        if status != 200 or not isinstance(number := answer.get("id"), int):
            return status
        status, answer = await self._ask(f"/schemas/ids/{number}")
        return None if status == 200 and "schema" in answer else status

    def subject(self, topic: Topic) -> str:
        return f"{self._connection.name(topic)}-value"

    async def plain(self, values: Sequence[bytes | None], topic: Topic) -> list[bytes | None]:
        """The values as `wire` reads them. A bad one keeps its bytes, for `wire` to refuse."""
        found: dict[int, Translation] = {}
        # A command that gave up on an id in doubt would never get through its rounds.
        await retry(lambda: self.unframers(values, topic, found), _InDoubt)
        return [confluent.unframed(value, found) for value in values]

    async def _get(self, number: int) -> Translation:
        schema = await self._schema(f"/schemas/ids/{number}", f"schema with the id {number}")
        kind = schema.get("schemaType") or "AVRO"
        references: dict[str, str] = {}
        pending = _paths(schema) if kind == "AVRO" else []
        while pending:
            if (path := pending.pop()) in references:
                continue
            if len(references) == _REFERENCES:
                return confluent.refuser(f"schema {number} has more than {_REFERENCES} references")
            referred = await self._schema(path, f"part of schema {number}")
            references[path] = referred["schema"]
            pending += _paths(referred)
        return confluent.unframer(number, kind, schema["schema"], list(references.values()))

    async def _schema(self, path: str, what: str) -> dict[str, Any]:
        status, answer = await self._ask(path)
        if status in _REFUSALS:
            why = f"the schema registry has no {what}, or hides it from this user"
            raise _Unusable(f"{why} (HTTP {str(status)[:3]})", self.refused_rounds)
        if status != 200 or not isinstance(answer.get("schema"), str):
            raise _Unusable(f"the registry keeps failing for a {what} ({status})", _FAILED_ROUNDS)
        return answer

    async def _ask(self, path: str, body: object = None) -> tuple[int | str, dict[str, Any]]:
        """The status, or in its place one of `NOT_FOUND` or what went wrong, and the answer."""
        import aiohttp  # Slow to import, and most clusters have no registry.

        data = bytearray()
        try:
            # Requests are rare, so each has a session of its own and there is nothing to close.
            async with aiohttp.request(
                "GET" if body is None else "POST",
                self.url + path,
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
            answer = {**json.loads(data)}
        except (ValueError, TypeError, RecursionError):
            answer = {}
        is_missing = response.status == 404 and answer.get("error_code") in NOT_FOUND
        return answer["error_code"] if is_missing else response.status, answer

    def _complaint(self, status: int | str, topic: Topic) -> str:
        what = f"HTTP {str(status)[:3]}" if isinstance(status, int) else status
        return (
            f"no usable answer from the schema registry at {self.url} ({what} for "
            f"{self.subject(topic)}); check that it runs, the INNER_SPEECH_SCHEMA_REGISTRY_* "
            "settings, and that the subject is registered and this user may read it"
        )


def _paths(schema: dict[str, Any]) -> list[str]:
    """Where the schemas that it refers to are. One that was soft-deleted still has its readers."""
    try:
        return [
            f"/subjects/{quote(str(each['subject']), safe='')}"
            f"/versions/{quote(str(each['version']), safe='')}?deleted=true"
            for each in schema.get("references") or ()
        ]
    except (KeyError, TypeError, UnicodeError):
        raise _Unusable("the references of the record's schema are broken", 1) from None
