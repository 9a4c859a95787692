"""The task's own clock, which adds up the gaps between its events.

It never runs backwards, and no single wrong stamp can stop it or make it leap.
"""

from typing import Final

from inner_speech.engine.state.workspace import Workspace

# A stamp further ahead than this is believed only once the next one agrees.
_LEAP_SECONDS: Final = 86_400
# A stamp less far behind than this is skew between agents. Further, and the clock was reset.
_SKEW_SECONDS: Final = 600


def advance(workspace: Workspace, stamp: float) -> None:
    last, doubted = workspace.stamp, workspace.doubted_stamp
    if last is None:
        workspace.stamp = stamp
        return
    if doubted is not None:
        workspace.doubted_stamp = None
        if abs(stamp - doubted) < abs(stamp - last):
            workspace.time += max(0.0, doubted - last)
            workspace.stamp = last = doubted
    gap = stamp - last
    if gap > _LEAP_SECONDS or gap < -_SKEW_SECONDS:
        workspace.doubted_stamp = stamp
    elif gap > 0:
        workspace.time += gap
        workspace.stamp = stamp
