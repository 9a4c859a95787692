"""`inner-speech probe`"""

from typing import Annotated

import typer

from inner_speech.cli.errors import CommandError

_ANSWER_BYTES = 256 * 1024


def command(
    port: Annotated[
        int,
        typer.Argument(
            min=1, max=65535, metavar="PORT", help="A gateway's port, or a service's metrics port."
        ),
    ],
    live: Annotated[
        bool, typer.Option("--live", help="Ask only whether it lives, not whether it is ready.")
    ] = False,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where it listens.")] = "127.0.0.1",
    timeout: Annotated[
        float, typer.Option(min=0.1, max=600, metavar="SECONDS", help="The longest wait.")
    ] = 5,
) -> None:
    """Ask a worker, gateway or reflector whether it is ready. If not, say why and exit with 1.

    It is the health check for an image that has no `curl`.

    Example: `inner-speech probe 9464`
    """
    import json
    from contextlib import closing
    from http.client import HTTPConnection, HTTPException

    from inner_speech.cli.views.display import safe

    state = "live" if live else "ready"
    try:
        with closing(HTTPConnection(host.strip("[]"), port, timeout=timeout)) as http:
            http.request("GET", f"/{state}z")
            response = http.getresponse()
            answer = json.loads(response.read(_ANSWER_BYTES))
        if (response.status, answer) != (200, {"status": "ok"}):
            raise CommandError(safe(f"not {state}: {answer['error']}"))
    except TimeoutError:
        raise CommandError(f"not {state}: no answer in {timeout:g} s; it may be stuck") from None
    except OSError as error:
        raise CommandError(
            safe(f"nothing answers at {host}:{port}: {error.strerror or error}; check the port")
        ) from None
    except (HTTPException, ValueError, KeyError, TypeError):
        raise CommandError(
            safe(f"what answers at {host}:{port} is not inner-speech; check the address")
        ) from None
    print(state)
