"""Shows a proposal, the cues behind it, and how near the next one is."""

import json
from typing import TYPE_CHECKING, Any

from inner_speech.cli.views import display, masking
from inner_speech.cli.views.display import counted, say

if TYPE_CHECKING:
    from inner_speech.analysis.proposals import Distance
    from inner_speech.protocol import Feedback, PolicyVersion, Proposal


def fields(
    proposal: "Proposal", undone: "PolicyVersion | None", cues: "list[Feedback] | None" = None
) -> dict[str, Any]:
    from inner_speech.wire import to_json

    found: dict[str, Any] = json.loads(to_json(proposal))
    if undone:
        found["rolled_back_in_version"] = undone.version
        found["rolled_back_at"] = display.in_utc(undone.published_at.timestamp())
    if cues is not None:
        shown = {"cue_id", "task_id", "cue", "delivered"}
        found["cues"] = [masking.redactor().mask(cue).model_dump(include=shown) for cue in cues]
        found["delivered"] = sum(cue.delivered for cue in cues)
        found["only_reviewed"] = len(cues) - found["delivered"]
    return found


def say_heading(proposal: "Proposal", undone: "PolicyVersion | None") -> None:
    at = proposal.raised_at
    raised = f"{at:%Y-%m-%d %H:%M:%S} UTC" if at else "at an unknown time"
    status = proposal.status + (f", rolled back in version {undone.version}" if undone else "")
    say(f"{proposal.proposal_id}  {status}  {raised}", "bold")
    misled = f"Misled {proposal.misled_tasks:,} of {proposal.judged_tasks:,} tasks."
    say(f"  {proposal.change} {misled}")


def say_cues(proposal: "Proposal", cues: "list[Feedback]") -> None:
    if cues:
        delivered = sum(cue.delivered for cue in cues)
        how = f"{delivered:,} delivered, {len(cues) - delivered:,} only reviewed"
        say(f"It rests on {counted(len(cues), 'cue')}: {how}.", "bold")
    for cue in cues:
        how = "delivered" if cue.delivered else "only reviewed"
        say(f"  {display.task_name(cue.fleet, cue.task_id)}  {cue.cue_id}  {how}")
        say(f"    {masking.redactor().mask(cue.cue)}", "dim")
    known = {cue.cue_id for cue in cues}
    if others := [each for each in proposal.supporting_cue_feedback if each not in known]:
        say(f"Cues whose feedback is not at hand: {', '.join(others)}")


def say_distances(distances: "list[Distance]") -> None:
    for each in distances:
        more = counted(each.more, "more misled task") if each.more else None
        verdict = f"{more} would raise a proposal" if more else "as it is set, none can be raised"
        say(f"{each.rule}, in the fleet {each.fleet}: {verdict}.", "bold")
        say(
            f"  It misled {each.misled:,} of {counted(each.judged, 'task')} that judged it: "
            f"at least {each.percent_at_least:.0f}% (95% interval). "
            f"It takes {each.needs_tasks:,} tasks, and more than {each.needs_percent:g}%."
        )
    lead = "No other rule" if distances else "No rule"
    say(f"{lead} has a verdict that counts. `inner-speech review` shows cues to judge.", "dim")
