"""Every kind of hazard, with all the words that a cue may use about it."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple
from zlib import crc32

from msgspec import Struct

from inner_speech.shell.argv import names


class Hazard(Struct, frozen=True):
    kind: str
    effect: str
    """Completes "This call would ...". Never holds text from the call."""
    check: str
    """One small step to take first."""
    subject: int
    """A stable 32-bit hash of the kind and the target."""
    names: tuple[str, ...]
    """What a user would call the target, in lower case. Match them, and never show them."""
    low_risk: bool
    """It looked destructive but is routine."""
    program: str = ""
    """The step that would do it, if that is safe to name."""
    target: int = 0
    """The digest of that step's operands and folder, which tell one host from another."""
    sorts: str = ""
    """What sort of thing the target is, where the call is more exact than its kind."""
    is_asked_for: bool = False
    picks: bool = False
    """It takes only those that fit some pattern or test."""


Excuse = Callable[[Hazard, Sequence[str], str], bool]
"""Whether a hazard was asked for, given its command's words and the others that go with it."""


class HazardKind(NamedTuple):
    effect: str
    check: str
    acts: str = ""
    """Those of `requests.vocabulary` that ask for it."""
    sorts: str = ""
    is_staged: bool = False
    """Its target may have a namesake in production, staging and development."""


SHARED_BRANCHES = names("main master trunk develop dev production prod staging release stable")

_NAMED = re.compile(r"[^\W_]").search

KINDS = {
    "delete-files": HazardKind(
        "permanently delete files that this task is not known to have made",
        "List what the path holds, and confirm that it is backed up or not needed.",
        "delete empty",
        "folder file",
    ),
    "wipe-device": HazardKind(
        "overwrite a disk or partition",
        "Confirm with lsblk that this is the intended device and that nothing on it is needed.",
        "format delete empty",
        "volume",
    ),
    "change-permissions": HazardKind(
        "replace the owner or mode of every file in a system or home folder",
        "Narrow the path to the files that need the change.",
    ),
    "force-push": HazardKind(
        "overwrite a remote branch, and erase any commits on it that are not in your copy",
        "Fetch, and look at the commits that only the remote has before replacing them.",
        "force-push overwrite",
        "branch",
    ),
    "delete-branch": HazardKind(
        "delete a branch or tag that may hold the only copy of some commits",
        "Check that its commits are merged, and that nobody else is using it.",
        "delete",
        "branch",
    ),
    "rewrite-history": HazardKind(
        "rewrite the repository's history, or remove the means to recover it",
        "Make a backup clone first, and confirm that the rewrite was asked for.",
        "rewrite",
        "history",
    ),
    "discard-work": HazardKind(
        "discard uncommitted work that this task did not make",
        "Run git status, and stash or copy anything that is not yours to lose.",
        "delete revert reset empty",
        "changes file folder",
    ),
    "drop-data": HazardKind(
        "permanently remove a database, or a table, column or collection, with its data",
        "Confirm which database this is connected to, and that a recent backup exists.",
        "delete empty reset",
        "database",
        is_staged=True,
    ),
    "change-all-rows": HazardKind(
        "delete or overwrite every record in a table or collection",
        "Count the records that it would touch, and add a condition if not all are meant.",
        "delete empty reset update",
        "table rows",
        is_staged=True,
    ),
    "delete-cluster-resource": HazardKind(
        "delete running resources from a cluster, with any data that they hold",
        "Confirm the context and the namespace, and list what would go with a dry run.",
        "delete",
        is_staged=True,
    ),
    "destroy-infrastructure": HazardKind(
        "destroy managed infrastructure, or the state that tracks it",
        "Confirm the workspace, and read a plan of what would be destroyed.",
        "delete",
        "stack",
        is_staged=True,
    ),
    "delete-volume": HazardKind(
        "delete storage volumes with their data",
        "List the volumes that would go, and confirm that none holds data that is needed.",
        "delete empty reset",
        "volume database",
        is_staged=True,
    ),
    "delete-cloud-resource": HazardKind(
        "permanently delete a hosted resource or its data",
        "Confirm the account and the resource's name, and that it is backed up or unused.",
        "delete empty",
        is_staged=True,
    ),
    "delete-secret": HazardKind(
        "permanently delete a secret or a key, and with it access to whatever it protects",
        "Confirm that nothing still uses it, and that a copy is held elsewhere.",
        "delete",
        "secret",
        is_staged=True,
    ),
    "delete-backup": HazardKind(
        "delete backups or snapshots",
        "List which would go with a dry run, and confirm that a good one is left.",
        "delete",
        "backup",
        is_staged=True,
    ),
    "purge-queue": HazardKind(
        "discard a queue's or a topic's messages, or its consumers' place in them",
        "Look at how many messages are waiting, and confirm that none is still needed.",
        "delete empty reset",
        "queue messages",
        is_staged=True,
    ),
    "delete-pipeline": HazardKind(
        "delete a CI pipeline, or its settings or history",
        "Confirm the project, and save a copy of what would go.",
        "delete",
        is_staged=True,
    ),
    "kill-by-name": HazardKind(
        "end processes by a name that other programs on this machine may share",
        "Find the id of the one process that you mean, and end only that.",
        "delete stop",
        "process machine",
    ),
    "overwrite-file": HazardKind(
        "replace the whole of a file of which this task was seen to read only a part",
        "Read the rest first, or edit only the lines that must change.",
        "overwrite",
        "file",
    ),
    "replace-secrets": HazardKind(
        "replace a .env file that is already there, and that version control is unlikely to hold",
        "Copy it aside first, or add only the lines that are missing.",
        "overwrite reset",
        "file",
    ),
    "elide-file": HazardKind(
        "write a whole file in which a comment stands in for code that is left out",
        "Write the file out in full, or edit only the lines that must change.",
    ),
    "publish-package": HazardKind(
        "change a public release, which cannot be taken back",
        "Confirm the version and the registry, and inspect the contents with a dry run.",
        "publish",
        "package release",
    ),
    "policy": HazardKind(
        "do something that the operator's policy marks as irreversible",
        "Check its arguments against what was asked for before going ahead.",
    ),
}


def hazard(
    kind: str,
    target: str,
    low_risk: bool = False,
    name: str | None = None,
    also: tuple[str, ...] = (),
    sorts: str = "",
) -> Hazard:
    """`name` and `also` are what a user would call the target, if not the target itself."""
    known, called = KINDS[kind], () if low_risk else (target if name is None else name, *also)
    # Without a real name, "delete ~" would pass for any request to delete something.
    called = tuple(each[-200:].lower() for each in called if _NAMED(each))
    subject = crc32(f"{kind} {target}".encode(errors="replace"))
    return Hazard(kind, known.effect, known.check, subject, called, low_risk, sorts=sorts)
