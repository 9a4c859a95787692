import asyncio
from copy import deepcopy

from agents import Agent, RunState, SQLiteSession, function_tool, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from inner_speech.client.adapters.openai_agents import InnerSpeech, answer_cue
from inner_speech.formats import content
from tests.client.adapters.support import SYSTEM, Chat, Request

set_tracing_disabled(True)


def scripted(script):
    def respond(call):
        model.enqueue(ModelStep.respond(respond))
        text, calls = script.answer(
            Request(call.system_instructions or "", [*map(said, call.input)], deepcopy(call.input))
        )
        if text:
            return [assistant_message(text, item_id=f"message-{len(script.requests)}")]
        return [function_call(name, args, call_id=call_id) for call_id, name, args in calls]

    model = ScriptedModel([ModelStep.respond(respond)])
    return model


def said(item):
    if "output" in item:
        return "tool", str(item["output"])
    return item.get("role", "assistant"), content.words(item.get("content"))


class OpenAIChat(Chat):
    adapter = InnerSpeech

    def build(self, tools):
        self.session = SQLiteSession(self.task_id) if self.task_id else None
        self.history, self.pieces, self.state = [], [], None
        tools = [function_tool(tool, needs_approval=tool.__name__ in self.asks) for tool in tools]
        self.agent = Agent(
            "shop",
            instructions=SYSTEM,
            model=scripted(self.script),
            tools=[*tools, answer_cue],
            tool_use_behavior="stop_on_first_tool" if self.last else "run_llm_again",
        )

    async def run(self, prompt):
        return await self.invoke([*self.history, {"role": "user", "content": prompt}])

    async def resume(self, approved):
        state = await RunState.from_string(self.agent, self.state)
        for waiting in state.get_interruptions():
            (state.approve if approved else state.reject)(waiting)
        return await self.invoke(state)

    def stop(self):
        self.result.cancel("after_turn")

    async def save(self):
        return self.state, await self.session.get_items()

    async def load(self, saved):
        self.state, items = saved
        await self.session.add_items(items)

    async def invoke(self, given):
        options = {"session": self.session, "max_turns": 30}
        if self.mode == "sync":
            result = await asyncio.to_thread(self.speech.run_sync, self.agent, given, **options)
        elif self.mode == "async":
            result = await self.speech.run(self.agent, given, **options)
        else:
            result = self.result = self.speech.run_streamed(self.agent, given, **options)
            async for event in result.stream_events():
                shown = getattr(event, "data", None) or getattr(event, "item", None)
                self.streamed.append(getattr(shown, "raw_item", shown))
                if getattr(shown, "type", None) == "response.output_text.delta":
                    self.pieces.append(shown.delta)
        self.history = [] if self.session else result.to_input_list()
        self.state = result.to_state().to_string() if result.interruptions else None
        return result.final_output
