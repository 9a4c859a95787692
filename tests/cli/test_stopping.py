import subprocess
import sys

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
