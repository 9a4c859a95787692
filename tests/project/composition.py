"""Reads docker-compose.yml through Compose, and holds its services against the real CLI."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from typer.main import get_command

from inner_speech.bus import Connection
from inner_speech.cli.app import build
from inner_speech.gateway.settings import GatewaySettings
from inner_speech.service.settings import ServiceSettings
from inner_speech.worker.settings import WorkerSettings

ROOT = Path(__file__).parents[2]
SETTINGS = {
    "topics": [Connection],
    "worker": [Connection, WorkerSettings],
    "gateway": [Connection, ServiceSettings, GatewaySettings],
    "console": [Connection, ServiceSettings],
    "reflect": [Connection, ServiceSettings],
    "simulate": [Connection, ServiceSettings],
}
# It has no flag, since any user of a machine can read a command line.
MASKING = {"INNER_SPEECH_REDACT_PATTERNS", "INNER_SPEECH_REDACT_PERSONAL"}
READ_DIRECTLY = {"reflect": {"INNER_SPEECH_MODEL_KEY"}, "worker": MASKING, "gateway": MASKING}


def services(*profiles, **variables):
    """As Compose resolves them for a user who has set these variables and no others."""
    compose = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    chosen = [word for profile in profiles for word in ("--profile", profile)]
    done = subprocess.run(
        [*compose, "--env-file", os.devnull, *chosen, "config", "--format", "json"],
        cwd=ROOT,
        env={name: os.environ[name] for name in ("PATH", "HOME") if name in os.environ} | variables,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)["services"]


def parse(arguments):
    """The command that these arguments name, and the values that it would get."""
    command = get_command(build((arguments[0],)))
    while hasattr(command, "commands"):
        name, *arguments = arguments
        command = command.commands[name]
    return command, command.make_context(name, list(arguments)).params


def unknown_variables(service):
    """Those that its command would ignore. The settings classes do so without a word."""
    name = service["command"][0]
    known = {option.envvar for option in parse(service["command"])[0].params}
    known |= {f"INNER_SPEECH_{key.upper()}" for one in SETTINGS[name] for key in one.model_fields}
    return set(service.get("environment", ())) - known - READ_DIRECTLY.get(name, set())


def variables(service):
    return {k: v for k, v in service.get("environment", {}).items() if v is not None}


def entrypoint(service):
    """What the container would put before its command."""
    return [part.replace("$$", "$") for part in service.get("entrypoint") or ["inner-speech"]]
