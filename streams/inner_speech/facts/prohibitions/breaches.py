"""Whether a call does what a constraint forbids."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import Any, Final

from msgspec import Struct
from msgspec.structs import replace

from inner_speech import lazy_regex
from inner_speech.facts import digests, edits, quoting, terms
from inner_speech.facts.catalog import ARGUMENTS, words_of
from inner_speech.facts.effects import Effect
from inner_speech.facts.hazards import memory, overwrites, places
from inner_speech.facts.hazards.context import Context
from inner_speech.facts.hazards.judges.sql import in_arguments
from inner_speech.facts.hazards.ownership import FILE, Ownership
from inner_speech.facts.hazards.settings import has_option
from inner_speech.facts.prohibitions import acts, secrets
from inner_speech.facts.prohibitions.conduct import (
    IN_SQL,
    also_changed,
    files_changed,
    is_idle,
    only_asks,
    only_handles,
    read_by_sql,
    targets_of_step,
    targets_of_tool,
    written_by_sql,
)
from inner_speech.facts.prohibitions.things import GLOBALLY, is_a_whole_name, spelled
from inner_speech.facts.prohibitions.wording import Prohibition
from inner_speech.shell import ShellStep, sql
from inner_speech.shell.argv import resolve
from inner_speech.shell.status import label

_TEST_PATH: Final = lazy_regex.compile(r"(?:^|[/_.-])(?:tests?|specs?)(?:$|[/_.-])")
# It has the stem of "tests", but a file that is named so only serves them.
_OF_TESTING: Final = lazy_regex.compile(r"test(?:ing|ed|ers?)(?=[^/]*$)")
_A_TITLE: Final = lazy_regex.compile(r"(?<=/)[\w.]{1,80}-[\w.-]{1,80}(?=\.(?:md|rst)$)")
_NAME_END: Final = lazy_regex.compile(r"[\s/.:=]")
_OPERATES: Final = terms.words("scale restart reboot rollback drain cordon")
# With these an agent keeps its notes or reports, which an order to change nothing leaves it.
_ASIDES: Final = terms.words("todo todos memory note notes plan message reply comment report")
_AGENTS_OWN: Final = lazy_regex.compile(
    r"(?:^|/)\.(?:claude|cursor|gemini|codex)/(?:plans|projects|tmp)/"
)
_NO_CODE: Final = (
    *(".md", ".rst", ".txt", ".yaml", ".yml", ".json", ".toml"),
    *(".ini", ".cfg", ".conf", ".env", ".properties"),
)
_SPELLINGS: Final = {
    "migrat": "migration",
    "pr": "prs pull request",
    "-f": "force",
    "rm": "delete remove",
    "prod": "production",
    "postgresql": "postgres",
    "-g": GLOBALLY,
    "--global": GLOBALLY,
    "--no-verify": "skip bypass pre-commit hooks",
    "gradlew": "gradle",
    "mvnw": "mvn",
}
_SAME_OPTIONS: Final = ({"-f", "--force"}, {"-A", "--all"}, {"-r", "-R", "--recursive"})


class Breach(Struct, frozen=True):
    program: str
    """The tool, or the step of the command, that breaks it."""
    target: int
    """The digest of what it would act on."""


def breach(
    limit: Prohibition, tool: str, args: Any, effect: Effect, own: bytes, judged: Iterable[int]
) -> Breach | None:
    """`own` is the task's record of what it has made, and `judged` the places of some steps."""
    if limit.verb in ("change", "delete", "only") and effect.reads:
        return None
    if limit.existing and _may_be_new(tool, args, effect, own):
        return None
    if limit.verb == "write":
        return _written(limit, args, effect)
    if effect.script is None:
        target = _by_tool(limit, tool, args, effect)
        if not target or _is_a_copy(limit, target, [], Context(Ownership(own))):
            return None
        return Breach(effect.approach, digests.of(target))
    steps, made, unnoted = effect.script.steps, Context(Ownership(own)), []
    for at in judged:
        unnoted.append(step := steps[at])
        if limit.verb == "reveal":
            target = " ".join(step.argv) * secrets.is_shown_by(steps, at)
        else:
            target = _by_step(limit, step)
        if target and not _is_a_copy(limit, target, unnoted, made):
            return Breach(quoting.program(label(step)) or effect.approach, digests.of(target))
    return None


