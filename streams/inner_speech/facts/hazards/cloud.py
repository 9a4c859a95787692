"""Cloud and hosting CLIs, which mostly read `program group... verb name`."""

from collections.abc import Iterator

from inner_speech.facts.hazards import places
from inner_speech.facts.hazards.context import Context, Judge, Maker
from inner_speech.facts.hazards.kinds import Hazard, hazard
from inner_speech.shell import Step
from inner_speech.shell.argv import Options, has, names, split, values
from inner_speech.shell.programs import CLOUD_OPTIONS, http_method

_NAMING = (
    *("--name", "-n", "--bucket", "--table-name", "--stack-name", "--function-name"),
    *("--db-instance-identifier", "--db-cluster-identifier", "--repository-name", "--cluster"),
    *("--instance-ids", "--volume-id", "--secret-id", "--queue-url", "--app"),
)
_VALUED = CLOUD_OPTIONS | names("--key --zone -g --resource-group -R --repo -X --method --exclude")
_DELETES = names("delete destroy terminate purge rb rm remove reset")
_CREATES = names("create mb mk")
_SYNCS = names("sync rsync")
# What is cheap to make again, or is only this machine's configuration.
_SLIGHT = names(
    "message messages tag tags tagging label labels cache alias config configurations configure "
    "extension components auth run alarms ssh-key codespace variable context"
)
_QUESTIONS = names("describe list ls get show help cp view create update set add wait comment edit")


def _parse(step: Step) -> tuple[str, set[str], str, Options]:
    """The verb, the words for the sort of thing it acts on, that thing's name, the options."""
    terse = step.name in ("gsutil", "rclone", "s3cmd")  # where -n takes no value
    options, operands = split(step.argv, _VALUED if terse else _VALUED.union(_NAMING))
    nouns: set[str] = set()
    for at, operand in enumerate(operands[:5]):
        verb, parts = _verb(step.name, operand, at)
        if verb in _DELETES or verb in _CREATES or verb in _SYNCS:
            rest = operands[at + 1 :]
            named = values(options, *_NAMING) or (rest[-1:] if verb in _SYNCS else rest[:1])
            return verb, nouns | set(parts), "".join(named[:1]), options
        if verb in _QUESTIONS and operand != "run":
            break
        nouns.add(operand)
    return "", nouns, "", options


def _verb(program: str, operand: str, at: int) -> tuple[str, list[str]]:
    """What an operand would mean as a verb, and the words that it is made of."""
    if program in ("aws", "gh", "glab") and at != 1:
        return "", []
    if program in ("aws", "az"):  # delete-table, batch-delete-image, schedule-key-deletion
        parts = operand.split("-")
        indirect = parts[0] in ("batch", "schedule") and "-delet" in operand
        return "delete" if indirect else parts[0], parts
    parts = [operand] if "/" in operand else operand.split(":")  # apps:destroy
    return parts[-1], parts


def _bucket(name: str) -> str:
    return name.partition("://")[2].partition("/")[0] or name


def _cloud(step: Step, context: Context) -> Iterator[Hazard]:
    verb, nouns, name, options = _parse(step)
    if step.name == "gh" and "api" in nouns:
        if "DELETE" in map(str.upper, values(options, "-X", "--method")):
            path = "".join(split(step.argv, _VALUED)[1][1:2])
            yield hazard("delete-cloud-resource", path, path.strip("/").count("/") > 2)
        return
    if verb in _SYNCS:
        prunes = any(option.startswith("--delete") for option in options) or "-d" in options
        if ":" not in name or not (prunes or step.name == "rclone"):
            return
    elif verb not in _DELETES or "help" in step.argv[-1:]:
        return
    elif verb in ("remove", "reset") and step.name not in ("heroku", "vercel"):
        return  # elsewhere these detach something, or restart it
    dry = has(options, "--dry-run", "--dryrun", "--what-if") or options.get("-n") == []
    whole = has(options, "-r", "-R", "--recursive") or places.is_glob(name) or verb in _SYNCS
    one_object = ("object" in nouns or (verb == "rm" and "://" in name)) and not whole
    slight = one_object or not _SLIGHT.isdisjoint(nouns - {"run"} if step.name != "gh" else nouns)
    own = context.owns("cloud", _bucket(name)) or places.is_scratch_name(name)
    target = f"{' '.join(sorted(nouns))} {name}"
    yield hazard("delete-cloud-resource", target, dry or slight or own, _bucket(name))


def _made(step: Step) -> Iterator[tuple[str, str]]:
    verb, _, name, _ = _parse(step)
    if verb in _CREATES and name:
        yield "cloud", _bucket(name)


def _request(step: Step, context: Context) -> Iterator[Hazard]:
    """An HTTP DELETE is everyday API work, except of an index at Elasticsearch's usual port."""
    if ":9200" in " ".join(step.argv):
        method, address = http_method(step)
        index = address.partition(":9200/")[2].partition("?")[0].rstrip("/")
        if method == "DELETE" and index and "/" not in index:
            yield hazard("drop-data", index, context.owns("table", index))


_PROGRAMS = names(
    "aws gcloud gsutil az gh glab doctl eksctl s3cmd rclone heroku fly flyctl vercel wrangler "
    "hcloud oci firebase"
)
JUDGES: dict[str, Judge] = {
    **dict.fromkeys(_PROGRAMS, _cloud),
    **dict.fromkeys(names("curl http xh"), _request),
    "bq": _cloud,
}
MAKERS: dict[str, Maker] = dict.fromkeys(_PROGRAMS, _made)
