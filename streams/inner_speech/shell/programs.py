"""What each program does: its traits, or a function that finds them from its arguments."""

import re
from functools import reduce
from operator import or_

from inner_speech.shell import sql
from inner_speech.shell.argv import has, names, split, values
from inner_speech.shell.files import FILE_PROGRAMS, Describe, code_traits
from inner_speech.shell.script import (
    BUILDS,
    EDITS,
    LINTS,
    MAKES,
    MOVES,
    PLAIN,
    PROBES,
    READS,
    SENDS,
    TESTS,
    TRIVIAL,
    WAITS,
    ShellStep,
    Traits,
)
from inner_speech.shell.subcommands import SUBCOMMAND_PROGRAMS, traits_of_target
from inner_speech.shell.wrappers import PYTHONS, SHELLS

_TEST_SCRIPT = re.compile(
    r"(?:run[-_]?(?:all[-_]|unit[-_]?)?)?tests?(?:\.\w+)?|doctest"
    r"|test[-_].*\.\w+|.*[-_.](?:tests?|spec)\.\w+"
).fullmatch
_MANAGERS = names("manage.py setup.py django-admin django-admin.py django artisan rails")
_OUTPUT = ("-o", "--out", "--output", "--outdir", "--out-dir", "--output-dir", "--output_dir")
_NOT_A_RUN = names("--version --help -h --collect-only --co --listTests --list-tests --fixtures")


def describe_file(step: ShellStep, path: str, rest: tuple[str, ...] | list[str]) -> Traits:
    """The traits of a script or an unknown program, by its name."""
    step.runs = path
    if rest and any(word.startswith(("-o", "--out")) for word in rest):
        given = (*_OUTPUT, *(word for word in rest if word.startswith("--out") and "=" not in word))
        step.makes = tuple(values(split(rest, given, start=0)[0], *dict.fromkeys(given)))
    name = path.rpartition("/")[2]
    if name in _MANAGERS:
        if "startproject" in rest or "startapp" in rest:
            step.makes = tuple(split(rest)[1][-1:])
            return EDITS | MAKES
        return TESTS if "test" in rest[:2] else PLAIN
    if ("test" in name or "spec" in name) and len(name) < 128 and _TEST_SCRIPT(name):
        return TESTS if _NOT_A_RUN.isdisjoint(rest) else PLAIN
    return WAITS if name.startswith(("wait-for", "wait_for", "wait-on")) else PLAIN


def _interpreter(step: ShellStep) -> Traits:
    argv = step.argv
    if len(argv) > 1 and argv[1][:1] != "-":
        return describe_file(step, argv[1], argv[2:])
    options, rest = split(argv, ("-c", "-e", "-W", "-X", "-r", "-I", "--eval"), stop=True)
    if has(options, "--version", "-V"):
        return READS
    if "--test" in options:
        return TESTS
    code = values(options, "-c", "-e", "--eval")
    if not code and rest and rest[0] != "-":
        return describe_file(step, rest[0], rest[1:])
    return code_traits(code[0] if code else step.stdin or "")


def _shell(step: ShellStep) -> Traits:
    rest = split(step.argv, ("-o",), stop=True)[1]
    return describe_file(step, rest[0], rest[1:]) if rest else PLAIN


def _runner(step: ShellStep) -> Traits:
    return TESTS if _NOT_A_RUN.isdisjoint(step.argv) else READS


def _runner_under(verb: str) -> Describe:
    return lambda step: TESTS if verb in step.argv[1:3] else PLAIN


MAKERS = names("make gmake just task rake ninja")
_MAKE_OPTIONS = ("-C", "-f", "-I", "-j")


def make_targets(step: ShellStep) -> list[str]:
    words = [word for word in step.argv if word != "-j"]  # whose number is optional
    return [word for word in split(words, _MAKE_OPTIONS)[1] if not (word.isdigit() or "=" in word)]


