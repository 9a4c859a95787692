"""Arguments and words of any shape get a decision, and leave a state that can be stored."""

from random import Random

from inner_speech.engine.state.codec import dump, load
from tests.engine.support import Task

TOOLS = ["read_file", "web_search", "send_message", "finish", "transfer_to_x", "python", "edit"]
KEYS = ["path", "offset", "limit", "end_line", "view_range", "lines", "query", "code", "result"]
VALUES = [None, True, -1, 2**63, 10**400, 1.5, "", "²", "9" * 5_000, "3-", "a b", "退", [], [1], {}]
VALUES += [[2**70, "x"], [{"status": []}], {"to": ["user@example.com"]}, "- [ ] a\n" * 2_000]
TEXTS = [
    "",
    " ",
    "{",
    '{"error": []}',
    "[",
    "?",
    "İ.md",
    "\x00",
    "pass",
    "a, " * 2_000,
    "." * 9_000,
]


def test_odd_arguments_and_words_are_taken_in_stride():
    random, task = Random(1), Task()
    pick = random.choice
    for _ in range(1_500):
        args = pick([pick(VALUES), *[{key: pick(VALUES) for key in random.sample(KEYS, 4)}] * 4])
        call = {"tool": pick(TOOLS), "args": args}
        events = [
            {"type": "message", "role": pick(["user", "assistant"]), "text": pick(TEXTS)},
            {"type": pick(["handoff", "task_finished"])},
            {"type": "intent", **call},
            *[{"type": "action", "status": "ok", "output": pick([None, *TEXTS]), **call}] * 4,
        ]
        assert not task.send(pick(events)).failed_rules
        stored = dump(task.workspace)
        assert dump(load(stored)) == stored


def test_a_patch_may_come_as_bare_text():
    task, patch = Task(), "*** Begin Patch\n*** Update File: a.py\n@@\n-a\n+b\n*** End Patch"
    task.send(type="action", tool="apply_patch", args=patch, status="ok")
    assert task.workspace.checks.changed_at == 1
