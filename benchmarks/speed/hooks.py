"""The delay that a hook adds to a coding agent's call, beside a bare server and a bare Python."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from benchmarks.speed.bench import Bench
from inner_speech.operations.connecting import agents, own_process
from inner_speech.sandbox.processes import LOOPBACK, Child, free_port

_BARE_SERVER: Final = """
import sys, uvicorn
async def app(scope, receive, send):
    while (await receive()).get("more_body"):
        pass
    await send({"type": "http.response.start", "status": 200})
    await send({"type": "http.response.body", "body": b"{}"})
uvicorn.run(app, port=int(sys.argv[1]), lifespan="off", log_level="error")
"""
_OUTPUT: Final = "".join(f"tests/test_{n}.py::test_rows PASSED\n" for n in range(100))
_WARM_UP: Final = 20


async def delay(bench: Bench) -> None:
    calls = bench.scaled(500) + _WARM_UP // 2
    with TemporaryDirectory() as name:
        bench.say(f"timing the hooks of {calls:,} calls")
        _over_http(bench, Path(name), calls)
        _by_command(bench, Path(name), calls)


def _over_http(bench: Bench, folder: Path, calls: int) -> None:
    gateway = ["-m", "inner_speech", "gateway", "--local", "--data", str(folder / "http"), "--port"]
    with _server(gateway, folder) as ours, _server(["-c", _BARE_SERVER], folder) as bare:
        times = _in_turn(_claude_code(calls), ours, bare)
    _judge(bench, "over HTTP", times, 25, "a bare server")


def _by_command(bench: Bench, folder: Path, calls: int) -> None:
    def through_a_shell(line: str) -> Callable[[bytes], object]:
        return lambda data: subprocess.run(line, shell=True, input=data, capture_output=True)

    state = str(folder / "own")
    ours = through_a_shell(agents.command(agents.CODEX, agents.Choices(), state))
    bare = through_a_shell(f'"{sys.executable}" -c pass || true')
    try:
        times = _in_turn(_codex(calls, folder / "rollout.jsonl"), ours, bare)
    finally:
        own_process.stop(state)
    # A hook that fails open is quick, and would pass for a good figure.
    kept = sum(file.read_bytes().count(b'"exit_code"') for file in Path(state).rglob("*.jsonl"))
    bench.report.require("Calls that the hooks reported", kept == calls, f"{kept:,}", f"{calls:,}")
    _judge(bench, "by command", times, 100, "a bare Python start")
    ratio = statistics.median(times[0]) / statistics.median(times[1])
    bench.report.judge("  over a bare Python start, median", ratio, "at most", 2, "x")


def _in_turn(payloads: Iterator[bytes], *ways: Callable[[bytes], object]) -> list[list[float]]:
    """Each way's milliseconds for each payload."""
    times: list[list[float]] = [[] for _ in ways]
    for payload in payloads:
        for way, taken in zip(ways, times, strict=True):
            began = time.perf_counter()
            way(payload)
            taken.append((time.perf_counter() - began) * 1000)
    return [taken[_WARM_UP:] for taken in times]


def _judge(bench: Bench, way: str, times: list[list[float]], bound: int, bare: str) -> None:
    (median, p99), (bare_median, bare_p99) = (
        (statistics.median(each), statistics.quantiles(each, n=100, method="inclusive")[98])
        for each in times
    )
    detail = f"median {median:.1f}; {bare} {bare_p99:.1f}, median {bare_median:.1f}"
    bench.report.judge(f"A hook's delay {way}, p99", p99, "under", bound, " ms", detail)


@contextmanager
def _server(arguments: list[str], folder: Path) -> Iterator[Callable[[bytes], None]]:
    def post(payload: bytes) -> None:
        with closing(HTTPConnection(LOOPBACK, port, timeout=30)) as connection:
            connection.request("POST", "/v1/hooks/claude-code?batches=true", payload)
            answer = connection.getresponse()
            if answer.status != 200 or answer.getheader("Inner-Speech-Problem"):
                raise RuntimeError(f"a hook was not taken: {answer.getheaders()}")
            answer.read()

    port = free_port()
    server = Child([sys.executable, *arguments, str(port)], folder / f"{port}.log")
    try:
        while server.status is None:
            try:
                post(b'{"session_id": "-", "hook_event_name": "-"}')
                break
            except ConnectionError:
                time.sleep(0.05)
        yield post
    finally:
        server.kill()


def _calls(count: int) -> Iterator[tuple[str, str, dict[str, object]]]:
    for n in range(count):
        call_id, command = f"call-{n}", f"pytest -v tests/test_{n}.py"
        asked = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": call_id}
        yield call_id, command, asked


def _hook(name: str, **fields: object) -> bytes:
    return json.dumps({"session_id": "bench", "hook_event_name": name, **fields}).encode()


def _claude_code(count: int) -> Iterator[bytes]:
    for _, _, asked in _calls(count):
        yield _hook("PreToolUse", **asked)
        yield _hook("PostToolBatch", tool_calls=[asked | {"tool_response": _OUTPUT}])


def _codex(count: int, rollout: Path) -> Iterator[bytes]:
    """The costlier kind, since each hook brings the rollout's last lines along."""

    def write(kind: str, **payload: object) -> None:
        with rollout.open("a") as file:
            print(json.dumps({"type": kind, "payload": payload}), file=file)

    for call_id, command, asked in _calls(count):
        asked |= {"transcript_path": str(rollout)}
        call = {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
        write("response_item", type="function_call", call_id=call_id, **call)
        yield _hook("PreToolUse", **asked)
        ended = {"id": call_id, "exit_code": 0, "aggregated_output": _OUTPUT}
        write("event_msg", type="item_completed", item={"type": "CommandExecution", **ended})
        yield _hook("PostToolUse", **asked, tool_response=_OUTPUT)
        write("response_item", type="function_call_output", call_id=call_id, output=_OUTPUT)
