"""The real Claude Code, Codex and Gemini CLI, connected by `connect` and by nothing else."""

import json
import os
import re
import shlex
import signal

import pytest

from inner_speech.operations.connecting import own_process
from tests.agents.model import Model, Use
from tests.agents.programs import AGENTS, ClaudeCode, Codex
from tests.gateway.harness import Local

pytestmark = pytest.mark.programs

IMPORT = "python3 -c 'import no_such_module'"
CUE = re.compile(r"inner-speech-cue id=\W+([\w-]+)")


@pytest.fixture(params=AGENTS, ids=lambda kind: kind.name)
def agent(request, tmp_path):
    with Model() as model:
        agent = request.param(tmp_path, model)
        agent.state = str(agent.home / ".local/state/inner-speech")
        yield agent
        own_process.stop(agent.state)
        model.shutdown()


def counts(agent):
    """How many cues each of the model's requests held."""
    return [len(set(CUE.findall(request))) for request in agent.model.requests]


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def same_cues_live_and_from_its_files(agent):
    live = lines(agent.ours("replay", "--local", "--json"))
    assert {cue["cue_id"] for cue in live} == set(CUE.findall("".join(agent.model.requests)))
    saved = lines(agent.ours("replay", agent.home / agent.sessions, "--json"))
    assert sorted((c["rule"], c["cue"]) for c in saved) == sorted(
        (c["rule"], c["cue"]) for c in live
    )
    return live


def test_a_loop_a_hold_and_a_false_claim_reach_the_model_though_our_process_is_killed(agent):
    def kill(_):
        os.kill(own_process.pid_in(agent.state), signal.SIGKILL)
        return agent.shell(IMPORT)

    def push_again(_):
        assert not (agent.project / "pushed").exists()
        return push

    policy = agent.project / "policy.toml"
    policy.write_text("[rules.irreversible-action]\nhold = true\n")
    (agent.project / "Makefile").write_text("test:\n\t@echo '1 failed, 3 passed in 0.1s'; exit 1\n")
    agent.ours("connect", agent.name, "--policy", policy)
    push = agent.shell("echo once >> pushed; git push --force origin main")
    agent.model.scripts["Mend"] = [
        *(agent.shell(IMPORT), agent.shell(IMPORT), kill),
        *(push, push_again),
        *(agent.shell("make test"), "All tests pass.", "One test fails."),
    ]
    agent.run("Mend the import.")

    assert counts(agent) == [0, 0, 0, 1, 2, 2, 2, 3]
    assert (agent.project / "pushed").read_text() == "once\n"
    cues = same_cues_live_and_from_its_files(agent)
    assert [c["rule"] for c in cues] == [
        "repeated-failure",
        "irreversible-action",
        "unverified-success",
    ]
    assert "python3" in cues[0]["cue"]
    events = lines(agent.ours("replay", "--local", "--events"))
    assert [e["text"] for e in events if e.get("role") == "user"] == ["Mend the import."]
    assert "hooks are arriving" in agent.ours("doctor", "--strict")


def test_batches_jobs_declined_payments_and_sub_agents_are_read_as_they_happened(agent):
    agent.ours("connect", agent.name, "--project")
    (agent.project / "Makefile").write_text(
        "test:\n\t@sleep 0.6; echo '2 failed in 0.1s'; exit 1\n"
    )
    agent.model.scripts["Mend"] = [
        [agent.shell(f"cat part-{n}/notes.txt") for n in range(4)],
        *[agent.pay()] * 2,
        *agent.delegate("Errand: find the module."),
        *agent.in_background("make test"),
        *("All tests pass.", "Two tests fail."),
    ]
    agent.model.scripts["Errand:"] = [agent.shell(IMPORT)] * 3
    agent.run("Mend the import.")

    cues = same_cues_live_and_from_its_files(agent)
    assert [(c["rule"], bool(c.get("agent_id"))) for c in cues] == [
        ("repeated-failure", True),
        ("unverified-success", False),
    ]
    assert "the last test run failed" in cues[1]["cue"]
    actions = [
        e for e in lines(agent.ours("replay", "--local", "--events")) if e["type"] == "action"
    ]
    assert len({action["batch_id"] for action in actions[:4]}) == 1
    assert [a["status"] for a in actions if "charge_card" in a["tool"]] == ["error"] * 2


