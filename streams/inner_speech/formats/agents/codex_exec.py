"""What `codex exec --json` prints. It has no prompt and no times, and a turn is not a batch."""

from collections.abc import Iterable, Iterator
from typing import Final

from inner_speech.formats import circumstances, content
from inner_speech.formats.agents import codex
from inner_speech.formats.conversation import Claim, Conversation, Place
from inner_speech.formats.events import Fields, ToolCall
from inner_speech.formats.problems import Flaw
from inner_speech.formats.results import ResultFields, judge
from inner_speech.formats.values import Value


def _search(item: Fields) -> tuple[ToolCall, ResultFields]:
    return ToolCall(
        "web_search", {"query": item.get("query")}, content.name(item.get("id"))
    ), judge(None)


def _delegation(item: Fields) -> tuple[ToolCall, ResultFields]:
    call = ToolCall(
        content.name(item.get("tool")), item.get("prompt"), content.name(item.get("id"))
    )
    return call, judge(content.output(item.get("agents_states")), item.get("status") == "failed")


_CALLS: Final = {
    "command_execution": codex.command,
    "mcp_tool_call": codex.mcp_call,
    "file_change": codex.file_change,
    "web_search": _search,
    "collab_tool_call": _delegation,
}


def convert(values: Iterable[Value], claim: Claim) -> Iterator[Value | Flaw]:
    """A thread that was resumed into the same file is one task."""
    threads: dict[str | None, Conversation] = {}
    totals: dict[str | None, circumstances.Spent] = {}
    thread = None
    for line, data, _ in values:
        entry = content.fields(data)
        kind = entry.get("type")
        if kind is None:
            yield Flaw(line, "not an entry of `codex exec --json`: it has no type")
        elif kind == "thread.started":
            thread = content.name(entry.get("thread_id"))
        elif kind == "turn.completed" and thread in threads:
            # Its figures are the thread's so far.
            before, totals[thread] = (
                totals.get(thread, {}),
                circumstances.tokens(entry.get("usage")),
            )
            more = {name: count - before.get(name, 0) for name, count in totals[thread].items()}
            restarted = any(count < 0 for count in more.values())
            threads[thread].spent(None, totals[thread] if restarted else circumstances.tokens(more))
        elif kind in ("item.started", "item.updated", "item.completed"):
            conversation = threads.setdefault(thread, Conversation())
            _add(conversation, Place(line), str(kind), content.fields(entry.get("item")))
    for thread, conversation in threads.items():
        if conversation:
            yield from conversation.events(claim(thread or f"codex-{conversation.digest()}", False))


def _add(conversation: Conversation, place: Place, stage: str, item: Fields) -> None:
    kind, ended = str(item.get("type", item.get("item_type"))), stage == "item.completed"
    if read := _CALLS.get(kind):
        call, result = read(item)
        waiting = conversation.waiting(None, call.id) if call.id else None
        if waiting is None and stage != "item.updated":
            waiting = conversation.call(place, conversation.turn(None), *call)
        if ended and waiting:
            waiting.action["args"] = call.args  # A search's are known only now.
            conversation.answer(place, waiting, result)
    elif kind == "todo_list":
        # It is completed when the turn is, and says nothing new then.
        if not ended:
            plan = [
                {"step": each.get("text"), "status": "done" if each.get("completed") else "pending"}
                for each in content.entries(item.get("items"))
            ]
            conversation.ran(
                place, ToolCall("update_plan", {"plan": plan}, None), ResultFields("ok")
            )
    elif ended and kind in ("agent_message", "assistant_message"):
        conversation.say(place, "assistant", content.words(item.get("text")))
    elif ended and kind not in ("reasoning", "error"):
        conversation.not_understood(place, kind)
