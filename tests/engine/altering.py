"""Runs every scenario with its events altered."""

from collections import Counter
from functools import cache

from inner_speech.analysis.scenarios import START, load
from inner_speech.engine import Engine, Workspace
from inner_speech.engine.fleets import merged
from inner_speech.engine.settings import validate
from inner_speech.protocol import BaseEvent, Policy
from tests.engine.test_scenarios import FILES


def is_command(event):
    return getattr(event, "tool", "") == "bash" and isinstance(event.args, dict)


@cache
def _timelines():
    found = {}
    for script in (scenario.script for path in FILES for scenario in load(path)):
        tables = Policy().model_dump()
        for override in script.overrides:
            tables = merged(tables, override)
        found[script.name] = Engine(validate(Policy, tables)), [m.what for m in script.moments]
    return found


def rules_that_speak(altered):
    """By scenario. `altered` gives the fields to replace in an event."""
    found = {}
    for name, (engine, timeline) in _timelines().items():
        workspace, now, found[name] = Workspace(), START.timestamp(), Counter()
        for what in timeline:
            if isinstance(what, float):
                now += what
            elif isinstance(what, BaseEvent):
                decision = engine.step(workspace, what.model_copy(update=altered(what)), now)
                assert not decision.failed_rules
                found[name].update([decision.cue.rule] if decision.cue else [])
    return found
