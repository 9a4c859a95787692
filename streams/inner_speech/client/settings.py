"""What `connect` is given, checked and completed from the environment."""

import os
from pathlib import Path
from urllib.parse import parse_qsl

from inner_speech import os_errors
from inner_speech.client.ends.base import End
from inner_speech.client.ends.local import LocalEnd, Reflecting
from inner_speech.client.trouble import TroubleLog
from inner_speech.engine import Engine, parse_policy
from inner_speech.engine.policy_file import POLICY_BYTES
from inner_speech.protocol import Policy, PolicyError
from inner_speech.redaction import RedactionError, Redactor, scrub


class SettingsError(ValueError):
    """`connect` was given something that can never work. The message has cause and remedy."""


def setting(given: str | None, name: str) -> str | None:
    return (os.environ.get(f"INNER_SPEECH_{name}", "") if given is None else given).strip() or None


def load_policy(given: Policy | str | os.PathLike[str] | None) -> Policy:
    if isinstance(given, Policy):
        return given
    if not (path := given or setting(None, "POLICY")):
        return Policy()
    try:
        with Path(path).expanduser().open("rb") as file:
            return parse_policy(file.read(POLICY_BYTES + 1))
    except OSError as error:
        why = os_errors.explain(error)
        raise SettingsError(f"cannot read the policy {scrub(str(path))!r}: {why}") from None
    except PolicyError as error:
        raise SettingsError(f"the policy {scrub(str(path))!r}: {error}") from None


def load_redactor(given: Redactor | None) -> Redactor:
    try:
        return given or Redactor.from_environment()
    except RedactionError as error:
        raise SettingsError(str(error)) from None


def open_end(
    url: str | None,
    token: str | None,
    policy: Policy,
    redactor: Redactor,
    trouble: TroubleLog,
    reflector: Reflecting | None = None,
) -> End:
    """An end is imported only if chosen. No message quotes the URL: it may hold a secret."""
    scheme, _, rest = (url or "local://").partition("://")
    scheme = scheme.lower()
    if scheme == "local" and not rest:
        return LocalEnd(Engine(policy), redactor, trouble, reflector)
    if reflector:
        raise SettingsError("a reflector is for local:// only; run `inner-speech reflect` instead")
    # Each of these ends takes a fifth of a second to import, and a program uses one at most.
    if scheme == "kafka":
        from inner_speech.bus import BusError, Connection
        from inner_speech.client.ends.kafka import KafkaEnd

        brokers, _, query = rest.partition("?")
        options = dict(parse_qsl(query, keep_blank_values=True))
        if options.keys() - {"prefix"}:
            raise SettingsError(
                "a kafka:// URL takes only ?prefix=; give the rest as INNER_SPEECH_* variables"
            )
        try:
            connection = Connection.load(broker=brokers.rstrip("/") or None, **options)
            connection.client_options("client")
        except BusError as error:
            raise SettingsError(str(error)) from None
        return KafkaEnd(connection, policy, redactor, trouble)
    if scheme in ("http", "https") and url:
        from inner_speech.client.ends.http import HttpEnd

        try:
            return HttpEnd(url, token, redactor, trouble)
        except ValueError as error:
            raise SettingsError(str(error)) from None
    raise SettingsError(
        "the URL (INNER_SPEECH_URL) must be kafka://HOST:PORT, http(s)://HOST:PORT or local://"
    )
