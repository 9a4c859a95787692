"""Walks a record, and redacts its free text and its arguments.

Invariants:
- The result depends only on the record, the settings and the key.
- Redacting twice is redacting once: a text is redacted until a pass changes nothing.
- Ids, refs, tool names and enum fields are never touched, nor is the record that was given.
- `model`, `release` and `user_id` join tasks, so what stands in for one is the same in every task.
"""

import json
import os
import re
from collections import deque
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cache, lru_cache, partial
from hashlib import blake2b
from typing import Any, Final, Self, TypeVar, get_args, get_origin

from pydantic_core import to_jsonable_python

from inner_speech.protocol import BadRecord
from inner_speech.protocol.base import Record, TaskRecord, Texts
from inner_speech.redaction import (
    arguments,
    avro,
    escapes,
    masks,
    names,
    settings,
    user_key,
    values,
)
from inner_speech.redaction.detectors import credentials, words
from inner_speech.redaction.detectors.personal import KINDS
from inner_speech.redaction.names import Secrecy
from inner_speech.redaction.scanning import OperatorDetector, Scanner
from inner_speech.redaction.settings import RedactionError

T = TypeVar("T", bound=TaskRecord)
R = TypeVar("R", bound=Record)

TRIM_BYTES: Final = 64 * 1024
COMMAND_BYTES: Final = 1024 * 1024
"""A command that lost its middle would mean something else, so it is trimmed only at this size."""
MOST_PATTERNS: Final = 200

_PASSES: Final = 6
_CLEAN_NAMES: Final = 4096
_LISTS: Final = frozenset((list, tuple))
_VALUES: Final = frozenset(("value", "Value", "ParameterValue"))
_TYPED: Final = frozenset(("text", "value", "keys"))
_LABEL_FIELDS: Final = frozenset(("model", "release", "user_id"))
_PSEUDONYM: Final = re.compile(r"redacted-[0-9a-f]{32}")
_AFTER_A_LENGTH: Final = re.compile(rb"(?<=[\0-\x08\x80-\xff][ -~])[\t-\r -~]{8,}")
_SCHEME: Final = re.compile(rb"(?i)(?:(?:bearer|basic|token) +)?")

_also: dict[str, Any] = {}
"""What `scrub` masks beside the built-in kinds."""


