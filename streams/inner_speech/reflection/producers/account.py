"""What a reply of the monologue changes in its account, as the notes to write."""

from collections.abc import Iterator
from datetime import timedelta
from itertools import accumulate
from typing import Any, Final, NamedTuple

from inner_speech.facts import prohibitions
from inner_speech.protocol import MemoryCandidate
from inner_speech.reflection.agents import AgentHistory
from inner_speech.reflection.models.replies import Musing
from inner_speech.reflection.notes import Notes, ref_of
from inner_speech.reflection.tasks import ANCHOR_CHARACTERS, Brief

_RENEWED_AFTER: Final = timedelta(days=1)
"""Notes are stored for 30 days, so an account that is in use is written again now and then."""
_TASKS_NAMED: Final = 100
_FROM_TOOLS: Final = ("action", "item")


class _Source(NamedTuple):
    task_id: str
    refs: list[str]
    is_a_tools: bool = False
    others: tuple[str, ...] = ()
    """The other tasks that it rests on."""


def brief_of(agent: AgentHistory, notes: Notes) -> Brief:
    """After a restart or a long pause, the task's own start may be known only from a note."""
    task_id = agent.events[-1].task_id
    live = agent.briefs.get(task_id) or Brief(agent.goal)
    kept = next((note for note in notes.of_kind("brief") if note.task_id == task_id), None)
    if kept is None or live.stated or live.goal == kept.text:
        return live
    said = [entry.text for entry in agent.events if agent.is_unseen_request(entry)]
    standing = [
        text
        for text in kept.constraints
        if text not in live.constraints and not any(prohibitions.lifts(s, text) for s in said)
    ]
    within = sum(total <= ANCHOR_CHARACTERS for total in accumulate(map(len, standing)))
    return Brief(kept.text, kept.criteria, [*standing[:within], *live.constraints], spoken=True)


def tasks_behind(seen: AgentHistory, notes: Notes) -> list[str]:
    """The other tasks of which a prompt may tell, those that it quotes first."""
    earlier = notes.reflections[::-1]
    tasks = [each.task_id for each in seen.events]
    tasks += (note.task_id for note in (*notes.account, *earlier))
    tasks += (task for note in (*notes.account, *earlier) for task in note.drawn_from)
    return [task for task in dict.fromkeys(tasks) if task != seen.events[-1].task_id][:_TASKS_NAMED]


def changes(
    reply: Musing, seen: AgentHistory, brief: Brief, notes: Notes, about: dict[str, Any]
) -> Iterator[MemoryCandidate]:
    """`about` has the fields that the reply's notes share."""
    task_id, now = about["task_id"], about["created_at"]
    dropped = [each for each in notes.account if ref_of(each) in reply.drop]
    yield from (each.model_copy(update={"dropped": True, "created_at": now}) for each in dropped)
    staying = Notes(memories=[each for each in notes.memories if each not in dropped])
    if any(now - each.created_at > _RENEWED_AFTER for each in staying.memories):
        yield from (each.model_copy(update={"created_at": now}) for each in staying.memories)

    sources = _sources(seen, notes)
    wanted = [(entry.kind, entry.text, sources[entry.source]) for entry in reply.keep]
    if reply.memory and reply.source_refs:
        cited = (sources[ref] for ref in reply.source_refs)
        others = {task for each in cited for task in (each.task_id, *each.others)} - {task_id}
        source = _Source(task_id, reply.source_refs, others=tuple(sorted(others))[:_TASKS_NAMED])
        wanted.append(("lesson", reply.memory, source))
    fields: list[dict[str, Any]] = [
        {"kind": kind, "text": text, "task_id": source.task_id, "source_refs": source.refs}
        | {"drawn_from": list(source.others)}
        for kind, text, source in wanted
        # Or a page that a tool fetched could pose as the user in every later prompt.
        if not (source.is_a_tools and kind in ("goal", "remember"))
    ]
    # Only a conversation is expected to outlast what is known of its task.
    if brief.spoken and (brief.goal or brief.constraints):
        given = {"text": brief.goal, "criteria": brief.criteria, "constraints": brief.constraints}
        fields.append(given | {"kind": "brief", "source_refs": ["goal:current"]})
    for number, own in enumerate(fields):
        note = MemoryCandidate(**about | own | {"note_id": f"{about['note_id']}-{number}"})
        if not staying.has(note):
            staying.add(note)
            yield note


def _sources(seen: AgentHistory, notes: Notes) -> dict[str, _Source]:
    """By every ref that the prompt may have had."""
    task_id = seen.events[-1].task_id
    sources = {"goal:current": _Source(task_id, ["goal:current"])}
    # Several events can share a ref, and then it is the user's if any of them is.
    for entry in sorted(seen.events, key=lambda each: each.kind not in _FROM_TOOLS):
        own = [entry.ref(entry.task_id)]
        sources[entry.ref(task_id)] = _Source(entry.task_id, own, entry.kind in _FROM_TOOLS)
    for note in notes.account:
        is_a_tools = note.kind not in ("goal", "remember")
        sources[ref_of(note)] = _Source(
            note.task_id, note.source_refs, is_a_tools, tuple(note.drawn_from)
        )
    return sources
