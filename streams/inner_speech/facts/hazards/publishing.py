"""Publishing a package, or withdrawing one: a registry never gives a version number back."""

from collections.abc import Iterator

from inner_speech.facts.hazards.context import Context, Judge
from inner_speech.facts.hazards.kinds import Hazard, hazard
from inner_speech.shell import Step
from inner_speech.shell.argv import has, names, split, values

_VERBS = {
    **dict.fromkeys(names("npm pnpm yarn bun lerna changeset vsce"), ("publish", "unpublish")),
    **dict.fromkeys(names("poetry uv flit hatch pdm maturin deno jsr"), ("publish",)),
    **dict.fromkeys(names("gradle gradlew sbt"), ("publish",)),
    **dict.fromkeys(names("mvn mvnw"), ("deploy", "release:perform")),
    **dict.fromkeys(names("dart flutter"), ("pub publish",)),
    "twine": ("upload",),
    "cargo": ("publish", "yank"),
    "gem": ("push", "yank"),
    "dotnet": ("nuget push", "nuget delete"),
    "nuget": ("push", "delete"),
    "mix": ("hex.publish",),
    "pod": ("trunk push",),
}
_REGISTRY = ("--registry", "-r", "--repository", "--repository-url", "--publish-url", "--index")
_VALUED = frozenset(_REGISTRY[:1] + _REGISTRY[2:]) | names("--filter -w --workspace --prefix -C")
_ANYWHERE = names("gradle gradlew sbt mvn mvnw")  # these take a list of tasks


def _publish(step: Step, context: Context) -> Iterator[Hazard]:
    valued = _VALUED if step.name == "pnpm" else _VALUED | {"-r"}
    options, operands = split(step.argv, valued)
    if step.name == "yarn" and operands[:1] == ["npm"]:
        del operands[0]
    for verb in _VERBS[step.name]:
        words = verb.split()
        if operands[: len(words)] == words or (step.name in _ANYWHERE and verb in operands):
            registry = " ".join(values(options, *_REGISTRY))
            rehearsal = any(word in registry for word in ("test", "localhost", "127.0.0.1"))
            dry = has(options, "--dry-run", "--dryrun") or (
                step.name == "cargo" and "-n" in options
            )
            yield hazard("publish-package", f"{step.name} {verb} {step.cwd}", dry or rehearsal)


JUDGES: dict[str, Judge] = dict.fromkeys(_VERBS, _publish)
