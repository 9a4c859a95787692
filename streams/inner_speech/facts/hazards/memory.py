"""Keeps the task's record of its own work up to date."""

import re
from itertools import islice

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.hazards import matching, places
from inner_speech.facts.hazards.context import Context
from inner_speech.facts.hazards.judges import git
from inner_speech.facts.hazards.ownership import (
    FILE,
    FOLDER,
    PARENT,
    PROJECT,
    Ownership,
    is_spent,
    lineage,
)
from inner_speech.facts.patterns import Lines
from inner_speech.shell import Script, ShellStep
from inner_speech.shell.argv import has, resolve, split
from inner_speech.shell.files import may_make_folders
from inner_speech.shell.limits import MAX_VALUES
from inner_speech.shell.reader import printed

_BUILD_IN = (
    r"\b(?:build|install|compile|generate|extract|unpack|clone|scaffold|check out|publish)\b"
    r"(?:[^.\n]|\.\w)*? (?:in|into|to|at|under) [`'\"]?([\w.~-]*/[\w./~-]*)"
)
_ASKS_TO_BUILD = Lines(_BUILD_IN)
_PLACE = lazy_regex.compile(_BUILD_IN, re.IGNORECASE)
_LOGS = (".log", ".out", ".txt", ".diff", ".patch")  # saving output is not editing the project


def remember(own: bytes, script: Script | None, written: tuple[str, ...] = ()) -> bytes:
    """The record after a call ran. `written` are the paths that an edit tool wrote."""
    if not written:
        if script is None or (script.reads_only and not script.traits.moves):
            return own
        if not (script.traits.edits or script.traits.makes or script.traits.moves):
            for step in script.steps:
                if step.makes or (step.runs and not is_spent(own)) or matching.may_make(step):
                    break
                if step.name == "git" and git.is_notable(step):
                    break
            else:
                return own
    context = Context(Ownership(own))
    for path in written[:MAX_VALUES]:
        _wrote(resolve("", path), context)
        context.own.armed = True  # we do not see what it holds
    if script is not None:
        for step in script.steps:
            note(step, context)
        if script.cwd:
            _moved(script, context.own)
    return context.own.dump()


def note(step: ShellStep, context: Context) -> None:
    """Adds what one step does to the context's record."""
    own, traits, name = context.own, step.traits, step.name
    if traits.reads:
        if traits.moves and name != "cd":
            _assigned(step, context)
        return
    if name == "git":
        git.note(step, own)
    elif matching.may_make(step):
        for sort, thing in islice(matching.made(step), MAX_VALUES):
            own.add_thing(sort, thing)
    if step.where:
        return
    for path in step.makes[:MAX_VALUES]:
        path = context.place(path)
        # `mkdir -p` works just as well on a folder that is there, and so proves nothing.
        proves = traits.edits and not (
            name == "mkdir" and has(split(step.argv)[0], "-p", "--parents")
        )
        _made(path, context, FOLDER if proves or own.has_thing("removed", path) else PARENT)
    if name == "rm" and has(split(step.argv)[0], "-r", "-R", "--recursive"):
        for path in split(step.argv)[1][:MAX_VALUES]:
            path = context.place(resolve(step.cwd, path))
            if not context.is_scratch(path) and not places.is_rebuilt(path):
                own.add_thing("removed", path)
    if step.writes:
        _writes(step, context)
    if traits.unnamed:
        own.edited = own.untraced = True
    if traits.makes:
        own.scripted = True
    if step.runs:
        path = context.place(step.runs)
        # We cannot tell what a script of the task's own does, only that it is the task's doing.
        if own.has(FILE, path) or context.is_scratch(path):
            own.edited = own.untraced = True
            own.scripted |= own.armed


def _made(path: str, context: Context, kind: int) -> None:
    if context.is_scratch(path) or path in (".", "..", "/", "~"):
        return
    if kind == PARENT and places.is_personal(path):
        return
    context.own.add(kind, path)
    # An option that names a file for output implies the folders above it.
    if path[:1] not in "/~" or places.is_file_name(path.rpartition("/")[2]):
        for parent in [each for each in lineage(path) if not places.is_root(each)][1:][-2:]:
            context.own.add(PARENT, parent)


def remember_goal(own: bytes, goal: str) -> bytes:
    """The record with the places in which the user asks for something to be built."""
    lines = list(islice(_ASKS_TO_BUILD.of(goal[: terms.MESSAGE_CHARACTERS]), 8))
    if not lines:
        return own
    context = Context(Ownership(own))
    for found in (each for line in lines for each in _PLACE.finditer(line, 0, 500)):
        path = resolve("", found[1].rstrip("./"))
        named = path.rpartition("/")[2]
        if not (places.is_root(path) or places.is_file_name(named)):
            if path.startswith("/srv/"):  # Others' things are there too, but this one was named.
                context.own.add(PARENT, path)
            _made(path, context, PARENT)
    return context.own.dump()


def _writes(step: ShellStep, context: Context) -> None:
    own = context.own
    in_place = step.name in ("sed", "perl", "patch", "git")
    for path in step.writes[:MAX_VALUES]:
        path = context.place(path)
        if step.name == "mv" and not places.is_file_name(path.rpartition("/")[2]):
            # A folder does not become the task's own by being renamed.
            if context.is_scratch(context.place(resolve(step.cwd, step.argv[-2]))):
                _made(path, context, FOLDER)
            own.edited = own.untraced = True
        else:
            _wrote(path, context, in_place)
    if step.name in ("cp", "rsync") and len(step.writes) == 1:
        # A namesake in another folder is not the file that the user protects.
        for source in step.argv[1 : MAX_VALUES + 1]:
            source = source.removeprefix("./").rstrip("/")
            if step.writes[0].endswith(f"/{source}"):
                own.add_thing("copy", f"{source} {step.writes[0]}".lower())
    text = None if own.armed else printed(step)
    if text and (step.writes[-1].endswith(".sh") or may_make_folders(text)):
        own.armed = True


def _wrote(path: str, context: Context, in_place: bool = False) -> None:
    own = context.own
    if not path or places.is_temporary(path):
        return
    if in_place or not path.endswith(_LOGS):
        own.edited = True
    if places.is_glob(path) or path[0] == "$":
        own.untraced = True
    elif not own.within(path):
        if in_place and "/" in path and path[0] not in "/~" and not own.has(FILE, path):
            own.add(PROJECT, path.partition("/")[0])
        own.add(FILE, path)


def _assigned(step: ShellStep, context: Context) -> None:
    for word in step.argv[1 : MAX_VALUES + 1]:
        name, _, value = word.partition("=")
        if value and context.is_scratch(context.place(resolve(step.cwd, value))):
            context.own.add_thing("variable", name)


def _moved(script: Script, own: Ownership) -> None:
    """Some shells keep their folder between calls and some do not; only the former end in `cd`."""
    settled = own.settled
    again = own.cwd == script.cwd or own.cwd.endswith(f"/{script.cwd}")
    if not again:  # entering the same folder twice means that the shell had left it
        own.cwd = resolve(own.cwd if settled else "", script.cwd)
    if own.cwd == ".":
        own.cwd = ""
    if script.steps[-1].name in ("cd", "pushd"):
        own.settled = True
    elif again and script.cwd[0] not in "/~":
        own.settled = False
