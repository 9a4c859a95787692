"""Which agent makes room in a full task.

If it were always the one longest silent, agents that take turns would each go just before their
turn, and one too many would leave none with a past. So those who came first keep their places
while they are active, and the newcomers share the rest.
"""

from typing import Final

from inner_speech.engine.state.workspace import Workspace

NEWCOMERS_SHARE: Final = 8
"""One place in this many."""
GONE_TURNS: Final = 8
"""Whoever has been silent while all could have had this many turns is taken to have left."""


def least_missed(workspace: Workspace) -> str:
    windows, revision = workspace.windows, workspace.revision

    def active_at(agent: str) -> int:
        return windows[agent].active_at

    quietest = min(windows, key=active_at)
    if revision - active_at(quietest) > GONE_TURNS * len(windows):
        return quietest
    newcomers = sorted(list(windows)[-max(2, len(windows) // NEWCOMERS_SHARE) :], key=active_at)
    # Any of their quieter half, so that turns among them do not defeat it either.
    return newcomers[revision % (len(newcomers) // 2 or 1)]
