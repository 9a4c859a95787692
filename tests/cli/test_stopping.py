import subprocess
import sys

import pytest

TIMING_OUT = """
import asyncio, contextlib, signal
from inner_speech.cli.serving import run_until_stopped

async def work():
    try:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(0):
                try:
                    await asyncio.Future()
                finally:
                    signal.raise_signal(signal.SIGTERM)
                    await asyncio.sleep(0.1)
        print("went on")
    finally:
        signal.raise_signal(signal.SIGTERM)
        await asyncio.sleep(0.1)
        print("tidied up")

run_until_stopped(work())
"""


def test_the_first_signal_stops_work_that_is_timing_out_and_a_second_lets_it_tidy_up():
    ended = subprocess.run([sys.executable, "-c", TIMING_OUT], capture_output=True, timeout=60)

    assert (ended.returncode, ended.stdout) == (0, b"tidied up\n")


INTERRUPTED = """
import asyncio, signal, sys
from inner_speech.service import interrupts

def answer(future):
    if not future.done():
        for _ in range(int(sys.argv[1])):
            signal.raise_signal(signal.SIGINT)
        print("finished its step")
        future.set_result(None)

async def work():
    loop = asyncio.get_running_loop()
    loop.call_soon(answer, future := loop.create_future())
    try:
        await future
        await asyncio.Future()
    finally:
        await asyncio.sleep(0)
        print("tidied up")

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    interrupts.run(work())
except KeyboardInterrupt:
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    sys.exit(130)
"""


@pytest.mark.parametrize(
    ("presses", "said"), [("1", b"finished its step\ntidied up\n"), ("2", b"tidied up\n")]
)
def test_ctrl_c_in_the_middle_of_a_step_is_quiet_and_a_second_one_does_not_wait(presses, said):
    command = [sys.executable, "-c", INTERRUPTED, presses]
    ended = subprocess.run(command, capture_output=True, timeout=60)

    assert (ended.returncode, ended.stdout, ended.stderr) == (130, said, b"")
