"""The model of a graph of the user's own, as one that gets cues."""

from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, SystemMessage
from langchain_core.runnables import Runnable, RunnableConfig

from inner_speech.client.adapters import langchain_messages as read
from inner_speech.client.adapters.langchain_messages import GraphRun
from inner_speech.client.adapters.safety import harmless


class ModelExchange:
    """One call of the model by a node, which is two requests if it draws one more turn."""

    def __init__(
        self, run: GraphRun, given: Any, messages: list[Any], close: Callable[[Any], None]
    ) -> None:
        """There are no `messages` if the input is not ours to read."""
        self.run = run
        self._given, self._messages, self._close = given, messages, close
        self._before: list[str | BaseMessage] = []
        self._streamed: Any = None

    def request(self) -> Any:
        with harmless():
            return self._with(self.run.notes()) if self._messages else self._given
        return self._given

    async def arequest(self) -> Any:
        with harmless():
            return self._with(await self.run.anotes()) if self._messages else self._given
        return self._given

    def is_final(self, answer: Any) -> bool:
        """Takes in an answer."""
        with harmless():
            if not isinstance(answer, AIMessage):
                self.run.answered()
            elif self._messages:
                self.run.heard([answer])
                return not answer.tool_calls
        return False

    def ask_again(self, answer: AIMessage) -> None:
        self._before.append(answer)

    def ended(self, answer: Any, final: bool) -> Any:
        """The answer for the state, which has all that came between the input and itself."""
        with harmless():
            if self._messages and isinstance(answer, AIMessage):
                answer = read.with_metadata(answer, self.run.metadata(self._before))
            if final:
                self._close(answer)
        return answer

    def passing(self, piece: Any) -> Any:
        """A model that cannot stream gives its whole answer as one piece."""
        if isinstance(piece, AIMessageChunk):
            with harmless():
                self._streamed = piece if self._streamed is None else self._streamed + piece
            return piece
        return self.ended(piece, self.is_final(piece))

    def last_pieces(self) -> list[Any]:
        """An empty one, if there is metadata to add."""
        if (whole := self._streamed) is None:
            return []
        kept = self.ended(whole, self.is_final(whole)).response_metadata
        added = {key: kept[key] for key in kept.keys() - whole.response_metadata.keys()}
        return [AIMessageChunk(content="", id=whole.id, response_metadata=added)] if added else []

    def _with(self, notes: list[str]) -> list[Any]:
        messages = self._messages
        if not (notes and self.run.in_system_prompt):
            self._before += notes
        elif isinstance(messages[0], SystemMessage):
            messages = [read.extended(messages[0], notes), *messages[1:]]
        else:
            messages = [read.extended(None, notes), *messages]
        return read.as_asked([*messages, *self._before])


class Watched(Runnable[Any, AIMessage]):
    def __init__(
        self, model: Runnable[Any, AIMessage], begin: Callable[[Any, Any], ModelExchange]
    ) -> None:
        self._model, self._begin = model, begin

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:
        exchange = self._begin(input, config)
        while True:
            answer = self._model.invoke(exchange.request(), config, **options)
            final = exchange.is_final(answer)
            if not (final and exchange.run.one_more_turn()):
                return exchange.ended(answer, final)
            exchange.ask_again(answer)

    async def ainvoke(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> Any:
        exchange = self._begin(input, config)
        while True:
            answer = await self._model.ainvoke(await exchange.arequest(), config, **options)
            final = exchange.is_final(answer)
            if not (final and await exchange.run.aone_more_turn()):
                return exchange.ended(answer, final)
            exchange.ask_again(answer)

    def stream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> Iterator[AIMessage]:
        exchange = self._begin(input, config)
        yield from map(exchange.passing, self._model.stream(exchange.request(), config, **options))
        yield from exchange.last_pieces()

    async def astream(
        self, input: Any, config: RunnableConfig | None = None, **options: Any
    ) -> AsyncIterator[AIMessage]:
        exchange = self._begin(input, config)
        async for piece in self._model.astream(await exchange.arequest(), config, **options):
            yield exchange.passing(piece)
        for piece in exchange.last_pieces():
            yield piece
