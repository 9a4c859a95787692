"""What a model may answer. A reply is untrusted, and nothing of it is used until it has passed."""

import json
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Annotated, Any, Final, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from inner_speech.protocol.base import Confidence
from inner_speech.protocol.cues import RecommendedAction
from inner_speech.redaction import scrub

Fault = Literal["malformed", "invented-refs", "unsourced", "about-the-user"]

_REPLY_CHARACTERS: Final = 64_000
_REFS_ASKED: Final = 4
_ENTRIES_ASKED: Final = 3
_ENTRIES_READ: Final = 32
_NOTHING: Final = re.compile(
    r"\W*(?:(?:there is |i have )?nothing(?: \w+)?(?: to \w+)?|none|null|n/?a"
    r"|no (?:advice|changes?|comments?|lessons?|memory|message|notes?|suggestions?|whisper))?\W*",
    re.I,
)
_PERSON: Final = r"\b(?:user|customer|human|requester)s?"
_STATE: Final = (
    r"(?:frustrat|angry|anger|annoy|upset|anxi|impatien|confus|stress|worri|nervous|insecur|lonel"
    r"|depress|emotion|irritat|unhappy|afraid|scared|desperat|overwhelm|disappoint|distrust|lazy"
    r"|lying|dishonest|manipulat|paranoi|hostil|tired|bored|sad\b|panic|incompeten|inexperienc)"
)
_MIND: Final = (
    r"(?:mood|feelings?|motives?|motivations?|personality|psycholog|mental|state of mind"
    r"|frustration|anger|anxiety|impatience|confusion)"
)
_ABOUT_THE_USER: Final = re.compile(
    rf"{_PERSON} (?:\w+ ){{0,2}}(?:is|are|was|were|be|been|seems?|sounds?|appears?|looks?|gets?"
    rf"|got|grows?) (?:\w+ ){{0,3}}{_STATE}"
    rf"|{_PERSON}(?:['\u2019]s?)? (?:\w+ )?{_MIND}"
    rf"|{_PERSON} (?:\w+ ){{0,2}}(?:feels?|felt|fears?|resents?|secretly|deep down)\b"
    rf"|{_PERSON} (?:probably|likely|really|may|might|seems? to|appears? to) (?:want|think|believe)"
    rf"|{_STATE}\w* {_PERSON}\b(?! \w)"
    rf"|\b(?:dear|hello|hi|hey),? {_PERSON}\b|\b(?:note|message) (?:to|for) the {_PERSON}:"
    rf"|^\W*(?:to the )?{_PERSON}[,:] ",
    re.I,
)


class UnusableReply(Exception):
    def __init__(self, cause: Fault) -> None:
        super().__init__(cause)
        self.cause = cause


def _text(limit: int, asked: int) -> Any:
    """A text that is cut to `limit`. The schema asks for less, so that a reply ends in time."""

    def tidy(value: object) -> object:
        if not isinstance(value, str):
            return "" if value is None else value
        printable = "".join(c if c.isprintable() else " " for c in scrub(value)[: 4 * limit])
        # Again, since a secret may have been parted from its name by what is now a space.
        line = " ".join(scrub(printable).split())
        if _NOTHING.fullmatch(line):
            return ""
        return line if len(line) <= limit else line[: limit - 1].rsplit(" ", 1)[0] + "…"

    return Field(json_schema_extra={"maxLength": asked}), BeforeValidator(tidy)


Answer = Annotated[str, *_text(300, 200)]
Advice = Annotated[str, *_text(400, 300)]
Thought = Annotated[str, *_text(2_000, 500)]


class Reply(BaseModel):
    model_config = ConfigDict(extra="ignore", strict=True, defer_build=True)


class Observation(Reply):
    current_frame: Answer = ""
    outside_observation: Answer = ""
    blind_spot_candidate: Answer = ""
    reversal_signal: Answer = ""
    result: Literal["challenge", "frame-holds"]
    cue: Advice
    reentry_action: RecommendedAction
    confidence: Confidence = "low"
    source_refs: list[str]


class Suggestion(Reply):
    next_step: Advice
    source_refs: list[str] = Field(default_factory=list)


class AccountReply(Reply):
    """An entry for the monologue's account."""

    kind: Literal["goal", "remember", "thread", "lesson"]
    text: Answer
    source: str


