"""Reads the loosely shaped parts that all transcripts share. No shape makes these raise."""

import json
import re
from datetime import datetime
from typing import Any, Final

import xxhash

from inner_speech.redaction import scrub

TEXT_CHARACTERS: Final = 500_000
"""Longer text loses its middle, so that every converted event fits in a record."""

_SURROGATE: Final = re.compile("[\ud800-\udfff]")
_WHOLE_NUMBER: Final = re.compile(r"(-?[0-9]{1,20})(?:\.0)?")
_TEXT_PARTS: Final = {
    "text": "text",
    "input_text": "text",
    "output_text": "text",
    "refusal": "refusal",
}
_MEDIA_PARTS: Final = (
    *("image", "image_url", "input_image", "audio", "input_audio", "document", "input_file"),
)


def fields(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def entries(value: Any) -> list[dict[str, Any]]:
    """The objects of a list. A lone object counts as a list of one."""
    found = value if isinstance(value, list) else [value]
    return [entry for entry in found if isinstance(entry, dict)]


def name(*candidates: Any) -> str | None:
    """The first candidate that can serve as an id or a name."""
    for candidate in candidates:
        if isinstance(candidate, str | int) and not isinstance(candidate, bool) and candidate != "":
            return str(candidate)
    return None


def whole_number(value: Any) -> int | None:
    """Tables and loggers turn 2 into 2.0 or "2"."""
    found = _WHOLE_NUMBER.fullmatch(str(value)) if isinstance(value, int | float | str) else None
    return int(found[1]) if found else None


def parsed(value: Any) -> Any:
    """The object or array that a string holds as JSON; anything else as it is."""
    if isinstance(value, str) and value.lstrip()[:1] in ("{", "["):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            pass
    return value


def arguments(value: Any) -> Any:
    """A call's arguments. Models do write broken JSON, and then the text is what they asked for."""
    return None if value == "" else parsed(value)


def time(message: dict[str, Any]) -> Any:
    """No model's API puts a time on a message. Loggers add one, in any form, usable or not."""
    found = message.get("timestamp", message.get("created_at"))
    if isinstance(found, str):
        try:
            return datetime.fromisoformat(found).isoformat()
        except ValueError:
            return None
    return found if isinstance(found, int | float) and 1e9 < found < 1e13 else None


def words(content: Any) -> str:
    """What a message says, without its reasoning, media or calls."""
    if isinstance(content, str):
        return content
    parts = content if isinstance(content, list) else [content]
    return "\n".join(text for text in map(_part_text, parts) if text)


def output(content: Any) -> str | None:
    """A result as text. One that is only a picture is unknown, or all pictures would be equal."""
    if content is None or isinstance(content, str):
        return content
    if isinstance(content, list) and content and all(map(_is_part, content)):
        texts = [text for text in map(_part_text, content) if text is not None]
        media = [
            f"[{part['type']}, {len(str(part))} characters]"
            for part in content
            if part["type"] in _MEDIA_PARTS
        ]
        return "\n".join(texts + media) if texts else None
    return json.dumps(content, ensure_ascii=False)


def finished(event: dict[str, Any]) -> dict[str, Any]:
    """The event without its absent fields, overlong text or halves of surrogate pairs.

    Tools written in JavaScript leave such halves where they cut a string short.
    """
    kept = {key: _shortened(value) for key, value in event.items() if value is not None}
    mended, count = _SURROGATE.subn("\ufffd", json.dumps(kept, ensure_ascii=False))
    return json.loads(mended) if count else kept


def digest(value: Any) -> str:
    return xxhash.xxh3_64_hexdigest(json.dumps(value, sort_keys=True).encode())[:12]


def _is_part(part: Any) -> bool:
    return (
        isinstance(part, dict)
        and (_part_text(part) is not None or part.get("type") in _MEDIA_PARTS)
        and "type" in part
    )


def _part_text(part: Any) -> str | None:
    if isinstance(part, str):
        return part
    part = fields(part)
    key = _TEXT_PARTS.get(str(part.get("type", "text")))
    text = part.get(key, part.get("content")) if key else None
    return text if isinstance(text, str) else None


def _shortened(value: Any) -> Any:
    if not isinstance(value, str) or len(value) <= TEXT_CHARACTERS:
        return value
    # A part of a secret would no longer be known for one.
    if len(text := scrub(value)) <= TEXT_CHARACTERS:
        return text
    half = TEXT_CHARACTERS // 2
    return f"{text[:half]}\n[{len(value) - 2 * half} characters left out]\n{text[-half:]}"
