import re

import pytest

from tests.suite.checks import INSTALLER, PASSED, ROOT, TABLE, answer, table

PROJECT = {
    TABLE: """
        always = { tests = ["test_always.py"], programs = ["curl"] }
        slow = { tests = ["test_slow.py"], inputs = ["slow.py"] }
        [rare]
        tests = ["test_rare.py"]
        programs = ["zsh"]
        inputs = ["whole/*"]
        lines."pins.txt" = '^typer==.*'
        imports = ["code/**/*.py"]
    """,
    INSTALLER: "",
    "test_slow.py": "",
    "slow.py": "",
    "test_rare.py": "",
    "whole/page.css": "",
    "pins.txt": "typer==1\n",
    "code/core/one.py": "import rich\n",
    "code/extra/two.py": "import openai\n",
}


@pytest.fixture
def add(tmp_path):
    """Adds to a file of a project whose checks have just passed."""

    def add(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        with (tmp_path / name).open("a") as file:
            file.write(text)

    for name, text in PROJECT.items():
        add(name, text)
    add(PASSED, "\n".join(answer("digests", tmp_path)))
    return add


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("elsewhere.py", "import openai"),
        ("whole/page.pyc", "compiled"),
        ("pins.txt", "rich==2"),
        ("code/core/new.py", "import json, rich.text, inner_speech\nfrom . import one"),
    ],
)
def test_after_any_other_change_a_check_is_left_out_aloud(add, tmp_path, capsys, name, text):
    add(name, text)

    assert answer("programs", tmp_path) == ["curl"]
    assert answer("all-programs", tmp_path) == ["curl", "zsh"]
    assert answer("tests", tmp_path) == ["test_always.py"]
    assert "NOT RUN: rare, whose inputs are as they were" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (TABLE, "lines.'whole/*' = 'x'"),
        (INSTALLER, "#"),
        ("test_rare.py", "#"),
        ("whole/page.css", " "),
        ("whole/new.css", ""),
        ("pins.txt", "typer==2"),
        ("code/core/one.py", "def later():\n    from openai.types import Model"),
    ],
)
def test_a_change_to_an_input_makes_its_check_due(add, tmp_path, capsys, name, text):
    add(name, text)

    assert answer("programs", tmp_path) == ["curl", "zsh"]
    assert answer("tests", tmp_path) == ["test_always.py", "test_rare.py"]
    assert "NOT RUN" not in capsys.readouterr().err


def test_a_slow_test_is_spared_aloud_until_its_input_changes(add, tmp_path, capsys):
    assert answer("all-slow", tmp_path) == ["test_slow.py"]
    assert answer("spared", tmp_path) == ["--ignore=test_slow.py"]
    assert "NOT RUN: slow" in capsys.readouterr().err

    add("slow.py", "#")

    assert answer("spared", tmp_path) == []
    assert answer("tests", tmp_path) == ["test_always.py"]


def test_an_input_that_has_moved_away_is_an_error(add, tmp_path):
    (tmp_path / "whole").rename(tmp_path / "moved")

    with pytest.raises(SystemExit, match=r"whole/\*, and there is no such file"):
        answer("tests", tmp_path)


def test_every_test_that_needs_a_program_is_in_a_check():
    marking = (p for p in ROOT.glob("tests/**/*.py") if re.search(r"mark\.programs", p.read_text()))
    checks = (check for check in table(ROOT).values() if "programs" in check)
    listed = {name for check in checks for name in check["tests"]}

    assert {str(path.relative_to(ROOT)) for path in marking} == listed, f"correct {TABLE}"
