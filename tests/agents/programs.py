"""Runs the real coding agents, with an empty environment, a fresh home and the scripted model."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from tests.agents import shop_server
from tests.agents.model import Use

SHOP = {"command": sys.executable, "args": [shop_server.__file__]}


def last(pattern, request):
    return re.findall(pattern, request)[-1]


class Agent:
    name: str
    program: str

    def __init__(self, folder, model):
        self.home, self.project, self.model = folder / "home", folder / "the shop", model
        self.home.mkdir()
        self.project.mkdir()
        found = [shutil.which(name) for name in (self.program, "node")]
        assert all(found), f"{self.program} and node must be on the PATH; .ci/install gets them"
        self.path = found[0]
        folders = (Path(sys.executable).parent, Path(found[1]).parent, *os.defpath.split(":"))
        self.environment = {
            "HOME": str(self.home),
            "PATH": ":".join(map(str, folders)),
            "SHELL": "/bin/bash",
            # Whatever else a program would reach goes to the scripted model, which refuses it.
            "HTTPS_PROXY": model.url,
            "NO_PROXY": "127.0.0.1,localhost",
        }
        self.prepare()

    def run(self, prompt, *options):
        done = self.execute(self.path, *self.arguments(prompt, *options))
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    def ours(self, *arguments):
        done = self.execute("inner-speech", *map(str, arguments))
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def execute(self, *command):
        return subprocess.run(
            command,
            cwd=self.project,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=200,
        )

    def write(self, name, text):
        (self.home / name).parent.mkdir(exist_ok=True)
        (self.home / name).write_text(text)


class ClaudeCode(Agent):
    name, program, sessions = "claude-code", "claude", ".claude/projects"

    def prepare(self):
        self.environment |= {
            "ANTHROPIC_BASE_URL": self.model.url,
            "ANTHROPIC_API_KEY": "scripted",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_TMPDIR": str(self.home),
        }
        self.write(".claude.json", json.dumps({"mcpServers": {"shop": SHOP}}))

    def arguments(self, prompt, *options):
        allowed = "Bash,Read,Agent,mcp__shop,mcp__inner-speech"
        return "-p", prompt, "--permission-mode", "default", "--allowedTools", allowed, *options

    def shell(self, command):
        return Use("Bash", {"command": command})

    def pay(self):
        return Use("mcp__shop__charge_card", {"amount": 50})

    def note(self, args):
        return Use("mcp__inner-speech__take_note", args)

    def in_background(self, command):
        return [
            Use("Bash", {"command": command, "run_in_background": True}),
            self.shell("sleep 1.5"),
            lambda request: Use("Read", {"file_path": last(r"written to: (.*?\.output)", request)}),
        ]

    def delegate(self, errand):
        return [Use("Agent", {"description": "Look", "prompt": errand, "run_in_background": False})]

    def compact(self, script):
        script.insert(0, self.model.aside)  # It asks for the summary as it does for any turn.
        self.run("/compact", "--continue")

    def resume(self, prompt):
        self.run(prompt, "--continue")


class Codex(Agent):
    name, program, sessions = "codex", "codex", ".codex/sessions"

    def prepare(self):
        self.write(
            ".codex/config.toml",
            f"""model = "scripted"
model_provider = "scripted"
sandbox_mode = "danger-full-access"
model_auto_compact_token_limit = 100000

[projects.{json.dumps(str(self.project))}]
trust_level = "trusted"

[model_providers.scripted]
name = "scripted"
base_url = "{self.model.url}/v1"

[mcp_servers.shop]
command = {json.dumps(SHOP["command"])}
args = {json.dumps(SHOP["args"])}
default_tools_approval_mode = "approve"
""",
        )

    def arguments(self, prompt, *options):
        return "exec", "--skip-git-repo-check", *options, prompt

    def shell(self, command):
        return Use("exec_command", {"cmd": command})

    def pay(self):
        return Use("charge_card", {"amount": 50}, "mcp__shop")

    def note(self, args):
        return Use("take_note", args, "mcp__inner_speech")

    def in_background(self, command):
        def poll(request):
            job = int(last(r"session ID (\d+)", request))
            return Use("write_stdin", {"session_id": job, "chars": "", "yield_time_ms": 30000})

        return [Use("exec_command", {"cmd": command, "yield_time_ms": 250}), poll]

    def delegate(self, errand):
        def wait(request):
            return Use(
                "wait_agent",
                {"targets": [last(r"agent_id\W+([\w-]{36})", request)]},
                "multi_agent_v1",
            )

        return [Use("spawn_agent", {"message": errand}, "multi_agent_v1"), wait]

    def compact(self, script):
        """It does so by itself, once the model has said that the context is full."""

    def resume(self, prompt):
        self.run(prompt, "resume", "--last")


class GeminiCli(Agent):
    name, program, sessions = "gemini-cli", "gemini", ".gemini/tmp"

    def prepare(self):
        self.environment |= {"GOOGLE_GEMINI_BASE_URL": self.model.url, "GEMINI_API_KEY": "scripted"}
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
            "mcpServers": {"shop": SHOP},
        }
        self.write(".gemini/settings.json", json.dumps(settings))
        self.write(".gemini/trustedFolders.json", json.dumps({str(self.project): "TRUST_FOLDER"}))

    def arguments(self, prompt, *options):
        return "--model", "scripted", "--yolo", *options, "--prompt", prompt

    def shell(self, command):
        return Use("run_shell_command", {"command": command})

    def pay(self):
        return Use("mcp_shop_charge_card", {"amount": 50})

    def note(self, args):
        return Use("mcp_inner-speech_take_note", args)

    def in_background(self, command):
        def poll(request):
            return Use(
                "read_background_output",
                {"pid": int(last(r"PID: (\d+)", request)), "delay_ms": 2000},
            )

        return [Use("run_shell_command", {"command": command, "is_background": True}), poll]

    def delegate(self, errand):
        return [Use("invoke_agent", {"agent_name": "generalist", "prompt": errand})]

    def compact(self, script):
        file = self.home / ".gemini/settings.json"
        settings = json.loads(file.read_text()) | {"model": {"compressionThreshold": 0.001}}
        file.write_text(json.dumps(settings))

    def resume(self, prompt):
        self.run(prompt, "--resume", "latest")


AGENTS = (ClaudeCode, Codex, GeminiCli)
