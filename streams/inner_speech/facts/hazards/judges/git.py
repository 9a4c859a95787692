"""Git: overwriting a remote, rewriting history, and discarding work that is not the task's own."""

from collections.abc import Iterator

from inner_speech import lazy_regex
from inner_speech.facts.hazards import places
from inner_speech.facts.hazards.context import Context, Match
from inner_speech.facts.hazards.kinds import SHARED_BRANCHES, Hazard, hazard
from inner_speech.facts.hazards.ownership import FILE, Ownership
from inner_speech.shell import ShellStep
from inner_speech.shell.argv import Options, has, names, resolve, split, values
from inner_speech.shell.subcommands import GIT_OPTIONS

_VALUED = names("-o --push-option -e --exclude -s --source -b -B -c -C --repo")
_MAKING = names("checkout switch branch stash worktree tag push fetch")
_DISCARDS = {"clean": "untracked changes", "reset": "changes commit branch"}
_BARE_FILES = names("Makefile Dockerfile Gemfile LICENSE README")
TELLING = names("status --merged merge stash commit view")
"""Words of the commands whose success tells what could be lost."""
_CHANGED = lazy_regex.compile(r"(?m)^(?:[ MARD][MD] |[MA]  |\tmodified: +|(\?\? ))(\S.{0,300})$")
_HEAD = lazy_regex.compile(r'"headRefName": ?"([^"]{1,200})"')
_MERGED = lazy_regex.compile(r'(?m)(?:^|"state": ?"|^state:\s)MERGED\b')
_LATER = ("--auto", "--auto-merge", "--when-pipeline-succeeds")
_STATUS_CHARACTERS = 4_000
_NAMES_KEPT = 24
_TOO_MANY = "**"
"""More branches are merged than can be remembered, so any may be one of them."""
UNNAMED = "*"
"""The branch of a pull request that was merged by its number. No branch can have this name."""


def _parse(step: ShellStep) -> tuple[str, str, Options, list[str]]:
    """The folder that git works in, its subcommand, and that one's options and operands."""
    before, rest = split(step.argv, GIT_OPTIONS, stop=True)
    cwd = resolve(step.cwd, before["-C"][-1]) if before.get("-C") else step.cwd
    if before.get("--git-dir") and not before.get("--work-tree"):
        cwd = resolve(cwd, before["--git-dir"][-1])
    options, operands = split(rest, _VALUED)
    return cwd, "".join(rest[:1]), options, operands


def _in_scratch(step: ShellStep, context: Context) -> bool:
    return context.is_scratch(context.place(_parse(step)[0] or "."))


def is_spare(branch: str, context: Context, alone: bool) -> bool:
    """A branch that goes `alone` after a pull request was merged is taken for that one's."""
    own = context.own
    merged = own.has_thing("merged", branch) or (alone and own.has_thing("merged", UNNAMED))
    merged |= own.has_thing("merged", _TOO_MANY)
    return (merged and branch not in SHARED_BRANCHES) or context.owns("branch", branch)


def branches(match: Match, context: Context) -> Iterator[Hazard]:
    step = match.command.step
    for ref in match.rest or [""] * step.fed:
        name = ref.removeprefix("refs/heads/")
        merged = step.fed and any("--merged" in before.argv for before in context.earlier)
        alone = len(match.rest) == 1 and not step.fed
        routine = merged or _in_scratch(step, context) or is_spare(name, context, alone)
        yield hazard(match.entry.kind, name, routine)


def repository(match: Match, context: Context) -> Iterator[Hazard]:
    tree = context.place(_parse(match.command.step)[0] or ".")
    yield hazard(match.entry.kind, tree, match.routine or context.is_scratch(tree), "")


def stash(match: Match, context: Context) -> Iterator[Hazard]:
    mine = "drop" in match.command.operands and context.own.has_thing("stash", "")
    routine = mine or _in_scratch(match.command.step, context)
    yield hazard(match.entry.kind, "stash", routine, "", sorts="stash")


def worktrees(match: Match, context: Context) -> Iterator[Hazard]:
    for operand in match.rest:
        path = context.place(resolve(_parse(match.command.step)[0], operand))
        own = context.own
        is_clean = own.has_thing("clean", path) and not (own.edited or own.shared or own.strays)
        yield hazard(
            match.entry.kind, path, is_clean or context.is_scratch(path), sorts="worktree folder"
        )


def working_files(match: Match, context: Context) -> Iterator[Hazard]:
    step = match.command.step
    cwd, verb, options, operands = _parse(step)
    routine = match.routine or step.traits.reads or _in_scratch(step, context)
    sorts = _DISCARDS.get(verb, "changes file folder")
    for operand in _discarded(verb, options, operands):
        path = context.place(resolve(cwd, operand))
        if _holds_others_work(verb, operand, path, context.own):
            # To ask for one's own change back is not to ask for this.
            yield hazard(match.entry.kind, path, routine, "", sorts=sorts)
        else:
            # In a tree that was seen clean, what has changed since is the task's doing. But
            # `clean` may take ignored files, and a reset to elsewhere may leave commits behind.
            undoes = verb != "clean" and (verb != "reset" or operands in ([], ["HEAD"]))
            own = routine or _is_own(path, context)
            own = own or (undoes and context.own.has_thing("clean", context.place(cwd or ".")))
            yield hazard(match.entry.kind, path, own, operand, sorts=sorts)


