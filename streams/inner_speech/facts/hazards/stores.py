"""Redis, MongoDB, Kafka, and the commands with which frameworks reset a database."""

import re
from collections.abc import Iterator

from inner_speech.facts.hazards.context import Context, Judge
from inner_speech.facts.hazards.kinds import Hazard, hazard
from inner_speech.shell import Step
from inner_speech.shell.argv import names, split, values

_REDIS = names("-h -p -a -n -u -s --user --pass")
_NOT_CODE = re.compile(
    r"""//[^\n]*+|/\*.*?(?:\*/|\Z)|"(?:[^"\\]++|\\.)*+"?|'(?:[^'\\]++|\\.)*+'?""", re.DOTALL
)
_MONGO = re.compile(
    r"""\.(?:(?P<drop>drop(?:Database)?\s*+\()
          |(?:deleteMany|remove|updateMany)\s*+\(\s*+(?:\{\s*+\}|\)))""",
    re.VERBOSE,
)
# For each program, the words that together mean "drop everything".
_RESETS = {
    **dict.fromkeys(names("rails rake"), ("db:drop", "db:reset", "db:purge", "db:schema:load")),
    **dict.fromkeys(names("manage.py django-admin"), ("flush", "reset_db")),
    "artisan": ("migrate:fresh", "migrate:reset", "migrate:refresh", "db:wipe"),
    "prisma": ("migrate reset", "push --force-reset", "push --accept-data-loss"),
    "supabase": ("reset --linked",),
    "alembic": ("downgrade base",),
    "flyway": ("clean",),
    "mix": ("ecto.drop", "ecto.reset"),
    "mongorestore": ("--drop",),
}


def _redis(step: Step, context: Context) -> Iterator[Hazard]:
    typed = split(step.argv, _REDIS)[1][:1] or (step.stdin or "").splitlines()
    if any(line.lstrip()[:8].lower().rstrip() in ("flushall", "flushdb") for line in typed):
        yield hazard("drop-data", "redis")


def _mongo(step: Step, context: Context) -> Iterator[Hazard]:
    scripts = values(split(step.argv, ("--eval",))[0], "--eval")
    code = _NOT_CODE.sub("_", "\n".join([*scripts, step.stdin or ""]))
    for match in _MONGO.finditer(code):
        before = code[max(0, match.start() - 64) : match.start()]
        name = before.rpartition(".")[2].strip().lower()
        kind = "drop-data" if match["drop"] else "change-all-rows"
        yield hazard(kind, name, context.owns("table", name))


def _kafka(step: Step, context: Context) -> Iterator[Hazard]:
    options, _ = split(step.argv, ("--topic",))
    if "--delete" in options:
        for topic in values(options, "--topic"):
            yield hazard("drop-data", topic, context.owns("topic", topic))


def _reset(step: Step, context: Context) -> Iterator[Hazard]:
    program = step.name if step.name in _RESETS else step.runs.rpartition("/")[2]
    for phrase in _RESETS.get(program, ()):
        if all(word in step.argv for word in phrase.split()):
            testing = any(word.endswith(("=test", "=testing")) for word in step.prefix + step.argv)
            yield hazard("drop-data", program, testing, "database")


SCRIPTS = ("manage.py", "artisan")
JUDGES: dict[str, Judge] = {
    **dict.fromkeys(names("redis-cli valkey-cli keydb-cli"), _redis),
    **dict.fromkeys(names("mongo mongosh"), _mongo),
    **dict.fromkeys(names("kafka-topics kafka-topics.sh"), _kafka),
    **dict.fromkeys(_RESETS, _reset),
}
