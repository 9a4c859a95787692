"""A real process that is terminated while its records are still in the buffer."""

import signal

import pytest

from tests.client.support import python

PROGRAM = """
import os, signal, sys, time, inner_speech
from inner_speech.client.ends import buffer, remote
remote._LINGER_SECONDS = 600  # So nothing leaves by itself.

def terminate():
    os.kill(os.getpid(), signal.SIGTERM)

def leave(*_):
    print("handled")
    sys.exit(7)

{before}
task = (speech := inner_speech.connect()).task("t")
task.phase("first")
task.phase("last")
{after}
time.sleep(600)
"""
CHAINED = """
def handler(*given):
    replaced(*given)
    leave()
replaced = signal.signal(signal.SIGTERM, handler)
terminate()
"""
UNDER_THE_LOCK = """
pop = buffer.Buffer._pop
def late(self):
    buffer.Buffer._pop = pop
    buffer.MOST_RECORDS = 100
    terminate()
    return buffer.Draft({})
buffer.Buffer._pop, buffer.MOST_RECORDS = late, 2
task.message("user", "Hello.")
"""
MISSED_ONCE = """
kill = os.kill
sends = iter([kill, lambda *_: None])
os.kill = lambda *given: next(sends, kill)(*given)
"""
OWN = "signal.signal(signal.SIGTERM, leave)"
KILLED, HANDLED = (-signal.SIGTERM, ""), (7, "handled\n")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("before", "after", "ending"),
    [
        ("", "terminate()", KILLED),
        ("", UNDER_THE_LOCK, KILLED),
        (MISSED_ONCE, UNDER_THE_LOCK, KILLED),
        (OWN, "assert signal.getsignal(signal.SIGTERM) is leave; terminate()", HANDLED),
        ("", CHAINED, HANDLED),
        ("signal.signal(signal.SIGTERM, signal.SIG_IGN)", "terminate(); leave()", HANDLED),
    ],
    ids=[
        "no handler",
        "while reporting",
        "missed once",
        "its own handler",
        "one that calls ours",
        "ignored",
    ],
)
def test_the_buffer_is_sent_and_the_program_ends_as_it_would_have(before, after, ending, server):
    run = python("-c", PROGRAM.format(before=before, after=after), url=server.url)
    assert (run.returncode, run.stdout) == ending, run.stderr
    assert server.accepted()[:2] == ["first", "last"]
