"""mini-swe-agent's trajectories. Its one tool is a shell.

Version 1 keeps only what the model wrote and read, so commands and exit codes are taken out of the
text. Version 2 keeps both under `extra`, whether the model wrote them as text, as tool calls or as
items of the Responses API.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Final

from inner_speech.formats import circumstances, content, formats, own_text
from inner_speech.formats.conversation import Claim, Conversation, Place, TranscriptCall
from inner_speech.formats.problems import Flaw
from inner_speech.formats.results import ResultFields, judge
from inner_speech.formats.values import Value
from inner_speech.protocol.events import NotRun

# A trajectory holds its own pattern for these, but a pattern from a file could run for ever.
_FENCES: Final = (
    ("```mswea_bash_command", "\n```"),
    ("```bash", "\n```"),
    ("<mswea_bash_command>", "</mswea_bash_command>"),
    ("<bash_code>", "</bash_code>"),
)
_SUBMITS: Final = re.compile(r"COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT|MINI_SWE_AGENT_FINAL_OUTPUT")
_RETURN_CODE: Final = re.compile(r"(?:\A\s*|</exception>\s*)<returncode>(-?\d{1,10})</returncode>")
_TASK: Final = re.compile(r"\{\{ ?task ?\}\}")
_NOT_EXECUTED: Final = "action was not executed"
# How the harness begins a message that stops a command. Any words of the user follow a colon.
_INTERRUPTIONS: Final[dict[str, NotRun | None]] = {
    "Command not executed": "refused",
    "Commands not executed": "refused",
    "Interrupted by user:": "interrupted",
    "The user added a new task:": None,
}


def convert(values: Iterable[Value], claim: Claim) -> Iterator[Value | Flaw]:
    for line, data, _ in values:
        trajectory = content.fields(data)
        messages = [Value(line, each) for each in content.entries(trajectory.get("messages"))]
        if conversation := conversation_of(messages, content.fields(trajectory.get("info"))):
            name = content.name(trajectory.get("instance_id"), "mini-swe-agent")
            yield from conversation.events(claim(f"{name}-{conversation.digest()}", False))
        else:
            yield Flaw(line, "not a run of mini-swe-agent: it has no messages")


def wrote(messages: list[Value]) -> bool:
    """Whether these are its messages, saved without the rest of the trajectory."""
    return any(
        "returncode" in content.fields(message.get("extra"))
        or (message.get("role") == "user" and _RETURN_CODE.match(_text(message)))
        for message in (content.fields(each.data) for each in messages)
    )


def conversation_of(messages: list[Value], info: dict[str, Any]) -> Conversation:
    agent = content.fields(content.fields(info.get("config")).get("agent"))
    run = _Run(content.words(agent.get("instance_template")))
    run.conversation.release = circumstances.label(info.get("mini_version"))
    for number, (line, data, _) in enumerate(messages, 1):
        message = content.fields(data)
        at = content.time(content.fields(message.get("extra"))) or content.time(message)
        # Version 1 ends with a message in the user's name, and says why only in `info`.
        if number == len(messages) > 2 and message.get("role") == "user":
            ending = info.get("exit_status")
            if ending in ("Submitted", "LimitsExceeded"):
                message = message | {"role": "exit", "extra": {"exit_status": ending}}
        run.add(Place(line, at=at), message)
    return run.conversation


class _Run:
    def __init__(self, template: str) -> None:
        self.conversation = Conversation()
        self._template = template
        self._calls: list[TranscriptCall] = []
        self._model_spoke = False

    def add(self, place: Place, message: dict[str, Any]) -> None:
        role, extra, text = (
            message.get("role"),
            content.fields(message.get("extra")),
            _text(message),
        )
        if role == "exit":
            if extra.get("exit_status") == "Submitted":
                self._submitted(place, text)
            self.conversation.finish(place)
        elif role == "assistant" or formats.is_response(message) or "actions" in extra:
            self._ask(place, message, extra, text)
        elif role == "system" or extra.get("exception_info") == _NOT_EXECUTED:
            return  # The next message says why it was not.
        elif not self._model_spoke:
            if not extra.get("interrupt_type"):
                self.conversation.say(place, "user", _task(text, self._template))
        elif opening := next(filter(text.startswith, _INTERRUPTIONS), None):
            self._interrupted(place, _INTERRUPTIONS[opening])
            self.conversation.say(place, "user", text.partition(": ")[2])
        elif not extra.get("interrupt_type") and (not text or own_text.without_cues(text)):
            self._observe(place, message, extra, text)

    def _ask(self, place: Place, message: dict[str, Any], extra: dict[str, Any], text: str) -> None:
        response = content.fields(extra.get("response")) or message
        self.conversation.answered_by(place, response.get("model"), response.get("usage"))
        words, written = _without_commands(text)
        if "actions" in extra:
            actions = content.entries(extra["actions"])
            if any(action.get("tool_call_id") for action in actions):
                words = text
        elif calls := content.entries(message.get("tool_calls")):
            given = (content.fields(call.get("function")).get("arguments") for call in calls)
            actions = [
                content.fields(content.parsed(arguments)) | {"tool_call_id": call.get("id")}
                for call, arguments in zip(calls, given, strict=True)
            ]
        else:
            # An answer with several commands is sent back, and none of them runs.
            actions = [{"command": command} for command in written if len(written) == 1]
        if message.get("role") != "user":
            self.conversation.say(place, "assistant", words, final=False)  # It ends by a command.
        self._model_spoke, self._calls, turn = True, [], object()
        for action in actions:
            if isinstance(command := action.get("command"), str):
                asked = ("bash", {"command": command}, content.name(action.get("tool_call_id")))
                self._calls.append(self.conversation.call(place, turn, *asked))
            else:
                self.conversation.not_understood(place, "action with no command")

    def _observe(
        self, place: Place, message: dict[str, Any], extra: dict[str, Any], text: str
    ) -> None:
        result = _result(extra, text)
        call_id = content.name(message.get("tool_call_id"), message.get("call_id"))
        waiting = (call for call in self._calls if not call.answered)
        call = self.conversation.waiting(None, call_id) if call_id else next(waiting, None)
        if call and result.exit_code is None and _submits(call) and result.status != "error":
            self._submitted(place, text)
        elif call:
            self.conversation.answer(place, call, result)
        elif result.exit_code is not None and not self._calls:
            self.conversation.not_understood(place, "command in an unknown fence")

    def _submitted(self, place: Place, submission: str | None) -> None:
        for call in self._calls:
            if not call.answered and _submits(call):
                self.conversation.answer(place, call, judge(submission, exit_code=0))

    def _interrupted(self, place: Place, why: NotRun | None) -> None:
        if why is None:
            self._submitted(place, None)
        for call in self._calls:
            if not call.answered:
                self.conversation.answer(place, call, judge(None, not_run=why or "cancelled"))


def _submits(call: TranscriptCall) -> bool:
    return _SUBMITS.search(call.action["args"]["command"]) is not None


def _text(message: dict[str, Any]) -> str:
    if formats.is_response(message):
        items = (item for item in content.entries(message["output"]) if "role" in item)
        return content.words([content.words(item.get("content")) for item in items])
    return content.words(message.get("content", message.get("output")))


def _task(prompt: str, template: str) -> str:
    """What the user asked for, without the pages of instructions that the harness puts round it."""
    before, *after = _TASK.split(template, maxsplit=1)
    following = after[0].partition("{")[0].rstrip() if after else ""
    if not after or not prompt.startswith(before):
        return prompt
    task = prompt.removeprefix(before)
    return (following and task.rpartition(following)[0]) or task


def _without_commands(text: str) -> tuple[str, list[str]]:
    for opening, closing in _FENCES:
        first, *blocks = text.split(opening)
        parts = [block.partition(closing) for block in blocks]
        if commands := [command.strip() for command, closed, _ in parts if closed]:
            return "".join([first, *(after for _, _, after in parts)]).strip(), commands
    return text, []


def _result(extra: dict[str, Any], text: str) -> ResultFields:
    stated = content.fields(content.parsed(text))
    code = extra.get("returncode", stated.get("returncode"))
    if code is None and (found := _RETURN_CODE.search(text)):
        code = found[1]
    output = extra.get("raw_output", stated.get("output"))
    if not isinstance(output, str):
        ends = [stated.get(end) or _inside(text, end) for end in ("output_head", "output_tail")]
        output = content.words(ends) if all(ends) else _inside(text, "output")
    if output is None:
        output = text.removeprefix("Observation: ")
    raised = content.name(extra.get("exception_info"), stated.get("exception_info"))
    if text.startswith("The last command <command>"):
        raised = "The command timed out and has been killed."
    elif not raised and text.startswith("<exception>"):
        raised = _inside(text, "exception")
    if raised:
        return judge(content.words([output, raised]), True)
    return judge(output, exit_code=content.whole_number(code))


def _inside(text: str, tag: str) -> str | None:
    inner, closed, _ = text.partition(f"<{tag}>")[2].rpartition(f"</{tag}>")
    return inner.removeprefix("\n") if closed else None