class Redactor:
    """Masks what must not leave an agent's machine, and trims huge text. Safe to share by threads.

    Args:
        secrets: whether to mask keys, tokens and passwords.
        personal: kinds of personal data to mask: email, phone, card, ssn, iban, ip. True is all.
        patterns: more to mask, in RE2 syntax. A group named `secret` narrows the mask to itself.
        key: mixed into each digest, so that nobody without it can test guesses against a mask.
            By default it is this user's own, which is made when the first mask needs it.
        trim_bytes: text longer than this loses its middle.
    """

    def __init__(
        self,
        *,
        secrets: bool = True,
        personal: bool | Iterable[str] = False,
        patterns: Iterable[str] = (),
        key: str | None = None,
        trim_bytes: int = TRIM_BYTES,
    ) -> None:
        if trim_bytes < TRIM_BYTES:
            raise RedactionError(f"the size at which to trim must be at least {TRIM_BYTES} bytes")
        kinds = (KINDS if personal else ()) if isinstance(personal, bool) else personal
        self._secrets = secrets
        self._scanners = _scanners(secrets, _several(kinds), _several(patterns))
        self._key = blake2b(key.encode(errors="surrogatepass")).digest() if key else None
        self._trim_bytes = trim_bytes
        self._clean_names: set[str] = set()

    @classmethod
    def from_environment(cls, environment: Mapping[str, str] = os.environ) -> Self:
        """A redactor set by the `INNER_SPEECH_REDACT_*` variables. Raises `RedactionError`."""
        return cls(**settings.read(environment))

    def apply(self, record: T) -> T:
        """An event or outcome with its secrets masked and its huge text trimmed.

        A record that needs neither is returned itself.
        """
        try:
            return self._record(record, record.task_id)
        except RecursionError:
            raise BadRecord("too-deep", "args: lists and objects nest too deep") from None

    def mask(self, value: Any, task_id: str = "") -> Any:
        """Text, bytes, a JSON value or a record of any kind, with its secrets masked."""
        if isinstance(value, Record):
            return self._record(value, getattr(value, "task_id", task_id))
        if not isinstance(value, bytes):
            return self._argument(value, task_id, Secrecy.NONE, False)
        if b"\0" not in value and not value.startswith(b"\xc3\x01"):
            return self._json(value, task_id)
        value = self._json(self._avro(value, task_id), task_id)
        # Where Avro is damaged, a text's length can still read as a letter of its first word.
        return _AFTER_A_LENGTH.sub(lambda text: self._json(text[0], task_id), value)

    def label(self, text: str) -> str:
        """A `model`, `release` or `user_id` as it is sent: itself, or a pseudonym for all of it.

        A mask would be too short to keep many users apart.
        """
        if _PSEUDONYM.fullmatch(text) or self._name(text, "") == text:
            return text
        key, data = self._key or user_key.get(), text.encode(errors="surrogatepass")
        return f"redacted-{blake2b(data, key=key, digest_size=16).hexdigest()}"

    def _digest(self, task: str, value: bytes) -> bytes:
        return masks.digest(self._key or user_key.get(), task, value)

    def _record(self, record: R, task: str) -> R:
        changes = {}
        fields = vars(record)
        for name in _free_fields(type(record)):
            value = fields[name]
            if value is None:
                continue
            if name == "args":
                # With no name to go by, any text in the arguments may be a command.
                new = self._argument(value, task, Secrecy.NONE, not isinstance(value, dict))
            elif name in _LABEL_FIELDS:
                new = value if value in self._clean_names else self.label(value)
            elif isinstance(value, str):
                is_asked_for = (
                    name == "output" and self._secrets and arguments.is_shown(fields["args"], value)
                )
                new = self._word(value, task) if is_asked_for else value
                new = self._text(new, task, self._trim_bytes)
            else:
                new = [
                    self._text(entry, task, self._trim_bytes)
                    if isinstance(entry, str)
                    else self._record(entry, task)
                    for entry in value
                ]
            if new is not value and new != value:
                changes[name] = new
        return record.model_copy(update=changes) if changes else record

    def _avro(self, data: bytes, task: str) -> bytes:
        """Masks each text as it would be on its own. Those before it may be its call's `args`."""
        pieces, position = [], 0
        earlier: deque[Any] = deque(maxlen=2)
        for start, end in avro.texts(data):
            text = data[start:end].decode("latin-1")
            if self._secrets and any(arguments.is_shown(args, text) for args in earlier):
                text = self._word(text, task)
            held = text.encode("latin-1")
            pieces += [data[position:start], self._json(held, task)]
            position = end
            with suppress(ValueError, RecursionError):
                earlier.append(json.loads(held))
        return b"".join([*pieces, data[position:]])

    def _json(self, data: bytes, task: str) -> bytes:
        """Masks it as the value that it spells, if it is JSON, and then as text."""
        with suppress(ValueError, RecursionError):
            parsed = json.loads(data)
            if (masked := self.mask(self._with_output(parsed, task), task)) != parsed:
                data = json.dumps(masked, ensure_ascii=False).encode(errors="backslashreplace")
        return self._bytes(data, task, self._trim_bytes)

    def _with_output(self, fields: Any, task: str) -> Any:
        """In a call that was refused as a record, too, the output may be the secret asked for."""
        output = fields.get("output") if self._secrets and isinstance(fields, dict) else None
        if isinstance(output, str) and arguments.is_shown(fields.get("args"), output):
            return fields | {"output": self._word(output, task)}
        return fields

    def _argument(self, value: Any, task: str, level: Secrecy, is_command: bool) -> Any:
        """`level` and `is_command` are what the names above `value` say about it."""
        if isinstance(value, str):
            limit = max(self._trim_bytes, COMMAND_BYTES) if is_command else self._trim_bytes
            if level is Secrecy.NONE:
                return self._text(value, task, limit)
            value = self._text(self._named(value, task, level), task, limit)
            # Masking a part can leave a whole that now looks generated.
            return self._named(value, task, level)
        if isinstance(value, dict):
            inherits = level is Secrecy.CERTAIN or not self._secrets
            entries = {}
            for key, inner in value.items():
                name = key if key in self._clean_names else self._name(key, task)
                own, names_command = arguments.meaning(name)
                if inherits:
                    own = level
                elif name in _TYPED and arguments.names_a_password_box(value):
                    own = Secrecy.CERTAIN
                elif name in _VALUES:
                    own = arguments.labelled(value)
                elif (name in ("data", "stringData") and value.get("kind") == "Secret") or (
                    type(inner) in _LISTS and arguments.lists_secrets(str(name)[-128:])
                ):
                    own = Secrecy.CERTAIN
                entries[name] = self._argument(inner, task, own, is_command or names_command)
            return entries
        if isinstance(value, list | tuple):
            items, own = [], level
            for inner in value:
                items.append(self._argument(inner, task, own, is_command))
                after = self._after(items[-1], len(value))
                own = level if level is Secrecy.CERTAIN or after is Secrecy.NONE else after
            return self._command(items, task, is_command) if self._secrets else items
        if value is None or isinstance(value, bool | float):
            return value
        if isinstance(value, int):
            return self._number(value, task, level)
        # Whatever the encoder would turn into JSON must not slip past as an object.
        try:
            plain = to_jsonable_python(value)
        except ValueError:
            raise BadRecord("invalid-field", "args: the value cannot be written as JSON") from None
        return self._argument(plain, task, level, is_command)

    def _command(self, items: list[Any], task: str, is_command: bool) -> list[Any]:
        """Masks in `["redis-cli", "-a", x]` what would be masked in the same words on one line."""
        texts = [item if isinstance(item, str) else "" for item in items]
        if len(texts) > 1 and (is_command or any(text.startswith("-") for text in texts)):
            data = [text.encode(errors="surrogatepass") for text in texts]
            for place, start in words.secrets_in(data).items():
                span = (start, len(data[place]))
                if masked := masks.mask(data[place], [span], partial(self._digest, task)):
                    items[place] = masked.decode(errors="surrogatepass")
        return items

    def _name(self, key: Any, task: str) -> Any:
        """The same few names of arguments come again and again, so each is read once."""
        if not isinstance(key, str):
            return key
        name = self._text(key, task, self._trim_bytes)
        if name is key and len(key) <= 64 and len(self._clean_names) < _CLEAN_NAMES:
            self._clean_names.add(key)
        return name

    def _after(self, entry: object, entries: int) -> Secrecy:
        """What an entry says of the next, as in `["--password", x]` or `["Cookie", x]`."""
        if not self._secrets or not isinstance(entry, str) or " " in entry or "=" in entry:
            return Secrecy.NONE
        is_header = entries == 2 and entry[:1].isupper()
        return arguments.meaning(entry)[0] if is_header or entry.startswith("--") else Secrecy.NONE

    def _number(self, number: int, task: str, level: Secrecy) -> int | str:
        """A PIN or a card number may come as a number."""
        if not 1000 <= number < 10**40:
            return number
        text = self._text(self._named(str(number), task, level), task, self._trim_bytes)
        return number if text.isdigit() else text

    def _word(self, text: str, task: str) -> str:
        return text.replace(word := text.strip(), self._named(word, task, Secrecy.CERTAIN))

    def _named(self, text: str, task: str, level: Secrecy) -> str:
        """Masks all of `text` if its name gives it away."""
        if level is Secrecy.NONE or not names.is_secret_argument(level, text):
            return text
        data = text.encode(errors="surrogatepass")
        scheme = _SCHEME.match(data)
        span = (scheme.end() if scheme else 0, len(data))
        masked = masks.mask(data, [span], partial(self._digest, task))
        return masked.decode(errors="surrogatepass")

    def _text(self, text: str, task: str, limit: int) -> str:
        original = text.encode("utf-8", "surrogatepass")
        data = self._bytes(original, task, limit)
        return text if data is original else data.decode("utf-8", "surrogatepass")

    def _bytes(self, original: bytes, task: str, limit: int) -> bytes:
        data = original
        # A mask or a cut changes what stands beside it, so one pass may not be the last.
        for _ in range(_PASSES):
            spans = []
            for scanner in self._scanners:
                spans += escapes.find(scanner, data)
            if not spans and len(data) <= limit:
                break
            digest = partial(self._digest, task)
            redacted = masks.trim(masks.mask(data, spans, digest), limit, digest)
            if redacted == data:
                break
            data = redacted
        else:
            data = b"REDACTED_" + digest(original)
        return data


