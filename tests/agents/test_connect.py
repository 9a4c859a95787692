"""`connect` on the settings that people have. That the agents obey them is in test_real.py."""

import json
import tomllib

import pytest

from inner_speech.operations.connecting.agents import AGENTS

FILES = {
    "claude-code": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini-cli": ".gemini/settings.json",
}
THEIRS = {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit --key s3cret"}]}
each_agent = pytest.mark.parametrize("agent", FILES)


def put(home, name, content):
    (path := home / name).parent.mkdir(exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def files_in(home):
    return {p: p.read_bytes() for p in home.rglob("*") if p.is_file()}


@each_agent
def test_it_merges_shows_only_its_own_change_and_can_be_run_twice_and_undone(cli, home, agent):
    settings = {"env": {"KEY": "s3cret"}, "hooks": {"SessionEnd": [THEIRS], "Other": []}, "z": 1}
    file = put(home, FILES[agent], json.dumps(settings, indent=4) + "\n")
    file.chmod(0o640)
    before = files_in(home)
    assert "+ on " in cli("connect", agent, "--dry-run").out and files_in(home) == before

    shown = cli("connect", agent)
    assert shown.status == 0 and "hook.py" in shown.out and "s3cret" not in shown.out
    hooks = json.loads(file.read_text())["hooks"]
    assert hooks.keys() == {*AGENTS[agent].events, "Other"} and hooks["SessionEnd"][0] == THEIRS
    assert file.stat().st_mode & 0o777 == 0o640

    connected = files_in(home)
    assert "already connected" in cli("connect", agent).out and files_in(home) == connected
    assert "- on " in cli("connect", agent, "--remove").out and files_in(home) == before
    assert "no hook of ours" in cli("connect", agent, "--remove").out


@each_agent
@pytest.mark.parametrize("scope", ["--user", "--project"])
def test_where_there_were_no_settings_none_are_left(cli, home, tmp_path, agent, scope):
    assert cli("connect", agent, scope).status == 0
    assert AGENTS[agent].file(tmp_path if scope == "--project" else None).exists()
    assert cli("connect", agent, scope, "--remove").status == 0
    assert not files_in(tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        '{\n\t"theme": "é"\n}',
        '{\r\n  "theme": "dark"\r\n}\r\n',
        '{"a": {"hooks": 1}, "b": "// no \\" comment"}',
        '// mine\n{\n  /* "hooks": { */\n  "a": 1 // last, with a } and a "\n}\n',
        '{\n  "a": [1, 2], // first\n  "b": 2\n}\n',
    ],
)
def test_all_else_stays_as_it_was_typed(cli, home, text):
    file = put(home, FILES["gemini-cli"], text)
    assert cli("connect", "gemini-cli").status == 0 and b"BeforeTool" in file.read_bytes()
    assert cli("connect", "gemini-cli", "--remove").status == 0
    assert file.read_bytes().decode() == text


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ('{"hooks": {}, "a": 1}', {"a": 1}),
        ('{"a": 1, "hooks": {}, "b": 2}', {"a": 1, "b": 2}),
        ('\ufeff{"a": 1}', {"a": 1}),
    ],
)
def test_hooks_may_stand_anywhere(cli, home, text, left):
    file = put(home, FILES["claude-code"], text)
    cli("connect", "claude-code")
    assert json.loads(file.read_text())["hooks"]
    cli("connect", "claude-code", "--remove")
    assert json.loads(file.read_text()) == left


