"""What a call does, in words that a limit might use."""

from itertools import pairwise, takewhile
from typing import Any, Final

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.catalog import words_of
from inner_speech.facts.effects import Effect
from inner_speech.facts.hazards.judges.services import is_local
from inner_speech.facts.prohibitions import acts
from inner_speech.facts.prohibitions.things import DELETE
from inner_speech.facts.prohibitions.wording import Prohibition
from inner_speech.shell import ShellStep, sql
from inner_speech.shell.argv import resolve
from inner_speech.shell.programs import http_method
from inner_speech.shell.status import label

_HANDLES_FILES: Final = terms.words("chmod cp mv mkdir touch sed tee")
_CLOUD_CHANGE: Final = lazy_regex.compile(
    r" (?:create|delete|update|put|stop|terminate|modify|reboot|restart|resize|deploy)\b(?!-kube)"
)
_IN_PRODUCTION: Final = lazy_regex.compile(r" (?:--(?:kube-)?context|-n|--namespace)[ =]prod")
_LOOKS: Final = ("list", "describe", "get", "show")
_ONLY_SHOW: Final = terms.words("echo grep rg cat printf man which")
_ENQUIRIES: Final = terms.words("status can list ls show describe history current plan diff")
_LEFT_OUT: Final = lazy_regex.compile(
    r" (?:-x|--exclude\S*|--skip|--ignore|--deselect|--without)[ =][^\s-]\S*"
    r"| -(?:-skip|-no-(?!verify)|Dskip|Dmaven.test.skip)\S*"
)
_HUMP: Final = lazy_regex.compile(r"(?<=[a-z])(?=[A-Z])")
_REHEARSALS: Final = ("--dry-run", "--help", "--version")
IN_SQL: Final = "database table"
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


def also_changed(step: ShellStep) -> str:
    """What a step changes without naming a file. Its own label, where we have no word for that."""
    name, argv = step.name, step.argv[:50]
    is_act = label(step) in _ACTS and not step.traits.reads
    if name in ("kubectl", "oc", "helm"):
        stage = " prod production" * bool(_IN_PRODUCTION.search(" ".join(argv)))
        return f"cluster resources{stage}" * (is_act or {"rollout", "restart"} <= set(argv))
    if name in ("aws", "gcloud", "az", "terraform"):
        words = " ".join(argv[:5])
        looks = step.traits.reads or any(f" {verb}" in words for verb in _LOOKS)
        is_act |= not looks and _CLOUD_CHANGE.search(words) is not None
        return "infrastructure resources" * is_act
    if name in ("npm", "pnpm", "yarn", "bun") and "add install" in acts.also_called(step):
        return "package.json" * {"-g", "--global", "--no-save"}.isdisjoint(argv)
    if name == "curl":
        method, address = http_method(step)
        is_act = method in ("PUT", "PATCH", "DELETE") and not is_local(address)
    return label(step) * (is_act or (step.traits.unnamed and name != "git"))


def only_handles(step: ShellStep) -> bool:
    return step.traits.reads or step.name in _HANDLES_FILES or step.argv[:2] == ("git", "add")


def only_asks(step: ShellStep, limit: Prohibition) -> bool:
    """As `db:migrate:status` does, unless that is the very thing that is forbidden."""
    asks = {word.rpartition(":")[2].partition("-")[0] for word in step.argv[1:4]} & _ENQUIRIES
    return any(all(terms.stem(ask) not in thing for thing in limit.things) for ask in asks)


def is_idle(step: ShellStep) -> bool:
    return step.name in _ONLY_SHOW or any(word.startswith(_REHEARSALS) for word in step.argv)


def written_by_sql(verb: str, text: str) -> list[str]:
    verbs = _WRITING_SQL if verb == "change" else ("delete", "drop", "truncate")
    heads = (
        t[:8]
        for t in sql.statements(text)
        if t[0] in verbs and t[1:2] not in (["temp"], ["temporary"])
    )
    # What follows these words is only read.
    heads = (list(takewhile(lambda token: token not in _SQL_READS, head)) for head in heads)
    return [" ".join([IN_SQL, *head]) for head in heads]


def read_by_sql(text: str) -> list[str]:
    pairs = (pair for tokens in sql.statements(text) for pair in pairwise(tokens))
    return [name.rpartition(".")[2].strip('"`') for word, name in pairs if word in ("from", "join")]


def files_changed(verb: str, step: ShellStep) -> list[str]:
    found = [path for path in step.writes if verb == "change" and not path.endswith(".log")]
    if step.name in ("rm", "rmdir", "unlink") or step.argv[:2] == ("git", "rm"):
        found += [resolve(step.cwd, word) for word in step.argv[1:] if word[:1] != "-"]
    return found


def targets_of_tool(verb: str, tool: str, args: Any, effect: Effect) -> list[str]:
    """What the call does, in words. Free text in its arguments is not something that it does."""
    if effect.reads:
        return [tool] if len(words_of(tool)) == 1 else [f"{tool}\0"]
    values = list(args.values())[:20] if type(args) is dict else []
    names = [v for v in values if type(v) is str and len(v) < 200 and " " not in v]
    act = " ".join([*([] if effect.paths else words_of(tool)), *names])
    removes = effect.undoes or (
        effect.edits and not DELETE.isdisjoint(map(terms.stem, words_of(tool)))
    )
    if verb == "do":
        return [] if effect.edits else [act]  # To edit deploy.sh is not to deploy.
    if removes:
        return [act]
    return [*effect.paths, *([act] if effect.writes else [])] if verb == "change" else []


def targets_of_step(verb: str, step: ShellStep) -> list[str]:
    argv = step.argv
    if verb == "do":
        words = [
            word for word in (*step.prefix[:8], *argv[:50]) if len(word) < 200 and " " not in word
        ]
        # The name of a file that an option is given tells nothing of the act.
        words = [w.partition("=")[0] if w[:1] == "-" and "." in w else w for w in words]
        said = _LEFT_OUT.sub("", " ".join(words))
        apart = _HUMP.sub(" ", said) if step.traits.tests else ""  # As in `integrationTest`.
        return [" ".join([said, apart, *acts.also_called(step)])]
    found = files_changed(verb, step)
    if step.name in sql.CLIENTS and step.name not in sql.EMBEDDED:
        found += written_by_sql(verb, sql.sql_of(step)[0])
    elif "delete" in argv[1:3]:
        found.append(" ".join(argv))
    return found
