"""The manual's blocks and the commands' examples, on a real Kafka with a worker and a gateway."""

import ast
import asyncio
import json
import logging
import multiprocessing
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack
from functools import partial

import pytest
import yaml

from inner_speech.cli.app import run
from inner_speech.sandbox.processes import free_port
from tests.docs.givens import givens
from tests.docs.helps import CHANGE_THE_POLICY, EXAMPLES, IN_THE_MANUAL, SERVICES, prepared
from tests.docs.pages import written_in
from tests.docs.site import is_a_target, running
from tests.examples.test_examples import FRAMEWORKS
from tests.suite.waiting import eventually


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    with running(broker, tmp_path_factory.mktemp("manual")) as site:
        yield site


def shell_blocks():
    for block in written_in("sh", "console"):
        if "serves" not in block.mark and not is_a_target(block):
            needs_more = re.search(r"\b(curl|kcat)\b", block.script)
            yield pytest.param(block, marks=[pytest.mark.programs] if needs_more else [])


def words(text):
    return " ".join(text.split())


@pytest.fixture
def at_the_site(site, monkeypatch):
    monkeypatch.chdir(site.folder)
    shutil.copy("examples/patient.toml", "policy.toml")
    for name in [name for name in os.environ if name.startswith((*FRAMEWORKS, "INNER_SPEECH_"))]:
        monkeypatch.delenv(name)
    for name, value in site.variables.items():
        monkeypatch.setenv(name, value)


def printed_by(script, capfd):
    """Plain command lines run in this process, which saves a second of imports on each."""
    lines = script.splitlines()
    if not all(re.fullmatch(r"inner-speech [^|<$;&*]*", line) for line in lines):
        subprocess.run(["sh", "-ec", script], stdin=subprocess.DEVNULL, timeout=180, check=True)
        return capfd.readouterr().out
    printed = ""
    for line in lines:
        command = line.partition(">")[0]  # What it would put in a file is only printed.
        with pytest.raises(SystemExit) as ended:
            run([os.path.expanduser(word) for word in shlex.split(command, comments=True)[1:]])
        out, err = capfd.readouterr()
        assert ended.value.code == 0, f"{line}\n{out}{err}"
        printed += out
    return printed


def step_aside(site, monkeypatch):
    """To topics of its own, for what would change the cues that the other blocks get."""
    monkeypatch.setenv("INNER_SPEECH_PREFIX", f"{site.prefix}-aside")


@pytest.mark.usefixtures("at_the_site")
@pytest.mark.parametrize("block", [*shell_blocks()], ids=str)
def test_a_shell_block_succeeds_and_prints_what_the_page_says(block, site, monkeypatch, capfd):
    if "ticket-4711" in block.text:
        site.play_the_ticket()
    if "inner-speech rollout" in block.text:
        step_aside(site, monkeypatch)
    script, shown = site.localised(block.script), words(block.shown)

    if "inner-speech publish" in script:  # What it reads may be a commit behind what it sent.
        eventually(lambda: shown in words(printed_by(script, capfd)))
    else:
        assert shown in words(printed_by(script, capfd))


def examples_that_end():
    in_a_block = {line for block in written_in("sh") for line in block.text.splitlines()}
    for name, line in EXAMPLES.items():
        if name not in (*SERVICES, *IN_THE_MANUAL) and line not in in_a_block:
            yield name


@pytest.mark.usefixtures("at_the_site")
@pytest.mark.parametrize("name", [*examples_that_end()])
def test_the_example_in_a_commands_help_succeeds(name, site, monkeypatch, capfd):
    if "ticket-4711" in EXAMPLES[name] or name == "forget":
        site.play_the_ticket()
    if name.startswith(CHANGE_THE_POLICY):
        step_aside(site, monkeypatch)
    do = partial(printed_by, capfd=capfd)

    do(site.localised(prepared(name, site, do)))


@pytest.mark.usefixtures("at_the_site")
@pytest.mark.parametrize("block", written_in("python"), ids=str)
def test_a_python_block_runs(block, site):
    # The default wait of a second is too short for a busy machine.
    text = re.sub(r'(InnerSpeech\("kafka://[^"]+")', r"\1, wait=60", site.localised(block.text))
    code = compile(text, str(block), "exec", ast.PyCF_ALLOW_TOP_LEVEL_AWAIT)
    with ExitStack() as stack:
        names, use = givens(text, stack)
        if awaited := eval(code, names):
            asyncio.run(awaited)
        if speech := names.get("speech"):
            stack.callback(getattr(speech, "client", speech).close)
        use(names)


def run_alone(line, log):
    """As a new process would run it."""
    with log.open("a") as file:
        for number in 1, 2:
            os.dup2(file.fileno(), number)
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    logging.root.handlers.clear()
    run(shlex.split(line)[1:])


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.usefixtures("at_the_site")
@pytest.mark.parametrize("name", SERVICES)
def test_the_example_of_a_service_gets_to_work_and_ends_well(name, site, monkeypatch, tmp_path):
    step_aside(site, monkeypatch)
    monkeypatch.setenv("INNER_SPEECH_CONSOLE_PORT", str(free_port()))
    monkeypatch.setenv("INNER_SPEECH_DATA", str(tmp_path / "data"))
    line, log = site.localised(EXAMPLES[name], moved={8787: free_port()}), tmp_path / "log"
    log.touch()
    # A fork has the libraries that the blocks above have loaded, which saves seconds on each.
    service = multiprocessing.get_context("fork").Process(target=run_alone, args=(line, log))
    service.start()
    try:
        if at_work := SERVICES[name]:
            eventually(lambda: at_work in log.read_text() or not service.is_alive(), 180)
            assert service.is_alive(), log.read_text()
            service.terminate()
        service.join(60)
        assert service.exitcode == 0, log.read_text()
    finally:
        service.kill()


def sample(page):
    [block] = (one for one in written_in("json") if one.page.name == page)
    return json.loads(block.text)


def test_the_gateway_refuses_a_batch_in_the_words_shown(site):
    good = {"task_id": "t", "type": "intent", "tool": "ls"}
    batch = [good, {"task_id": "t", "type": "intent"}, good]
    status, body = site.ask(8787, "/v1/events", json.dumps(batch).encode())

    assert (status, json.loads(body)) == (422, sample("http.md"))


def test_the_worker_logs_the_keys_shown(site):
    shown, log = sample("operate.md"), map(json.loads, site.services[9464].output().splitlines())
    # Only one of several processes has `process`.
    keys = [line.keys() | {"process"} for line in log if line["event"] == shown["event"]]

    assert shown.keys() in keys


@pytest.mark.parametrize("block", written_in("yaml"), ids=str)
def test_the_worker_passes_the_probes_shown(block, site):
    probes = [probe["httpGet"] for probe in yaml.safe_load(block.text).values()]

    assert {site.ask(probe["port"], probe["path"])[0] for probe in probes} == {200}