def _make(step: ShellStep) -> Traits:
    if has(split(step.argv, _MAKE_OPTIONS)[0], "-n", "--dry-run"):
        return READS
    found = [TESTS if word == "check" else traits_of_target(word) for word in make_targets(step)]
    return reduce(or_, found) if found else BUILDS


def _jvm(step: ShellStep) -> Traits:
    options, tasks = split(step.argv, ("-x", "-pl", "-f", "-P", "-p", "--tests"))
    if has(options, "-DskipTests", "-Dmaven.test.skip") or "test" in values(options, "-x"):
        return BUILDS
    implied = ("verify", "package", "install") if "mvn" in step.name else ("check", "build")
    runs = (task.rpartition(":")[2].partition(" ")[0] for task in tasks)
    found = any(
        task in implied or task in ("test", "testOnly", "integration-test") or task.endswith("Test")
        for task in runs
    )
    return TESTS if found else BUILDS if "compile" in tasks or "assemble" in tasks else PLAIN


_CURL = names(
    "-X --request -d --data --data-raw --data-binary --data-urlencode --json -F --form -H --header "
    "-o --output -u --user -A -b -c -e -m -w -x -T --upload-file"
)
_CURL_DATA = [name for name in _CURL if name.startswith(("-d", "--data", "--json", "-F", "--form"))]
# POST is also how these are asked questions.
_QUERY = re.compile(r"/_?(?:m?search|query|count|graphql)\b")


def http_method(step: ShellStep) -> tuple[str, str]:
    """The method and the address of a request by curl, wget or HTTPie."""
    if step.name == "curl":
        options, operands = split(step.argv, _CURL)
        posts = has(options, *_CURL_DATA) and not has(options, "-G", "--get")
        implied = "PUT" if has(options, "-T", "--upload-file") else "POST" if posts else "GET"
        stated = values(options, "-X", "--request")
    elif step.name == "wget":
        options, operands = split(step.argv, ("--method", "--post-data", "--post-file", "-O"))
        implied = "POST" if has(options, "--post-data", "--post-file") else "GET"
        stated = values(options, "--method")
    else:
        operands = split(step.argv, ("-a", "--auth"))[1]
        stated = [operands.pop(0)] if operands and operands[0].isupper() else []
        posts = any("=" in word and "==" not in word for word in operands[1:])
        implied = "POST" if posts else "GET"
    return (stated[-1].upper() if stated else implied), "".join(operands[:1])


def _http(step: ShellStep) -> Traits:
    method, address = http_method(step)
    if method == "POST":
        asks = _QUERY.search(address) and not any("mutation" in word for word in step.argv)
        return PLAIN if asks else SENDS
    if step.name == "wget":
        options, _ = split(step.argv, ("-O",))
        saved, named = "--spider" not in options and "-O" not in options, values(options, "-O")
    else:
        options, _ = split(step.argv, _CURL)
        saved, named = has(options, "-O", "--download"), values(options, "-o", "--output")
    step.writes = tuple(path for path in named if path not in ("-", "/dev/null"))
    if saved or step.writes:
        return EDITS
    return READS if method in ("GET", "HEAD") else PLAIN


def _database(step: ShellStep) -> Traits:
    text, file = sql.sql_of(step)
    if file and (copies := sql.copies_in(text)):
        step.writes = copies
        return EDITS
    found = list(sql.statements(text))
    for tokens in found:
        if tokens[0] == "insert" and {"conflict", "ignore", "duplicate", "replace"}.isdisjoint(
            tokens
        ):
            return SENDS
    asks = all(t[0] in ("select", "show", "describe") and "into" not in t for t in found)
    return READS if found and asks else PLAIN


CLOUD_OPTIONS = names(
    "--profile --region --endpoint-url --output --query --project --account --subscription -o"
)
_CLOUD_SENDS = names("publish send-message send-email send-raw-email run-instances put-record")


