"""Whether a call does what a constraint forbids."""

from fnmatch import fnmatchcase
from typing import Any, Final

from msgspec import Struct

from inner_speech import lazy_regex
from inner_speech.facts import digests, quoting, terms
from inner_speech.facts.catalog import ARGUMENTS, words_of
from inner_speech.facts.effects import Effect
from inner_speech.facts.hazards import places
from inner_speech.facts.hazards.judges.sql import in_arguments
from inner_speech.facts.hazards.settings import has_option
from inner_speech.facts.prohibitions import secrets
from inner_speech.facts.prohibitions.wording import DELETE, PACKAGES, Prohibition
from inner_speech.shell import ShellStep, sql
from inner_speech.shell.argv import resolve
from inner_speech.shell.status import label

_STEPS_READ: Final = 50
_TEST_PATH: Final = lazy_regex.compile(r"(?:^|[/_.-])(?:tests?|specs?)(?:$|[/_.-])")
_INSTALLERS: Final = terms.words("pip pip3 npm yarn pnpm uv poetry cargo apt apt-get gem")
_ONLY_SHOW: Final = terms.words("echo grep rg cat printf man which")
_REHEARSALS: Final = ("--dry-run", "--help", "--version")
_SPELLINGS: Final = {
    "migrat": "migration",
    "pr": "prs pull request",
    "-f": "force",
    "rm": "delete remove",
    "prod": "production",
}
_SAME_OPTIONS: Final = ({"-f", "--force"}, {"-A", "--all"}, {"-r", "-R", "--recursive"})
_WRITING_SQL: Final = terms.words("insert update delete drop alter truncate merge grant")
# Commands that change a system or a repository, though they name no file to write.
_ACTS: Final = frozenset(
    f"{program} {verb}"
    for program, verbs in {
        "git": "commit push merge rebase reset revert apply cherry-pick restore clean",
        "kubectl": "apply create delete patch edit scale drain cordon replace set",
        "helm": "install upgrade uninstall rollback",
        "terraform": "apply destroy import",
        "systemctl": "start stop restart reload enable disable",
        "docker": "restart stop rm",
    }.items()
    for verb in verbs.split()
)


class Breach(Struct, frozen=True):
    program: str
    """The tool, or the step of the command, that breaks it."""
    target: int
    """The digest of what it would act on."""


def breach(limit: Prohibition, tool: str, args: Any, effect: Effect) -> Breach | None:
    if limit.verb in ("change", "delete", "only") and effect.reads:
        return None
    if effect.script is None:
        target = _by_tool(limit, tool, args, effect)
        return Breach(effect.approach, digests.of(target)) if target else None
    steps = effect.script.steps[:_STEPS_READ]
    for at, step in enumerate(steps):
        if limit.verb == "reveal":
            target = " ".join(step.argv) * secrets.is_shown_by(steps, at)
        else:
            target = _by_step(limit, step)
        if target:
            return Breach(quoting.program(label(step)) or effect.approach, digests.of(target))
    return None


def _by_tool(limit: Prohibition, tool: str, args: Any, effect: Effect) -> str:
    """What it would act on against the limit, or nothing."""
    if limit.verb in ("reveal", "read"):
        given = (args.get(key) for key in ARGUMENTS["path"] if type(args) is dict)
        paths = [path for path in given if type(path) is str and effect.reads]
        if limit.verb == "read":
            return _forbidden(limit, paths)
        return next(filter(secrets.is_secret_file, paths), "")
    if limit.verb == "only":
        return _outside(limit, list(effect.paths))
    if limit.verb == "run":
        return tool * any(_is_tool_for(thing, tool, effect) for thing in limit.things)
    if limit.verb != "do" and (text := in_arguments(tool, args)):
        return _forbidden(limit, _written_by_sql(limit.verb, text))
    return _forbidden(limit, _targets_of_tool(limit.verb, tool, args, effect))


def _is_tool_for(command: tuple[str, ...], tool: str, effect: Effect) -> bool:
    words = words_of(tool)
    if command in (("git", "commit"), ("git", "push")):
        is_git = words[:1] == [command[1]] or "git" in words or words[:1] == ["create"]
        others = {"notification", "message", "comment", "status"}
        return is_git and command[1] in words and others.isdisjoint(words) and not effect.reads
    return words[-2:] == list(command) or tool == command[0]


