import asyncio
import json

from pydantic_ai import (
    Agent,
    AgentRunResultEvent,
    CancellationToken,
    DeferredToolRequests,
    DeferredToolResults,
    ModelRetry,
    RunCancelled,
    Tool,
)
from pydantic_ai.messages import ModelMessagesTypeAdapter, ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from inner_speech.client.adapters.pydantic_ai import InnerSpeech, answer_cue
from tests.client.adapters.support import SYSTEM, Chat, Request, failing_with

ROLES = {"user-prompt": "user", "tool-return": "tool", "system-prompt": "system"}
SENT = ("part_kind", "content", "tool_name", "tool_call_id", "args")


def scripted(script):
    def ask(messages, info):
        parts = [part for message in messages for part in message.parts]
        said = [
            (ROLES.get(p.part_kind, "assistant"), str(getattr(p, "content", ""))) for p in parts
        ]
        system = [info.instructions or "", *(text for role, text in said if role == "system")]
        whole = [[getattr(p, name, None) for name in SENT] for p in parts]
        said = [each for each in said if each[0] != "system"]
        return script.answer(Request("\n".join(system), said, whole))

    async def respond(messages, info):
        text, calls = ask(messages, info)
        calls = [ToolCallPart(name, args, call_id) for call_id, name, args in calls]
        return ModelResponse(calls or [TextPart(text)])

    async def stream(messages, info):
        text, calls = ask(messages, info)
        for word in filter(None, text.partition(" ")):
            yield word
        for n, (call_id, name, args) in enumerate(calls):
            yield {n: DeltaToolCall(name, json.dumps(args), tool_call_id=call_id)}

    return FunctionModel(respond, stream_function=stream)


def tool_of(function):
    return failing_with(ModelRetry, function)


class PydanticChat(Chat):
    adapter = InnerSpeech

    def build(self, tools):
        self.history, self.waiting, self.pieces = "[]", [], []
        tools = [Tool(tool_of(t), requires_approval=t.__name__ in self.asks) for t in tools]
        self.agent = Agent(
            scripted(self.script),
            instructions=SYSTEM,
            tools=[*tools, answer_cue],
            output_type=[str, DeferredToolRequests],
            retries=20,
            capabilities=[self.speech],
        )

    async def run(self, prompt):
        return await self.invoke(user_prompt=prompt)

    async def resume(self, approved):
        results = DeferredToolResults(approvals=dict.fromkeys(self.waiting, approved))
        return await self.invoke(deferred_tool_results=results)

    def stop(self):
        self.token.cancel()

    async def save(self):
        return self.history, self.waiting

    async def load(self, saved):
        self.history, self.waiting = saved

    async def invoke(self, **options):
        self.token = options["cancellation_token"] = CancellationToken()
        options["message_history"] = ModelMessagesTypeAdapter.validate_json(self.history)
        options["conversation_id"] = self.task_id
        try:
            if self.mode == "sync":
                result = await asyncio.to_thread(self.agent.run_sync, **options)
            elif self.mode == "async":
                result = await self.agent.run(**options)
            else:
                result = await self.stream(options)
        except RunCancelled as stopped:
            self.history = ModelMessagesTypeAdapter.dump_json(stopped.all_messages())
            return None
        self.history = result.all_messages_json()
        if isinstance(result.output, DeferredToolRequests):
            self.waiting = [call.tool_call_id for call in result.output.approvals]
            return None
        return result.output

    async def stream(self, options):
        async with self.agent.run_stream_events(**options) as events:
            async for event in events:
                if isinstance(event, AgentRunResultEvent):
                    return event.result
                self.streamed.append(event)
                if event.event_kind == "part_start" and isinstance(event.part, TextPart):
                    self.pieces.append(event.part.content)
                elif text := getattr(getattr(event, "delta", None), "content_delta", None):
                    self.pieces.append(text)
        raise AssertionError("the stream had no result")
