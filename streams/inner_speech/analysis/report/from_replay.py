"""A report of what a policy would have said to recorded agents.

They heard none of it, so nothing is counted as delivered, and what they did next shows neither
recovery nor lift.
"""

from collections.abc import Iterable

from msgspec.structs import replace

from inner_speech.analysis import tallies
from inner_speech.analysis.incidents import Incidents
from inner_speech.analysis.proposals import Proposals
from inner_speech.analysis.replay import Replay
from inner_speech.analysis.report.ledger import ReportLedger
from inner_speech.engine import Decision, Workspace
from inner_speech.protocol import BaseOutcome, Event, Outcome


def gather(records: Iterable[Event | Outcome], replay: Replay, ledger: ReportLedger) -> None:
    """The engine sees every record, in the ledger's period or not."""
    incidents, proposals = Incidents(replay.engine), Proposals(replay.engine)
    times: dict[tuple[str, str], float] = {}

    def enter(task: tuple[str, str], decision: Decision, is_event: bool = False) -> None:
        counts, fleet, at = tallies.Counts(), task[0], times.get(task)
        if is_event and not decision.ignored:
            tallies.count_events(counts, fleet, decision.silence)
        tallies.count_decision(counts, fleet, replace(decision, delivered=(), recoveries=()))
        ledger.add_cues(decision, at)
        ledger.add_counts(counts, at)
        for incident in incidents.add(decision.signal) if decision.signal else ():
            ledger.add_incident(incident)
        for proposal in filter(None, map(proposals.add, decision.feedback)):
            ledger.add_proposal(proposal)

    for record in records:
        if not ledger.scope.has_fleet(record.task[0]):
            continue
        if isinstance(record, BaseOutcome):
            ledger.shadow.add_outcome(record, times.get(record.task))
        elif record.at:
            times[record.task] = now = record.at.timestamp()
            for incident in incidents.tick(now):
                ledger.add_incident(incident)
        since = tallies.mark_of(replay.workspaces.get(record.task) or Workspace())
        enter(record.task, decision := replay.apply(record), not isinstance(record, BaseOutcome))
        ledger.add_cohort(
            record.task[0], replay.workspaces[record.task], since, decision, times.get(record.task)
        )
    for task, workspace in replay.workspaces.items():
        enter(task, replay.engine.close(workspace, "the recording ended"))
