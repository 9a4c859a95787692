import asyncio

from agents import Agent, SQLiteSession, function_tool, set_tracing_disabled
from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

from inner_speech.client.adapters.openai_agents import InnerSpeech, answer_cue
from inner_speech.formats import content
from tests.client.adapters.support import SYSTEM, Chat, Request

set_tracing_disabled(True)


def scripted(script):
    def respond(call):
        model.enqueue(ModelStep.respond(respond))
        text, calls = script.answer(
            Request(call.system_instructions or "", [*map(said, call.input)])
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
        tools = [*map(function_tool, tools), answer_cue]
        self.agent = Agent("shop", instructions=SYSTEM, model=scripted(self.script), tools=tools)

    async def run(self, prompt):
        options = {"session": self.session, "max_turns": 30}
        if self.mode == "sync":
            result = await asyncio.to_thread(self.speech.run_sync, self.agent, prompt, **options)
        elif self.mode == "async":
            result = await self.speech.run(self.agent, prompt, **options)
        else:
            result = self.speech.run_streamed(self.agent, prompt, **options)
            async for event in result.stream_events():
                self.kept.append(getattr(event, "data", None) or getattr(event, "item", None))
        self.kept = [getattr(kept, "raw_item", kept) for kept in self.kept]
        self.kept += [result.to_input_list(), self.session and await self.session.get_items()]
        return result.final_output
