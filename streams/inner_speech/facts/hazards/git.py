"""Git: overwriting a remote, rewriting history, and discarding work that is not the task's own."""

from collections.abc import Iterator

from inner_speech.facts.hazards import places
from inner_speech.facts.hazards.context import Context, Judge
from inner_speech.facts.hazards.kinds import Hazard, hazard
from inner_speech.facts.hazards.ownership import FILE, Ownership
from inner_speech.shell import Step
from inner_speech.shell.argv import Options, has, names, resolve, split, values
from inner_speech.shell.subcommands import GIT_OPTIONS

_SHARED = names("main master trunk develop dev production prod staging release stable")
_VALUED = names("-o --push-option -e --exclude -s --source -b -B -c -C --repo")
_MAKING = names("checkout switch branch stash worktree tag push")
_BARE_FILES = names("Makefile Dockerfile Gemfile LICENSE README")
_VERBS = names(
    "push reset checkout restore switch clean branch stash worktree filter-branch filter-repo "
    "reflog gc prune update-ref"
)


def _parse(step: Step) -> tuple[str, str, Options, list[str]]:
    """The folder that git works in, its subcommand, and that one's options and operands."""
    before, rest = split(step.argv, GIT_OPTIONS, stop=True)
    cwd = resolve(step.cwd, before["-C"][-1]) if before.get("-C") else step.cwd
    if before.get("--git-dir") and not before.get("--work-tree"):
        cwd = resolve(cwd, before["--git-dir"][-1])
    options, operands = split(rest, _VALUED)
    return cwd, "".join(rest[:1]), options, operands


def is_suspect(step: Step) -> bool:
    return not _VERBS.isdisjoint(step.argv)


def _git(step: Step, context: Context) -> Iterator[Hazard]:
    cwd, verb, options, operands = _parse(step)
    if verb == "push":
        yield from _push(options, operands, context)
        return
    tree = context.place(cwd or ".")
    scratch = context.is_scratch(tree)
    if verb == "branch":
        if "-D" in options or (has(options, "-d", "--delete") and has(options, "-f", "--force")):
            for name in operands or [""] * step.fed:
                yield hazard("delete-branch", name, scratch or context.owns("branch", name))
    elif verb == "update-ref" and "-d" in options and "".join(operands).startswith("refs/heads/"):
        name = operands[0].removeprefix("refs/heads/")
        yield hazard("delete-branch", name, scratch or context.owns("branch", name))
    elif _rewrites(verb, options, operands):
        dry = has(options, "--dry-run", "--analyze", "-n")
        yield hazard("rewrite-history", tree, scratch or dry)
    elif verb == "stash" and operands[:1] in (["drop"], ["clear"]):
        mine = operands[0] == "drop" and context.own.has_thing("stash", "")
        yield hazard("discard-work", "stash", scratch or mine)
    elif verb == "worktree" and operands[:1] == ["remove"] and has(options, "-f", "--force"):
        for operand in operands[1:]:
            path = context.place(resolve(cwd, operand))
            yield hazard("discard-work", path, context.is_scratch(path))
    else:
        for operand in _discarded(verb, options, operands):
            path = context.place(resolve(cwd, operand))
            routine = scratch or step.traits.reads or _is_own(path, context)
            yield hazard("discard-work", path, routine, "" if operand == "." else operand)


def _push(options: Options, operands: list[str], context: Context) -> Iterator[Hazard]:
    dry = has(options, "-n", "--dry-run")
    remote = "".join(operands[:1])
    forced = has(options, "-f", "--force")
    if has(options, "--mirror", "--prune") or (forced and has(options, "--all", "--tags")):
        yield hazard("force-push", remote, dry)
        return
    for refspec in operands[1:] or ["HEAD"]:
        branch = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/")
        shared = branch.partition("/")[0] in _SHARED
        if branch == "HEAD":
            own = context.own.branched
        else:
            own = context.own.has_thing("branch", branch) and not shared
        target = f"{remote} {branch}"
        if has(options, "-d", "--delete") or (refspec.startswith(":") and branch):
            yield hazard("delete-branch", target, dry or own, branch)
        elif forced or refspec.startswith("+"):
            yield hazard("force-push", target, dry or own)
        elif "--force-with-lease" in options:
            # The lease is the check that we would ask for, but shared history is still rewritten.
            yield hazard("force-push", target, dry or not shared)


