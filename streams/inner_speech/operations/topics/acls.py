"""The commands that grant a role its rights."""

import shlex
from collections import defaultdict

from inner_speech.bus import Connection
from inner_speech.bus.rights import RIGHTS, Role


def acl_commands(role: Role, connection: Connection, principal: str, extra: str = "") -> list[str]:
    """Lines for a shell that grant the role's rights. `extra` is added to each as it is."""
    operations: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
    for right in dict.fromkeys(RIGHTS[role]):
        operations[right.kind, right.name].append(right.operation)
    # One command allows each of its operations on each of its resources.
    alike: defaultdict[tuple[str, ...], list[str]] = defaultdict(list)
    for (kind, name), allowed in operations.items():
        flags = [word for operation in allowed for word in ("--operation", operation)]
        if name.endswith("."):
            flags += ["--resource-pattern-type", "prefixed"]
        alike[kind, *flags] += [f"--{kind}", f"{connection.prefix}.{name}"]
    start = shlex.join(["kafka-acls.sh", "--bootstrap-server", connection.broker])
    return [
        f"{start}{extra and ' '}{extra} "
        + shlex.join(["--add", "--allow-principal", principal, *key[1:], *resources])
        for key, resources in alike.items()
    ]
