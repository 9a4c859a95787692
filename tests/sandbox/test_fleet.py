from collections import Counter
from itertools import islice

import pytest

from inner_speech.engine import Engine, Workspace, parse_policy
from inner_speech.sandbox.fleet import START, agents, demo_agents, generate
from inner_speech.sandbox.stories import TROUBLED


def live(agent):
    """Runs one agent beside the engine. Returns its last event, its cues and their feedback."""
    engine, workspace, cues, feedback = Engine(), Workspace(), [], []
    while not agent.done:
        event = agent.act(START)
        outcomes = []
        if cue := engine.step(workspace, event, None).cue:
            cues.append(cue)
            outcomes = agent.hear(cue)
        for outcome in outcomes + agent.look_back():
            feedback += engine.join(workspace, outcome, None).feedback
    return event, cues, feedback


def test_the_seed_decides_the_events():
    assert list(generate(30, seed=1)) == list(generate(30, seed=1))
    assert list(generate(30, seed=1)) != list(generate(30, seed=2))


def test_tasks_are_whole_and_interleaved():
    events = list(generate(50, at_once=10))
    for kind in ("task_started", "task_finished"):
        assert len({event.task_id for event in events if event.type == kind}) == 50
    assert 1 < len({event.task_id for event in events[:30]}) <= 12
    assert len({(event.task_id, event.event_id) for event in events}) == len(events)


def test_the_stated_share_is_in_trouble_of_every_kind():
    troubles = Counter(agent.trouble for agent in islice(agents(trouble=0.25), 200))
    assert troubles.pop(None) == 150
    assert set(troubles) == set(TROUBLED)


@pytest.mark.slow
def test_healthy_agents_get_no_cue():
    for agent in islice(agents(trouble=0), 300):
        last, cues, _ = live(agent)
        assert (cues, last.outcome) == ([], "success")


@pytest.mark.slow
@pytest.mark.parametrize("kind", TROUBLED)
def test_an_agent_in_trouble_is_cued_and_finds_that_helpful_only_if_it_recovers(kind):
    verdicts = set()
    for agent in islice((a for a in agents(trouble=1) if a.trouble == kind), 40):
        last, cues, feedback = live(agent)
        assert cues, agent.task_id
        assert [item.cue_id for item in feedback] == [cue.cue_id for cue in cues]
        assert all(item.delivered for item in feedback)
        assert (feedback[0].verdict == "helpful") == (last.outcome == "success")
        verdicts.update(item.verdict for item in feedback)
    assert verdicts == {"helpful", "neutral"}


@pytest.mark.slow
def test_only_the_misread_task_is_misled_and_the_change_that_it_earns_would_spare_it():
    misled = {}
    for agent in islice(demo_agents(), 200):
        misled |= {f.task_id: f.rule for f in live(agent)[2] if f.verdict == "misleading"}
    assert Counter((name[:5], rule) for name, rule in misled.items()) == {
        ("probe", "unchanged-loop"): 10
    }
    engine, workspace = Engine(parse_policy("rules.unchanged-loop.repeats = 5")), Workspace()
    agent = next(agent for agent in demo_agents() if agent.task_id in misled)
    while not agent.done:
        assert engine.step(workspace, agent.act(START)).cue is None
