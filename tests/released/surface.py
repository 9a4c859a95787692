"""The names that users' programs, scripts and dashboards rely on, read from the code."""

from importlib import import_module

from typer.main import get_command

from docs.generator.regions import WRITERS
from inner_speech.bus import Connection, Topic
from inner_speech.cli.app import build
from inner_speech.gateway.routes import cues, hooks, records, status, traces
from inner_speech.worker.settings import WorkerSettings
from tests.docs.pages import ROOT, anchors

PACKAGES = ("", ".engine", ".protocol", ".wire", ".redaction")


def imports():
    for package in PACKAGES:
        module = import_module(f"inner_speech{package}")
        yield from (f"{module.__name__}:{name}" for name in module.__all__)


def flags(command=None, name="inner-speech"):
    command = command or get_command(build())
    yield name
    for parameter in command.params:
        options = [*parameter.opts, *parameter.secondary_opts]
        yield from (f"{name} {flag}" for flag in options if flag.startswith("-"))
        if parameter.envvar:
            yield f"{name} ${parameter.envvar}"
    for word, child in getattr(command, "commands", {}).items():
        yield from flags(child, f"{name} {word}")


def variables():
    for settings in Connection, WorkerSettings:
        yield from (f"INNER_SPEECH_{name.upper()}" for name in settings.model_fields)


def routes():
    for module in records, cues, hooks, traces, status:
        for route in module.router.routes:
            yield from (f"{method} {route.path}" for method in route.methods)


def metrics():
    for service in "worker", "gateway", "reflector":
        for row in WRITERS[f"{service}-metrics"]().splitlines()[2:]:
            name, kind, labels = (cell.strip(" `") for cell in row.split("|")[1:4])
            yield f"{name} {kind}"
            yield from (f"{name} {kind} {label}" for label in labels.split("`, `") if label)


def kafka():
    connection = Connection(prefix="inner-speech")
    yield connection.group
    yield from map(connection.name, Topic)


def runbook():
    return anchors(ROOT / "docs" / "runbook.md")


KINDS = (imports, flags, variables, routes, metrics, kafka, runbook)
