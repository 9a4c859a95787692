"""The tool with which an agent notes what it assumes, saw or doubts, and the event of each call.

The tool itself does nothing. Whatever watches the agent sees the call, and knows its task.
"""

import re
from typing import Any, Final, Literal, get_args

from inner_speech.formats import content
from inner_speech.redaction import scrub

Kind = Literal["assumption", "evidence", "doubt", "conclusion"]
Status = Literal["confirmed", "disproven"]

SERVER: Final = "inner-speech"
"""Its name as an MCP server, which agents put before the tool's."""

_TOOL: Final = re.compile(r"(?:(?:mcp_+)?inner.speech[_./]+)?take_note")
_ITEMS: Final = {"assumption": "assumption", "evidence": "evidence", "doubt": "weak_signal"}
_NAME_CHARACTERS: Final = 64
_MOST_REFS: Final = 16


def take_note(
    kind: Kind,
    name: str,
    statement: str,
    status: Status | None = None,
    rests_on: list[str] | None = None,
) -> str:
    """Note something that your work depends on, so that you are reminded if it is left unchecked.

    This is optional. To update a note, give its kind and name again.

    Args:
        kind: An assumption is not checked yet, evidence is what you saw, a doubt is a hint that
            something may be wrong, and a conclusion is what you are about to rely on.
        name: Two or three words, such as schema-unchanged.
        statement: One sentence.
        status: Only once you have checked it.
        rests_on: Earlier notes, each as kind:name.
    """
    return f"Noted as {kind}:{_name(name)}."


def event_of(tool: str | None, args: Any) -> dict[str, Any] | None:
    """The `item` or `claim` that a call stands for. None for any other call, or a broken one."""
    if not (tool and tool.endswith("take_note") and _TOOL.fullmatch(tool)):
        return None
    args = content.fields(args)
    kind, statement, name = args.get("kind"), args.get("statement"), _name(args.get("name"))
    if kind not in get_args(Kind) or not (isinstance(statement, str) and name):
        return None
    cited = args.get("rests_on")
    refs = list(filter(None, map(_ref, cited[:_MOST_REFS]))) if isinstance(cited, list) else []
    if kind == "conclusion":
        # One that cites no note may rest on calls, so it must not be taken for a bare guess.
        sure = {"confidence": "high" if refs else "medium", "evidence_refs": refs or None}
        return {"type": "claim", "text": statement, **sure}
    status = args.get("status") if args.get("status") in get_args(Status) else None
    item = {"kind": _ITEMS[kind], "id": name, "statement": statement}
    return {"type": "item", **item, "status": status, "refs": refs or None}


def _name(given: Any) -> str:
    """It becomes an id, which nothing masks later."""
    return "-".join(scrub(content.name(given) or "").split())[:_NAME_CHARACTERS]


def _ref(given: Any) -> str | None:
    kind, _, name = (content.name(given) or "").partition(":")
    return f"{_ITEMS[kind]}:{_name(name)}" if kind in _ITEMS and _name(name) else None
