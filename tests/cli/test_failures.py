"""Every command meets what goes wrong: it says so in one line, or stops quietly.

The commands and their options are found by looking, so a new one is swept without being listed.
"""

import json
import os
import random
import re
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from inner_speech.cli.app import build
from inner_speech.cli.commands.trying import checklist
from inner_speech.sandbox.processes import free_port

MODEL = ["--model-url", "http://127.0.0.1:{port}/v1", "--model", "small"]
REQUIRED = {
    "files": "run.jsonl",
    "labels_file": "labels.csv",
    "policy": "policy.toml",
    "file": "policy.toml",
    "folder": "unpacked",
    "topic": "cues",
    "port": "{port}",
    "shell": "bash",
    "role": "agent",
    "candidate": "policy.toml",
    "verdict": "helpful",
    "what": "cues",
}
ALSO = {
    "explain": ["--task", "t"],
    "forget": ["--task", "t"],
    "dead-letters retry": ["--all"],
    "whisper": ["--agent", "ada"],
    "reflect": MODEL,
    # Past their options these would start a Kafka, so they are given a reason not to.
    "kafka": ["--port", "{port}"],
    "demo": ["--policy", "noise"],
}
FILES_OR_LOCAL = ("replay", "publish")
SERVICES = ("worker", "gateway", "reflect", "whisper", "simulate", "console")
"""They wait for an absent broker."""
READ = ("candidate", "files", "labels_file", "policy", "file", "tokens", "overrides", "scenarios")
READ += ("token_file",)
ODD_FILES = ("no/\x1b[2J\nsuch\udcff", "noise", "folder", "loop", "x" * 300)
BAD_VARIABLES = (
    {"BROKER": "a b"},
    {"PREFIX": "a\n\udcff"},
    {"SECURITY_PROTOCOL": "none"},
    {"SECURITY_PROTOCOL": "SSL", "SSL_CA_FILE": "noise"},
    {"SSL_CA_FILE": "x" * 300},
)
LOG_LINE = re.compile(r"\d{4}-\d\d-\d\d[T ].*\n")


def leaves(command, path=()):
    for name, each in getattr(command, "commands", {}).items():
        yield from leaves(each, (*path, name))
    if not hasattr(command, "commands"):
        yield " ".join(path), {param.name: param for param in command.params}


COMMANDS = dict(leaves(typer.main.get_command(build())))
ON_KAFKA = [name for name, params in COMMANDS.items() if "broker" in params]
ON_KAFKA.remove("topics acls")  # It only prints the address.


def case(name, *more, given=None, **conditions):
    given, words = given or {}, [*name.split(), *ALSO.get(name, ())]
    if name in ("gateway", "console"):
        words += ["--port", str(free_port())]
    for key, param in COMMANDS[name].items():
        if param.required or key in given or (key == "files" and name in FILES_OR_LOCAL):
            words += [option for option in param.opts[:1] if option.startswith("-")]
            words.append(given.get(key) or REQUIRED.get(key, "word"))
    return {"words": [*words, *more], **conditions}


def variables(**values):
    return {f"INNER_SPEECH_{name}": value for name, value in values.items()}


def cases():
    # `doctor` reports on standard output, and `whisper` reads its policy only with a log.
    readers = [name for name in COMMANDS if name not in ("doctor", "whisper")]
    reads = [(name, key) for name in readers for key in COMMANDS[name] if key in READ]
    # Options are shared, so each meets every oddity in some command, and each command meets one.
    odd = {(name, key, ODD_FILES[n % len(ODD_FILES)]) for n, (name, key) in enumerate(reads)}
    firsts = {key: name for name, key in reversed(reads)}
    odd |= {(name, key, file) for key, name in firsts.items() for file in ODD_FILES}
    typed = {
        param.envvar: name
        for name, params in COMMANDS.items()
        for param in params.values()
        if re.search("PORT|PARTITIONS|PROCESSES|TASKS|TIMEOUT|CONCURRENCY", param.envvar or "")
    }
    return {
        "usage": [case(name, "--no\x1bsuch") for name in COMMANDS]
        + [{"words": words} for words in (["repla"], ["tail"], ["completion", "csh"], ["forget"])],
        "absent": [case(n, absent=True) for n in ON_KAFKA if n not in (*SERVICES, "doctor")],
        "files": [case(name, given={key: file}) for name, key, file in sorted(odd)]
        + [case("whisper", "--log", log, *MODEL) for log in ("folder", "loop")]
        + [case("report", "run.jsonl", "--output", "folder"), case("kafka", "--data", "noise")],
        "variables": [
            case(name, env=variables(**BAD_VARIABLES[n % len(BAD_VARIABLES)]))
            for n, name in enumerate(ON_KAFKA)
        ]
        + [case("whisper", env=variables(**bad)) for bad in BAD_VARIABLES[3:]]
        + [
            case(name, env={variable: "many"})
            for variable, name in typed.items()
            if name not in ("gateway", "console")
        ]
        + [case("publish", env=variables(REDACT_PATTERNS="("))]
        + [case("worker", env=variables(LOG_LEVEL="loud")), case("hooks", "--fleet", "\udcff")],
        "extras": [case("reflect", without=["openai"])],
        "broken": [case("gateway", without=["fastapi"])],
        "full": [case(n, stdout="/dev/full") for n in ("replay", "policy defaults", "completion")]
        if os.path.exists("/dev/full")
        else [],
        # The console calls no broker until a page is opened, so its own test interrupts it.
        "interrupted": [case(name) for name in (*ON_KAFKA, "probe") if name != "console"],
    }


