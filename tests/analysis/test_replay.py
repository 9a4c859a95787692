from inner_speech import wire
from inner_speech.analysis.replay import Replay
from inner_speech.engine import Engine, Workspace, parse_policy
from tests.engine import streams

POLICY = '[fleets.odd.tools."*"]\neffect = "think"'


def test_records_applied_together_give_what_each_does_alone_under_its_own_fleets_catalog():
    records = [
        wire.parse_input({**event, "task_id": "t", "fleet": fleet})
        for event in streams.events(1, 400)
        for fleet in ("odd", "even")
    ]
    engine, workspaces = Engine(parse_policy(POLICY)), {"odd": Workspace(), "even": Workspace()}
    alone = [engine.step(workspaces[record.fleet], record) for record in records]

    assert Replay(engine).apply_all(records) == alone
    assert workspaces["odd"].calls < workspaces["even"].calls
    assert any(decision.cue for decision in alone)
