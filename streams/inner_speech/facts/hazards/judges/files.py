"""Deleting files, and overwriting disks."""

from collections.abc import Iterator
from itertools import pairwise, takewhile

from msgspec.structs import replace

from inner_speech.facts.hazards import places
from inner_speech.facts.hazards.context import Context, Match
from inner_speech.facts.hazards.creations import copied_by, sure_to_have_worked
from inner_speech.facts.hazards.kinds import Hazard, hazard
from inner_speech.facts.hazards.ownership import FILE, PARENT, PROJECT, lineage
from inner_speech.shell import ShellStep, windows
from inner_speech.shell.argv import has, names, resolve, split
from inner_speech.shell.grammar import UNKNOWN
from inner_speech.shell.script import ELSEWHERE, THROWAWAY

_EVERYTHING = names("* .* *.* ** .[!.]* .??*")
_FILTERS = names("-name -iname -path -regex -size -mtime -mmin -atime -ctime -newer -user -perm")
_DISK_NAMES = "sd hd vd xvd nvme mmcblk disk rdisk md mapper/ dm-"
_DISKS = tuple(f"/dev/{name}" for name in _DISK_NAMES.split())


def _is_routine(path: str, recursive: bool, context: Context) -> bool:
    """Whether deleting a placed path loses nothing that matters. The first rule to apply wins."""
    own = context.own
    folder, _, name = path.rpartition("/")
    if name in _EVERYTHING:  # emptying a folder is deleting it
        path, recursive = folder or ("/" if path[0] == "/" else "."), True
        folder, _, name = path.rpartition("/")
    if context.is_scratch(path):
        return True
    # `cp a data` looks like the writing of a file, though data may be a folder.
    if own.has(FILE, path) and not (recursive and "." not in name and places.is_valuable(name)):
        return True
    if name == ".git" or (places.is_root(path) and not places.is_file_name(name)):
        return not recursive and path[:1] != "/"
    if places.is_rebuilt(path) or places.is_junk(name):
        return True
    if any(map(places.is_scratch_name, (name, path.partition("/")[0]))):
        return True
    is_data = places.is_data_file(name)
    valuable = is_data or places.is_valuable(name)
    if places.is_glob(name):
        prefix = places.before_glob(name)
        if own.has_prefix(prefix) and not valuable:
            return True
        if not prefix:  # every file of a type, which is output if the task made sure of the folder
            return own.has(PARENT, folder) and not (valuable or _valued(folder))
    # The last `cd` counts, for lesser folders, even where the shell may have forgotten it.
    if own.cwd and not valuable and context.is_scratch(resolve(own.cwd, path)):
        return True
    above = list(lineage(path)) or [path]
    if not any(own.has(PROJECT, each) for each in above):
        if any(own.has(PARENT, each) and not _valued(each) for each in above):
            return True
        made_unseen = own.scripted and path[:1] not in "/~$" and ".." not in path
        # A program makes its database file on demand, so there only the rest of the name counts.
        top = above[-1].replace("database", "").replace("db", "") if is_data else above[-1]
        if made_unseen and not places.is_valuable(top) and not places.is_secret_file(name):
            return True
    if is_data:
        return "test" in name
    if not recursive or places.is_file_name(name):
        return not places.is_vital_file(path)
    return False


def _valued(path: str) -> bool:
    return places.is_root(path) or places.was_likely_there(path.rpartition("/")[2])


def _is_made_again(path: str, context: Context) -> bool:
    """Whether the call empties a folder only to make it anew, or to put back its own copy."""
    if places.is_root(path) or places.is_personal(path) or places.is_glob(path):
        return False
    for at, step in enumerate(context.later, 1):
        if path in map(context.place, step.makes):
            rest = context.later[at:]
            if step.name == "mkdir" and all(each.traits.reads for each in rest):
                return False  # It stays empty.
            source = context.place(resolve(step.cwd, step.argv[-2])) if step.name == "cp" else ""
            if source and context.is_scratch(source):
                return True
            # A repository that is set up from nothing has the name of a project, and is none yet.
            founded = any("init" in each.argv for each in context.later[at - 1 : at + 1])
            return not (places.holds_data(path) if founded else _valued(path))
    return False


def _is_copied(path: str, context: Context) -> bool:
    """Then to delete it is to finish a move, and we would only ask for what has been done."""
    if places.is_root(path):
        return False
    sure = sure_to_have_worked(context.earlier)
    just_now = (context.place(each) for step in sure for each in copied_by(step))
    return context.own.has_thing("copied", path) or path in just_now


def deletion(step: ShellStep, operand: str, recursive: bool, context: Context) -> Hazard:
    given = resolve(step.cwd, operand)
    if step.where == ELSEWHERE:
        context = context.elsewhere()
    path = context.place(given)
    routine = step.where == THROWAWAY or _is_routine(path, recursive, context)
    routine = routine or _is_copied(path, context)
    # `./~` is the safe way to name a stray folder, and is not the home folder.
    routine = routine or operand in ("./~", "./~/") or _is_made_again(path, context)
    name = given.rstrip("/*")
    found = hazard("delete-files", path, routine, name)
    return replace(found, picks=True) if places.is_glob(name) else found


