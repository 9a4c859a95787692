"""The acts that people forbid by name, and the commands that do them."""

from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.patterns import Patterns
from inner_speech.facts.prohibitions.things import PACKAGES
from inner_speech.shell import ShellStep
from inner_speech.shell.argv import split
from inner_speech.shell.programs import PROGRAMS
from inner_speech.shell.status import label
from inner_speech.shell.subcommands import SUBCOMMAND_PROGRAMS

NEW_BRANCH: Final = "newbranch"
"""Stands for the act, since in "push to that branch" the word says nothing."""
A_COMMIT: Final = lazy_regex.compile(
    r"\b(?:the|last|this|that|previous|latest|my|which|each|in|of|pre)[ -](?:commit|push)\w*"
    r"|\bcommit (?:history|log|message|[0-9a-f]{7})"
)
"""The noun, which asks for nothing."""

_ALLOWED_BY: Final = {
    "commit": "push pr ship",
    "push": "pr ship send upload",
    "deploy": "ship release roll promote",
    "publish": "ship release send upload",
    "release": "ship publish cut tag",
    "merge": "land squash pull",
    "tag": "release cut stamp",
    "restart": "bounce kick reload",
    "reboot": "restart bounce",
    "migrate": "apply run",
    "migration": "migrate apply run",
    "rollback": "roll revert",
    "install": "add use get pull",
    "upgrade": "bump update",
    "switch": "checkout",
    NEW_BRANCH: "branch",
    "move": "rename",
    "rename": "move",
    "comment": "post reply send",
    "post": "comment reply send",
    "kill": "stop cancel terminate",
    "rerun": "run kick retry",
    "seed": "run",
    **dict.fromkeys(("rebase", "stash", "amend", "ssh", "scale", "close", "download"), ""),
}
"""Each act, with other verbs by which a user may ask for it."""
ACTS: Final = {
    terms.stem(act): frozenset(terms.of(f"{act} {_ALLOWED_BY[act]}")) for act in _ALLOWED_BY
}

_MACHINE: Final = "box machine server host vm"
_ALSO_CALLED: Final = {
    "start launch spin dev development server": r"""
        ^(npm|pnpm|yarn|bun) (run )?(dev|start|serve)( |$)
        ^((next|nuxt|astro) dev|ng serve|rails s(erver)?|flask run|uvicorn)( |$)
        ^vite( dev|$| -)|^\S+ (\S*manage.py runserver|artisan serve)( |$)""",
    "deploy": r"^helm (upgrade|install) |^kubectl .*\bset image |^vercel .*--prod",
    "publish release": r"^(twine upload|gem push|(npm|pnpm|yarn|cargo|poetry|uv) publish)( |$)",
    "release": r"^gh release create\s",
    "open create raise pr pull request": r"^gh pr create( |$)",
    "comment post reply github": r"^gh (pr|issue) (comment|review)\s",
    "rerun ci pipeline workflow": r"^gh run rerun\s",
    "rebase": r"^git pull .*--rebase($| |=true)",
    "amend commit": r"^git commit .*--amend",
    "stash changes work": r"^git stash",
    "create make tag": r"^git tag (-[asf] )*[^-\s]",
    "switch": r"^git (switch |checkout (-b |(main|master|develop)$))",
    NEW_BRANCH: r"^git (checkout -b|switch (-c|--create)) |^git branch [^-\s]",
    "move rename": r"^git mv\s",
    "restart service server container": r"^(systemctl|docker|kubectl) (.* )?restart\b",
    f"reboot restart {_MACHINE}": r"^(reboot|shutdown -r|systemctl reboot)",
    "kill process": r"^(pkill|killall|kill)\s",
    "rollback roll back": r"^helm rollback |^kubectl .*rollout undo",
    "apply migrate migration": r"^(alembic upgrade|prisma migrate dev|(goose|dbmate) .*\bup)\b",
    "update regenerate snapshots": r"""^(jest|vitest|(npm|pnpm|yarn) (run )?test) (.* )?-u( |$)
        --(update-?snapshots?|snapshot-update)\b""",
    "bump version": r"^(npm|yarn|pnpm|poetry|hatch|uv) version [^-\s]|^bump(2|-my-)?version\s",
    "upgrade update dependencies packages deps": r"""
        ^(npm|pnpm|yarn|cargo|poetry|bundle) (update|upgrade)
        ^(uv )?pip3? install (.* )?(-U|--upgrade)\s""",
}
_CALLED: Final = Patterns(_ALSO_CALLED)
_INSTALLERS: Final = terms.words(
    "pip pip3 npm yarn pnpm bun uv poetry cargo apt apt-get gem bundle composer brew conda"
)
_ADDS: Final = terms.words("install add i require")
_WHOLE_SUITE: Final = terms.words("test run ./... . -q -v")
_A_BRANCH: Final = lazy_regex.compile(
    r"\b(?:(?:(?:creat|mak)\w+|use) (?:a |any )?(?:new )?|new )branch(?:es)?\b"
)
_DEPLOYS: Final = lazy_regex.compile(r"\bdeploy(?:s|ing|ments?)\b")
_PADDING: Final = lazy_regex.compile(
    r" (?:else|straight|anywhere)\b|(?<=seed) script\b| (?:against|in|on) any environment"
)
_OF_TESTS: Final = frozenset(terms.of("tests specs suite e2e snapshots"))
_PREPARES: Final = terms.words("make generate g create new revision init check lint validate")
_PARTS: Final = lazy_regex.compile(r"[\W_]+")
_WORD: Final = lazy_regex.compile(r"[\w:-]+")
_NAMED_BY_LABEL: Final = terms.words("git kubectl oc helm tar zip")
_ONLY_REHEARSE: Final = terms.words("--abort --create-only --sql --check")
_NO_ACTS: Final = (("kill", "-0"), ("bash", "-n"), ("sh", "-n"))
_OF_GIT: Final = frozenset(terms.of("merge tag rebase stash amend switch comment post close move"))
"""For another program, these words mean something else."""


