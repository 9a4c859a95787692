import socket
import time
from urllib.error import HTTPError
from urllib.request import ProxyHandler, build_opener

import pytest
from prometheus_client import CollectorRegistry

from inner_speech.cli.commands.watching import probe
from inner_speech.cli.errors import CommandError
from inner_speech.sandbox.processes import free_port
from inner_speech.service import status_port
from inner_speech.service.health import Pulse


@pytest.fixture(scope="module")
def served():
    port, pulses = free_port(), [Pulse(), Pulse()]
    status_port.serve("127.0.0.1", port, CollectorRegistry(), pulses, 3600)
    return port, pulses


def test_it_passes_only_if_every_process_does_and_names_the_one_that_does_not(served, capsys):
    port, (first, second) = served
    first.beat(None, time.monotonic())
    second.beat("restoring\x1b[2J", time.monotonic())
    with pytest.raises(CommandError, match=r"^not ready: process 1: restoring\\x1b\[2J$"):
        probe.command(port)
    probe.command(port, live=True)
    second.beat(None, time.monotonic())
    probe.command(port)
    assert capsys.readouterr().out.split()[-2:] == ["live", "ready"]


def test_a_mistyped_probe_does_not_pass(served):
    with pytest.raises(HTTPError, match="404"):
        build_opener(ProxyHandler({})).open(f"http://127.0.0.1:{served[0]}/ready")


def test_it_tells_silence_from_absence():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        port = mute.getsockname()[1]
        with pytest.raises(CommandError, match="may be stuck"):
            probe.command(port, live=True, timeout=0.1)
    with pytest.raises(CommandError, match="nothing answers"):
        probe.command(port)


def test_a_process_gets_longer_for_its_first_beat_but_not_for_ever():
    pulse = Pulse()
    pulse.expect()
    now = time.monotonic()
    assert (pulse.why_not_live(30, now + 60), pulse.why_not_ready(30, now)) == (None, "starting")
    assert "stuck" in pulse.why_not_live(30, now + 120)


def test_a_long_reason_is_cut_short():
    pulse = Pulse()
    pulse.beat("é" * 1000, 0)
    assert set(pulse.why_not_ready(30, 1)) == {"é"}
