"""The Agent Trajectory Interchange Format, versions 1.0 to 1.8."""

import re
from collections.abc import Iterable, Iterator
from itertools import zip_longest
from typing import Any, Final

from inner_speech.formats import circumstances, content, foreign_calls
from inner_speech.formats.conversation import Claim, Conversation, Place, TranscriptCall
from inner_speech.formats.problems import Flaw
from inner_speech.formats.results import judge, unwrapped
from inner_speech.formats.values import Value

# Before 1.7, a system step says only in words that it compacted the context.
_COMPACTION: Final = re.compile(r"context (?:summari[sz]ation|compact)|compacted", re.IGNORECASE)


def convert(values: Iterable[Value], claim: Claim) -> Iterator[Value | Flaw]:
    for line, data, _ in values:
        trajectory = content.fields(data)
        if not isinstance(trajectory.get("steps"), list):
            yield Flaw(line, "not an ATIF trajectory: it has no steps")
            continue
        conversation = Conversation()
        yield from _Trajectory(conversation, line, trajectory, None).add()
        # A session id may be shared by several trajectories, so the content counts too.
        name = content.name(trajectory.get("session_id"), trajectory.get("trajectory_id"), "atif")
        if conversation:
            yield from conversation.events(claim(f"{name}-{conversation.digest()}", False))


