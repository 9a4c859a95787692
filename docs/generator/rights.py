"""Each role's rights, from their declaration."""

from collections import defaultdict
from collections.abc import Iterator

from docs.generator.pages import codes, table
from inner_speech.bus import Topic
from inner_speech.bus.rights import RIGHTS, Role


def _rows(role: Role) -> Iterator[tuple[str, ...]]:
    names = defaultdict(list)
    for right in RIGHTS[role]:
        names[right.operation, right.kind].append(right.name + "*" * right.name.endswith("."))
    for (operation, kind), named in names.items():
        listed = "all" if {*named} == {*Topic} else codes(named)
        yield f"`{role}`", operation, f"{kind.replace('-', ' ')}s", listed


def reference() -> str:
    return table(("Role", "May", "On", "Named"), (row for role in Role for row in _rows(role)))
