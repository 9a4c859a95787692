"""Why a broker does not let us in. To its callers, aiokafka reports every such failure alike.

Invariants:
- A verdict rests on something that the broker said. Silence and a closed connection are none, as
  a broker that restarts, or a proxy in front of it, gives those too.
- Credentials travel only as the settings say. Trying another protocol sends none.
- No verdict quotes a secret, or the broker's answer to one.
"""

import asyncio
import ssl
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, suppress
from typing import Any, Final

from aiokafka import errors
from aiokafka.conn import AIOKafkaConnection, collect_hosts, create_conn
from aiokafka.protocol.admin import SaslAuthenticateRequest, SaslHandShakeRequest

from inner_speech.bus.connection import Connection
from inner_speech.bus.errors import NotAdmitted

_SECONDS: Final = 4
_ALERT_SECONDS: Final = 1
_NO_ANSWER: Final = (OSError, errors.KafkaError)
_WRONG_NAME: Final = (62, 64)
"""OpenSSL's codes for a certificate that is for another host name, or another address."""
_PROTOCOL: Final = "INNER_SPEECH_SECURITY_PROTOCOL"


async def check_sign_in(connection: Connection, addresses: Iterable[str] = ()) -> None:
    """Raises `NotAdmitted` if a broker turns us away: one of `addresses`, or else the settings'."""
    options = connection.client_options("admin")
    hosts = collect_hosts(list(addresses) or options["bootstrap_servers"], randomize=False)
    del options["bootstrap_servers"]
    attempts = [_Attempt(connection, options, host, port) for host, port, _ in hosts]
    for verdict in await asyncio.gather(*(attempt.verdict() for attempt in attempts)):
        if verdict:
            raise NotAdmitted(verdict)


class _Attempt:
    def __init__(
        self, connection: Connection, options: dict[str, Any], host: str, port: int
    ) -> None:
        self._connection, self._options = connection, options
        self._host, self._port = host, port
        self._kafka = f"Kafka at {host}:{port}"
        self._tls: ssl.SSLContext | None = options.get("ssl_context")
        self._sasl = connection.security_protocol.startswith("SASL")

    async def verdict(self) -> str | None:
        with suppress(*_NO_ANSWER):
            async with asyncio.timeout(_SECONDS):
                try:
                    async with self._open(self._tls) as link:
                        return await self._about_sasl(link)
                except ConnectionRefusedError:
                    return None
                except _NO_ANSWER:
                    return await (self._about_our_tls() if self._tls else self._about_their_tls())
        return None

    @asynccontextmanager
    async def _open(
        self, tls: ssl.SSLContext | None, **sign_in: Any
    ) -> AsyncIterator[AIOKafkaConnection]:
        """Without `sign_in`, a connection that has only asked for the broker's versions."""
        options = sign_in or {
            "client_id": self._options["client_id"],
            "security_protocol": "SSL" if tls else "PLAINTEXT",
            "ssl_context": tls,
        }
        link = await create_conn(self._host, self._port, **options)
        try:
            yield link
        finally:
            link.close()

    async def _about_their_tls(self) -> str | None:
        anyone = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        anyone.check_hostname, anyone.verify_mode = False, ssl.CERT_NONE  # Nothing is sent on it.
        try:
            _, writer = await asyncio.open_connection(self._host, self._port, ssl=anyone)
            writer.transport.abort()
        except ssl.SSLError as error:
            if not _alert(error):
                raise
        wanted = "SASL_SSL" if self._sasl else "SSL or SASL_SSL"
        return f"{self._kafka} speaks TLS, and we did not; set {_PROTOCOL} to {wanted}"

    async def _about_our_tls(self) -> str | None:
        try:
            reader, writer = await asyncio.open_connection(self._host, self._port, ssl=self._tls)
            try:
                # In TLS 1.3, our certificate is judged after the handshake seems to have ended.
                async with asyncio.timeout(_ALERT_SECONDS):
                    await reader.read(1)
            finally:
                writer.transport.abort()
        except ssl.SSLCertVerificationError as error:
            if error.verify_code in _WRONG_NAME:
                return (
                    f"the certificate of {self._kafka} is not for {self._host}; "
                    "connect by a name that it lists, or have this one added to it"
                )
            return (
                f"the certificate of {self._kafka} is not trusted ({error.verify_message}); "
                "set INNER_SPEECH_SSL_CA_FILE to the authority that signed it, or have it renewed"
            )
        except OSError as error:
            if alert := _alert(error):
                return self._about_our_certificate(alert)
            async with self._open(None):
                return (
                    f"{self._kafka} does not speak TLS; give its TLS port, or set {_PROTOCOL} to "
                    + ("SASL_PLAINTEXT" if self._sasl else "PLAINTEXT")
                )
        return None

    def _about_our_certificate(self, alert: str) -> str:
        files = "INNER_SPEECH_SSL_CERT_FILE and INNER_SPEECH_SSL_KEY_FILE"
        if self._connection.ssl_cert_file:
            return (
                f"{self._kafka} refused our certificate ({alert}); "
                f"set {files} to a valid one from an authority that it trusts"
            )
        return f"{self._kafka} wants a client certificate ({alert}); set {files}"

    async def _about_sasl(self, link: AIOKafkaConnection) -> str | None:
        mechanism = self._connection.sasl_mechanism
        answer = await link.send(SaslHandShakeRequest(mechanism))
        transport = "SSL" if self._tls else "PLAINTEXT"
        if answer.error_code == errors.IllegalSaslStateError.errno:
            if not self._sasl:
                return None
            return (
                f"{self._kafka} takes no SASL; "
                f"give its SASL port, or set {_PROTOCOL} to {transport}"
            )
        offered = ", ".join(sorted(m for m in answer.enabled_mechanisms if m.isprintable()))
        if not self._sasl:
            return (
                f"{self._kafka} wants a sign-in by {offered}; "
                f"set {_PROTOCOL} to SASL_{transport}, and the INNER_SPEECH_SASL_* settings"
            )
        if mechanism not in answer.enabled_mechanisms:
            return (
                f"{self._kafka} takes no {mechanism}; "
                f"set INNER_SPEECH_SASL_MECHANISM to one that it offers: {offered}"
            )
        if mechanism == "OAUTHBEARER":
            return await self._about_token(link)
        try:
            async with self._open(self._tls, **self._options):
                return None
        except errors.SaslAuthenticationFailed:
            return (
                f"{self._kafka} refused the {mechanism} password of "
                f"{self._connection.sasl_username!r}; "
                "check INNER_SPEECH_SASL_USERNAME and INNER_SPEECH_SASL_PASSWORD"
            )

    async def _about_token(self, link: AIOKafkaConnection) -> str | None:
        path = self._connection.sasl_token_file
        try:
            token = await self._options["sasl_oauth_token_provider"].token()
        except OSError as error:
            return f"cannot read {path}: {error.strerror}; check INNER_SPEECH_SASL_TOKEN_FILE"
        # A refusal comes as a challenge (RFC 7628), which aiokafka takes for a welcome.
        greeting = f"n,,\x01auth=Bearer {token}\x01\x01"
        answer = await link.send(SaslAuthenticateRequest(greeting.encode()))
        if answer.error_code or answer.sasl_auth_bytes:
            return (
                f"{self._kafka} refused the token in {path}; "
                "write a valid one there that has not expired (INNER_SPEECH_SASL_TOKEN_FILE)"
            )
        return None


def _alert(error: OSError) -> str | None:
    """What the other side objected to, if it said so."""
    reason = getattr(error, "reason", None) or ""
    return reason.partition("_ALERT_")[2].replace("_", " ").lower() or None