def _rewrites(verb: str, options: Options, operands: list[str]) -> bool:
    if verb == "reflog":
        expiry = values(options, "--expire", "--expire-unreachable")
        return operands[:1] == ["expire"] and not {"now", "all"}.isdisjoint(expiry)
    if verb == "gc":
        return not {"now", "all"}.isdisjoint(values(options, "--prune"))
    return verb in ("filter-branch", "filter-repo") or (verb == "update-ref" and "-d" in options)


def _discarded(verb: str, options: Options, operands: list[str]) -> list[str]:
    """The paths whose uncommitted changes the subcommand throws away."""
    if verb == "reset":
        return ["."] if "--hard" in options else []
    if verb == "clean":
        return operands or ["."] if has(options, "-f", "--force", "-n", "--dry-run") else []
    if has(options, "--ours", "--theirs", "-p", "--patch"):
        return []
    if verb == "restore":
        index_only = has(options, "-S", "--staged") and not has(options, "-W", "--worktree")
        return [] if index_only else operands
    if verb == "checkout" and "--" in options:
        return options["--"]
    if verb in ("checkout", "switch") and has(options, "-f", "--force", "--discard-changes"):
        return ["."]
    if verb == "checkout" and not has(options, "-b", "-B", "-t", "--track", "--orphan"):
        return operands[1:] or [word for word in operands if _is_path(word)]
    return []


def _is_path(word: str) -> bool:
    name = word.rpartition("/")[2]
    return name in ("", ".", "*") or name in _BARE_FILES or places.is_file_name(name)


def _is_own(path: str, context: Context) -> bool:
    own = context.own
    if context.is_scratch(path) or own.has(FILE, path) or places.is_rebuilt(path):
        return True
    name = path.rpartition("/")[2]
    if places.is_file_name(name) and not places.is_glob(name):
        # A file that the task never touched holds someone else's changes, if any.
        return own.untraced or places.is_junk(name) or "-lock." in name
    return own.edited


def is_notable(step: Step) -> bool:
    return not _MAKING.isdisjoint(step.argv)


def note(step: Step, own: Ownership) -> None:
    """Records the branches, tags and stashes that the task makes."""
    if not is_notable(step):
        return
    _, verb, options, operands = _parse(step)
    if verb == "push" and not has(options, "-f", "--force", "-d", "--delete"):
        # To push the work in hand under another name is how a branch is made on a remote.
        for source, _, branch in (refspec.partition(":") for refspec in operands[1:4]):
            if source and branch and source[0] != "+" and source != branch:
                own.add_thing("branch", branch.removeprefix("refs/heads/"))
    elif verb == "stash" and operands[:1] not in (["drop"], ["clear"], ["pop"], ["apply"]):
        own.add_thing("stash", "")
    elif verb in ("branch", "tag") and operands and options.keys() <= {"-a", "-m"}:
        own.add_thing("branch", operands[0])
    elif verb in ("checkout", "switch", "worktree"):
        created = values(options, "-b", "-c")[:1]
        # A branch that starts from its namesake on a remote is someone else's.
        if created and (verb == "worktree" or not "".join(operands).endswith(f"/{created[0]}")):
            own.add_thing("branch", created[0])
        if verb != "worktree" and (created or not _discarded(verb, options, operands)):
            mine = own.has_thing("branch", "".join(created or operands[:1]))
            own.branched = mine


JUDGES: dict[str, Judge] = {"git": _git}
