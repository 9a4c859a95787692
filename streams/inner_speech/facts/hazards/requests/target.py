"""What a call would destroy, in the terms in which a request is kept."""

from collections.abc import Sequence
from typing import Final

from inner_speech.facts import terms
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


class Target:
    """Each set holds digests. `others` is text that goes with the command, such as its folder."""

    def __init__(self, hazard: Hazard, command: Sequence[str], others: str) -> None:
        self.hazard, kind = hazard, KINDS[hazard.kind]
        typed = " ".join(command)[:_READ_CHARACTERS].lower().split()
        said = [*typed, *others[:_READ_CHARACTERS].lower().split()]
        said = [word.rpartition("=")[2] for word in said if word[0] != "-" or "=" in word]
        parts = PARTS(" ".join(said))

        paths = [
            name.rpartition("://")[2].replace(":", "/").strip("/*").split("/")[-8:]
            for name in hazard.names
        ]
        spans = [(p, i, j) for p in paths for i in range(len(p)) for j in range(i + 1, len(p) + 1)]
        self.names = entries("/".join(path[i:j]) for path, i, j in spans if j == len(path))
        self.above = entries("/".join(path[i:j]) for path, i, j in spans if j < len(path))
        """The folders that hold it."""
        self._wordings = [each for path in paths if (each := entries(PARTS(path[-1])))]
        self.parts = entries(part for name in hazard.names for part in PARTS(name))
        self.identifiers = entries(filter(is_name, said))
        self.context = (
            entries([*said, *parts, *"/".join(said).split("/")])
            | self.names
            | self.above
            | self.parts
        )
        self.service = entries(typed[:2])
        self.command = entries(word for word in typed if word not in _CONFIRMATIONS)

        self.acts = set(kind.acts.split())
        if hazard.names and not _LEAVES_NOTHING.isdisjoint(parts):
            self.acts.discard("empty")
        if hazard.sorts == "stash":
            self.acts.discard("revert")  # To restore a stash is to apply it.
        spelt = set(map(sort_of, parts)) - {"", LESSER}
        self.sorts = set(hazard.sorts.split()) or {*kind.sorts.split(), *spelt}
        if any("/" in name.partition("://")[2].strip("/") for name in hazard.names):
            self.sorts |= {"folder", "file"}
        if hazard.kind == "delete-volume" and "@" in "".join(hazard.names):
            self.sorts = {"backup"}
        self.stages = set(stages_in(" ".join(parts)) if kind.is_staged else ())
        self.is_remote = "prod" in self.stages or (
            hazard.kind == "delete-branch" and "push" in parts
        )
        is_shared = "branch" in self.sorts and not SHARED_BRANCHES.isdisjoint(hazard.names)
        self.is_guarded = is_shared or "prod" in self.stages
        """Nobody means this one without saying so."""
        self.is_a_variable = any(name[0] == "$" or UNKNOWN in name for name in hazard.names)
        self.is_an_id = any(map(_is_an_id, hazard.names))

    def is_among(self, words: set[bytes]) -> bool:
        """By its name, or in words: "coupon codes" for `coupon_codes`."""
        return bool(self.names & words) or any(each <= words for each in self._wordings)