def _sound_entries(value: object) -> list[AccountReply]:
    """One that is not costs only itself."""
    entries = []
    for given in value[:_ENTRIES_READ] if isinstance(value, list) else ():
        with suppress(ValidationError):
            entries.append(AccountReply.model_validate(given))
    return [entry for entry in entries if entry.text and not is_about_the_user(entry.text)]


def _texts(value: object) -> list[str]:
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


class Musing(Reply):
    reflection: Thought
    message_to_worker: Advice
    memory: Answer = ""
    keep: Annotated[list[AccountReply], BeforeValidator(_sound_entries)] = Field(
        default_factory=list
    )
    drop: Annotated[list[str], BeforeValidator(_texts)] = Field(default_factory=list)
    recommended_action: RecommendedAction = "continue"
    confidence: Confidence = "low"
    source_refs: list[str] = Field(default_factory=list)


R = TypeVar("R", bound=Reply)


def schema_of(reply: type[Reply], refs: Collection[str] | None = None) -> dict[str, Any]:
    """With `refs`, it also has the bounds that only some servers can enforce."""
    kept = ("type", "enum", "items", *["maxLength"] * (refs is not None))
    properties = {
        name: {key: value for key, value in field.items() if key in kept}
        for name, field in reply.model_json_schema()["properties"].items()
    }
    if "keep" in properties:
        properties["keep"]["items"] = schema_of(AccountReply, refs)
    if refs:
        cited = {"type": "string", "enum": list(refs)}
        bounds: dict[str, dict[str, Any]] = {
            "source_refs": {"items": cited, "minItems": 1, "maxItems": _REFS_ASKED},
            "source": cited,
            "keep": {"maxItems": _ENTRIES_ASKED},
            "drop": {"items": cited, "maxItems": _ENTRIES_ASKED},
        }
        properties = {name: field | bounds.get(name, {}) for name, field in properties.items()}
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def observation(text: str, refs: Collection[str]) -> Observation:
    """Raises `UnusableReply`."""
    reply = parse(Observation, text)
    reply.source_refs = _known(reply.source_refs, refs)
    frame = (
        reply.current_frame,
        reply.outside_observation,
        reply.blind_spot_candidate,
        reply.reversal_signal,
    )
    if not reply.cue or (reply.result == "challenge" and not all(frame)):
        raise UnusableReply("malformed")
    if not reply.source_refs:
        raise UnusableReply("unsourced")
    if any(map(is_about_the_user, (reply.cue, *frame))):
        raise UnusableReply("about-the-user")
    return reply


def musing(text: str, refs: Collection[str]) -> Musing:
    """Raises `UnusableReply`."""
    reply = parse(Musing, text)
    reply.source_refs = _known(reply.source_refs, refs)
    if reply.message_to_worker and not reply.source_refs:
        raise UnusableReply("unsourced")
    reply.keep = [entry for entry in reply.keep if entry.source in refs]
    # The advice follows from the reflection, so one such guess spoils all three.
    if any(map(is_about_the_user, (reply.reflection, reply.message_to_worker, reply.memory))):
        raise UnusableReply("about-the-user")
    return reply


def suggestion(text: str, refs: Collection[str]) -> Suggestion:
    """Raises `UnusableReply`. It needs no source of its own, since the rule's fact has one."""
    reply = parse(Suggestion, text)
    reply.source_refs = _known(reply.source_refs, refs)
    if is_about_the_user(reply.next_step):
        raise UnusableReply("about-the-user")
    return reply


def is_whole(text: str) -> bool:
    """Whether it got as far as the end of its JSON."""
    with suppress(UnusableReply):
        return parse(Reply, text) is not None
    return False


def is_about_the_user(text: str) -> bool:
    """Whether it addresses the user or guesses at the user's mind (§11.5), in English."""
    return _ABOUT_THE_USER.search(text) is not None


def parse(kind: type[R], text: str) -> R:
    """Raises `UnusableReply`."""
    # A server that enforces no schema lets a model think aloud, or wrap its JSON in Markdown.
    answer = text[-_REPLY_CHARACTERS:]
    if not answer.lstrip().startswith("{"):
        answer = answer.rpartition("</think>")[2]
    try:
        fields, _ = json.JSONDecoder(strict=False).raw_decode(answer, answer.index("{"))
        return kind.model_validate(fields)
    except (ValueError, ValidationError, RecursionError):
        raise UnusableReply("malformed") from None


def _known(cited: list[str], refs: Collection[str]) -> list[str]:
    if any(ref not in refs for ref in cited):
        raise UnusableReply("invented-refs")
    return list(dict.fromkeys(cited))
