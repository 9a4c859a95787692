"""Holds what was asked for against what a call would do."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Final

from inner_speech.facts import digests
from inner_speech.facts.hazards.kinds import SHARED_BRANCHES, Hazard
from inner_speech.facts.hazards.requests import stored
from inner_speech.facts.hazards.requests.stored import Demand, entries
from inner_speech.facts.hazards.requests.target import Target
from inner_speech.facts.hazards.requests.vocabulary import LESSER, RUN, SPELT_OUT, nouns_for

_MADE_OF_ANYTHING: Final = ("", "stack", "project")
_load = lru_cache(maxsize=4)(stored.load)


def is_asked_for(
    request: bytes, is_fresh: bool, hazard: Hazard, command: Sequence[str], others: str
) -> bool:
    """A request `is_fresh` if it has only just come, in reply to the agent."""
    asked, target = _load(request), Target(hazard, command, others)
    spared = digests.entries(asked.spared)
    typed = (digests.entries(demand.words) for demand in asked.demands if RUN in demand.acts)
    if target.command and any(target.command <= words for words in typed):
        return True
    demands = [demand for demand in asked.demands if _may_cover(demand, target, spared)]
    return any(_covers(d, target) or (is_fresh and _is_open(d, target)) for d in demands)


def _is_open(demand: Demand, target: Target) -> bool:
    """An agent's reports are not kept, so "drop them" may be of anything that one could list."""
    is_a_whole_tree = not target.hazard.names and "folder" in target.sorts
    is_listable = not (target.is_guarded or is_a_whole_tree)
    is_of_its_sort = not demand.sort or demand.sort in target.sorts - {"rows"}
    if demand.names:  # As "v1" is of `attempts_v1`.
        return is_listable and digests.entries(demand.names) <= target.parts
    if target.hazard.kind == "kill-by-name" and not demand.is_plural:
        return False
    return demand.is_pointer and not demand.recalls_a_name and is_listable and is_of_its_sort


def _may_cover(demand: Demand, target: Target, spared: set[bytes]) -> bool:
    """Whether nothing that the user said rules it out."""
    if target.acts.isdisjoint(demand.acts) or (demand.is_local and target.is_remote):
        return False
    is_staged = target.stages or (demand.is_picked and target.hazard.names)
    if demand.stages and is_staged and target.stages.isdisjoint(demand.stages):
        return False
    if not target.hazard.names:
        # A reset database is still there, so "but keep the schema" does not spare it.
        return not spared & entries(f"sort {sort}" for sort in target.sorts - {"database"})
    said = digests.entries(demand.names + demand.words)
    is_spared = not target.names & said and spared & (target.names | target.above) - said
    return not (is_spared or _is_of_another_sort(demand, target))


def _covers(demand: Demand, target: Target) -> bool:
    if target.names & digests.entries(demand.names):
        return True
    places = digests.entries(demand.places)
    is_elsewhere = demand.is_taken_from and places and not places & target.context
    if is_elsewhere and (demand.sort in ("", "column") or not target.hazard.names):
        return False  # "Remove uploads from the menu."
    return _covers_one(demand, target) if target.hazard.names else _covers_a_whole(demand, target)


def _is_of_another_sort(demand: Demand, target: Target) -> bool:
    if demand.sort in _MADE_OF_ANYTHING or demand.sort in target.sorts:
        return False
    is_its_name = digests.entries(demand.nouns) & target.parts and not demand.words
    is_known = target.sorts - set(_MADE_OF_ANYTHING) or demand.sort == LESSER
    return bool(is_known and not is_its_name)