@pytest.mark.parametrize(
    ("agent", "name", "content", "cause"),
    [
        ("claude-code", None, '{\n"key": "s3cret",\n}', "is not JSON: line"),
        ("claude-code", None, "// s3cret\n{}", "is not JSON: line 1"),
        ("claude-code", None, "[]", "a JSON object"),
        ("claude-code", None, '{"hooks": []}', "`hooks` must be an object"),
        ("claude-code", None, '{"hooks": {"Stop": {}}}', "`hooks.Stop` must be a list"),
        ("claude-code", None, b'{"a": "\xe9"}', "line 1 is not UTF-8"),
        ("claude-code", None, "[" * 100_000, "not JSON"),
        ("gemini-cli", None, '{"hooks": { /* s3cret */ }}', "comments inside `hooks`"),
        ("codex", ".codex/config.toml", "key = s3cret", "is not TOML: line 1"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_used_is_refused_and_nothing_is_touched(
    cli, home, agent, name, content, cause
):
    file = put(home, name or FILES[agent], content)
    before = files_in(home)
    status, _, said = cli("connect", agent)
    assert status == 1 and file.name in said and cause in said and "s3cret" not in said
    assert files_in(home) == before


def test_a_link_stays_a_link(cli, home):
    real = put(home, "dotfiles/claude.json", "{}")
    (home / ".claude").mkdir()
    (home / FILES["claude-code"]).symlink_to(real)
    cli("connect", "claude-code")
    assert "PreToolUse" in real.read_text()
    cli("connect", "claude-code", "--remove")
    assert (home / FILES["claude-code"]).read_text() == "{}\n"


def test_moving_to_a_fleet_replaces_our_hooks_and_pasted_ones_too(cli, home):
    file = put(home, FILES["claude-code"], cli("hooks").out)
    cli("connect", "claude-code")
    own = json.loads(file.read_text())["hooks"]["Stop"]
    cli("connect", "claude-code", "--gateway", "https://cues.example.com")
    (group,) = json.loads(file.read_text())["hooks"]["Stop"]
    command = group["hooks"][0]["command"]
    assert (
        command.replace(" https://cues.example.com", "") == own[0]["hooks"][0]["command"] != command
    )


def test_codex_trusts_ours_and_other_hooks_keep_the_trust_that_they_had(cli, home):
    def trust():
        state = tomllib.loads(config.read_text())["hooks"]["state"]
        return {key.removeprefix(f"{file}:"): entry for key, entry in state.items()}

    config = put(home, ".codex/config.toml", '# mine\nmodel = "m"\n')
    cli("connect", "codex")
    file = home / FILES["codex"]
    hooks = json.loads(file.read_text())
    hooks["hooks"]["PreToolUse"] += [THEIRS, THEIRS | {"matcher": "untrusted"}]
    file.write_text(json.dumps(hooks))
    with config.open("a") as more:
        more.write(f'\n[hooks.state."{file}:pre_tool_use:1:0"]\ntrusted_hash = "theirs"\n')

    cli("connect", "codex", "--answers")
    assert len(trust()) == len(AGENTS["codex"].events) + 1
    assert "does not trust" not in cli("doctor").out
    cli("connect", "codex", "--remove")
    assert trust() == {"pre_tool_use:0:0": {"trusted_hash": "theirs"}}
    assert config.read_text().startswith('# mine\nmodel = "m"\n')


def test_a_policy_is_checked_and_the_one_before_it_is_kept(cli, home, tmp_path):
    for name, text in {
        "bad": "[gaet]",
        "one": "[gate]\nbudget = 1",
        "two": "[gate]\nbudget = 2",
    }.items():
        (tmp_path / name).write_text(text)
        assert cli("connect", "codex", "--policy", name).status == (name == "bad")
    kept = {p.name: p.read_text()[-1] for p in (home / ".config/inner-speech").iterdir()}
    assert kept == {"policy.toml": "2", "policy.toml.before": "1"}


@pytest.mark.parametrize(
    ("agent", "name", "old", "new", "said"),
    [
        ("codex", FILES["codex"], "", "", "no hook has arrived yet"),
        ("codex", ".codex/config.toml", "sha256:", "other:", "Codex does not trust"),
        ("gemini-cli", FILES["gemini-cli"], " -I ", "-gone -I ", "which is gone"),
        (
            "claude-code",
            FILES["claude-code"],
            '"hooks": {',
            '"disableAllHooks": true, "hooks": {',
            "turns all hooks off",
        ),
        ("claude-code", FILES["claude-code"], '"hooks": {', "hooks: {", "is not JSON"),
    ],
)
def test_doctor_says_why_no_hook_arrives_and_asks_for_no_broker(
    cli, home, agent, name, old, new, said
):
    cli("connect", agent)
    (home / name).write_text((home / name).read_text().replace(old, new))
    status, out, _ = cli("doctor", "--json")
    (finding,) = map(json.loads, out.splitlines())
    assert (status, finding["check"]) == (bool(old), agent) and said in finding["text"]
