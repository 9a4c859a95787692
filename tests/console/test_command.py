import os
import signal

import pytest

from inner_speech.operations.forgetting.erasing import forget_locally
from inner_speech.sandbox.console import LocalConsole
from tests.console.support import Reader, shown_at
from tests.console.test_scans import answer
from tests.questions.support import PAYING, planted, saved, task
from tests.suite.waiting import eventually


@pytest.mark.slow
def test_it_serves_files_under_their_policy_until_ctrl_c(tmp_path):
    (policy := tmp_path / "policy.toml").write_text("gate.budget = 0")
    source = [str(saved(tmp_path, planted())), "--policy", str(policy)]
    with LocalConsole(source, tmp_path / "log") as console:
        console.wait_until_listening()
        assert "Nothing was said: the task has had all the cues" in shown_at(console.url)

        os.kill(console.pid, signal.SIGINT)
        assert console.wait(60) == 0
        assert console.output().split()[-1] == "stopped"


@pytest.mark.slow
def test_it_notices_what_another_process_forgets(user, tmp_path):
    user.start().post(*task("one", PAYING), *task("two", PAYING))
    with LocalConsole(["--local", "--data", str(user.folder.data)], tmp_path / "log") as console:
        console.wait_until_listening()
        reader = Reader(console.url)
        eventually(lambda: "charge_card" in reader.get("/troubles").text)

        forget_locally(user.folder, "two")

        assert "No error recurs" in answer(reader, "/troubles").text


@pytest.mark.parametrize("other", [["--local"], ["--broker", "127.0.0.1:1"]])
def test_it_takes_one_source(cli, other):
    status, _, err = cli("console", "runs.jsonl", *other)

    assert status == 2 and f"either files or {other[0]}" in err