class _Trajectory:
    def __init__(
        self, conversation: Conversation, line: int, trajectory: dict[str, Any], agent: str | None
    ) -> None:
        self._conversation = conversation
        self._line = line
        self._agent = agent
        self._metrics: dict[str | None, dict[str, Any]] = {}
        self._latest: dict[str | None, list[TranscriptCall]] = {}
        described = content.fields(trajectory.get("agent"))
        self._model = described.get("model_name")
        if agent is None:
            conversation.release = circumstances.label(described.get("version"))
        steps = trajectory.get("steps")
        self._steps = steps if isinstance(steps, list) else []
        self._embedded = {
            content.name(sub.get("trajectory_id"), f"sub-agent-{number}"): sub
            for number, sub in enumerate(
                content.entries(trajectory.get("subagent_trajectories")), 1
            )
        }

    def add(self) -> Iterator[Flaw]:
        seen: set[str] = set()
        for number, step in enumerate(map(content.fields, self._steps), 1):
            source = str(step.get("source")).strip().lower()
            key = content.digest([source, step.get("message"), step.get("tool_calls")])
            if step.get("is_copied_context") and key in seen:
                continue
            seen.add(key)
            extra = content.fields(step.get("extra"))
            agent = self._agent
            if extra.get("is_sidechain"):
                agent = content.name(extra.get("agent_id"), "sidechain")
            place = Place(self._line, agent, step.get("timestamp") or None)
            results = content.entries(content.fields(step.get("observation")).get("results"))
            text = content.words(step.get("message"))

            hands_off = source == "system" and _hands_off(extra, text, results)
            if source in ("agent", "assistant"):
                yield from self._agent_step(place, step, text, results)
            elif source not in ("user", "system"):
                yield Flaw(self._line, f"step {number}: source must be system, user or agent")
            elif hands_off:
                yield from self._sub_agents(results)
                self._answer_all(place, step, [r for r in results if _call_id(r)], [])
                summary = [content.words(r.get("content")) for r in results if not _call_id(r)]
                self._conversation.hand_off(place, "\n".join(summary).strip())
            else:
                yield from self._sub_agents(results)
                waiting = self._waiting(place)
                late = [result for result in results if waiting or _call_id(result)]
                self._answer_all(place, step, late, waiting)
                # An exporter may repeat a result as the words of the step that brings it.
                echoes = any(text == content.words(result.get("content")) for result in late)
                if source == "user" and not echoes:
                    self._conversation.say(place, "user", text)
        for name in list(self._embedded):
            yield from self._sub_agent(name)

    def _agent_step(
        self, place: Place, step: dict[str, Any], text: str, results: list[dict[str, Any]]
    ) -> Iterator[Flaw]:
        listed = content.parsed(step.get("tool_calls")) or []
        asked = [
            (
                content.name(call.get("function_name")),
                content.arguments(call.get("arguments")),
                content.name(call.get("tool_call_id")),
            )
            for call in content.entries(listed)
        ]
        unread = ["tool_calls"] * (len(listed) - len(asked) if isinstance(listed, list) else 0)
        for kind in unread or ([] if asked else foreign_calls.kinds_in(step)):
            self._conversation.not_understood(place, kind)

        # The results of earlier steps' calls come first: the agent speaks and acts on them.
        ids = {None, *(call_id for _, _, call_id in asked)}
        own = [result for result in results if asked and _call_id(result) in ids]
        late = [result for result in results if not asked or _call_id(result) not in ids]
        yield from self._sub_agents(late)
        self._answer_all(place, {} if asked else step, late, self._waiting(place))

        # Some exporters make a step of each block of an answer, and give each the answer's figures.
        metrics = content.fields(step.get("metrics"))
        is_same = "extra" in metrics and metrics == self._metrics.get(place.agent)
        self._metrics[place.agent] = metrics
        usage = None if is_same or step.get("is_copied_context") else _usage(metrics)
        self._conversation.answered_by(place, step.get("model_name") or self._model, usage)

        # A message is required, so exporters make one up for a step that only calls a tool.
        if not any(text == f"Executed {tool} {call_id}" for tool, _, call_id in asked):
            self._conversation.say(place, "assistant", text)
        if asked:
            turn = object()
            calls = [self._conversation.call(place, turn, *call) for call in asked]
            self._latest[place.agent] = calls
            yield from self._sub_agents(own)
            self._answer_all(place, step if len(calls) == 1 else {}, own, calls)

    def _waiting(self, place: Place) -> list[TranscriptCall]:
        return [call for call in self._latest.get(place.agent, ()) if not call.answered]

    def _answer_all(
        self,
        place: Place,
        step: dict[str, Any],
        results: list[dict[str, Any]],
        calls: list[TranscriptCall],
    ) -> None:
        """Results that name no call go to these `calls`. The step's flag is for a lone result."""
        step_flag = _flag(step) if len(results) == 1 else None
        for result in results:
            if call_id := _call_id(result):
                call = self._conversation.waiting(place.agent, call_id)
                self._answer(place, call, result, step_flag)
        if unclaimed := [result for result in results if not _call_id(result)]:
            # A terminal agent types several commands and then reads one screen for them all.
            waiting = [call for call in calls if not call.answered]
            silent: list[dict[str, Any]] = [{}] * (len(waiting) - len(unclaimed))
            for call, result in zip_longest(waiting, silent + unclaimed):
                self._answer(place, call, result, step_flag if result else None)

    def _answer(
        self,
        place: Place,
        call: TranscriptCall | None,
        result: dict[str, Any],
        step_flag: bool | None,
    ) -> None:
        output, wrapped_flag = unwrapped(result.get("content"))
        flags = (_flag(result), step_flag, wrapped_flag)
        is_error = next((flag for flag in flags if flag is not None), None)
        self._conversation.answer(place, call, judge(output, is_error))

    def _sub_agents(self, results: list[dict[str, Any]]) -> Iterator[Flaw]:
        for result in results:
            for ref in content.entries(result.get("subagent_trajectory_ref")):
                yield from self._sub_agent(content.name(ref.get("trajectory_id")))

    def _sub_agent(self, name: str | None) -> Iterator[Flaw]:
        if sub := self._embedded.pop(name, None):
            agent = f"{self._agent}/{name}" if self._agent else name
            yield from _Trajectory(self._conversation, self._line, sub, agent).add()


def _call_id(result: dict[str, Any]) -> str | None:
    return content.name(result.get("source_call_id"))


def _flag(holder: dict[str, Any]) -> bool | None:
    extra = content.fields(holder.get("extra"))
    flag = extra.get("tool_result_is_error", extra.get("is_error"))
    return flag if isinstance(flag, bool) else None


def _hands_off(extra: dict[str, Any], text: str, results: list[dict[str, Any]]) -> bool:
    if change := content.fields(extra.get("context_management")):
        cuts = change.get("boundary") in ("replace", "truncate")
        return cuts or change.get("type") in ("compaction", "pruning")
    return bool(results and _COMPACTION.search(text[:200]))


def _usage(metrics: dict[str, Any]) -> circumstances.Spent:
    """Some exporters leave out of the prompt's tokens those that were written to the cache."""
    spent = circumstances.tokens(metrics)
    extra = content.fields(metrics.get("extra"))
    written = content.whole_number(extra.get("cache_creation_input_tokens")) or 0
    if written > spent.get("input_tokens", 0) - spent.get("cached_tokens", 0):
        spent["input_tokens"] = spent.get("input_tokens", 0) + written
    return spent