def scrub(text: str, redactor: Redactor | None = None) -> str:
    """`text` with each secret replaced by `REDACTED`, for quoting it to a model or a person.

    It shows no digest, so it gives the same for a text and for that text once redacted.
    """
    masked = (redactor or unkeyed())._text(text, "", COMMAND_BYTES)
    if "REDACTED_" not in masked:
        return masked
    data = masks.MASK.sub(b"REDACTED", masked.encode(errors="surrogatepass"))
    return data.decode(errors="surrogatepass")


def holds_a_secret(name: str) -> bool:
    """Whether a name holds something to mask, or is itself what a generator of tokens makes."""
    return scrub(name) != name or values.is_token(name)


@cache
def unkeyed() -> Redactor:
    """For masks whose digests are dropped. It reads no file."""
    return Redactor(key="none", **_also)


def scrub_as_set(environment: Mapping[str, str] = os.environ) -> None:
    """Makes this process scrub the operator's patterns and kinds of personal data too.

    It is for a worker, whose records may have passed no redactor. Raises `RedactionError`.
    """
    given = settings.read(environment)
    _also.update(personal=given["personal"], patterns=given["patterns"])
    unkeyed.cache_clear()
    unkeyed()


def _several(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


@lru_cache(maxsize=16)
def _scanners(secrets: bool, kinds: tuple[str, ...], patterns: tuple[str, ...]) -> list[Scanner]:
    for kind in sorted(set(kinds) - KINDS.keys()):
        raise RedactionError(
            f"{kind!r} is no kind of personal data; choose from {', '.join(KINDS)}"
        )
    if len(patterns) > MOST_PATTERNS:
        raise RedactionError(f"there are more than {MOST_PATTERNS} patterns; join some with |")
    ours = [*(credentials.DETECTORS if secrets else ()), *(KINDS[kind] for kind in kinds)]
    theirs = [_checked(number, pattern) for number, pattern in enumerate(patterns, 1)]
    scanners = [Scanner(ours)] if ours else []
    try:
        return [*scanners, Scanner(theirs, unicode=True)] if theirs else scanners
    except ValueError:
        raise RedactionError("the redaction patterns are too large; use fewer repeats") from None


def _checked(number: int, pattern: str) -> OperatorDetector:
    """The error gives the pattern's number, since a pattern may spell out a secret."""
    detector = OperatorDetector(pattern)
    try:
        matches_nothing = detector.compiled.search(b"")
    except ValueError as error:
        raise RedactionError(
            f"redaction pattern {number} is not valid ({str(error).partition(':')[0]}); "
            "use RE2 syntax, which has no look-around or back-references"
        ) from None
    if matches_nothing:
        raise RedactionError(f"redaction pattern {number} matches empty text; use + in place of *")
    return detector


@cache
def _free_fields(model: type[Record]) -> tuple[str, ...]:
    """The fields that hold free text, found by their types so that a new one cannot be missed."""

    def is_free(kind: Any, is_bounded: bool) -> bool:
        if get_origin(kind) is list:
            (entry,) = get_args(kind)
            return entry is str or (isinstance(entry, type) and issubclass(entry, Record))
        return kind in (Any, Texts | None) or (kind in (str, str | None) and not is_bounded)

    return tuple(
        name
        for name, field in model.model_fields.items()
        if name in _LABEL_FIELDS
        or (
            is_free(field.annotation, bool(field.metadata))
            # A council's member is an id in all but type.
            and not (name.endswith("_id") or name in ("fleet", "member"))
        )
    )
