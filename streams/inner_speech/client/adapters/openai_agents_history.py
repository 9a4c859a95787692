"""Keeps cues in the history of the OpenAI Agents SDK, and a memo in its `RunState`.

An input filter changes one request only, and the SDK has no hook that adds an item to a run. So a
cue is put back into each later request, added to the session once the model has answered, and added
to the result's items at the end. All that we use of the SDK's private members is here.
"""

from collections.abc import Sequence
from itertools import chain
from typing import Any, Final

import msgspec
from agents import (
    InputItem,
    RunState,
    ToolGuardrailFunctionOutput,
    ToolInputGuardrail,
    ToolInputGuardrailResult,
)
from agents.run_internal import session_persistence

from inner_speech.client.adapters.memo import KEY, Memo
from inner_speech.formats import content

Item = dict[str, Any]


class Shown(msgspec.Struct):
    """The cues that ended one request."""

    notes: list[str]
    place: int
    """In the input as the SDK makes it."""
    after: str
    """The `mark` of the item before them."""

    def items(self) -> list[Any]:
        return [{"role": "user", "content": note} for note in self.notes]


class Paused(msgspec.Struct, omit_defaults=True):
    """A stored format, under its memo's number."""

    memo: Memo
    agent: str
    prompt: str
    read: int | None
    on_the_server: bool = False
    shown: list[Shown] = []
    sub_agents: dict[str, list["Paused"]] = {}
    """By the id of the top agent's call in which they run."""


_CARRIER: Final = ToolInputGuardrail[Any](lambda _: ToolGuardrailFunctionOutput.allow(), name=KEY)


def mark(item: Item) -> str:
    """The same for an item however often it is stored and read."""
    said = item.get("call_id") or content.words(item.get("content"))
    return content.digest([item.get("role") or item.get("type"), said])


def with_cues(items: Sequence[Any], shown: Sequence[Shown]) -> list[Any]:
    """If a handoff's filter has moved or removed the item before a cue, the cue goes with it."""
    cues: dict[int, list[Any]] = {}
    for each in shown:
        places = chain([min(each.place, len(items))], range(len(items), 0, -1))
        found = (n for n in places if n and mark(content.fields(items[n - 1])) == each.after)
        cues.setdefault(next(found, 0), []).extend(each.items())
    return [kept for n, item in enumerate(items, 1) for kept in (item, *cues.get(n, ()))]


async def add_to_session(session: Any, shown: Shown, context: Any) -> None:
    """As the SDK does, for sessions that take the context or compact themselves."""
    await session_persistence._session_add_items(session, shown.items(), wrapper=context)


def add_to_result(result: Any, shown: Shown, answer: Sequence[Any], on_the_server: bool) -> None:
    """For `to_input_list` and `to_state`. A server must not be sent its own items again."""
    cues = [InputItem(result.last_agent, item) for item in shown.items()]
    call_ids = {_call_id(output) for output in answer} - {None}
    state = getattr(result, "_state", None)  # A stream's checkpoint has lists of its own.
    lists = [result.new_items, getattr(state, "_session_items", [])]
    if not on_the_server:
        lists += [getattr(result, "_model_input_items", []), getattr(state, "_generated_items", [])]
    for items in {id(each): each for each in lists}.values():
        for place, item in enumerate(items):
            if any(item.raw_item is each for each in answer) or _call_id(item.raw_item) in call_ids:
                items[place:place] = cues
                break


def store(result: Any, paused: Paused) -> None:
    """Of all that a `RunState` saves, only a guardrail's `output_info` is free for our use."""
    output = ToolGuardrailFunctionOutput.allow({KEY: msgspec.to_builtins(paused)})
    theirs = [each for each in result.tool_input_guardrail_results if not _stored(each)]
    result.tool_input_guardrail_results = [*theirs, ToolInputGuardrailResult(_CARRIER, output)]


def stored(state: RunState[Any]) -> Paused | None:
    found = list(filter(None, map(_stored, state._tool_input_guardrail_results)))
    return msgspec.convert(found[-1], Paused) if found else None


def is_rejected(state: RunState[Any], item: Any) -> bool:
    context, call_id = state._context, item.call_id
    if context is None or not (item.name and call_id):
        return False
    return context.get_approval_status(item.name, call_id, existing_pending=item) is False


def was_cancelled(result: Any) -> bool:
    return bool(result._cancel_mode != "none")


def _stored(result: ToolInputGuardrailResult) -> object:
    return content.fields(result.output.output_info).get(KEY)


def _call_id(item: Any) -> object:
    return item.get("call_id") if isinstance(item, dict) else getattr(item, "call_id", None)
