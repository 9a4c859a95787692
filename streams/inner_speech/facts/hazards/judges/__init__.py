"""The functions that an entry names where words alone cannot tell its targets."""

from typing import Final

from inner_speech.facts.hazards.context import Judge, Maker
from inner_speech.facts.hazards.judges import code, files, git, kubernetes, processes, services, sql

JUDGES: Final[dict[str, Judge]] = {
    "removed-paths": files.removed,
    "found-paths": files.found,
    "mirrored-path": files.mirrored,
    "emptied-files": files.emptied,
    "devices": files.devices,
    "system-folders": files.system_folders,
    "refspecs": git.refspecs,
    "branches": git.branches,
    "repository": git.repository,
    "stash": git.stash,
    "worktrees": git.worktrees,
    "working-files": git.working_files,
    "cluster-objects": kubernetes.objects,
    "sql": sql.of_client,
    "typed": code.typed,
    "code-removes": code.removes,
    "code-runs": code.runs,
    "code-requests": code.requests,
    "code-sql": code.executes,
    "code-empties": code.empties,
    "processes": processes.by_name,
    "request": services.request,
}
MAKERS: Final[dict[str, Maker]] = {"cluster-objects": kubernetes.made, "sql": sql.made}
