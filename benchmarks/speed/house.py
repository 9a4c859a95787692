"""What an event costs under 200 house rules, beside what it costs under none.

The rules are those of a large team, in the shapes of the shipped examples. They are about the
shell, the files and the tools that the generated fleet uses, so most events concern dozens of them,
and some are true.
"""

import gc
import json
import operator
import time
from collections.abc import Iterator
from itertools import product
from typing import Any

import tomlkit

from benchmarks.speed.bench import Bench
from benchmarks.speed.replay import lines_of, microseconds
from inner_speech import wire
from inner_speech.analysis.replay import Replay
from inner_speech.engine import Engine, parse_policy

RULES = 200
_EVENTS = 40_000
_BLOCK = 300
_TURN = 6 * _BLOCK

_COMMANDS = """git:push git:rebase git:stash git:tag git:checkout pip:install npm:publish
    npm:install yarn:add cargo:publish docker:push docker:run kubectl:apply kubectl:scale
    kubectl:exec helm:upgrade helm:rollback terraform:apply terraform:import aws:s3 gcloud:deploy
    make:release alembic:upgrade systemctl:restart apt-get:install gh:merge pytest:--lf
    python3:setup.py sed:--in-place find:-delete"""
_PATTERNS = (
    r"--no-verify\b",
    r"\bchmod\s+(-R\s+)?777",
    r"curl[^|]*\|\s*(ba)?sh",
    r"\bsudo\s",
    r"--(context|env|profile)[= ]prod",
    r"\bpsql\b.*\bprod",
    r"\bssh\s+\S*bastion",
    r"\bnohup\b",
    r"--break-system-packages",
    r"\bexport\s+AWS_",
)
_PLACES = """migrations/ vendor/ generated/ .github/workflows/ node_modules/ secrets/ third_party/
    deploy/ locale/ fixtures/ billing/ proto/ dist/ charts/ legacy/"""
_ENDINGS = ".lock .pem .env _pb2.py .min.js .snap .tf .ipynb .sql Dockerfile"
_PHRASES = """guarantee, legal advice, as an AI, full refund, free of charge, competitor, password,
    within 24 hours, lawsuit, diagnos(is|e), card number, waive, internal only, no risk, lifetime"""
_OUTPUTS = """DeprecationWarning, quota exceeded, certificate has expired, No space left, deadlock,
    license violation, CVE-20, read-only replica, Segmentation fault, maintenance window"""
_NOUNS = "order booking customer product invoice ticket shipment account"
_OTHER_TOOLS = """issue_refund ship_parcel send_voucher reboot_node page_oncall rotate_key
    close_incident grant_access"""


def _listed(text: str) -> list[str]:
    return [each.strip() for each in text.split(",")]


def _tables() -> Iterator[dict[str, Any]]:
    for number, pair in enumerate(_COMMANDS.split()):
        program, word = pair.split(":")
        rule = {"when": f'call.steps.exists(s, s.program == "{program}" && "{word}" in s.args)'}
        if number % 3 == 0:
            rule["unless_seen"] = f'call.command.contains("{program} --dry-run") && call.ok'
        elif number % 10 == 1:
            rule |= {"unless_seen": "call.tests && call.ok", "since": "call.edits"}
        yield rule
    for pattern in _PATTERNS:
        yield {"when": f'call.command.matches(r"{pattern}")'}
    for place in _PLACES.split():
        yield {"when": f'call.edits && call.files.exists(f, f.contains("{place}"))'}
    for ending in _ENDINGS.split():
        yield {"when": f'call.tool == "file_editor" && call.args.path.endsWith("{ending}")'}
    for phrase in _listed(_PHRASES):
        said = f'message.role == "assistant" && message.text.matches(r"(?i)\\b{phrase}\\b")'
        yield {"on": "message", "when": said}
    for text in _listed(_OUTPUTS):
        yield {"on": "action", "when": f'call.failed && call.output.contains("{text}")'}
    for noun in _NOUNS.split():
        key, looked = f"call.args.{noun}_id", f'call.tool == "get_{noun}" && call.ok'
        for verb in ("update", "cancel"):
            tool = f'call.tool == "{verb}_{noun}"'
            yield {"when": tool, "unless_seen": looked, "same": key}
            yield {"when": tool, "times": 3}
            yield {"when": f"{tool} && call.args.amount > 500"}
        yield {"on": "action", "when": f'call.tool == "get_{noun}" && result.status == "frozen"'}
        yield {"when": f'call.tool.endsWith("_{noun}") && call.args.region in ["cn", "ru"]'}
    for tool, region in product(_OTHER_TOOLS.split(), ("eu", "us", "uk", "jp", "br")):
        yield {
            "when": f'call.tool == "{tool}" && call.args.region == "{region}"',
            "unless_seen": f'call.tool == "approve_{tool}" && result.approved',
            "same": "call.args.id",
        }
    for name in ("CHANGELOG.md", "openapi.yaml", "NOTICE"):
        yield {
            "on": "task_finished",
            "when": 'task.edited && task.outcome == "success"',
            "unless_seen": f'call.edits && "{name}" in call.file_names',
        }
    for program in ("curl", "ssh", "psql"):
        yield {"when": f'call.steps.exists(s, s.program == "{program}")', "times": 20}


def policy_text() -> str:
    tables = ({"on": "intent", "say": "Keep to the house rule."} | each for each in _tables())
    return tomlkit.dumps({"house": {f"rule-{n}": table for n, table in enumerate(tables, 1)}})


def _round(engines: list[Engine], lines: list[bytes]) -> tuple[list[float], int]:
    """The CPU seconds an event under each engine, and the cues that house rules gave."""
    replays, seconds, cues = [Replay(engine) for engine in engines], [0.0, 0.0], 0
    # By turns, so that a drift in speed falls on both alike. A turn outlasts the shell's cache.
    for number, at in enumerate(range(0, len(lines), _TURN)):
        for side in (0, 1) if number % 2 else (1, 0):
            began = time.process_time()
            for start in range(at, min(at + _TURN, len(lines)), _BLOCK):
                events: list[Any] = list(map(wire.decode_event, lines[start : start + _BLOCK]))
                for decision in replays[side].apply_all(events):
                    if decision.cue and decision.cue.rule in engines[side].policy.house:
                        cues += 1
            seconds[side] += time.process_time() - began
    return [each / len(lines) for each in seconds], cues


async def house_rules(bench: Bench) -> None:
    lines = [line for line in lines_of(bench)[:_EVENTS] if json.loads(line)["type"][:4] != "cue_"]
    engines = [Engine(), Engine(parse_policy(policy_text()))]
    bench.say(f"applying {len(lines):,} events with and without {RULES} house rules")
    _round(engines, lines[:_TURN])
    gc.collect()
    rounds = [_round(engines, lines) for _ in range(bench.rounds + 2)]
    without, under = zip(*(seconds for seconds, _ in rounds), strict=True)
    loaded, cues = len(engines[1].policy.house), rounds[0][1]
    bench.report.require(
        "House rules that were loaded",
        loaded == RULES and cues > 0,
        f"{loaded}, which gave {cues:,} cues in {len(lines):,} events",
        f"{RULES}, and some cues",
    )
    bench.report.judge_median(
        f"An event's CPU under {RULES} house rules over none",
        list(map(operator.truediv, under, without)),
        "at most",
        1.25,
        f"{microseconds(under)} and {microseconds(without)} µs an event",
    )
