"""What must hold on any stream of events. The streams are random, and seeded."""

import random
from collections import Counter

import pytest
from msgspec.structs import replace

from inner_speech import wire
from inner_speech.engine.cues.lifecycle import CUES_KEPT, TRANSITIONS
from inner_speech.engine.state.codec import dump, load
from inner_speech.protocol import Cue
from tests.engine import streams
from tests.engine.support import Task

ROOMY = "gate.budget = 100"
SEEDS = range(40)


def lived(seed, count=150, ticking=True):
    """Each step of a task whose agent answers at random: the task, the record and the decision."""
    rng, task, cues = random.Random(seed), Task(ROOMY), []
    for event in streams.events(seed, count):
        seconds = rng.choice([0, 1, 1, 5, 5, 30, 700])
        if ticking:
            yield task, None, task.wait(seconds)
        else:
            task.now += seconds
        decision = task.send(event)
        yield task, event, decision
        cues += [decision.cue] if decision.cue else []
        if cues and rng.random() < 0.2:
            answer = {"type": "cue_status", "cue_id": rng.choice(cues[-2:]).cue_id}
            answer["status"] = rng.choice(list(TRANSITIONS))
            answer["review_condition"] = rng.choice([None, None, "phase:n1", "in 3 events"])
            yield task, answer, task.send(answer)
    yield task, None, task.wait(10**6)


def test_every_cue_is_valid_moves_by_the_table_and_ends():
    rules = Counter()
    for seed in SEEDS:
        statuses = {}
        for _, record, decision in lived(seed):
            assert decision.failed_rules == ()
            if record and record["type"] != "cue_status":
                assert (decision.cue is None) != (decision.silence is None)
            if cue := decision.cue:
                assert Cue.model_validate(cue.model_dump()) == wire.decode_cue(wire.to_avro(cue))
                assert cue.cue_id not in statuses and len(cue.cue) < 600
                cited = [int(ref[6:]) for ref in cue.source_refs if ref.startswith("event:")]
                assert all(0 < revision <= cue.workspace_revision for revision in cited)
                statuses[cue.cue_id] = cue.status
                rules[cue.rule] += 1
            for change in decision.changes:
                assert change.status in TRANSITIONS[statuses[change.cue_id]]
                statuses[change.cue_id] = change.status
        assert set(statuses.values()) <= {"rejected", "satisfied", "expired"}
    assert len(rules) >= 14, "the streams no longer reach the rules"


def test_no_cue_recurs_inside_its_cooldown():
    """Judged from the records alone: the same words twice need time, or one of the releases."""
    repeats = 0
    for seed in SEEDS:
        said, released = {}, set()
        for task, record, decision in lived(seed):
            kind = record and record["type"]
            failed = kind == "action" and (record["status"] == "error" or record["output"])
            asked = kind in ("message", "task_started") and record.get("role") != "assistant"
            if kind in ("item", "phase") or failed or asked:
                released |= set(said)
            if kind == "cue_status" and record["review_condition"]:
                released |= set(said)
            if (cue := decision.cue) and cue.urgency != "high":
                key = (cue.rule, cue.agent_id, cue.trigger)
                if key in said and key not in released:
                    revision, time = said[key]
                    assert cue.workspace_revision - revision >= 20 or task.now - time >= 1_800
                said[key] = (cue.workspace_revision, task.now)
                released.discard(key)
            repeats += decision.silence in ("cooldown", "recently-rejected", "deferred")
    assert repeats > 100, "the streams no longer reach the cooldown"


@pytest.mark.parametrize("seed", range(10))
def test_timers_do_not_change_which_cues_are_sent(seed):
    def cue_ids(ticking):
        return [d.cue.cue_id for _, _, d in lived(seed, ticking=ticking) if d.cue]

    assert cue_ids(ticking=True) == cue_ids(ticking=False) != []


@pytest.mark.parametrize("seed", range(10))
def test_storing_and_loading_between_events_changes_nothing(seed):
    kept, reloaded = Task(ROOMY), Task(ROOMY)
    for event in streams.events(seed, 150):
        reloaded.workspace = load(dump(reloaded.workspace))
        assert reloaded.send(event) == kept.send(event)


@pytest.mark.parametrize("seed", range(2))
def test_state_stays_bounded(seed):
    task, sizes, beside_cues = Task("workspace = { agents = 4, items = 16 }"), [], []
    for number, event in enumerate(streams.events(seed, 8_000, variety=100_000)):
        task.now += 2  # A burst's ids have a bound of their own.
        task.send(event)
        if number % 10 == 0:
            sizes.append(len(dump(task.workspace)))
            beside_cues.append(len(dump(replace(task.workspace, cues=()))))
    assert len(task.workspace.cues) == CUES_KEPT
    assert max(beside_cues) < 16_000
    assert max(sizes) < 160_000
    assert max(sizes[400:]) < 1.1 * max(sizes[:400])
