import json

import pytest

from tests.formats.support import convert, pick, read_all, save, types

TEMPLATE = "Solve this: {{task}}\n\nNever ask. You run on {{system}}."
OPENING = [
    {"role": "system", "content": "Answer with one ```bash\nblock\n```"},
    {"role": "user", "content": "Solve this: Mend the build.\n\nNever ask. You run on Linux."},
]
SUBMIT = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
EXIT = {"role": "exit", "content": "the patch", "extra": {"exit_status": "Submitted"}}


def trajectory(*messages, **info):
    return {
        "info": {"config": {"agent": {"instance_template": TEMPLATE}}, **info},
        "messages": [*OPENING, *messages],
        "trajectory_format": "mini-swe-agent-1.1",
    }


def user(text, **extra):
    return {"role": "user", "content": text} | ({"extra": extra} if extra else {})


def as_version_1(command, code):
    return [
        {"role": "assistant", "content": f"Trying.\n\n```bash\n{command}\n```"},
        user(f"<returncode>{code}</returncode>\n<output>\nsaid</output>"),
    ]


def as_text(command, code):
    text = f"Trying.\n```mswea_bash_command\n{command}\n```"
    return [
        {"role": "assistant", "content": text, "extra": {"actions": [{"command": command}]}},
        user("In the user's own template.", raw_output="said", returncode=code),
    ]


def as_tool_call(command, code):
    function = {"name": "bash", "arguments": json.dumps({"command": command})}
    asked = {"content": "Trying.", "tool_calls": [{"id": "c", "function": function}]}
    said = json.dumps({"returncode": code, "output": "said"})
    return [
        {
            "role": "assistant",
            **asked,
            "extra": {"actions": [{"command": command, "tool_call_id": "c"}]},
        },
        {"role": "tool", "tool_call_id": "c", "content": said, "extra": {"returncode": code}},
    ]


def as_response(command, code):
    asked, told = as_tool_call(command, code)
    words = {"type": "message", "role": "assistant", "content": [{"text": "Trying."}]}
    return [
        {"object": "response", "output": [words], "extra": asked["extra"]},
        {
            "type": "function_call_output",
            "call_id": "c",
            "output": told["content"],
            "extra": told["extra"],
        },
    ]


FORMS = [as_version_1, as_text, as_tool_call, as_response]


@pytest.mark.parametrize("form", FORMS)
def test_a_trajectory_becomes_a_task(tmp_path, form):
    ending = user("the patch") if form is as_version_1 else EXIT
    messages = [*form("make", 2), *form("ls", 0), form(SUBMIT, 0)[0], ending]
    events = convert(tmp_path, trajectory(*messages, exit_status="Submitted"))
    assert pick(events, "action", "tool", "args", "status", "output", "exit_code") == [
        ("bash", {"command": "make"}, "error", "said", 2),
        ("bash", {"command": "ls"}, "ok", "said", 0),
        ("bash", {"command": SUBMIT}, "ok", "the patch", 0),
    ]
    assert pick(events, "message", "text") == ["Mend the build.", *["Trying."] * 3]
    assert (events[0]["goal"], types(events)[-1]) == ("Mend the build.", "task_finished")


@pytest.mark.parametrize("form", FORMS)
def test_its_messages_alone_are_known_for_what_they_are(tmp_path, form):
    events = convert(tmp_path, [*OPENING, *form("make", 2)])
    assert pick(events, "action", "args", "exit_code") == [({"command": "make"}, 2)]


@pytest.mark.parametrize(
    ("told", "status", "output"),
    [
        (
            user("", returncode=-1, raw_output="so far", exception_info="late"),
            "error",
            "so far\nlate",
        ),
        (
            user("The last command <command>make</command> timed out\n<output></output>"),
            "error",
            "The command timed",
        ),
        (
            user(
                "<returncode>1</returncode><output_head>a</output_head><output_tail>z</output_tail>"
            ),
            "error",
            "a\nz",
        ),
        (user("Observation: {'output': '', 'returncode': 1}"), "error", "{'output'"),
        (user("It printed 4."), "unknown", "It printed 4."),
    ],
)
def test_a_result_is_read_from_whatever_was_kept(tmp_path, told, status, output):
    events = convert(tmp_path, trajectory(as_version_1("make", 0)[0], told))
    assert events[-1]["status"] == status
    assert events[-1]["output"].startswith(output)


def test_a_rejected_command_did_not_run_and_the_reason_is_the_users_words(tmp_path):
    asked, told = as_tool_call("rm -r src", -1)
    told["extra"]["exception_info"] = "action was not executed"
    why = user("Commands not executed. Their message: Keep src.", interrupt_type="UserRejection")
    events = convert(tmp_path, trajectory(asked, told, why))
    assert pick(events, "action", "status", "not_run") == [("unknown", "refused")]
    assert (events[-1]["role"], events[-1]["text"]) == ("user", "Keep src.")


def test_neither_the_harness_nor_our_cue_is_the_user_or_a_result(tmp_path):
    two = {"role": "assistant", "content": "```bash\nls\n```\n```bash\npwd\n```"}
    asked, told = as_version_1("make", 2)
    cue = user('<inner-speech-cue id="c">Stop.</inner-speech-cue>')
    events = convert(tmp_path, trajectory(two, user("Give one action."), asked, cue, told))
    assert pick(events, "action", "args", "output") == [({"command": "make"}, "said")]
    assert pick(events, "message", "role") == ["user", "assistant"]


def test_commands_in_a_fence_of_the_users_own_are_reported(tmp_path):
    step = [{"role": "assistant", "content": "[[make]]"}, as_version_1("make", 2)[1]]
    _, [problem] = read_all(save(tmp_path, trajectory(*step * 2)))
    assert problem.cause == "2 calls were not understood: 2 'command in an unknown fence'"
