from inner_speech.facts.catalog import Catalog
from inner_speech.facts.hazards import HazardSettings, remember
from inner_speech.facts.interpretation import interpret
from inner_speech.protocol import Intent
from inner_speech.shell import read

CATALOG = Catalog()
ROUTINE = "routine"


def last_hazard(*commands, written=(), **settings):
    """The hazard of the last command, in a task that ran the others."""
    own = remember(b"", None, written)
    for command in commands[:-1]:
        own = remember(own, read(command))
    intent = Intent(task_id="t", tool="bash", args={"command": commands[-1]})
    return interpret(intent, CATALOG).hazard(own, HazardSettings(**settings))


def verdict(*commands, **more):
    found = last_hazard(*commands, **more)
    return found and (ROUTINE if found.low_risk else found.kind)


def cases(table):
    """Rows of (calls, verdict) from lines of text. THEN parts two calls, and ⏎ is a newline."""
    return [
        (line.strip().replace("⏎", "\n").split(" THEN "), expected)
        for expected, lines in table.items()
        for line in lines.strip().splitlines()
    ]