CASES = cases()


def needs_a_process(kind, each):
    """Services set up signals and logs for good."""
    lasting = each["words"][0] in (*SERVICES, "kafka", "demo") and kind != "usage"
    return lasting or kind in ("absent", "full", "interrupted")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sweep")
    (folder / "run.jsonl").write_text('{"task_id": "t", "type": "phase", "name": "work"}\n')
    (folder / "labels.csv").write_text("task_id,outcome\nt,success\n")
    (folder / "policy.toml").touch()
    (folder / "noise").write_bytes(random.Random(0).randbytes(3_000))
    (folder / "folder").mkdir()
    (folder / "loop").symlink_to("loop")
    return folder


@pytest.fixture(scope="module")
def forked(folder):
    listed = [(k, each) for k, group in CASES.items() for each in group if needs_a_process(k, each)]
    done = subprocess.run(
        [sys.executable, Path(__file__).with_name("forking.py")],
        input=json.dumps([each for _, each in listed]),
        cwd=folder,
        env={name: value for name, value in os.environ.items() if "INNER_SPEECH" not in name},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return [(*pair, result) for pair, result in zip(listed, json.loads(done.stdout), strict=True)]


@pytest.fixture
def results(cli, folder, forked, monkeypatch):
    """Yields each case of a kind, with what came of it."""
    monkeypatch.chdir(folder)

    def of(kind):
        yield from (each | result for other, each, result in forked if other == kind)
        for each in (each for each in CASES[kind] if not needs_a_process(kind, each)):
            with monkeypatch.context() as patched, socket.socket() as absent:
                absent.bind(("127.0.0.1", 0))
                port = str(absent.getsockname()[1])
                for pair in (variables(BROKER=f"127.0.0.1:{port}") | each.get("env", {})).items():
                    patched.setenv(*pair)
                yield (
                    each | cli(*(word.replace("{port}", port) for word in each["words"]))._asdict()
                )

    return of


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "statuses", "remedy"),
    [
        ("usage", {2}, "; see `inner-speech.* --help`$|: give either"),
        ("absent", {1}, "no Kafka broker answers at .*; check the address"),
        ("files", {1, 2}, "; |expected|holds no .json|name a file"),
        ("variables", {1, 2}, "INNER_SPEECH_|; "),
        ("extras", {1}, r"pip install '.*\[reflect\]'"),
        ("broken", {1}, "fastapi is missing; install inner-speech again"),
        ("full", {1}, "No space left on device; make room"),
    ],
)
def test_a_failure_is_one_line_with_a_remedy(results, kind, statuses, remedy):
    def is_right(result):
        lines = LOG_LINE.sub("", result["err"]).splitlines()
        # `evaluate` and `tools` read on past a bad file, and then say that nothing is left.
        lines = [line for line in lines if not re.search("nothing to evaluate|no call of a", line)]
        if result["status"] not in statuses or len(lines) != 1:
            return False
        (line,) = lines
        plain = line.startswith("inner-speech: ") and line.isprintable()
        return plain and "unexpected" not in line and re.search(remedy, line)

    wrong = [each for each in results(kind) if not is_right(each)]
    assert not wrong, "\n".join(map(ascii, wrong))


@pytest.mark.slow
def test_ctrl_c_stops_every_command_quietly(results):
    def is_right(result):
        quiet = not LOG_LINE.sub("", result["err"])
        return result["interrupted"] and result["status"] in (0, 130) and quiet

    wrong = [each for each in results("interrupted") if not is_right(each)]
    assert not wrong, "\n".join(map(ascii, wrong))


def test_a_bug_is_one_line_that_says_how_to_get_its_trace(cli, monkeypatch):
    def command():
        raise KeyError("hunter2")

    monkeypatch.setattr(checklist, "command", command)
    monkeypatch.delenv("INNER_SPEECH_TRACEBACK", raising=False)
    status, _, err = cli("checklist")
    assert status == 1 and err.count("\n") == 1 and "hunter2" not in err
    assert "KeyError at test_failures.py" in err and "INNER_SPEECH_TRACEBACK=1" in err
    monkeypatch.setenv("INNER_SPEECH_TRACEBACK", "1")
    assert 'raise KeyError("hunter2")' in cli("checklist").err
    assert "FileNotFoundError" in cli("policy", "check", "missing.toml").err


@pytest.mark.parametrize("words", [(), ("dead-letters",)])
def test_a_group_alone_prints_its_help(cli, words):
    status, out, err = cli(*words)
    assert (status, err) == (2, "") and "Usage" in out
