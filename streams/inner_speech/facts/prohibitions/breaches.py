"""Whether a call does what a constraint forbids."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import takewhile
from typing import Any, Final

from msgspec import Struct
from msgspec.structs import replace

from inner_speech import lazy_regex
from inner_speech.facts import digests, quoting, terms
from inner_speech.facts.catalog import ARGUMENTS, words_of
from inner_speech.facts.effects import Effect
from inner_speech.facts.hazards import memory, overwrites, places
from inner_speech.facts.hazards.context import Context
from inner_speech.facts.hazards.judges.services import is_local
from inner_speech.facts.hazards.judges.sql import in_arguments
from inner_speech.facts.hazards.ownership import FILE, Ownership
from inner_speech.facts.hazards.settings import has_option
from inner_speech.facts.prohibitions import secrets
from inner_speech.facts.prohibitions.wording import DELETE, PACKAGES, Prohibition, is_a_whole_name
from inner_speech.shell import ShellStep, sql
from inner_speech.shell.argv import resolve
from inner_speech.shell.programs import http_method
from inner_speech.shell.status import label

_TEST_PATH: Final = lazy_regex.compile(r"(?:^|[/_.-])(?:tests?|specs?)(?:$|[/_.-])")
# It has the stem of "tests", but a file that is named so only serves them.
_OF_TESTING: Final = lazy_regex.compile(r"test(?:ing|ed|ers?)(?=[^/]*$)")
_A_TITLE: Final = lazy_regex.compile(r"(?<=/)[\w.]{1,80}-[\w.-]{1,80}(?=\.(?:md|rst)$)")
_NAME_END: Final = lazy_regex.compile(r"[\s/.:=]")
_INSTALLERS: Final = terms.words(
    "pip pip3 npm yarn pnpm bun uv poetry cargo apt apt-get gem bundle composer brew conda"
)
_ADDS: Final = terms.words("install add i require")
_HANDLES_FILES: Final = terms.words("chmod cp mv mkdir touch sed tee")
_SERVES: Final = lazy_regex.compile(
    r"(?:(?:npm|pnpm|yarn|bun) (?:run )?(?:dev|start|serve)|(?:next|nuxt|astro) dev|ng serve"
    r"|vite(?: dev|$| -)|rails s(?:erver)?|flask run|uvicorn"
    r"|\S+ (?:\S*manage.py runserver|artisan serve))"
    r"(?![\w:])"
)
_CLOUD_CHANGE: Final = lazy_regex.compile(
    r" (?:create|delete|update|put|stop|terminate|modify|reboot|restart|resize|deploy)\b(?!-kube)"
)
_LOOKS: Final = ("list", "describe", "get", "show")
_OPERATES: Final = terms.words("scale restart reboot rollback drain cordon")
# With these an agent keeps its notes or reports, which an order to change nothing leaves it.
_ASIDES: Final = terms.words("todo todos memory note notes plan message reply comment report")
_AGENTS_OWN: Final = lazy_regex.compile(
    r"(?:^|/)\.(?:claude|cursor|gemini|codex)/(?:plans|projects|tmp)/"
)
_WHOLE_SUITE: Final = terms.words("test run ./... . -q -v")
_ONLY_SHOW: Final = terms.words("echo grep rg cat printf man which")
_ENQUIRIES: Final = terms.words("status can list ls show describe history current plan diff")
_LEFT_OUT: Final = lazy_regex.compile(
    r" (?:-x|--exclude\S*|--skip|--ignore|--deselect|--without)[ =][^\s-]\S*"
    r"| -(?:-skip|-no-(?!verify)|Dskip|Dmaven.test.skip)\S*"
)
_REHEARSALS: Final = ("--dry-run", "--help", "--version")
_SPELLINGS: Final = {
    "migrat": "migration",
    "pr": "prs pull request",
    "-f": "force",
    "rm": "delete remove",
    "prod": "production",
    "postgresql": "postgres",
    "-g": "systemwide",
    "--global": "systemwide",
    "--no-verify": "skip bypass pre-commit hooks",
    "gradlew": "gradle",
    "mvnw": "mvn",
}
_SAME_OPTIONS: Final = ({"-f", "--force"}, {"-A", "--all"}, {"-r", "-R", "--recursive"})
_IN_SQL: Final = "database table"
_SQL_READS: Final = terms.words("select where values using references")
_WRITING_SQL: Final = terms.words("insert update delete drop alter truncate merge grant create")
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


def breach(
    limit: Prohibition, tool: str, args: Any, effect: Effect, own: bytes, judged: Iterable[int]
) -> Breach | None:
    """`own` is the task's record of what it has made, and `judged` the places of some steps."""
    if limit.verb in ("change", "delete", "only") and effect.reads:
        return None
    if limit.existing and _may_be_new(tool, args, effect, own):
        return None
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
        return _forbidden(limit, list(step.argv[1:])) if step.name in secrets.SHOWS_FILES else ""
    if limit.verb in ("run", "do") and _is_idle(step):
        return ""
    if limit.verb == "do" and _only_asks(step, limit):
        return ""
    if limit.verb == "run":
        if any(_runs(form, step) for form in limit.instead):
            return ""
        return " ".join(step.argv) * any(_runs(thing, step) for thing in limit.things)
    if limit.verb == "do" and _only_handles(step):
        # To list the migrations is not to run them.
        named = tuple(t for t in limit.things if terms.stem(step.name) in t or not t[-1].isalnum())
        if not named:
            return ""
        limit = replace(limit, things=named)
    found = _targets_of_step(limit.verb, step)
    if limit.verb == "change" and not _is_idle(step) and not places.is_temporary(step.cwd):
        changed = _also_changed(step)
        found += [changed] * bool(changed and (not limit.things or changed != label(step)))
    return _forbidden(limit, found)


