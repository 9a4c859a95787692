"""What a call would destroy, in the terms in which a request is kept."""

from collections.abc import Sequence
from typing import Final

from inner_speech.facts import terms
from inner_speech.facts.hazards import places
from inner_speech.facts.hazards.kinds import KINDS, SHARED_BRANCHES, Hazard
from inner_speech.facts.hazards.requests.stored import entries
from inner_speech.facts.hazards.requests.vocabulary import (
    LESSER,
    PARTS,
    is_name,
    sort_of,
    stages_in,
)
from inner_speech.shell.grammar import UNKNOWN

_READ_CHARACTERS: Final = 2_000
_CONFIRMATIONS: Final = terms.words("-y --yes -auto-approve --auto-approve -q --quiet --noinput")
_LEAVES_NOTHING: Final = terms.words("drop dropdb rb destroy uninstall")


def _is_an_id(name: str) -> bool:
    """As `snap-04c9e71a`, which an agent looks up and no user would say."""
    return not name.isalpha() and all(len(p) < 5 or not p.isalpha() for p in PARTS(name))


def _folders(name: str) -> list[str]:
    return name.rpartition("://")[2].replace(":", "/").strip("/*").split("/")[-8:]


def _is_vital(hazard: Hazard) -> bool:
    """A shared branch, or the top of a home, a file system or a repository."""
    if hazard.kind == "delete-files":
        tops = (name.replace("$home", "~").replace("/users/", "/home/") for name in hazard.names)
        return any(places.is_root(top) or top.endswith(".git") for top in tops)
    return "branch" in KINDS[hazard.kind].sorts and not SHARED_BRANCHES.isdisjoint(hazard.names)


def _acts(hazard: Hazard, parts: list[str]) -> set[str]:
    acts = set(KINDS[hazard.kind].acts.split())
    if hazard.names and not _LEAVES_NOTHING.isdisjoint(parts):
        acts.discard("empty")
    if hazard.sorts == "stash":
        acts.discard("revert")  # To restore a stash is to apply it.
    return acts


def _sorts(hazard: Hazard, parts: list[str]) -> set[str]:
    if hazard.kind == "delete-volume" and "@" in "".join(hazard.names):
        return {"backup"}  # So ZFS names a snapshot.
    spelt = set(map(sort_of, parts)) - {"", LESSER}
    sorts = set(hazard.sorts.split()) or {*KINDS[hazard.kind].sorts.split(), *spelt}
    is_in_a_bucket = any("/" in name.partition("://")[2].strip("/") for name in hazard.names)
    return sorts | {"folder", "file"} if is_in_a_bucket else sorts


class Target:
    """`others` is text that goes with the command, such as its folder."""

    def __init__(self, hazard: Hazard, command: Sequence[str], others: str) -> None:
        typed = " ".join(command)[:_READ_CHARACTERS].lower().split()
        said = [*typed, *others[:_READ_CHARACTERS].lower().split()]
        said = [word.rpartition("=")[2] for word in said if word[0] != "-" or "=" in word]
        parts, paths = PARTS(" ".join(said)), [*map(_folders, hazard.names)]
        spans = [(p, i, j) for p in paths for i in range(len(p)) for j in range(i + 1, len(p) + 1)]

        # Digests of its names, of the folders that hold it, and of the words in those.
        self.names = entries("/".join(path[i:j]) for path, i, j in spans if j == len(path))
        self.above = entries("/".join(path[i:j]) for path, i, j in spans if j < len(path))
        self.parts = entries(part for name in hazard.names for part in PARTS(name))
        self._wordings = [each for path in paths if (each := entries(PARTS(path[-1])))]
        # And of the call's words: all, those spelt as names, its first two, and those typed.
        self.context = entries([*said, *parts, *"/".join(said).split("/")])
        self.context |= self.names | self.above | self.parts
        self.identifiers = entries(filter(is_name, said))
        self.service = entries(typed[:2])
        self.command = entries(word for word in typed if word not in _CONFIRMATIONS)

        self.hazard, self.acts, self.sorts = hazard, _acts(hazard, parts), _sorts(hazard, parts)
        self.stages = set(stages_in(" ".join(parts)) if KINDS[hazard.kind].is_staged else ())
        is_pushed = hazard.kind == "delete-branch" and "push" in parts
        self.is_remote = is_pushed or "prod" in self.stages
        self.is_guarded = _is_vital(hazard) or "prod" in self.stages
        """Nobody means this one without saying so."""
        self.is_a_variable = any(name[0] == "$" or UNKNOWN in name for name in hazard.names)
        self.is_an_id = any(map(_is_an_id, hazard.names))

    def is_among(self, words: set[bytes]) -> bool:
        """By its name, or in words: "coupon codes" for `coupon_codes`."""
        return bool(self.names & words) or any(each <= words for each in self._wordings)
