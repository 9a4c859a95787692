"""The end that talks to a gateway."""

import asyncio
import json
import math
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from itertools import takewhile
from typing import Final, NamedTuple
from urllib.parse import quote, unquote, urlencode, urlsplit

import aiohttp
from yarl import URL

from inner_speech import wire
from inner_speech.client.current import current
from inner_speech.client.drafts import OUTCOME_TYPES, Draft, encoded
from inner_speech.client.ends.base import CATCH_UP_SECONDS, Answer, Heard
from inner_speech.client.ends.buffer import MOST_RECORDS
from inner_speech.client.ends.remote import Away, RemoteEnd
from inner_speech.client.track import Track
from inner_speech.client.trouble import TroubleLog
from inner_speech.engine.cues.switches import Switches
from inner_speech.engine.local_policy import LocalPolicy
from inner_speech.protocol import BadRecord, Cue, Event, Outcome, limits
from inner_speech.redaction import Redactor, scrub

_ROUND_TRIP_SECONDS: Final = 0.25
_POST_SECONDS: Final = 30
_LATE_SECONDS: Final = 5
_LONGEST_POLL: Final = 30.0
_POLICY_SECONDS: Final = 2
_LONGEST_RETRY_AFTER: Final = 60.0
_ANSWER_BYTES: Final = 16 * 1024 * 1024
"""The largest policy, as JSON and with each fleet's switches spelled out, has to fit."""
_BAD_REQUESTS: Final = (400, 403, 413, 422)


class _Json(NamedTuple):
    route: str
    value: bytes


class _Response(NamedTuple):
    status: int
    body: bytes
    seen: bool
    fleet: str
    etag: str


class _OfOneFleet(Switches):
    """A task's lot goes by its fleet, which a token may name where the client does not."""

    fleet: str = ""

    def hears(self, task: tuple[str, str], rule: str) -> bool:
        return super().hears((self.fleet or task[0], task[1]), rule)