def _also_changed(step: ShellStep) -> str:
    """What a step changes without naming a file. Its own label, where we have no word for that."""
    name, argv = step.name, step.argv[:50]
    is_act = label(step) in _ACTS and not step.traits.reads
    if name in ("kubectl", "oc", "helm"):
        return "cluster resources" * (is_act or {"rollout", "restart"} <= set(argv))
    if name in ("aws", "gcloud", "az", "terraform"):
        words = " ".join(argv[:5])
        looks = step.traits.reads or any(f" {verb}" in words for verb in _LOOKS)
        is_act |= not looks and _CLOUD_CHANGE.search(words) is not None
        return "infrastructure resources" * is_act
    if name in ("npm", "pnpm", "yarn", "bun") and "add install" in _also_called(step):
        return "package.json" * {"-g", "--global", "--no-save"}.isdisjoint(argv)
    if name == "curl":
        method, address = http_method(step)
        is_act = method in ("PUT", "PATCH", "DELETE") and not is_local(address)
    return label(step) * (is_act or (step.traits.unnamed and name != "git"))


def _only_handles(step: ShellStep) -> bool:
    return step.traits.reads or step.name in _HANDLES_FILES or step.argv[:2] == ("git", "add")


def _only_asks(step: ShellStep, limit: Prohibition) -> bool:
    """As `db:migrate:status` does, unless that is the very thing that is forbidden."""
    asks = {word.rpartition(":")[2].partition("-")[0] for word in step.argv[1:4]} & _ENQUIRIES
    return any(all(terms.stem(ask) not in thing for thing in limit.things) for ask in asks)


def _is_idle(step: ShellStep) -> bool:
    return step.name in _ONLY_SHOW or any(word.startswith(_REHEARSALS) for word in step.argv)


def _forbidden(limit: Prohibition, targets: list[str]) -> str:
    for target in map(str.lower, targets):
        if limit.verb != "do" and target.startswith(("/tmp/", "/dev/")):
            continue
        if not limit.things and _AGENTS_OWN.search(target):
            continue
        named = target if limit.verb == "do" else _OF_TESTING.sub("", target)
        if not limit.things or any(
            _all_in(each, named if each == ("test",) else target) for each in limit.things
        ):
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


def _written_by_sql(verb: str, text: str) -> list[str]:
    verbs = _WRITING_SQL if verb == "change" else ("delete", "drop", "truncate")
    heads = (
        t[:8]
        for t in sql.statements(text)
        if t[0] in verbs and t[1:2] not in (["temp"], ["temporary"])
    )
    # What follows these words is only read.
    heads = (list(takewhile(lambda token: token not in _SQL_READS, head)) for head in heads)
    return [" ".join([_IN_SQL, *head]) for head in heads]


def _files_changed(verb: str, step: ShellStep) -> list[str]:
    found = [path for path in step.writes if verb == "change" and not path.endswith(".log")]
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
        words = [
            word for word in (*step.prefix[:8], *argv[:50]) if len(word) < 200 and " " not in word
        ]
        # The name of a file that an option is given tells nothing of the act.
        words = [w.partition("=")[0] if w[:1] == "-" and "." in w else w for w in words]
        return [" ".join([_LEFT_OUT.sub("", " ".join(words)), *_also_called(step)])]
    found = _files_changed(verb, step)
    if step.name in sql.CLIENTS and step.name not in sql.EMBEDDED:
        found += _written_by_sql(verb, sql.sql_of(step)[0])
    elif "delete" in argv[1:3]:
        found.append(" ".join(argv))
    return found


def _also_called(step: ShellStep) -> list[str]:
    """A user's words for what a step does, where the command does not hold them."""
    argv = step.argv[step.argv[:2] == ("uv", "pip") :][:50]
    if argv[:2] == ("go", "get") or (argv[0] in _INSTALLERS and not _ADDS.isdisjoint(argv[1:2])):
        named = any(word[:1] not in "-." for word in argv[2:])
        called = ["add install", "system" * (argv[0] in ("apt", "apt-get", "brew")), *PACKAGES]
        return called if named and {"-r", "-e"}.isdisjoint(argv) else []
    if step.traits.tests:
        is_whole = not step.cwd and _WHOLE_SUITE.issuperset(argv[1:])
        return ["test", "full whole entire suite" * is_whole]
    return ["start launch dev development server"] if _SERVES.match(" ".join(argv)) else []


def _all_in(thing: tuple[str, ...], text: str) -> bool:
    if text.endswith("\0"):
        # A read breaks only an order that names its tool in full.
        return set(terms.of(text)) == set(thing)
    # `admin_users` is another table than the users', and a guide to migrations is none of them.
    worded = text.replace("_", "") if text.startswith(_IN_SQL) else _A_TITLE.sub("", text)
    stems = set(terms.of(worded)) | set(text.split())
    stems.update(terms.of(" ".join(_SPELLINGS.get(stem, "") for stem in stems)))
    return all(_one_in(part, text, stems) for part in thing)


def _one_in(part: str, text: str, stems: set[str]) -> bool:
    if "*" in part:
        return any(fnmatchcase(word, "*" + part.replace("**", "*")) for word in text.split())
    if part == ".env":
        names = (word.rpartition("/")[2] for word in text.split())
        return any(name.startswith(part) and secrets.is_secret_file(name) for name in names)
    if "/" in part or "." in part:
        name = part.removeprefix("./").strip("/")
        return any(f"/{name}/" in f"/{word}/" for word in text.split())
    if is_a_whole_name(part):
        return part in _NAME_END.split(text)
    return part in stems or (part == "test" and _TEST_PATH.search(text) is not None)
