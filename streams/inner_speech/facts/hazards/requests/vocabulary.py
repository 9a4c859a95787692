"""The words in which people ask for something drastic, by what they mean."""

import re
from collections.abc import Iterable
from typing import Final

from inner_speech.facts import terms

_REGISTRIES: Final = "npm|pypi|crates|rubygems|nuget"
# By the acts that they ask for, and after a colon the sort of thing, if the verb says that too.
# A `*` stands for a few words, or none: "tear it down", "tear down the stack". An everyday verb
# counts only with some such word after it.
_VERBS: Final = {
    "delete": """delete, remove, rm, del, drop, destroy, nuke, erase, trash, bin, ditch, scrap, axe,
        zap, toss, chuck, lose, shred, yeet, get rid of, blow * away, throw * away|out, teardown,
        tear * down, take * down|off|out, rip * out, decommission, retire, terminate, uninstall,
        deprovision, unregister, revoke, prune, scrub, strip, expire, kill,
        dump * stashes|changes|messages,
        clean * branches|volumes|backups|snapshots|untracked|stashes|namespaces,
        tidy * branches|volumes|backups|snapshots|untracked|stashes|namespaces""",
    "delete empty": "wipe, purge, clear * out, clean * out",
    "delete revert": "discard, abandon",
    "empty": "empty, clear, truncate, flush, drain",
    "reset": "reset, recreate, reinitialize, reinitialise, reseed, rebuild * database|db",
    "revert": """revert, undo, restore, roll * back, put * back, go back * commit,
        get * back * commit""",
    "stop": "stop * all|every|processes, close * all|every, end * processes, pkill, killall",
    "format": """format, reformat, mkfs, repartition, flash, burn, create * filesystem,
        put * ext4|xfs|btrfs""",
    "overwrite": "overwrite, start * over, replace * .env, regenerate * .env",
    "update": "update every, update all, set every, set all",
    "publish": f"""publish, unpublish, yank, cut * release, push * {_REGISTRIES}, ship it,
        release * it|package|version|{_REGISTRIES}, ship * {_REGISTRIES},
        upload * package|{_REGISTRIES}""",
    "force-push": "force push, force-push, forcepush, force * up, push * --force|-f|force",
    "rewrite": "rewrite * history, filter-repo, filter-branch, bfg",
    "revert:commit": """hard reset, hard-reset, reset * --hard|hard,
        make * match|identical * origin|remote|upstream""",
    "delete:untracked": "git clean",
    "delete:branch": "branch -d",
    "delete empty:database": """flushall, flushdb, dropdb, db:reset, db:drop, migrate:fresh,
        migrate reset""",
    "delete:volume": """down * -v|--volumes, bring * down * volumes, take * down * volumes,
        tear * down * volumes, shut * down * volumes, put * down * volumes""",
    "delete:stack": "terraform destroy, tf destroy, tofu destroy, pulumi destroy, cdk destroy",
}
VERBS: Final = {
    " ".join(verb.split()): meaning
    for meaning, verbs in _VERBS.items()
    for verb in verbs.split(",")
}
RUN: Final = "run"
"""The act of a demand that spells out a command."""

LESSER: Final = "lesser"
"""The sort of a small part of something, which no hazard is about."""
_NOUNS: Final = {
    "folder": "folder dir directory subfolder subdirectory prefix",
    "worktree": "worktree",
    "file": "file object",
    "branch": "branch tag",
    "changes": "change edit modification work uncommitted unstaged tree",
    "commit": "commit",
    "untracked": "untracked",
    "stash": "stash",
    "history": "history",
    "database": "database db schema keyspace redis cache postgres mysql mongo sqlite rds sql",
    "table": "table collection index indices",
    "column": "column",
    "rows": "row record entry document",
    "namespace": "namespace ns",
    "deployment": "deployment deploy statefulset sts daemonset",
    "release": "release chart",
    "volume": "volume pvc pv persistentvolumeclaim disk drive partition card stick",
    "bucket": "bucket s3 gs",
    "machine": "instance vm server droplet machine box",
    "cluster": "cluster",
    "stack": "stack infra infrastructure environment env terraform",
    "project": "project repo repository workspace site app application workflow account",
    "secret": "secret credential",
    "backup": "backup snapshot",
    "queue": "queue topic dlq subscription",
    "messages": "message task",
    "process": "process proc",
    "package": "package crate gem version",
    LESSER: """pod container import reference mention line comment function method class test flag
        dependency warning key field trigger constraint duplicate dupe issue rule permission policy
        link button check call usage section""",
}
_SORT_OF: Final = {
    form: sort
    for sort, nouns in _NOUNS.items()
    for noun in nouns.split()
    for form in (noun, f"{noun}s", f"{noun}es", f"{noun.removesuffix('y')}ies")
}
SORTS: Final = tuple(sort for sort in _NOUNS if sort != LESSER)
SPELT_OUT: Final = ("folder", "file", "table", "column")
"""People call these by their whole name, where they might call a bucket by a part of its name."""

_STAGES: Final = {
    "prod": "prod production prd",
    "staging": "staging stage stg",
    "dev": "dev development",
    "qa": "qa uat",
}
STAGE_OF: Final = {word: stage for stage, words in _STAGES.items() for word in words.split()}

PLURAL_POINTERS: Final = terms.words("them em those these both ones they")
POINTERS: Final = PLURAL_POINTERS | terms.words("it that this one hers his theirs")
EVERYTHING: Final = terms.words(
    "everything anything whatever contents content data stuff resources lot"
)
VAGUE: Final = terms.words(
    """a an the my our their its his her all any every each whole entire other two three four five
    old older stale unused dead orphan orphaned leftover legacy obsolete local remote current last
    latest pending previous original existing remaining merged unmerged broken stuck failed stupid
    damn useless junk extra same new full of down away out off up back over completely entirely
    totally permanently fully just only also too now please pls plz thanks thx asap already
    altogether here there again first today right then called named docker compose git helm k8s
    kubernetes aws gcp azure cloud github running thing things resource fork list
    rest me us anyway working"""
)
"""Such words do not tell one thing from another in a way that a call could show."""

PARTS: Final = re.compile(r"[^\W_]+").findall


def key(name: str) -> str:
    """One spelling for `Coupon_Codes` and `coupon-code`."""
    joined = "".join(PARTS(name.lower()))
    return terms.stem(joined) if joined[-1:].isalpha() else joined


def is_name(word: str) -> bool:
    """Whether it is spelt as no ordinary word is."""
    return not word.replace("'", "").isalpha() and bool(PARTS(word)) and word not in VAGUE


def sort_of(word: str) -> str:
    return _SORT_OF.get(word, "")


def nouns_for(sorts: Iterable[str]) -> list[str]:
    return [noun for sort in sorts for noun in _NOUNS[sort].split()]


def stages_in(text: str) -> tuple[str, ...]:
    found = {STAGE_OF[part] for part in PARTS(text) if part in STAGE_OF}
    return (*sorted(found), *["test"] * ("test d" in text))
