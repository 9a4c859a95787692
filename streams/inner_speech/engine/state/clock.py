"""The task's own clock, which adds up the gaps between its events.

It never runs backwards, and no single wrong stamp can stop it or make it leap by over a day. Each
agent may have a clock of its own, and Kafka has one. A clock's `lead` is how far it is ahead of the
task's stamps, so a difference between two clocks is not taken for time that has passed. A clock
that jumps ahead of all the others cannot be told from a pause.
"""

from typing import Final

from inner_speech.engine.state.workspace import Workspace
from inner_speech.engine.state.workspace.window import Lead

# A stamp further ahead than this is believed only once the next one agrees.
_LEAP_SECONDS: Final = 86_400
# A stamp less far behind than this only came late. Further, and its clock was reset.
_LATE_SECONDS: Final = 600
# Clocks that are closer than this count as one.
_SAME_SECONDS: Final = 60


def first_lead(workspace: Workspace, stamp: float | None, received: float | None) -> Lead:
    """Of an agent that joins. Its clock may be fast, so a pause counts only if Kafka saw it too."""
    last, kafka_lead = workspace.stamp, workspace.kafka_lead
    if stamp is None or received is None or last is None or kafka_lead is None:
        return None
    pause = min(stamp, received - kafka_lead) - last
    if pause <= _SAME_SECONDS:
        return None
    lead = stamp - last - pause
    return lead if lead > _SAME_SECONDS else 0


def advance(workspace: Workspace, stamp: float, lead: Lead) -> Lead:
    """Takes in a stamp from the clock with that lead. Returns its lead as it is now known."""
    last = workspace.stamp
    if last is None:
        workspace.stamp, workspace.kafka_lead = stamp, None
        return 0
    if lead != 0:
        # A first lead may include time that did pass. Once another clock has made that up, this
        # one seems to lag, and is measured again.
        if lead is None or last - _SAME_SECONDS <= stamp < last + lead - _SAME_SECONDS:
            lead = stamp - last if abs(stamp - last) > _SAME_SECONDS else 0
        elif lead < -_LATE_SECONDS and abs(stamp - last) <= _SAME_SECONDS:
            lead = 0  # A slow clock was put right, or two machines take turns under one name.
        stamp -= lead
    if (doubted := workspace.doubted_stamp) is not None:
        workspace.doubted_stamp = None
        if abs(stamp - doubted) < abs(stamp - last):
            if doubted > last:
                workspace.time += doubted - last
                workspace.stamp = last = doubted
            else:
                # Among several agents, the doubted stamp may have been another's.
                behind = last - (doubted if len(workspace.windows) < 2 else stamp)
                lead, stamp = lead - behind, stamp + behind
    gap = stamp - last
    if gap > _LEAP_SECONDS or gap < -_LATE_SECONDS:
        workspace.doubted_stamp = stamp
    elif gap > 0:
        workspace.time += gap
        workspace.stamp = stamp
    return lead
