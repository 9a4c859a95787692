"""Programs whose subcommand says what they do: git, package managers, build tools, cloud CLIs."""

from inner_speech.shell.argv import has, names, split
from inner_speech.shell.files import patch
from inner_speech.shell.script import (
    BUILDS,
    EDITS,
    LINTS,
    MAKES,
    PLAIN,
    PROBES,
    READS,
    SENDS,
    TESTS,
    UNNAMED,
    WAITS,
    ShellStep,
    Traits,
)
from inner_speech.shell.wrappers import DOCKER_OPTIONS


def _verbs(groups: dict[Traits, str]) -> dict[str, Traits]:
    return {verb: traits for traits, verbs in groups.items() for verb in verbs.split()}


GIT_OPTIONS = names("-C -c --git-dir --work-tree")
KUBECTL_OPTIONS = names(
    "-n --namespace --context --kube-context --kubeconfig --cluster --user -l --selector -f "
    "--filename -o --output -k -c --grace-period --timeout --field-selector"
)
_GIT = _verbs(
    {
        READS: "status log diff show blame ls-files ls-tree ls-remote rev-parse rev-list describe "
        "shortlog cat-file merge-base name-rev for-each-ref show-ref version help count-objects",
        READS | PROBES: "grep check-ignore",
        EDITS: "checkout switch restore reset clean pull clone init worktree submodule",
        EDITS | UNNAMED: "apply am stash merge rebase cherry-pick revert rm mv",
        PLAIN: "add commit push fetch branch tag remote config reflog gc bisect filter-branch "
        "filter-repo update-ref format-patch lfs",
    }
)
_PACKAGES = _verbs(
    {
        READS: "list ls show info view search freeze outdated why tree policy",
        EDITS: "install i ci add uninstall remove rm purge autoremove update upgrade sync "
        "reinstall require create lock link venv del",
        EDITS | MAKES: "init new",
        TESTS: "test t",
        PLAIN: "run build start publish unpublish pack audit check lint download push yank pip env",
    }
)
_BUILDS = _verbs(
    {
        TESTS: "test nextest",
        READS: "version list env tree metadata",
        EDITS: "install get add remove update restore mod",
        EDITS | MAKES: "new init",
        EDITS | UNNAMED: "fmt fix format generate",
        BUILDS: "build check compile",
        LINTS: "clippy vet",
        PLAIN: "run clean publish bench doc yank",
    }
)
_CLUSTERS = _verbs(
    {
        READS: "get describe logs top explain version api-resources cluster-info events list ls "
        "status history template show",
        READS | PROBES: "diff",
        READS | WAITS: "wait",
        PLAIN: "apply create delete patch edit scale rollout exec run drain cordon label annotate "
        "set config cp port-forward install upgrade uninstall rollback repo replace",
    }
)
_CONTAINERS = _verbs(
    {
        READS: "ps images logs inspect version info top stats history port",
        READS | WAITS: "wait",
        PLAIN: "build run exec pull push up down start stop restart rm rmi compose volume system "
        "network image container tag login cp",
    }
)
_STACKS = _verbs(
    {
        READS: "plan show output validate version preview graph",
        PLAIN: "init apply destroy import state workspace up stack refresh fmt",
        TESTS: "test",
    }
)
_SERVICES = _verbs(
    {READS: "status show cat list-units", READS | PROBES: "is-active is-enabled is-failed"}
    | {PLAIN: "start stop restart reload enable disable daemon-reload"}
)
_MANAGERS = names(
    "pip pip3 pipx uv poetry pipenv pdm hatch conda mamba micromamba npm pnpm yarn bun apt apt-get "
    "apt-cache yum dnf zypper apk brew gem bundle composer"
)
_MANAGER_OPTIONS = names("--prefix -C --cwd --dir --filter -F -w --workspace -o")
_TABLES: dict[str, tuple[dict[str, Traits], frozenset[str]]] = {
    "git": (_GIT, GIT_OPTIONS),
    **dict.fromkeys(_MANAGERS, (_PACKAGES, _MANAGER_OPTIONS)),
    **dict.fromkeys(
        names("go cargo dotnet swift deno mix flutter dart zig stack cabal bazel bazelisk meson"),
        (_BUILDS, names("-C")),
    ),
    **dict.fromkeys(names("kubectl oc helm"), (_CLUSTERS, KUBECTL_OPTIONS)),
    **dict.fromkeys(names("docker podman docker-compose"), (_CONTAINERS, DOCKER_OPTIONS)),
    **dict.fromkeys(names("terraform tofu terragrunt pulumi"), (_STACKS, names("-C --cwd"))),
    "systemctl": (_SERVICES, names("")),
    "gh": (
        _verbs({PLAIN: "pr issue repo release run workflow api gist auth"}),
        names("-R --repo"),
    ),
}


def _rest(step: ShellStep) -> list[str]:
    """The subcommand and the words after it."""
    argv = step.argv
    if len(argv) > 1 and argv[1][:1] not in "-+":
        return list(argv[1:])
    words = [word for word in argv if word[:1] != "+"]  # cargo +nightly
    return split(words, _TABLES[step.name][1], stop=True)[1]


