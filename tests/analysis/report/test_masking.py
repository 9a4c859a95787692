from contextlib import closing

import msgspec
import pytest

from inner_speech import wire
from inner_speech.analysis.replay import Replay
from inner_speech.analysis.report import from_replay
from inner_speech.analysis.report.ledger import ReportLedger
from inner_speech.analysis.report.summary import ReportScope
from inner_speech.engine import Engine
from inner_speech.redaction import Redactor
from tests.analysis.report.support import trials


@pytest.mark.parametrize("secret", ["CUST-471100", "token=abc123"])
def test_a_report_masks_secrets_and_the_operators_own_patterns(secret):
    named = {"task_id": "t", "model": f"for {secret}", "release": f"for {secret}"}
    goal = {"type": "task_started", "goal": f"Refund {secret} now.", "constraints": ["Be brief."]}
    events = [wire.parse_input(named | each) for each in (goal, {"type": "handoff"})]
    with closing(ReportLedger(ReportScope(), Redactor(patterns=r"CUST-\d{6}"))) as ledger:
        from_replay.gather(events, Replay(Engine()), ledger)
        replay = Replay(Engine())
        *_, cue = (replay.apply(event).cue for event in events)
        ledger.shadow.add_cue(cue.model_copy(update={"withheld": "shadow"}), None)
        for trial in trials("cued", 2, 1):
            ledger.add_trial(trial.model_copy(update={"model": named["model"]}), None)
        summary = ledger.summary("kafka", "here")
    masked = "REDACTED" if secret.startswith("CUST") else "token=REDACTED"
    assert summary.models[0].name == summary.lift_by_cohort[0].model == f"for {masked}"
    assert f"Refund {masked} now" in summary.noisiest_tasks[0].latest_cue
    assert f"Refund {masked} now" in summary.shadow.rules[0].latest[0].cue
    assert secret.encode() not in msgspec.json.encode(summary)