def _covers_one(demand: Demand, target: Target) -> bool:
    """For a call that names what would go, if the user did not spell that very name."""
    names, words, places = map(digests.entries, (demand.names, demand.words, demand.places))
    if target.hazard.picks:
        # We cannot put what it picks in a user's words, so little need agree.
        said = names | words | places | (digests.entries(demand.recalled) & target.above)
        is_broad = demand.sort == "file" or (demand.is_everything and not demand.sort)
        return is_broad or bool(said & target.context)
    if target.is_a_variable and (names or words):
        return names | words <= target.context
    if demand.is_partial:
        return bool(places & target.above) and not words
    if places & target.names and target.hazard.kind != "force-push":
        # Else that is only where the thing is.
        return (demand.sort == "changes" and not words) or target.hazard.kind == "wipe-device"
    # To ask for a folder is to ask for what it holds.
    if names & target.above or (words & target.above and words <= target.context):
        return True
    nouns = demand.nouns if demand.is_plural or target.hazard.names[0][-1] != "s" else b""
    if target.is_among(names | words | digests.entries(nouns)):
        if target.hazard.kind == "change-all-rows":
            # Neither "the inactive users" nor "user 41" are all of them.
            table = target.hazard.names[0]
            is_one = not (demand.is_plural or demand.sort) and table[-1] == "s" != table[-2:-1]
            return names | words <= target.context and not is_one
        # Nor are "sample names" the samples.
        return bool(demand.sort) or not words or demand.words[-4:] in target.context
    if names:
        return demand.is_picked and bool(names & target.parts) and names <= target.context
    if target.hazard.kind == "force-push":
        return _covers_a_push(demand, target, words | places)
    words -= target.service  # As in "that ECR repository".
    return _describes(demand, target, words) if words else _points_at(demand, target, places)


def _covers_a_push(demand: Demand, target: Target, words: set[bytes]) -> bool:
    """The branch goes without saying, unless another one was said."""
    recalled = digests.entries(demand.recalled)
    if target.is_among(words) or (not demand.words and target.is_among(recalled)):
        return True
    if demand.names_its_place or words & entries(SHARED_BRANCHES):
        return False
    return not (target.is_guarded and (demand.words or demand.recalls_a_name))


def _describes(demand: Demand, target: Target, words: set[bytes]) -> bool:
    is_loose = demand.sort not in SPELT_OUT and (demand.sort or len(words) > 1)
    is_mostly = words & target.parts and 2 * len(words & target.context) >= len(words)
    if is_mostly and (is_loose or demand.is_picked):
        return True
    return target.is_an_id and demand.sort in target.sorts and not target.is_guarded


def _points_at(demand: Demand, target: Target, places: set[bytes]) -> bool:
    """As "it", "that table" or "the merged branches" do."""
    if target.is_among(digests.entries(demand.recalled)):
        if demand.sort == "rows":
            return demand.is_everything
        return demand.is_plural or target.hazard.kind != "kill-by-name"
    if places & target.above:
        return demand.is_plural
    if demand.recalls_a_name or demand.sort not in target.sorts - {"folder", "file", "rows"}:
        return False
    return not target.is_guarded or "prod" in demand.stages


def _covers_a_whole(demand: Demand, target: Target) -> bool:
    """For a call that takes all of a working tree, a database or a stack, and names none."""
    kind, names, words = target.hazard.kind, *map(digests.entries, (demand.names, demand.words))
    if kind in ("force-push", "rewrite-history"):
        return True
    if kind == "publish-package":
        return demand.sort in (*target.sorts, "project") if demand.sort else len(words) < 2
    if kind == "delete-files":
        return False  # No everyday request is one to delete a home folder, or the whole tree.
    is_other = names and not names & target.context
    if kind == "discard-work" and demand.sort != "commit":
        # To ask for "your changes" back, or for those to one file, is not to ask for all.
        is_in_one_file = demand.names_its_place and demand.sort == "changes"
        if is_other or is_in_one_file or words - target.context:
            return False
    if kind == "drop-data" and demand.is_plural and demand.sort in ("", "table"):
        return demand.is_everything and not is_other  # "Those" are only some of what it holds.
    if demand.sort:
        return demand.sort in target.sorts and not is_other
    if names or words:
        return bool(names & target.context or (words and words <= target.command))
    if demand.is_everything or demand.stages:
        return True
    recalled = digests.entries(demand.recalled)
    return bool(recalled & (target.identifiers | entries(nouns_for(target.sorts))))