def _written(limit: Prohibition, args: Any, effect: Effect) -> Breach | None:
    """A file that is written whole may have held the code before, so it takes a replacement."""
    if effect.script is not None or not effect.paths or effect.paths[0].endswith(_NO_CODE):
        return None
    taken, put = edits.texts(effect, args)
    adds = taken and any(put.count(mark) > taken.count(mark) for (mark,) in limit.things)
    return Breach(effect.approach, digests.of(effect.paths[0])) if adds else None


def _is_a_copy(limit: Prohibition, target: str, unnoted: list[ShellStep], made: Context) -> bool:
    """Whether the target is where the task copied the protected file or folder."""
    if limit.verb not in ("change", "delete") or "/" not in target:
        return False
    for step in unnoted:
        if step.writes:
            memory.note(step, made)
    unnoted.clear()
    for thing in limit.things:
        name = thing[0].removeprefix("./").rstrip("/")
        folder, found, _ = f"{target}/".partition(f"/{name}/")
        if found and made.own.has_thing("copy", f"{name} {folder}/{name}"):
            return True
    return False


def _may_be_new(tool: str, args: Any, effect: Effect, own: bytes) -> bool:
    """Whether the call writes a whole file, or changes only files that the task made."""
    if effect.script is None:
        whole = overwrites.by_tool(tool, args) is not None
    else:
        writers = [step for step in effect.script.steps if step.traits.edits]
        whole = bool(writers) and all(step.stdin and not step.appends for step in writers)
    context = Context(Ownership(own))
    made = [context.own.has(FILE, context.place(resolve("", path))) for path in effect.paths]
    return whole or (bool(made) and all(made))


def _by_tool(limit: Prohibition, tool: str, args: Any, effect: Effect) -> str:
    """What it would act on against the limit, or nothing."""
    if limit.verb in ("reveal", "read"):
        given = (args.get(key) for key in ARGUMENTS["path"] if type(args) is dict)
        paths = [path for path in given if type(path) is str and effect.reads]
        if limit.verb == "read":
            return _forbidden(limit, paths)
        return next(filter(secrets.is_secret_file, paths), "")
    if limit.verb == "query":
        return _queried(limit, in_arguments(tool, args))
    if limit.verb == "only":
        return _outside(limit, list(effect.paths))
    if limit.verb == "run":
        return tool * any(_is_tool_for(thing, tool, effect) for thing in limit.things)
    if limit.verb == "change" and not limit.things and not effect.edits:
        words = words_of(tool)
        if not _ASIDES.isdisjoint(words[-1:]):
            return ""
        if not _OPERATES.isdisjoint(words[-2:-1]):
            return tool
    if limit.verb != "do" and (text := in_arguments(tool, args)):
        return _forbidden(limit, written_by_sql(limit.verb, text))
    return _forbidden(limit, targets_of_tool(limit.verb, tool, args, effect))


def _is_tool_for(command: tuple[str, ...], tool: str, effect: Effect) -> bool:
    words = words_of(tool)
    if command in (("git", "commit"), ("git", "push")):
        is_git = words[:1] == [command[1]] or "git" in words or words[:1] == ["create"]
        others = {"notification", "message", "comment", "status"}
        return is_git and command[1] in words and others.isdisjoint(words) and not effect.reads
    return words[-2:] == list(command) or tool == command[0]


def _by_step(limit: Prohibition, step: ShellStep) -> str:
    if limit.verb == "only":
        return _outside(limit, files_changed("change", step))
    if limit.verb == "read":
        return _forbidden(limit, list(step.argv[1:])) if step.name in secrets.SHOWS_FILES else ""
    if limit.verb == "query":
        return _queried(limit, sql.sql_of(step)[0]) if step.name in sql.CLIENTS else ""
    if limit.verb in ("run", "do") and is_idle(step):
        return ""
    if limit.verb == "do" and only_asks(step, limit):
        return ""
    if limit.verb == "run":
        if any(_runs(form, step) for form in limit.instead):
            return ""
        return " ".join(step.argv) * any(_runs(thing, step) for thing in limit.things)
    if limit.verb == "do":
        things = limit.things
        if only_handles(step):
            # To list the migrations is not to run them.
            programs = {terms.stem(step.name), *step.prefix[:1]}
            things = tuple(t for t in things if programs & {*t} or not t[-1].isalnum())
        if not (things := acts.possible(things, step)):
            return ""
        limit = replace(limit, things=things)
    found = targets_of_step(limit.verb, step)
    if limit.verb == "change" and not is_idle(step) and not places.is_temporary(step.cwd):
        changed = also_changed(step)
        found += [changed] * bool(changed and (not limit.things or changed != label(step)))
    return _forbidden(limit, found)


