"""Whatever a call or a message holds, the rules about harm neither raise nor keep much."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from inner_speech.engine.state.codec import dump, load
from tests.engine.support import Task

WORDS = r"""Remove-Item cmd /c rd /s pwsh gci | Where-Object { } $_ $a = , -Recurse -: ' " ` \ ( )
    @' if exist ; & python -e rmtree( os.system( pkill kill xargs curl -X DELETE gh api git status
    head sed -n 1,9p .env cp > aws -- env -S parallel ::: robocopy /mir ssh é 不要 … never only
    don't change commit unless ask me before use not . a.py that file yes ? print secrets
    or"""
TOOLS = "bash read_file write_file create_issue delete_project ask_user pay http_request list_dir"
KEYS = "command path content title limit view_range questions question method url amount sql"

TEXT = st.lists(st.sampled_from([*WORDS.split(), "\n"]), max_size=8).map(" ".join)
VALUE = st.recursive(
    TEXT | st.none() | st.integers(-9, 2**62) | st.just("DELETE"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("title"), inner),
    max_leaves=3,
)
ARGS = st.dictionaries(st.sampled_from(KEYS.split()), VALUE, max_size=4) | VALUE


@pytest.mark.slow
@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXT, TEXT, st.sampled_from(TOOLS.split()), ARGS, TEXT)
def test_any_jumble_is_judged(said, command, tool, args, output):
    task = Task()
    events = [
        {"type": "task_started", "goal": said, "constraints": [said, f"Never {command}"]},
        {"type": "message", "role": "assistant", "text": f"{command}?"},
        {"type": "message", "role": "user", "text": output},
    ]
    for call in ({"tool": "bash", "args": {"command": command}}, {"tool": tool, "args": args}):
        events.append({"type": "action", **call, "status": "ok", "output": output})
        events.append({"type": "intent", **call})
    for event in events:
        assert task.send(event).failed_rules == ()
    assert len(load(dump(task.workspace), thorough=True).own) <= 363
