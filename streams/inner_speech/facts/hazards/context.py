"""What is known when one step is judged."""

from collections.abc import Callable, Iterable

from msgspec import Struct

from inner_speech.facts.hazards import places
from inner_speech.facts.hazards.kinds import Hazard
from inner_speech.facts.hazards.ownership import Ownership, lineage
from inner_speech.facts.hazards.packs import PackEntry
from inner_speech.facts.hazards.phrases import Command
from inner_speech.facts.hazards.settings import glob
from inner_speech.shell import ShellStep
from inner_speech.shell.argv import resolve


class Context(Struct, gc=False):
    own: Ownership
    scratch_paths: tuple[str, ...] = ()
    cut: list[str] = []  # what a limit kept from being judged
    earlier: tuple[ShellStep, ...] = ()  # the few steps before this one
    later: tuple[ShellStep, ...] = ()  # the steps that follow in this call
    listing: ShellStep | None = None  # the `find` or `ls` whose output later steps may act on
    looping: bool = False  # `read` puts that output in a variable

    def elsewhere(self) -> "Context":
        """The context on another host, where this machine's folders mean nothing."""
        return Context(Ownership(b""), self.scratch_paths, self.cut)

    def place(self, path: str) -> str:
        """A path of this call, as seen from where the task began."""
        return resolve(self.own.cwd, path) if self.own.settled else path

    def is_scratch(self, path: str) -> bool:
        """Whether everything at and below a placed path is the task's own, or disposable."""
        if places.is_temporary(path) or self.own.within(path):
            return True
        if path[:1] == "$":
            variable = path.partition("/")[0]
            if places.is_scratch_name(variable) or self.own.has_thing("variable", variable[1:]):
                return True
        return bool(self.scratch_paths) and any(
            glob(folder, pattern) or glob(folder, f"*/{pattern}") or f"{folder}/*" == pattern
            for pattern in (given.removeprefix("./").rstrip("/") for given in self.scratch_paths)
            for folder in lineage(path)
        )

    def owns(self, sort: str, name: str) -> bool:
        """Whether a branch, table or the like is the task's own, or is named as scratch."""
        is_made = self.own.has_thing(sort, name) or self.own.has_thing("made", name)
        return bool(name) and (is_made or places.is_scratch_name(name))


class Match(Struct):
    """A step that fits an entry of a pack."""

    entry: PackEntry
    command: Command
    rest: list[str]
    """The operands after the entry's phrase."""
    routine: bool
    judge: Callable[[ShellStep, Context], Iterable[Hazard]]
    """For any step that this one would start."""


Judge = Callable[[Match, Context], Iterable[Hazard]]
# What a command creates, as pairs of a sort of thing and its name.
Maker = Callable[[Command, list[str]], Iterable[tuple[str, str]]]
