import json
import subprocess
import sys

import pytest

from inner_speech.facts.hazards import HazardSettings, packs
from inner_speech.facts.hazards.judges import JUDGES
from inner_speech.facts.hazards.kinds import KINDS
from inner_speech.facts.interpretation import interpret
from inner_speech.protocol import Intent
from tests.facts.hazards.judging import CATALOG, ROUTINE, verdict

ENTRIES = [entry for family in packs.texts() for entry in packs.pack(family)]
# One call cannot show these, so scenarios do.
FROM_MEMORY = {"policy", "overwrite-file", "replace-secrets"}


def verdict_on(entry, example):
    if not entry.programs.startswith("("):
        return verdict(example)
    tool, _, args = example.partition(" ")
    intent = Intent(task_id="t", tool=tool, args=json.loads(args))
    found = interpret(intent, CATALOG).hazard(b"", HazardSettings())
    return found and (ROUTINE if found.low_risk else found.kind)


@pytest.mark.parametrize("entry", ENTRIES, ids=lambda entry: entry.dangerous[:60])
def test_each_entry_tells_its_dangerous_example_from_its_safe_one(entry):
    found = verdict_on(entry, entry.dangerous)
    assert found == entry.kind or (entry.judge == "code-runs" and found in KINDS)
    assert verdict_on(entry, entry.safe) in (None, ROUTINE)


def test_what_is_known_of_a_pack_before_it_is_parsed_is_what_it_holds():
    assert set(packs.families()) == {name for e in ENTRIES for name in e.programs.split()}
    making = [entry for entry in ENTRIES if entry.makes or entry.judge == "sql"]
    assert packs.makers() == {name for entry in making for name in entry.programs.split()}


def test_every_kind_and_judge_is_in_use():
    assert {entry.judge for entry in ENTRIES} == {"", *JUDGES}
    assert {entry.kind for entry in ENTRIES} == set(KINDS) - FROM_MEMORY


def test_ordinary_commands_parse_no_pack():
    program = """
from inner_speech.facts.hazards import packs
from tests.facts.hazards.judging import verdict
for command in ("ls", "npm test", "git status", "python a.py", "cargo build", "curl a.example"):
    assert verdict(command, command) is None
print(packs.pack.cache_info().currsize)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "0\n"