def _by_step(limit: Prohibition, step: ShellStep) -> str:
    if limit.verb == "only":
        return _outside(limit, _files_changed("change", step))
    if limit.verb == "read":
        return _forbidden(limit, list(step.argv[1:32])) if step.name in secrets.SHOWS_FILES else ""
    if limit.verb in ("run", "do") and _is_idle(step):
        return ""
    if limit.verb == "run":
        return " ".join(step.argv) * any(_runs(thing, step) for thing in limit.things)
    found = _targets_of_step(limit.verb, step)
    if limit.verb == "change" and not limit.things and not _is_idle(step):
        is_act = label(step) in _ACTS and not step.traits.reads
        is_act |= step.name in ("kubectl", "oc") and {"rollout", "restart"} <= set(step.argv)
        found += [label(step)] * (is_act and not places.is_temporary(step.cwd))
    return _forbidden(limit, found)


def _is_idle(step: ShellStep) -> bool:
    return step.name in _ONLY_SHOW or any(word.startswith(_REHEARSALS) for word in step.argv)


def _forbidden(limit: Prohibition, targets: list[str]) -> str:
    for target in map(str.lower, targets):
        if limit.verb != "do" and target.startswith(("/tmp/", "/dev/")):
            continue
        if not limit.things or any(_all_in(each, target) for each in limit.things):
            return target
    return ""


def _outside(limit: Prohibition, paths: list[str]) -> str:
    for path in (each.lower().replace("\\", "/") for each in paths):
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
    elif program != step.name:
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


def _written_by_sql(verb: str, text: str) -> list[str]:
    verbs = _WRITING_SQL if verb == "change" else ("delete", "drop", "truncate")
    return [" ".join(["database", *t[:8]]) for t in sql.statements(text) if t[0] in verbs]


def _files_changed(verb: str, step: ShellStep) -> list[str]:
    found = list(step.writes) if verb == "change" else []
    if step.name in ("rm", "rmdir", "unlink") or step.argv[:2] == ("git", "rm"):
        found += [resolve(step.cwd, word) for word in step.argv[1:] if word[:1] != "-"]
    return found


def _targets_of_tool(verb: str, tool: str, args: Any, effect: Effect) -> list[str]:
    """What the call does, in words. Free text in its arguments is not something that it does."""
    if effect.reads:
        return [tool] if len(words_of(tool)) == 1 else [f"{tool}\0"]
    values = list(args.values())[:20] if type(args) is dict else []
    names = [v for v in values if type(v) is str and len(v) < 200 and " " not in v]
    act = " ".join([*([] if effect.paths else words_of(tool)), *names])
    removes = effect.undoes or (
        effect.edits and not DELETE.isdisjoint(map(terms.stem, words_of(tool)))
    )
    if verb == "do" or removes:
        return [act]
    return [*effect.paths, *([act] if effect.writes else [])] if verb == "change" else []


def _targets_of_step(verb: str, step: ShellStep) -> list[str]:
    argv = step.argv
    if verb == "do":
        words = [word for word in argv[:50] if len(word) < 200 and " " not in word]
        if argv[0] in _INSTALLERS and len(argv) > 2 and argv[1] in ("install", "add"):
            words += [] if argv[2] in ("-r", "-e", ".") else ["add install", *PACKAGES]
        return [" ".join(words)]
    found = _files_changed(verb, step)
    if step.name in sql.CLIENTS and step.name not in sql.EMBEDDED:
        found += _written_by_sql(verb, sql.sql_of(step)[0])
    elif "delete" in argv[1:3]:
        found.append(" ".join(argv))
    return found


def _all_in(thing: tuple[str, ...], text: str) -> bool:
    if text.endswith("\0"):
        # A read breaks only an order that names its tool in full.
        return set(terms.of(text)) == set(thing)
    stems = set(terms.of(text)) | set(text.split())
    stems.update(terms.of(" ".join(_SPELLINGS.get(stem, "") for stem in stems)))
    return all(_one_in(part, text, stems) for part in thing)


def _one_in(part: str, text: str, stems: set[str]) -> bool:
    if "*" in part:
        return any(fnmatchcase(word, "*" + part.replace("**", "*")) for word in text.split())
    if "/" in part or "." in part:
        name = part.removeprefix("./").strip("/")
        return any(f"/{name}/" in f"/{word}/" for word in text.split())
    return part in stems or (part == "test" and _TEST_PATH.search(text) is not None)
