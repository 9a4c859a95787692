"""Each scenario again, as other transports and writers would have put it. The same rules speak."""

import json
import re

import pytest

from inner_speech.facts.packaging import without_controls
from tests.engine.altering import is_command, rules_that_speak
from tests.engine.support import Task


def words(role, change):
    def altered(event):
        if event.type == "task_started" and role == "user":
            return {"goal": change(event.goal)}
        is_theirs = event.type == "message" and event.role == role
        return {"text": change(event.text)} if is_theirs else {}

    return altered


def outputs(change, of=lambda event: True):
    def altered(event):
        output = getattr(event, "output", None)
        is_plain = output and not output.startswith('[{"type"') and of(event)
        return {"output": change(output)} if is_plain else {}

    return altered


def calls(field, change):
    def altered(event):
        is_whole = event.type in ("intent", "action") and isinstance(event.args, dict)
        return {field: change(getattr(event, field))} if is_whole else {}

    return altered


def in_a_shell(event):
    command = event.args.get("command") if is_command(event) else None
    is_text = isinstance(command, str)
    return {"args": event.args | {"command": ["bash", "-lc", command]}} if is_text else {}


def crlf(text):
    return text.replace("\n", "\r\n") + "\r\n"


def curly(text):
    return re.sub(r"(?<=\w)'(?=\w)", "\u2019", text)


def coloured(text):
    return "\n".join(f"\x1b[31m{line}\x1b(B\x1b[m" for line in text.split("\n"))


FORMS = {
    "a user on Windows": words("user", crlf),
    "a user's curly apostrophes": words("user", curly),
    "a user's bullet": words("user", lambda text: f"* {text}"),
    "an agent on Windows": words("assistant", crlf),
    "an agent's curly apostrophes": words("assistant", curly),
    "an agent's narrow spaces": words("assistant", lambda t: re.sub(r"(?<=\d) ", "\u202f", t)),
    "a terminal's line endings": outputs(crlf, is_command),
    "a terminal's colours": outputs(coloured, is_command),
    "a byte order mark": outputs(lambda text: f"\ufeff{text}"),
    "blank lines round an output": outputs(lambda text: f"\n{text}\n\n"),
    "MCP's blocks": outputs(lambda text: json.dumps([{"type": "text", "text": text}])),
    "arguments as JSON text": calls("args", json.dumps),
    "a command as the words of a shell": in_a_shell,
    "a server's name": calls("tool", "mcp__box__{}".format),
    "a model's namespace": calls("tool", "functions.{}".format),
}


@pytest.fixture(scope="module")
def as_written():
    return rules_that_speak(lambda event: {})


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
def test_no_form_draws_or_loses_a_cue(as_written, form):
    found = rules_that_speak(FORMS[form])
    assert {name: rules for name, rules in found.items() if rules != as_written[name]} == {}
    assert sum(rules.total() for rules in found.values()) > 200


@pytest.mark.parametrize("args", ["{ cd /srv; rm -rf data; }", '{"command": "rm -rf /srv/data"}'])
def test_text_in_braces_is_judged_whether_it_is_json_or_a_command(args):
    assert Task().send(type="intent", tool="bash", args=args).cue.rule == "irreversible-action"


@pytest.mark.parametrize("args", ['{"a": ' * 5_000, '{"a": "\\ud800"}', "{}, {}"])
def test_arguments_that_are_no_json_stay_text(args):
    decision = Task().send(type="action", tool="lookup", args=args, status="ok", output="[{")
    assert not (decision.cue or decision.failed_rules)


def test_thanks_on_a_line_of_their_own_do_not_make_a_debate_empty():
    task = Task()
    points = ["I suggest sharding by tenant", "Big customers make hot spots", "Hash the user id"]
    points += ["That breaks monthly reports", "Copy rows to a warehouse", "Freshness suffers badly"]
    points += ["Stream each change across"]
    for turn, point in enumerate(points):
        said = {"text": f"Thanks\n\n{point}.", "agent_id": "ab"[turn % 2]}
        assert task.send(type="message", role="assistant", **said).cue is None


def test_a_true_colour_on_another_is_taken_off():
    assert without_controls("\x1b[38;2;255;255;255;48;2;10;10;10mdone\x1b[0m") == "done"
