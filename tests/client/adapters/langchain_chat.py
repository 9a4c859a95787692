import asyncio
import json
from functools import reduce
from operator import add
from typing import Any

from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import (
    AIMessage,
    AIMessageChunk,
    convert_to_openai_messages,
    messages_from_dict,
    messages_to_dict,
)
from langchain_core.outputs import ChatGeneration, ChatGenerationChunk, ChatResult
from langchain_core.runnables import RunnableLambda
from langchain_core.tools import StructuredTool, ToolException
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.errors import GraphDrained
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.runtime import RunControl
from langgraph.types import Command, Send

from inner_speech.client.adapters.langchain import InnerSpeech, answer_cue
from tests.client.adapters.support import SYSTEM, Chat, Request, failing_with

ROLES = {"human": "user", "ai": "assistant", "tool": "tool"}


class Scripted(BaseChatModel):
    script: Any
    _llm_type = "scripted"

    def bind_tools(self, tools, **_):
        return self

    def _generate(self, messages, stop=None, run_manager=None, **_):
        system = "\n".join(m.text for m in messages if m.type == "system")
        said = [(ROLES[m.type], m.text) for m in messages if m.type != "system"]
        request = Request(system, said, convert_to_openai_messages(messages)[bool(system) :])
        text, calls = self.script.answer(request)
        calls = [{"id": call_id, "name": name, "args": args} for call_id, name, args in calls]
        return ChatResult(generations=[ChatGeneration(message=AIMessage(text, tool_calls=calls))])

    def _stream(self, messages, stop=None, run_manager=None, **_):
        answer = self._generate(messages).generations[0].message
        for word in answer.text.partition(" ")[: 3 * bool(answer.text)]:
            yield ChatGenerationChunk(message=AIMessageChunk(word))
        for index, call in enumerate(answer.tool_calls):
            piece = {**call, "args": json.dumps(call["args"]), "index": index}
            yield ChatGenerationChunk(message=AIMessageChunk("", tool_call_chunks=[piece]))


def tool_of(function, **options):
    kind = "coroutine" if asyncio.iscoroutinefunction(function) else "func"
    options[kind] = failing_with(ToolException, function)
    return StructuredTool.from_function(handle_tool_error=True, **options)


class LangChainChat(Chat):
    adapter = InnerSpeech

    def build(self, tools):
        self.saver = InMemorySaver() if self.task_id else None
        self.config = {"configurable": {"thread_id": self.task_id}} if self.task_id else {}
        self.history, self.pieces = [], []
        self.review = HumanInTheLoopMiddleware(
            dict.fromkeys(self.asks, True), interrupt_mode="per_call"
        )
        tools = [tool_of(tool, return_direct=tool.__name__ in self.last) for tool in tools]
        self.agent = self.graph(Scripted(script=self.script), [*tools, answer_cue])

    def graph(self, model, tools):
        middleware = [self.review, self.speech]
        return create_agent(
            model, tools, system_prompt=SYSTEM, middleware=middleware, checkpointer=self.saver
        )

    async def run(self, prompt):
        return await self.invoke({"messages": [*messages_from_dict(self.history), prompt]})

    async def resume(self, approved):
        return await self.invoke(Command(resume={"type": "approve" if approved else "reject"}))

    def stop(self):
        self.control.request_drain()

    async def save(self):
        return dict(self.saver.storage[self.task_id]), dict(self.saver.writes), self.saver.blobs

    async def load(self, saved):
        stores = self.saver.storage[self.task_id], self.saver.writes, self.saver.blobs
        for store, kept in zip(stores, saved, strict=True):
            store.update(kept)

    async def invoke(self, given):
        self.control = RunControl()
        options = {"config": self.config, "control": self.control}
        try:
            if self.mode == "sync":
                state = await asyncio.to_thread(self.agent.invoke, given, **options)
            elif self.mode == "async":
                state = await self.agent.ainvoke(given, **options)
            else:
                state = await self.stream(given, options)
        except GraphDrained:
            return None
        if not self.saver:
            self.history = json.loads(json.dumps(messages_to_dict(state["messages"])))
        elif self.agent.get_state(self.config).next:
            return None
        return state["messages"][-1].text

    async def stream(self, given, options):
        modes = ["updates", "messages", "values"]
        async for mode, chunk in self.agent.astream(given, stream_mode=modes, **options):
            if mode == "messages":
                self.streamed.append(chunk)
                self.pieces += [chunk[0].text] if isinstance(chunk[0], AIMessageChunk) else []
                continue
            if mode == "values" and "messages" in chunk:
                state = chunk
            for update in [chunk] if mode == "values" else chunk.values():
                if isinstance(update, dict):
                    self.streamed += [message.content for message in update.get("messages", ())]
        return state


class LangGraphChat(LangChainChat):
    """A graph of the user's own."""

    def graph(self, model, tools):
        speech, review, model = self.speech, self.review, self.speech.watch(model)

        def think(state):
            return {"messages": [model.invoke([("system", SYSTEM), *state["messages"]])]}

        async def athink(state):
            return {"messages": [await self.ask(model, [("system", SYSTEM), *state["messages"]])]}

        def call(request, handler):
            return review.wrap_tool_call(request, lambda it: speech.wrap_tool_call(it, handler))

        def acall(request, handler):
            return review.awrap_tool_call(request, lambda it: speech.awrap_tool_call(it, handler))

        node = ToolNode(tools, wrap_tool_call=call, awrap_tool_call=acall)
        graph = StateGraph(MessagesState)
        graph.add_node("think", RunnableLambda(think, athink)).add_node("tools", node)
        graph.add_edge(START, "think").add_edge("tools", "think")
        graph.add_conditional_edges("think", self.route)
        return graph.compile(checkpointer=self.saver)

    def ask(self, model, messages):
        return model.ainvoke(messages)

    def route(self, state):
        """Each call is a task of its own, so that a pause does not run the others again."""
        calls = state["messages"][-1].tool_calls
        return [Send("tools", [call]) for call in calls] or END


class StreamingNodeChat(LangGraphChat):
    """Its node takes the answer piece by piece."""

    async def ask(self, model, messages):
        pieces = [piece async for piece in model.astream(messages)]
        self.node_pieces = [piece.text for piece in pieces]
        return reduce(add, pieces)
