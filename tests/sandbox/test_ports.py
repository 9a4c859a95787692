import socket
import subprocess
import sys

from inner_speech.sandbox.processes import LOOPBACK, free_port

FIRST_OF = """
import random, sys
from inner_speech.sandbox.processes import free_port
sample = random.SystemRandom.sample
random.SystemRandom.sample = lambda *asked: [int(sys.argv[1]), *sample(*asked)]
print(free_port())
"""


def test_a_port_that_is_yet_to_be_bound_is_given_to_no_other_process():
    ours = free_port()

    theirs = subprocess.check_output([sys.executable, "-c", FIRST_OF, str(ours)])

    assert int(theirs) != ours
    with socket.create_server((LOOPBACK, ours)) as server:
        assert server.getsockname()[1] == ours