def _cloud(step: ShellStep) -> Traits:
    words = split(step.argv, CLOUD_OPTIONS)[1][: 2 if step.name == "aws" else 4]
    for word in words:
        if word in _CLOUD_SENDS:
            return SENDS
        if word == "wait":
            return READS | WAITS
        if word in ("delete", "create", "update", "rm", "cp", "set", "deploy"):
            break
        if word.partition("-")[0] in ("describe", "list", "ls", "get", "show", "cat"):
            return READS
    return PLAIN


def _find(step: ShellStep) -> Traits:
    if "-delete" in step.argv:
        return EDITS
    return PLAIN if "-fprint" in step.argv else READS


def _sphinx(step: ShellStep) -> Traits:
    step.makes = tuple(split(step.argv, ("-b", "-M", "-c", "-d", "-D", "-j", "-t"))[1][1:2])
    return PLAIN


def _tail(step: ShellStep) -> Traits:
    follows = "-f" in step.argv or "-F" in step.argv or "--follow" in step.argv
    return READS | WAITS if follows else READS


def _all(programs: str, traits: Traits | Describe) -> dict[str, Traits | Describe]:
    return dict.fromkeys(programs.split(), traits)


PROGRAMS: dict[str, Traits | Describe] = {
    **_all(
        "cat head nl ls ll tree wc cut tr uniq stat file du df od xxd hexdump strings less more "
        "tac rev paste join comm column fold fmt expand basename dirname realpath readlink "
        "md5sum sha1sum sha256sum sha512sum cksum base64 jq bat zcat ps top free uptime uname "
        "whoami id groups hostname date env printenv seq expr bc nproc lscpu lsblk netstat ss dig "
        "nslookup host ping man locate journalctl dmesg yes false who w cal fd nm objdump ldd",
        READS,
    ),
    **_all(
        "grep egrep fgrep zgrep rg ag ack diff cmp test [ [[ which whereis type command hash "
        "pgrep pidof lsof pkg-config",
        READS | PROBES,
    ),
    **_all(
        "echo printf true : pwd set unset exit return read clear shift break continue trap alias "
        "shopt",
        READS | TRIVIAL,
    ),
    **_all("cd pushd popd export declare local readonly", READS | TRIVIAL | MOVES),
    **_all("source . mktemp", TRIVIAL),
    **_all("sleep wait inotifywait", READS | WAITS),
    **_all("pkill killall", PROBES),
    **_all("rm rmdir unlink shred chmod chown chgrp zip pacman", EDITS),
    **_all("mail mailx sendmail msmtp mutt swaks kafka-console-producer.sh", SENDS),
    **_all(
        "pytest py.test unittest nose nose2 nosetests tox nox trial doctest behave jest vitest "
        "mocha ava jasmine karma rspec cucumber phpunit pest ctest bats prove gotestsum ginkgo",
        _runner,
    ),
    **_all("playwright ng nx turbo react-scripts lein xcodebuild", _runner_under("test")),
    "cypress": _runner_under("run"),
    **dict.fromkeys(MAKERS, _make),
    **_all(
        "tsc vue-tsc tsgo mypy pyright gcc g++ cc c++ clang clang++ rustc javac kotlinc", BUILDS
    ),
    **_all("flake8 pylint golangci-lint staticcheck shellcheck stylelint oxlint", LINTS),
    **_all("mvn mvnw gradle gradlew sbt ant", _jvm),
    **_all("curl wget http https xh", _http),
    **_all("aws gcloud az gsutil", _cloud),
    **_all("node ruby php tsx ts-node Rscript julia lua", _interpreter),
    **dict.fromkeys(PYTHONS, _interpreter),
    **dict.fromkeys(SHELLS, _shell),
    **dict.fromkeys(sql.CLIENTS, _database),
    "find": _find,
    "tail": _tail,
    **_all("sphinx sphinx-build sphinx.cmd.build", _sphinx),
    **FILE_PROGRAMS,
    **SUBCOMMAND_PROGRAMS,
}