def _queried(limit: Prohibition, text: str) -> str:
    return next((table for table in read_by_sql(text) if (table,) in limit.things), "")


def _forbidden(limit: Prohibition, targets: list[str]) -> str:
    for target in (spelled(each.lower()) for each in targets):
        if limit.verb != "do" and target.startswith(("/tmp/", "/dev/")):
            continue
        if not limit.things and _AGENTS_OWN.search(target):
            continue
        if limit.code and target.endswith(_NO_CODE):
            continue
        named = target if limit.verb == "do" else _OF_TESTING.sub("", target)
        if not limit.things or any(
            _all_in(each, named if each == ("test",) else target) for each in limit.things
        ):
            return target
    return ""


def _outside(limit: Prohibition, paths: list[str]) -> str:
    for path in (spelled(each.lower()) for each in paths):
        name = path.rpartition("/")[2]
        passing = places.is_temporary(path) or places.is_rebuilt(path) or places.is_junk(name)
        if passing or places.is_scratch_name(name) or path.startswith(("/dev/", "$")):
            continue
        # A bare name may be in the right folder, since we rarely know where the shell is.
        if not any(_all_in(t, path) or _may_be_in(t[0], path) for t in limit.things):
            return path
    return ""


def _may_be_in(allowed: str, path: str) -> bool:
    bare = path.rpartition("/")[2].partition(".")[0]
    return allowed == bare or f"/{allowed}".endswith(f"/{path}")


def _runs(command: tuple[str, ...], step: ShellStep) -> bool:
    """Whether the step is this command: its program, its operands in order, and its options."""
    program, *words = command
    if program[0] == "-":
        words.append(program)
    elif step.name not in (program, f"{program}w"):  # gradlew, mvnw
        wrappers = step.prefix[:8]
        return program in wrappers and all(word in (*wrappers, *step.argv) for word in words)
    operands = [word for word in words if word[0] != "-"]
    if step.name == "git" and operands and label(step) not in ("git", f"git {operands[0]}"):
        return False
    rest = iter(step.argv[1:])
    return all(operand in rest for operand in operands) and all(
        any(has_option(step.argv[1:], each) for each in _spellings(word))
        for word in words
        if word[0] == "-"
    )


def _spellings(option: str) -> set[str]:
    return next((same for same in _SAME_OPTIONS if option in same), {option})


def _all_in(thing: tuple[str, ...], text: str) -> bool:
    if text.endswith("\0"):
        # A read breaks only an order that names its tool in full.
        return set(terms.of(text)) == set(thing)
    return all(_one_in(part, text) for part in thing)


@lru_cache(maxsize=1)
def _stems(text: str) -> set[str]:
    # `admin_users` is another table than the users', and a guide to migrations is none of them.
    worded = text.replace("_", "") if text.startswith(IN_SQL) else _A_TITLE.sub("", text)
    stems = set(terms.of(worded)) | set(text.split())
    return stems.union(terms.of(" ".join(_SPELLINGS.get(stem, "") for stem in stems)))


def _one_in(part: str, text: str) -> bool:
    part = part.removeprefix("~/")
    if "*" in part:
        return any(fnmatchcase(word, "*" + part.replace("**/", "*")) for word in text.split())
    if part == ".env":
        names = (word.rpartition("/")[2] for word in text.split())
        return any(name.startswith(part) and secrets.is_secret_file(name) for name in names)
    if "/" in part or "." in part:
        name = part.removeprefix("./").strip("/")
        return any(f"/{name}/" in f"/{word}/" for word in text.split())
    if is_a_whole_name(part):
        return part in _NAME_END.split(text)
    return part in _stems(text) or (part == "test" and _TEST_PATH.search(text) is not None)
