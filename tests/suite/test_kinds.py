"""A test that uses Kafka cannot pass for one that does not."""

import subprocess
import sys

import pytest

from tests.suite.checks import ROOT
from tests.suite.kinds import ADVICE

TESTS = """
import subprocess, sys, pytest
from tests.gateway.harness import environment

@pytest.fixture
def broker():
    "What is tried here is the name."

@pytest.fixture
def service(broker): ...

def test_through_a_fixture(service): ...

def test_with_nothing(): ...

def test_on_the_quiet(request):
    request.getfixturevalue("service")

def test_in_a_process():
    command = [sys.executable, "-m", "inner_speech", "demo", "--seconds", "1"]
    subprocess.run(command, env=environment(), check=True)
"""


@pytest.mark.slow
def test_it_is_marked_from_its_fixtures_or_else_fails(tmp_path):
    (tmp_path / "test_it.py").write_text(TESTS)
    command = [sys.executable, "-m", "pytest", "--disable-plugin-autoload", "-rA", tmp_path]
    command += ["-p", "tests.suite.kinds", "-m", "not kafka"]
    said = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout

    assert "1 failed, 2 passed, 1 deselected" in said and "1 error" in said, said
    assert "test_through_a_fixture" not in said
    quiet, process = said.split("teardown of test_on_the_quiet")[1].split("= FAILURES =")
    assert ADVICE in quiet and ADVICE in process
