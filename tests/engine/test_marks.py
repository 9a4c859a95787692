"""Marks only save time: a rule that is not asked would have had nothing to say."""

from collections import Counter

import pytest

from inner_speech.analysis.scenarios import load
from inner_speech.engine import Engine
from inner_speech.engine.rules import PRIORITY, WeakSignal
from inner_speech.engine.state.marks import ABSENT, MARKS
from tests.engine import streams
from tests.engine.support import Task
from tests.engine.test_scenarios import FILES


@pytest.fixture
def unasked(monkeypatch):
    """For each rule, how often it was not asked; and the rules that would have spoken then."""
    counts, silenced, observe = Counter(), set(), Engine._observe

    def watch(engine, workspace, event, kind, received, facts):
        view = observe(engine, workspace, event, kind, received, facts)
        book, absent = engine.rulebook(event.fleet), ABSENT.get(kind, lambda view: ())
        asked = {rule.name for rule, _ in book.asked(kind, absent(view))}
        for rule, propose in book.rules_for.get(kind, ()):
            if rule.name not in asked:
                counts[rule.name] += 1
                if propose(view):
                    silenced.add(rule.name)
        return view

    monkeypatch.setattr(Engine, "_observe", watch)
    return counts, silenced


@pytest.mark.slow
def test_no_rule_is_passed_over_when_it_would_speak(unasked):
    for path in FILES:
        for scenario in load(path):
            scenario.run()
    for seed in range(20):
        task = Task("")
        for event in streams.events(seed, 150):
            task.send(event)
    counts, silenced = unasked
    assert set(counts) == {rule.name for rule in PRIORITY if rule.needs}
    assert silenced == set()


def test_a_rule_built_on_one_of_ours_is_always_asked():
    class Mine(WeakSignal):
        name = "mine"

    book, mine = Engine().rulebook(None), Mine()
    book.rules_for["intent"] = [(mine, mine.propose)]
    assert [rule.name for rule, _ in book.asked("intent", (True,) * len(MARKS["intent"]))] == [
        "mine"
    ]


@pytest.mark.parametrize("kind", MARKS)
def test_a_mark_of_another_type_of_event_has_no_rule_asked(kind):
    asked = Engine().rulebook(None).asked(kind, (True,) * len(MARKS[kind]))
    assert [rule.name for rule, _ in asked if rule.needs] == []
