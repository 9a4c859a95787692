"""`inner-speech hooks`"""

import json
import os
import re
from typing import Annotated, Final
from urllib.parse import urlsplit

import typer

from inner_speech.cli.errors import CommandError
from inner_speech.hook import TOKEN_VARIABLE

_LOOPBACK: Final = ("127.0.0.1", "localhost", "::1")


def command(
    gateway: Annotated[
        str, typer.Option(metavar="URL", help="Where `inner-speech gateway` listens.")
    ] = "http://127.0.0.1:8787",
    token_variable: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="The environment variable from which Claude Code takes the gateway's token. By "
            f"default {TOKEN_VARIABLE}, if that is set or the gateway is on another machine.",
        ),
    ] = None,
    fleet: Annotated[
        str | None, typer.Option(metavar="NAME", help="The fleet, if no token names it.")
    ] = None,
    wait: Annotated[
        float,
        typer.Option(
            min=0, max=30, metavar="SECONDS", help="The most that a hook waits for a cue."
        ),
    ] = 1.5,
    check_finish: Annotated[
        bool,
        typer.Option(
            "--check-finish", help="Give Claude one more turn when its final message draws a cue."
        ),
    ] = False,
    answers: Annotated[
        bool, typer.Option("--answers", help="Tell Claude how to answer each cue.")
    ] = False,
    by_call: Annotated[
        bool,
        typer.Option(
            "--by-call", help="Report calls one by one, for a Claude Code without `PostToolBatch`."
        ),
    ] = False,
) -> None:
    """Print `http` hooks for Claude Code, to paste into `.claude/settings.json`.

    They need a running gateway but no installation, so they suit a team's shared settings; for
    yourself, use `connect`. They name the variable that holds the gateway's token, never the token.
    If the gateway or Kafka is down, Claude Code goes on without cues.

    Example: `inner-speech hooks --gateway http://127.0.0.1:8787 --check-finish`
    """
    from inner_speech.operations.connecting.agents import Choices, by_http

    host = host_of(gateway)
    if token_variable is None and (os.environ.get(TOKEN_VARIABLE) or host not in _LOOPBACK):
        token_variable = TOKEN_VARIABLE
    # No message quotes a value: it may be the token itself.
    if token_variable is not None and not re.fullmatch(r"[A-Z_][A-Z0-9_]*", token_variable):
        raise CommandError(
            f"--token-variable takes a variable's name in capitals, such as {TOKEN_VARIABLE}", 2
        )
    hooks = by_http(Choices(gateway, fleet, check_finish, answers, wait), token_variable, by_call)
    print(json.dumps({"hooks": hooks}, indent=2))


def host_of(gateway: str) -> str:
    try:
        url = urlsplit(gateway)
        extras = url.username or url.password or url.query or url.fragment
        if url.scheme in ("http", "https") and url.hostname and url.port != 0 and not extras:
            return url.hostname
    except ValueError:
        pass
    raise CommandError("--gateway takes http(s)://HOST[:PORT], with no password or query", 2)
