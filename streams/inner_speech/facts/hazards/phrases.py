"""How a pack says which commands it means.

A phrase is words. Each is a glob, or several joined by `|`.

    volume rm|prune    the first operands, in this order
    ... delete         up to five operands may come before this one
    -f|--force         an option, anywhere; `--prune=now` also wants that value
    ~*=test            any word at all, or a variable that is set before the command
"""

from fnmatch import fnmatchcase
from functools import cached_property
from itertools import pairwise
from typing import Final

from inner_speech.shell import ShellStep
from inner_speech.shell.argv import names, split
from inner_speech.shell.limits import MAX_PATH

_GAP: Final = "..."
_FURTHEST: Final = 6
_PASS_ON: Final = names("npm pnpm yarn bun")  # what follows `--` is a script's options
# After one of these, a word such as "delete" is a name or a topic, and no verb.
_OTHER_VERBS: Final = names(
    "describe list ls get show help cp view create update set add wait comment edit install search"
)


class Command:
    """A step, split as one entry would have it."""

    def __init__(self, step: ShellStep, argv: tuple[str, ...], valued: frozenset[str]) -> None:
        self.step, self._argv, self._valued = step, argv, valued
        self.options, self.operands = split(argv, valued)
        if "--" in self.options and step.name in _PASS_ON:
            self.options |= split(self.options["--"], start=0)[0]

    @cached_property
    def doubtful(self) -> set[str]:
        """The word after an option that we do not know may be its value."""
        pairs, valued = pairwise(self._argv), self._valued
        return {
            word
            for before, word in pairs
            if before[:1] == "-" and "=" not in before and before not in valued and before != "--"
        }


def _is(word: str, globs: tuple[str, ...]) -> bool:
    return word in globs or any("*" in g and fnmatchcase(word[:MAX_PATH], g) for g in globs)


class Phrase:
    def __init__(self, text: str) -> None:
        words = text.split()
        self.operands = [tuple(word.split("|")) for word in words if word[0] not in "-~"]
        self.options = [word.split("|") for word in words if word[0] == "-"]
        self.anywhere = [tuple(word[1:].split("|")) for word in words if word[0] == "~"]

    def rest(self, command: Command) -> list[str] | None:
        """The operands after the phrase, or None if the command does not fit it."""
        at, operands, gap, furthest = 0, command.operands, False, _FURTHEST
        for globs in self.operands:
            if globs[0] == _GAP:
                gap = True
                continue
            while at < len(operands) and (
                not _is(operands[at], globs) or (globs == ("*",) and _may_be_value(command, at))
            ):
                is_value = operands[at] in command.doubtful
                furthest += is_value  # However many options come first, the verb is as near.
                if not (gap or is_value) or operands[at] in _OTHER_VERBS or at >= furthest:
                    return None
                at += 1
            if at == len(operands):
                return None
            at, gap = at + 1, False
        if not all(any(_has(command, each) for each in options) for options in self.options):
            return None
        for globs in self.anywhere:
            words = (*command.step.prefix, *command.step.argv)
            if not any(_is(word.lower(), globs) for word in words):
                return None
        return operands[at:]


def _may_be_value(command: Command, at: int) -> bool:
    return command.operands[at] in command.doubtful and at + 2 < len(command.operands)


def _has(command: Command, option: str) -> bool:
    name, equals, value = option.partition("=")
    if "*" in name:
        return any(_is(given, (name,)) for given in command.options)
    given = command.options.get(name)
    return given is not None and (not equals or any(_is(each, (value,)) for each in given))


def first(phrases: tuple[Phrase, ...], command: Command) -> list[str] | None:
    for phrase in phrases:
        if (rest := phrase.rest(command)) is not None:
            return rest
    return None
