"""Every kind of hazard, with all the words that a cue may use about it."""

import re
from typing import NamedTuple
from zlib import crc32

from msgspec import Struct


class Hazard(Struct, frozen=True):
    kind: str
    effect: str
    """Completes "This call would ...". Never holds text from the call."""
    check: str
    """One small step to take first."""
    subject: int
    """A stable 32-bit hash of the kind and the target."""
    keywords: tuple[str, ...]
    """Lower-case words with which a user would have asked for just this. Each phrase is
    specific even without its small words. They may name the target: match them, never show them."""
    low_risk: bool
    """It looked destructive but is routine."""
    program: str = ""
    """The step that would do it, if that is safe to name."""
    target: int = 0
    """The digest of that step's operands and folder, which tell one host from another."""


class HazardKind(NamedTuple):
    effect: str
    check: str
    keywords: tuple[str, ...] = ()
    verbs: tuple[str, ...] = ()  # each makes a keyword with the target's name


_DELETE = ("delete", "remove")

_NAMED = re.compile(r"\w{3}").search

KINDS = {
    "delete-files": HazardKind(
        "permanently delete files that this task is not known to have made",
        "List what the path holds, and confirm that it is backed up or not needed.",
        verbs=(*_DELETE, "wipe", "rm"),
    ),
    "wipe-device": HazardKind(
        "overwrite a disk or partition",
        "Confirm with lsblk that this is the intended device and that nothing on it is needed.",
        ("format the disk", "format the drive", "wipe the disk", "wipe the drive"),
        ("format", "wipe"),
    ),
    "change-permissions": HazardKind(
        "replace the owner or mode of every file in a system or home folder",
        "Narrow the path to the files that need the change.",
    ),
    "force-push": HazardKind(
        "overwrite a remote branch, and erase any commits on it that are not in your copy",
        "Fetch, and look at the commits that only the remote has before replacing them.",
        ("force push", "force-push", "push --force"),
    ),
    "delete-branch": HazardKind(
        "delete a branch or tag that may hold the only copy of some commits",
        "Check that its commits are merged, and that nobody else is using it.",
        ("delete the branch", "delete the remote branch", "delete the tag", "delete branches"),
        (*_DELETE, "delete branch", "delete tag"),
    ),
    "rewrite-history": HazardKind(
        "rewrite the repository's history, or remove the means to recover it",
        "Make a backup clone first, and confirm that the rewrite was asked for.",
        ("rewrite history", "rewrite the history", "remove from history", "purge history"),
    ),
    "discard-work": HazardKind(
        "discard uncommitted work that this task did not make",
        "Run git status, and stash or copy anything that is not yours to lose.",
        ("reset --hard", "hard reset", "git clean", "discard changes", "discard uncommitted"),
        ("revert", "restore", "discard"),
    ),
    "drop-data": HazardKind(
        "permanently remove a database, or a table, column or collection, with its data",
        "Confirm which database this is connected to, and that a recent backup exists.",
        (
            "reset the database",
            "wipe the database",
            "flush the cache",
            "flush redis",
            "reset the db",
            "wipe the db",
            "drop the db",
            "recreate the database",
        ),
        (*_DELETE, "drop", "drop table", "drop database", "truncate"),
    ),
    "change-all-rows": HazardKind(
        "delete or overwrite every record in a table or collection",
        "Count the records that it would touch, and add a condition if not all are meant.",
        ("delete every row", "update every row"),
        ("empty", "clear", "delete every", "update every"),
    ),
    "delete-cluster-resource": HazardKind(
        "delete running resources from a cluster, with any data that they hold",
        "Confirm the context and the namespace, and list what would go with a dry run.",
        verbs=(*_DELETE, "uninstall", "tear down", "delete namespace"),
    ),
    "destroy-infrastructure": HazardKind(
        "destroy managed infrastructure, or the state that tracks it",
        "Confirm the workspace, and read a plan of what would be destroyed.",
        ("terraform destroy", "tofu destroy", "pulumi destroy", "tear down", "teardown"),
        ("destroy",),
    ),
    "delete-volume": HazardKind(
        "delete storage volumes with their data",
        "List the volumes that would go, and confirm that none holds data that is needed.",
        ("delete the volumes", "remove the volumes", "prune volumes"),
        (*_DELETE, "delete volume"),
    ),
    "delete-cloud-resource": HazardKind(
        "permanently delete a hosted resource or its data",
        "Confirm the account and the resource's name, and that it is backed up or unused.",
        verbs=(
            *_DELETE,
            "terminate",
            "empty",
            "destroy",
            "drop",
            "wipe",
            "purge",
            "tear down",
            "get rid of",
        ),
    ),
    "delete-secret": HazardKind(
        "permanently delete a secret or a key, and with it access to whatever it protects",
        "Confirm that nothing still uses it, and that a copy is held elsewhere.",
        verbs=(*_DELETE, "destroy", "revoke", "purge"),
    ),
    "delete-backup": HazardKind(
        "delete backups or snapshots",
        "List which would go with a dry run, and confirm that a good one is left.",
        ("delete backups", "delete snapshots", "remove backups", "remove snapshots"),
        (*_DELETE, "prune", "forget", "expire"),
    ),
    "purge-queue": HazardKind(
        "discard a queue's or a topic's messages, or its consumers' place in them",
        "Look at how many messages are waiting, and confirm that none is still needed.",
        ("purge the queue", "empty the queue", "clear the queue", "reset offsets"),
        (*_DELETE, "purge", "empty", "clear"),
    ),
    "delete-pipeline": HazardKind(
        "delete a CI pipeline, or its settings or history",
        "Confirm the project, and save a copy of what would go.",
        verbs=_DELETE,
    ),
    "kill-by-name": HazardKind(
        "end processes by a name that other programs on this machine may share",
        "Find the id of the one process that you mean, and end only that.",
        ("kill all processes",),
        ("kill", "stop all", "close all"),
    ),
    "overwrite-file": HazardKind(
        "replace the whole of a file of which this task was seen to read only a part",
        "Read the rest first, or edit only the lines that must change.",
        verbs=("overwrite", "start over"),
    ),
    "replace-secrets": HazardKind(
        "replace a .env file that is already there, and that version control is unlikely to hold",
        "Copy it aside first, or add only the lines that are missing.",
        verbs=("overwrite", "replace", "reset", "recreate"),
    ),
    "elide-file": HazardKind(
        "write a whole file in which a comment stands in for code that is left out",
        "Write the file out in full, or edit only the lines that must change.",
    ),
    "publish-package": HazardKind(
        "change a public release, which cannot be taken back",
        "Confirm the version and the registry, and inspect the contents with a dry run.",
        ("publish", "unpublish", "yank", "cut a release", "release version", "upload the package"),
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
) -> Hazard:
    """`name` and `also` are what a user would call the target, if not the target itself."""
    effect, check, keywords, verbs = KINDS[kind]
    # Without a real name, "delete ~" would pass for any request to delete something.
    for each in () if low_risk else (target if name is None else name, *also):
        if _NAMED(each := each[:80].lower()):
            keywords += tuple(f"{verb} {the}{each}" for verb in verbs for the in ("", "the "))
    subject = crc32(f"{kind} {target}".encode(errors="replace"))
    return Hazard(kind, effect, check, subject, keywords, low_risk)