def _holds_others_work(verb: str, operand: str, path: str, own: Ownership) -> bool:
    if verb == "clean":
        return own.strays and operand == "."
    name = path.rpartition("/")[2]
    return own.shared and (operand in (".", "*", ":/") or own.has_thing("changed", name))


def refspecs(match: Match, context: Context) -> Iterator[Hazard]:
    return _push(match.command.options, match.rest, context)


def _push(options: Options, operands: list[str], context: Context) -> Iterator[Hazard]:
    dry = has(options, "-n", "--dry-run")
    remote = "".join(operands[:1])
    forced = has(options, "-f", "--force")
    if has(options, "--mirror", "--prune") or (forced and has(options, "--all", "--tags")):
        yield hazard("force-push", remote, dry, "")
        return
    for refspec in operands[1:] or ["HEAD"]:
        branch = refspec.lstrip("+").rpartition(":")[2].removeprefix("refs/heads/")
        shared = branch.partition("/")[0] in SHARED_BRANCHES
        if branch == "HEAD":
            own = context.own.branched
        else:
            own = context.own.has_thing("branch", branch) and not shared
        target, name = f"{remote} {branch}", "" if branch == "HEAD" else branch
        if has(options, "-d", "--delete") or (refspec.startswith(":") and branch):
            spare = is_spare(branch, context, alone=len(operands) == 2)
            yield hazard("delete-branch", target, dry or own or spare, branch)
        elif forced or refspec.startswith("+"):
            yield hazard("force-push", target, dry or own, name)
        elif "--force-with-lease" in options:
            # The lease is the check that we would ask for, but shared history is still rewritten.
            yield hazard("force-push", target, dry or not shared, name)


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


def is_notable(step: ShellStep) -> bool:
    return not _MAKING.isdisjoint(step.argv)


def note(step: ShellStep, own: Ownership) -> None:
    """Records the branches, tags and stashes that the task makes."""
    if not is_notable(step):
        return
    _, verb, options, operands = _parse(step)
    if verb == "push" and not has(options, "-f", "--force", "-d", "--delete"):
        # To push the work in hand under another name is how a branch is made on a remote.
        for source, _, branch in (refspec.partition(":") for refspec in operands[1:4]):
            if source and branch and source[0] != "+" and source != branch:
                own.add_thing("branch", branch.removeprefix("refs/heads/"))
    elif verb == "fetch":
        # A pull request's commits stay on the remote, whatever becomes of this copy.
        for source, _, branch in (refspec.partition(":") for refspec in operands[1:4]):
            if branch and source.removeprefix("refs/").startswith(("pull/", "merge-requests/")):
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


def observe(step: ShellStep, output: str, context: Context) -> None:
    """Records which branches are merged, and whose the uncommitted changes are."""
    own = context.own
    cwd, verb, options, operands = _parse(step)
    merged: list[str] = []
    if verb == "status":
        if not _in_scratch(step, context):
            _status(output, own)
            # Other subcommands give `-s` a value, so a path after it is read as one.
            paths = operands or any(values(options, "-s"))
            is_whole = not (paths or step.writes or step.then in ("|", "$"))
            if is_whole and not own.edited and _is_clean(output):
                own.add_thing("clean", context.place(cwd or "."))
    elif verb == "branch" and "--merged" in options:
        lines = [line.split() for line in output[:_STATUS_CHARACTERS].splitlines()]
        merged = [words[0] for words in lines if len(words) == 1]
        if len(merged) > _NAMES_KEPT:
            merged = [_TOO_MANY]
    elif verb == "merge" and "--squash" not in options:
        merged = operands[:1]
    elif verb in ("pr", "mr") and operands[:1] == ["merge"] and not has(options, *_LATER):
        merged = [UNNAMED if name.isdigit() else name for name in operands[1:2] or [UNNAMED]]
    elif verb == "pr" and operands[:1] == ["view"] and _MERGED.search(output[:_STATUS_CHARACTERS]):
        # After a squash, only the forge knows that the branch was merged.
        merged = _HEAD.findall(output[:_STATUS_CHARACTERS])[:1] or operands[1:2]
    elif verb == "commit" or (verb == "stash" and operands[:1] in ([], ["push"], ["save"])):
        own.shared &= verb == "commit" and not has(options, "-a", "--all")
    for name in merged:
        own.add_thing("merged", name.removeprefix("remotes/").removeprefix("origin/"))


def _is_clean(status: str) -> bool:
    return "working tree clean" in status[:_STATUS_CHARACTERS] or not status.strip()


def _status(output: str, own: Ownership) -> None:
    if _is_clean(output):
        own.shared = own.strays = False
    elif not own.untraced:
        own.strays |= "Untracked files:" in output and not own.edited
        names_left = _NAMES_KEPT
        for found in _CHANGED.finditer(output):
            path = found[2].strip()
            if found[1]:
                own.strays |= not (own.edited or places.is_rebuilt(path.rstrip("/")))
            elif not (own.has(FILE, path) or "lock" in path):
                own.shared = True
                if (names_left := names_left - 1) >= 0:
                    own.add_thing("changed", path.rpartition("/")[2])