class HttpEnd(RemoteEnd[_Json]):
    def __init__(
        self, url: str, token: str | None, redactor: Redactor, trouble: TroubleLog
    ) -> None:
        self._base = _checked(url)
        if token and not (token.isascii() and token.isprintable()):
            raise ValueError("the token (INNER_SPEECH_TOKEN) must be one line of ASCII")
        self._headers = {"Content-Type": "application/json"}
        if token:
            self._headers["Authorization"] = f"Bearer {token}"
        self._redactor = redactor
        super().__init__(trouble)

    def _reset(self) -> None:
        super()._reset()
        self._session: aiohttp.ClientSession | None = None
        self._quiet_until = 0.0
        self._most = MOST_RECORDS
        """In one request. It is halved by each that fails, and grows back by an eighth."""

    def cues(self, track: Track) -> Sequence[Cue]:
        return ()

    def allowance(self, wait: float) -> float:
        return max(wait, _ROUND_TRIP_SECONDS)

    def now(self) -> float:
        """The gateway has just judged each cue's expiry, and by a better clock than ours."""
        return -math.inf

    def ask(self, track: Track, agent_id: str | None, wait: float) -> Future[Answer]:
        return self._ask(track, agent_id, wait, insists=True)

    def fetch(self, track: Track, agent_id: str | None) -> Future[Answer] | None:
        if current(track.offered.values(), agent_id, track.progress, track.delivered, self.now()):
            return self._ask(track, agent_id, CATCH_UP_SECONDS, insists=False)
        return None

    def _ask(
        self, track: Track, agent_id: str | None, wait: float, *, insists: bool
    ) -> Future[Answer]:
        """A question that `insists` outlasts its wait, and is answered only by the engine."""
        after, number = track.last_id if wait else None, self._buffer.added
        query = {"peek": "true", "agent_id": agent_id, "fleet": track.fleet, "after": after}
        query["claim"] = self._taker
        route = f"/v1/tasks/{quote(track.key[1], safe='').replace('.', '%2E')}/cue?"
        route += urlencode({name: value for name, value in query.items() if value})
        wait = wait if after else 0

        async def answer() -> Answer:
            got = await self._get(route, number, wait, insists and wait > 0)
            if got.seen or got.cues:
                others = {agent: cue for agent, cue in track.offered.items() if agent != agent_id}
                track.offered = others | {agent_id: got.cues[0]} if got.cues else others
            return got

        return self._request(answer, Answer(seen=False))

    def follow_policy(self, heard: Heard) -> Future[None]:
        return self._request(lambda: self._keep_asking(heard), None)

    async def _keep_asking(self, heard: Heard) -> None:
        known: dict[str, str] = {}
        while True:
            policy = None
            with suppress(Away, TimeoutError, ValueError):
                async with asyncio.timeout(_LATE_SECONDS):
                    response = await self._call("GET", "/v1/policy", headers=known)
                if response.status == 200:
                    policy = LocalPolicy.model_validate_json(response.body)
                    switches = _OfOneFleet(**dict(policy.switches), fleet=response.fleet)
                    policy = policy.model_copy(update={"switches": switches})
                    known = {"If-None-Match": response.etag}
                elif response.status != 304:
                    why = f"cannot read the workers' policy: {_refusal(response)}"
                    self._trouble.warn("policy", why)
            heard(policy)
            quiet = self._quiet_until - asyncio.get_running_loop().time()
            await asyncio.sleep(max(_POLICY_SECONDS, quiet))

    async def _get(self, route: str, number: int, wait: float, insists: bool) -> Answer:
        loop = asyncio.get_running_loop()
        deadline = loop.time() + wait + _LATE_SECONDS
        advice_by = loop.time() + max(0.7 * wait, wait - 0.5)  # The answer has yet to travel.
        if loop.time() < self._quiet_until:
            return Answer(seen=False)
        async with asyncio.timeout_at(deadline):
            # First our events, and our word that the last cue was delivered.
            await self._sent(number)
            while True:
                seconds = min(deadline - loop.time() - 1, _LONGEST_POLL) if insists else wait
                advice = max(advice_by - loop.time(), 0)
                waits = f"&wait={max(seconds, 0):.3f}&advice_wait={advice:.3f}"
                response = await self._call("GET", route + waits)
                if response.status not in (200, 204):
                    self._trouble.warn("get", f"cannot get cues: {_refusal(response)}")
                    return Answer(seen=False)
                if response.seen or not insists or seconds < _LONGEST_POLL:
                    cues = (wire.decode_cue(response.body),) if response.status == 200 else ()
                    return Answer(response.seen or not insists, cues)

    def _encode(self, draft: Draft) -> _Json:
        route = "/v1/outcomes" if draft.fields["type"] in OUTCOME_TYPES else "/v1/events"
        return _Json(route, encoded(draft.fields, self._redactor, _to_json))

    async def _deliver(self, batch: list[_Json]) -> None:
        # Outcomes first: as a rule they answer a cue from before these events.
        batch.sort(key=lambda record: record.route == "/v1/events")
        while batch:
            part = list(takewhile(lambda each: each.route == batch[0].route, batch[: self._most]))
            # Under a quota a gateway may take only so much in time, and would be sent it for ever.
            most, self._most = self._most, max(1, len(part) // 2)
            body = b"[" + b",".join(record.value for record in part) + b"]"
            try:
                async with asyncio.timeout(_POST_SECONDS):
                    response = await self._call("POST", part[0].route, body)
            except TimeoutError:
                raise Away(f"the gateway at {self._base} does not answer") from None
            if 200 <= response.status < 300:
                del batch[: len(part)]
                self._most = most + 1 + most // 8 if len(part) == most else most
            elif response.status not in _BAD_REQUESTS:
                raise Away(_refusal(response))
            elif bad := _named_records(response, len(part)):
                self._trouble.drop("refused", _refusal(response), len(bad))
                batch[:] = [record for index, record in enumerate(batch) if index not in bad]
                self._most = most
            elif len(part) == 1:  # Of several, it does not say which one it objects to.
                self._trouble.drop("refused", _refusal(response))
                del batch[0]

    async def _call(
        self,
        method: str,
        route: str,
        body: bytes | None = None,
        headers: dict[str, str] | None = None,
    ) -> _Response:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            headers=self._headers,
            timeout=aiohttp.ClientTimeout(sock_connect=5),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        url = URL(self._base + route, encoded=True)
        try:
            # A redirect would take the records, and the token, to somewhere that nobody named.
            async with self._session.request(
                method, url, data=body, headers=headers, allow_redirects=False
            ) as got:
                content = b""
                while chunk := await got.content.read(_ANSWER_BYTES - len(content)):
                    content += chunk
        except aiohttp.ClientError as error:
            why = f"cannot reach the gateway at {self._base} ({type(error).__name__})"
            raise Away(f"{why}; check the URL, or start `inner-speech gateway`") from None
        seen, fleet = (got.headers.get(f"Inner-Speech-{name}", "") for name in ("Seen", "Fleet"))
        etag = got.headers.get("ETag", "")
        response = _Response(got.status, content, seen != "false", unquote(fleet), etag)
        if got.status in (429, 503) and (pause := _seconds(got.headers.get("Retry-After", ""))):
            self._quiet_until = asyncio.get_running_loop().time() + pause
            raise Away(_refusal(response), retry_after=pause)
        return response

    async def _disconnect(self) -> None:
        if self._session:
            await self._session.close()


def _checked(url: str) -> str:
    try:
        parts = urlsplit(url)
        plain = parts.hostname and parts.port != 0 and not (parts.query or parts.fragment)
        if plain and "@" not in parts.netloc:
            return str(URL(url)).rstrip("/")
    except ValueError:
        pass
    raise ValueError(
        "a gateway's URL is http(s)://HOST[:PORT][/PATH]; give a token as INNER_SPEECH_TOKEN"
    )


def _to_json(record: Event | Outcome) -> bytes:
    value = wire.to_json(record)
    if len(value) > limits.RECORD_BYTES:
        raise BadRecord("too-large", f"the record passes {limits.RECORD_BYTES:,} bytes")
    return value


def _refusal(response: _Response) -> str:
    why = "; check INNER_SPEECH_TOKEN" if response.status == 401 else ""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        # Masked before the cut, since a part of a secret no longer looks like one.
        if isinstance(said := json.loads(response.body)["error"], str):
            why = f": {scrub(said)[:300]!a}{why}"
    return f"the gateway answered {response.status}{why}"


def _named_records(response: _Response, count: int) -> set[int]:
    try:
        return {bad["index"] for bad in json.loads(response.body)["records"]} & set(range(count))
    except (ValueError, LookupError, TypeError, RecursionError):
        return set()


def _seconds(retry_after: str) -> float:
    """The header is a number of seconds or a date."""
    try:
        if retry_after.strip().isdecimal():
            seconds = float(retry_after)
        else:
            seconds = (parsedate_to_datetime(retry_after) - datetime.now(UTC)).total_seconds()
    except (ValueError, TypeError):
        return 0
    return min(max(seconds, 0), _LONGEST_RETRY_AFTER)
