import re
from pathlib import Path

from inner_speech.protocol.cues import Mode
from tests.analysis.test_scenarios import CUE, TWICE, text
from tests.cli.support import MUTE
from tests.formats.support import save


def test_the_printed_defaults_pass_the_check_and_so_do_the_manuals_scenarios(cli, tmp_path):
    save(tmp_path, cli("policy", "defaults").out, "policy.toml")
    page = (Path(__file__).parents[2] / "docs" / "policy.md").read_text(encoding="utf-8")
    manual = page.partition("\n## Scenarios\n")[2]
    save(tmp_path, "\n".join(re.findall(r"```toml\n(.*?)```", manual, re.DOTALL)), "manual.toml")
    status, out, err = cli("policy", "check", "policy.toml", tmp_path)
    assert err == ""
    assert out.startswith("policy.toml is valid")
    assert out.endswith("2 scenarios passed, 0 failed.\n")
    assert status == 0


def test_a_mistyped_key_is_an_error_with_a_suggestion(cli, tmp_path):
    status, out, err = cli("policy", "check", save(tmp_path, "[gate]\nbudgit = 3"))
    assert (status, out) == (1, "")
    assert "gate.budgit" in err
    assert "did you mean `budget`" in err


def test_a_failing_scenario_and_a_broken_file_are_both_reported(cli, tmp_path):
    save(tmp_path, "version = 9", "broken.toml")
    save(tmp_path, text(TWICE, CUE), "cues.toml")
    status, out, err = cli("policy", "check", save(tmp_path, MUTE), "broken.toml", "cues.toml")
    assert status == 1
    assert "broken.toml: version is 9" in err
    assert "FAIL  cues.toml: it\n        step 1 (round 2): expected a cue" in out
    assert out.endswith("0 scenarios passed, 1 failed, 1 file not run.\n")


def test_the_checklist_offers_every_mode(cli):
    status, out, _ = cli("checklist")
    assert status == 0
    for mode in Mode.__args__:
        assert f" {mode.replace('-', ' ')}:" in out.lower().replace("-", " ")
