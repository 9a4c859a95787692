"""Commands that run other commands: sudo, xargs, bash -c, ssh, uv run and the like."""

import re
from collections.abc import Callable

from msgspec import Struct

from inner_speech.shell import windows
from inner_speech.shell.argv import has, names, split, values
from inner_speech.shell.limits import MAX_WORDS
from inner_speech.shell.script import ELSEWHERE, HERE, PLAIN, THROWAWAY, WAITS, Traits

ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=").match


class Inner(Struct, gc=False):
    """What a wrapper runs: an argv, or the text of a script."""

    command: list[str] | str
    where: int = HERE
    fed: bool = False
    cwd: str = ""
    traits: Traits = PLAIN
    dialect: str = ""  # of a script that is not a POSIX shell's


Wrapper = Callable[[list[str], str | None], Inner | None]


def _prefix(valued: str = "", *, skip: int = 0, inert: str = "", chdir: str = "") -> Wrapper:
    """A wrapper whose command follows its options and `skip` operands."""
    takes, stops, moves = names(f"{valued} {chdir}"), inert.split(), chdir.split()

    def unwrap(words: list[str], stdin: str | None) -> Inner | None:
        options, rest = split(words, takes, stop=True)
        if len(rest) <= skip or has(options, "--help", *stops):
            return None
        return Inner(rest[skip:], cwd="".join(values(options, *moves)[-1:]))

    return unwrap


def _under(verbs: str, valued: str = "", chdir: str = "") -> Wrapper:
    """A program that is a wrapper under some of its subcommands, as in `uv run`."""
    wanted, prefix = names(verbs), _prefix(valued, chdir=chdir)
    return lambda words, stdin: (
        prefix(words[1:], stdin) if len(words) > 2 and words[1] in wanted else None
    )


_WORKSPACE = names("--filter -F -w --workspace -C --dir --prefix --cwd")
_NODE_TOOLS = names("vitest jest mocha ava playwright tsc tsx ts-node eslint prettier node")
_NODE_TOOLS |= names("prisma drizzle-kit typeorm knex sequelize supabase rimraf wrangler cdk")


def _package_manager(words: list[str], stdin: str | None) -> Inner | None:
    rest = split(words, _WORKSPACE, stop=True)[1]
    if rest[:1] in (["exec"], ["dlx"]):
        rest = split(rest, _WORKSPACE | {"-p", "--package"}, stop=True)[1]
        return Inner(rest) if rest else None
    # pnpm and yarn run a package's program where there is no script of that name.
    return Inner(rest) if rest and rest[0] in _NODE_TOOLS and words[0] != "npm" else None


def _shell(words: list[str], stdin: str | None) -> Inner | None:
    options, rest = split(words, ("-o", "-O", "--rcfile"), stop=True)
    if "-n" in options and "-norc" not in options:
        return None
    strict = "set -e\n" if "-e" in options else ""
    if "pipefail" in values(options, "-o"):
        strict += "set -o pipefail\n"
    if "-c" in options:
        return Inner(strict + rest[0]) if rest else None
    return Inner(strict + stdin) if stdin and (not rest or "-s" in options) else None


def _cmd(words: list[str], stdin: str | None) -> Inner | None:
    at = next((at for at, word in enumerate(words) if word.lower() in ("/c", "//c", "/k")), 0)
    rest = words[at + 1 :]
    if len(rest) > 1:
        rest = [f'"{word}"' if " " in word else word.replace("//", "/", 1) for word in rest]
    return Inner(" ".join(rest), dialect=windows.CMD) if at and rest else None


def _powershell(words: list[str], stdin: str | None) -> Inner | None:
    rest = split([word.lower() for word in words], ("-executionpolicy", "-ep"), stop=True)[1]
    if not rest or rest[0].endswith(".ps1"):
        return None
    script = stdin if rest == ["-"] else " ".join(words[-len(rest) :])
    return Inner(script, dialect=windows.POWERSHELL) if script else None


_ENV = _prefix("-u --unset", chdir="-C --chdir")


def _env(words: list[str], stdin: str | None) -> Inner | None:
    options, rest = split(words, ("-S", "--split-string", "-u", "-C"), stop=True)
    if text := values(options, "-S", "--split-string"):
        return Inner(" ".join([*text, *rest]))
    return _ENV([word for word in words if word != "-"], stdin)


def _su(words: list[str], stdin: str | None) -> Inner | None:
    script = values(split(words, ("-c", "--command"))[0], "-c", "--command")
    return Inner(script[0]) if script else None


_SSH = names("-b -c -D -E -e -F -I -i -J -L -l -m -O -o -p -Q -R -S -W -w")


def _ssh(words: list[str], stdin: str | None) -> Inner | None:
    _, rest = split(words, _SSH, stop=True)
    _, rest = split(rest, _SSH, stop=True)  # options may follow the host too
    script = " ".join(rest) or stdin
    return Inner(script, ELSEWHERE, cwd="~") if script else None


def _watch(words: list[str], stdin: str | None) -> Inner | None:
    _, rest = split(words, ("-n", "--interval"), stop=True)
    return Inner(" ".join(rest), traits=WAITS) if rest else None


_XARGS = names("-a -d -E -I -J -L -n -P -s -j --max-args --max-procs --delimiter --arg-file --jobs")


def _xargs(words: list[str], stdin: str | None) -> Inner | None:
    options, rest = split(words, _XARGS, stop=True)
    for mark in values(options, "-I", "-J")[:1]:
        rest = [word.replace(mark, "{}") if mark else word for word in rest]
    if ":::" in rest[1:]:  # GNU parallel's own list
        at = rest.index(":::", 1)
        rest, stdin = rest[:at], " ".join(rest[at + 1 :])
    if len(rest) == 1 and words[0] == "parallel":
        rest = rest[0].split()
    if stdin and rest and not any("{}" in word for word in rest if word != "{}"):
        return Inner(
            [word for word in rest if word != "{}"] + stdin.split()[-MAX_WORDS:] or ["echo"]
        )
    return Inner(rest or ["echo"], fed=True)


