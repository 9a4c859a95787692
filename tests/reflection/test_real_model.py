"""Both producers, through real Kafka, against llama.cpp and SmolLM2-135M-Instruct.

So small a model talks nonsense. What is asserted holds whatever it says, and a reply that the
guards turn down only leads to another task.
"""

import json
import os
import shutil
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from inner_speech import wire
from inner_speech.bus import Topic
from inner_speech.sandbox.processes import LOOPBACK, Child, free_port
from inner_speech.sandbox.worker import LocalWorker, local_connection
from tests.reflection.support import ASK, FAILURE, START, Kafka, LocalReflector, did
from tests.reflection.test_rehearsal import rehearse, runs
from tests.suite.waiting import eventually

pytestmark = [pytest.mark.programs, pytest.mark.timeout(900)]

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "inner-speech" / "ci"
POLICY = """
observer.answer_seconds = 300
monologue = { quiet_seconds = 0.5, stale_seconds = 600 }
fleets.watched.monologue.enabled = false
"""
TRIES = 20


class SmallModel(Child):
    def __init__(self, log):
        weights = CACHE / "small-model.gguf"
        assert weights.exists(), "run `.ci/install llama-server small-model`"
        self.port = free_port()
        self.url = f"http://{LOOPBACK}:{self.port}/v1"
        # The benchmarks start it too, and their PATH lacks what `.ci/install` has put here.
        server = shutil.which("llama-server", path=CACHE / "bin") or "llama-server"
        command = [server, "--model", str(weights), "--offline", "--ctx-size", "4096"]
        command += ["--host", LOOPBACK, "--port", str(self.port), "--parallel", "1"]
        # Its threads wait for each other by spinning, which crawls on a busy machine.
        command += ["--threads", "1", "--seed", "1", "--temp", "0.5"]
        super().__init__(command, log)
        eventually(self._is_ready, 120)

    def _is_ready(self):
        assert self.status is None, self.output()
        with suppress(OSError), closing(HTTPConnection(LOOPBACK, self.port, timeout=5)) as http:
            http.request("GET", "/health")
            return http.getresponse().status == 200
        return False

    def close(self):
        self.kill()


def test_both_producers_act_on_a_real_models_replies(broker, prefix, tmp_path):
    connection = local_connection(broker, prefix)
    kafka = Kafka(connection)
    (tmp_path / "policy.toml").write_text(POLICY)
    arguments = ("--policy", str(tmp_path / "policy.toml"), "--partitions", "2")
    with (
        closing(SmallModel(tmp_path / "model.log")) as model,
        LocalWorker(connection, tmp_path / "worker.log", arguments=arguments) as worker,
    ):
        worker.wait_until_working(2)
        log = tmp_path / "reflector.log"
        with LocalReflector(connection, log, model.url, "--model-timeout", "300") as reflector:
            eventually(lambda: reflector.metric("reflector_partitions") == 2)
            kafka.wait_for_observer(worker)

            def first(role, success, events, **fields):
                for number in range(1, TRIES + 1):
                    goal = {"goal": f"Move shop {number} to the new region."}
                    kafka.send(START | goal, *events, task_id=f"{role}-{number}", **fields)

                    def ended(**labels):
                        return reflector.metric("reflections_total", role=role, **labels)

                    eventually(lambda number=number: ended() >= number, 330)
                    if any(ended(result=result) for result in success):
                        return eventually(lambda: kafka.cues(role=role))[0]
                raise AssertionError(reflector.samples().by("reflections_total", "result"))

            seen = first("observer", ["challenge", "frame-holds"], [FAILURE, ASK], fleet="watched")
            whisper = first("monologue", ["whisper"], [did("lint"), FAILURE])
            assert reflector.metric("model_tokens_total", direction="output") > 40

    print(seen, whisper, sep="\n")
    offers = {(o.task, o.role): o for o in map(wire.decode_offer, kafka.read(Topic.CANDIDATES))}
    for cue in (seen, whisper):
        assert cue.cue == offers[(cue.fleet, cue.task_id), cue.role].cue
        assert (cue.model, cue.authority) == ("small", "advisory") and cue.context_scope
        assert 0 < len(cue.cue) <= 400
        assert set(cue.source_refs) <= {"goal:current", "event:1", "event:2", "event:3"}
    assert seen.reentry_action and seen.result
    watched = [cue.task_id for cue in kafka.cues(fleet="watched")]
    assert len(watched) == len(set(watched))
    notes = map(wire.decode_reflection, kafka.read(Topic.REFLECTIONS))
    assert whisper.cue in [note.message_to_worker for note in notes]


def test_a_rehearsal_runs_against_a_real_model(tmp_path, monkeypatch):
    # Left alone it repeats itself until it is cut off, so it is nudged to close its strings.
    nudges = {"repeat_penalty": 1.2, "logit_bias": [['",', 4], ['"}', 4], ['"', 2]]}
    monkeypatch.setenv("INNER_SPEECH_MODEL_EXTRA", json.dumps(nudges))
    with closing(SmallModel(tmp_path / "model.log")) as model:
        slowly = ("--model-timeout", "300", "--concurrency", "1", "--reply-tokens", "300")
        result = rehearse(runs(tmp_path, 2), model.url, "--json", *slowly)
    print(result.stdout)
    printed = json.loads(result.stdout)
    played = sum(each["moments"] for each in printed["findings"][:1])
    assert played >= 1
    assert played + sum(printed["lost"].values()) == 2
    assert 0 < printed["spent"]["input_tokens"] <= 1.5 * printed["estimate"]["input_tokens"]
