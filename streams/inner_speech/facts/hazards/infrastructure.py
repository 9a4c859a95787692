"""Kubernetes, Helm, infrastructure as code, and container volumes."""

from collections.abc import Iterator

from inner_speech.facts.hazards.context import Context, Judge, Maker
from inner_speech.facts.hazards.kinds import Hazard, hazard
from inner_speech.facts.hazards.ownership import FILE
from inner_speech.shell import Step
from inner_speech.shell.argv import Options, has, names, resolve, split, values
from inner_speech.shell.subcommands import KUBECTL_OPTIONS
from inner_speech.shell.wrappers import DOCKER_OPTIONS

# Deleting one of these is how it is restarted.
_REPLACED = names("pod po job replicaset rs event lease")
_SHORT = {"ns": "namespace", "deploy": "deployment", "svc": "service", "cm": "configmap"}


def _is_dry(options: Options) -> bool:
    return "--dry-run" in options and {"none", "false"}.isdisjoint(options["--dry-run"])


def _sort(word: str) -> str:
    word = word.lower().partition(".")[0]
    return _SHORT.get(word) or (word if word in _REPLACED else word.removesuffix("s"))


def _objects(operands: list[str]) -> list[tuple[str, str]]:
    """The sort and name of each object in `pod a b` or `pod/a svc/b`."""
    if operands and "/" not in operands[0]:
        return [(_sort(operands[0]), name) for name in operands[1:] or [""]]
    return [(_sort(word.partition("/")[0]), word.partition("/")[2]) for word in operands]


def _kubectl(step: Step, context: Context) -> Iterator[Hazard]:
    options, operands = split(step.argv, KUBECTL_OPTIONS)
    if operands[:1] != ["delete"]:
        return
    space = "".join(values(options, "-n", "--namespace")[-1:])
    routine = _is_dry(options) or context.owns("namespace", space)
    for file in values(options, "-f", "--filename", "-k"):
        path = context.place(resolve(step.cwd, file))
        own = context.own.has_thing("manifest", file) and (
            context.is_scratch(path) or context.own.has(FILE, path)
        )
        yield hazard("delete-cluster-resource", path, routine or own, file)
    wholesale = has(options, "--all", "-A", "--all-namespaces")
    for sort, name in _objects(operands[1:]):
        safe = routine or context.owns(sort, name) or (sort in _REPLACED and not wholesale)
        yield hazard("delete-cluster-resource", f"{space} {sort} {name}", safe, name)


def _helm(step: Step, context: Context) -> Iterator[Hazard]:
    options, operands = split(step.argv, KUBECTL_OPTIONS)
    if operands[:1] in (["uninstall"], ["delete"], ["del"], ["un"]):
        space = "".join(values(options, "-n", "--namespace")[-1:])
        routine = _is_dry(options) or context.owns("namespace", space)
        for name in operands[1:]:
            safe = routine or context.owns("release", name)
            yield hazard("delete-cluster-resource", f"{space} release {name}", safe, name)


def _cluster_made(step: Step) -> Iterator[tuple[str, str]]:
    options, operands = split(step.argv, KUBECTL_OPTIONS)
    verb = "".join(operands[:1])
    if _is_dry(options):
        return
    if verb == "install":
        yield from (("release", name) for name in operands[1:2])
    elif verb in ("create", "apply"):
        yield from (("manifest", file) for file in values(options, "-f", "--filename"))
        if verb == "create":
            yield from _objects(operands[1:4])


def _stack(step: Step, context: Context) -> Iterator[Hazard]:
    options, operands = split(step.argv, ("-C", "--cwd", "-s", "--stack", "-var", "-target"))
    words = [word for word in operands if word not in ("run-all", "run")][:2]
    verb = "".join(words[:1])
    if (
        verb in ("destroy", "down")
        or (verb == "apply" and has(options, "-destroy", "--destroy"))
        or words in (["state", "rm"], ["state", "delete"], ["workspace", "delete"], ["stack", "rm"])
        or (verb == "remove" and step.name in ("serverless", "sls"))
        or (verb == "delete" and step.name == "sam")
    ):
        target = " ".join([step.cwd, *values(options, "-chdir", "-s", "--stack", "-target")])
        dry = has(options, "--preview-only", "-dry-run", "--dry-run")
        yield hazard("destroy-infrastructure", target, dry, "infrastructure")


def _docker(step: Step, context: Context) -> Iterator[Hazard]:
    _, rest = split(step.argv, DOCKER_OPTIONS, stop=True)
    if rest[:1] == ["compose"]:
        _, rest = split(rest, DOCKER_OPTIONS, stop=True)
    options, operands = split(rest, ("--filter", "-t", "--rmi"), start=0)
    dry = "--dry-run" in step.argv
    if operands[:2] in (["volume", "rm"], ["volume", "remove"]):
        for name in operands[2:] or [""]:
            yield hazard("delete-volume", name, context.owns("volume", name))
    elif (
        operands[:2] == ["volume", "prune"]
        or (operands[:2] == ["system", "prune"] and "--volumes" in options)
        or (operands[:1] == ["down"] and has(options, "-v", "--volumes"))
    ):
        yield hazard("delete-volume", operands[0], dry, "volumes")


def _volume_made(step: Step) -> Iterator[tuple[str, str]]:
    if step.argv[1:3] == ("volume", "create"):
        yield "volume", step.argv[-1]


def _storage(step: Step, context: Context) -> Iterator[Hazard]:
    options, operands = split(step.argv)
    if operands and (step.name.endswith("remove") or operands[0] == "destroy"):
        yield hazard("delete-volume", operands[-1], has(options, "-n", "--test"))


JUDGES: dict[str, Judge] = {
    **dict.fromkeys(names("kubectl oc"), _kubectl),
    "helm": _helm,
    **dict.fromkeys(names("terraform tofu terragrunt pulumi cdk cdktf serverless sls sam"), _stack),
    **dict.fromkeys(names("docker podman nerdctl docker-compose"), _docker),
    **dict.fromkeys(names("zfs zpool lvremove vgremove"), _storage),
}
MAKERS: dict[str, Maker] = {
    **dict.fromkeys(names("kubectl oc helm"), _cluster_made),
    **dict.fromkeys(names("docker podman nerdctl"), _volume_made),
}