def _python(words: list[str], stdin: str | None) -> Inner | None:
    if "-m" not in words:
        return None
    at = words.index("-m")
    if split(words[:at], ("-W", "-X"))[1]:
        return None
    return Inner(words[at + 1 :]) if at + 1 < len(words) else None


DOCKER_OPTIONS = names(
    "-H --host -c --context -f --file -p --project-name --profile --env-file --project-directory"
)
_CONTAINER = names(
    "-e --env --env-file -u --user -w --workdir -v --volume --mount --volumes-from -p --publish "
    "--name --network --net --entrypoint --platform -m --memory --cpus --gpus -l --label -h "
    "--hostname --add-host --restart --shm-size --cap-add --device --link --pull --index"
)


def _docker(words: list[str], stdin: str | None) -> Inner | None:
    _, rest = split(words, DOCKER_OPTIONS, stop=True)
    compose = words[0].endswith("compose") or rest[:1] == ["compose"]
    if rest[:1] in (["compose"], ["container"]):
        _, rest = split(rest, DOCKER_OPTIONS, stop=True)
    if rest[:1] not in (["exec"], ["run"]):
        return None
    options, command = split(rest, _CONTAINER, stop=True)
    if len(command) < 2 or command[1][:1] == "-":
        return None
    lasts = rest[0] == "exec" or compose or has(options, "-v", "--volume", "--mount")
    cwd = "".join(values(options, "-w", "--workdir")[-1:])
    return Inner(command[1:], ELSEWHERE if lasts else THROWAWAY, cwd=cwd)


def _kubectl(words: list[str], stdin: str | None) -> Inner | None:
    if "--" not in words[:-1]:
        return None
    at = words.index("--")
    if "exec" in words[:at]:
        return Inner(words[at + 1 :], ELSEWHERE)
    return Inner(words[at + 1 :], THROWAWAY) if "run" in words[:at] else None


def _after_dashes(words: list[str], stdin: str | None) -> Inner | None:
    """A program that loads secrets into the environment, and runs what follows `--`."""
    return Inner(words[words.index("--") + 1 :]) if "--" in words[:-1] else None


_UV = "--with --python -p --extra --group --package --project --env-file --from --index"
PYTHONS = names("python python2 python2.7 python3 pypy pypy3 py") | {
    f"python3.{minor}" for minor in range(4, 30)
}
SHELLS = names("bash sh zsh dash ksh ash")

WRAPPERS: dict[str, Wrapper] = {
    "sudo": _prefix("-u -g -h -p -C -r -t -U --user --group", inert="-l", chdir="-D --chdir"),
    "doas": _prefix("-u"),
    "env": _env,
    "timeout": _prefix("-s -k --signal --kill-after", skip=1),
    "nice": _prefix("-n"),
    "ionice": _prefix("-c -n"),
    "time": _prefix("-f -o"),
    "stdbuf": _prefix("-i -o -e"),
    "command": _prefix(inert="-v -V"),
    "exec": _prefix("-a"),
    "flock": _prefix("-w -E", skip=1),
    "taskset": _prefix(skip=1),
    "strace": _prefix("-e -o -p -s"),
    "sshpass": _prefix("-p -f"),
    "xvfb-run": _prefix("-s -n -e -f"),
    "npx": _prefix("-p --package -w --workspace --prefix"),
    "uvx": _prefix(_UV),
    **dict.fromkeys(names("nohup setsid builtin busybox bunx pnpx cross-env unbuffer"), _prefix()),
    "uv": _under("run", _UV, chdir="--directory"),
    **dict.fromkeys(names("poetry pipenv pdm hatch rye pixi pipx"), _under("run", "-e")),
    **dict.fromkeys(names("conda mamba micromamba"), _under("run", "-n --name -p --prefix")),
    "coverage": _under("run", "--source --rcfile --include --omit --data-file"),
    "bundle": _under("exec"),
    **dict.fromkeys(names("npm pnpm yarn"), _package_manager),
    **dict.fromkeys(SHELLS, _shell),
    **dict.fromkeys(PYTHONS, _python),
    **dict.fromkeys(names("docker podman nerdctl docker-compose"), _docker),
    **dict.fromkeys(names("kubectl oc"), _kubectl),
    **dict.fromkeys(names("xargs parallel"), _xargs),
    **dict.fromkeys(names("cmd cmd.exe"), _cmd),
    **dict.fromkeys(names("powershell powershell.exe pwsh pwsh.exe"), _powershell),
    **dict.fromkeys(names("dotenv dotenvx doppler op railway infisical"), _after_dashes),
    "wsl": _prefix("-d --distribution -u --user", inert="--unregister --install -t --terminate"),
    "su": _su,
    "ssh": _ssh,
    "watch": _watch,
    "eval": lambda words, stdin: Inner(" ".join(words[1:])),
}

_FIND_ACTIONS = names("-exec -execdir -ok -okdir")


def find_actions(argv: tuple[str, ...]) -> list[list[str]]:
    """The commands that a `find` runs on what it finds."""
    if _FIND_ACTIONS.isdisjoint(argv):
        return []
    actions: list[list[str]] = []
    inside = False
    for word in argv:
        if not inside:
            if inside := word in _FIND_ACTIONS:
                actions.append([])
        elif word in (";", "+"):
            inside = False
        else:
            actions[-1].append(word)
    return [action for action in actions if action]
