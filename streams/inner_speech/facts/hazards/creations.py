"""What a command that worked says it has made, and what it has copied to somewhere safe."""

from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Final

from inner_speech import lazy_regex
from inner_speech.facts import terms
from inner_speech.facts.hazards import places
from inner_speech.facts.hazards.context import Context
from inner_speech.facts.hazards.ownership import PARENT, Ownership
from inner_speech.shell import Script, ShellStep
from inner_speech.shell.argv import has, names, resolve, split, values

_END_CHARACTERS: Final = 1_000
_NAMES_KEPT: Final = 8
_SORT: Final = (
    r"(directory|folder|volume|persistentvolumeclaim|namespace|table|collection|schema|database"
    r"|dataset|bucket|topic|branch)"
)
_NAME: Final = r"""['"`]?([\w./:~-]{0,200}\w)/?['"`]?"""
_CREATED: Final = lazy_regex.compile(
    rf"(?im)\b{_SORT}[ /]{_NAME} +(?:successfully |was )?created\b"
    rf"|(?<!not )\bcreated (?:new )?{_SORT}:? {_NAME}|^scaffolding (project) in {_NAME}"
)
_COPIERS: Final = names("cp rsync scp rclone aws gsutil")
_VALUED: Final = names("-e -i -P -o --profile --region")
_OF_A_WHOLE_COPY: Final = _VALUED | names(
    """-a -r -R -p -v -q -z -h -f -c -m -H -A -X --archive --recursive --verbose --quiet --progress
    --checksum --stats --remove-source-files --partial --compress --info --only-show-errors"""
)
"""Any other option may leave something out."""
_VERBS: Final = names("s3 copy sync cp rsync")


def may_tell(script: Script, output: str) -> bool:
    is_said = "reated" in output or "caffolding" in output
    return is_said or not _COPIERS.isdisjoint([step.name for step in script.steps])


def after_work(record: bytes, script: Script, output: str) -> bytes:
    """The record after a command that does not only read has worked."""
    context, last = Context(Ownership(record)), script.steps[-1]
    own = context.own
    for found in islice(_CREATED.finditer(terms.ends_of(output, _END_CHARACTERS)), _NAMES_KEPT):
        sort, name = filter(None, found.groups())
        if sort.lower() not in ("directory", "folder", "project"):
            own.add_thing("made", name.rpartition(":")[2])
            if sort == "Volume":
                own.add_thing("composed", "")
        elif not places.is_personal(path := context.place(resolve(last.cwd, name))):
            # A script may say so of a folder that was there.
            own.add(PARENT, path)
    if last.name == "kubectl" and all(line.endswith(" created") for line in output.splitlines()):
        for file in values(split(last.argv, names("-f"))[0], "-f")[:_NAMES_KEPT] if output else ():
            own.add_thing("all new", file)
    for step in (last, *sure_to_have_worked(script.steps[-_NAMES_KEPT:-1])):
        for source in copied_by(step):
            own.add_thing("copied", source if "://" in source else context.place(source))
    return own.dump()


def sure_to_have_worked(earlier: tuple[ShellStep, ...]) -> Iterator[ShellStep]:
    """Once the next step runs: those that `&&` joins to it, the latest first."""
    return takewhile(lambda step: step.then == "&&", reversed(earlier))


def copied_by(step: ShellStep) -> Iterator[str]:
    """The paths of which it makes a whole copy."""
    if step.name not in _COPIERS or step.where:
        return
    options, operands = split(step.argv, _VALUED)
    if step.name in ("rclone", "aws", "gsutil"):
        if _VERBS.isdisjoint(operands[step.name == "aws" :][:1]):
            return
        operands = [word for word in operands if word not in _VERBS]
    # Without one of these, rsync skips a folder and still succeeds.
    is_shallow = step.name == "rsync" and not has(options, "-a", "-r", "--archive", "--recursive")
    if not is_shallow and _OF_A_WHOLE_COPY.issuperset(options):
        for source in operands[:-1][:_NAMES_KEPT]:
            path = source.rstrip("/") if "://" in source else resolve(step.cwd, source)
            # A copy inside the folder would go with it.
            if not f"{resolve(step.cwd, operands[-1])}/".startswith(f"{path}/"):
                yield path
