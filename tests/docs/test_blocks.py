"""Blocks that need no Kafka, and the rule that no block goes unchecked."""

import json
import re
import tomllib
from importlib.util import find_spec

import pytest

from inner_speech import wire
from inner_speech.analysis.scenario_file import read_scripts
from inner_speech.bus import Topic
from inner_speech.bus.topics import configs_with
from inner_speech.engine import parse_policy
from tests.docs.helps import EXAMPLES, IN_THE_MANUAL
from tests.docs.pages import BLOCKS, ROOT, blocks, written_in
from tests.docs.site import is_a_target

CHECKED_BY = {
    "sh": "test_running.py",
    "console": "test_running.py",
    "yaml": "test_running.py",
    "python": "test_running.py",
    "json": "this file and test_running.py",
    "toml": "this file",
    "promql": "tests/dashboards",
}
NOT_CODE = {"text": "a sample of output, or a formula", "mermaid": "a diagram"}


def unchecked(found):
    known = CHECKED_BY | NOT_CODE
    return [str(one) for one in found if one.language not in known and "not run" not in one.mark]


def test_every_block_is_checked_or_says_why_not():
    assert unchecked(BLOCKS) == []


def test_a_block_that_runs_elsewhere_names_a_test_that_has_its_commands():
    for block in (one for one in BLOCKS if "run by" in one.mark):
        test = (ROOT / block.mark["run by"]).read_text(encoding="utf-8")
        if block.mark["run by"].endswith("helps.py"):
            assert block.text.strip() in EXAMPLES.values(), block
        elif block.page.name not in test:  # Unless it reads the page itself.
            for command in re.findall(r"^inner-speech (\w+)", block.text, re.M):
                assert command in test, block


def test_every_command_has_an_example_and_the_dearest_are_blocks():
    assert [name for name, line in EXAMPLES.items() if not line] == []
    assert {EXAMPLES[name] for name in IN_THE_MANUAL} <= {one.text.strip() for one in BLOCKS}


def test_a_block_with_no_check_and_no_reason_is_found(tmp_path):
    page = tmp_path / "page.md"
    marks = ("", "<!-- not run: -->", "<!-- not run: it needs Node -->")
    page.write_text("".join(f"{mark}\n```js\n```\n" for mark in marks) + "\n    indented\n")

    assert unchecked(blocks(page)) == ["page.md:2", "page.md:5", "page.md:11"]


@pytest.mark.parametrize("block", [*filter(is_a_target, written_in("sh", "console"))], ids=str)
def test_make_has_the_targets_and_the_benchmarks_exist(block):
    targets = re.findall(r"^([\w-]+):", (ROOT / "Makefile").read_text(), re.M)

    assert {*re.findall(r"^make (\S+)", block.script, re.M)} <= {*targets}
    assert all(map(find_spec, re.findall(r"^python -m (\S+)", block.script, re.M)))


@pytest.mark.parametrize("block", written_in("toml"), ids=str)
def test_toml_is_taken_by_its_reader(block, tmp_path):
    file, tables = tmp_path / "block.toml", tomllib.loads(block.text).keys()
    more_of_a_file = "scenario" in tables and "version" not in tables
    file.write_text("version = 1\n" * more_of_a_file + block.text)
    if "scenario" in tables:
        assert read_scripts(file)  # tests/cli plays them.
    elif tables <= {*Topic}:
        assert configs_with(file) != configs_with(None)
    else:
        assert parse_policy(block.text)


@pytest.mark.parametrize("block", written_in("json"), ids=str)
def test_json_is_a_record_or_what_a_service_says(block):
    value = json.loads(block.text)
    if "type" in value:
        assert value.keys() <= wire.decode_event(block.text.encode()).model_fields_set
    else:
        assert block.page.name in ("http.md", "operate.md"), "check it in test_running.py"
