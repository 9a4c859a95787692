"""Runs many commands, each as a real process, and pays for the imports once.

It reads a JSON list of cases and prints a list of results. Each case has a broker address of its
own, on loopback. Unless the broker is to be absent, whatever connects there gets Ctrl-C.
"""

import gc
import json
import os
import pkgutil
import select
import signal
import socket
import sys
import tempfile
import time
from importlib import import_module
from types import SimpleNamespace

import inner_speech.cli
from inner_speech.bus import admin

AT_ONCE = 4
SECONDS = 120


def preload():
    for module in pkgutil.walk_packages(inner_speech.cli.__path__, "inner_speech.cli."):
        import_module(module.name)
    for name in "worker.supervisor", "gateway.server", "reflection.kafka.service", "formats":
        import_module(f"inner_speech.{name}")
    import_module("openai")
    gc.freeze()


def become(case, address, out, err):
    os.setsid()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(case["stdout"], os.O_WRONLY) if "stdout" in case else out.fileno(), 1)
    os.dup2(err.fileno(), 2)
    os.environ.update({"INNER_SPEECH_BROKER": address} | case.get("env", {}))
    if hidden := tuple(case.get("without", ())):
        gone = (*hidden, "inner_speech.gateway")
        for name in [name for name in sys.modules if name.startswith(gone)]:
            del sys.modules[name]
        sys.modules.update(dict.fromkeys(hidden))
    if case.get("absent"):  # So that patience runs out sooner.
        admin.time = SimpleNamespace(monotonic=lambda: 30 * time.monotonic())
    port = address.rpartition(":")[2]
    sys.argv[1:] = [word.replace("{port}", port) for word in case["words"]]
    inner_speech.cli.main()


def start(case):
    out, err, server = tempfile.TemporaryFile(), tempfile.TemporaryFile(), socket.socket()  # noqa: SIM115
    server.bind(("127.0.0.1", 0))
    if not case.get("absent"):
        server.listen()
    if not (pid := os.fork()):
        become(case, f"127.0.0.1:{server.getsockname()[1]}", out, err)
    deadline = time.monotonic() + case.get("seconds", SECONDS)
    return SimpleNamespace(**locals(), interrupted=False)


def result_of(child):
    pid, status = os.waitpid(child.pid, os.WNOHANG)
    if not pid:
        reached = not child.case.get("absent") and select.select([child.server], [], [], 0)[0]
        if time.monotonic() > child.deadline:
            os.killpg(child.pid, signal.SIGKILL)
        elif reached and not child.interrupted:
            child.interrupted = True
            os.killpg(child.pid, signal.SIGINT)
        return None
    child.server.close()
    result = {"status": os.waitstatus_to_exitcode(status), "interrupted": child.interrupted}
    for name in "out", "err":
        with getattr(child, name) as file:
            file.seek(0)
            result[name] = file.read().decode(errors="replace")
    return result


def main():
    cases, running, results = list(enumerate(json.load(sys.stdin))), {}, {}
    signal.signal(signal.SIGINT, signal.default_int_handler)
    preload()
    while cases or running:
        if cases and len(running) < AT_ONCE:
            number, case = cases.pop()
            running[number] = start(case)
            continue
        time.sleep(0.005)
        for number in list(running):
            if result := result_of(running[number]):
                results[number] = result
                del running[number]
    print(json.dumps([results[number] for number in sorted(results)]))


if __name__ == "__main__":
    main()
