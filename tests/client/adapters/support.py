"""What the agents of every framework are given to do."""

import functools
import inspect
from dataclasses import dataclass, field
from itertools import pairwise

from inner_speech.client.ends.local import LocalEnd
from inner_speech.engine import parse_policy

_send = LocalEnd.send

MARK = "<inner-speech-cue"
SYSTEM = "You look after the shop's code."
GOAL = "Make the import work."
HOLDING = parse_policy(b"[rules.irreversible-action]\nhold = true\n")

FAIL = [("load_rows", {"table": "orders"})]
LOOK = [("read_file", {"path": "schema.sql"})]
WIPE = [("bash", {"command": "rm -rf /srv/shop/uploads"})]
TEST = [("run_tests", {"path": "tests"})]
ANSWER = [("answer_cue", {"status": "accepted", "verdict": "helpful", "comment": "read it"})]
LOOP = [FAIL, FAIL, FAIL]
ASK = [("ship", {"order": "A-17"})]
"""A call that waits for a person's approval."""
PAUSING = [*LOOP, TEST, TEST, TEST + WIPE + ASK]
"""One cue has been seen at the pause. The engine's next one waits, and so does a held call's."""
RESUMED = [WIPE, "Shipped."]


class Failure(Exception):
    """Each framework's driver turns it into that framework's way to tell the model of an error."""


def failing_with(error, function):
    if inspect.iscoroutinefunction(function):
        return function

    @functools.wraps(function)
    def call(**args):
        try:
            return function(**args)
        except Failure as failure:
            raise error(str(failure)) from None

    return call


def load_rows(table: str) -> str:
    """Loads a table."""
    raise Failure(f"relation {table} does not exist")


def read_file(path: str) -> str:
    """Reads a file."""
    return f"the text of {path}"


def run_tests(path: str) -> str:
    """Runs tests."""
    raise Failure("FAILED tests/test_rows.py::test_total\n1 failed, 7 passed in 0.31s")


def bash(command: str) -> str:
    """Pretends to run a command."""
    return "it ran"


def write_todos(todos: list[str]) -> str:
    """Replaces the plan."""
    return "saved"


def ship(order: str) -> str:
    """Ships an order."""
    return "shipped"


TOOLS = (load_rows, read_file, run_tests, bash, write_todos)


@dataclass
class Request:
    """One request to the model. A role is user, assistant or tool."""

    system: str
    messages: list[tuple[str, str]]
    whole: list = field(repr=False)
    """The messages with all that a provider would be sent of them."""

    @property
    def cues(self):
        return repr(self).count(MARK)


@dataclass
class Script:
    """What the model does: each step is its final text, a list of calls, or an error to raise."""

    steps: list = field(default_factory=list)
    requests: list[Request] = field(default_factory=list)
    calls: int = 0
    call_id: str = "call-{}"

    def answer(self, request):
        """The text, or else the calls with their ids."""
        self.requests.append(request)
        step = self.steps.pop(0)
        if callable(step):
            step = step()
        if isinstance(step, Exception):
            raise step
        if isinstance(step, str):
            return step, []
        first, self.calls = self.calls, self.calls + len(step)
        return "", [(self.call_id.format(n), *call) for n, call in enumerate(step, first)]

    @property
    def cued(self):
        """The requests that have more cues than the one before."""
        counts = [0, *(request.cues for request in self.requests)]
        return [n for n in range(len(self.requests)) if counts[n + 1] > counts[n]]

    def assert_only_grew(self):
        for earlier, later in pairwise(self.requests):
            assert later.system == earlier.system
            assert later.whole[: len(earlier.whole)] == earlier.whole


class Chat:
    """A real agent on a scripted model, which remembers its conversation as its framework does.

    With no `task_id` it has no checkpointer or session, and hands each run the last one's messages.
    """

    def __init__(
        self, speech, task_id="job", tools=TOOLS, mode="async", asks=("ship",), last=(), grows=True
    ):
        """The tools in `asks` wait for approval, and those in `last` give the final answer."""
        self.speech, self.task_id, self.mode = speech, task_id, mode
        self.asks, self.last, self.grows = asks, last, grows
        self.script = Script()
        self.streamed = []
        """All that an application would show while the agent runs."""
        self.build((*tools, ship))

    async def say(self, prompt, *steps):
        """The final answer, or None if the run has paused or was stopped."""
        return await self._play(self.run(prompt), steps)

    async def decide(self, approved, *steps):
        return await self._play(self.resume(approved), steps)

    async def _play(self, run, steps):
        self.script.steps = list(steps)
        output = await run
        assert not self.script.steps
        assert MARK not in repr(self.streamed)
        if self.grows:
            self.script.assert_only_grew()
        return output

    @property
    def requests(self):
        return self.script.requests

    @property
    def cued(self):
        return self.script.cued


class Records(list):
    def spy(self):
        """In place of `LocalEnd.send`."""

        def send(end, track, draft):
            self.append(dict(draft.fields))
            _send(end, track, draft)

        return send

    def of(self, kind, *names):
        found = [record for record in self if record["type"] == kind]
        if len(names) == 1:
            return [record.get(names[0]) for record in found]
        return [tuple(map(record.get, names)) for record in found] if names else found

    @property
    def types(self):
        return [record["type"] for record in self]