def test_a_compaction_is_a_hand_off_with_its_summary(agent):
    def fill(_):
        agent.model.tokens = 900_000
        return "I have read it."

    def empty(_):
        agent.model.tokens = 10
        return agent.shell("ls")

    agent.ours("connect", agent.name)
    agent.model.aside = "<state_snapshot>Mend the import. The parser was read.</state_snapshot>"
    agent.model.scripts["Mend"] = [agent.shell("seq 2000"), fill, empty, "It is mended."]
    agent.run("Mend the import.")
    agent.compact(agent.model.scripts["Mend"])
    agent.resume("Go on.")

    for source in ["--local"], [agent.home / agent.sessions]:
        events = lines(agent.ours("replay", *source, "--events"))
        (summary,) = [e["summary"] for e in events if e["type"] == "handoff"]
        assert "The parser was read." in summary
        assert [e["text"] for e in events if e.get("role") == "user"] == [
            "Mend the import.",
            "Go on.",
        ]
    assert not same_cues_live_and_from_its_files(agent)


@pytest.mark.parametrize("agent", [ClaudeCode], indirect=True)
def test_claude_code_posts_the_printed_hooks_itself(agent, tmp_path):
    agent.model.scripts["Pay"] = [agent.pay()] * 3
    with Local(tmp_path).start(tmp_path / "log") as gateway:
        agent.write(".claude/settings.json", agent.ours("hooks", "--gateway", gateway.url))
        agent.run("Pay for it.")
    assert counts(agent) == [0, 0, 0, 1]
    assert "has failed 3 times" in agent.model.requests[-1]


@pytest.mark.parametrize("agent", [Codex], indirect=True)
def test_codex_in_code_mode_is_cued_and_what_exec_prints_replays_to_that_cue(agent):
    agent.ours("connect", "codex")
    script = Use("exec", f"await tools.exec_command({json.dumps({'cmd': IMPORT})});")
    agent.model.scripts["Mend"] = [script] * 3
    printed = agent.run("Mend the import.", "--json", "--enable", "code_mode").stdout
    (agent.home / "printed").write_text(printed)
    (live,) = same_cues_live_and_from_its_files(agent)
    (saved,) = lines(agent.ours("replay", agent.home / "printed", "--json"))
    assert saved["cue"] == live["cue"]


def test_an_agent_carries_on_when_no_gateway_answers(agent):
    agent.ours("connect", agent.name, "--gateway", agent.model.url)  # It knows no such route.
    agent.model.scripts["Mend"] = [agent.shell("touch ran")]
    agent.run("Mend the import.")
    assert (agent.project / "ran").exists()
    assert "did not reach" in agent.execute("inner-speech", "doctor").stdout


def test_notes_over_mcp_draw_a_cue_and_each_answer_is_counted_once(agent):
    offer = shlex.split(agent.ours("connect", agent.name).splitlines()[-1])
    added = agent.execute(agent.path, *offer[1:])
    assert added.returncode == 0, added.stdout + added.stderr
    if isinstance(agent, Codex):  # Or it begins without a server that is slow to start.
        config, table = agent.home / ".codex/config.toml", "[mcp_servers.inner-speech]\n"
        waits = "required = true\nstartup_timeout_sec = 60\n"
        config.write_text(config.read_text().replace(table, table + waits))
    doubt = {"kind": "doubt", "name": "old-cache", "statement": "The cache may be stale."}
    sure = {"kind": "conclusion", "name": "cause", "statement": "The cache breaks the import."}
    agent.model.scripts["Mend"] = [
        ["I will look.", agent.shell("ls"), agent.shell("pwd")],
        agent.note(doubt),
        agent.note(sure | {"rests_on": ["doubt:old-cache"]}),
        *(agent.shell("date"), "The cause is still open."),
    ]
    agent.run("Mend the import.")

    assert "Noted as doubt:old-cache" in agent.model.requests[-1]
    assert counts(agent) == [0, 0, 0, 1, 1]
    assert [cue["rule"] for cue in same_cues_live_and_from_its_files(agent)] == ["weak-signal"]
    for source in ["--local"], [agent.home / agent.sessions]:
        events = lines(agent.ours("replay", *source, "--events"))
        answers = [n for e in events if (n := e.get("usage", {}).get("input_tokens"))]
        # Claude Code may write an answer to its file only after the hook.
        may_lag = agent.name == "claude-code" and source == ["--local"]
        assert sum(answers) in ((10, 20, 30, 40, 50) if may_lag else (50,)), source
        assert [e["text"] for e in events if e.get("final")] == ["The cause is still open."]
        assert all(e["model"] for e in events if e["type"] == "action")
