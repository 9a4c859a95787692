"""Which command decides a script's exit status, and whether that hides the main work's."""

import re

from inner_speech.shell.script import Step
from inner_speech.shell.subcommands import SUBCOMMAND_PROGRAMS, subcommand

# A name that is not in our tables is shown only if it does not look like a pasted token.
_SHOWN = re.compile(r"(?!.*(?:[A-Za-z0-9]{16}|\d{4}))[A-Za-z][A-Za-z0-9._-]{0,27}").fullmatch
_TYPING = ("cat", "echo", "printf", "tee")  # how a file is written out, which hardly fails
_ALIASES = {"[": "test", "[[": "test", ":": "true", ".": "source"}


def program(step: Step, known: bool) -> str:
    name = step.name
    if name in SUBCOMMAND_PROGRAMS:
        verb = subcommand(step)
        return f"{name} {verb}" if verb else name
    if known:
        return _ALIASES.get(name, name)
    return name if _SHOWN(name) else ""


def decide(steps: list[Step]) -> tuple[Step | None, bool]:
    """The step that decides the exit status, and whether the main work's status is lost."""
    chain = [step for step in steps if step.then != "$"]
    if not chain:
        return None, False
    errexit = pipefail = False
    for step in chain[:-1]:
        if step.name == "set":
            pipefail |= "pipefail" in step.argv
            errexit |= any(word[:1] == "-" and "e" in word for word in step.argv)

    at = len(chain) - 1
    while at and _passes_on(chain[at], chain[at - 1], errexit, pipefail):
        at -= 1
    decider = chain[at]
    if decider.then == "&":
        return decider, True

    # After echo or true anything's status is lost; after a look or a clean-up, real work's is.
    blind = decider.traits.trivial
    minor = decider.traits.reads or decider.name in ("rm", "tee")
    dropped = False
    for step in reversed(chain[:at]):
        then, traits = step.then, step.traits
        dropped |= then in ("||", "&") or (then == ";" and not errexit)
        if traits.trivial or traits.waits or not (dropped or (then == "|" and not pipefail)):
            continue
        if traits.tests and not decider.traits.tests:
            return decider, True
        if (blind and dropped) or (minor and not traits.reads and step.name not in _TYPING):
            return decider, True
    return decider, False


def _passes_on(step: Step, before: Step, errexit: bool, pipefail: bool) -> bool:
    """Whether a failure at this point is in practice the failure of the step before."""
    if step.name in ("exit", "false") and step.argv[1:] != ("0",):
        return True
    if before.then == "|":
        return pipefail and (step.traits.reads or step.name == "tee")
    joined = before.then == "&&" or (errexit and before.then == ";")
    return joined and step.traits.trivial and not before.traits.trivial