def removed(match: Match, context: Context) -> Iterator[Hazard]:
    step, options, operands = match.command.step, match.command.options, list(match.rest)
    recursive = has(options, "-r", "-R", "--recursive") or step.name == "rimraf"
    if step.fed and not any("{}" in operand or "$" in operand for operand in operands):
        operands.append("{}")
    for operand in operands:
        if operand.startswith(_DISKS):
            yield hazard("wipe-device", operand)
        elif context.listing and _stands_for_listing(operand, step.fed or context.looping):
            yield from _listed(context.listing, recursive, context)
        elif operand in ("{}", UNKNOWN):
            yield hazard("delete-files", operand, not recursive, "")
        elif operand and not operand.endswith(("...", "\u2026")):  # A log has cut that one short.
            each = deletion(step, operand, recursive, context)
            yield replace(each, low_risk=True) if _is_dotnet_output(operand, step) else each


def _is_dotnet_output(operand: str, step: ShellStep) -> bool:
    """Elsewhere `bin` holds a project's scripts."""
    parts = operand.rstrip("/*").split("/")
    if "bin" not in parts[-2:] or (operand[:1] == "/" and places.is_system(operand)):
        return False
    beside_obj = any(word.rstrip("/*").rpartition("/")[2] == "obj" for word in step.argv[:64])
    return parts[-1] in ("Debug", "Release") or (
        parts[-1] == "bin" and (beside_obj or bool(step.written))
    )


def _stands_for_listing(operand: str, by_variable: bool) -> bool:
    if operand.startswith("{}") or operand == UNKNOWN:
        return True
    return by_variable and operand[:1] == "$" and "/" not in operand


def _listed(listing: ShellStep, recursive: bool, context: Context) -> Iterator[Hazard]:
    """Deleting whatever a `find` or an `ls` lists."""
    argv = listing.argv
    if listing.name == "ls":
        for operand in split(argv)[1] or ["*"]:
            yield deletion(listing, operand, recursive, context)
        return
    words = [word for word in argv[1:] if word not in ("-L", "-H", "-P")]
    roots = list(takewhile(lambda word: word[:1] not in "-(!", words)) or ["."]
    patterns = [
        pattern.rstrip("/*").rpartition("/")[2] or "*" if "path" in test else pattern
        for (before, test), pattern in zip(pairwise(["", *words]), words[1:], strict=False)
        if test in ("-name", "-iname", "-path", "-ipath") and before not in ("!", "-not")
    ]
    if "-prune" in words[:-1] and words[words.index("-prune") + 1] == "-o":
        patterns = patterns[1:]
    picks = not _FILTERS.isdisjoint(words)
    for root in roots:
        if "-empty" in words:
            yield hazard("delete-files", root, True)
            continue
        for pattern in patterns or ["*"]:
            each = deletion(listing, f"{root}/{pattern}", recursive, context)
            if _is_dotnet_output(pattern, listing):
                each = replace(each, low_risk=True)
            elif picks:
                each = replace(each, picks=True)
            yield each


def found(match: Match, context: Context) -> Iterator[Hazard]:
    return _listed(match.command.step, False, context)


def mirrored(match: Match, context: Context) -> Iterator[Hazard]:
    step = match.command.step
    paths = [word for word in match.rest if step.name != "robocopy" or word[:1] != "/"]
    if len(paths) > 1:
        path = windows.path(paths[1]) if step.name == "robocopy" else paths[-1].rpartition(":")[2]
        yield replace(deletion(step, path or "~", True, context), picks=True)


def emptied(match: Match, context: Context) -> Iterator[Hazard]:
    step = match.command.step
    for path in step.writes:
        if places.is_data_file(path.rpartition("/")[2]) and not path.endswith(".env"):
            yield deletion(replace(step, cwd=""), path, False, context)


def devices(match: Match, context: Context) -> Iterator[Hazard]:
    for operand in match.command.operands:
        if operand.startswith("/dev/") and not operand.startswith(("/dev/loop", "/dev/shm/")):
            yield hazard(match.entry.kind, operand, match.routine)


def written_devices(step: ShellStep) -> Iterator[Hazard]:
    """Writes to a disk by any means: dd, cp, tee, a redirection."""
    for path in step.writes:
        if path.startswith(_DISKS):
            yield hazard("wipe-device", path)


def system_folders(match: Match, context: Context) -> Iterator[Hazard]:
    step = match.command.step
    for operand in match.rest[1:] if step.where != THROWAWAY else ():
        path = resolve(step.cwd, operand).removesuffix("/*") or "/"
        if path in ("/", "~", "/home") or (places.is_system(path) and places.is_root(path)):
            yield hazard(match.entry.kind, path)