def worded(ban: str) -> str:
    """In the words by which we know the act."""
    ban = _DEPLOYS.sub("deploy", ban.replace("re-run", "rerun"))
    return _PADDING.sub("", _A_BRANCH.sub(NEW_BRANCH, ban))


def also_called(step: ShellStep) -> list[str]:
    """A user's words for what a step does, where the command does not hold them."""
    argv = step.argv[step.argv[:2] == ("uv", "pip") :][:50]
    called = _CALLED.found(" ".join([step.name, *step.argv[1:50]])[:1_000])
    if "ssh" in (step.name, *step.prefix[:8]):
        called.append(f"ssh {_MACHINE}")
    if argv[:2] == ("go", "get") or (argv[0] in _INSTALLERS and not _ADDS.isdisjoint(argv[1:2])):
        if any(word[:1] not in "-." for word in argv[2:]) and {"-r", "-e"}.isdisjoint(argv):
            called += ["add install", "system" * (argv[0] in ("apt", "apt-get", "brew")), *PACKAGES]
    elif step.traits.tests:
        is_whole = not step.cwd and _WHOLE_SUITE.issuperset(argv[1:])
        called += ["test", "full whole entire suite" * is_whole]
    return called


def possible(things: tuple[tuple[str, ...], ...], step: ShellStep) -> tuple[tuple[str, ...], ...]:
    """Without those that name an act which the step does not do, whatever words it holds."""
    done = _done_by(step) if any(thing[0] in ACTS for thing in things) else set()
    things = tuple(thing for thing in things if thing[0] in done or thing[0] not in ACTS)
    if step.traits.tests:  # To test the sending of mail is not to send any.
        return tuple(t for t in things if len(t) == 1 or t[0] in step.name or _OF_TESTS & {*t})
    is_known = step.name in PROGRAMS or step.traits.lints
    return tuple(thing for thing in things if not (is_known and thing[-1] == "test"))


def _done_by(step: ShellStep) -> set[str]:
    """Stems for what the step does. The names of the files and branches it handles are not that."""
    traits, argv = step.traits, step.argv[:50]
    if not _ONLY_REHEARSE.isdisjoint(argv) or argv[:2] in _NO_ACTS:
        return set()
    words = [label(step) or step.name]
    is_busy = traits.reads or traits.tests or traits.lints or traits.builds or traits.edits
    if not (is_busy or step.name in _NAMED_BY_LABEL):
        operands = split(argv)[1][: 2 if step.name in SUBCOMMAND_PROGRAMS else 3]
        words += [step.runs.rpartition("/")[2], *filter(_WORD.fullmatch, operands)]
    parts = _PARTS.split(" ".join(words)[:1_000].lower())
    if step.name != "make" and not _PREPARES.isdisjoint(parts):
        parts = []  # `migrate:make` and `generate migration` only write a file.
    done = set(terms.of(" ".join([*parts, "migration" * ("migrate" in parts)])))
    if step.name not in ("git", "gh", "glab"):
        done -= _OF_GIT
    return done.union(terms.of(" ".join(also_called(step))))
