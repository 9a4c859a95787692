import os
import pty
import re
import signal
import subprocess
import sys
from contextlib import suppress

from tests.console.support import shown_at
from tests.sandbox.support import descendants, read_until, running, survivors


def test_with_no_terminal_it_shows_the_whole_loop_ends_by_itself_and_leaves_nothing(tmp_path):
    # Settings for the user's own cluster must not reach the demo's.
    own = {"INNER_SPEECH_SECURITY_PROTOCOL": "SASL_SSL", "INNER_SPEECH_PREFIX": "theirs"}
    env = {**os.environ, **own, "TMPDIR": str(tmp_path)}
    with running("demo", "--seconds", 20, env=env) as demo:
        output = read_until(demo, "The console is at")
        started = descendants(demo)
        console = re.search(r"console is at (\S+)", output)[1]
        assert "No task is stuck" in shown_at(console, fleet="another")
        output += demo.stdout.read()
        assert demo.wait() == 0

    assert "simulated" in output
    assert "\x1b" not in output
    assert output.count("  cue  ") == output.count("  reported verdict  ") >= 2
    for shown in ("reported verdict  helpful", "reported verdict  misleading"):
        assert shown in output
    assert "inferred" not in output
    summary = output[output.index("Summary") :].replace(",", "")
    events, cues = map(int, re.search(r": (\d+) events (\d+) cues", summary).groups())
    assert re.search(rf"Silence rate +{1 - cues / events:.1%}", summary)
    assert f" of {cues} reported verdicts" in summary
    both = re.search(r"(\d+)% of \d+ delivered (\d+)% of \d+ withheld \(repeated-failure", summary)
    assert int(both[1]) > int(both[2])
    assert re.search(r"No baseline: [^:]*unchanged-loop", summary)
    assert re.search(r"Recovery +\+\S+ points +95% interval \+", summary)
    assert "The effect is simulated" in summary
    assert "Raise repeats of unchanged-loop from 4 to 5" in summary
    assert started
    assert not survivors(started)
    assert not list(tmp_path.iterdir())


def test_on_a_terminal_it_is_live_and_ctrl_c_ends_it_with_a_summary(tmp_path):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "TMPDIR": str(tmp_path)}
    command = [sys.executable, "-m", "inner_speech", "demo", "--keep-running"]
    demo = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env)
    os.close(theirs)
    shown = b""
    try:
        while b"repeated-failure" not in shown:
            shown += os.read(ours, 65536)
        started = descendants(demo)
        assert b"Silence rate" in shown
        assert b"Helpfulness" in shown
        demo.send_signal(signal.SIGINT)
        # Linux ends a terminal's output with an error, and macOS with no bytes.
        with suppress(OSError):
            while more := os.read(ours, 65536):
                shown += more
        assert demo.wait() == 0
    finally:
        demo.kill()
        os.close(ours)
    assert b"Summary" in shown
    assert b"Traceback" not in shown
    assert shown.rfind(b"\x1b[?25h") > shown.rfind(b"\x1b[?25l"), "the cursor stayed hidden"
    assert not survivors(started)
    assert not list(tmp_path.iterdir())


def test_sigterm_during_the_start_stops_what_has_started(tmp_path):
    with running("demo", env={**os.environ, "TMPDIR": str(tmp_path)}) as demo:
        read_until(demo, "Starting")
        while not list(tmp_path.glob("*/kafka.log")):
            with suppress(subprocess.TimeoutExpired):
                assert demo.wait(0.05) is None
        started = descendants(demo)
        demo.terminate()
        assert demo.stdout.read().strip() == "Stopped. Nothing is left running."
    assert started
    assert not survivors(started)
    assert not list(tmp_path.iterdir())


def test_a_bad_policy_is_refused_before_anything_starts(tmp_path):
    (tmp_path / "policy.toml").write_text("[gaet]\n")
    with running("demo", "--policy", tmp_path / "policy.toml") as demo:
        [line] = demo.stdout.read().splitlines()
        assert "gaet" in line
        assert demo.wait() == 1
