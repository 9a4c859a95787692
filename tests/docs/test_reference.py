"""The reference's written tables, held to the code. test_generated.py has the others."""

import re
from typing import get_args

import pytest

from inner_speech.bus import Connection
from inner_speech.bus.records.receipts import Receipt
from inner_speech.console.access import ConsoleSettings
from inner_speech.engine.rules import PRIORITY
from inner_speech.engine.rules.house.fields import FIELDS
from inner_speech.engine.rules.house.rule import HouseRule
from inner_speech.facts.hazards.kinds import KINDS
from inner_speech.gateway.settings import GatewaySettings
from inner_speech.protocol import Silence
from inner_speech.protocol.dead_letters import Cause
from inner_speech.protocol.policy import ToolEffect, ToolPolicy
from inner_speech.worker.settings import WorkerSettings
from tests.docs.pages import ROOT, table

REFERENCE = ROOT / "docs/reference"
SETTINGS = (Connection, WorkerSettings, GatewaySettings, ConsoleSettings)


def names(page, headings):
    return [*table(REFERENCE / page, headings)]


def test_the_rules_stand_in_their_order_of_priority():
    assert names("rules.md", "Rule") == [rule.name for rule in PRIORITY]


@pytest.mark.parametrize(
    ("page", "headings", "declared"),
    [
        ("rules.md", "Reason", Silence),
        ("rules.md", "Kind", KINDS),
        ("policy.md", "Key | Meaning | Default", HouseRule.model_fields.keys() - {"name"}),
        ("policy.md", "Field", FIELDS),
        ("policy.md", "`effect`", get_args(ToolEffect)),
        ("policy.md", "Key of a tool", ToolPolicy.model_fields),
        ("records.md", "`cause`", get_args(Cause)),
        ("records.md", "Receipt's field", Receipt.__struct_fields__),
    ],
    ids=lambda given: given if type(given) is str else "",
)
def test_a_table_lists_just_what_the_code_declares(page, headings, declared):
    assert sorted(names(page, headings)) == sorted(declared)


def test_every_variable_is_listed_once_with_its_default():
    listed = table(REFERENCE / "settings.md", "Variable")
    commands = (REFERENCE / "commands.md").read_text(encoding="utf-8")
    with_an_option = {*re.findall(r"\| `INNER_SPEECH_(\w+)` \|", commands)}
    source = "".join(file.read_text(encoding="utf-8") for file in ROOT.glob("streams/**/*.py"))
    fields = {name.upper(): field for of in SETTINGS for name, field in of.model_fields.items()}
    known = {*fields, *re.findall(r"\bINNER_SPEECH_(\w*[A-Z])\b", source)}

    # The redactor's are put together from a prefix.
    assert {name for name in listed if not name.startswith("REDACT_")} == known - with_an_option
    for name in listed.keys() & fields.keys():
        assert listed[name][0].strip("`") == str(fields[name].default or ""), name
