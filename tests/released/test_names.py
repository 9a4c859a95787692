import json
from importlib import import_module
from pathlib import Path

import pytest

from tests.released.surface import KINDS

RELEASED = json.loads((Path(__file__).parent / "golden" / "names.json").read_text())


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_no_released_name_has_gone(kind):
    assert RELEASED[kind.__name__]
    assert set(RELEASED[kind.__name__]) - set(kind()) == set()


@pytest.mark.parametrize(
    "name",
    [
        *RELEASED["imports"],
        "inner_speech.bus:decode_receipt",
        "inner_speech.client.adapters.claude_code:read",
        "inner_speech.client.adapters.langchain:InnerSpeech",
        "inner_speech.client.adapters.langchain:answer_cue",
        "inner_speech.client.adapters.openai_agents:InnerSpeech",
        "inner_speech.client.adapters.pydantic_ai:InnerSpeech",
    ],
)
def test_a_documented_import_works(name):
    module, _, attribute = name.partition(":")
    assert hasattr(import_module(module), attribute)
