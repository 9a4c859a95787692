"""Who may look, and who may give a verdict.

Invariants:
- Without a token, only this user and root are served, and only under a name of loopback. Where the
  system does not say whose a connection is, the console makes itself a token.
- Another site can link to a view. It cannot load one, frame one or post to one, even though the
  browser would add the token by itself.
- There is no cookie, which a browser would also send to every other port of the host.
"""

import base64
import hmac
import ipaddress
import os
import re
import secrets
import socket
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Final

from pydantic import SecretStr

from inner_speech import os_errors, saved_text, user_folders
from inner_speech.console.errors import ErrorPage
from inner_speech.environment import EnvironmentSettings
from inner_speech.service.errors import ServiceError

_TOKEN: Final = re.compile(r"[!-~]{16,512}")
_OWN_TOKEN: Final = "console-token.v1"
_FILE_BYTES: Final = 4096
_CONNECTIONS: Final = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))


class ConsoleSettings(EnvironmentSettings):
    refusal = ServiceError

    console_token: SecretStr | None = None
    """The password of the console, for all fleets."""
    console_makes_token: bool = True
    """Given no token, the console makes one where it cannot tell users apart, as on macOS."""


def read_token(file: Path | None) -> str | None:
    """That of the file, or else of the environment. Raises `ServiceError`."""
    if file:
        try:
            with file.open("rb") as opened:
                token = saved_text.decode(opened.read(_FILE_BYTES)).strip()
        except OSError as error:
            raise ServiceError(f"cannot read {file}: {os_errors.explain(error)}") from None
        except saved_text.NotText:
            token = ""
    elif given := ConsoleSettings.load().console_token:
        token = given.get_secret_value().strip()
    else:
        return None
    if not _TOKEN.fullmatch(token):
        raise ServiceError(
            f"{file or 'INNER_SPEECH_CONSOLE_TOKEN'} must hold one token, of 16 to 512 ASCII "
            "characters with no space; `openssl rand -hex 24` makes one"
        )
    return token


def own_token_file() -> Path | None:
    """One that only this user can read, if users cannot be told apart. Raises `ServiceError`."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        tells_apart = bool(_users_of((listener.getsockname()[1], 0)))
    if tells_apart or not ConsoleSettings.load().console_makes_token:
        return None
    file = Path(user_folders.state_folder(), _OWN_TOKEN)
    try:
        user_folders.make_private(str(file.parent))
        with suppress(FileExistsError), file.open("x") as new:
            new.write(f"{secrets.token_hex(24)}\n")
    except OSError as error:
        raise ServiceError(
            f"other users could open the console, and {file} cannot be made to hold a token: "
            f"{os_errors.explain(error)}; set INNER_SPEECH_CONSOLE_TOKEN or give --token-file FILE"
        ) from None
    return file


def admit(
    method: str, headers: Mapping[str, str], token: str | None, ports: tuple[int, int]
) -> None:
    """`ports` are the caller's and ours. Raises `ErrorPage`."""
    host, site = headers.get("host", ""), headers.get("sec-fetch-site")
    # A site's own name can be made to resolve to loopback, but it stays in this header.
    if token is None and not _names_loopback(host):
        raise ErrorPage(403, "Refused", "without a token, the console answers only to localhost")
    if token is None and _users_of(ports) - {0, os.geteuid()}:
        raise ErrorPage(403, "Refused", "without a token, the console answers only its own user")
    if method in ("GET", "HEAD"):
        foreign = site in ("same-site", "cross-site")
        if foreign and headers.get("sec-fetch-dest") != "document":
            raise ErrorPage(403, "Refused", "another site can link to the console, but not load it")
    # Browsers say which site asks only over HTTPS and on loopback. A post always has its origin.
    elif site != "same-origin" and (site or headers.get("origin", "").partition("://")[2] != host):
        raise ErrorPage(403, "Refused", "only the console's own pages can post to it")
    if token and not hmac.compare_digest(_password(headers), token.encode()):
        raise ErrorPage(
            401, "Sign in", "give any user name, and the console's token as the password"
        )


def _names_loopback(host: str) -> bool:
    name = re.sub(r":\d*$", "", host).strip("[]").lower()
    with suppress(ValueError):
        return ipaddress.ip_address(name).is_loopback
    return name == "localhost"


def _users_of(ports: tuple[int, int]) -> set[int]:
    """Who on this machine has a connection from the one port to the other, if the system says."""
    source, target = (f":{port:04X}" for port in ports)
    users = set()
    for table in _CONNECTIONS:
        with suppress(OSError):
            for line in table.read_text().splitlines():
                if target in line:
                    _, local, remote, _, _, _, _, user, *_ = line.split()
                    if local.endswith(source) and remote.endswith(target):
                        users.add(int(user))
    return users


def _password(headers: Mapping[str, str]) -> bytes:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    with suppress(ValueError):
        if scheme.lower() == "basic":
            return base64.b64decode(given).partition(b":")[2].strip()
    return b""
