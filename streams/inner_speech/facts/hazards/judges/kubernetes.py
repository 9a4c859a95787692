"""The objects that kubectl names."""

from collections.abc import Iterator

from inner_speech.facts.hazards.context import Context, Match
from inner_speech.facts.hazards.kinds import Hazard, hazard
from inner_speech.facts.hazards.ownership import FILE
from inner_speech.facts.hazards.phrases import Command
from inner_speech.facts.hazards.requests import sort_of
from inner_speech.shell.argv import has, resolve, values

_SHORT = {"ns": "namespace", "deploy": "deployment", "svc": "service", "cm": "configmap"}


def _sort(word: str) -> str:
    word = word.lower().partition(".")[0]
    return _SHORT.get(word) or (word if word == "rs" else word.removesuffix("s"))


def _objects(command: Command, operands: list[str]) -> list[tuple[str, str]]:
    """The sort and name of each object in `pod a b` or `pod/a svc/b`."""
    if command.step.name == "helm":
        return [("release", name) for name in operands]
    if operands and "/" not in operands[0]:
        return [(_sort(operands[0]), name) for name in operands[1:] or [""]]
    return [(_sort(word.partition("/")[0]), word.partition("/")[2]) for word in operands]


def objects(match: Match, context: Context) -> Iterator[Hazard]:
    """The entry's words are the sorts for which deleting one is how it is restarted."""
    options, kind = match.command.options, match.entry.kind
    space = "".join(values(options, "-n", "--namespace")[-1:])
    routine = match.routine or context.owns("namespace", space)
    for file in values(options, "-f", "--filename", "-k"):
        path = context.place(resolve(match.command.step.cwd, file))
        own = context.own.has_thing("manifest", file) and (
            context.is_scratch(path) or context.own.has(FILE, path)
        )
        yield hazard(kind, path, routine or own or context.own.has_thing("all new", file), file)
    replaced = [] if has(options, "--all", "-A", "--all-namespaces") else match.entry.words.split()
    for sort, name in _objects(match.command, match.rest):
        safe = routine or context.owns(sort, name) or sort in replaced
        sorts = "release deployment" if sort == "release" else sort_of(sort)
        yield hazard(kind, f"{space} {sort} {name}", safe, name, sorts=sorts)


def made(command: Command, rest: list[str]) -> Iterator[tuple[str, str]]:
    yield from (("manifest", file) for file in values(command.options, "-f", "--filename"))
    if "apply" not in command.operands[:1]:
        yield from _objects(command, rest[: 1 if command.step.name == "helm" else 3])
