"""Checks the lift estimator against a planted effect: `python -m benchmarks.lift [TRIALS [TASKS]]`.

Simulated agents run through the real engine, which draws the holdout and writes the trials. Half
way, the holdout rises from 25% to 50% just as the work gets harder, which would bias an estimator
that pooled the two halves. Steps have a long tail. This says nothing about real agents.
"""

import sys
from dataclasses import replace
from random import Random
from typing import NamedTuple

from inner_speech.analysis.lift import lifts
from inner_speech.engine import Engine, Workspace, parse_policy
from inner_speech.sandbox.fleet import SimulatedAgent
from inner_speech.sandbox.stories.script import call
from inner_speech.sandbox.stories.troubled import retries_a_lost_cause

MENDS_UNAIDED = {25: 0.55, 50: 0.15}
"""By the holdout's percentage at the time."""
DETOURS = (0,) * 12 + (1,) * 4 + (2, 2, 4, 12)
"""Calls that a task makes on top of its story's, once it has recovered."""
_FAILURES_TO_A_CUE = 3
_FAILURES_SPARED = 1
_CALLS_TO_RECOVER = 2


class Rates(NamedTuple):
    covered: float
    claimed: float


def _story(detours):
    story = retries_a_lost_cause(Random(0))
    reads = [b for n in range(detours) for b in call("read_file", {"path": f"{n}.sql"}, f"v{n}")]
    # Intents are no steps and change no cue here, so leaving them out only saves time.
    trouble, recovery = (
        [beat for beat in beats if beat["type"] == "action"]
        for beats in (story.trouble, story.recovery + reads)
    )
    trouble = trouble[: _FAILURES_TO_A_CUE + _FAILURES_SPARED]
    return replace(story, opening=[], trouble=trouble, recovery=recovery)


def _run(engine, agent):
    workspace = Workspace()
    while not agent.done:
        decision = engine.step(workspace, agent.act(None))
        if decision.cue:
            delivered, _ = agent.hear(decision.cue)
            engine.join(workspace, delivered)
    return decision.trials


def _truth(trials, heeds):
    """The planted effect for these tasks, with the strata weighted as the estimator's are."""
    weights = {}
    for share in MENDS_UNAIDED:
        arms = [trial.arm for trial in trials if trial.holdout == share]
        weights[share] = arms.count("cued") * arms.count("withheld") / len(arms)
    stuck = sum(w * (1 - MENDS_UNAIDED[share]) for share, w in weights.items())
    rescued = heeds * stuck / sum(weights.values())
    calls = _CALLS_TO_RECOVER + sum(DETOURS) / len(DETOURS)
    steps = rescued * calls - heeds * _FAILURES_SPARED
    return {"recovery": rescued, "success": rescued, "steps": steps}


def measure(heeds, trials=200, tasks=60):
    """For each measure, the shares of trials whose interval held the truth, and that claimed an
    effect. `heeds` is the share of agents that act on a cue: with 0 there is no effect."""
    policies = {share: f"rules.repeated-failure.holdout = {share}" for share in MENDS_UNAIDED}
    engines = {share: Engine(parse_policy(text)) for share, text in policies.items()}
    stories = [_story(detours) for detours in DETOURS]
    scores = {"recovery": [], "success": [], "steps": []}
    for seed in range(trials):
        chance, ended = Random(f"{heeds}/{seed}"), []
        for number in range(tasks):
            share = 25 if number < tasks // 2 else 50
            agent = SimulatedAgent(
                seed * tasks + number,
                chance.choice(stories),
                "repeated-failure",
                heeds=chance.random() < heeds,
                mends=chance.random() < MENDS_UNAIDED[share],
            )
            ended += _run(engines[share], agent)
        [lift] = lifts(ended)
        for name, truth in _truth(ended, heeds).items():
            found = getattr(lift, name)
            covered = found.low is not None and found.low <= truth <= found.high
            scores[name].append((covered, found.finding in ("higher", "lower")))
    return {
        name: Rates(*(sum(column) / trials for column in zip(*rows, strict=True)))
        for name, rows in scores.items()
    }


if __name__ == "__main__":
    for title, heeds in (("planted effect", 0.6), ("no effect", 0)):
        for name, rates in measure(heeds, *map(int, sys.argv[1:])).items():
            print(f"{title:<16}{name:<10}covered {rates.covered:.1%}  claimed {rates.claimed:.1%}")
