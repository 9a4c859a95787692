"""A message about a file may quote it, but never a secret in it, or the start of one."""

import pytest

from inner_speech.analysis import scenarios
from inner_speech.analysis.labels import read_labels
from inner_speech.analysis.text_files import BadFile
from tests.formats.support import read_all, save

KEY = "ghp_" + "q7Zt4Lm9Xw2R" * 3
SCENARIO = 'version = 1\n[[scenario]]\nname = "a"\n'
STEP = '{type = "message", role = "user", text = "hi"}'


def is_masked(message):
    return "REDACTED" in message and KEY[:8] not in message


@pytest.mark.parametrize("padding", [0, 70])
def test_the_kind_of_an_unknown_call(tmp_path, padding):
    block = {"type": f"{'x' * padding} {KEY}", "name": "run", "input": {}}
    chat = [{"role": "user", "content": "Go."}, {"role": "assistant", "content": [block]}]

    _, [problem] = read_all(save(tmp_path, chat))

    assert "not understood" in problem.cause and is_masked(problem.cause)


@pytest.mark.parametrize(
    "rows",
    [f"b,{KEY}", f"b,{'x' * 30} {KEY}", f"{KEY},success\n{KEY},failure"],
    ids=["outcome", "cut", "task"],
)
def test_a_cell_of_labels(tmp_path, rows):
    (path := tmp_path / "labels.csv").write_text(f"task_id,outcome\na,success\n{rows}\n")

    [problem] = read_labels(path).problems

    assert is_masked(problem)


@pytest.mark.parametrize(
    "text",
    ['version = "§"', "§ = 1", "[§]\n[§]", 'version = 1\n[[scenario]]\nname = "§"'],
)
def test_a_refused_scenario(tmp_path, text):
    (path := tmp_path / "scenario.toml").write_text(text.replace("§", KEY))

    with pytest.raises(BadFile) as refusal:
        scenarios.load(path)

    assert is_masked(str(refusal.value))


@pytest.mark.parametrize(
    "rest",
    [f"policy.§ = 1\ntimeline = [{STEP}]", f'timeline = [{STEP}, {{expect = "cue", rule = "§"}}]'],
    ids=["policy", "expectation"],
)
def test_a_failed_scenario(tmp_path, rest):
    (path := tmp_path / "scenario.toml").write_text(SCENARIO + rest.replace("§", KEY))

    [scenario] = scenarios.load(path)
    [failure] = scenario.run()

    assert is_masked(failure)