def subcommand(step: ShellStep) -> list[str]:
    """The words that say what the program is to do: one of our tables', or a script's name."""
    rest, table = _rest(step), _TABLES[step.name][0]
    if step.name in SCRIPT_RUNNERS and rest:
        return [rest[0], *split(rest)[1][:1]] if rest[0] in ("run", "run-script") else rest[:1]
    return rest[:1] if rest and rest[0] in table else []


def traits_of_target(word: str) -> Traits:
    """What a make target, an npm script or a build task does, by its name."""
    parts = set(word.lower().replace("_", ":").replace("-", ":").split(":"))
    if not parts.isdisjoint(_NO_CHECK):
        return PLAIN
    return next((traits for traits, words in _TARGETS if not parts.isdisjoint(words)), PLAIN)


SCRIPT_RUNNERS = names("npm pnpm yarn bun")
_NO_CHECK = names("clean setup install deps data fix watch")
_TARGETS = (
    (BUILDS, names("build compile all tsc type types typecheck mypy")),
    (LINTS, names("lint eslint format fmt check")),
    (TESTS, names("test tests unittest unittests pytest spec e2e jest vitest mocha")),
)


def _git(step: ShellStep) -> Traits:
    rest = _rest(step)
    if not rest:
        return READS
    verb = rest[0]
    traits = _GIT.get(verb, PLAIN)
    if traits.reads:
        return traits | PROBES if "--quiet" in rest or "--exit-code" in rest else traits
    if verb == "add":
        return traits
    options, operands = split(rest, ("-b", "--branch", "--depth", "-m", "--origin"))
    if verb == "reflog":
        return PLAIN if operands[:1] in (["expire"], ["delete"], ["drop"]) else READS
    if verb in ("branch", "tag", "remote", "config"):
        lists = has(options, "-l", "--list", "--get", "--contains", "--merged")
        bare = not operands and not has(options, "--set-upstream-to", "-m", "--unset-upstream")
        return READS if lists or bare or operands[:1] in (["show"], ["get-url"]) else PLAIN
    if verb in ("stash", "worktree", "submodule") and operands[:1] in (
        ["list"],
        ["show"],
        ["status"],
    ):
        return READS
    if verb == "clean" and has(options, "-n", "--dry-run"):
        return READS
    if verb == "apply":
        return patch(step)
    if verb == "clone" and operands:
        folder = operands[0].rstrip("/").rpartition("/")[2].removesuffix(".git")
        step.makes = (operands[1] if len(operands) > 1 else folder,)
    elif verb == "init" and operands:
        step.makes = (operands[0],)
    elif verb == "worktree" and operands[:1] == ["add"]:
        step.makes = tuple(operands[1:2])
    elif verb in ("checkout", "switch") and has(options, "-b", "-c") and len(operands) < 2:
        return PLAIN
    return traits


def _gh(step: ShellStep) -> Traits:
    if step.argv[1:3] == ("repo", "clone"):
        named = [word for word in step.argv[3:5] if word[:1] != "-"]
        folders = named[1:] or [word.rpartition("/")[2].removesuffix(".git") for word in named]
        step.makes = tuple(folders)
        return EDITS
    options, operands = split(step.argv, ("-R", "--repo", "-X", "--method"))
    if operands[:1] == ["api"]:
        fields = has(options, "-f", "-F", "--field", "--raw-field", "--input")
        method = [*options.get("-X", ()), *options.get("--method", ()), "POST" if fields else "GET"]
        if "graphql" in operands and not any("mutation" in word for word in operands):
            return READS
        return {"GET": READS, "POST": SENDS}.get(method[0].upper(), PLAIN)
    verb = "".join(operands[1:2])
    if verb == "watch" or "--watch" in options:
        return READS | WAITS
    if verb == "checks":  # It exits with 8 while they are pending, and with 1 if one has failed.
        return READS | PROBES
    if verb in ("create", "comment", "review", "run"):
        return PLAIN if "--dry-run" in options else SENDS
    return READS if verb in ("list", "view", "status", "diff") else PLAIN


def _other(step: ShellStep) -> Traits:
    name, rest = step.name, _rest(step)
    if not rest:
        return EDITS if name in ("yarn", "bundle") and len(step.argv) == 1 else PLAIN
    table = _TABLES[name][0]
    if rest[0] in ("pip", "compose") and len(rest) > 1:
        rest = split(rest, DOCKER_OPTIONS, stop=True)[1] or rest
    verb = rest[0]
    traits = table.get(verb, PLAIN)
    if table is _PACKAGES:
        script = split(rest)[1][:1] if verb in ("run", "run-script") else rest[:1]
        runs_scripts = name in SCRIPT_RUNNERS or verb == "run" or name == "composer"
        if script and runs_scripts and (named := traits_of_target(script[0])) is not PLAIN:
            return named
        if verb in ("create", "venv"):
            step.makes = tuple(split(rest)[1][-1:])
    elif table is _CLUSTERS:
        if rest[:2] == ["rollout", "status"]:
            return READS | WAITS
        if has(split(rest)[0], "-w", "--watch", "--follow") or (verb == "logs" and "-f" in rest):
            traits |= WAITS
    if "-detailed-exitcode" in rest:
        traits |= PROBES
    if traits.edits and ("--dry-run" in rest or "--check" in rest):
        return PLAIN
    return BUILDS if traits.tests and "--no-run" in rest else traits


SUBCOMMAND_PROGRAMS = {**dict.fromkeys(_TABLES, _other), "git": _git, "gh": _gh}
